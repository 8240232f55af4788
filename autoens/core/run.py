"""The records of a run: what listeners are told, and what a saved model remembers."""

import math
import time
from dataclasses import dataclass, field
from typing import Any, Literal

from autoens.core.budget import STRICT_FROM_SECONDS, Budget
from autoens.core.model import storable
from autoens.core.wording import whom

type Status = Literal["finished", "pruned", "failed", "unfinished"]


@dataclass(eq=False)
class Run:
    """One fit of one recipe, as the hooks see it. It starts before the table is prepared.

    Attributes
    ----------
    name : str
        Such as "churn default 60s".
    recipe_name, recipe : str
        The recipe's name, and its text as TOML.
    budget : float or None
        In seconds.
    seed : int
    tracking : bool
        Whether the user wants the run recorded.
    started : float
        By `time.time()`.
    interrupted : bool
        Set by Ctrl-C. The run then ends with the candidates that it has.
    tracking_id : str or None
        Set by the plugin that records the run.
    """

    name: str
    recipe_name: str
    recipe: str
    budget: float | None
    seed: int
    tracking: bool
    started: float = field(default_factory=time.time)
    interrupted: bool = False
    tracking_id: str | None = None

    @property
    def deadline(self) -> float:
        """When `fit` must have returned, listeners included, by `time.time()`. A very short budget is stretched."""
        return Budget(self.budget and max(self.budget, STRICT_FROM_SECONDS), self.started).deadline


@storable("outcome")
@dataclass(frozen=True)
class Outcome:
    """The result of one candidate. Scores are in the metric's own units, and NaN where there is none.

    Attributes
    ----------
    name : str
        Unique in its run, such as "lightgbm-3".
    learner : str
    params : dict
    status : {"finished", "pruned", "failed", "unfinished"}
    metric : str
    score : float
    fold_scores : tuple of float
    seconds : float
        Of one core, over all its fits.
    elapsed : float
        The seconds since the run started.
    ensemble_score : float
        Of the latest blend, on the rows that it was fitted to.
    cause, traceback : str
        Why it failed. The traceback can quote rows and paths, so it is never saved.
    """

    name: str
    learner: str
    params: dict[str, Any]
    status: Status
    metric: str
    score: float
    fold_scores: tuple[float, ...]
    seconds: float
    elapsed: float
    ensemble_score: float
    cause: str = ""
    traceback: str = field(default="", metadata={"stored": False})


@storable("harder-score")
@dataclass(frozen=True)
class HarderScore:
    """The score for a population that the model predicts worse than it does rows like its training rows."""

    population: str  # such as "new patient_id"
    usual: str  # whom the ordinary score is for, in contrast
    score: float
    interval: tuple[float, float]
    remedy: str  # how to train for that population


@storable("summary")
@dataclass(frozen=True)
class Summary:
    """What a run found. It holds no rows."""

    name: str
    task: str  # the objective's kind
    rows: int
    fingerprint: str
    metric: str
    higher_is_better: bool
    validation: str  # the plan in words, such as "5 folds"
    score: float  # honest: see `autoens.assess`
    interval: tuple[float, float]
    baseline: float  # the score of the best constant answer
    outcomes: tuple[Outcome, ...]
    weights: dict[str, float]  # by candidate name; members only
    recipe: str  # TOML that retrains this ensemble without a search
    seconds: float
    versions: dict[str, str]
    notes: tuple[str, ...]  # what was assumed, left out or found suspicious
    interrupted: bool = False
    weighted: bool = False  # whether the rows have weights
    sampled_rows: int | None = None  # how many of the held-out rows the score and charts are of, if not all
    positive: str | None = None  # the name of the class that the metric is about, if it is about one
    harder: tuple[HarderScore, ...] = ()
    scope: str = "new rows"  # whom `score` is for, if there is no harder case

    @property
    def scores(self) -> dict[str, tuple[float, float, float]]:
        """Each score with its interval, by whom it is for."""
        harder = {one.population: (one.score, *one.interval) for one in self.harder}
        return {"like training": (self.score, *self.interval), **harder}

    @property
    def usual(self) -> str:
        """Whom `score` is for, where there is a harder case."""
        return self.harder[0].usual if len(self.harder) == 1 else "rows like the training rows"

    @property
    def coverage_warnings(self) -> list[str]:
        """Whom intervals and sets cover, if that needs saying."""
        others = " or ".join(whom(one.population) for one in self.harder)
        return [f"Intervals and sets cover {self.usual}, and will miss more often for {others}."] * bool(others)

    @property
    def best_single(self) -> Outcome | None:
        scored = [outcome for outcome in self.outcomes if math.isfinite(outcome.score)]
        return (max if self.higher_is_better else min)(scored, key=lambda outcome: outcome.score, default=None)
