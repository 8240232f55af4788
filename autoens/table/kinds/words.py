"""The words of free text."""

import re

# Scripts written without spaces give a token per character, so that their pairs stand in for words.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
TOKEN = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
ASCII_TOKEN = re.compile(r"[a-z0-9]+")
CHARACTERS_READ = 4000  # of each cell


def tokens(folded: str) -> list[str]:
    """The words of a cell whose case has been folded."""
    return (ASCII_TOKEN if folded.isascii() else TOKEN).findall(folded, 0, CHARACTERS_READ)
