"""What is being predicted. Every other part asks this class, and none looks at the kind of task."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from autoens.core.blend import Blend, LinkedSum
from autoens.core.errors import AutoEnsError
from autoens.core.insights import Columns
from autoens.core.link import Link, linked
from autoens.core.metric import Metric
from autoens.core.rows import Array, Rows

if TYPE_CHECKING:
    from autoens.core.task import Task
    from autoens.models.uncertainty import Conformal
    from autoens.scoring.giveaways import GiveawayTest

STRATA = 10  # bands of a number, across which folds are balanced
STRATA_SAMPLE = 20_000
WILD_FACTOR = 1e9  # a prediction this many times the largest target comes from a fit that diverged


class Scaling(NamedTuple):
    """The units in which a learner fits: `scores = origin + unit * fitted`.

    Parameters
    ----------
    origin : ndarray of shape (1,)
        One number, for all scores.
    unit : float
    start : ndarray of shape (n_scores,)
        The baseline, in fitted units.
    """

    origin: Array
    unit: float
    start: Array

    def standardised(self, values: Array) -> Array:
        """Express targets in these units."""
        return (values - self.origin) / self.unit

    def restored(self, fitted: Array) -> Array:
        """Turn fitted values into scores."""
        return self.origin + self.unit * fitted


def quantile_bands(numbers: Array) -> Array:
    """Each number's band, of about equal size."""
    sample = numbers[:: len(numbers) // STRATA_SAMPLE + 1]
    return np.searchsorted(np.quantile(sample, np.arange(1, STRATA) / STRATA), numbers)


@dataclass(frozen=True)
class Objective(ABC):
    """What is predicted, and the loss by which it is learned.

    Three arrays recur. *Predictions* are rows x `width`. *Targets* have the same shape, and are the predictions of a
    perfect model. *Scores* are rows x `n_scores`: a model's raw output, which `link` turns into predictions.

    A subclass is a frozen dataclass, marked `storable` and offered by the hook `autoens_objectives`. It needs `name`,
    `kind`, `loss`, `gradient` and `curvature`. The defaults describe one number with no link. For a new loss on such
    a number, subclass `Regression`.

    Attributes
    ----------
    name : str
        What users ask for, as in `--objective`.
    kind : str
        What `Learner.tasks`, `Combiner.tasks` and `Metric.tasks` list. Objectives of one kind have the same link and
        width, so one that changes either needs a kind of its own.
    reads : {"regression", "classification"}
        Whether the target column is read as numbers or as labels.
    estimator_type : {"regressor", "classifier"}
        The kind of scikit-learn estimator that fits it.
    link : str or OwnLink
        From scores to predictions; see `linked`. Override `scores_of` with it.
    mean_link : str
        The link of a model that averages targets, such as a forest.
    loss_name, predicts : str
        The loss and the predictions, as messages name them.
    score_metric : str
        The metric of scikit-learn's `score` method.
    has_outliers : bool
        Whether one target can lie arbitrarily far from the others, so that a learner may want to damp its pull.
    allows_trend : bool
        Whether a straight line in time may be taken from the target, and added back to predictions.
    giveaway_test : GiveawayTest or None
        How a column that gives the target away is found.
    """

    name: ClassVar[str]
    kind: ClassVar[str]
    reads: ClassVar[str] = "regression"
    estimator_type: ClassVar[str] = "regressor"
    link: ClassVar[Link] = "identity"
    mean_link: ClassVar[Link] = "identity"
    loss_name: ClassVar[str] = "loss"
    predicts: ClassVar[str] = "numbers"
    score_metric: ClassVar[str] = "r2"
    has_outliers: ClassVar[bool] = True
    allows_trend: ClassVar[bool] = False
    giveaway_test: ClassVar[GiveawayTest | None] = None

    # The target

    @classmethod
    def for_target(cls, y: Array, inferred: Objective) -> Self:
        """Make the objective for a target. Raise `AutoEnsError` here for values that it cannot take.

        Parameters
        ----------
        y : ndarray of shape (rows,)
            Numbers, or positions among the classes.
        inferred : Objective
            The one that the target would get by default.
        """
        return cls()

    @property
    def width(self) -> int:
        """The number of columns in a prediction."""
        return 1

    @property
    def n_scores(self) -> int:
        """The number of raw scores. They stand for the last columns of a prediction."""
        return self.width

    @property
    def classes(self) -> Array | None:
        """The user's labels, or None."""
        return None

    @property
    def n_classes(self) -> int:
        """The number of classes, or 0."""
        return 0

    @property
    def positive_label(self) -> Any:
        """The label that one-class metrics and the threshold are about, or None."""
        return None

    def targets(self, y: Array) -> Array:
        """Give the predictions of a perfect model."""
        return np.repeat(y[:, None], self.width, axis=1)

    def decoded(self, y: Array) -> Array:
        """Give the target as the user had it."""
        return y

    def base_rate(self, task: Task) -> Array:
        """Give the mean of the targets."""
        return np.full(self.width, np.average(task.y, weights=task.weight))

    def baseline(self, task: Task) -> Array:
        """Give the constant that learners start from. It is the mean, unless this is overridden with a better one."""
        return task.base_rate

    # The loss

    @abstractmethod
    def loss(self, targets: Array, predictions: Array, unit: float = 1.0) -> Array:
        """Give each row's loss.

        Parameters
        ----------
        targets, predictions : ndarray of shape (rows, width)
        unit : float, default=1.0
            What both were divided by, after the same shift; see `scaling`. Divide any length of your own by it too.
        """

    @abstractmethod
    def gradient(self, targets: Array, scores: Array, unit: float = 1.0) -> Array:
        """Give the loss's derivative by each score, as rows x `n_scores`. The arguments are as for `loss`."""

    @abstractmethod
    def curvature(self, targets: Array, scores: Array, unit: float = 1.0) -> Array:
        """Give the second derivative by each score, or a positive stand-in where that is zero."""

    def loss_of_scores(self, targets: Array, scores: Array, unit: float = 1.0) -> Array:
        """Give each row's loss from its scores. Override this where the link loses precision."""
        return self.loss(targets, linked(scores, self.link), unit)

    def whitened(self, terms: Array, targets: Array, scores: Array, unit: float = 1.0) -> Array:
        """Multiply terms x rows x scores by a root of the Hessian. Override this if that is not diagonal."""
        return terms * np.sqrt(self.curvature(targets, scores, unit)).astype(terms.dtype)

    def scores_of(self, predictions: Array) -> Array:
        """Undo `link`, along the last axis."""
        return predictions

    # For learners

    def scaling(self, task: Task) -> Scaling:
        """Choose the units in which a learner fits these rows. By default they are the scores' own."""
        return Scaling(np.zeros(1), 1.0, self.scores_of(self.baseline(task)))

    def completed(self, scored: Array) -> Array:
        """Give whole predictions from their last `n_scores` columns."""
        return scored

    def temperatures(self, choices: Sequence[float] | Array) -> Sequence[float] | Array:
        """Pick the factors worth trying on a least-squares fit to the targets, before the link."""
        return [1.0]

    def intercept(self, train: Task, scores: Array) -> Array:
        """Give what must be added to the scores of a least-squares fit to centred targets."""
        return train.base_rate

    def allows_log_scale(self, task: Task) -> bool:
        """Say whether a learner may fit the logarithm of the target."""
        return False

    def log_correction(self, logs: Array, predicted: Array) -> float:
        """Give what to add to predicted logarithms, from those of some held-out rows."""
        return 0.0

    def fault_in(self, predictions: Array, train: Task, valid: Task) -> str:
        """Say why finite predictions cannot be used, or give an empty string."""
        usual = float(np.abs(train.y).max() + np.abs(valid.y).max())
        return "wildly beyond the target's range" if np.abs(predictions).max() > WILD_FACTOR * usual + 1 else ""

    def imitation(self, predictions: Array) -> tuple[Array, Array, Array]:
        """Express a teacher's predictions as rows to learn from: each one's position, target and weight."""
        return np.arange(len(predictions)), predictions.mean(axis=1), np.ones(len(predictions))

    # For plans

    def strata(self, task: Task) -> Array:
        """Label the rows with the strata across which folds are balanced."""
        return quantile_bands(task.y)

    def subset_strata(self, task: Task) -> Array:
        """Do the same for subsets. Numbers are dealt purely at random, as the correction of SAVGM assumes."""
        return np.zeros(len(task), np.int64)

    def effective_size(self, task: Task) -> int:
        """Count the independent rows that the data is worth."""
        return len(np.unique(task.units))

    # For combiners

    def average(self, predictions: Array) -> Array:
        """Merge the predictions of a candidate's fold models, stacked on the first axis."""
        return linked(self.scores_of(predictions).sum(axis=0) / len(predictions), self.link)

    def blend_terms(self, predictions: Array) -> list[Array]:
        """List the functions of a prediction that a blend adds up. Only the last has non-negative weights."""
        return [self.scores_of(predictions)]

    def blend_units(self, task: Task, predictions: Array) -> Scaling:
        """Choose the units in which the loss of a blend of these candidates is a negative log likelihood."""
        return Scaling(np.zeros(1), 1.0, self.scores_of(self.baseline(task)))

    def ridge_factor(self, task: Task, mean_loss: float) -> float:
        """Give the factor on a blend's ridge penalty, once its loss is known."""
        return 1.0

    def blend(self, task: Task, coefficients: Array) -> Blend:
        """Make the blend that adds the candidates' departures from the baseline, given terms x candidates."""
        (weights,) = coefficients
        return LinkedSum(weights, (1 - weights.sum()) * self.scores_of(self.baseline(task)), self)

    def range_of(self, task: Task) -> tuple[float, float] | None:
        """Give the bounds that a recipe's `clip` keeps predictions within, or None."""
        return float(task.y.min()), float(task.y.max())

    # For scores

    @property
    def metrics(self) -> tuple[Metric, ...]:
        """The metrics that `evaluate` shows. The first is the default."""
        return (Metric(f"{self.name}_loss", _mean_loss, higher_is_better=False),)

    def constant_answers(self, task: Task, metric: Metric) -> list[Array]:
        """List the predictions of no skill, of which the best for a metric is its baseline."""
        return [self.baseline(task)]

    def too_little_evidence(self, task: Task) -> str:
        """Say why a score on these rows means little, or give an empty string."""
        return ""

    def wrong_predictions(self, task: Task) -> Array:
        """Make predictions that any metric must find poor."""
        return np.roll(task.targets, 1, axis=0) + task.y.std()

    def metric_inputs(self, of_positive: bool) -> list[Callable[[Array], Array]]:
        """List the forms in which a user's metric may want predictions, in the order to try them."""
        return [self.answers]

    def scored_classes(self, present: Array) -> Array:
        """Pick the classes over which a one-class metric is averaged."""
        raise self.refusal("a metric of classes")

    def threshold_path(self, task: Task) -> tuple[Array, Array]:
        """Give a direction in the logs of the classes' factors, and the steps along it that a threshold may take."""
        raise self.refusal("a threshold")

    def calibrate(self, task: Task, predictions: Array) -> Conformal | None:
        """Calibrate intervals or sets on held-out predictions."""
        return None

    def curves(self, task: Task, predictions: Array, decisions: Array) -> dict[str, Columns]:
        """Tabulate held-out predictions for the report, by the names of the fields of `Insights`."""
        return {}

    # For users

    def answers(self, predictions: Array) -> Array:
        """Give what `predict` returns."""
        return predictions[:, 0] if self.width == 1 else predictions

    def probabilities(self, predictions: Array) -> Array:
        """Give what `predict_proba` returns."""
        raise self.refusal("predict_proba")

    def intervals(self, conformal: Conformal, rows: Rows, predictions: Array, coverage: float) -> Array:
        """Give what `predict_interval` returns."""
        raise self.refusal("predict_interval")

    def sets(self, conformal: Conformal, predictions: Array, coverage: float) -> Array:
        """Give what `predict_set` returns."""
        raise self.refusal("predict_set")

    def columns(self, predictions: Array, decisions: Array) -> dict[str, Array]:
        """Give the columns that `autoens predict` writes. `decisions` are the predictions after any threshold."""
        names = ["prediction"] if self.width == 1 else [f"prediction_{at}" for at in range(self.width)]
        return dict(zip(names, predictions.T, strict=True))

    def uncertainty_columns(
        self, conformal: Conformal, rows: Rows, predictions: Array, coverage: float
    ) -> dict[str, Array]:
        """Give the columns that `--interval` adds."""
        lower, upper = self.intervals(conformal, rows, predictions, coverage).T
        return {"lower": lower, "upper": upper}

    @property
    def description(self) -> str:
        """What the target is, in a word or two."""
        return "a number"

    def question(self, target: str, quote: Callable[[object], str]) -> str:
        """Complete the sentence "It learned to predict ...", given the target's name and a way to quote labels."""
        return f"the number {target}"

    def calibration_axes(self, quote: Callable[[object], str]) -> tuple[str, str]:
        """Title the axes of the calibration chart."""
        return "Predicted", "Actual"

    def refusal(self, what: str) -> AutoEnsError:
        """Make the error for a request that has no meaning here."""
        return AutoEnsError(f"{what} does not apply to a {self.kind} model")


def _mean_loss(task: Task, predictions: Array) -> float:
    return task.losses(predictions).mean()
