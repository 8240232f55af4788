"""The loader that a logged model names. MLflow imports it to load the model."""

import warnings
from typing import Any

import pandas as pd
from mlflow import MlflowException

import autoens


class ServedModel:
    def __init__(self, predictor: autoens.Predictor) -> None:
        self.predictor = predictor

    def get_raw_model(self) -> autoens.Predictor:
        return self.predictor

    def predict(self, rows: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        if isinstance(rows, pd.DataFrame) and len(rows) == 1 and any(map(pd.api.types.is_list_like, rows.iloc[0])):
            rows = rows.iloc[0].to_dict()  # MLflow wraps a dict of columns of text into one row
        try:
            frame, notes = self.predictor.answer(rows, (params or {}).get("level") or None)
        except autoens.AutoEnsError as error:  # the server passes on the message of no other kind of error
            raise MlflowException.invalid_parameter_value(str(error)) from error
        for note in notes:
            warnings.warn(note, autoens.AutoEnsWarning, stacklevel=2)
        return frame


def _load_pyfunc(path: str, model_config: dict[str, Any]) -> ServedModel:
    return ServedModel(autoens.load(path, trust=model_config["trust"]))
