import pytest
from samples import customers

import autoens


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def classifier():
    X, signal = customers(900)
    return autoens.AutoEnsClassifier(4, tracking=False).fit(X, (signal > 0).map({True: "yes", False: "no"}))


@pytest.fixture(scope="session")
def regressor():
    return autoens.AutoEnsRegressor(4, tracking=False).fit(*customers(1500))
