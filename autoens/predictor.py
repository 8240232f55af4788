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
from autoens.models.uncertainty import Conformal
from autoens.scoring.choose import metrics_for
from autoens.scoring.metrics import METRICS
from autoens.store.archive import holds_foreign_code, read_archive, write_archive
from autoens.table.encoding.audit import faults, unreadable_columns
from autoens.table.encoding.schema import Schema
from autoens.table.inputs import as_table
from autoens.table.ledger import Ledger
from autoens.table.target import Target

SLIGHT_IMPORTANCE = 0.01


@storable("predictor")
@dataclass(frozen=True, eq=False, repr=False)
class Predictor:
    schema: Schema
    target: Target
    ensemble: Ensemble
    summary: Summary
    wants_source: bool = False
    class_factors: Array | None = None  # the decision threshold: the label has the largest probability x factor
    conformal: Conformal | None = None
    insights: Insights = field(default_factory=Insights)
    ledger: Ledger | None = None  # of the training table

    def __repr__(self) -> str:
        summary = self.summary
        return f"<autoens {summary.task} model: {len(summary.weights)} members, {summary.metric} {summary.score:.4g}>"

    def _run(self, X: Any, ledger: Ledger | None = None) -> tuple[Rows, Array]:
        """With no ledger to write to, what is wrong with the rows comes as warnings."""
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
        """The account of new rows, without the odd cells that training led this model to expect."""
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
            raise AutoEnsError("this model was fitted without held-out rows, so it has no intervals or sets")
        return self.conformal

    def output(self, X: Any, ledger: Ledger | None = None) -> Array:
        """One column of probabilities per class, or a single column of numbers."""
        return self._run(X, ledger)[1]

    def predict(self, X: Any) -> Array:
        return self.objective.answers(self._decisions(self.output(X)))

    def predict_proba(self, X: Any) -> Array:
        return self.objective.probabilities(self.output(X))

    def predict_interval(self, X: Any, level: float = 0.9) -> Array:
        """Lower and upper bounds that hold the truth for about `level` of rows like the training rows."""
        return self.objective.intervals(self._calibration(), *self._run(X), level)

    def predict_set(self, X: Any, level: float = 0.9) -> Array:
        """Rows x classes: which of `classes_` are in a set that holds the truth for about `level` of rows."""
        return self.objective.sets(self._calibration(), self.output(X), level)

    def predict_frame(self, X: Any, level: float | None = None) -> pd.DataFrame:
        """What `autoens predict` writes."""
        return self.frame_of(X, level, None)

    def answer(self, request: Any, level: float | None = None) -> tuple[pd.DataFrame, list[str]]:
        """For a server: the predictions for a table, or for the bytes of a file, and the warnings about its rows.

        A column of numbers or dates in which no cell can be read is an error.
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
        return frame, [*found.about_rows_left_out(), *found.warnings()]

    def frame_of(self, X: Any, level: float | None, ledger: Ledger | None) -> pd.DataFrame:
        """As `predict_frame`, for one batch of an input whose faults add up in `ledger`."""
        rows, output = self._run(X, ledger)
        columns = self.objective.columns(output, self._decisions(output))
        if level is not None:
            columns |= self.objective.uncertainty_columns(self._calibration(), rows, output, level)
        return pd.DataFrame(columns)

    def evaluate(self, X: Any, y: Any, sample_weight: Any = None) -> dict[str, float]:
        """The usual metrics on labelled rows."""
        return self.scores(self.target.encode(y), self.output(X), sample_weight)

    def _labelled(self, truth: Array, output: Array, weight: Any) -> tuple[Task, Array]:
        if len(truth) != len(output):
            raise AutoEnsError(f"X has {len(output)} rows and y has {len(truth)}")
        return Task.of_target(truth, self.objective, None if weight is None else np.asarray(weight, np.float64)), output

    def scores(self, truth: Array, output: Array, weight: Any = None) -> dict[str, float]:
        task, output = self._labelled(truth, output, weight)
        named = metrics_for(self.objective)
        names = dict.fromkeys([self.summary.metric, *(metric.name for metric in self.objective.metrics)])
        metrics = [named[name] for name in names if name in named]
        return {
            metric.name: metric(task, self._decisions(output) if metric.of_labels else output) for metric in metrics
        }

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy or R², as in scikit-learn."""
        task, output = self._labelled(self.target.encode(y), self.output(X), sample_weight)
        return METRICS[self.objective.score_metric](task, self._decisions(output))

    @cached_property
    def classes_(self) -> Array | None:
        return self.target.classes

    @property
    def kinds(self) -> dict[Any, Any]:
        return self.schema.kinds

    @property
    def required_columns(self) -> list[Any]:
        """The names of the columns that new rows must have."""
        return list(compress(self.schema.names, self.schema.required(self.wants_source)))

    @property
    def notes_(self) -> list[str]:
        """What the run left out, assumed or found suspicious, in sentences."""
        return list(self.summary.notes)

    @property
    def pos_label_(self) -> Any:
        """Of two classes, the one that one-class metrics and the threshold are about; None for other tasks."""
        return self.objective.positive_label

    @property
    def cv_score_(self) -> float:
        return self.summary.score

    @property
    def cv_interval_(self) -> tuple[float, float]:
        return self.summary.interval

    @property
    def weights_(self) -> pd.Series:
        return pd.Series(self.summary.weights, name="weight", dtype=float)

    @property
    def leaderboard_(self) -> pd.DataFrame:
        """Every candidate: the finished ones first, best first."""
        fields = ("name", "learner", "score", "status", "seconds", "params", "cause")
        board = pd.DataFrame([{name: getattr(one, name) for name in fields} for one in self.summary.outcomes])
        board.insert(3, "weight", board["name"].map(self.summary.weights).fillna(0.0))
        order = np.lexsort(
            (board["score"] * (-1 if self.summary.higher_is_better else 1), board["status"] != "finished")
        )
        return board.iloc[order].reset_index(drop=True)

    @property
    def importances_(self) -> pd.DataFrame:
        return pd.DataFrame(self.insights.importances, columns=["column", "importance", "std_error"])

    @property
    def diversity_(self) -> pd.DataFrame:
        return pd.DataFrame(self.insights.diversity, index=list(self.insights.diversity))

    @property
    def families_(self) -> pd.DataFrame:
        return pd.DataFrame(self.insights.families)

    @property
    def oob_score_(self) -> float:
        """Accuracy or R² on out-of-bag rows."""
        return self._forest.oob_score

    @property
    def feature_importances_(self) -> pd.Series:
        """Each column's share of the fall in impurity."""
        shares = pd.Series(self._forest.importances, name="importance").reindex(range(self.schema.width), fill_value=0)
        return shares.set_axis(list(self.schema.names))

    @property
    def _forest(self) -> Any:
        models = [model for member in self.ensemble.members for model in member.models]
        if len(models) > 1 or not hasattr(models[0], "oob_score"):
            raise AttributeError("only a single forest that was refitted with oob_score = true has this")
        return models[0]

    @property
    def needs_trust(self) -> bool:
        """Whether its archive holds foreign code."""
        return holds_foreign_code(self)

    def save(self, path: str | PathLike[str]) -> None:
        write_archive(self, path)

    def report(self, compact: bool = False) -> str:
        """One self-contained HTML page, or a fragment of it for a notebook."""
        from autoens.report import render

        return render(self.summary, self.insights, self.target, self.schema, compact)

    def _repr_html_(self) -> str:
        return self.report(compact=True)


def load(path: str | PathLike[str], trust: bool = False) -> Predictor:
    """Open a saved model. One that holds foreign estimators runs their code, so it opens only with `trust`."""
    model = read_archive(path, trust)
    if not isinstance(model, Predictor):
        raise AutoEnsError(f"{path} is not an autoens model")
    return model
