"""Whole runs on a cluster."""

import json
import os
import subprocess
import sys
import threading
import time

import dask
import dask.dataframe as dd
import numpy as np
import psutil
import pytest

import autoens
from autoens.cli import main
from autoens_plugins.dask.local import local_cluster

FIXED = """
learners = ["linear", {name = "lightgbm", params = {rounds = 40}}]
[plan]
folds = 3
"""


def regressor(tmp_path, recipe, **more):
    (path := tmp_path / "recipe.toml").write_text(recipe)
    return autoens.AutoEnsRegressor(None, recipe=path, tracking=False, **more)


def fitted(model, table):
    return model.fit(table.drop(columns="y"), table["y"])


@pytest.mark.parametrize(
    "recipe",
    [FIXED, FIXED + "subsets = 2", FIXED + "[search]\ntrials = 6\nportfolio = false"],
    ids=["fixed", "subsets", "search"],
)
def test_a_recipe_gives_the_same_predictions_as_locally(cluster, make_table, tmp_path, recipe):
    table, config = make_table(600), dict(dask.config.config)
    local, remote = (fitted(regressor(tmp_path, recipe, cluster=where), table) for where in (None, cluster.client))
    assert (remote.leaderboard_["status"] != "failed").all()
    assert np.array_equal(local.predict(table), remote.predict(table))
    assert dask.config.config == config


def test_a_worker_killed_in_a_fit_costs_only_that_fit(cluster, make_table, tmp_path, wait_until):
    log, gate, linear = tmp_path / "log", tmp_path / "gate", autoens.Deferred("autoens_plugins.linear.fit:fit")
    log.touch()

    def fit(job):
        with log.open("a") as stream:
            print(os.getpid(), file=stream)
        while len(log.read_text().split()) > 3 and not gate.exists():
            time.sleep(0.02)
        return linear(job)

    def kill_one():
        wait_until(lambda: len(log.read_text().split()) == 5)  # three are done, and both workers are at the gate
        cluster.kill(int(log.read_text().split()[-1]))
        gate.touch()

    table, learner = make_table(600), autoens.Learner("gated", fit, defaults={"alpha": 3.0})
    (killer := threading.Thread(target=kill_one)).start()
    hurt = fitted(regressor(tmp_path, FIXED, cv=8, learners=[learner], cluster=cluster.address), table)
    killer.join()
    assert len(log.read_text().split()) == 8 + 1
    whole = fitted(regressor(tmp_path, FIXED, cv=8, learners=["linear"], n_jobs=1), table)
    assert np.array_equal(hurt.predict(table), whole.predict(table))


def test_parts_give_the_same_model_on_the_cluster_from_a_folder_or_a_frame(cluster, make_table, tmp_path, capsys):
    table, folder, out = make_table(3000), tmp_path / "parts", tmp_path / "model.autoens"
    table.to_parquet(folder, partition_cols=["colour"], index=False)
    command = ["fit", str(folder), "--target", "y", "--recipe", "savgm", "--no-tracking", "--json", "--out", str(out)]
    predictions = []
    for where in (["--jobs", "1", "--budget", "inf"], ["--cluster", cluster.address]):
        assert main(command + where) == 0
        assert json.loads(capsys.readouterr().out)["rows"] == 3000
        predictions.append(autoens.load(out).predict(table))
    assert np.array_equal(*predictions)

    model = autoens.AutoEnsRegressor(recipe="savgm", cluster=cluster.client, tracking=False)
    assert fitted(model, dd.read_parquet(folder)).predict(table) == pytest.approx(predictions[0])
    with pytest.raises(autoens.AutoEnsError, match="a persisted Dask frame cannot be read"):
        fitted(model, cluster.client.persist(dd.read_parquet(folder)))


def test_a_local_cluster_listens_on_loopback_alone_and_leaves_nothing_behind(wait_until):
    before = set(psutil.Process().children(recursive=True))
    with local_cluster(1):
        started = set(psutil.Process().children(recursive=True)) - before
        listening = [one for process in started for one in process.net_connections() if one.status == "LISTEN"]
        assert {one.laddr.ip for one in listening} == {"127.0.0.1"}

    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(ended, started)), 10)


def test_a_script_needs_no_main_guard_and_hears_nothing_from_dask(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import numpy as np, autoens\n"
        "X = np.random.default_rng(0).normal(size=(400, 2))\n"
        "model = autoens.AutoEnsRegressor(None, recipe='avgm', cluster='local', n_jobs=1, tracking=False)\n"
        "print(round(model.fit(X, X.sum(axis=1)).score(X, X.sum(axis=1)), 2))\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == ("1.0\n", "")
