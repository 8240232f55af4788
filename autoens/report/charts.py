"""Inline SVG. Positions are percentages, so that a chart fits any width while its text keeps its size."""

import math
from collections.abc import Iterable, Mapping

from autoens.report.markup import NOTHING, Html, joined, tag
from autoens.report.wording import MULTIPLES

ROUND_STEPS = (1, 2, 5, 10)
MOST_STEPS = 6
LABEL_ROOM = 34  # characters along the bottom of a chart on a phone


class Axis:
    """A range that holds every finite value, with a margin on each side as a share of its length."""

    def __init__(self, title: str, values: Iterable[float], margin: float = 0.0, in_percent: bool = False) -> None:
        finite = [float(value) for value in values if math.isfinite(value)] or [0.0]
        low, high = min(finite), max(finite)
        room = (high - low) * margin if high - low > 1e-12 * abs(high) else abs(high) / 100 or 1.0
        self.title, self.low, self.high, self.in_percent = title, low - room, high + room, in_percent

    def place(self, value: float) -> float:
        """From 0 to 100."""
        return 100 * (value - self.low) / (self.high - self.low)

    def ticks(self) -> dict[float, str]:
        rough = (self.high - self.low) / MOST_STEPS
        power = 10.0 ** math.floor(math.log10(rough))
        step = power * next(size for size in ROUND_STEPS if size * power >= rough * (1 - 1e-9))
        counts = range(math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9) + 1)
        return {count * step: self._label(count * step, step) for count in counts}

    def _label(self, value: float, step: float) -> str:
        reach = max(abs(self.low), abs(self.high))
        if not value:
            return "0"
        if not 1e-4 <= reach < 1e12:
            return f"{value:.{math.floor(math.log10(reach)) - math.floor(math.log10(step)) + 1}g}"
        fitting = ((size, suffix) for size, suffix in MULTIPLES if reach >= 5 * size and step >= size / 10)
        size, suffix = (0.01, "%") if self.in_percent else next(fitting, (1.0, ""))
        decimals = max(0, -math.floor(math.log10(step / size) + 1e-9))
        return f"{value / size:,.{decimals}f}{suffix}"


def _at(place: float) -> str:
    return f"{place:.2f}%"


class Plot:
    """Marks on two axes. Each `style` is a class of the stylesheet."""

    def __init__(self, x: Axis, y: Axis) -> None:
        self.x, self.y = x, y
        self._marks: list[Html] = []

    def _places(self, xs: Iterable[float], ys: Iterable[float]) -> list[tuple[float, float]]:
        points = zip(xs, ys, strict=True)
        return [(self.x.place(x), 100 - self.y.place(y)) for x, y in points if math.isfinite(x) and math.isfinite(y)]

    def _shape(self, selector: str, xs: Iterable[float], ys: Iterable[float]) -> None:
        shape = tag(selector, points=" ".join(f"{x:.2f},{y:.2f}" for x, y in self._places(xs, ys)))
        self._marks.append(tag("svg", shape, viewBox="0 0 100 100", preserveAspectRatio="none"))

    def line(self, xs: Iterable[float], ys: Iterable[float], style: str = "curve") -> None:
        self._shape(f"polyline.{style}", xs, ys)

    def area(self, xs: Iterable[float], ys: Iterable[float], style: str = "band") -> None:
        self._shape(f"polygon.{style}", xs, ys)

    def dots(self, xs: Iterable[float], ys: Iterable[float], style: str = "dot") -> None:
        circles = (tag("circle", cx=_at(x), cy=_at(y), r="3.5") for x, y in self._places(xs, ys))
        self._marks.append(tag(f"g.{style}", *circles))

    def drawn(self, key: Mapping[str, str]) -> Html:
        """`key` says what each style stands for."""
        across, up = self.x.ticks(), self.y.ticks()
        every = math.ceil(sum(len(label) + 1 for label in across.values()) / LABEL_ROOM)
        frame = [tag("line.rule", x2="100%", y1="100%", y2="100%")]
        for value, label in up.items():
            y = _at(100 - self.y.place(value))
            frame += [tag("line.rule", x2="100%", y1=y, y2=y), tag("text.up", label, x=-8, y=y, dy=4)]
        for value, label in list(across.items())[::every]:
            frame.append(tag("text.across", label, x=_at(self.x.place(value)), y="100%", dy=18))
        picture = tag("svg", *frame, *self._marks, role="img", aria_label=f"{self.y.title} against {self.x.title}")
        gutter = max(map(len, up.values())) + 2.5
        return joined(
            [
                tag("p.axis", self.y.title),
                tag("div.plot", picture, style=f"padding-left:{gutter}ch"),
                tag("p.axis.bottom", self.x.title),
                tag("p.key", *(tag("span", tag(f"i.{style}"), meaning) for style, meaning in key.items())),
            ]
        )


def bar(axis: Axis, start: float, end: float, doubt: tuple[float, float] | None = None, style: str = "bar") -> Html:
    """A bar for a table's row, with a whisker over the range of doubt."""
    if not math.isfinite(start + end):
        return NOTHING
    left, right = sorted((axis.place(start), axis.place(end)))
    marks = [tag(f"rect.{style}", x=_at(left), width=_at(right - left), y="15%", height="70%", rx=2)]
    marks.append(tag("line.origin", x1=_at(axis.place(start)), x2=_at(axis.place(start)), y2="100%"))
    if doubt is not None and math.isfinite(sum(doubt)):
        low, high = (_at(axis.place(bound)) for bound in doubt)
        marks.append(tag("line.whisker", x1=low, x2=high, y1="50%", y2="50%"))
        marks += [tag("line.whisker", x1=bound, x2=bound, y1="30%", y2="70%") for bound in (low, high)]
    return tag("svg.track", *marks, aria_hidden="true")
