"""A fitted model with all that it needs to read new rows. It imports no training library."""

import warnings
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from autoens.core.ensemble import Ensemble
from autoens.core.errors import AutoEnsError, AutoEnsWarning
from autoens.core.insights import Insights
from autoens.core.model import storable
from autoens.core.objective import Objective
from autoens.core.rows import Array, Rows
from autoens.core.run import Summary
from autoens.core.task import Task
from autoens.core.wording import quoted
from autoens.findings import Findings
from autoens.models.uncertainty import Conformal
from autoens.scoring.choose import metrics_for
from autoens.scoring.metrics import METRICS
from autoens.store.archive import holds_foreign_code, read_archive, write_archive
from autoens.store.search_state import SearchState
from autoens.table.encoding.audit import faults, unreadable_columns
from autoens.table.encoding.schema import Schema
from autoens.table.inputs import as_table
from autoens.table.ledger import Ledger
from autoens.table.target import Target

SLIGHT_IMPORTANCE = 0.01


@storable("predictor")
@dataclass(frozen=True, eq=False, repr=False)
class Predictor(Findings):
    """A fitted model, with all that it needs to read new rows. It imports no training library.

    Get one from `load`, or as an estimator's `predictor_`. Its results, such as `cv_score_`, are properties.

    Attributes
    ----------
    schema : Schema
        How the columns are read and encoded.
    target : Target
        The target's name and objective.
    ensemble : Ensemble
        The members and their blend.
    summary : Summary
        What the run found.
    wants_source : bool
        Whether a member reads the caller's own table.
    class_factors : ndarray of shape (classes,) or None
        The decision threshold: the predicted class has the largest probability x factor.
    conformal : Conformal or None
        The calibration of intervals and sets.
    insights : Insights
        The tables behind the report.
    ledger : Ledger or None
        What was left out of the training table, or could not be read.
    search : SearchState or None
        What `warm_start` and `--resume` need to go on with the search.
    """

    schema: Schema
    target: Target
    ensemble: Ensemble
    summary: Summary
    wants_source: bool = False
    class_factors: Array | None = None
    conformal: Conformal | None = None
    insights: Insights = field(default_factory=Insights)
    ledger: Ledger | None = None
    search: SearchState | None = None

    def __repr__(self) -> str:
        summary = self.summary
        return f"<autoens {summary.task} model: {len(summary.weights)} members, {summary.metric} {summary.score:.4g}>"

    def _run(self, X: Any, ledger: Ledger | None = None) -> tuple[Rows, Array]:
        """Encode and predict. Faults in the rows are added to `ledger`, or raised as warnings if there is none."""
        own = Ledger() if ledger is None else ledger
        rows = self.schema.encode(X, self.wants_source, own)
        if ledger is None and own.cells:
            own.rows = len(rows)
            for note in self.faults_in(own).warnings():
                warnings.warn(note, AutoEnsWarning, stacklevel=4)
        return rows, self._output(rows)

    @cached_property
    def clearly_matter(self) -> dict[Any, bool]:
        """For each column whose importance was measured, whether it is more than slight."""
        found = self.insights.importances
        columns = zip(*(found.get(name, ()) for name in ("column", "importance", "std_error")), strict=True)
        return {name: bool(importance > max(SLIGHT_IMPORTANCE, 2 * error)) for name, importance, error in columns}

    def faults_in(self, ledger: Ledger) -> Ledger:
        """Filter a ledger of new rows: drop the counts of odd cells that training led this model to expect."""
        return faults(self.schema, ledger, [name for name, matters in self.clearly_matter.items() if matters])

    @property
    def objective(self) -> Objective:
        """What is predicted."""
        return self.target.objective

    def _output(self, rows: Rows) -> Array:
        return self.ensemble.predict(rows) if len(rows) else np.empty((0, self.objective.width))

    def _decisions(self, output: Array) -> Array:
        return output if self.class_factors is None else output * self.class_factors

    def _calibration(self) -> Conformal:
        if self.conformal is None:
            raise AutoEnsError(
                "no intervals or sets here: they take the automatic run, held-out rows and an objective with them"
            )
        return self.conformal

    def _warn_of_coverage(self) -> None:
        for note in self.summary.coverage_warnings:
            warnings.warn(note, AutoEnsWarning, stacklevel=3)

    def output(self, X: Any, ledger: Ledger | None = None) -> Array:
        """Predict rows x width: a probability for each class, or one column of numbers.

        Faults in the rows are added to `ledger` if it is given, and are warnings otherwise.
        """
        return self._run(X, ledger)[1]

    def predict(self, X: Any) -> Array:
        """Predict a label or a number for each row.

        Parameters
        ----------
        X : table of shape (rows, columns)
            In any form that `fit` takes, with the columns that the model was fitted on.

        Returns
        -------
        ndarray of shape (rows,)
            Labels have the type given to `fit`. If a threshold was learned for the metric, as for "f1", the label need
            not be the likeliest class.
        """
        return self.objective.answers(self._decisions(self.output(X)))

    def predict_proba(self, X: Any) -> Array:
        """Predict the probability of each class. A learned threshold does not change it.

        Parameters
        ----------
        X : table of shape (rows, columns)
            In any form that `fit` takes, with the columns that the model was fitted on.

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of `classes_`.
        """
        return self.objective.probabilities(self.output(X))

    def predict_interval(self, X: Any, level: float = 0.9) -> Array:
        """Predict conformal bounds that hold the true number for about `level` of rows.

        Parameters
        ----------
        X : table of shape (rows, columns)
            In any form that `fit` takes, with the columns that the model was fitted on.
        level : float, default=0.9
            Between 0 and 1. It holds on average over rows like the training rows, not for each row.

        Returns
        -------
        ndarray of shape (rows, 2)
            The lower and the upper bound.

        Raises
        ------
        AutoEnsError
            If the held-out rows are too few for `level`, or the model was not calibrated on any. Of the estimators,
            only `AutoEnsClassifier` and `AutoEnsRegressor` calibrate.
        """
        self._warn_of_coverage()
        return self.objective.intervals(self._calibration(), *self._run(X), level)

    def predict_set(self, X: Any, level: float = 0.9) -> Array:
        """Predict conformal sets of classes that hold the true class for about `level` of rows.

        Parameters
        ----------
        X : table of shape (rows, columns)
            In any form that `fit` takes, with the columns that the model was fitted on.
        level : float, default=0.9
            Between 0 and 1. It holds on average over rows like the training rows, not for each row.

        Returns
        -------
        ndarray of bool, of shape (rows, classes)
            True where that one of `classes_` is in the set. The likeliest class always is.

        Raises
        ------
        AutoEnsError
            If the held-out rows are too few for `level`, or the model was not calibrated on any. Of the estimators,
            only `AutoEnsClassifier` and `AutoEnsRegressor` calibrate.
        """
        self._warn_of_coverage()
        return self.objective.sets(self._calibration(), self.output(X), level)

    def predict_frame(self, X: Any, level: float | None = None) -> pd.DataFrame:
        """Predict the table that `autoens predict` writes.

        Parameters
        ----------
        X : table of shape (rows, columns)
            In any form that `fit` takes, with the columns that the model was fitted on.
        level : float, optional
            Adds intervals or sets at this level, such as 0.9.

        Returns
        -------
        DataFrame
            `prediction`, and `proba_<label>` for each class. `level` adds `lower` and `upper`, or for classes `set`.
        """
        if level is not None:
            self._warn_of_coverage()
        return self.frame_of(X, level, None)

    def answer(self, request: Any, level: float | None = None) -> tuple[pd.DataFrame, list[str]]:
        """Predict for a server: return the warnings, and refuse a column of numbers or dates with no readable cell.

        Parameters
        ----------
        request : table or bytes
            Bytes are the contents of a file.
        level : float, optional
            As for `predict_frame`.

        Returns
        -------
        frame : DataFrame
            As from `predict_frame`.
        warnings : list of str
        """
        if isinstance(request, bytes):
            from autoens.table.reading.read import TableFile

            file = TableFile(request, expect=self.schema)
            ledger, batches = file.ledger, list(file.batches())
        else:
            batches = [as_table(request)]
            ledger = Ledger(batches[0].shape[0])
        frames = [self.frame_of(batch, level, ledger) for batch in batches]
        found = self.faults_in(ledger)
        if unreadable := unreadable_columns(self.schema, found):
            name, example = unreadable[0], found.examples[unreadable[0], "unreadable"]
            raise AutoEnsError(f"column {quoted(name)}: {example} is not a {self.kinds[name].removesuffix('time')}")
        frame = frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)
        coverage = [] if level is None else self.summary.coverage_warnings
        return frame, [*found.about_rows_left_out(), *found.warnings(), *coverage]

    def frame_of(self, X: Any, level: float | None, ledger: Ledger | None) -> pd.DataFrame:
        """As `predict_frame`, for one batch of an input whose faults add up in `ledger`."""
        rows, output = self._run(X, ledger)
        columns = self.objective.columns(output, self._decisions(output))
        if level is not None:
            columns |= self.objective.uncertainty_columns(self._calibration(), rows, output, level)
        return pd.DataFrame(columns)

    def evaluate(self, X: Any, y: Any, sample_weight: Any = None) -> dict[str, float]:
        """Score labelled rows by the usual metrics for the task, and by the run's own if that is built in.

        Parameters
        ----------
        X : table of shape (rows, columns)
            In any form that `fit` takes, with the columns that the model was fitted on.
        y : array-like of shape (rows,)
            The true labels or numbers.
        sample_weight : array-like of shape (rows,), optional

        Returns
        -------
        dict
            Each metric's value, by name.
        """
        return self.scores(self.target.encode(y), self.output(X), sample_weight)

    def _labelled(self, truth: Array, output: Array, weight: Any) -> tuple[Task, Array]:
        if len(truth) != len(output):
            raise AutoEnsError(f"X has {len(output)} rows and y has {len(truth)}")
        return Task.of_target(truth, self.objective, None if weight is None else np.asarray(weight, np.float64)), output

    def scores(self, truth: Array, output: Array, weight: Any = None) -> dict[str, float]:
        """As `evaluate`, from `target.encode(y)` and the result of `output`."""
        task, output = self._labelled(truth, output, weight)
        named = metrics_for(self.objective)
        names = dict.fromkeys([self.summary.metric, *(metric.name for metric in self.objective.metrics)])
        metrics = [named[name] for name in names if name in named]
        return {
            metric.name: metric(task, self._decisions(output) if metric.of_labels else output) for metric in metrics
        }

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Score labelled rows as scikit-learn does.

        Parameters
        ----------
        X : table of shape (rows, columns)
            In any form that `fit` takes, with the columns that the model was fitted on.
        y : array-like of shape (rows,)
            The true labels or numbers.
        sample_weight : array-like of shape (rows,), optional

        Returns
        -------
        float
            Accuracy for classes, R² for numbers.
        """
        task, output = self._labelled(self.target.encode(y), self.output(X), sample_weight)
        return METRICS[self.objective.score_metric](task, self._decisions(output))

    @cached_property
    def classes_(self) -> Array | None:
        """The labels, sorted; None for numbers."""
        return self.target.classes

    @property
    def kinds(self) -> dict[Any, Any]:
        """The kind of each column, such as "number" or "category", by name."""
        return self.schema.kinds

    @property
    def required_columns(self) -> list[Any]:
        """The names of the columns that new rows must have."""
        return list(compress(self.schema.names, self.schema.required(self.wants_source)))

    @property
    def pos_label_(self) -> Any:
        """Of two classes, the one that one-class metrics and the threshold are about; None for other tasks."""
        return self.objective.positive_label

    @property
    def needs_trust(self) -> bool:
        """Whether it holds pickled objects, so that its file opens only with `load(path, trust=True)`."""
        return holds_foreign_code(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to one file, which `autoens.load` and the command line read.

        Parameters
        ----------
        path : str or path
            By convention it ends in ".autoens".
        """
        write_archive(self, path)


def load(path: str | PathLike[str], trust: bool = False) -> Predictor:
    """Open a saved model.

    Parameters
    ----------
    path : str or path
        A file written by `save` or `autoens fit`.
    trust : bool, default=False
        Needed for a model that holds pickled objects, such as your own scikit-learn estimators. Opening such a file can
        run any code, so trust only files whose source you know.

    Returns
    -------
    Predictor

    Examples
    --------
    >>> import tempfile
    >>> from sklearn.datasets import load_iris
    >>> from autoens import VoteClassifier, load
    >>> X, y = load_iris(return_X_y=True)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     VoteClassifier(["linear"]).fit(X, y).save(f"{folder}/iris.autoens")
    ...     model = load(f"{folder}/iris.autoens")
    >>> model.predict(X[[0, 100]])
    array([0, 2])
    """
    model = read_archive(path, trust)
    if not isinstance(model, Predictor):
        raise AutoEnsError(f"{path} is not an autoens model")
    return model
