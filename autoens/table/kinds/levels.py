"""The levels of a category: which spellings are one level, and which only look alike."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from autoens.table.values import BLANKS, Values, distinct, fold, tidy

MIDNIGHT = " 00:00:00"
DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]{0,14})[.,][0-9]+")
SLIP_SHARE = 0.03  # of a word's cells, below which another spelling of it is a slip of the hand
SHORTEST_WORD = 3  # in shorter text, such as Mb and MB, letter case often carries the meaning
INITIALS = ({"y", "n"}, {"m", "f"}, {"t", "f"})  # of words, so their case carries none


def spelling(cell: Any) -> str:
    """A value as the name of a level. Values that a reader can tell apart have different names. Missing is ""."""
    if isinstance(cell, str):
        text = tidy(cell)
        return "" if text in BLANKS else text.removesuffix(MIDNIGHT)
    return repr(cell) if isinstance(cell, float) and cell % 1 > 0 else loose_spelling(cell)


def loose_spelling(cell: Any) -> str:
    """What survives any program and typist: 1, 1.0 and " 1" share it, and so do Yes and YES. Missing is ""."""
    if isinstance(cell, str):
        text = fold(cell)
        if not DECIMAL.fullmatch(text):
            return "" if text in BLANKS else text.removesuffix(MIDNIGHT)
        cell = float(text.replace(",", "."))
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else f"{cell:.7g}"
    if isinstance(cell, np.datetime64):
        return np.datetime_as_string(cell, "s").replace("T", " ").removesuffix(MIDNIGHT)
    return str(cell).casefold()


class LevelIndex:
    """Finds a value among levels: by its spelling, or failing that by what another program or typist made of it."""

    def __init__(self, levels: Sequence[str]) -> None:
        self.exact = {name: at for at, name in enumerate(levels)}
        loose = {loose_spelling(name): at for name, at in reversed(self.exact.items())}  # the earliest wins
        aliases = {name.lstrip("0") or "0": at for name, at in loose.items() if name[:1] == "0" and name.isdecimal()}
        for word, digit in (("true", "1"), ("false", "0")):
            aliases |= {other: loose[name] for name, other in ((word, digit), (digit, word)) if name in loose}
        self.loose = aliases | loose

    def find(self, cell: Any) -> int | None:
        """The position of the cell's level, or None if it has none."""
        if (found := self.exact.get(cell if type(cell) is str and cell in self.exact else spelling(cell))) is not None:
            return found
        name = loose_spelling(cell)
        return self.loose.get(name, self.loose.get(name.removesuffix(".")) if name[-2:-1].isalpha() else None)


def count_spellings(values: Values) -> Counter[str]:
    """How many cells have each spelling."""
    found, codes = distinct(values)
    counts: Counter[str] = Counter()
    for cell, count in zip(found, np.bincount(codes).tolist(), strict=True):
        counts[spelling(cell)] += count
    return counts


def slips(counts: Counter[str]) -> dict[str, str]:
    """The spellings that are plainly another one mistyped, in letter case or by a full stop, each with that one."""
    groups: dict[str, list[str]] = {}
    for name in counts:
        groups.setdefault(name.casefold(), []).append(name)
    rivals = [sorted(names, key=lambda name: (-counts[name], name)) for names in groups.values() if len(names) > 1]
    found = {name: names[0] for names in _mistyped(rivals, counts, set(groups) - {""}) for name in names[1:]}
    for name in counts:
        if name.endswith(".") and name[-2:-1].isalpha() and _is_rare(counts[name], counts[name[:-1]]):
            found[name] = found.get(name[:-1], name[:-1])
    return found


def _is_rare(count: int, usual: int) -> bool:
    return count < SLIP_SHARE * usual or count == 1 < usual


def _is_irregular(name: str) -> bool:
    return name not in (name.lower(), name.upper(), name.title(), name.capitalize())


def _mistyped(rivals: list[list[str]], counts: Counter[str], folded: set[str]) -> list[list[str]]:
    """Of the groups of spellings that differ only in case, the commonest first, those that mean one thing."""
    if not rivals or folded in INITIALS:
        return rivals
    coded = sum(map(_is_irregular, counts)) > len(counts) / 2  # such as keys in base 64
    words, rare, deliberate = list[list[str]](), list[list[str]](), list[list[str]]()
    for names in rivals:
        letters = [letter for letter in names[0].casefold() if letter.isalpha()]
        if (len(set(letters)) == 1 < len(letters)) or sum(map(_is_irregular, names)) > 1:  # genotypes: AA, Aa, AaBb
            deliberate.append(names)
        elif len(letters) >= SHORTEST_WORD and not coded:
            words.append(names)
        else:
            (rare if _is_rare(counts[names[1]], counts[names[0]]) else deliberate).append(names)
    # Where whole words come in any case, so do the short ones: yes and Yes show that no and No are one.
    return rivals if len(words) >= max(len(deliberate), 1) else words if deliberate else words + rare
