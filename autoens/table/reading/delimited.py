"""Delimited text, a block at a time. Arrow splits the regular blocks, and Python's csv module the others."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import IO, TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from autoens.table.ledger import Ledger
from autoens.table.limits import MAX_CELL_LENGTH, MAX_LINE_LENGTH
from autoens.table.reading.files import LineError
from autoens.table.reading.header import Header, find_header, names_matched
from autoens.table.reading.rows import SAMPLED_ROWS, Row, filled, is_value, text_table
from autoens.table.values import contains, matching

if TYPE_CHECKING:
    from autoens.table.encoding.schema import Schema

SEPARATORS = "\t;|, "  # the earlier wins a tie, because commas and spaces also occur inside cells
NO_SEPARATOR = "\x1f"
BLOCK_CHARACTERS = 1 << 23
ARROW_BLOCK_BYTES = 1 << 22
BLOCK_ROOM_LINES = 20
MOST_DOUBTFUL_LINES = 4  # a well-quoted cell of this many lines may look like rows by chance
SNIFFED_CHARACTERS = 1 << 17
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0e-\x1a]")
DIGIT = re.compile(r"\d")
QUOTED_OR_FROM_R = re.compile(r'"[^"]*"|\b(NA|NaN|Inf|TRUE|FALSE)\b')
TOO_LONG = f"a cell is longer than the limit of {MAX_CELL_LENGTH:,} characters, or a quote is never closed"


@dataclass(frozen=True)
class Dialect:
    """How a file's lines split into cells."""

    separator: str
    width: int = 0  # of the table, once that is known
    spaced: bool = False  # spaces follow the separator
    padded: bool = False  # a spreadsheet that split at commas has filled the lines up with them
    bare_na: bool = False  # words are in quotes, as R writes them, so NA without quotes is missing
    ledger: Ledger = field(default_factory=Ledger)

    def records(self, text: str, line: int = 1, more: Iterable[str] = ()) -> Iterator[tuple[int, int, Row]]:
        """Each row, with its first line and the next row's. The last may go on in `more` lines."""
        pending, taken, more = deque(io.StringIO(text)), list[str](), iter(more)

        def lines() -> Iterator[str]:
            while raw := pending.popleft() if pending else next(more, ""):
                taken.append(raw)
                raw = raw.rstrip(",\n") + "\n" if self.padded else raw
                yield raw.replace("\t", " ").strip() + "\n" if self.separator == " " else raw

        reader = None
        while pending:
            taken.clear()
            reader = reader or csv.reader(lines(), delimiter=self.separator, skipinitialspace=True, strict=True)
            row = None
            theirs = csv.field_size_limit(MAX_CELL_LENGTH)  # the limit belongs to the whole process
            try:
                with suppress(csv.Error):
                    row = next(reader)
                swallowed = row is not None and len(taken) > 1 and self.are_rows(taken)
                self.ledger.flag_rows("lines", swallowed and len(taken) <= MOST_DOUBTFUL_LINES, f"{line:,}")
                if row is None or (swallowed and len(taken) > MOST_DOUBTFUL_LINES):
                    pending.extendleft(reversed(taken[1:]))
                    del taken[1:]
                    row, reader = self._alone(taken[0], pending[0] if pending else taken[0], line), None
            except csv.Error:
                raise LineError(line, TOO_LONG) from None
            finally:
                csv.field_size_limit(theirs)
            if self.bare_na and "NA" in row and '"NA"' not in taken[0]:
                row = ["" if cell == "NA" else cell for cell in row]
            if len(row) > 1 or taken[0].strip() or self.width == 1:  # only in one column can a blank line be a row
                yield line, line + len(taken), row if len(row) == self.width else self._resplit(row, taken[0], line)
            line += len(taken)

    def are_rows(self, lines: list[str]) -> bool:
        """Whether the lines between two quotes are rows that those swallowed, and not one cell."""
        if self.width < 2 or any(line.count(self.separator) != self.width - 1 for line in lines):
            return False
        columns = zip(*(line.split(self.separator) for line in lines[:SAMPLED_ROWS]), strict=True)
        if any(all(map(DIGIT.search, cells)) and all(map(is_value, cells)) for cells in columns):
            return True  # a column of numbers runs through them
        return len(lines) > (1 if self.separator == "\t" else 20)

    def _alone(self, raw: str, following: str, line: int) -> Row:
        """A line whose quotes break the rules. One that never closes is an ordinary character, if the cells add up."""
        reader = csv.reader([raw, ""], delimiter=self.separator, skipinitialspace=True)
        if (row := next(reader)) and reader.line_num == 1 and len(row) >= self.width:
            return row
        row = raw.rstrip("\n").split(self.separator)
        sound = len(row) == self.width == following.count(self.separator) + 1
        if self.width and not (sound and sum(cell.lstrip().startswith('"') for cell in row) == 1):
            raise LineError(line, "a quote opens and is not closed properly")
        self.ledger.flag_rows("quote", 1, f"{line:,}")
        return row

    def _resplit(self, row: Row, raw: str, line: int) -> Row:
        """A row of the wrong width that another separator would split rightly, as where two files were joined."""
        for separator in SEPARATORS[:-1] if self.width > 2 else "":
            text = row[0] if len(row) == 1 else raw
            if text.count(separator) == self.width - 1 and f"{separator} " not in text and '"' not in text:
                self.ledger.flag_rows("separator", 1, f"{line:,}")
                return text.rstrip("\n").split(separator)
        return row


