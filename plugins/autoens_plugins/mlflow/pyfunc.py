"""The loader that a logged model names. MLflow imports it to load the model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from mlflow import MlflowException

import autoens

if TYPE_CHECKING:
    import pandas as pd


class ServedModel:
    def __init__(self, predictor: autoens.Predictor) -> None:
        self.predictor = predictor

    def get_raw_model(self) -> autoens.Predictor:
        return self.predictor

    def predict(self, rows: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        try:
            self.predictor.schema.check_readable(rows)
            return self.predictor.predict_frame(rows, level=(params or {}).get("level") or None)
        except autoens.AutoEnsError as error:  # the server passes on the message of no other kind of error
            raise MlflowException.invalid_parameter_value(str(error)) from error


def _load_pyfunc(path: str, model_config: dict[str, Any]) -> ServedModel:
    return ServedModel(autoens.load(path, trust=model_config["trust"]))
