"""Excel and OpenDocument workbooks, read by calamine."""

from __future__ import annotations

import datetime
import io
import re
import zipfile
from contextlib import suppress
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from autoens.core.errors import AutoEnsError, one_line, unknown
from autoens.core.wording import listed, quoted
from autoens.table.inputs import locate
from autoens.table.ledger import Ledger
from autoens.table.limits import MAX_SHEET_CELLS
from autoens.table.reading.files import ZIP, Source, as_file, open_zip, signature
from autoens.table.reading.header import TITLE_ROWS, Header, find_header, names_matched
from autoens.table.reading.rows import SAMPLED_ROWS, Row, text_table

if TYPE_CHECKING:
    from autoens.table.encoding.schema import Schema

OLD_EXCEL = b"\xd0\xcf\x11\xe0"
MAIN_PARTS = {"workbook.xml", "workbook.bin", "content.xml"}
SHEET_EXTENT = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^/>]*>')


def is_workbook(source: Source) -> bool:
    """Told from the content."""
    if not signature(source).startswith(ZIP):
        return signature(source).startswith(OLD_EXCEL)
    with open_zip(source) as archive:
        return any(PurePosixPath(name).name in MAIN_PARTS for name in archive.namelist())


def read_workbook(
    source: Source, name: str | None, expect: Schema | None, ledger: Ledger
) -> tuple[Header, pa.Table, set[str]]:
    """The sheet of this name; by default the largest, among those with the expected columns if there are any.

    The names are those of the columns that hold fractions as numbers, not as text.
    """
    import python_calamine

    content = _repacked(source) if signature(source).startswith(ZIP) else as_file(source)
    try:
        with python_calamine.CalamineWorkbook.from_object(content) as book:
            [at] = locate((name,), tuple(book.sheet_names))
            if name is not None and at is None:
                raise unknown("sheet", name, book.sheet_names)
            sheets = [book.get_sheet_by_name(one, load_merged_cells=True) for one in book.sheet_names]
            visible = [
                one.name for one in book.sheets_metadata if one.visible == python_calamine.SheetVisibleEnum.Visible
            ]
            sheet = (
                max(sheets, key=lambda one: (one.name in visible, *_claim(one, expect)))
                if name is None or at is None
                else sheets[at]
            )
            grid, corner, merged = sheet.to_python() if sheet.height else [], sheet.start or (0, 0), []
            with suppress(python_calamine.MergedCellsNotSupported):
                merged = sheet.merged_cell_ranges
    except KeyboardInterrupt, SystemExit, AutoEnsError:
        raise
    except BaseException as error:  # a panic in the library's Rust code is not an Exception
        raise AutoEnsError(f"the workbook is damaged or locked ({one_line(error)})") from None
    if name is None and (others := [one.name for one in sheets if one.height and one is not sheet]):
        ledger.remarks.append(f"Read the sheet {quoted(sheet.name)}, not {listed(others)}; --sheet chooses another.")
    rows = _as_text(grid)
    header = find_header(rows[: SAMPLED_ROWS + TITLE_ROWS], expect, ledger)
    for (top, left), (bottom, _) in merged:  # a cell merged down a column belongs to each of its rows
        first, column = top - corner[0], left - corner[1]
        if len(header.above) <= first and 0 <= column < sheet.width:
            for row in rows[first + 1 : bottom - corner[0] + 1]:
                row[column] = rows[first][column]
    columns = zip(header.names, zip(*grid[len(header.above) :], strict=True), strict=False)
    exact = {name for name, cells in columns if any(type(cell) is float and cell % 1 for cell in cells)}
    return header, text_table([row[: len(header.names)] for row in rows[len(header.above) :]], header.names), exact


def _claim(sheet: Any, expect: Schema | None) -> tuple[int, int]:
    head = _as_text(sheet.to_python(nrows=TITLE_ROWS)) if sheet.height else []
    matched = max((names_matched(row, expect) for row in head), default=0) if expect else 0
    return min(matched, expect.needed if expect else 0), (sheet.height - 1) * (sheet.width - 0.5)


def _as_text(grid: list[list[Any]]) -> list[Row]:
    return [[_cell_text(cell) for cell in row] for row in grid]


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    return str(cell.total_seconds() if isinstance(cell, datetime.timedelta) else cell).strip()


def _repacked(source: Source) -> io.BytesIO:
    """calamine refuses the loose zip headers of some writers, and ends the process on a sheet that spans too much."""
    with open_zip(source) as archive, zipfile.ZipFile(content := io.BytesIO(), "w") as copy:
        for name in dict.fromkeys(archive.namelist()):
            part = archive.read(name)
            # The declared extent also counts cells that are only formatted.
            if _area(SHEET_EXTENT.findall(part, 0, 4096)) > MAX_SHEET_CELLS < _area(FILLED_CELL.findall(part)):
                raise AutoEnsError(f"a sheet spans over {MAX_SHEET_CELLS:,} cells; clear any far from the table")
            copy.writestr(zipfile.ZipInfo(name), part)
    content.seek(0)
    return content


def _area(references: list[tuple[bytes, bytes]]) -> int:
    columns = {sum(26**at * (letter - 64) for at, letter in enumerate(name[::-1])) for name in dict(references)}
    return max(columns, default=0) * max((int(row) for _, row in references), default=0)
