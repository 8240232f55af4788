import io
import json
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from samples import customers, fit_quickly, recipe, run, start, write_customers

import autoens
from autoens.store.archive import read_archive

INPUTS = Path(__file__).parents[3] / "shared" / "inputs"


def files_here():
    return sorted(path.name for path in Path().iterdir())


def test_fit_then_predict_and_evaluate_in_new_processes():
    fitted = run("fit", write_customers(), "--budget", 3, "--no-tracking", "--json")
    result = json.loads(fitted.stdout)
    assert fitted.stderr.startswith("Target: churn (binary")
    assert result["columns"] == {"age": "number", "usage": "number", "plan": "category", "decoy": "number"}
    assert result["interval"][0] < result["score"] < result["interval"][1] and result["score"] > 0.85
    assert sum(result["weights"].values()) == pytest.approx(1)
    assert files_here() == ["customers.autoens", "customers.csv"]
    predicted = run("predict", "customers.autoens", "customers.csv", "--keep", "plan", "--interval", 0.9)
    table = pd.read_csv(io.StringIO(predicted.stdout))
    assert list(table) == ["plan", "prediction", "proba_no", "proba_yes", "set"]
    np.testing.assert_allclose(
        table.proba_yes, autoens.load("customers.autoens").predict_proba(customers()[0])[:, 1], atol=1e-6
    )
    scores = json.loads(run("evaluate", "customers.autoens", "customers.csv", "--json").stdout)
    assert scores["accuracy"] == pytest.approx((table.prediction == pd.read_csv("customers.csv").churn).mean())


def test_help_imports_no_library():
    code = "import sys, autoens.cli as cli; cli.parser(); print({'numpy', 'pandas', 'pydantic'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["fit", "absent.csv"], "absent.csv"),
        (["fit", "customers.csv", "--target", "chrun"], "did you mean 'churn'"),
        (["fit", "customers.csv", "--learners", "lightbgm"], "did you mean 'lightgbm'"),
        (["fit", "customers.csv", "--recipe", "defualt"], "did you mean 'default'"),
        (["fit", "customers.csv", "--metric", "rmse"], "does not suit"),
        (["fit", "customers.csv", "--budget", "-1"], "positive"),
        (["fit", "customers.csv", "--out", "absent/model.autoens"], "cannot write"),
        (["fit", "customers.csv", "--out", "customers.csv"], "will not write over"),
        (["fit", "customers.csv", "--resume"], "nothing to resume"),
        (["predict", "customers.csv", "customers.csv", "--out", "out.csv"], "not an autoens model"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(call, words, message):
    write_customers()
    status, out, err = call(*words)
    assert (status, out, err.count("\n")) == (2, "", 1) and message in err
    assert files_here() == ["customers.csv"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('lerners = ["linear"]', "did you mean 'learners'"),
        ('learners = ["linear"]\n[plan]\nfold = 3', "plan: no field 'fold'; did you mean 'folds'"),
        ('learners = ["linear"]\n[plan]\nfolds = "many"', "plan.folds: input should be"),
        ('learners = [{ name = "linear", params = { alfa = 1 } }]', "did you mean 'alpha'"),
        ('learners = ["linear"]\n[combiner]\nmethod = "pol"', "did you mean 'pool'"),
        ('learners = ["linear"]\n[combiner]\ntrimm = false', "did you mean 'trim'"),
        ("learners = [", "not valid TOML"),
    ],
)
def test_a_recipes_mistake_names_its_field(call, text, message):
    status, _, err = call("fit", write_customers(), "--recipe", recipe(text))
    assert status == 2 and message in err


def test_a_file_with_no_rows_gives_a_header(call):
    fit_quickly(call, write_customers())
    Path("none.csv").write_text("age,usage,plan,decoy\n")
    assert call("predict", "customers.autoens", "none.csv")[:2] == (0, "prediction,proba_no,proba_yes\n")


def test_a_column_that_gives_the_answer_away_is_named(call):
    X, signal = customers()
    X.assign(refund=np.where(signal > 0, "paid", "none"), churn=signal > 0).to_csv("leaky.csv", index=False)
    assert "refund" in fit_quickly(call, "leaky.csv")[2]
    assert call("report", "leaky.autoens")[:2] == (0, "leaky.html\n")
    assert any("refund" in note for note in autoens.load("leaky.autoens").summary.notes)


@pytest.mark.skipif(not INPUTS.exists(), reason="needs the shared files")
@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("AirQualityUCI.csv", "CO(GT)"),
        ("SeoulBikeData.csv", "Rented Bike Count"),
        ("Telco-Customer-Churn.csv", None),
        ("auto_imports.csv", None),
        ("bank-additional.csv", None),
        ("credit.g.arff", None),
        ("data_akbilgic.xlsx", "ISE"),
    ],
)
def test_public_files_fit_and_predict(call, name, target):
    status, _, err = fit_quickly(call, INPUTS / name, "--out", "m.autoens", *(["--target", target] if target else []))
    assert status == 0, err
    summary = autoens.load("m.autoens").summary
    assert (summary.score > summary.baseline) == summary.higher_is_better
    assert call("predict", "m.autoens", INPUTS / name)[1].count("\n") > summary.rows


def started_search(folder, *more):
    """A long search that has finished some fits, with its child processes."""
    (folder / "scratch").mkdir(exist_ok=True)
    process = start(
        "fit", write_customers(), "--no-tracking", *more, env=os.environ | {"TMPDIR": str(folder / "scratch")}
    )
    for _ in range(1200):
        if len(list(folder.glob("*.partial/*.fit"))) >= 20:
            break
        time.sleep(0.05)
    children = psutil.Process(process.pid).children(recursive=True)
    assert children
    return process, children


def all_gone(children):
    alive = psutil.wait_procs(children, timeout=5)[1]
    return all(child.status() == psutil.STATUS_ZOMBIE for child in alive)


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_saves_the_best_so_far_and_leaves_nothing_behind(folder, interrupt):
    process, children = started_search(folder, "--budget", 300)
    process.send_signal(interrupt)
    assert "Interrupted" in process.communicate(timeout=60)[1] and process.returncode == 130
    assert autoens.load("customers.autoens").cv_score_ > 0.85
    assert all_gone(children)
    assert sorted(path.name for path in folder.rglob("*")) == ["customers.autoens", "customers.csv", "scratch"]


def test_after_a_kill_the_old_model_is_whole_and_the_run_resumes(folder, call):
    fit_quickly(call, write_customers())
    earlier = Path("customers.autoens").read_bytes()
    process, children = started_search(folder, "--budget", 300)
    process.kill()
    process.communicate()
    assert all_gone(children) and not list((folder / "scratch").iterdir())
    assert Path("customers.autoens").read_bytes() == earlier

    fits = [read_archive(path, trust=False) for path in folder.glob("*.partial/*.fit")]
    spent = sum(fit.seconds for candidate, _, fit in fits if candidate.name == "linear-1")
    resume = ("fit", "customers.csv", "--no-tracking", "--resume", "--budget", 2)
    assert "data changed" in call(*resume, "--drop", "decoy")[2]
    assert "folds changed" in call(*resume, "--seed", 1)[2]
    assert call(*resume)[0] == 0
    assert autoens.load("customers.autoens").leaderboard_.set_index("name").seconds["linear-1"] == pytest.approx(spent)


def test_a_full_disk_is_found_before_the_search():
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    done = run("fit", write_customers(), preexec_fn=small_disk)
    assert done.returncode == 2 and "cannot write customers.autoens" in done.stderr
    assert files_here() == ["customers.csv"]
