"""How runs look in MLflow's UI: the experiment's saved views, and links to its pages."""

import json

from autoens_plugins.mlflow.messages import ROLE_TAG

FITS_ONLY = f"tags.`{ROLE_TAG}` = 'ensemble'"
VIEW_TAG = "mlflow.sharedViewState."
MODE = "workflowType=machine_learning"  # the UI would open on its empty pages for GenAI


def _saved_view(name: str, search: str, metrics: str, params: str) -> str:
    columns = [*(f"metrics.`{key}`" for key in metrics.split()), *(f"params.`{key}`" for key in params.split())]
    state = {"searchFilter": search, "selectedColumns": columns}
    return json.dumps({"name": name, "createdAt": 0, "state": json.dumps(state)})


# The UI's own view shows no scores, and fills its first page with the candidates of one fit.
EXPERIMENT_TAGS = {
    "mlflow.experimentKind": "custom_model_development",
    f"{VIEW_TAG}fits": _saved_view("Fits", FITS_ONLY, "score score_low score_high", "metric rows"),
    f"{VIEW_TAG}candidates": _saved_view("Fits with candidates", "", "score weight", "learner metric"),
}


def runs_page(experiment_id: str, tags: list[str]) -> str:
    view = "&viewStateShareKey=fits" if f"{VIEW_TAG}fits" in tags else ""
    return f"#/experiments/{experiment_id}/runs?{MODE}{view}"


def description(experiment_id: str, run_id: str) -> str:
    """Markdown for a parent run's page."""
    pages = {
        "Report": "artifacts/report.html",
        "Score over time": "model-metrics",
        "Leaderboard": "artifacts/leaderboard.csv",
        "Model": "artifacts/model",
    }
    run = f"#/experiments/{experiment_id}/runs/{run_id}"
    return " · ".join(f"[{title}]({run}/{page}?{MODE})" for title, page in pages.items())
