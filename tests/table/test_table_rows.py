"""No row is lost, invented or mispaired, and the ledger says what became of each."""

import io
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from reading import new_rows, prepared

from autoens import AutoEnsError, AutoEnsWarning, read_table
from autoens.table.reading import delimited
from autoens.table.reading.read import ReadOptions

pytestmark = pytest.mark.filterwarnings("ignore::autoens.AutoEnsWarning")

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "shop": RANDOM.choice(["north", "south", "east"], 60),
        "price": RANDOM.uniform(1, 90, 60).round(2),
        "units": RANDOM.integers(1, 500, 60),
        "kept": RANDOM.choice(["yes", "no"], 60),
    }
)
HEADER, *LINES = TABLE.to_csv(index=False, lineterminator="\n").splitlines()


def text(*lines):
    return "\n".join(lines) + "\n"


def summed(label, rows):
    return f"{label},{rows.price.sum():.2f},{rows.units.sum()},"


@pytest.fixture
def clean(saved):
    return prepared(saved(text(HEADER, *LINES), "clean.csv"))


IMPORT_IDS = ",".join('"{}"'.format(json.dumps({"ImportId": name}).replace('"', '""')) for name in TABLE)
NOT_DATA = {
    "questions and ids": ([HEADER, "Which shop?,Price paid,How many?,Did you keep it?", IMPORT_IDS, *LINES], 2),
    "a title and units": (["Sales by shop,,,", ",,,", HEADER, ",EUR,pieces,", *LINES], 3),
    "facts above": (["Report,Sales,May", "Printed,31.5,12", "", HEADER, *LINES], 2),
    "one unit": ([HEADER, ",$,-,", *LINES], 1),
    "group names above": ([",Order,,Result", HEADER, *LINES], 1),
    "a repeated header": ([HEADER, *LINES[:30], HEADER, *LINES[30:]], 1),
    "two files joined": (
        ["Export of May,,,", HEADER, *LINES[:9], "Export of May,,,", "\ufeff" + HEADER, *LINES[9:]],
        3,
    ),
    "notes below": ([HEADER, *LINES, "", "Source: the tills", "* provisional figures for May,,,"], 2),
    "totals": ([HEADER, *LINES[:20], summed("Subtotal", TABLE[:20]), *LINES[20:], "Total,99,99,", "(60 rows)"], 3),
    "a total with no label": ([HEADER, *LINES, summed("", TABLE)], 1),
    "a pivot table's margin": ([HEADER, *LINES, summed("All", TABLE)], 1),
    "totals of groups": (
        [HEADER, *LINES[:30], summed("May Total", TABLE[:30]), *LINES[30:], summed("June Total", TABLE[30:])],
        2,
    ),
    "statistics": ([HEADER, *LINES, f"Mean,{TABLE.price.mean():.2f},{TABLE.units.mean():.1f},", "SD,25.1,140,"], 2),
    "markdown": ([f"|{line.replace(',', '|')}|" for line in (HEADER, "---,---:,:--,---", *LINES)], 1),
}


@pytest.mark.parametrize("case", NOT_DATA)
@pytest.mark.parametrize("target", ["kept", "shop"])
def test_rows_that_are_not_data_are_left_out_and_counted(saved, case, target):
    lines, count = NOT_DATA[case]
    clean, found = (prepared(saved(text(*own)), target=target) for own in ([HEADER, *LINES], lines))
    assert (found.schema.kinds, found.target.objective.labels) == (clean.schema.kinds, clean.target.objective.labels)
    assert_array_equal(found.task.rows.values, clean.task.rows.values)
    assert (found.ledger.rows, sum(found.ledger.left_out.values())) == (60 + count, count)
    values, notes = new_rows(saved(text(*lines)), clean.schema)
    assert_array_equal(values, clean.task.rows.values)
    assert notes and all(note.startswith("Left out") for note in notes)


@pytest.mark.parametrize("odd", ["west,5,5,", "north,lots,many,", ",5,,", "Total,5,5,no", "north,,,", "north"])
@pytest.mark.parametrize("at", [0, 30, 60])
def test_an_odd_row_of_data_gets_its_prediction_wherever_it_stands(saved, clean, odd, at):
    values, _ = new_rows(saved(text(HEADER, *LINES[:at], odd, *LINES[at:])), clean.schema)
    assert_array_equal(np.delete(values, at, axis=0), clean.task.rows.values)


@pytest.mark.parametrize("name", ["Subtotal gastrectomy", "Mean Girls", "Total garbage", "Average product"])
def test_a_name_that_sounds_like_a_total_is_data(saved, name):
    names = [name if at in (20, 59) else f"item {at}" for at in range(60)]
    assert read_table(saved(TABLE.assign(shop=names).to_csv(index=False)))["shop"].tolist() == names


