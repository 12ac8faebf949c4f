"""Charts, drawn on the server as SVG. Each function returns HTML for a template to print.

Across the page, positions are percentages, so that a chart fits any width and its text keeps its
size. Colours come from charts.css. The same numbers are always given as text, too.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.template.loader import render_to_string
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

Show = Callable[[Any], str]

_TOP, _BOTTOM = 10, 190  # of the plot, in pixels
_MOST_LABELS = 6


@dataclass(frozen=True)
class Series:
    name: str
    values: Sequence[float | None]  # one for each label; None leaves a gap
    links: Sequence[str] = ()  # where each bar leads


@dataclass(frozen=True)
class Interval:
    label: str
    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class Scale:
    """Round ticks that span the values and zero."""

    ticks: list[float]

    @classmethod
    def over(cls, values: Iterable[float], *, whole: bool = False) -> "Scale":
        known = [0, *(value for value in values if math.isfinite(value))]
        low, high = min(known), max(known)
        rough = max((high - low) / 4 or 1, whole)
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        first = math.floor(low / step)
        return cls([n * step for n in range(first, max(math.ceil(high / step), first + 1) + 1)])

    def share(self, value: float) -> float:
        return min(1, max(0, (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])))

    def y(self, value: float) -> float:
        return round(_BOTTOM - self.share(value) * (_BOTTOM - _TOP), 1)


def number(value: float) -> str:
    return f"{value:,.2f}".rstrip("0").rstrip(".")


def short(amount: Decimal | float) -> str:
    """For an axis, as in 1.5m."""
    for size, letter in ((10**9, "bn"), (10**6, "m"), (10**3, "k")):
        if abs(float(amount)) >= size:
            return f"{number(float(amount / size))}{letter}"
    return number(float(amount))


def bar_chart(
    title: str,
    labels: Sequence[str],
    series: Sequence[Series],
    *,
    show: Show = number,
    tick: Show | None = None,
    table: bool = True,
    most_labels: int = _MOST_LABELS,
) -> SafeString:
    """Stacks the series. `show` writes a value, and `tick` writes it shorter, for the axis."""
    bars, width = [], 100 / max(len(labels), 1)
    for column in range(len(labels)):
        ends = {True: 0.0, False: 0.0}
        for index, one in enumerate(series):
            if value := one.values[column]:
                bars.append((column, index, ends[value > 0], ends[value > 0] + value))
                ends[value > 0] += value
    scale = Scale.over((end for *_, end in bars), whole=_all_whole(series))
    marks = []
    for column, index, start, end in bars:
        one, (top, bottom) = series[index], sorted((scale.y(start), scale.y(end)))
        bar = _tag(
            "rect",
            _tag("title", f"{labels[column]}, {one.name}: {show(one.values[column])}"),
            css=f"cf-series-{index % 4}",
            x=_percent((column + 0.15) * width),
            width=_percent(0.7 * width),
            y=top,
            height=round(max(bottom - top, 1), 1),
        )
        # Keyboards reach the same links through the table.
        marks.append(_tag("a", bar, href=one.links[column], tabindex=-1) if one.links else bar)
    return _plot(title, labels, series, scale, marks, show, tick, table, most_labels)


def line_chart(
    title: str,
    labels: Sequence[str],
    series: Sequence[Series],
    *,
    show: Show = number,
    tick: Show | None = None,
    table: bool = True,
    divide: tuple[int, str] | None = None,
) -> SafeString:
    """`divide` draws a named upright line just before the label with that index."""
    values = (value for one in series for value in one.values if value is not None)
    scale, width = Scale.over(values, whole=_all_whole(series)), 100 / max(len(labels), 1)
    marks = []
    if divide:
        x = _percent(divide[0] * width)
        marks.append(_tag("line", css="cf-divide", x1=x, x2=x, y1=0, y2=_BOTTOM))
        marks.append(_tag("text", divide[1], css="cf-end", x=x, dx=-6, y=_TOP - 4))
    for index, one in enumerate(series):
        css, before = f"cf-series-{index % 4}", None
        for column, value in enumerate(one.values):
            if value is None:
                before = None
                continue
            x, y = _percent((column + 0.5) * width), scale.y(value)
            if before:
                marks.append(_tag("line", css=css, x1=before[0], y1=before[1], x2=x, y2=y))
            tip = _tag("title", f"{labels[column]}, {one.name}: {show(value)}")
            marks.append(_tag("circle", tip, css=css, cx=x, cy=y, r=3))
            before = x, y
    return _plot(title, labels, series, scale, marks, show, tick, table)


def interval_chart(title: str, rows: Sequence[Interval], *, show: Show = number) -> SafeString:
    """Estimates with their intervals, on one scale, against a line at zero."""
    scale = Scale.over(end for row in rows for end in (row.low, row.high))

    def x(value: float) -> str:
        return _percent(scale.share(value) * 100)

    bottom, marks, sentences = 44 * len(rows) + 4, [], []
    for value in scale.ticks:
        edge = {scale.ticks[0]: "cf-start", scale.ticks[-1]: "cf-end"}.get(value, "cf-middle")
        marks.append(_tag("text", show(value), css=edge, x=x(value), y=bottom + 16))
    marks.append(_tag("line", css="cf-axis", x1=0, x2="100%", y1=bottom, y2=bottom))
    for index, row in enumerate(rows):
        y, css = 44 * index + 32, f"cf-series-{index % 4} cf-solid"
        sentences.append(f"{row.label}: {show(row.estimate)} ({show(row.low)} to {show(row.high)})")
        marks += [
            _tag("text", sentences[-1], css="cf-said", x=0, y=y - 18),
            _tag("line", css="cf-divide", x1=x(0), x2=x(0), y1=y - 12, y2=y + 16),
            _tag("line", css=css, x1=x(row.low), x2=x(row.high), y1=y, y2=y),
            _tag("circle", css=css, cx=x(row.estimate), cy=y, r=5),
        ]
    return _figure(f"{title}. {'. '.join(sentences)}", marks, bottom + 22)


def share_bar(parts: Sequence[float], whole: float) -> SafeString:
    """A thin bar that `parts` fill in turn. It only illustrates, so print the numbers beside it."""
    marks, start = [_tag("rect", css="cf-track", width="100%", height="100%")], 0.0
    for index, part in enumerate(parts):
        width = max(0, min(100 - start, 100 * part / whole)) if whole > 0 else 0
        css = f"cf-series-{index % 4}"
        marks.append(_tag("rect", css=css, x=_percent(start), width=_percent(width), height="100%"))
        start += width
    return _tag("svg", _joined(marks), css="cf-share", aria_hidden="true")


def _plot(
    title: str,
    labels: Sequence[str],
    series: Sequence[Series],
    scale: Scale,
    marks: list[SafeString],
    show: Show,
    tick: Show | None,
    table: bool,
    most_labels: int = _MOST_LABELS,
) -> SafeString:
    frame = []
    for value in scale.ticks:
        y, css = scale.y(value), "cf-gridline" if value else "cf-axis"
        frame.append(_tag("line", css=css, x1=0, x2="100%", y1=y, y2=y))
        frame.append(_tag("text", (tick or show)(value), css="cf-end", x=-8, y=y, dy=4))
    columns = range(len(labels) - 1, -1, -max(1, math.ceil(len(labels) / most_labels)))
    for count, column in enumerate(columns):
        x, css = (
            _percent((column + 0.5) * 100 / len(labels)),
            "cf-middle" + " cf-spare" * (count % 2),
        )
        frame.append(_tag("text", labels[column], css=css, x=x, y=_BOTTOM + 18))
    rows = [
        (label, [_cell(one, column, show) for one in series]) for column, label in enumerate(labels)
    ]
    return _figure(title, frame + marks, _BOTTOM + 24, series=series, rows=rows if table else None)


def _cell(series: Series, column: int, show: Show) -> tuple[str, str]:
    value = series.values[column]
    return "" if value is None else show(value), series.links[column] if series.links else ""


def _figure(title: str, marks: list[SafeString], height: int, **more: Any) -> SafeString:
    drawn = _joined(marks)
    # A screen reader skips whatever is inside an image, links included.
    role = "group" if "<a " in drawn else "img"
    svg = _tag("svg", drawn, height=height, role=role, aria_label=title)
    return render_to_string("counterfoil/chart.html", {"title": title, "svg": svg, **more})


def _all_whole(series: Sequence[Series]) -> bool:
    return all(value is None or isinstance(value, int) for one in series for value in one.values)


def _percent(share: float) -> str:
    return f"{share:.2f}%"


def _joined(marks: Iterable[SafeString]) -> SafeString:
    return format_html_join("", "{}", ((mark,) for mark in marks))


def _tag(name: str, content: str = "", **attributes: object) -> SafeString:
    pairs = (("class" if k == "css" else k.replace("_", "-"), v) for k, v in attributes.items())
    return format_html("<{0}{1}>{2}</{0}>", name, format_html_join("", ' {}="{}"', pairs), content)
