"""What a fit leaves in its store, read back by MLflow itself."""

import subprocess
import sys
import textwrap
from pathlib import Path

import mlflow
import pytest
from rig import autoens, children_of, churn, client_of, eventually, fits_in
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression

from autoens import AutoEnsClassifier, AutoEnsError, load


def broken():
    return LogisticRegression(solver="coffee")


def test_two_fits_at_once_in_a_new_folder_are_both_tracked(project):
    tracked = {run.info.run_id for run in fits_in(project.store, "FINISHED")}
    assert tracked == {result["run_id"] for result in project.results}
    assert len(tracked) == 2


def test_the_server_shows_the_parent_and_every_candidate(project, ui):
    summary, client = load(project.model).summary, client_of(ui.address)
    parent = client.get_run(project.results[0]["run_id"])
    assert parent.info.run_name == summary.name
    assert parent.data.metrics["score"] == summary.score
    assert parent.data.params["fingerprint"] == summary.fingerprint
    assert parent.data.tags["version.autoens"] == summary.versions["autoens"]
    files = {file.path for file in client.list_artifacts(parent.info.run_id)}
    assert files == {"leaderboard.csv", "model", "notes.txt", "recipe.toml", "report.html", "retrain.toml"}
    assert client.get_metric_history(parent.info.run_id, "curve/score")

    children = children_of(parent, ui.address)
    assert children.keys() == {outcome.name for outcome in summary.outcomes}
    for outcome in summary.outcomes:
        child = children[outcome.name]
        assert child.data.tags["autoens.status"] == outcome.status
        assert child.data.params.keys() >= outcome.params.keys()
        assert child.data.metrics.get("weight") == summary.weights.get(outcome.name)
        folds = client.get_metric_history(child.info.run_id, "fold_score")
        assert [fold.value for fold in folds] == [score for score in outcome.fold_scores if score == score]
        assert not folds or child.data.metrics["fold_score"] == folds[-1].value


def test_a_new_store_keeps_its_default_experiment_in_its_own_folder(project):
    assert Path(client_of(project.store).get_experiment("0").artifact_location).is_relative_to(project.folder)


def test_a_fit_nests_under_the_callers_run_and_keeps_its_failed_candidates(folder):
    store = folder / "elsewhere" / "mine.db"
    mlflow.set_tracking_uri(f"sqlite:///{store}")
    try:
        with mlflow.start_run(experiment_id=mlflow.create_experiment("mine")) as outer:
            AutoEnsClassifier(time_budget=None, learners=[DummyClassifier(), broken()]).fit(*churn())
            assert mlflow.active_run().info.run_id == outer.info.run_id
    finally:
        mlflow.set_tracking_uri(None)
    [parent] = eventually(lambda: fits_in(store, "FINISHED"))
    assert parent.data.tags["mlflow.parentRunId"] == outer.info.run_id
    assert parent.info.experiment_id == outer.info.experiment_id
    failed = [child for child in children_of(parent, store).values() if child.info.status == "FAILED"]
    assert "coffee" in failed[0].data.tags["autoens.cause"]
    assert not (folder / "mlflow.db").exists()


def test_a_fit_that_fails_is_marked_so(folder):
    with pytest.raises(AutoEnsError):
        AutoEnsClassifier(time_budget=None, learners=[broken()]).fit(*churn())
    assert eventually(lambda: fits_in(folder / "mlflow.db", "FAILED"))


def test_a_killed_fit_is_marked_so(folder):
    X, y = churn()
    X.assign(target=y).to_csv("churn.csv", index=False)
    with autoens(folder, "fit", "churn.csv", "--jobs", 1) as fit:
        try:
            eventually(lambda: (store := folder / "mlflow.db").exists() and store.stat().st_size and fits_in(store))
        finally:
            fit.kill()
    assert eventually(lambda: fits_in(folder / "mlflow.db", "KILLED"))


def test_the_caller_is_left_as_it_was(folder):
    script = """
        import os, sys
        from pathlib import Path
        import psutil
        from rig import churn
        from sklearn.dummy import DummyClassifier
        from autoens import AutoEnsClassifier

        model = AutoEnsClassifier(time_budget=None, learners=[DummyClassifier()], tracking=False).fit(*churn())
        assert not list(Path().iterdir())
        environment, children = dict(os.environ), set(psutil.Process().children())
        for _ in range(2):
            model.set_params(tracking=True).fit(*churn())
        [writer] = set(psutil.Process().children()) - children
        assert dict(os.environ) == environment and "autoens_plugins.mlflow.writer" in writer.cmdline()
        assert "mlflow" not in sys.modules
    """
    program = f"import sys; sys.path.append({str(Path(__file__).parent)!r})\n{textwrap.dedent(script)}"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert fits_in(folder / "mlflow.db", "FINISHED")
