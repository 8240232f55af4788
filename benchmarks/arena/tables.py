"""The arena's tables and its measure of error."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import train_test_split


def load(folder: Path, name: str, split: int) -> tuple[Any, Any, Any, Any, str]:
    """Two thirds of the rows to fit on, one third to score on."""
    entry = pd.read_csv(folder / "manifest.csv", index_col="name").loc[name]
    X = pd.read_csv(folder / f"{name}.csv.gz", low_memory=False)
    y = X.pop(entry.target)
    if entry.task != "regression":
        y = "c" + y.astype(str)
    strata = None if entry.task == "regression" else y
    parts = train_test_split(X, y, test_size=1 / 3, random_state=split, stratify=strata)
    return (*(part.reset_index(drop=True) for part in parts), entry.task)


def error(task: str, y: pd.Series, predicted: Any) -> float:
    """1 - ROC AUC, log loss or RMSE: the measures that TabArena uses."""
    if task == "regression":
        return float(root_mean_squared_error(y, np.ravel(predicted)))
    labels = sorted(predicted.columns)
    if task == "binary":
        return float(1 - roc_auc_score(y == labels[1], predicted[labels[1]]))
    proba = predicted[labels].to_numpy(float)
    return float(log_loss(y, proba / proba.sum(axis=1, keepdims=True), labels=labels))