def test_a_first_row_of_words_among_numbers_is_data_beside_its_name(saved):
    rows = (f"S{at + 1},{at % 7},{at / 3:.2f}" for at in range(40))
    assert len(read_table(saved(text("sample,lead,zinc", "S0,ND,ND", *rows)))) == 41


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("at", [0, 12])
def test_a_rare_level_that_the_model_knows_is_data(saved, header, at):
    rare, usual = "dark forest green with spots,extra extra large or more", "red,S"
    schema = prepared(saved(text("colour,size,y", *[f"{rare},a", f"{usual},b"] * 10))).schema
    lines = [usual] * at + [rare] + [usual] * (12 - at)
    assert len(new_rows(saved(text(*["colour,size"] * header, *lines)), schema)[0]) == 13


def test_a_header_that_comes_again_in_another_case_or_order(saved):
    pd.testing.assert_frame_equal(read_table(saved(text(HEADER, *LINES[:30], HEADER.title(), *LINES[30:]))), TABLE)
    with pytest.raises(AutoEnsError, match="another order"):
        read_table(saved(text(HEADER, *LINES[:30], "shop,units,price,kept", *LINES[30:])))


@pytest.mark.parametrize("names", ["2000,2005,2010", "1,2,3", "2024-01-01,2024-02-01,2024-03-01"])
def test_years_positions_and_dates_can_be_headings(saved, names):
    table = read_table(saved(text(f"site,{names}", *(f"s{at},{at % 7},{at % 5},{at * 3}" for at in range(40)))))
    assert (list(table), len(table)) == (["site", *names.split(",")], 40)


def test_a_short_quoted_cell_whose_lines_look_like_rows_stays_whole(saved):
    with pytest.warns(AutoEnsWarning, match="lines look like rows"):
        table = read_table(saved('id,text\n1,fine\n2,"step one\n3, then stir"\n4,ok\n'))
    assert table["text"].tolist() == ["fine", "step one\n3, then stir", "ok"]


def test_a_row_of_dashes_is_counted_with_the_empty_ones(saved, clean):
    values, notes = new_rows(saved(text(HEADER, "-,,-,", *LINES, ",,,")), clean.schema)
    assert len(values) == len(LINES) + 2 and "2 rows had only empty cells." in notes


def test_a_row_of_empty_cells_gets_a_prediction_but_teaches_nothing(saved, clean):
    path = saved(text(HEADER, LINES[0], ",,,", "", *LINES[1:], ",,,"))
    values, notes = new_rows(path, clean.schema)
    assert np.isnan(values).all(axis=1).nonzero()[0].tolist() == [1, 61]
    assert notes == ["2 rows had only empty cells."]
    assert prepared(path).ledger.left_out == {"with only empty cells": 2}


def test_a_blank_line_is_a_row_of_a_single_column(saved):
    schema = prepared(saved(TABLE[["price", "kept"]].to_csv(index=False))).schema
    assert_array_equal(new_rows(saved("price\n1.5\n\n2.5\n\n"), schema)[0].ravel(), [1.5, np.nan, 2.5])


@pytest.mark.parametrize("closer", ['"Never again', 'a nail of 5"', "fine"])
@pytest.mark.parametrize("block", [200, 1 << 23])
def test_a_stray_quote_swallows_no_row(saved, monkeypatch, closer, block):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block)
    said = [{10: '"Best in class', 40: closer}.get(at, "works well") for at in range(60)]
    path = saved(text("price\tcomment\tok", *(f"{at / 4}\t{words}\tyes" for at, words in enumerate(said))))
    with pytest.warns(AutoEnsWarning, match="a quote that is not closed, such as line 12"):
        assert read_table(path)["comment"].tolist() == said


@pytest.mark.parametrize("block", [60, 1 << 23])
def test_real_cells_of_several_lines_stay_whole(saved, monkeypatch, block):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block)
    table = pd.DataFrame({"n": np.arange(40) * 3, "said": ['one\ntwo, "three"\n\nfour', "a\nb, c"] * 20})
    pd.testing.assert_frame_equal(read_table(saved(table.to_csv(index=False))), table)


def test_a_sloppy_quote_that_cannot_be_mended_names_its_line(saved):
    with pytest.raises(AutoEnsError, match="line 3: a quote opens"):
        read_table(saved('a,b,c\n1,x,2\n3,"he said "no"\nand left",4\n5,y,6\n'))


