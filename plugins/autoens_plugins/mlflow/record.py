"""One run's record on its way into a store. It is held whole, so that another store can take it if this one fails."""

import shutil
import time
from collections.abc import Callable
from dataclasses import replace

from autoens_plugins.mlflow import model_folder, views
from autoens_plugins.mlflow.database import create_if_absent
from autoens_plugins.mlflow.destination import Destination
from autoens_plugins.mlflow.messages import NESTING_TAG, PARENT, Entry, Files, Progress
from autoens_plugins.mlflow.store import Store


class Record:
    """Writes entries and files to the first store that takes them, and replies with its progress."""

    def __init__(self, destination: Destination, reply: Callable[[Progress], None]) -> None:
        self._destinations = destination.with_fallbacks()
        self._reply = reply
        self._items: list[Entry | Files] = []
        self._written = 0
        self._store: Store | None = None
        self._run_ids: dict[str, str] = {}
        self._first_failure = ""
        model_folder.requirements()  # looked up now, while the search runs

    @property
    def is_running(self) -> bool:
        return not any(isinstance(item, Entry) and item.key == PARENT and item.end for item in self._items)

    def write(self, item: Entry | Files) -> None:
        self._items.append(item)
        while self._destinations and self._written < len(self._items):
            try:
                self._catch_up(self._destinations[0])
            except Exception as error:  # each kind of store has errors of its own
                self._abandon(error)
            self._reply(self._progress())

    def close(self) -> None:
        for item in self._items:
            if isinstance(item, Files):
                shutil.rmtree(item.folder, ignore_errors=True)
        self._reply(replace(self._progress(), done=True))

    def _catch_up(self, destination: Destination) -> None:
        if self._store is None and destination.sqlite_file:
            create_if_absent(destination.sqlite_file)  # slow, but no fault of the store's
        self._reply(replace(self._progress(), waiting_since=time.time()))
        store = self._store = self._store or Store(destination)
        for item in self._items[self._written :]:
            if isinstance(item, Entry):
                self._write_entry(store, item, destination.outer_run)
            else:
                self._write_files(store, item)
            self._reply(replace(self._progress(), waiting_since=time.time()))
        self._written = len(self._items)

    def _write_entry(self, store: Store, entry: Entry, outer_run: str | None) -> None:
        if entry.key in self._run_ids:
            store.update(self._run_ids[entry.key], entry)
            return
        above = outer_run if entry.key == PARENT else self._run_ids[PARENT]
        nested = replace(entry, tags={**entry.tags, NESTING_TAG: above}) if above else entry
        self._run_ids[entry.key] = store.create(nested)

    def _write_files(self, store: Store, files: Files) -> None:
        run_id = self._run_ids[PARENT]
        model_folder.describe(files.folder / "model", files.inputs, files.outputs, files.needs_trust)
        store.attach(run_id, files.folder)
        links = views.description(store.experiment_id, run_id)
        store.update(run_id, Entry(PARENT, tags={"mlflow.note.content": links}))

    def _abandon(self, error: Exception) -> None:
        failed = self._destinations.pop(0)
        self._first_failure = self._first_failure or f"could not write to {failed} ({_root_cause(error)})"
        self._store, self._run_ids, self._written = None, {}, 0

    def _progress(self) -> Progress:
        if not self._destinations:
            return Progress(trouble=f"{self._first_failure}; no other store could keep the record")
        store = str(self._destinations[0])
        trouble = self._first_failure and f"{self._first_failure}; the record is kept in {store}"
        return Progress(store, self._run_ids.get(PARENT), trouble)


def _root_cause(error: BaseException) -> str:
    """Such as "Connection refused", without the layers of retries around it."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return " ".join((getattr(error, "strerror", None) or str(error) or type(error).__name__).split())[:200]
