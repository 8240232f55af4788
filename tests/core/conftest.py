import pytest
from samples import customers

import autoens
from autoens.cli import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def call(capsys):
    """Run a command in this process, and give its status, output and messages."""

    def call(*words):
        return main([str(word) for word in words]), *capsys.readouterr()

    return call


@pytest.fixture(scope="session")
def classifier():
    X, signal = customers(900)
    return autoens.AutoEnsClassifier(4, tracking=False).fit(X, (signal > 0).map({True: "yes", False: "no"}))


@pytest.fixture(scope="session")
def regressor():
    return autoens.AutoEnsRegressor(4, tracking=False).fit(*customers(1500))