def test_headings_in_two_rows_are_joined(saved):
    lines = ["Id,Do you cycle?,Rank these,,,Renew?", ",Response,Parking,Lunch,Gym,Response"]
    lines += [
        f"{900 - 7 * at},{'Yes' if at % 2 else 'No'},{at % 3},{at % 4},{at % 5},{'No' if at % 3 else 'Yes'}"
        for at in range(40)
    ]
    found = prepared(saved(text(*lines)))
    assert found.schema.header == (
        *("Id", "Do you cycle? Response", "Rank these Parking", "Rank these Lunch", "Rank these Gym"),
        "Renew? Response",
    )
    assert_array_equal(new_rows(saved(text(*lines[:3])), found.schema)[0], found.task.rows.values[:1])


@pytest.mark.parametrize(
    "lines",
    [
        [line.replace(",", ";").replace(".", ",") + ",," for line in (HEADER, *LINES)],
        [HEADER, *LINES[:40], *(line.replace(",", ";") for line in LINES[40:])],
        [HEADER.replace(",", ";"), *LINES],
        [line.replace(",", " ;  ") for line in (HEADER, *LINES)],
        [f'"{line}"' for line in (HEADER, *LINES)],
    ],
    ids=["padded with commas", "joined", "header apart", "spaced", "each line in one cell"],
)
def test_mixed_or_padded_separators_give_the_clean_table(saved, lines):
    pd.testing.assert_frame_equal(read_table(saved(text(*lines))), TABLE)


def test_short_rows_are_told(saved):
    [note] = prepared(
        saved(text("kept,a,b", *(f"{at % 2},{at % 7},{at % 5}" for at in range(30)), "1,2")), target="kept"
    ).ledger.notes()
    assert note.startswith("1 row had too few cells, such as line 32")


def test_what_r_writes(saved):
    rows = (f'"{at + 1}",{at % 7 / 2},{json.dumps(["NA", "DE"][at % 2])},' for at in range(60))
    labels = ("NA" if at % 10 == 3 else json.dumps(["high", "low", "low"][at % 3]) for at in range(60))
    found = prepared(saved(text('"","x","country","y"', *map(str.__add__, rows, labels, strict=True))))
    assert (found.target.objective.labels, found.ledger.left_out) == (("high", "low"), {"with no value for 'y'": 6})
    assert found.schema.kinds == {"column_1": "ignored", "x": "number", "country": "category"}
    assert set(found.schema.encoders[2].levels) == {"NA", "DE"}


@pytest.mark.parametrize("index", [np.arange(60)[::-1] * 3, np.arange(60) % 30])
def test_a_saved_index_is_no_feature(saved, index):
    assert prepared(saved(TABLE.set_axis(index).to_csv())).schema.kinds["column_1"] == "ignored"


