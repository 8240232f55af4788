"""The files that make a saved model an MLflow model. They are plain text, so writing them needs no MLflow."""

from __future__ import annotations

import json
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from autoens.plugin import Predictor

ARCHIVE = "model.autoens"
LOADER = "autoens_plugins.mlflow.pyfunc"
TYPES = {"b": "boolean", "i": "long", "u": "long", "f": "double"}
LEVEL = {"name": "level", "type": "double", "default": 0.0, "shape": None}


def inputs_of(predictor: Predictor) -> list[tuple[str | None, str]]:
    """The names and kinds of the columns to ask for. A signature's names are text, so other columns go by position."""
    kinds = predictor.kinds
    if all(isinstance(name, str) for name in kinds):
        return [(name, kinds[name]) for name in predictor.required_columns]
    return [(None, kind) for kind in kinds.values()]


def outputs_of(predictor: Predictor) -> dict[str, str]:
    """The names and MLflow types of the columns of its predictions."""
    none = np.empty((0, predictor.objective.width))
    columns = predictor.objective.columns(none, none)
    return {name: TYPES.get(column.dtype.kind, "string") for name, column in columns.items()}


@cache
def requirements() -> dict[str, str]:
    """The installed versions of autoens and of what it depends on."""
    from importlib import metadata

    needed = [line for line in metadata.requires("autoens") or [] if "extra ==" not in line]
    versions = {}
    for name in ["autoens", *(re.split(r"[^\w.-]", line)[0] for line in needed)]:
        with suppress(metadata.PackageNotFoundError):  # meant for another platform
            versions[name] = metadata.version(name)
    return versions


def describe(folder: Path, inputs: list[tuple[str | None, str]], outputs: dict[str, str], needs_trust: bool) -> None:
    """Complete a folder that holds the archive."""
    python = ".".join(map(str, sys.version_info[:3]))
    flavour = {
        "loader_module": LOADER,
        "data": ARCHIVE,
        "python_version": python,
        "env": {"virtualenv": "python_env.yaml", "conda": "conda.yaml"},
        "config": {"trust": needs_trust},
    }
    signature = {
        # MLflow would refuse whole numbers for a "double", and codes or categoricals for a "string".
        # The model knows each column's kind, and checks the values itself.
        "inputs": [{"type": "any", "name": name, "required": True} for name, _ in inputs],
        "outputs": [{"type": kind, "name": name, "required": True} for name, kind in outputs.items()],
        "params": [LEVEL],
    }
    if any(name is None for name, _ in inputs):  # MLflow would keep the first columns of a wider table in silence
        del signature["inputs"]
    model = {
        "flavors": {"python_function": flavour},
        "signature": {part: json.dumps(columns) for part, columns in signature.items()},
        "metadata": {"column_kinds": json.dumps([kind for _, kind in inputs])},
        "mlflow_version": requirements()["mlflow"],
        "model_size_bytes": (folder / ARCHIVE).stat().st_size,
    }
    pins = [f"{name}=={version}" for name, version in requirements().items()]
    as_yaml = {
        "MLmodel": model,
        "python_env.yaml": {"python": python, "build_dependencies": ["pip"], "dependencies": ["-r requirements.txt"]},
        "conda.yaml": {"channels": ["conda-forge"], "dependencies": [f"python={python}", "pip", {"pip": pins}]},
    }
    for name, content in as_yaml.items():
        (folder / name).write_text(json.dumps(content, indent=2) + "\n")  # JSON is YAML
    (folder / "requirements.txt").write_text("\n".join(pins) + "\n")
