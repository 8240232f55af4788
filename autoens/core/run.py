"""The records of a run: what listeners are told, and what a saved model remembers."""

import math
import time
from dataclasses import dataclass, field
from typing import Any, Literal

from autoens.core.budget import STRICT_FROM_SECONDS, Budget
from autoens.core.model import storable

type Status = Literal["finished", "pruned", "failed", "unfinished"]


@dataclass(eq=False)
class Run:
    """One fit of one recipe. It starts before the table is prepared, so that listeners can warm up meanwhile."""

    name: str  # such as "churn default 60s"
    recipe_name: str
    recipe: str  # as TOML
    budget: float | None
    seed: int
    tracking: bool
    started: float = field(default_factory=time.time)
    interrupted: bool = False  # set by Ctrl-C; the run then ends with what it has
    tracking_id: str | None = None  # set by the tracker

    @property
    def deadline(self) -> float:
        """When `fit` must have returned, listeners included, by `time.time()`. A very short budget is stretched."""
        return Budget(self.budget and max(self.budget, STRICT_FROM_SECONDS), self.started).deadline


@storable("outcome")
@dataclass(frozen=True)
class Outcome:
    """How one candidate fared. Scores are in the metric's own units, and NaN where there is none."""

    name: str  # unique in its run, such as "lightgbm-3"
    learner: str
    params: dict[str, Any]
    status: Status
    metric: str
    score: float
    fold_scores: tuple[float, ...]
    seconds: float  # of one core, over all its fits
    elapsed: float  # since the run started
    ensemble_score: float  # of the latest blend, on the rows that it was fitted to
    cause: str = ""  # why it failed
    traceback: str = field(default="", metadata={"stored": False})  # of that failure; it can quote rows and paths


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

    @property
    def best_single(self) -> Outcome | None:
        scored = [outcome for outcome in self.outcomes if math.isfinite(outcome.score)]
        return (max if self.higher_is_better else min)(scored, key=lambda outcome: outcome.score, default=None)
