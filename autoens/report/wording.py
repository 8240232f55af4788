"""Numbers, names and metrics in words that need no training to read."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from autoens.core.run import Summary
from autoens.scoring.metrics import METRICS
from autoens.table.target import Target

LONGEST_NAME = 48
ERRORS = [name for name, metric in METRICS.items() if metric.is_error]
NO_FIGURE = "\N{EN DASH}"
MULTIPLES = ((1e9, "bn"), (1e6, "M"), (1e3, "k"))

# Each metric's name in a sentence, and what it measures.
MEANINGS = {
    "roc_auc": ("AUC", "the chance of ranking a row that belongs to a class above one that does not"),
    "average_precision": ("average precision", "the share of flagged rows that are right, averaged over cut-offs"),
    "log_loss": ("log loss", "a penalty for giving the true class a low probability"),
    "brier": ("Brier score", "the average squared error of the probabilities"),
    "accuracy": ("accuracy", "the share of rows that get the right class"),
    "balanced_accuracy": (
        "balanced accuracy",
        "the share of rows that get the right class, with classes counted alike",
    ),
    "f1": ("F1 score", "a balance between finding the rows of a class and avoiding false alarms"),
    "precision": ("precision", "the share of flagged rows that are right"),
    "recall": ("recall", "the share of the rows of a class that are found"),
    "mcc": ("Matthews correlation", "the agreement between predicted and true classes"),
    "rmse": ("RMSE", "the typical error in the target's own units, with large errors counting more"),
    "mse": ("mean squared error", "the average of the squared errors"),
    "mae": ("mean absolute error", "the average error in the target's own units"),
    "r2": ("R²", "the share of the target's variation that is explained"),
    "mape": ("MAPE", "the average error as a share of the true value"),
    "rmsle": ("RMSLE", "the typical error on a logarithmic scale"),
}


def figure(value: float, digits: int = 4) -> str:
    if not math.isfinite(value):
        return NO_FIGURE
    if 1e6 <= abs(value) < 1e12:
        size, suffix = next(multiple for multiple in MULTIPLES if abs(value) >= multiple[0])
        return figure(value / size, digits) + suffix
    if 10 ** (digits - 1) <= abs(value) < 1e6:
        return f"{value:,.0f}"
    return f"{value:#.{digits}g}".rstrip(".") if value else "0"


def percent(share: float) -> str:
    """Never rounded to all or to nothing."""
    if not math.isfinite(share):
        return NO_FIGURE
    if share > 1e4:
        return ">1,000,000%"
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{round(100 * share):,}%"


def duration(seconds: float) -> str:
    size, unit = (1, "seconds") if seconds < 120 else (60, "minutes") if seconds < 7200 else (3600, "hours")
    return f"{seconds / size:.1f} {unit}"


def short(name: object, most: int = LONGEST_NAME) -> str:
    """Cut in the middle, because long names tend to differ at their ends."""
    text = str(name)
    return text if len(text) <= most else f"{text[: most * 2 // 3]}…{text[-(most // 3) :]}"


def distinct(names: Sequence[object], most: int = LONGEST_NAME) -> list[str]:
    """Short names. Where two would look alike, each shows the stretch in which it first differs from the others."""
    texts = [str(name) for name in names]
    shown = [short(text, most) for text in texts]
    for at, text in enumerate(texts):
        if twins := [other for other in texts if other != text and short(other, most) == short(text, most)]:
            shared = next(
                (end for end in range(len(text)) if not any(twin.startswith(text[:end]) for twin in twins)), 0
            )
            start = max(shared - most // 6, most // 3)
            shown[at] = f"{text[: most // 3]}…{text[start : start + most * 2 // 3]}…"
    return shown


def leader(shares: Mapping[str, float]) -> str | None:
    """The name with the largest share, unless another would be shown with the same."""
    first, second, *_ = [*sorted(shares.values(), reverse=True), 0.0]
    return None if percent(first) == percent(second) else max(shares, key=shares.__getitem__)


def named(name: object) -> str:
    return f"“{short(name)}”"


def series(words: list[str]) -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def class_name(target: Target, position: int) -> str:
    return str(target.objective.decoded(np.array(position)))


def metric_name(summary: Summary) -> str:
    name = MEANINGS[summary.metric][0] if summary.metric in MEANINGS else short(summary.metric)
    return name if summary.positive is None else f"{name} for {named(summary.positive)}"


def direction(summary: Summary) -> str:
    return "higher is better" if summary.higher_is_better else "lower is better"


def metric_meaning(summary: Summary) -> str:
    meaning = MEANINGS[summary.metric][1] if summary.metric in MEANINGS else "the measure chosen for this run"
    return f"{capital(metric_name(summary))} is {meaning}; {direction(summary)}."


def merit(summary: Summary, score: float) -> float:
    """The score, turned so that higher is better."""
    return score if summary.higher_is_better else -score
