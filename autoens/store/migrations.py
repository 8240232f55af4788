"""Brings the stored objects of an earlier format up to date, so that they predict as they did."""

from typing import Any


def upgraded(kind: str, fields: dict[str, Any], version: int) -> dict[str, Any]:
    """One object's fields, still in the archive's own JSON form."""
    if version >= 3:
        return fields
    if kind == "predictor":
        return _with_objective(fields)
    if kind == "weighted":  # only blends that were never saved had another floor than the usual
        return {name: value for name, value in fields.items() if name != "floor"}
    if kind == "ignored_column" and fields["reason"] == "a row id":  # foreign estimators were fitted on zeros there
        return fields | {"withheld": True}
    if kind == "number_column":  # cells such as <0.5 were learned from as missing
        notation = (fields["notation"] or {"fields": {}})["fields"]
        return fields | {"notation": {"kind": "notation", "fields": notation | {"bounds": False, "signs": None}}}
    return fields


def _with_objective(predictor: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 kept the kind of task and the labels in the target, and the loss only through the metric."""
    target, ensemble = predictor["target"], predictor["ensemble"]
    old = target["fields"]
    objective = {"kind": old["kind"], "fields": {"labels": old["labels"], "dtype": old["dtype"]}}
    if old["kind"] == "regression":
        is_absolute = predictor["summary"]["fields"]["metric"] in ("mae", "mape")
        objective = {"kind": "absolute-error" if is_absolute else "squared-error", "fields": {}}
    return predictor | {
        "target": target | {"fields": {"name": old["name"], "reason": old["reason"], "objective": objective}},
        "ensemble": ensemble | {"fields": ensemble["fields"] | {"objective": objective}},
    }
