"""From a path to its bytes and its text, unpacked within limits."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from autoens.core.errors import AutoEnsError, one_line
from autoens.table.limits import MAX_PACKING_RATIO, MAX_UNPACKED_BYTES

UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open}
UNPACKERS |= {b"BZh%d" % level: bz2.open for level in range(1, 10)}
ZIP, OLD_EXCEL, PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError, UnicodeError, OSError)
ENCRYPTED = 1  # a zip member's flag
BLOCK_BYTES = 1 << 18


class LineError(AutoEnsError):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line:,}: {cause}")


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn whatever is wrong with a file into one line that names it."""
    try:
        yield
    except AutoEnsError as error:
        raise AutoEnsError(f"{path}{',' if isinstance(error, LineError) else ':'} {error}") from None
    except (*DAMAGE, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or f"the file is damaged ({one_line(error)})"
        raise AutoEnsError(f"{path}: {cause}") from None


def signature(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(8)


def is_workbook(path: Path) -> bool:
    start = signature(path)
    if not start.startswith(ZIP):
        return start.startswith(OLD_EXCEL)
    with zipfile.ZipFile(path) as archive:
        _check_size(path, sum(member.file_size for member in archive.infolist()))
        return not WORKBOOK_PARTS.isdisjoint(archive.namelist())


def _check_size(path: Path, unpacked: int) -> None:
    if unpacked > MAX_UNPACKED_BYTES and unpacked > MAX_PACKING_RATIO * path.stat().st_size:
        raise AutoEnsError(f"it unpacks to over {MAX_PACKING_RATIO} times its size; unpack it first if that is right")


def _open_bytes(path: Path) -> IO[bytes]:
    start = signature(path)
    if not start.startswith(ZIP):
        return next((unpack for mark, unpack in UNPACKERS.items() if start.startswith(mark)), open)(path, "rb")
    with zipfile.ZipFile(path) as archive:
        members = [
            member
            for member in archive.infolist()
            if not member.filename.endswith("/") and not Path(member.filename).name.startswith(".")
        ]
        if len(members) != 1:
            raise AutoEnsError(f"the archive holds {len(members)} files; unpack it and name the one to read")
        if members[0].flag_bits & ENCRYPTED:
            raise AutoEnsError("the archive needs a password; unpack it first")
        return archive.open(members[0])


def _telling_bytes(path: Path) -> bytes:
    """The first lines that are not plain ASCII, and so can show the encoding."""
    telling, size = b"", 0
    with _open_bytes(path) as stream:
        while block := stream.read(BLOCK_BYTES) + stream.readline(BLOCK_BYTES):
            _check_size(path, size := size + len(block))
            if not telling and not block.isascii():
                telling = block
    return telling + b" " * (len(telling) % 2)  # a cut after a line end can halve a UTF-16 character


def open_text(path: Path) -> IO[str]:
    """The file's text, with every kind of line end as a newline."""
    from charset_normalizer import from_bytes

    match = from_bytes(_telling_bytes(path), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None:
        raise LineError(1, "this is not a table of text in UTF-8, UTF-16 or Windows-1252, nor Excel or Parquet")
    return io.TextIOWrapper(_open_bytes(path), match.encoding, errors="replace")