def _first_lines(text: str, fewest: int = 2) -> str:
    end = 0
    for _ in range(fewest):
        end = text.find("\n", end) + 1 or len(text)
    return text[: text.find("\n", max(SNIFFED_CHARACTERS, end)) + 1 or len(text)]


def _head(dialect: Dialect, text: str, line: int = 1) -> list[tuple[int, int, Row]]:
    """The first records, up to any fault, which the real reading will report."""
    head: list[tuple[int, int, Row]] = []
    with suppress(LineError):
        head.extend(islice(dialect.records(text, line), SAMPLED_ROWS))
    return head


def _sniff(head: str, expect: Schema | None) -> Dialect:
    """The separator that finds the expected names, or else that gives the most rows one width."""
    best, dialect = (0, 0.0), Dialect(NO_SEPARATOR)
    for separator in NO_SEPARATOR + SEPARATORS:
        trial = Dialect(separator, padded=separator in "\t;|" and head.partition("\n")[0].endswith(","))
        if not (rows := [row for *_, row in _head(trial, head) if filled(row)]):
            continue
        if max(map(len, rows)) == 1 and rows[0][0].count(separator) > 1:  # a spreadsheet has quoted each line whole
            rows = [row[0].split(separator) for row in rows] if separator != " " else rows
        widths = Counter(len(filled(row)) if trial.padded else len(row) for row in rows)
        width, count = max(widths.items(), key=lambda item: (item[1], item[0]))
        if width == 1 and len(rows[0]) > 1 and separator != " ":
            width, count = len(rows[0]), 1
        regularity = count / len(rows) if width > 1 else 0.0
        if separator == "," and dialect.padded and len(filled(rows[0])) == 1:
            regularity = 0.0
        is_one_column = len(rows[0]) == 1 and not any(map(is_value, rows[-1]))  # of names, under a heading of one word
        if separator == " " and (
            regularity < 0.9 or is_one_column or (best[1] and dialect.separator in head.partition("\n")[0])
        ):
            regularity = 0.0
        matched = max(names_matched(row, expect) for row in rows[:10]) if expect and expect.given_names else 0
        if (matched, regularity) > best and (matched != 1 or best[0] != 1 or len(rows[0]) > 1):
            spaced = separator == " " or f'{separator} "' in head
            best, dialect = (matched, regularity), replace(trial, width=width, spaced=spaced)
    bare_na = head.startswith('"') and not re.search(r"[^\W\d_]{2}", QUOTED_OR_FROM_R.sub("", head))
    return replace(dialect, bare_na=bare_na)


def _block(stream: IO[str], line: int, ledger: Ledger) -> str:
    """Whole lines."""
    text, rest = stream.read(BLOCK_CHARACTERS), stream.readline(MAX_LINE_LENGTH)
    if len(rest) == MAX_LINE_LENGTH:
        raise LineError(line + text.count("\n"), f"the line is over the limit of {MAX_LINE_LENGTH:,} characters")
    text, room = text + rest, BLOCK_ROOM_LINES
    odd = '"' in text and text.count('"') % 2  # most likely the block ends inside a cell, which Arrow cannot take
    while odd and (room := room - 1) and (rest := stream.readline(MAX_LINE_LENGTH)):
        text, odd = text + rest, (odd + rest.count('"')) % 2
    if "\ufffd" in text:
        ledger.flag_rows("bytes", len(re.findall("\ufffd.*", text)), getattr(stream, "encoding", ""))
    return text