def workbook(saved, sheets, merged=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    book.save(content := io.BytesIO())
    return saved(content.getvalue(), "book.xlsx")


GRID = [list(TABLE), *TABLE.to_numpy().tolist()]


def test_the_largest_sheet_is_read_unless_another_is_named(saved):
    path = workbook(saved, {"About": [["Title", "Sales"], ["Licence", "Open"], ["Year", "Last"]], "Data": GRID})
    pd.testing.assert_frame_equal(read_table(path), TABLE)
    assert "Read the sheet 'Data', not 'About'; --sheet chooses another." in prepared(path).ledger.notes()
    assert list(read_table(path, sheet="about")) == ["Title", "Sales"]
    with pytest.raises(AutoEnsError, match="did you mean 'Data'"):
        read_table(path, sheet="Dta")


def test_a_hidden_sheet_is_not_the_default(saved):
    book = openpyxl.load_workbook(workbook(saved, {"Data": GRID, "Lookup": GRID * 3}))
    book["Lookup"].sheet_state = "hidden"
    book.save(content := io.BytesIO())
    pd.testing.assert_frame_equal(read_table(saved(content.getvalue(), "hidden.xlsx")), TABLE)


def test_merged_cells_are_filled_and_merged_headings_joined(saved):
    rows = [["Plot", "Soil", None, "Yield"], [None, "pH", "Clay", None]]
    rows += [[{0: "North", 10: "South"}.get(at), 5 + at / 8, at % 7, 1.234 * at] for at in range(20)]
    table = read_table(workbook(saved, {"Data": rows}, ["A1:A2", "B1:C1", "D1:D2", "A3:A12", "A13:A22"]))
    assert list(table) == ["Plot", "Soil pH", "Soil Clay", "Yield"]
    assert table["Plot"].tolist() == ["North"] * 10 + ["South"] * 10


def test_a_workbooks_own_numbers_are_never_in_doubt(saved):
    table = read_table(workbook(saved, {"Data": [["typed", "real"], *([f"0,{at}", 1.111 + at] for at in range(9))]}))
    assert table["real"].tolist() == pytest.approx(1.111 + np.arange(9))


def test_workbooks_from_other_writers(saved):
    content = bytearray(workbook(saved, {"Data": GRID}).read_bytes())
    with zipfile.ZipFile(io.BytesIO(content)) as usual, zipfile.ZipFile(flat := io.BytesIO(), "w") as moved:
        for member in usual.infolist():
            moved.writestr(member.filename.removeprefix("xl/"), usual.read(member).replace(b"xl/", b""))
            content[member.header_offset + 10] ^= 1  # the member's two time stamps now differ
    for odd in (flat.getvalue(), bytes(content)):
        pd.testing.assert_frame_equal(read_table(saved(odd, "odd.xlsx")), TABLE)


@pytest.mark.parametrize("encoding", ["cp1250", "gbk"])
def test_any_encoding_but_utf_8_is_named_and_can_be_overruled(saved, encoding):
    city = {"cp1250": "Łódź", "gbk": "北京"}[encoding]
    path = saved(text("x,city", *(f"{at / 2},{city}" for at in range(20))).encode(encoding))
    with pytest.warns(AutoEnsWarning, match="not UTF-8, and was read as cp1252; --encoding"):
        read_table(path)
    assert set(read_table(path, encoding=encoding)["city"]) == {city}


def test_one_bad_byte_is_told(saved):
    path = saved(text("city,ok", *["Köln,a", "Köln,b"] * 10).encode() + b"caf\xe9,a\n")
    assert "not UTF-8" in prepared(path).ledger.warnings()[0]
    found = prepared(path, ReadOptions(encoding="utf-8"))
    assert found.schema.encoders[0].levels[0] == "Köln"
    assert found.ledger.warnings()[0].startswith("1 row had bytes that are not valid utf-8")


ARFF = """@relation r
@attribute\tday\tdate "MM/dd/yy HH:mm"
@attribute 'a size' numeric % in metres
@attribute colour {1, 2, 3}
@attribute note string
@attribute grade {{levels}}
@data
"""


@pytest.mark.parametrize("note", ["'5% off, once'", r'"it\'s\tfine"'], ids=["by Arrow", "by liac-arff"])
def test_arff_is_read_as_declared(saved, note):
    rows = [f"'0{1 + at % 9}/02/24 10:30',{at / 4},{1 + at % 3},{note},{at % 15}" for at in range(60)]
    rows[0] += ", {2.5} % weighty"
    rows[1] += " % plain"
    path = saved(ARFF.replace("{levels}", ",".join(map(str, range(15)))) + text(*rows), "table.arff")
    found = prepared(path)
    assert (found.target.objective.kind, found.target.objective.labels) == ("multiclass", tuple(range(15)))
    assert [found.schema.kinds[name] for name in ("day", "a size", "colour")] == ["datetime", "number", "category"]
    assert found.task.weight[:3].tolist() == [2.5, 1, 1]
    assert read_table(path)["day"][2] == pd.Timestamp("2024-03-02 10:30")
    assert set(read_table(path)["note"]) <= {"5% off, once", "it's\tfine"}


def test_a_bad_arff_row_names_its_line(saved):
    with pytest.raises(AutoEnsError, match="line 6: the row is not 2 cells"):
        read_table(saved("@relation r\n@attribute a real\n@attribute b real\n@data\n1,2\n3,4,5\n"))


def test_only_folders_below_the_given_one_are_columns_and_never_the_target(tmp_path):
    for key in ("00123", "00456"):
        (folder := tmp_path / "year=2024" / f"label={key}").mkdir(parents=True)
        TABLE.set_axis(pd.Index(np.arange(60) * 7, name="order")).to_parquet(folder / "0.parquet")
    alone, whole = prepared(folder / "0.parquet"), prepared(folder.parent)
    assert alone.target.name == whole.target.name == "kept"
    assert (alone.schema.header, alone.schema.kinds["order"]) == (("order", *TABLE), "ignored")
    assert set(read_table(folder.parent)["label"]) == {"00123", "00456"}


def test_parts_come_in_the_order_of_their_numbers_and_a_damaged_one_is_named(tmp_path):
    for part in range(12):
        pd.DataFrame({"a": [part]}).to_parquet(tmp_path / f"part.{part}.parquet")
    assert read_table(tmp_path)["a"].tolist() == list(range(12))
    (cut := tmp_path / "part.7.parquet").write_bytes(cut.read_bytes()[:-20])
    with pytest.raises(AutoEnsError, match=r"part\.7\.parquet: the file is damaged"):
        read_table(tmp_path)
