"""A learner, and the job that it is given."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from autoens.core.model import Model
from autoens.core.stopping import Clock, Loss, Stopper
from autoens.core.task import TASK_KINDS, Task, TaskKind

if TYPE_CHECKING:
    from optuna.trial import BaseTrial

Params: TypeAlias = dict[str, Any]
Number = TypeVar("Number", int, float)
Space: TypeAlias = Callable[["BaseTrial"], Params]


@dataclass
class Job:
    """One fit. A learner never splits data: it learns from `train`, and may stop early on `valid`."""

    train: Task
    valid: Task | None = None  # None in a refit
    params: Params = field(default_factory=dict)
    seed: int = 0
    loss: Loss = "squared"  # what a regression should minimise
    # About how many seconds of a typical core to use, or None for whatever the fit needs. Size epochs and rates by
    # this and never by the clock, so that the same job always gives the same model.
    effort: float | None = None
    clock: Clock = field(default_factory=Clock)
    # Fold fits write here what validation chose, such as a number of rounds. The refit finds the folds' medians.
    chosen: dict[str, float] = field(default_factory=dict)
    exact: tuple[str, ...] = ()  # the parameters that the user set, which neither effort nor the table may change
    used: dict[str, float] = field(default_factory=dict)  # the parameters whose values turned out otherwise

    def adapted(self, name: str, value: Number) -> Number:
        """A parameter as suited to the effort or the table, unless the user set it. The answer is what gets logged."""
        self.used[name] = value = self.params[name] if name in self.exact else value
        return value

    @cached_property
    def stopper(self) -> Stopper | None:
        return None if self.valid is None else Stopper(self.valid, self.loss)


@dataclass(frozen=True)
class Deferred:
    """A function given as "module:function", imported when first needed: for a learner, in a worker, off the clock."""

    target: str

    def load(self) -> Any:
        return pkgutil.resolve_name(self.target)

    def __call__(self, argument: Any) -> Any:
        return self.load()(argument)


@dataclass(frozen=True)
class Learner:
    name: str
    fit: Callable[[Job], Model]  # returns the best model that it has when `job.clock` expires
    space: Space | None = None
    defaults: Mapping[str, Any] = field(default_factory=dict)  # the first point of the search
    other_params: tuple[str, ...] = ()  # what a recipe may set besides the keys of `defaults`
    tasks: tuple[TaskKind, ...] = TASK_KINDS
    description: str = ""
    weighted: bool = True  # whether it uses sample weights
    chooses: bool = True  # whether its folds write to `job.chosen`, so that the refit must wait for them
    wants_source: bool = False  # whether it reads `rows.source`
    probabilities: bool = True  # False if it gives only labels, as certainties
    # For a linear model, whose parameters can be averaged: what keeps its penalty per row on a share of the rows.
    on_share: Callable[[Params, float], Params] | None = None
