"""Small charts as inline SVG, for Python and, as `charts.line(...)`, for templates.

Marks are placed in percent of the plot, so a chart fills any width while its text keeps its size.
Values that are missing or infinite are left out. `title` is what a screen reader says.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from markupsafe import Markup, escape

from crimeforecast.report import formats

Format = Callable[[float], str]
Series = Mapping[str, tuple[Iterable[Any], Iterable[Any]]]  # a name, and its x and y values
STYLES = 6  # .s0 to .s5 in the style sheet; lines differ in dash as well as in colour


def plain(value: float) -> str:
    """An axis label: the number with no more decimals than it needs."""
    return f"{round(value, 8):z,.10g}".replace("-", "−")


def percent(value: float) -> str:
    return f"{plain(100 * value)}%"


def share(value: float) -> str:
    return formats.percent(value, 1)


def gain(value: float) -> str:
    return formats.change(value, 1)


def line(series: Series, title: str, **options: Any) -> Markup:
    """A line for each series. The x values may be dates. The options are those of `_plot`."""
    return _plot(series, title, joined=True, **options)


def scatter(series: Series, title: str, **options: Any) -> Markup:
    return _plot(series, title, joined=False, **options)


def bars(
    rows: Iterable[Sequence[Any]], title: str, text: Format = formats.significant, highlight: Any = None
) -> Markup:
    """A horizontal bar for each (label, value). With `highlight`, the bars of other labels are grey."""

    def mark(axis: _Axis, value: float) -> str:
        left, right = sorted([axis.at(0), axis.at(value)])
        return f'<rect x="{left}%" width="{right - left:.2f}%" y="4" height="14"/>'

    return _rows(rows, title, mark, text, highlight, tick=None)


def intervals(
    rows: Iterable[Sequence[Any]],
    title: str,
    text: Format = formats.significant,
    highlight: Any = None,
    tick: Format = plain,
) -> Markup:
    """A dot on a line for each (label, estimate, lower, upper), with a vertical line at zero."""

    def mark(axis: _Axis, estimate: float, lower: float, upper: float) -> str:
        return f'{_interval_line(axis, lower, upper)}<circle cx="{axis.at(estimate)}%" cy="11" r="4.5"/>'

    return _rows(rows, title, mark, text, highlight, tick)


def boxes(rows: Iterable[Sequence[Any]], title: str, text: Format = formats.significant) -> Markup:
    """A box plot for each (label, low whisker, first quartile, median, third quartile, high whisker)."""

    def mark(axis: _Axis, median: float, low: float, first: float, third: float, high: float) -> str:
        return (
            f'{_interval_line(axis, low, high)}<rect class="box" x="{axis.at(first)}%" '
            f'width="{axis.at(third) - axis.at(first):.2f}%" y="4" height="14"/>'
            f'<line x1="{axis.at(median)}%" x2="{axis.at(median)}%" y1="3" y2="19"/>'
        )

    median_first = [
        (label, median, low, first, third, high) for label, low, first, median, third, high in rows
    ]
    return _rows(median_first, title, mark, text, highlight=None, tick=plain)


@dataclass(frozen=True)
class _Axis:
    """An axis from `low` to `high`, with a label for each tick."""

    low: float
    high: float
    ticks: dict[float, str]

    def at(self, value: float) -> float:
        """A value's position along the axis, in percent."""
        return round(100 * (value - self.low) / (self.high - self.low), 2)


def _number_axis(values: Sequence[float], text: Format) -> _Axis:
    low, high = min(values), max(values)
    high = high if high > low else low + 1
    power = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(power * size for size in (1, 2, 5, 10) if (high - low) / (power * size) <= 5 + 1e-9)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    last = max(last, first + 1)
    return _Axis(first * step, last * step, {i * step: text(i * step) for i in range(first, last + 1)})


def _date_axis(days: Sequence[float]) -> _Axis:
    dates = [date.fromordinal(int(ordinal)) for ordinal in sorted(set(days))]
    label = formats.day
    if len(new_years := [day for day in dates if day.month == day.day == 1]) > 2:
        dates = new_years
    if all(day.day == 1 for day in dates):
        pattern = "%Y" if all(day.month == 1 for day in dates) else "%b %Y"
        label = lambda value: value.strftime(pattern)  # noqa: E731
    shown = dates[:: math.ceil(len(dates) / (3 if label is formats.day else 5))]
    margin = max(1, (max(days) - min(days)) / 25)
    return _Axis(min(days) - margin, max(days) + margin, {day.toordinal(): label(day) for day in shown})


def _finite(*values: Any) -> bool:
    return all(value is not None and math.isfinite(value) for value in values)


