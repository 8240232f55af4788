"""Finding where the table starts in a sheet or a text file, and what its columns are called."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from itertools import accumulate, pairwise, zip_longest
from typing import TYPE_CHECKING

from autoens.core.errors import AutoEnsError
from autoens.core.wording import counted, listed
from autoens.table.inputs import loose
from autoens.table.kinds.dates import moment
from autoens.table.kinds.numbers import number
from autoens.table.ledger import Ledger
from autoens.table.limits import MAX_COLUMNS
from autoens.table.reading.rows import COLUMNS_JUDGED, SAMPLED_ROWS, Profile, Row, filled, is_value, is_word

if TYPE_CHECKING:
    from autoens.table.encoding.schema import Schema

TITLE_ROWS = 40


@dataclass(frozen=True)
class Header:
    """The names of a table's columns, and the rows that come before its data."""

    names: list[str]
    unnamed: list[str]  # the names given to columns that the header left blank
    above: list[Row]


def find_header(head: list[Row], expect: Schema | None, ledger: Ledger) -> Header:
    """Judge from a file's first rows. `expect` is the schema of the model that the rows are for."""
    places = [at for at, row in enumerate(head) if filled(row)]
    if not (rows := [head[at] for at in places]):
        raise AutoEnsError("the file is empty")
    if (widest := max(map(len, rows))) > MAX_COLUMNS:
        raise AutoEnsError(f"the table has {widest:,} columns, and the limit is {MAX_COLUMNS:,}")
    profile = Profile(rows, expect)
    first, is_header = _expected_start(rows, profile, expect) or _start(rows, profile)
    end, names = first + is_header, []
    if is_header:
        while end < min(len(rows) - 1, TITLE_ROWS) and not profile.is_data(rows[end], rows[first]):
            end += 1
        names = _names(rows[max(first - 1, 0) : end], rows[first])
        if expect and names_matched(names, expect) < names_matched(rows[first], expect):
            names = [cell.strip() for cell in rows[first]]
        if _have_row_names(rows[end:], len(names)):
            names.insert(0, "")
    above = head[: places[end - 1] + 1 if is_header else first and places[first]]
    ledger.rows += len(above) - is_header
    unused = (cell for row in rows[:end] for cell in filled(row) if not any(cell in name for name in names))
    ledger.leave_out("of titles or extra headings", len(above) - is_header, next(unused, ""))
    if not is_header:
        return Header(_positional_names(rows[first:], expect, ledger), [], above)
    distinct = _distinct([name or f"column_{at + 1}" for at, name in enumerate(names)])
    if renamed := [new for name, new in zip(names, distinct, strict=True) if name not in ("", new)]:
        ledger.remarks.append(f"Some column names are used twice; the later ones are called {listed(renamed)}.")
    return Header(distinct, [new for name, new in zip(names, distinct, strict=True) if not name], above)


def names_matched(row: Row, expect: Schema) -> int:
    """How many of the model's columns a row names."""
    return len({loose(cell) for cell in row} & expect.loose_names)


def _names(candidates: list[Row], main: Row) -> Row:
    """The one row that names every column; or else two rows joined, the upper one naming groups of columns."""
    wide = [[cell.strip() for cell in row] for row in candidates if row is main or len(filled(row[1:])) > 1]
    own = [cell.strip() for cell in main]
    at = wide.index(own)
    repeats = len(filled(own)) - len(set(filled(own)))
    for upper, lower in pairwise(wide[max(at - 1, 0) : at + 2]):
        pairs = list(zip_longest(upper, lower, fillvalue=""))
        lacking = [place for place, pair in enumerate(pairs) if any(pair) and not pair[lower == own]]
        if any(lacking) or repeats > 1 - len(lacking):
            spread = accumulate(pairs, lambda left, pair: (pair[0] or (pair[1] and left[0]), pair[1]))
            return [" ".join(dict.fromkeys(filled(list(pair)))) for pair in spread]
    return own


