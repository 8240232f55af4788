"""scikit-learn's own checks, on every estimator of a named method."""

import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

import autoens

DRAWN_BY_ROW = "repeating a row changes the random folds, subsets and samples, where a weight does not"
EXCUSED = {
    "check_sample_weight_equivalence_on_dense_data": DRAWN_BY_ROW,
    "check_sample_weight_equivalence_on_sparse_data": DRAWN_BY_ROW,
    "check_supervised_y_2d": "a column of targets is accepted without a warning",
}


def estimators(kind, linear, tree):
    return [
        getattr(autoens, f"SuperLearner{kind}")([tree], cv=2),
        getattr(autoens, f"Subsemble{kind}")([linear], cv=2, subsets=2),
        getattr(autoens, f"Blend{kind}")([[linear], [linear]]),
        getattr(autoens, f"Vote{kind}")([tree]),
        getattr(autoens, f"AverageMixture{kind}")(shards=2),
        getattr(autoens, f"PrunedBagging{kind}")(3),
    ]


@pytest.mark.filterwarnings("ignore:a shard has only")
@pytest.mark.parametrize(
    "estimator",
    estimators("Classifier", LogisticRegression(), DecisionTreeClassifier())
    + estimators("Regressor", LinearRegression(), DecisionTreeRegressor()),
    ids=lambda estimator: type(estimator).__name__,
)
def test_estimator_checks(estimator):
    results = check_estimator(estimator, expected_failed_checks=EXCUSED, on_fail=None, on_skip=None)
    failures = [f"{one['check_name']}: {one['exception']}" for one in results if one["status"] == "failed"]
    assert not failures, "\n".join(failures)
