"""From a path, or the body of a request, to bytes and text, unpacked within limits."""

import bz2
import codecs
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
from autoens.table.ledger import Ledger
from autoens.table.limits import MAX_PACKING_RATIO, MAX_UNPACKED_BYTES

type Source = Path | bytes

UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open}
UNPACKERS |= {b"BZh%d" % level: bz2.open for level in range(1, 10)}
ZIP = b"PK\x03\x04"
DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError, UnicodeError, OSError)
ENCRYPTED = 1  # a zip member's flag
BLOCK_BYTES = 1 << 18


class LineError(AutoEnsError):
    """A fault on one line of a file."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line:,}: {cause}")


@contextmanager
def blaming(source: Source) -> Iterator[None]:
    """Turn whatever is wrong with a file into one line that names it."""
    name = source if isinstance(source, Path) else "the request"
    try:
        yield
    except AutoEnsError as error:
        raise AutoEnsError(f"{name}{',' if isinstance(error, LineError) else ':'} {error}") from None
    except (*DAMAGE, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or f"the file is damaged ({one_line(error)})"
        raise AutoEnsError(f"{name}: {cause}") from None


def as_file(source: Source) -> Any:
    """Whichever of a path and a stream the libraries can open."""
    return source if isinstance(source, Path) else io.BytesIO(source)


def signature(source: Source) -> bytes:
    """The first bytes, which tell the format."""
    with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as stream:
        return stream.read(8)


def _check_size(source: Source, unpacked: int) -> None:
    packed = source.stat().st_size if isinstance(source, Path) else len(source)
    if unpacked > max(MAX_UNPACKED_BYTES, MAX_PACKING_RATIO * packed):
        raise AutoEnsError(f"it unpacks to over {MAX_PACKING_RATIO} times its size; unpack it first if that is right")


def open_zip(source: Source) -> zipfile.ZipFile:
    """An archive whose members can all be unpacked."""
    archive = zipfile.ZipFile(as_file(source))
    _check_size(source, sum(member.file_size for member in archive.infolist()))
    if any(member.flag_bits & ENCRYPTED for member in archive.infolist()):
        raise AutoEnsError("the archive needs a password; unpack it first")
    return archive


def _open_bytes(source: Source) -> IO[bytes]:
    start = signature(source)
    if unpack := next((unpack for mark, unpack in UNPACKERS.items() if start.startswith(mark)), None):
        return unpack(as_file(source), "rb")
    if not start.startswith(ZIP):
        return source.open("rb") if isinstance(source, Path) else io.BytesIO(source)
    with open_zip(source) as archive:
        members = [name for name in archive.namelist() if not name.endswith("/") and Path(name).name[:1] != "."]
        if len(members) != 1:
            raise AutoEnsError(f"the archive holds {len(members)} files; unpack it and name the one to read")
        return archive.open(members[0])


def _telling_bytes(source: Source) -> bytes:
    """The first lines that are not plain ASCII, and so can show the encoding."""
    telling, size = b"", 0
    with _open_bytes(source) as stream:
        while block := stream.read(BLOCK_BYTES) + stream.readline(BLOCK_BYTES):
            _check_size(source, size := size + len(block))
            if not telling and not block.isascii():
                telling = block
    return telling + b" " * (len(telling) % 2)  # a cut after a line end can halve a UTF-16 character


def open_text(source: Source, encoding: str | None, ledger: Ledger) -> IO[str]:
    """The text, with every kind of line end as a newline."""
    from charset_normalizer import from_bytes

    telling = _telling_bytes(source)
    if encoding is None:
        match = from_bytes(telling, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
        if match is None:
            raise AutoEnsError("this is not a table of text in UTF-8, UTF-16 or Windows-1252; --encoding names another")
        if (encoding := codecs.lookup(match.encoding).name) != "utf-8":
            ledger.guesses.append(f"The file is not UTF-8, and was read as {encoding}; --encoding names another.")
    try:
        return io.TextIOWrapper(_open_bytes(source), encoding, errors="replace")
    except LookupError:
        raise AutoEnsError(f"there is no encoding {encoding!r}; try one such as utf-8, cp1250 or gbk") from None
