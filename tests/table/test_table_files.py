"""Reading and writing files."""

import bz2
import csv
import gzip
import io
import lzma
import random
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from reading import new_rows, prepared

from autoens.core.errors import AutoEnsError
from autoens.table.frames import read_table
from autoens.table.prepare import prepare_table
from autoens.table.reading import delimited, files
from autoens.table.reading.read import TableFile
from autoens.table.writing import write_csv

pytestmark = pytest.mark.filterwarnings("ignore::autoens.AutoEnsWarning")

INPUTS = Path(__file__).parents[3] / "shared" / "inputs"
TABLE = pd.DataFrame(
    {
        "day": pd.date_range("2024-01-02", periods=30, freq="2D"),
        "city": ["São Paulo", "Köln", "Oslo"] * 10,
        "amount": np.arange(30) * 250.25 + 0.5,
        "count": np.arange(30) * 7 + 1001,
        "zip": ["01234", "90210"] * 15,
        "label": ["yes", "no", "no"] * 10,
    }
)
TEXT = TABLE.to_csv(index=False, lineterminator="\n")
HEADER, BODY = TEXT.split("\n", 1)
GERMAN = TABLE.assign(
    day=TABLE["day"].dt.strftime("%d.%m.%Y"),
    **{name: [f"{n:,}".translate({44: ".", 46: ","}) for n in TABLE[name]] for name in ("amount", "count")},
).to_csv(index=False, sep=";")
ARFF = "% about\n@relation r\n" + "".join(f"@attribute '{name}' string\n" for name in TABLE) + "@data\n"
ARFF += TABLE.to_csv(index=False, header=False, quotechar="'", quoting=csv.QUOTE_NONNUMERIC)
FITTED = prepare_table(TABLE)


def zipped(*contents):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for at, content in enumerate(contents):
            archive.writestr(f"{at}.csv", content)
    return buffer.getvalue()


def workbook():
    TABLE.to_excel(buffer := io.BytesIO(), index=False, startrow=2, startcol=1, engine="openpyxl")
    return buffer.getvalue()


SAVED = {
    "plain": TEXT,
    "tabs": TEXT.replace(",", "\t"),
    "bars": TEXT.replace(",", "|"),
    "spaces": TABLE.to_csv(index=False, sep=" ").replace(" 0", "   0"),
    "padded and quoted": TABLE.to_csv(index=False, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "german": GERMAN,
    "month first": TABLE.to_csv(index=False, date_format="%m/%d/%Y"),
    "declared separator": "sep=;\n" + GERMAN,
    "old line ends": TEXT.replace("\n", "\r"),
    "titles": "Sales, by day\nExported,2024-05-01,,,,\n\n" + TEXT,
    "units": f"{HEADER}\n,,EUR,pieces,,\n{BODY}",
    "totals": TEXT + "Total,,9999,9999,,\n",
    "blank rows": f"{HEADER}\n\n,,,,,\n   \n{BODY},,,,,\n",
    "trailing separators": TEXT.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "row names": TABLE.to_csv(index_label=False),
    **{encoding: TEXT.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")},
    **{module.__name__: module.compress(TEXT.encode()) for module in (gzip, bz2, lzma)},
    "zip": zipped(TEXT),
    "excel": workbook(),
    "parquet": TABLE.set_axis([*"abc"] * 10).to_parquet(),
    "arff": ARFF,
}


def encoded(path, schema=FITTED.schema):
    return new_rows(path, schema)[0]


def notes_on(path):
    return new_rows(path, FITTED.schema)[1]


def without_empty_rows(values):
    return values[~np.isnan(values).all(axis=1)]


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_values(saved, way):
    path = saved(SAVED[way])
    fitted = prepared(path)
    assert_array_equal(fitted.task.rows.values, FITTED.task.rows.values)
    assert fitted.target.objective.labels == ("no", "yes")
    assert_array_equal(without_empty_rows(encoded(path)), FITTED.task.rows.values)
    assert_array_equal(encoded(saved(TEXT), fitted.schema), FITTED.task.rows.values)


def test_read_table_gives_natural_types(saved):
    pd.testing.assert_frame_equal(read_table(saved(GERMAN)), TABLE)
    frame = read_table(saved("code,ok,country,n\n12345678901234567890,true,NA,NA\n2,false,?,1\n"))
    assert frame.iloc[0, :3].tolist() == ["12345678901234567890", True, "NA"]
    assert frame.isna().sum().tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1.5,a\n2.5,b\n3.5,a\n", ["column_1", "column_2"], 3),
        ("low,no\nhigh,yes\n" * 5, ["column_1", "column_2"], 10),
        ("size,ok\n" + "low,no\nhigh,yes\n" * 5, ["size", "ok"], 10),
        ("0,1,2\n5.5,3,1\n2.5,4,0\n", ["0", "1", "2"], 2),
        ("country,2019,2020\nPeru,5,7\nChad,3,9\n", ["country", "2019", "2020"], 2),
        (",x\n0,1.5\n1,2.5\n", ["column_1", "x"], 2),
        ("a,a,b\n1,2,3\n", ["a", "a.1", "b"], 1),
        ("a,b,c\n1,2\n3,4,5\n", ["a", "b", "c"], 2),
        ("review\nvery good\nnot at all good\n", ["review"], 2),
        ('a,b\n1,"two\nlines"\n2,5" nail\n', ["a", "b"], 2),
        ("@relation r\n@attribute a real\n@attribute b {x,y}\n@data\n{0 2}\n{1 y}\n?,x\n", ["a", "b"], 3),
    ],
)
def test_headers(saved, text, names, rows):
    table = TableFile(saved(text)).cells()
    assert (table.column_names, len(table)) == (names, rows)


