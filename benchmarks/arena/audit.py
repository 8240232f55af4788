"""Checks what an autoens model says of itself against the test rows."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
from tables import error

AUDITED = [
    "busy",
    "candidates",
    "members",
    "archive_mb",
    "reported",
    "reported_margin",
    "test_margin",
    "coverage",
    "width",
]
LEVEL = 0.9


class CoreWatch:
    """The share of all cores' time that was not idle."""

    def __enter__(self) -> CoreWatch:
        self.started, self.idle = time.perf_counter(), psutil.cpu_times().idle
        return self

    def __exit__(self, *_: object) -> None:
        available = (time.perf_counter() - self.started) * psutil.cpu_count()
        self.busy = round(1 - (psutil.cpu_times().idle - self.idle) / available, 3)


def audit(model: Any, X: pd.DataFrame, y: pd.Series, task: str) -> dict[str, float]:
    """Margins are half of a 95% interval. `width` is over that of constant-width intervals with the same coverage."""
    model.save("model.autoens")
    found = {
        "candidates": len(model.leaderboard_),
        "members": len(model.weights_),
        "archive_mb": round(Path("model.autoens").stat().st_size / 1e6, 2),
        "reported": 1 - model.cv_score_ if task == "binary" else model.cv_score_,
        "reported_margin": np.ptp(model.cv_interval_) / 2,
    }
    if task == "regression":
        predicted, (low, high) = pd.Series(model.predict(X)), model.predict_interval(X, LEVEL).T
        found["coverage"] = ((low <= y) & (y <= high)).mean()
        found["width"] = (high - low).mean() / 2 / np.quantile(np.abs(y - predicted), found["coverage"])
    else:
        predicted = pd.DataFrame(model.predict_proba(X), columns=model.classes_)
        found["coverage"] = model.predict_set(X, LEVEL)[np.arange(len(y)), np.searchsorted(model.classes_, y)].mean()
    draws = np.random.default_rng(0).integers(len(y), size=(30, min(len(y), 2000)))
    spread = np.std([error(task, y.iloc[draw], predicted.iloc[draw]) for draw in draws], ddof=1)
    return found | {"test_margin": 1.96 * spread * np.sqrt(draws.shape[1] / len(y))}
