"""scikit-learn's own checks, on every estimator of a named method."""

import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

import autoens

EXCUSED = {}


def estimators(kind, linear, tree):
    return [
        getattr(autoens, f"SuperLearner{kind}")([tree], cv=2),
        getattr(autoens, f"Subsemble{kind}")([linear], cv=2, subsets=2),
        getattr(autoens, f"Blend{kind}")([[linear], [linear]]),
        getattr(autoens, f"Vote{kind}")([tree]),
        getattr(autoens, f"AverageMixture{kind}")(shards=2),
        getattr(autoens, f"PrunedBagging{kind}")(3),
    ]


@pytest.mark.parametrize(
    "estimator",
    estimators("Classifier", LogisticRegression(), DecisionTreeClassifier())
    + estimators("Regressor", LinearRegression(), DecisionTreeRegressor()),
    ids=lambda estimator: type(estimator).__name__,
)
def test_estimator_checks(estimator):
    results = check_estimator(estimator, expected_failed_checks=EXCUSED, on_fail=None, on_skip=None)
    assert {one["check_name"]: str(one["exception"])[:300] for one in results if one["status"] == "failed"} == {}
