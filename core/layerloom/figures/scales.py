"""Where an axis starts and ends, and its ticks. Round ends keep a live plot's axes still."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from layerloom.figures.kinds import Axis, Chart, Series, format_number
from layerloom.runtime.model.source import Array

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_SMALLEST = 1e-20  # that a log scale shows
_USUAL_LETTERS = 16
_DATE_STEPS = [
    (unit, every)
    for unit, counts in {
        "m": (1, 5, 15, 30), "h": (1, 3, 6, 12), "D": (1, 2, 7, 14), "M": (1, 2, 3, 6),
        "Y": (1, 2, 5, 10, 20, 50, 100, 500),
    }.items()
    for every in counts
]  # fmt: skip
_COLUMN_SHARE = 0.85  # of the distance between two


@dataclass(frozen=True)
class Scale:
    """`low` and `high` are places on the plot: powers of ten, for a log axis."""

    axis: Axis
    low: float
    high: float

    @property
    def ground(self) -> float:
        """Where bars start."""
        return self.low if self.axis.log else 0.0

    def place(self, values: Array) -> Array:
        return _placed(self.axis, values)

    def value(self, place: float) -> float:
        return 10**place if self.axis.log else place

    def describe(self, value: float) -> str:
        names = self.axis.names
        if names:
            return names[min(max(round(value), 0), len(names) - 1)]
        if self.axis.dates:
            return written_date(value)
        return f"{value:.1%}" if self.axis.percent else format_number(value, 4)

    def ticks(self, most: int, letters: int = 0) -> list[tuple[float, str]]:
        """Names are shortened to `letters`, if there is room for more than usual."""
        axis, span = self.axis, self.high - self.low
        if axis.names:
            places = range(0, len(axis.names), math.ceil(len(axis.names) / most))
            names = shortened([axis.names[n] for n in places], max(letters, _USUAL_LETTERS))
            return list(zip(places, names, strict=True))
        if axis.dates:
            return _date_ticks(self.low, self.high, most)
        if axis.log and span < 1.5:
            factors = (1, 2, 5) if span > 0.7 else range(1, 10)
            powers = range(math.floor(self.low), math.ceil(self.high) + 1)
            marks = [(math.log10(f) + p, format_number(f * 10**p)) for p in powers for f in factors]
            marks = [each for each in marks if self.low <= each[0] <= self.high]
            return marks[:: math.ceil(len(marks) / most) or 1]
        step = round_step(span / most)
        step = math.ceil(step) if axis.log or axis.whole else step
        first, last = math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9)
        return [(n * step, self._tick(n * step)) for n in range(first, last + 1)]

    def _tick(self, place: float) -> str:
        if self.axis.log:
            return "10" + str(round(place)).translate(_SUPERSCRIPTS)
        if 1e4 <= abs(place) < 1e9 and place % 1000 == 0:
            return format_number(place / 1000, 6) + "k"
        return f"{100 * place:.4g}%" if self.axis.percent else format_number(place, 6)


def scales(chart: Chart) -> tuple[Scale, Scale]:
    styles = {series.style for series in chart.series}
    return (
        _fitted(chart.x, [series.x for series in chart.series], "bars" in styles),
        _fitted(chart.y, [series.y for series in chart.series], "columns" in styles),
    )


def corners(series: Series, across: Scale, up: Scale) -> tuple[Array, Array]:
    """The places of its finite points. Each bar or column gives two opposite corners."""
    x, y = across.place(series.x), up.place(series.y)
    pitch = x[1] - x[0] if len(x) > 1 else 1
    half = (series.thickness if series.style == "bars" else _COLUMN_SHARE * pitch) / 2
    finite = np.isfinite(x + y)
    x, y = x[finite], y[finite]
    if series.style == "bars":
        xs, ys = (np.full_like(x, across.ground), x), (y - half, y + half)
    elif series.style == "columns":
        xs, ys = (x - half, x + half), (np.full_like(y, up.ground), y)
    else:
        return x, y
    return np.ravel(xs, "F"), np.ravel(ys, "F")


def cell_centres(low: float, high: float, count: int) -> Array:
    """Of a heat map that fills an axis."""
    return low + (np.arange(count) + 0.5) * (high - low) / count


def padded(values: Array) -> tuple[float, float]:
    """Limits that leave a margin around these values."""
    low, high = float(values.min()), float(values.max())
    margin = 0.08 * (high - low) or 1
    return low - margin, high + margin


def round_step(least: float) -> float:
    """1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(each * power for each in (1, 2, 5, 10) if each * power >= least * (1 - 1e-9))


def shortened(names: list[str], letters: int) -> list[str]:
    """Names that would then look alike keep their ends instead."""
    short = {name: _without_middle(name, letters) for name in names}
    uses = Counter(short.values())
    return [short[n] if uses[short[n]] == 1 else f"…{n[1 - letters :]}" for n in names]


def _without_middle(name: str, letters: int) -> str:
    """Each part of a path keeps its start and its last two letters, which often number it."""
    if len(name) <= letters:
        return name
    parts = name.split("/")[-2:]
    room = letters // len(parts)
    return "/".join(p if len(p) <= room else f"{p[: room - 3]}…{p[-2:]}" for p in parts)


def written_date(seconds: float) -> str:
    moment = str(np.datetime64(round(seconds), "s"))
    return moment.removesuffix("T00:00:00").removesuffix(":00").replace("T", " ")


def _date_ticks(low: float, high: float, most: int) -> list[tuple[float, str]]:
    """At whole years, months, days, hours or minutes."""
    ends = np.array([math.floor(low), math.floor(high)]).astype("M8[s]")
    for unit, every in _DATE_STEPS:
        first, last = ends.astype(f"M8[{unit}]").astype(np.int64)
        if last - first <= most * every:
            break
    moments = np.arange(first - first % every, last + 1, every).astype(f"M8[{unit}]")
    places = moments.astype("M8[s]").astype(float).tolist()
    texts = (
        written_date(p)[5:] if unit in "mh" else str(m)
        for m, p in zip(moments, places, strict=True)
    )
    return [(place, text) for place, text in zip(places, texts, strict=True) if place >= low]


def _placed(axis: Axis, values: Array) -> Array:
    values = np.asarray(values, float)
    return np.log10(np.maximum(values, _SMALLEST)) if axis.log else values


def _fitted(axis: Axis, arrays: list[Array], grounded: bool) -> Scale:
    if axis.names:
        return Scale(axis, -0.5, len(axis.names) - 0.5)
    places = _placed(axis, np.concatenate([axis.limits] if axis.limits else [[], *arrays]))
    places = places[np.isfinite(places)]
    low, high = (float(places.min()), float(places.max())) if len(places) else (0.0, 1.0)
    if grounded and not axis.log:
        low, high = min(low, 0), max(high, 0)
    if high - low <= (0 if axis.dates else 1e-6 * abs(high)):
        low, high = low - (abs(low) / 10 or 0.5), high + (abs(high) / 10 or 0.5)
    if axis.limits:
        return Scale(axis, low, high)
    if axis.dates:  # with room for a marker at the end
        return Scale(axis, low, high + 0.015 * (high - low))
    step = round_step((high - low) / 8)
    if axis.log and grounded:
        low, step = low - 0.3, 1
    return Scale(axis, math.floor(low / step) * step, math.ceil(high / step) * step)
