"""Nothing of the user's is destroyed, and no output misleads or steers."""

import io
import os
import pty
import stat
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import customers, fit_quickly, quick, write_customers

import autoens
from autoens.engine.fit import Candidate, Fit
from autoens.store.journal import Journal


@pytest.fixture
def model(call):
    fit_quickly(call, write_customers())
    return "customers.autoens"


@pytest.mark.parametrize("command", ["fit", "predict", "report"])
def test_a_file_of_another_kind_is_never_replaced(call, model, command):
    theirs = Path(write_customers("theirs.csv"))
    before = theirs.read_bytes()
    words = {"fit": ["customers.csv"], "predict": [model, "customers.csv"], "report": [model]}[command]
    status, _, err = call(command, *words, "--out", theirs)
    assert status == 2 and "will not write over theirs.csv" in err and theirs.read_bytes() == before


@pytest.mark.parametrize("name", ["p.csv", "p.parquet", "p.csv.gz"])
def test_predictions_take_the_format_of_their_name_and_replace_their_own_kind(call, model, name):
    for _ in range(2):
        assert call("predict", model, "customers.csv", "--keep", "plan", "--interval", 0.9, "--out", name)[0] == 0
    table = (pd.read_parquet if name.endswith("parquet") else pd.read_csv)(name)
    assert list(table) == ["plan", "prediction", "proba_no", "proba_yes", "set"] and len(table) == 300


def test_data_that_ends_in_a_column_called_prediction_is_not_replaced(call, model):
    (theirs := Path("theirs.csv")).write_text("city,prediction\nRome,rain\n")
    assert call("predict", model, "customers.csv", "--out", theirs)[0] == 2 and "Rome" in theirs.read_text()


def test_an_open_file_given_by_its_descriptor_is_added_to(call, model):
    with Path("log.txt").open("a") as log:
        print("earlier", file=log, flush=True)
        assert call("predict", model, "customers.csv", "--out", f"/dev/fd/{log.fileno()}")[0] == 0
    assert Path("log.txt").read_text().startswith("earlier\nprediction,")


def test_nothing_is_written_among_the_parts_of_the_input(call, model):
    Path("parts").mkdir()
    customers()[0].to_parquet("parts/a.parquet")
    for name in ("parts/a.parquet", "parts/b.parquet"):
        assert call("predict", model, "parts", "--out", name)[0] == 2
    assert len(autoens.read_table("parts")) == 300


@pytest.mark.parametrize("name", ["mine.txt", "identity"])
def test_a_folder_in_the_journals_way_is_left_alone(call, name):
    (mine := Path("customers.autoens.partial", name)).parent.mkdir()
    mine.write_text("mine")
    status, _, err = fit_quickly(call, write_customers())
    assert status == 2 and "in the way" in err and mine.read_text() == "mine"


def test_one_damaged_fit_does_not_block_a_resumed_run(folder):
    journal = Journal(folder / "run", {}, resume=False)
    for fold in range(3):
        journal.record(
            Candidate("a", "linear"), fold, Fit(autoens.plugin.Constant(np.ones(1)), np.ones((2, 1)), {}, 0, 1.0)
        )
    journal._writer.shutdown()
    cut = next((folder / "run").glob("*-1.fit"))
    cut.write_bytes(cut.read_bytes()[:100])
    with pytest.warns(autoens.AutoEnsWarning, match="one fit is done again"):
        assert [fold for _, fold, _ in Journal(folder / "run", {}, resume=True).entries] == [0, 2]


def test_permissions_are_kept_and_obeyed(classifier):
    classifier.save(path := Path("m.autoens"))
    path.chmod(0o600)
    classifier.save(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    path.chmod(0o400)
    with pytest.raises(autoens.AutoEnsError, match="read-only"):
        classifier.save(path)


def test_no_dependency_overwrites_xgboost():
    needed = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]["dependencies"]
    assert [name.partition(">")[0] for name in needed if "xgboost" in name] == ["xgboost"]


def predicting(model, data, *more):
    return [sys.executable, "-m", "autoens", "predict", model, data, *more]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_standard_output_is_one_line(model):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(predicting(model, "customers.csv"), stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "autoens: standard output: No space left on device\n")


def test_a_label_cannot_steer_the_terminal():
    X, signal = customers()
    quick().fit(X, np.where(signal > 0, "\x1b]0;title\x07", "no")).save("m.autoens")
    X[:3].to_csv("rows.csv", index=False)
    screen, terminal = pty.openpty()
    subprocess.run(predicting("m.autoens", "rows.csv"), stdout=terminal, check=True)
    shown = os.read(screen, 10_000)
    assert b"\x1b" not in shown and rb"\x1b]0;title" in shown


def test_memory_stays_bounded_with_many_classes():
    random, y = np.random.default_rng(0), np.arange(1000) % 500
    X = pd.DataFrame(random.normal(size=(1000, 2))).add_prefix("x")
    recipe = 'learners = [{ name = "linear", effort = 0.1 }]\n[plan]\nfolds = 2'
    quick(text=recipe).fit(X, y).save("m.autoens")
    pd.concat([X] * 40).to_csv("rows.csv", index=False)
    # The peak is read in a child of its own, because a process inherits that of the one that started it.
    peak = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    peak += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    command = [sys.executable, "-c", peak, *predicting("m.autoens", "rows.csv", "--out", os.devnull)]
    assert int(subprocess.run(command, capture_output=True, check=True).stdout) < 800_000


@pytest.mark.parametrize("cells", [np.nan, "see note", 1e6])
def test_predict_refuses_a_ruined_column_that_matters_unless_forced(call, model, cells):
    X = customers()[0]
    X.assign(age=cells).to_csv("ruined.csv", index=False)
    status, out, err = call("predict", model, "ruined.csv")
    assert (status, out) == (2, "") and "'age': 300 cells" in err and "--force" in err
    status, out, err = call("predict", model, "ruined.csv", "--force")
    assert status == 0 and len(pd.read_csv(io.StringIO(out))) == 300 and "'age': 300 cells" in err
    X.assign(decoy=cells).to_csv("harmless.csv", index=False)
    status, _, err = call("predict", model, "harmless.csv")
    assert status == 0 and "'decoy': 300 cells" in err
    with pytest.warns(autoens.AutoEnsWarning, match="'age': 300 cells"):
        autoens.load(model).predict(X.assign(age=cells))