def test_an_accent_far_down_decides_the_encoding(saved):
    assert read_table(saved(("a,b\n" + "1,x\n" * 100_000 + "2,é\n").encode("cp1252")))["b"].iloc[-1] == "é"


@pytest.mark.parametrize(
    "text",
    [
        " ZIP ,Count,amount,city,day\n1234,1001,0.50,são paulo,2 Jan 2024\n",
        "day;city;amount;count;zip\n02.01.2024;São Paulo;0,5;1.001;01234\n",
        "2024-01-02,São Paulo,0.5,1001,01234\n",
        "2024-01-02,São Paulo,0.5,1001,01234,yes\n",
    ],
)
def test_one_row_is_read_by_what_the_model_stored(saved, text):
    assert_array_equal(encoded(saved(text)), FITTED.task.rows.values[:1])


def test_a_model_from_a_file_with_no_header(saved):
    fitted = prepared(saved(BODY))
    assert_array_equal(encoded(saved(BODY.split("\n")[1]), fitted.schema), FITTED.task.rows.values[1:2])


def test_doubts_about_new_rows_are_voiced(saved):
    with pytest.raises(AutoEnsError, match=r"column 'day': '01/02/2024' could be day or month first"):
        encoded(saved(f"{HEADER}\n01/02/2024,Oslo,1,1,1,no\n"))
    with pytest.raises(AutoEnsError, match="lacks 'amount'"):
        encoded(saved(TEXT.replace("amount", "sum")))
    [note] = notes_on(saved(f"{HEADER}\n2024-01-02,Oslo,lots,1001,01234,no\n"))
    assert "'amount': 1 cell could not be read, such as 'lots'" in note
    [note] = notes_on(saved("day;city;amount;count;zip\n2024-01-02;Oslo;1.001;1001;01234\n"))
    assert "'1.001'" in note and "--decimal" in note


@pytest.mark.parametrize("content", [HEADER, HEADER + "\n", TABLE[:0].to_parquet()], ids=["bare", "line", "parquet"])
def test_a_header_alone_gives_no_rows(saved, content):
    assert encoded(saved(content)).shape == (0, FITTED.task.rows.values.shape[1])


def test_batches_add_up_to_the_file(saved, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 150)
    text = GERMAN.replace("São Paulo", '"São\nPaulo"')
    batches = [FITTED.schema.encode(batch).values for batch in TableFile(saved(text), expect=FITTED.schema).batches()]
    assert len(batches) > 3
    assert_array_equal(np.vstack(batches), FITTED.task.rows.values)
    with pytest.raises(AutoEnsError, match="line 42: the row has 7 cells"):
        TableFile(saved(text + "1;2;3;4;5;6;7\n"))


def test_a_folder_of_parquet_parts(tmp_path):
    pd.DataFrame({"a": [1, 2]}).to_parquet(tmp_path / "0.parquet")
    pd.DataFrame({"a": [2.5]}).to_parquet(tmp_path / "1.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert read_table(tmp_path)["a"].tolist() == [1, 2, 2.5]


FAULTY = {
    "line 3: the row has 3 cells, but the table has 2": "a,b\n1,2\n3,4,5\n6,7\n",
    "line 2: a quote opens and is not closed": 'a,b\n"1","x\n2,y\n',
    "is empty": "",
    "a header but no rows": "a,b\n",
    "this is not a table": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)),
    "JSON": '[{"a": 1, "b": 2}]',
    "damaged": gzip.compress(TEXT.encode())[:-20],
    "holds 2 files": zipped(TEXT, TEXT),
    "line 2: a cell is longer than the limit": "a,b\n1," + "x" * 1_000_001,
    "limit is 100,000": "a," * 100_001,
}


