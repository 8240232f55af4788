"""The column to predict: which one it is, what task it sets, and its labels."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from autoens.core.errors import AutoEnsError, unknown
from autoens.core.model import storable
from autoens.core.objective import Objective
from autoens.core.rows import Array
from autoens.core.wording import counted, listed, quoted
from autoens.objectives.binary import Binary
from autoens.objectives.multiclass import Multiclass
from autoens.objectives.regression import SquaredError
from autoens.table.inputs import Declared, Name, loose, position_of, vector
from autoens.table.kinds.identifiers import NEARLY_ALL, is_row_id
from autoens.table.kinds.infer import as_numbers, typed
from autoens.table.kinds.levels import LevelIndex, loose_spelling, spelling
from autoens.table.kinds.numbers import number
from autoens.table.limits import MAX_CLASSES
from autoens.table.values import distinct, is_missing, is_moments, plain

TARGET_NAMES = ("target", "label", "class", "y")
TASKS = ("classification", "binary", "multiclass", "regression")
MOST_NUMBERED_CLASSES = 10
ROWS_PER_CLASS = 3
LEAST_ROWS_OF_AN_ID = 20
SECOND_CLASS = "(the second of two classes)"  # as a positive class, whatever its label
LARGEST_TARGET = 1e30
ANSWERS = {"1": ("0", "-1"), "true": ("false",), "t": ("f",), "yes": ("no",), "y": ("n",)}  # each with its opposites


@storable("target")
@dataclass(frozen=True, eq=False)
class Target:
    """The column that is predicted."""

    name: Name
    reason: str  # why this kind of task
    objective: Objective

    @property
    def classes(self) -> Array | None:
        """The user's labels, or None."""
        return self.objective.classes

    def encode(self, y: Any) -> Array:
        """Numbers, or positions in `classes`. A label may be spelled as a file would hold it."""
        values = plain(vector(y, "y"))
        if self.classes is None:
            return _finite_numbers(self.name, values)
        found, codes = distinct(values)
        return np.array([self.position(cell) for cell in found], np.int64)[codes]

    @cached_property
    def _index(self) -> tuple[dict[Any, int], LevelIndex]:
        stored, codes = distinct(plain(self.classes))
        labels = [stored[code] for code in codes]
        return {label: at for at, label in enumerate(labels)}, LevelIndex([spelling(label) for label in labels])

    def position(self, label: Any) -> int:
        """Where a label is in `classes`."""
        exact, index = self._index
        if label in exact:
            return exact[label]
        if not spelling(label):
            raise _has_gaps(self.name)
        spellings = [label, *([number(label)] if isinstance(label, str) else [])]
        if (found := next((at for at in map(index.find, filter(spelling, spellings)) if at is not None), None)) is None:
            raise AutoEnsError(
                f"{quoted(label)} is not among the classes of {quoted(self.name)}: {listed(list(exact))}"
            )
        return found


def choose_target(names: tuple[Name, ...], requested: Name | None, declared: Declared) -> int:
    """The position of the column asked for; else of the one called target, label, class or y; else of the last."""
    if requested is not None:
        return position_of(requested, names)
    if not names:
        raise AutoEnsError("the table has no columns")
    called = [at for at, name in enumerate(names) if loose(name) in TARGET_NAMES and name not in declared.keys]
    return called[0] if len(called) == 1 else len(names) - 1


def _has_gaps(name: Name) -> AutoEnsError:
    return AutoEnsError(f"the target {quoted(name)} has missing values (NaN); leave those rows out")


def not_numbers(name: Name, cell: object) -> AutoEnsError:
    return AutoEnsError(f"regression needs numbers, but the target {quoted(name)} holds {quoted(cell)}")


def _finite_numbers(name: Name, values: Any) -> Array:
    if is_moments(values) and len(values):
        raise not_numbers(name, str(values[0]))
    numbers = as_numbers(values).values.astype(np.float64)
    if np.isnan(numbers).any():
        cell = values[int(np.isnan(numbers).argmax())]
        if isinstance(values, np.ndarray) or is_missing(cell.as_py()):
            raise _has_gaps(name)
        raise not_numbers(name, cell.as_py())
    if (np.abs(numbers) > LARGEST_TARGET).any():
        raise AutoEnsError(f"the target {quoted(name)} holds infinity or a number past {LARGEST_TARGET:g}")
    return numbers


def _labels(y: Any) -> tuple[Array, Array]:
    """The sorted labels in the caller's own type, and each row's position among them."""
    try:
        codes, found = pd.factorize(y)
    except TypeError:
        raise AutoEnsError("Unknown label type: each label must be one number or text") from None
    labels = np.asarray(found)
    if labels.dtype == object and pd.api.types.infer_dtype(labels) in ("boolean", "integer", "floating"):
        labels = np.array(labels.tolist())
    try:
        order = np.argsort(labels)
    except TypeError:
        order = np.argsort([f"{type(label).__name__} {label}" for label in labels])
    return labels[order], np.argsort(order)[codes]


