"""`autoens ui`: MLflow's UI on the store that fits write to, opened at the latest fit's experiment."""

import json
import sys
import urllib.request
import webbrowser
from typing import Any

from autoens.plugin import AutoEnsError
from autoens_plugins.mlflow import views
from autoens_plugins.mlflow.database import refuse_to_migrate
from autoens_plugins.mlflow.destination import Destination, callers_destination
from autoens_plugins.mlflow.server import LOOPBACK, run_server


def show_runs(port: int) -> None:
    destination = callers_destination()
    _require_store(destination)
    run_server(["server", "--backend-store-uri", destination.uri, "--workers", "1"], LOOPBACK, port, _announce)


def _require_store(destination: Destination) -> None:
    if destination.uri.startswith(("http", "databricks")):
        raise AutoEnsError(f"MLFLOW_TRACKING_URI sends runs to {destination}, which has a UI of its own")
    if (file := destination.sqlite_file) and not file.is_file():
        raise AutoEnsError(f"no runs here: {file} does not exist; `autoens fit` makes it")
    try:
        if destination.is_database:
            refuse_to_migrate(destination.uri)
    except Exception as error:  # each kind of database has errors of its own
        raise AutoEnsError(
            f"cannot show {destination}: {' '.join(str(getattr(error, 'orig', error)).split())}"
        ) from error


def _announce(address: str) -> None:
    link = f"{address}/{_landing_page(address)}"
    print(f"Runs are at {link} (Ctrl-C stops the UI)", file=sys.stderr)
    if sys.stderr.isatty():
        webbrowser.open(link)


def _landing_page(address: str) -> str:
    experiments = _search(address, "experiments", max_results=1000)
    tags = {found["experiment_id"]: [tag["key"] for tag in found.get("tags", [])] for found in experiments}
    fits = _search(address, "runs", experiment_ids=list(tags), filter=views.FITS_ONLY, max_results=1)
    latest = fits[0]["info"]["experiment_id"] if fits else "0"
    return views.runs_page(latest, tags.get(latest, []))


def _search(address: str, things: str, **query: object) -> list[dict[str, Any]]:
    """The newest come first."""
    request = urllib.request.Request(
        f"{address}/api/2.0/mlflow/{things}/search", json.dumps(query).encode(), {"Content-Type": "application/json"}
    )
    without_proxies = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with without_proxies.open(request, timeout=60) as response:
        return json.load(response).get(things, [])
