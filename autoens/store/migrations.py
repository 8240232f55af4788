"""Brings the stored objects of an earlier format up to date, so that they predict as they did."""

from __future__ import annotations

from typing import Any


def upgraded(kind: str, fields: dict[str, Any], version: int) -> dict[str, Any]:
    """One object's fields, still in the archive's own JSON form."""
    if version >= 3:
        return fields
    if kind == "ignored_column" and fields["reason"] == "a row id":  # foreign estimators were fitted on zeros there
        return fields | {"withheld": True}
    if kind == "number_column":  # cells such as <0.5 were learned from as missing
        notation = (fields["notation"] or {"fields": {}})["fields"]
        return fields | {"notation": {"kind": "notation", "fields": notation | {"bounds": False, "signs": None}}}
    return fields
