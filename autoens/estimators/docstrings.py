"""Decorators that let estimators share documentation, so that each text is written once and `help()` shows it all."""

import inspect
import re
from collections.abc import Callable
from typing import Any

HEADING = re.compile(r"\n\n(\w+)\n-{3,}\n")
ENTRY = re.compile(r"^(\w+) : .*(?:\n    .*)*", re.MULTILINE)  # "name : type", then its indented lines


def _sections(kind: type) -> dict[str, str]:
    """Split a class's own docstring by heading. The text between its first line and first heading is "Description"."""
    opening, *rest = HEADING.split(inspect.cleandoc(kind.__doc__ or ""))
    summary, _, description = opening.partition("\n\n")
    return {"Summary": summary, "Description": description} | dict(zip(rest[::2], rest[1::2], strict=True))


def _entries(docs: list[dict[str, str]], heading: str) -> dict[str, str]:
    """Collect the entries under a heading, by name. Where a name recurs, the first docstring wins."""
    found: dict[str, str] = {}
    for doc in docs:
        for entry in ENTRY.finditer(doc.get(heading, "")):
            found.setdefault(entry[1], entry[0])
    return found


def with_base_docs[Kind: type](kind: Kind) -> Kind:
    """Add to an estimator's docstring the descriptions, Parameters and Attributes of its base classes in autoens.

    The summary line and the Examples stay its own. Parameters are those of its signature, in that order.
    """
    if not kind.__doc__:  # python -OO strips docstrings
        return kind
    docs = [_sections(base) for base in kind.__mro__ if base.__module__.startswith("autoens.")]
    parameters = _entries(docs, "Parameters")
    sections = {
        "Parameters": "\n".join(parameters[name] for name in inspect.signature(kind).parameters if name in parameters),
        "Attributes": "\n".join(_entries(docs, "Attributes").values()),
        "Examples": docs[0].get("Examples"),
    }
    opening = [docs[0]["Summary"], *(doc["Description"] for doc in docs if doc["Description"])]
    headed = [f"{heading}\n{'-' * len(heading)}\n{text}" for heading, text in sections.items() if text]
    kind.__doc__ = "\n\n".join(opening + headed)
    return kind


def documented_as[Method: Callable[..., Any]](source: Callable[..., Any]) -> Callable[[Method], Method]:
    """Give a method the docstring of `source`."""

    def copy(method: Method) -> Method:
        method.__doc__ = source.__doc__
        return method

    return copy