@pytest.mark.parametrize("message", FAULTY)
def test_faults_name_the_file_and_the_cause(saved, message):
    with pytest.raises(AutoEnsError, match=rf"^\S*table\.csv.*{message}.*$"):
        TableFile(saved(FAULTY[message]))


def test_a_far_cell_is_refused_unless_it_is_only_formatted(tmp_path):
    book, path = openpyxl.load_workbook(io.BytesIO(SAVED["excel"])), tmp_path / "far.xlsx"
    book.active["XFD1048576"].number_format = "0.0"
    book.save(path)
    assert len(read_table(path)) == len(TABLE)
    book.active["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(AutoEnsError, match="a sheet spans over"):
        read_table(path)


def test_a_missing_file(tmp_path):
    with pytest.raises(AutoEnsError, match=r"absent\.csv: No such file"):
        TableFile(tmp_path / "absent.csv")


@pytest.mark.parametrize("pack", [gzip.compress, zipped])
def test_the_unpacked_size_is_limited(saved, monkeypatch, pack):
    monkeypatch.setattr(files, "MAX_UNPACKED_BYTES", 10_000)
    with pytest.raises(AutoEnsError, match="unpacks to over"):
        TableFile(saved(pack(b"1,2\n" * 200_000)))


def damaged(seed):
    chance = random.Random(seed)
    content = SAVED[chance.choice(list(SAVED))]
    content = bytearray(content if isinstance(content, bytes) else content.encode())
    for _ in range(chance.choice([1, 2, 8, 40])):
        at = chance.randrange(len(content) + 1) // chance.choice([1, 1, 10])
        piece = chance.choice([chance.randbytes(1), *(bytes([mark]) for mark in b"\"',;\n\0 9{"), b"1e999", b""])
        content[at : at + chance.choice([0, len(piece), len(piece), 30, 9999 * (seed % 9 == 0)])] = piece
    return bytes(content)


@pytest.mark.parametrize("read", [read_table, encoded, prepared])
def test_damaged_files_give_only_clear_errors(saved, read):
    for seed in range(120):
        try:
            read(saved(damaged(seed)))
        except AutoEnsError as error:
            assert "\n" not in str(error)


@pytest.mark.skipif(not INPUTS.is_dir(), reason="the public sample files are not beside this checkout")
@pytest.mark.parametrize(
    ("name", "target", "rows", "task", "kinds"),
    [
        ("AirQualityUCI.csv", "CO(GT)", 9357, "regression", {"Date": "datetime", "Time": "number", "AH": "number"}),
        ("bank-additional.csv", None, 4119, "binary", {"month": "category", "euribor3m": "number"}),
        ("Telco-Customer-Churn.csv", None, 7043, "binary", {"customerID": "ignored", "TotalCharges": "number"}),
        ("SeoulBikeData.csv", "rented bike count", 8760, "regression", {"Temperature(°C)": "number"}),
        ("auto_imports.csv", None, 201, "regression", {"column_2": "number", "column_6": "category"}),
        ("data_akbilgic.xlsx", "ISE.1", 536, "regression", {"date": "datetime", "ISE": "number"}),
        ("credit.g.arff", None, 1000, "binary", {"checking_status": "category", "duration": "number"}),
    ],
)
def test_public_files(name, target, rows, task, kinds):
    fitted = prepared(INPUTS / name, target=target)
    assert (len(fitted.task), fitted.target.objective.kind) == (rows, task)
    assert kinds.items() <= fitted.schema.kinds.items()
    assert_array_equal(encoded(INPUTS / name, fitted.schema)[:rows], fitted.task.rows.values)


def written(*frames):
    write_csv(frames, stream := io.StringIO())
    return list(csv.reader(io.StringIO(stream.getvalue())))


def test_text_never_becomes_a_formula():
    cells = ["=1+1", " @x", "-2+3", "+cmd", "-1.5", 'a,"b"\nc', None]
    assert written(pd.DataFrame({"=name": cells})) == [
        [cell] for cell in ["'=name", "'=1+1", "' @x", "'-2+3", "'+cmd", "-1.5", 'a,"b"\nc', ""]
    ]


def test_the_header_is_written_once_and_values_keep_their_type():
    frame = pd.DataFrame({"n": [-1], "f": [-1.0], "p": [0.25], "b": [True], "gap": [np.nan], "o": [["=x"]]})
    row = ["-1", "-1.0", "0.25", "True", "", "['=x']"]
    assert written(frame[:0], frame, frame) == [list(frame), row, row]