def _plot(
    series: Series,
    title: str,
    joined: bool,
    x_label: str = "",
    y_label: str = "",
    x_tick: Format = plain,
    y_tick: Format = plain,
    diagonal: bool = False,
    reference: float | None = 0,
) -> Markup:
    """`diagonal` draws y = x on equal axes. The y axis reaches `reference`, unless that is None."""
    pairs = {name: list(zip(xs, ys, strict=True)) for name, (xs, ys) in series.items()}
    dated = any(isinstance(x, date) for points in pairs.values() for x, _ in points)
    if dated:
        pairs = {name: [(x.toordinal(), y) for x, y in points] for name, points in pairs.items()}
    pairs = {name: [point for point in points if _finite(*point)] for name, points in pairs.items()}
    xs = [x for points in pairs.values() for x, _ in points]
    if not xs:
        return Markup("")
    ys = [y for points in pairs.values() for _, y in points] + ([] if reference is None else [reference])
    across = _date_axis(xs) if dated else _number_axis(xs + ys if diagonal else xs, x_tick)
    up = _number_axis(xs + ys if diagonal else ys, y_tick)

    parts = []
    for value, text in up.ticks.items():
        y = f"{100 - up.at(value):.2f}%"
        parts.append(
            f'<line class="{"base" if value == reference else "grid"}" x2="100%" y1="{y}" y2="{y}"/>'
        )
        parts.append(f'<text x="-6" y="{y}" dy="4" text-anchor="end">{escape(text)}</text>')
    parts += [
        f'<text x="{across.at(value)}%" y="100%" dy="17" text-anchor="middle">{escape(text)}</text>'
        for value, text in across.ticks.items()
    ]
    if diagonal:
        parts.append('<line class="base" stroke-dasharray="4 3" x2="100%" y1="100%" y2="0"/>')
    for style, points in reversed(list(enumerate(pairs.values()))):
        placed = [(across.at(x), round(100 - up.at(y), 2)) for x, y in points]
        parts.append(f'<g class="s{style % STYLES}">{_marks(placed, joined)}</g>')
    legend = "".join(
        f'<span><svg class="s{style % STYLES}" width="22" height="10">'
        + ('<polyline points="0,5 22,5"/>' if joined else '<circle cx="14" cy="5" r="4"/>')
        + f"</svg>{escape(name)}</span>"
        for style, name in enumerate(pairs if len(pairs) > 1 else ())
    )
    return Markup(
        f'<div class="chart"><div class="key">{legend}</div><div class="y-label">{escape(y_label)}</div>'
        f'<svg class="plot" role="img" aria-label="{escape(title)}">{"".join(parts)}</svg>'
        f'<div class="x-label">{escape(x_label)}</div></div>'
    )


def _marks(points: list[tuple[float, float]], joined: bool) -> str:
    few = len(points) <= (16 if joined else 24)
    dots = "".join(f'<circle cx="{x}%" cy="{y}%" r="{3.5 if few else 2}"/>' for x, y in points)
    if not joined:
        return dots if few else f'<g fill-opacity=".5">{dots}</g>'
    path = " ".join(f"{x},{y}" for x, y in points)
    stretched = f'<svg viewBox="0 0 100 100" preserveAspectRatio="none"><polyline points="{path}"/></svg>'
    return stretched + (dots if few else "")


def _interval_line(axis: _Axis, lower: float, upper: float) -> str:
    return (
        f'<line x1="{axis.at(lower)}%" x2="{axis.at(upper)}%" y1="11" y2="11"/>'
        if _finite(lower, upper)
        else ""
    )


def _rows(
    rows: Iterable[Sequence[Any]],
    title: str,
    mark: Callable[..., str],
    text: Format,
    highlight: Any,
    tick: Format | None,
) -> Markup:
    """A label, a mark and the first value as text, for each row, on one shared axis."""
    known = [row for row in rows if _finite(row[1])]
    if not known:
        return Markup("")
    values = [0, *(value for row in known for value in row[1:] if _finite(value))]
    axis = _number_axis(values, tick or plain)
    if not tick and max(values) > min(values):
        axis = _Axis(min(values), max(values), {})
    base = f'<line class="base" x1="{axis.at(0)}%" x2="{axis.at(0)}%" y1="-1" y2="23"/>'
    parts = [
        f'<span>{escape(label)}</span><svg class="{"s0" if highlight in (None, label) else "s1"}">'
        f"{base}{mark(axis, *numbers)}</svg><b>{escape(text(numbers[0]))}</b>"
        for label, *numbers in known
    ]
    if tick:
        labels = "".join(
            f'<text x="{axis.at(value)}%" y="15" text-anchor="middle">{escape(label)}</text>'
            for value, label in axis.ticks.items()
            if len(axis.ticks) < 5 or round(value * (len(axis.ticks) - 1) / (axis.high - axis.low)) % 2 == 0
        )
        parts.append(f"<span></span><svg>{labels}</svg><b></b>")
    return Markup(f'<div class="chart rows" role="group" aria-label="{escape(title)}">{"".join(parts)}</div>')
