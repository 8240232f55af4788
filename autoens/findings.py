"""What a fit found, as the tables and figures that a user reads."""

from typing import Any

import numpy as np
import pandas as pd

from autoens.core.ensemble import Ensemble
from autoens.core.insights import Insights
from autoens.core.run import Summary
from autoens.table.encoding.schema import Schema
from autoens.table.target import Target


class Findings:
    """The part of a `Predictor` that describes its fit: scores, weights, the leaderboard and the report."""

    schema: Schema
    target: Target
    ensemble: Ensemble
    summary: Summary
    insights: Insights

    @property
    def notes_(self) -> list[str]:
        """What the run left out, assumed or found suspicious, in sentences."""
        return list(self.summary.notes)

    @property
    def cv_score_(self) -> float:
        """The expected score on new rows, by the run's metric; NaN if it was not estimated."""
        return self.summary.score

    @property
    def cv_scores_(self) -> pd.DataFrame:
        """The score and its 95% interval, for rows "like training" and each population where it is clearly worse."""
        return pd.DataFrame.from_dict(self.summary.scores, orient="index", columns=["score", "low", "high"])

    @property
    def cv_interval_(self) -> tuple[float, float]:
        """The 95% interval of `cv_score_`."""
        return self.summary.interval

    @property
    def weights_(self) -> pd.Series:
        """Each member's share of the weight, by name."""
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
        """The share by which the held-out loss rises when each column is shuffled, with its standard error."""
        return pd.DataFrame(self.insights.importances, columns=["column", "importance", "std_error"])

    @property
    def diversity_(self) -> pd.DataFrame:
        """How the members' errors correlate, as members x members."""
        return pd.DataFrame(self.insights.diversity, index=list(self.insights.diversity))

    @property
    def families_(self) -> pd.DataFrame:
        """For each learner: its candidates, seconds, weight and best score, and the change in score without it."""
        return pd.DataFrame(self.insights.families)

    @property
    def oob_score_(self) -> float:
        """Accuracy or R² on out-of-bag rows. Only a single forest with `oob_score = true` has it."""
        return self._forest.oob_score

    @property
    def feature_importances_(self) -> pd.Series:
        """Each column's share of the fall in impurity. Only a single forest with `oob_score = true` has it."""
        shares = pd.Series(self._forest.importances, name="importance").reindex(range(self.schema.width), fill_value=0)
        return shares.set_axis(list(self.schema.names))

    @property
    def _forest(self) -> Any:
        models = [model for member in self.ensemble.members for model in member.models]
        if len(models) > 1 or not hasattr(models[0], "oob_score"):
            raise AttributeError("only a single forest that was refitted with oob_score = true has this")
        return models[0]

    def report(self, compact: bool = False) -> str:
        """Describe the fit in HTML.

        Parameters
        ----------
        compact : bool, default=False
            Whether to give a fragment for a notebook, in place of a self-contained page.

        Returns
        -------
        str
        """
        from autoens.report import render

        return render(self.summary, self.insights, self.target, self.schema, compact)

    def _repr_html_(self) -> str:
        return self.report(compact=True)
