"""A learner, and the job that it is given."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from autoens.core.model import Model
from autoens.core.objective import Objective
from autoens.core.stopping import Deadline, Stopper
from autoens.core.task import Task

if TYPE_CHECKING:
    from optuna.trial import BaseTrial

type Params = dict[str, Any]
type Space = Callable[[BaseTrial], Params]

USUAL_TASKS = ("binary", "multiclass", "regression")
ANY_TASK = ("any",)  # for code that uses only the objective's methods, and so supports a plugin's kinds too


def supports(tasks: tuple[str, ...], objective: Objective) -> bool:
    """Whether a learner's or a combiner's `tasks` cover an objective."""
    return tasks == ANY_TASK or objective.kind in tasks


@dataclass
class Job:
    """One fit. A learner never splits data: it learns from `train`, and may stop early on `valid`.

    Attributes
    ----------
    train : Task
        Its `objective` says what to minimise.
    valid : Task or None
        None in a refit.
    params : dict
    seed : int
    effort : float or None
        About how many seconds of a typical core to use, or None for whatever the fit needs. Size epochs and rates by
        this and never by the clock, so that the same job always gives the same model.
    clock : Deadline
        Ask `clock.expired()` between steps, and return the best model so far once it is true.
    chosen : dict
        A fold's fit writes here what validation chose, such as a number of rounds. A refit finds the folds' medians.
    exact : tuple of str
        The parameters that the user set, which neither the effort nor the table may change.
    used : dict
        The parameters whose values turned out other than in `params`. These are what gets logged.
    share : float
        The share of the table's rows that is in this fit's subset.
    """

    train: Task
    valid: Task | None = None
    params: Params = field(default_factory=dict)
    seed: int = 0
    effort: float | None = None
    clock: Deadline = field(default_factory=Deadline)
    chosen: dict[str, float] = field(default_factory=dict)
    exact: tuple[str, ...] = ()
    used: dict[str, float] = field(default_factory=dict)
    share: float = 1.0

    def adapted[Number: (int, float)](self, name: str, value: Number) -> Number:
        """Give `value` for a parameter, unless the user set it, and log the answer."""
        self.used[name] = value = self.params[name] if name in self.exact else value
        return value

    @cached_property
    def stopper(self) -> Stopper | None:
        """Early stopping on `valid`: `stopper.improved(step, predictions)` says whether a step is the best yet."""
        return None if self.valid is None else Stopper(self.valid)


@dataclass(frozen=True)
class Deferred:
    """A function that is imported when first needed: for a learner, in a worker and before its time starts.

    Parameters
    ----------
    target : str
        As "module:function".
    leading : tuple, default=()
        Arguments that it is given before the caller's own.
    """

    target: str
    leading: tuple[Any, ...] = ()

    def load(self) -> Callable[..., Any]:
        """Import the function."""
        return partial(pkgutil.resolve_name(self.target), *self.leading)

    def __call__(self, argument: Any) -> Any:
        return self.load()(argument)


@dataclass(frozen=True)
class Learner:
    """A way to fit models. Offer it by the hook `autoens_learners`, or pass it in `learners`.

    Parameters
    ----------
    name : str
    fit : callable
        From a `Job` to a `Model`.
    space : callable, optional
        From an Optuna trial to a dict of parameters.
    defaults : mapping
        The parameters that a candidate does not set.
    other_params : tuple of str
        What a recipe may set besides the keys of `defaults`.
    tasks : tuple of str, default=("binary", "multiclass", "regression")
        The kinds of task that it supports. ("any",) is for a learner that asks the objective for all that it needs.
    description : str
    weighted : bool, default=True
        Whether it uses sample weights.
    chooses : bool, default=True
        Whether its folds write to `job.chosen`, so that the refit must wait for them.
    wants_source : bool, default=False
        Whether it reads `rows.source`.
    probabilities : bool, default=True
        False if it gives only labels, as certainties.
    on_share : callable, optional
        For a linear model, whose parameters can be averaged: from its parameters and a share of the rows to the
        parameters that keep its penalty per row.
    portfolio : sequence of dict
        The opening configurations, best first, which a search tries before it tunes. By default just `defaults`.
    libraries : tuple of str
        The distributions whose versions a run records.
    fixed_codes : bool, default=False
        Whether every fold must code the categories alike, so that its models' parameters line up.
    grow : callable, optional
        For a member that a search repeats with more effort: from its parameters, and the medians of its folds'
        `job.chosen`, to the parameters to change.

    Examples
    --------
    >>> from autoens.plugin import Constant, Learner
    >>> Learner("base-rate", lambda job: Constant(job.train.base_rate)).tasks
    ('binary', 'multiclass', 'regression')
    """

    name: str
    fit: Callable[[Job], Model]
    space: Space | None = None
    defaults: Mapping[str, Any] = field(default_factory=dict)
    other_params: tuple[str, ...] = ()
    tasks: tuple[str, ...] = USUAL_TASKS
    description: str = ""
    weighted: bool = True
    chooses: bool = True
    wants_source: bool = False
    probabilities: bool = True
    on_share: Callable[[Params, float], Params] | None = None
    portfolio: Sequence[Params] = ()
    libraries: tuple[str, ...] = ()
    fixed_codes: bool = False
    grow: Callable[[Params, dict[str, float]], Params] | None = None
