"""Finished fits on disk, so that a killed run can go on without repeating them."""

from __future__ import annotations

import hashlib
import os
import shutil
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from autoens.core.errors import AutoEnsError, AutoEnsWarning
from autoens.engine.fit import Candidate, Fit
from autoens.store.archive import read_archive, write_archive


def _key(candidate: Candidate) -> str:
    return hashlib.sha256(candidate.name.encode()).hexdigest()[:12]


def _is_own(path: Path) -> bool:
    """Foreign estimators are unpickled only from files that this user wrote."""
    return not hasattr(os, "getuid") or path.stat().st_uid == os.getuid()


class Journal:
    """A folder with one archive per fit. `identity` names all that must not change between the two runs."""

    def __init__(self, folder: Path, identity: dict[str, str], resume: bool) -> None:
        self.folder = folder
        self.entries: list[tuple[Candidate, int, Fit]] = []
        self._writer = ThreadPoolExecutor(1)
        marker = folder / "identity"
        if resume:
            if not marker.exists():
                raise AutoEnsError(f"there is nothing to resume: {folder} holds no unfinished run")
            earlier = read_archive(marker, trust=False)
            if changed := [part for part, value in identity.items() if earlier.get(part) != value]:
                raise AutoEnsError(f"cannot resume: the {changed[0]} changed since the run in {folder}")
            import autoens.store.kinds  # noqa: F401

            entries = [read_archive(path, trust=_is_own(path)) for path in folder.glob("*.fit")]
            self.entries = sorted(entries, key=lambda entry: (entry[0].repeat, entry[1]))
        else:
            if any(folder.glob("*.fit")):
                warnings.warn(f"starting afresh; --resume would have used the fits in {folder}", AutoEnsWarning, 1)
            self._clear()
            folder.mkdir(exist_ok=True)
            write_archive(identity, marker)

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
        if (self.folder / "identity").exists():
            shutil.rmtree(self.folder, ignore_errors=True)
