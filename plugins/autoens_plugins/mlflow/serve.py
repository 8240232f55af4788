"""`autoens serve`: a model file behind MLflow's scoring server."""

from __future__ import annotations

import shutil
import sys
import tempfile
from pathlib import Path

import autoens
from autoens_plugins.mlflow.model_folder import ARCHIVE, describe, inputs_of, outputs_of
from autoens_plugins.mlflow.server import run_server


def serve_model(model: Path, host: str, port: int, trust: bool) -> None:
    def announce(address: str) -> None:
        print(f"Serving {model} at {address}/invocations (Ctrl-C stops it)", file=sys.stderr)

    with tempfile.TemporaryDirectory(prefix="autoens-model-") as folder:
        _package(model, Path(folder), trust)
        run_server(["models", "serve", "--model-uri", folder, "--env-manager", "local"], host, port, announce)


def _package(model: Path, folder: Path, trust: bool) -> None:
    predictor = autoens.load(model, trust=trust)
    shutil.copyfile(model, folder / ARCHIVE)
    describe(folder, inputs_of(predictor), outputs_of(predictor), predictor.needs_trust)
