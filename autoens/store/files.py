"""Writing a file without harm to what was there: whole or not at all, and only over a file of the same kind."""

import contextlib
import os
import re
import secrets
import shutil
import stat
from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path
from typing import IO, NamedTuple

from autoens.core.errors import AutoEnsError

OPEN_FILE = re.compile(r"/dev/(stdout|stderr|fd/)|/proc/\w+/fd/")


class FileKind(NamedTuple):
    """A kind of file that autoens writes."""

    name: str  # as in "it is not ..."
    recognises: Callable[[Path], bool]


def is_stream(path: Path) -> bool:
    """Whether it is a device, a pipe, or a name such as /dev/stdout for a file that is already open."""
    return bool(OPEN_FILE.match(str(path.absolute()))) or (path.exists() and not (path.is_file() or path.is_dir()))


def check_replaceable(path: Path, kind: FileKind) -> None:
    """Refuse a folder, a read-only file, and any file that holds something else."""
    try:
        if is_stream(path):
            return
        with contextlib.suppress(FileNotFoundError):
            path.stat()  # fails for a loop of links
        if path.is_dir():
            raise AutoEnsError(f"cannot write {path}: it is a folder")
        if path.is_file() and not path.stat().st_mode & stat.S_IWUSR:
            raise AutoEnsError(f"will not write over {path}: it is read-only")
        if path.is_file() and path.stat().st_size and not kind.recognises(path):
            raise AutoEnsError(f"will not write over {path}: it is not {kind.name}; remove it, or choose another name")
    except OSError as error:
        raise AutoEnsError(f"cannot write {path}: {error.strerror}") from error


@contextlib.contextmanager
def replacing(path: str | PathLike[str], kind: FileKind) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path`, with its permissions, only once it is whole and on the disk."""
    check_replaceable(Path(path), kind)
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}")
    try:
        if is_stream(Path(path)):
            with Path(path).open("ab") as stream:
                yield stream
            return
        mode = 0o600 if target.exists() else 0o666  # private until it has the earlier file's permissions
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            if target.exists():
                _inherit(draft, target)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise AutoEnsError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        if draft.exists():
            draft.unlink()


def _inherit(draft: Path, earlier: Path) -> None:
    owners = earlier.stat()
    for user in (owners.st_uid, -1) if hasattr(os, "chown") else ():
        with contextlib.suppress(PermissionError):  # only root may give a file away, but anyone may keep its group
            os.chown(draft, user, owners.st_gid)
    with contextlib.suppress(PermissionError):  # some file systems have no permissions
        shutil.copystat(earlier, draft)
