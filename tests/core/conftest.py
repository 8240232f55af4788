import pytest
from commands import call, folder  # noqa: F401
from samples import customers

import autoens


@pytest.fixture(scope="session")
def classifier():
    X, signal = customers(900)
    return autoens.AutoEnsClassifier(4, tracking=False).fit(X, (signal > 0).map({True: "yes", False: "no"}))


@pytest.fixture(scope="session")
def regressor():
    return autoens.AutoEnsRegressor(4, tracking=False).fit(*customers(1500))