def _start(rows: list[Row], profile: Profile) -> tuple[int, bool]:
    """Where the table starts, and whether that is a header."""
    full = [len(filled(row)) > profile.usual_fill / 2 for row in rows]
    width = min(map(len, rows[len(rows) // 2 :][:3]))
    headings, data_rows = [], 0
    for at, row in enumerate(rows[:TITLE_ROWS]):
        cells = profile.cells(row)
        words, values = (sum(test(cells[column]) for column in profile.valued) for test in (is_word, is_value))
        if words > values and len(filled(row)) >= profile.usual_fill / 2:
            headings.append(at)
        elif values and full[at] and len(row) >= width and (data_rows := data_rows + 1) > (0 if headings else 3):
            break
    first = full.index(True) if True in full else 0
    if headings:
        best = max(
            headings, key=lambda at: (not rows[at][0].startswith("#"), len(set(filled(profile.cells(rows[at])))))
        )
        if full[best] or best + 1 == first:
            return best, True
    return first, _names_columns(rows[first:], profile)


def _names_columns(rows: list[Row], profile: Profile) -> bool:
    """Whether the first row is a header although it has numbers above numbers, or the table has no numbers."""
    top, *below = map(profile.cells, rows)
    recurring = [  # for each column of a few repeated words, whether the top cell is one of them
        top[at] in cells
        for at, cells in enumerate(zip(*below, strict=True))
        if at not in profile.valued and top[at] and len(set(cells)) <= len(cells) / 2
    ]
    if not profile.valued:
        return sum(recurring) <= len(recurring) / 2
    if below and any(is_word(top[at]) for at in profile.valued) and not any(recurring):
        return True
    if len(below) > 1 and _counts_off(top, profile) and not any(_counts_off(row, profile) for row in below):
        return True
    return bool(recurring) and not any(recurring) and len(rows) < SAMPLED_ROWS


def _counts_off(row: Row, profile: Profile) -> bool:
    """Whether a row's values are a run of positions, years or dates, as the headings of a wide table are."""
    cells = [row[at] for at in profile.valued[: COLUMNS_JUDGED - 1] if row[at]]
    if len(cells) > 1 and all(moment(earlier) < moment(later) for earlier, later in pairwise(cells)):
        return True
    numbers = list(map(number, cells))
    steps = {after - before for before, after in pairwise(numbers)}
    are_years = len(numbers) > 1 and 1900 <= numbers[0] < numbers[-1] <= 2100 and steps <= {1, 2, 3, 4, 5, 10}
    return are_years or (len(numbers) > 2 and numbers[0] in (0, 1) and steps == {1})


def _expected_start(rows: list[Row], profile: Profile, expect: Schema | None) -> tuple[int, bool] | None:
    if expect is None:
        return None
    matches = [names_matched(row, expect) if len(row) >= expect.needed / 2 else 0 for row in rows[:TITLE_ROWS]]
    if max(matches) > expect.needed / 2 and (expect.given_names is not None or max(matches) == expect.width > 2):
        return matches.index(max(matches)), True
    # A few rows cannot show that they have no header, but the model knows its levels and where numbers go.
    names = _names_by_position(rows, expect)
    if names and not (max(matches) and expect.given_names):
        valued = {str(name) for name, kind in expect.kinds.items() if kind in ("number", "datetime")}
        numeric = [cell for name, cell in zip(names, rows[0], strict=False) if name in valued]
        shows_it = numeric or names[0] == "column_1" or all(map(expect.has_level, rows[0][: expect.width]))
        if shows_it and sum(map(is_word, numeric)) <= len(numeric) / 2:
            return next((at for at, row in enumerate(rows) if profile.is_data(row)), 0), False
    return None


def _names_by_position(rows: list[Row], expect: Schema) -> list[str] | None:
    """The model's names for the columns of a file with no header, with or without the target."""
    last_filled = max(at for row in rows for at, cell in enumerate(row, 1) if cell.strip())
    by_width = {len(names): [str(name) for name in names] for names in (expect.header, expect.names)}
    return by_width.get(max(map(len, rows))) or by_width.get(last_filled)


def _positional_names(rows: list[Row], expect: Schema | None, ledger: Ledger) -> list[str]:
    [(width, _)] = Counter(map(len, rows)).most_common(1)
    if expect is None:
        ledger.remarks.append(f"The file has no header; its columns are called column_1 to column_{width}.")
        return [f"column_{at + 1}" for at in range(width)]
    if not (names := _names_by_position(rows, expect)):
        raise AutoEnsError(f"the file has no header and {counted(width, 'column')}, but the model has {expect.width}")
    ledger.remarks.append("The file has no header; its columns are taken in training order.")
    return names


def _have_row_names(rows: list[Row], headings: int) -> bool:
    """R writes each row's name first, under no heading."""
    one_more = headings > 1 and all(len(row) == headings + 1 for row in rows) and any(row[-1].strip() for row in rows)
    return one_more and len({row[0] for row in rows}) == len(rows) > 2


def _distinct(names: list[str]) -> list[str]:
    """Repeated names numbered as pandas numbers them, so that an option can name each."""
    taken, repeats, distinct = set(names), Counter[str](), []
    for name in names:
        new = name
        while repeats[name] and new in taken:
            new = f"{name}.{repeats[name]}"
            repeats[name] += 1
        repeats[name] = repeats[name] or 1
        taken.add(new)
        distinct.append(new)
    return distinct
