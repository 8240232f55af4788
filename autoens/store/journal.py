"""Finished fits on disk, so that a killed run can go on without repeating them."""

import contextlib
import hashlib
import os
import re
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from autoens.core.errors import AutoEnsError, AutoEnsWarning
from autoens.engine.fit import Candidate, Fit
from autoens.store.archive import ARCHIVE, read_archive, write_archive

EARLIER_MODEL = "model that it went on from"  # a part of the identity of a warm start
OWN_FILE = re.compile(r"\.?(identity|[0-9a-f]{12}-\d+\.fit)(\.[0-9a-f]{8})?")  # with the drafts of a killed run


def _key(candidate: Candidate) -> str:
    return hashlib.sha256(candidate.name.encode()).hexdigest()[:12]


def _is_part_of_a_journal(path: Path) -> bool:
    return bool(OWN_FILE.fullmatch(path.name)) and (path.name != "identity" or ARCHIVE.recognises(path))


def _is_own(path: Path) -> bool:
    """Foreign estimators are unpickled only from files that this user wrote."""
    return not hasattr(os, "getuid") or path.stat().st_uid == os.getuid()


def identity_in(folder: Path) -> dict[str, str] | None:
    """Give the identity of the unfinished run in a folder, if there is one."""
    return read_archive(marker, trust=False) if (marker := folder / "identity").exists() else None


class Journal:
    """A folder with one archive per fit. `identity` names all that must not change between the two runs."""

    def __init__(self, folder: Path, identity: dict[str, str], resume: bool) -> None:
        self.folder = folder
        self.entries: list[tuple[Candidate, int, Fit]] = []
        self._writer = ThreadPoolExecutor(1)
        marker = folder / "identity"
        if folder.exists() and not (folder.is_dir() and all(map(_is_part_of_a_journal, folder.iterdir()))):
            raise AutoEnsError(f"{folder} is in the way, and holds what autoens did not write; choose another --out")
        if resume:
            if (earlier := identity_in(folder)) is None:
                raise AutoEnsError(f"there is nothing to resume: {folder} holds no unfinished run")
            if changed := [part for part, value in identity.items() if earlier.get(part) != value]:
                raise AutoEnsError(f"cannot resume: the {changed[0]} changed since the run in {folder}")

            self.entries = sorted(self._whole_fits(), key=lambda entry: (entry[0].repeat, entry[1]))
        else:
            if any(folder.glob("*.fit")):
                warnings.warn(f"starting afresh; --resume would have used the fits in {folder}", AutoEnsWarning, 1)
            self._clear()
            folder.mkdir(0o700, exist_ok=True)  # fits may hold rows of the table
            write_archive(identity, marker)

    def _whole_fits(self) -> Iterator[tuple[Candidate, int, Fit]]:
        for path in self.folder.glob("*.fit"):
            try:
                yield read_archive(path, trust=_is_own(path))
            except AutoEnsError as error:
                warnings.warn(f"one fit is done again: {error}", AutoEnsWarning, 1)
                path.unlink()

    def record(self, candidate: Candidate, fit: int, result: Fit) -> None:
        """Write in the background. A failure, such as a full disk, costs only the chance to resume."""
        self._writer.submit(write_archive, (candidate, fit, result), self.folder / f"{_key(candidate)}-{fit}.fit")

    def forget(self, candidate: Candidate) -> None:
        def remove() -> None:
            for path in self.folder.glob(f"{_key(candidate)}-*.fit"):
                path.unlink()

        self._writer.submit(remove)

    def discard(self) -> None:
        self._writer.shutdown(cancel_futures=True)
        self._clear()

    def _clear(self) -> None:
        with contextlib.suppress(OSError):  # it is absent, or someone has put a file of their own in it
            for path in [path for path in self.folder.iterdir() if OWN_FILE.fullmatch(path.name)]:
                path.unlink()
            self.folder.rmdir()
