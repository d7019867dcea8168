"""The numbers under the pointer."""

import numpy as np

from layerloom.figures.kinds import Chart, Picture, format_number
from layerloom.figures.pixels import Sheet
from layerloom.figures.scales import Scale

Point = tuple[float, float]

_REACH = 10  # pixels, within which a point wins over the heat map behind it


def read_chart(
    chart: Chart, scales: tuple[Scale, Scale], at: Point, pixel: Point
) -> tuple[str, Point | None]:
    """The text, and the place of the point that it is about. `pixel` is one pixel's size."""
    across, up = scales
    if not (across.low <= at[0] <= across.high and up.low <= at[1] <= up.high):
        return "", None
    nearest, text = _REACH if chart.heat else np.inf, ""
    spot: Point | None = None
    for series in chart.series:
        if series.style in ("faint", "links", "band", "whiskers") or not len(series.x):
            continue
        x, y = across.place(series.x), up.place(series.y)
        # Anywhere along a bar counts as being on it.
        wide = 0 * x if series.style == "bars" else x - at[0]  # NaN stays NaN
        high = 0 * y if series.style == "columns" else y - at[1]
        distances = np.nan_to_num(np.hypot(wide / pixel[0], high / pixel[1]), nan=np.inf)
        index = int(distances.argmin())
        if distances[index] < nearest:
            nearest, spot = distances[index], (float(x[index]), float(y[index]))
            text = f"{series.name}: {_described(scales, series.x[index], series.y[index])}"
    if spot or not chart.heat:
        return text, spot
    row, column = (
        min(int((place - scale.low) / (scale.high - scale.low) * count), count - 1)
        for place, scale, count in zip(
            at[::-1], scales[::-1], chart.heat.values.shape, strict=False
        )
    )
    value = _value(chart.heat, row, column)
    return f"{_described(scales, across.value(at[0]), up.value(at[1]))}: {value}", None


def read_tile(sheet: Sheet, x: float, y: float) -> str:
    if not (found := sheet.at(x, y)):
        return ""
    index, row, column = found
    picture = sheet.tiles.pictures[index]
    value = _value(picture, row, column)
    return f"{picture.label}, row {row + 1}, column {column + 1}: {value}".lstrip(", ")


def _described(scales: tuple[Scale, Scale], x: float, y: float) -> str:
    pairs = zip(scales, (x, y), strict=True)
    return ", ".join(f"{s.axis.label} {s.describe(v)}".strip() for s, v in pairs)


def _value(picture: Picture, row: int, column: int) -> str:
    return " ".join(map(format_number, np.atleast_1d(picture.values[row, column]).tolist()))