def read_delimited(stream: IO[str], expect: Schema | None, ledger: Ledger) -> tuple[Header, str, Iterator[pa.Table]]:
    """The header, the separator, and at least one table of text cells."""
    line, text = 1, _block(stream, 1, ledger).removeprefix("\ufeff")
    if len(CONTROL_CHARACTERS.findall(text[:2000])) > len(text[:2000]) / 20:
        raise LineError(
            1, "this is not a table of text, nor Excel or Parquet; if it is text, --encoding names its kind"
        )
    if text.lstrip()[:2] in ('{"', "[{", "{\n", "[\n", "<?", "<!"):
        raise LineError(1, "this is JSON, XML or HTML; save the table as CSV, Excel or Parquet")
    if declared := re.match(r'"?sep=([\t -!#-~])"?\n', text):  # Excel's way to name the separator
        line, text, dialect = 2, text[declared.end() :], Dialect(declared[1])
    else:
        dialect = _sniff(_first_lines(text), expect)
    head = _head(replace(dialect, ledger=Ledger()), _first_lines(text, SAMPLED_ROWS), line) or list(
        islice(dialect.records(text, line), 1)
    )
    header = find_header([row for *_, row in head], expect, ledger)
    skipped = head[len(header.above) - 1][1] - line if header.above else 0
    dialect = replace(dialect, width=len(header.names), ledger=ledger)

    def tables(text: str, line: int) -> Iterator[pa.Table]:
        while True:
            if (table := _split_by_arrow(text, dialect, header.names)) is not None:
                line += text.count("\n")
            else:
                table, line = _split_by_rows(text, line, stream, dialect, header.names)
            yield table
            if not (text := _block(stream, line, ledger)):
                return

    return header, dialect.separator, tables("".join(text.split("\n", skipped)[skipped:]), line + skipped)


def _split_by_rows(text: str, line: int, more: IO[str], dialect: Dialect, names: list[str]) -> tuple[pa.Table, int]:
    rows, width, after = [], len(names), line + text.count("\n")
    for start, end, row in dialect.records(text.rstrip("\n") + "\n" if width == 1 and text else text, line, more):
        if len(row) != width:
            if filled(row[width:]):
                raise LineError(start, f"the row has {len(row):,} cells, but the table has {width:,} columns")
            dialect.ledger.flag_rows("short", 1 < len(row) < width, f"{start:,}")
            row = row[:width] + [""] * (width - len(row))
        rows.append([cell if cell != " " else "" for cell in row] if " " in row else row)
        after = max(after, end)
    return text_table(rows, names), after


def _split_by_arrow(text: str, dialect: Dialect, names: list[str]) -> pa.Table | None:
    """None if the rows differ in length, a cell is too long, or one of several lines may be due to a stray quote."""
    if dialect.spaced or dialect.padded or len(names) == 1:
        return None
    quoted = '"' in text
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer((text if text.endswith("\n") else text + "\n").encode()),
            pyarrow.csv.ReadOptions(column_names=names, block_size=ARROW_BLOCK_BYTES),
            pyarrow.csv.ParseOptions(delimiter=dialect.separator, newlines_in_values=quoted),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=["", " ", "NA"] if dialect.bare_na else ["", " "],
                strings_can_be_null=True,
                quoted_strings_can_be_null=not dialect.bare_na,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if quoted and not _quotes_are_sound(text, table, dialect):
        return None
    roomy = (column for column in table.itercolumns() if column.get_total_buffer_size() > MAX_CELL_LENGTH)
    return None if any((pc.max(pc.binary_length(cells)).as_py() or 0) > MAX_CELL_LENGTH for cells in roomy) else table


def _quotes_are_sound(text: str, table: pa.Table, dialect: Dialect) -> bool:
    """Whether every cell of several lines is real. Arrow lets a stray quote run on to the next one."""
    broken, mark = [column for column in table.itercolumns() if contains(column, "\n")], re.escape(dialect.separator)
    well_quoted = rf'^(("([^"]|"")*"|[^"\n{mark}]*)([\n{mark}]|$))*$'
    if broken and not matching(pa.array([text.encode()]), well_quoted)[0]:
        return False
    for column in broken:  # a cell that has swallowed rows has their separators
        breaks, separators = (pc.count_substring(column.cast(pa.binary()), one) for one in ("\n", dialect.separator))
        alike = pc.and_(pc.greater(breaks, 0), pc.equal(pc.multiply(breaks, dialect.width - 1), separators))
        rows = pc.binary_join_element_wise(*table.filter(alike).columns, dialect.separator, null_handling="replace")
        if any(dialect.are_rows(row.split("\n")) for row in rows.to_pylist()):
            return False
    return True
