"""The pieces that the report is laid out with."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from autoens.report.markup import NOTHING, Html, joined, tag


def section(title: str, *panels: Html) -> Html:
    """Nothing, if no panel has anything to show."""
    return tag("section", tag("h2", title), tag("div.panels", *panels)) if any(panels) else NOTHING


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


def heat_table(corner: str, names: Sequence[str], cells: Iterable[Iterable[tuple[float, str]]], numbered: bool) -> Html:
    """A square of (strength from 0 to 1, text). Where names would not fit above the columns, numbers stand in."""
    numbers = [str(place + 1) for place in range(len(names))]
    head = tag("tr", tag("th", corner), *(tag("th", title, scope="col") for title in (numbers if numbered else names)))
    rows = (
        tag(
            "tr",
            tag("th", joined([tag("span.number", number), name]) if numbered else name, scope="row"),
            *(tag("td", text, style=f"--heat:{strength:.2f}") for strength, text in row),
        )
        for number, name, row in zip(numbers, names, cells, strict=True)
    )
    return tag("table.heat.dense" if numbered else "table.heat", tag("thead", head), tag("tbody", *rows))