def _infer(name: Name, values: Any) -> tuple[str, str]:
    """The task that the values set, and why."""
    column = typed(values)
    if column.kind == "datetime" and len(np.unique(column.values)) > MOST_NUMBERED_CLASSES:
        raise AutoEnsError(f"the target {quoted(name)} holds dates; choose a column of classes or numbers")
    if column.kind != "number" or np.isnan(column.values).any():
        return "classification", "its values are labels"
    found = np.unique(column.values)
    if len(found) <= 2:
        return "classification", "it has two values"
    if is_row_id(name, column.values):
        raise AutoEnsError(
            f"the target {quoted(name)} is a row id; choose another column, or set the task to regression"
        )
    if (found != np.floor(found)).any():
        return "regression", "its numbers have fractions"
    if len(found) <= min(MOST_NUMBERED_CLASSES, len(values) / ROWS_PER_CLASS):
        advice = "for counts or ratings, use --task regression"
        return "classification", f"it has only {len(found)} different whole numbers; {advice}"
    return "regression", f"it has {len(found):,} different numbers"


def learn_target(
    name: Name,
    y: Any,
    task: str | None,
    used: Array | slice,
    positive: Any = None,
) -> tuple[Target, Array]:
    """The target, and its value in the used rows. The other rows only lend their labels."""
    if task is not None and task not in TASKS:
        raise unknown("task", task, TASKS)
    values, is_second = plain(y[used]), isinstance(positive, str) and positive == SECOND_CLASS
    positive = None if is_second else positive
    if pd.isna(y).any():
        raise _has_gaps(name)
    task, reason = _infer(name, values) if task is None else (task, "as asked")
    if task == "regression":
        if positive is not None:
            raise AutoEnsError(f"a positive class needs two classes, but the target {quoted(name)} is a number")
        numbers = _finite_numbers(name, values)
        if numbers.min() == numbers.max():
            raise AutoEnsError(f"the target {quoted(name)} is constant: {numbers[0]:g} in every row")
        return Target(name, reason, SquaredError()), numbers

    labels, codes = _labels(y)
    _check_classes(name, labels, codes[used], task)
    stored = labels.view(np.int64) if labels.dtype.kind in "mM" else labels
    plain_labels = tuple(label.item() if isinstance(label, np.generic) else label for label in stored)
    target = Target(name, reason, Multiclass(plain_labels, labels.dtype.str))
    if len(labels) == 2:
        at = _usual_positive(plain_labels, codes[used]) if positive is None else target.position(positive)
        target = replace(target, objective=Binary(plain_labels, labels.dtype.str, 1 if is_second else at))
    elif positive is not None:
        raise AutoEnsError(f"a positive class needs two classes, but the target {quoted(name)} has {len(labels)}")
    return target, codes[used].astype(np.int64)


def _usual_positive(labels: tuple[Any, ...], codes: Array) -> int:
    """1, true or yes where the labels are such a pair; else the rarer class."""
    names = [loose_spelling(label) for label in labels]
    answer = next((at for at in (1, 0) if names[1 - at] in ANSWERS.get(names[at], ())), None)
    return int(codes.mean() <= 0.5) if answer is None else answer


def _check_classes(name: Name, labels: Array, codes: Array, task: str | None) -> None:
    target, count = f"the target {quoted(name)}", len(labels)
    if labels.dtype.kind == "f":
        if not all(map(math.isfinite, labels)):
            raise AutoEnsError(f"{target} holds infinity")
        if (labels != np.floor(labels)).any() and count > max(2, len(codes) / ROWS_PER_CLASS / 2):
            raise AutoEnsError(f"Unknown label type: {target} is continuous, which calls for regression")
    if codes.min() == codes.max():
        raise AutoEnsError(f"{target} has only one class, {quoted(labels[codes[0]])}; there must be two or more")
    if len(codes) >= LEAST_ROWS_OF_AN_ID and len(np.unique(codes)) >= NEARLY_ALL * len(codes):
        raise AutoEnsError(f"{target} differs in nearly every row, like an id; choose a column of classes")
    if count > MAX_CLASSES:
        raise AutoEnsError(f"{target} has {count:,} classes, and the limit is {MAX_CLASSES:,}")
    if task == "binary" and count > 2:
        raise AutoEnsError(f"the task is binary, but {target} has {counted(count, 'value')}: {listed(list(labels))}")
