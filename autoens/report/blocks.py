"""The pieces that the report is laid out with."""

from collections.abc import Iterable, Sequence

from autoens.report.markup import NOTHING, Html, joined, tag
from autoens.report.wording import distinct, short

LONGEST_HEADING, LONGEST_TITLE = 24, 500


def section(title: str, *panels: Html, footnote: str = "") -> Html:
    """Nothing, if no panel has anything to show."""
    whole = tag("section", tag("h2", title), small_print(footnote), tag("div.panels", *panels))
    return whole if any(panels) else NOTHING


def panel(name: str, title: str, reading: str, content: Html, footnote: str = "") -> Html:
    """A chart or a table under its title and the one sentence that reads it."""
    caption = tag("figcaption", tag("h3", title), tag("p.reading", reading))
    return tag(f"figure.{name}", caption, tag("div", content, small_print(footnote)))


def small_print(text: str) -> Html:
    return tag("p.small", text) if text else NOTHING


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Html:
    """The first cell of each row names it."""
    head = tag("tr", *(tag("th", title, scope="col") for title in header))
    body = (tag("tr", tag("th", name, scope="row"), *(tag("td", cell) for cell in cells)) for name, *cells in rows)
    return tag("table.list", tag("thead", head), tag("tbody", *body))


def in_full(shown: str, name: object) -> str:
    """A shortened name, which shows the whole of it on hovering."""
    return shown if shown == str(name) else tag("span", shown, title=short(name, LONGEST_TITLE))


def heat_table(
    corner: str, names: Sequence[str], cells: Iterable[Iterable[tuple[float, str]]], keys: Sequence[str] | None
) -> Html:
    """A square of (strength from 0 to 1, text). Where names would not fit above the columns, `keys` stand in."""
    titles = list(map(in_full, distinct(names, LONGEST_HEADING), names, strict=True))
    head = tag("tr", tag("th", corner), *(tag("th", title, scope="col") for title in keys or titles))
    if keys and keys != titles:
        titles = [joined([tag("span.number", key), title]) for key, title in zip(keys, titles, strict=True)]
    rows = (
        tag("tr", tag("th", title, scope="row"), *(tag("td", text, style=f"--heat:{heat:.2f}") for heat, text in row))
        for title, row in zip(titles, cells, strict=True)
    )
    return tag("table.heat.dense" if keys else "table.heat", tag("thead", head), tag("tbody", *rows))
