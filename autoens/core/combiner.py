"""A combiner, and the level-one matrix that it learns from."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from autoens.core.blend import Blend
from autoens.core.errors import AutoEnsError
from autoens.core.learner import USUAL_TASKS, Learner
from autoens.core.metric import Metric
from autoens.core.model import Model
from autoens.core.rows import Array
from autoens.core.task import Task, some_of

if TYPE_CHECKING:
    from autoens.plans.plan import Plan

type Need = Literal["held-out rows", "probabilities", "fractions"]


@dataclass(frozen=True, eq=False)
class LevelOne:
    """The level-one matrix: each candidate's predictions for rows that it did not learn from.

    Parameters
    ----------
    predictions : ndarray of shape (candidates, rows, width)
        It has no rows if the plan has no folds.
    task : Task
        Those rows.
    metric : Metric
    options : dict
        From the recipe's [combiner] table.
    costs : ndarray of shape (candidates,), optional
        The nanoseconds of one core that predicting a row takes.
    sizes : ndarray of shape (candidates,), optional
        In bytes.
    learners : ndarray of shape (candidates,), optional
        The name of each one's learner.
    """

    predictions: Array
    task: Task
    metric: Metric
    options: dict[str, Any] = field(default_factory=dict)
    costs: Array | None = None
    sizes: Array | None = None
    learners: Array | None = None

    def take(self, index: Array | slice) -> LevelOne:
        """Select rows."""
        return replace(self, predictions=self.predictions[:, index], task=self.task.take(index))

    def sample(self, size: int) -> LevelOne:
        """Select at most `size` random rows, always the same."""
        count = len(self.task)
        return self if count <= size else self.take(some_of(count, size))

    def of(self, candidates: Array) -> LevelOne:
        """Select candidates by their positions."""
        costs, sizes, learners = (
            None if each is None else each[candidates] for each in (self.costs, self.sizes, self.learners)
        )
        return replace(self, predictions=self.predictions[candidates], costs=costs, sizes=sizes, learners=learners)

    def blended(self, blend: Blend) -> Array:
        """Give a blend's predictions for these rows."""
        return blend.combine(self.predictions[np.flatnonzero(blend.weights)], self.task.rows)

    def metric_risks(self) -> Array:
        """Give each candidate's score by the run's metric, turned so that lower is better."""
        return np.array([self.metric.risk(self.task, one) for one in self.predictions])

    def squared_risks(self) -> Array:
        """Give each candidate's mean squared error, which for classes is the Brier score."""
        errors = np.square(self.predictions - self.task.targets)[:, :, -self.task.n_scores :].sum(axis=2)
        return errors.mean(axis=1) if self.task.weight is None else errors @ self.task.weight / len(self.task)


@dataclass(frozen=True)
class Combiner:
    """A way to learn a `Blend`. One that also shapes the fits or the final model overrides the methods.

    Parameters
    ----------
    name : str
    fit : callable
        From a `LevelOne` to a `Blend`.
    tasks : tuple of str, default=("binary", "multiclass", "regression")
        The kinds of task that it supports; "any" stands for every kind.
    description : str
    options : tuple of str
        The fields that it reads from the recipe's [combiner] table.
    needs : tuple of {"held-out rows", "probabilities", "fractions"}
        Checked before any fit. "fractions" are classes, or a target between 0 and 1.
    risks : callable, default=LevelOne.squared_risks
        From a `LevelOne` to each candidate's risk, as `cv_risk_` reports it.
    replay_options : mapping, optional
        Given if it finds the same weights from its members alone: the options with which it does so.
    """

    name: str
    fit: Callable[[LevelOne], Blend]
    tasks: tuple[str, ...] = USUAL_TASKS
    description: str = ""
    options: tuple[str, ...] = ()
    needs: tuple[Need, ...] = ()
    risks: Callable[[LevelOne], Array] = LevelOne.squared_risks
    replay_options: Mapping[str, Any] | None = None

    def check(self, plan: Plan, n_learners: int, options: Mapping[str, Any]) -> None:
        """Raise `AutoEnsError`, before any fit, if it cannot serve this recipe."""
        if plan.has_subsamples:
            raise AutoEnsError(f"plan.subsample does not apply to the {self.name} combiner, which corrects no bias")

    def adapt(self, learner: Learner) -> Learner:
        """Give the learner as it must be fitted for this combiner."""
        return learner

    def set_weights(self, plan: Plan, subsets: Sequence[int | None]) -> Array | None:
        """Give the option `weights`, if the plan decides it, from each finished candidate's subset."""
        return None

    def merge(self, members: Sequence[Sequence[Model]], weights: Array) -> Model | None:
        """Give one model that takes the place of all the members' models, or None."""
        return None
