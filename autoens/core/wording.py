"""Values, names and counts as a one-line message shows them."""

from typing import Any

import numpy as np

LONGEST_QUOTE = 60


def quoted(cell: object) -> str:
    """A value or name on one line, and short."""
    shown = cell.item() if isinstance(cell, np.number | np.bool_ | np.str_) else cell
    too_long = isinstance(shown, str) and len(shown) > LONGEST_QUOTE
    return repr(f"{str(shown)[: LONGEST_QUOTE - 3]}..." if too_long else shown)


def listed(names: list[Any], most: int = 6) -> str:
    """The first few names, quoted, and a count of the rest."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + rest


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def scored(metric: str, positive: object | None) -> str:
    """A metric's name, with the class that it is about."""
    return metric if positive is None else f"{metric} of {positive}"


def whom(population: str) -> str:
    """The name of a score's population, as it can follow "for"."""
    return f"rows {population}" if population.startswith(("like ", "unlike ")) else population
