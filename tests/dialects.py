"""Random tables, and random ways in which people save them."""

import csv
import io

import pandas as pd

WORDS = ["São Paulo", "NA", "a,b", 'say "hi"', "x;y", "two\nlines", "Köln", "5 or more"]
DATE_SPELLINGS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%m/%d/%y"]


def random_table(random):
    """Its last column is a class."""
    rows = int(random.integers(40, 160))
    columns = {
        "amount": (random.lognormal(0, 1, rows) * 10.0 ** random.integers(-1, 5)).round(2),
        "ratio": random.normal(size=rows).round(3) * random.choice([1, 2]),
        "count": random.integers(0, random.choice([9, 3000]), rows),
        "day": pd.Timestamp("2019-01-01") + pd.to_timedelta(random.integers(0, 900, rows), "D"),
        "city": random.choice(random.choice(WORDS, 4, replace=False), rows),
        "zip": random.choice(["01234", "90210", "00501"], rows),
        "gene": random.choice(["AA", "Aa", "aa"], rows),
    }
    table = pd.DataFrame({name: columns[name] for name in random.permutation(list(columns))[: random.integers(3, 8)]})
    for name in {"amount", "day"} & set(table):
        table[name] = table[name].mask(random.random(rows) < 0.1)
    return table.assign(label=random.choice(["yes", "no"], rows))


def written(table, random, extras=True):
    """The bytes of a delimited file, and how many of its rows are not data."""
    separator = random.choice([",", ";", "\t", "|"])
    marks = str.maketrans(".,", ",.") if separator != "," and random.random() < 0.5 else {}
    grouping, spelling, gap = random.choice(["", ","]), random.choice(DATE_SPELLINGS), random.choice(["", "NA", "?"])

    def text(cell):
        if pd.isna(cell):
            return gap
        if isinstance(cell, pd.Timestamp):
            return cell.strftime(spelling)
        return cell if isinstance(cell, str) else format(cell, grouping).translate(marks)

    rows = [[text(cell) for cell in row] for row in table.astype(object).to_numpy()]
    above, below, header = [], [], list(table)
    if extras:
        blanks = [""] * (len(header) - 1) * random.integers(2)
        above = [["Monthly export", *blanks]] * random.integers(2)
        below = [["Source: the sales desk", *blanks]] * random.integers(2)
        rows[20:20] = [header] * random.integers(2)
    quoting, ending = random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), random.choice(["\n", "\r\n"])
    writer = csv.writer(content := io.StringIO(), delimiter=separator, quoting=int(quoting), lineterminator=ending)
    writer.writerows(lines := [*above, header, *rows, *below])
    encoding = random.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    return content.getvalue().encode(encoding), len(lines) - 1 - len(table)
