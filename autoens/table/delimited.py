"""Delimited text, a block at a time. Arrow parses the regular blocks; Python's csv module takes the others."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO, TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from autoens.core.errors import AutoEnsError
from autoens.table.files import LineError
from autoens.table.header import HEAD_ROWS, Header, Row, find_header, names_matched, text_table, without_blank_rows
from autoens.table.limits import MAX_CELL_LENGTH, MAX_LINE_LENGTH

if TYPE_CHECKING:
    from autoens.table.schema import Schema

SEPARATORS = "\t;|, "  # the earlier wins a tie, because commas and spaces also occur inside cells
NO_SEPARATOR = "\x1f"
END = "\x1e"
BLOCK_CHARACTERS = 1 << 23
ARROW_BLOCK_BYTES = 1 << 22
SNIFFED_CHARACTERS = 1 << 19
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0e-\x1a]")
TOO_LONG = f"a cell is longer than the limit of {MAX_CELL_LENGTH:,} characters, or a quote is never closed"


@dataclass(frozen=True)
class Dialect:
    separator: str
    padded: bool = False  # whether spaces follow the separator

    def records(self, text: str, first_line: int = 1) -> Iterator[tuple[int, int, Row]]:
        """Each row that is not blank, with the line on which it starts and the next line."""
        lines: Iterator[str] = io.StringIO(text)
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        reader = csv.reader(chain(lines, [END]), delimiter=self.separator, skipinitialspace=True)
        line = first_line
        try:
            for row in reader:
                if row and row[-1].endswith(END) and row != [END]:
                    raise LineError(line, "a quote opens and is never closed")
                if any(map(str.strip, row)):
                    yield line, first_line + reader.line_num, row
                line = first_line + reader.line_num
        except csv.Error:
            raise LineError(line, TOO_LONG) from None


@contextmanager
def _cell_limit() -> Iterator[None]:
    """The csv module's limit belongs to the whole process, so it is ours only for a moment."""
    theirs = csv.field_size_limit(MAX_CELL_LENGTH)
    try:
        yield
    finally:
        csv.field_size_limit(theirs)


def _blocks(stream: IO[str]) -> Iterator[tuple[int, str]]:
    """Text that ends where a row does, with the number of its first line."""
    line = 1
    while text := stream.read(BLOCK_CHARACTERS):
        parts = [text, stream.readline(MAX_LINE_LENGTH)]
        if len(parts[1]) == MAX_LINE_LENGTH:
            raise LineError(line + text.count("\n"), f"the line is over the limit of {MAX_LINE_LENGTH:,} characters")
        quotes, room = text.count('"') + parts[1].count('"'), MAX_CELL_LENGTH
        while quotes % 2 and room > 0 and (more := stream.readline(MAX_LINE_LENGTH)):
            parts.append(more)
            quotes, room = quotes + more.count('"'), room - len(more)
        text = "".join(parts)
        yield line, text
        line += text.count("\n")


def _sniff(text: str, expect: Schema | None) -> Dialect:
    """The separator that finds the expected names, or else that gives the most rows one width."""
    cut = text.find("\n", max(SNIFFED_CHARACTERS, text.find("\n", text.find("\n") + 1)))
    head = text if cut < 0 else text[:cut]
    best, dialect = (0, 0.0), Dialect(NO_SEPARATOR)
    for separator in NO_SEPARATOR + SEPARATORS:
        rows: list[Row] = []
        try:
            for *_, row in islice(Dialect(separator).records(head), HEAD_ROWS):
                rows.append(row)
        except LineError:  # the wrong separator, or a fault that the real reading will report
            pass
        if not rows:
            continue
        widths = Counter(map(len, rows))
        width, count = max(widths.items(), key=lambda item: (item[1], item[0]))
        if width == 1 and len(rows[0]) > 1 and separator != " ":
            width, count = len(rows[0]), 1
        regularity = count / len(rows) if width > 1 else 0.0
        if separator == " " and (regularity < 0.9 or (best[1] and dialect.separator in head.partition("\n")[0])):
            regularity = 0.0
        matched = max(names_matched(row, expect) for row in rows[:10]) if expect and expect.given_names else 0
        if (matched, regularity) > best and (matched != 1 or best[0] != 1 or len(rows[0]) > 1):
            best, dialect = (matched, regularity), Dialect(separator, separator == " " or f'{separator} "' in head)
    return dialect


def read_delimited(stream: IO[str], expect: Schema | None) -> tuple[Header, str, Iterator[pa.Table]]:
    """The header, the separator, and at least one table of text cells."""
    blocks = _blocks(stream)
    line, text = next(blocks, (1, ""))
    text = text.removeprefix("\ufeff")
    if len(CONTROL_CHARACTERS.findall(text[:2000])) > len(text[:2000]) / 20:
        raise LineError(1, "this is not a table of text, nor Excel or Parquet")
    if text.lstrip()[:2] in ('{"', "[{", "{\n", "[\n", "<?", "<!"):
        raise LineError(1, "this is JSON, XML or HTML; save the table as CSV, Excel or Parquet")
    with _cell_limit():
        if declared := re.match(r'"?sep=([^"\n])"?\n', text):  # Excel's way to name the separator
            line, text, dialect = 2, text[declared.end() :], Dialect(declared[1])
        else:
            dialect = _sniff(text, expect)
        head = list(islice(dialect.records(text, line), HEAD_ROWS))
    header = find_header([row for *_, row in head], expect)
    data_line = head[header.start - 1][1] if header.start else line
    rest = text.split("\n", data_line - line)[data_line - line :] or [""]
    tables = (_parse(block, at, dialect, header.names) for at, block in chain([(data_line, rest[0])], blocks))
    return header, dialect.separator, tables


def _parse(text: str, line: int, dialect: Dialect, names: list[str]) -> pa.Table:
    table = None if dialect.padded or text.count('"') % 2 else _parse_regular(text, dialect, names)
    if table is not None:
        return without_blank_rows(table)
    rows, width = [], len(names)
    with _cell_limit():
        for start, _, row in dialect.records(text, line):
            if len(row) > width and any(map(str.strip, row[width:])):
                raise LineError(start, f"the row has {len(row):,} cells, but the table has {width:,} columns")
            rows.append(row[:width] + [""] * (width - len(row)))
    return text_table(rows, names)


def _parse_regular(text: str, dialect: Dialect, names: list[str]) -> pa.Table | None:
    """None if the rows differ in length or a cell is too long."""
    if not dialect.separator.isascii():
        raise AutoEnsError(f"{dialect.separator!r} cannot be the separator")
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(text.encode()),
            pyarrow.csv.ReadOptions(column_names=names, block_size=ARROW_BLOCK_BYTES),
            pyarrow.csv.ParseOptions(delimiter=dialect.separator, newlines_in_values='"' in text),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=["", " "],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    roomy = (column for column in table.itercolumns() if column.get_total_buffer_size() > MAX_CELL_LENGTH)
    return None if any((pc.max(pc.binary_length(cells)).as_py() or 0) > MAX_CELL_LENGTH for cells in roomy) else table
