"""A file's target column, whose labels may be text and may have gaps."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow.compute as pc

from autoens.core.rows import Array
from autoens.core.wording import listed, quoted
from autoens.table.inputs import vector
from autoens.table.kinds.clues import Clues
from autoens.table.kinds.infer import as_numbers, typed
from autoens.table.kinds.levels import slips
from autoens.table.kinds.numbers import bare_numbers
from autoens.table.ledger import ColumnLedger, unrecorded
from autoens.table.target import ANSWERS, MOST_NUMBERED_CLASSES, not_numbers
from autoens.table.values import Strings, blanks, distinct, each, fold, glimpse, is_missing, is_text, plain, tidy

NO_ANSWER = ("na", "n/a", "#n/a", "nan", "null", "<na>")  # missing beside yes and no, though NA may be a place


def read_labels(column: Any, task: str | None, clues: Clues, ledger: ColumnLedger) -> tuple[Any, Array]:
    """The column in its natural type, and which rows have a value."""
    y = vector(column, "y")
    values, trial = plain(y), unrecorded(ledger.name)
    if not is_text(values):
        return y, ~blanks(values)
    if task == "regression":
        found = as_numbers(values, clues, trial)
        if found.has_words and np.isnan(found.values).all():
            raise not_numbers(ledger.name, glimpse(values)[0])
    elif (found := typed(values, clues, trial)).kind != "number":
        return _words(values, ~blanks(values), ledger)
    elif task is not None or len(np.unique(found.values[~np.isnan(found.values)])) <= MOST_NUMBERED_CLASSES:
        present = each(values, lambda cell: not is_missing(cell)).astype(bool)
        if bare_numbers(pc.utf8_trim_whitespace(values.filter(present))) is None:
            return _words(values, present, ledger)  # classes such as true and "36 months" keep their spelling
    numbers, known = found.values, ~np.isnan(found.values)
    ledger.ledger.absorb(trial.ledger)
    numbers = np.where(known, numbers, 0)
    return numbers.astype(np.int64) if _are_integers(values, numbers, known) else numbers, known


def _are_integers(strings: Strings, numbers: Array, known: Array) -> bool:
    whole = known.any() and ((numbers == np.floor(numbers)) & (np.abs(numbers) < 2**53)).all()
    return bool(whole) and not strings[int(known.argmax())].as_py().endswith(".0")


def _words(strings: Strings, known: Array, ledger: ColumnLedger) -> tuple[Array, Array]:
    """Labels that differ only by spacing or by a slip take their commonest spelling."""
    cells, codes = distinct(strings)
    sizes = np.bincount(codes[known], minlength=len(cells))
    counts, written = Counter[str](), dict[str, str]()
    for at in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
        counts[tidy(cells[at])] += int(sizes[at])
        written.setdefault(tidy(cells[at]), cells[at].strip())
    if mistyped := slips(counts):
        ledger.remark("spellings such as {} and {} are one class".format(*map(quoted, min(mistyped.items()))))
    names = [mistyped.get(name, name) for name in (tidy(cell or "") for cell in cells)]
    answers = {fold(name) for name in counts if name not in mistyped} - set(NO_ANSWER)
    if any(answers == {yes, no} for yes in ANSWERS for no in ANSWERS[yes]):
        known = known & np.array([fold(name) in answers for name in names])[codes]
    elif doubtful := [name for name in counts if is_missing(name)]:
        ledger.guess(f"{listed(doubtful)} is taken as a class; empty those cells if it means missing")
    return np.array([written.get(name, "") for name in names], object)[codes], known
