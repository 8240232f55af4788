"""HTML from plain calls: all text is escaped unless it was built here. A template engine would slow every fit."""

import re
from collections.abc import Iterable
from html import escape

# Control characters, marks that reverse the text after them, and surrogates, which UTF-8 cannot hold.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Html(str):
    """Markup that is safe as it stands. Any operation on it gives a plain string, which is escaped again."""


NOTHING = Html()


def _escaped(text: str) -> str:
    return text if isinstance(text, Html) else escape(UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text))


def joined(parts: Iterable[str]) -> Html:
    return Html("".join(map(_escaped, parts)))


def tag(selector: str, /, *children: str, **attributes: str | int) -> Html:
    """`tag("p.note", "text", aria_label="x")`: classes follow dots, and underscores become hyphens."""
    name, *styles = selector.split(".")
    if styles:
        attributes["class"] = " ".join(styles)
    spelled = "".join(f' {key.replace("_", "-")}="{_escaped(str(value))}"' for key, value in attributes.items())
    return Html(f"<{name}{spelled}>{joined(children)}</{name}>")
