"""What held-out predictions say about an ensemble, as small tables that hold no rows."""

from dataclasses import dataclass, field
from typing import Any

from autoens.core.model import storable

type Columns = dict[str, Any]  # columns of equal length, by name; empty where it does not apply


@storable("insights")
@dataclass(frozen=True, eq=False)
class Insights:
    # column, importance, std_error: the share by which the held-out loss rises when the column is shuffled;
    # for the leading columns, harm and harm_error: how much worse the run's metric gets, as a share if it is an error
    importances: Columns = field(default_factory=dict)
    # one column per member: how the members' errors correlate
    diversity: Columns = field(default_factory=dict)
    # learner, candidates, seconds, weight, best_score, change_without: how the score moves without the learner
    families: Columns = field(default_factory=dict)
    # false_positive_rate, true_positive_rate; for two classes
    roc: Columns = field(default_factory=dict)
    # predicted, observed, rows: by band of the second class's probability, of the top probability, or of the number;
    # for numbers also low and high, the 10th and 90th percentiles of what was observed
    calibration: Columns = field(default_factory=dict)
    # actual, predicted (class positions), rows (or their weight): the cells that are not empty
    confusion: Columns = field(default_factory=dict)
    # left, right, rows: a histogram of observed minus predicted
    residuals: Columns = field(default_factory=dict)
