import json
import os
import subprocess
import sys

import pytest
from samples import customers, run

import autoens

PROJECT = """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "my-plugin"
version = "1"
[project.entry-points.autoens]
broken = "my_plugin.absent"
huber = "my_plugin"
"""
PLUGIN = """
import autoens
from sklearn.linear_model import HuberRegressor

@autoens.hookimpl
def autoens_learners():
    return [autoens.from_sklearn("huber", regressor=HuberRegressor(),
                                 space=lambda trial: {"epsilon": trial.suggest_float("epsilon", 1.1, 2.5)})]

@autoens.hookimpl
def autoens_fit_finished(outcome):
    raise RuntimeError("a listener's own bug")
"""


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    (source / "pyproject.toml").write_text(PROJECT)
    (source / "my_plugin").mkdir()
    (source / "my_plugin" / "__init__.py").write_text(PLUGIN)
    install = ["install", "-q", "--no-build-isolation", "--no-index", "--target", site, source]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)
    return os.environ | {"PYTHONPATH": str(site)}


def test_a_broken_plugin_is_named_and_hides_no_other(environment):
    done = run("plugins", env=environment)
    assert "the plugin 'broken' was skipped" in done.stderr
    assert ["huber", "my-plugin", "regression"] in [line.split()[:3] for line in done.stdout.splitlines()]
    assert "lightgbm" in done.stdout


def test_an_installed_learner_is_discovered_tuned_and_weighted(environment, folder):
    X, _ = customers()
    outliers = (X.index % 10 == 0) * 30.0 * (-1) ** (X.index // 10)
    X.assign(y=3 * X.age + X.usage + outliers).to_csv("table.csv", index=False)
    (folder / "search.toml").write_text('learners = ["linear"]\n[search]\ndiscover = true\ntrials = 10')
    done = run(
        "fit", "table.csv", "--recipe", "search.toml", "--metric", "mae", "--no-tracking", "--json", env=environment
    )
    assert done.stderr.count("the plugin 'huber' stopped listening") == 1
    assert sum(weight for name, weight in json.loads(done.stdout)["weights"].items() if "huber" in name) > 0.5
    with pytest.raises(ValueError, match=r"foreign code \(HuberRegressor\)"):
        autoens.load("table.autoens")
    board = autoens.load("table.autoens", trust=True).leaderboard_
    assert len({params.get("epsilon") for params in board[board.learner == "huber"].params}) > 2
