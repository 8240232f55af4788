"""ARFF. Arrow splits plain rows, and liac-arff any others. Neither knows dates, weights or comments after a row."""

import re
from contextlib import suppress
from itertools import groupby

import arff
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from autoens.core.errors import AutoEnsError
from autoens.table.reading.files import LineError
from autoens.table.reading.rows import Row, text_table

START = re.compile(r"(?i)\ufeff?(\s|%[^\n]*\n)*+@relation\s")
IN_QUOTES = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
ATTRIBUTE = re.compile(rf"(?im)^[ \t]*@attribute\s+({IN_QUOTES}|[^\s{{]+)\s*(\{{|\w+)[ \t]*({IN_QUOTES}|[^,}}%\n]*)")
ROW = re.compile(rf"((?:{IN_QUOTES}|[^%])*?)[ \t,]*(?:,\s*\{{([^{{}}\s]+)\}})?\s*(?:%.*)?")  # cells, weight, comment
JAVA_FIELDS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "H": "%H", "h": "%I"}
JAVA_FIELDS |= {"m": "%M", "s": "%S", "S": "%f", "a": "%p", "Z": "%z", "X": "%z", "z": "%Z", "E": "%a", "D": "%j"}
WEIGHT = "row weight"


def read_arff(text: str) -> tuple[pa.Table, dict[str, str]]:
    """The table, with any weights first, and the kinds that it declares."""
    head, *data = re.split(r"(?im)^[ \t]*@data\b.*\n?", text, maxsplit=1)
    declared = [(_unquoted(name), kind.lower(), _unquoted(detail)) for name, kind, detail in ATTRIBUTE.findall(head)]
    if not data or not declared:
        raise AutoEnsError("an ARFF file needs @attribute lines and then @data")
    lines, weights = data[0].split("\n"), {}
    for at, line in enumerate(lines):
        if ("%" in line or line.endswith(("}", ",", " ", "\t"))) and (parts := ROW.fullmatch(line)):
            lines[at], weights[at] = parts.groups()
    names = [name for name, _, _ in declared]
    table = _split_by_arrow("\n".join(lines), names)
    if table is None:  # a sparse row leaves out zeros and first levels
        absent = [detail if kind == "{" else "0" for _, kind, detail in declared]
        table = text_table(_split_by_rows(lines, head.count("\n") + 2, absent), names)
    for at, (name, kind, detail) in enumerate(declared):
        if kind == "date" and detail:
            table = table.set_column(at, name, _dates(table.column(at), detail, name))
    if any(weights.values()):
        table = table.add_column(0, WEIGHT, [[weights.get(at) or "1" for at, line in enumerate(lines) if line]])
    kinds = {"{": "category", "date": "datetime", "numeric": "number", "real": "number", "integer": "number"}
    return table, {name: kinds[kind] for name, kind, _ in declared if kind in kinds}


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    return re.sub(r"\\(.)", r"\1", cell[1:-1]) if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"" else cell


def _split_by_arrow(text: str, names: list[str]) -> pa.Table | None:
    quote = '"' if '"' in text else "'"
    if (
        "{" in text
        or f"  {quote}" in text
        or f"\t{quote}" in text
        or (quote == '"' and "'" in text)
        or ("\\" in text and re.search(r"\\\w", text))
    ):
        return None
    with suppress(pa.ArrowInvalid):
        return pyarrow.csv.read_csv(
            pa.py_buffer(text.replace(f", {quote}", f",{quote}").encode()),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(quote_char=quote, escape_char="\\"),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=["", "?"], strings_can_be_null=True
            ),
        )
    return None


def _split_by_rows(lines: list[str], first_line: int, absent: Row) -> list[Row]:
    head = ["@relation r", *(f"@attribute a{at} string" for at in range(len(absent))), "@data"]
    numbered = [(number, line.strip()) for number, line in enumerate(lines, first_line) if line]
    rows: list[Row] = []
    try:
        for is_sparse, run in groupby((line for _, line in numbered), lambda line: line.startswith("{")):
            if is_sparse:
                found = arff.load([*head, *run], return_type=arff.LOD_GEN)["data"]
                rows.extend([row.get(at, usual) for at, usual in enumerate(absent)] for row in found)
            else:
                with_commas = (line if "," in line else ",".join(re.findall(rf"{IN_QUOTES}|\S+", line)) for line in run)
                rows.extend(arff.load([*head, *with_commas], return_type=arff.DENSE_GEN)["data"])
    except Exception:  # the library raises its own errors, and those of csv and int
        raise LineError(numbered[len(rows)][0], f"the row is not {len(absent):,} cells in ARFF's syntax") from None
    return rows


def _dates(cells: pa.ChunkedArray, java_format: str, name: str) -> pa.Array:
    def field(found: re.Match[str]) -> str:
        return (
            found[0].strip("'") if found[0][0] == "'" else JAVA_FIELDS.get(found[0]) or JAVA_FIELDS.get(found[1], "%?")
        )

    try:
        pattern = re.sub(r"'[^']*'|([A-Za-z])\1*", field, java_format)
        return pa.array(pd.to_datetime(cells.to_pandas().str.strip(), format=pattern, utc="%z" in pattern.lower()))
    except ValueError, re.error:
        raise AutoEnsError(f"the dates in {name!r} do not all have their declared format, {java_format!r}") from None
