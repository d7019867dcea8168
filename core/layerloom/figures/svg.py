"""Figures as SVG and HTML that stand alone. All text is escaped here."""

import base64
import io
from collections.abc import Iterator
from html import escape
from typing import Any

import numpy as np
from PIL import Image

from layerloom.figures.kinds import Chart, Figure, Passage, Series, Table, Tiles, format_number
from layerloom.figures.legend import colour_of, legend
from layerloom.figures.pixels import Sheet, is_dark, paint
from layerloom.figures.scales import Scale, corners, scales
from layerloom.runtime.model.source import Array

INK, MUTED_INK, RULE = "#1d212a", "#5e6677", "#cdd2dc"
_WIDTH, _HEIGHT, _MARGIN = 480, 320, 12
_LETTER, _LINE = 6.2, 15  # the usual width and the pitch of text at 11 px
_PENS = {
    "thick": 'stroke-width="2.5"',
    "dashed": 'stroke-dasharray="5 4"',
    "faint": 'opacity="0.3"',
    "links": 'opacity="0.3"',
}


def to_svg(figure: Chart | Tiles) -> str:
    parts = [text(_MARGIN, 22, figure.title, f'font-size="14" font-weight="600" fill="{INK}"')]
    left, top = float(_MARGIN), 40
    for entry in legend(figure, MUTED_INK, INK):
        width = _LETTER * sum(len(run) + bool(colour) / 2 for run, colour in entry)
        if left > _MARGIN and left + width > _WIDTH:
            left, top = _MARGIN, top + _LINE
        runs = (f'<tspan fill="{c or MUTED_INK}">{escaped(run)}</tspan>' for run, c in entry)
        parts.append(f'<text x="{left:.0f}" y="{top}" xml:space="preserve">{"".join(runs)}</text>')
        left += width + 10
    top += 12
    if isinstance(figure, Tiles):
        room = _WIDTH - 2 * _MARGIN, _HEIGHT - _MARGIN - top
        parts.append(_image(Sheet(figure, *room).paint(), _MARGIN, top, *room, "xMidYMid"))
    else:
        parts += _Plot(figure, top).parts()
    return document(_WIDTH, _HEIGHT, figure.title, parts)


def to_html(figure: Figure) -> str:
    if isinstance(figure, Chart | Tiles):
        return f"<figure>{to_svg(figure)}</figure>"
    head = f"<h3>{escaped(figure.title)}</h3>" * bool(figure.title)
    head += f"<p>{escaped(figure.caption)}</p>" * bool(figure.caption)
    if isinstance(figure, Passage):
        return f"<figure>{head}<pre>{escaped(figure.given + figure.text)}</pre></figure>"
    return f"<figure>{head}{_table(figure)}</figure>"


def document(width: float, height: float, title: str, parts: list[str]) -> str:
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
            f'width="{width}" height="{height}" role="img" font-family="sans-serif" '
            f'font-size="11" fill="{MUTED_INK}"><title>{escaped(title)}</title>',
            f'<rect width="{width}" height="{height}" fill="white"/>',
            *parts,
            "</svg>",
        ]
    )


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{escaped(words)}</text>'


def escaped(words: str) -> str:
    """XML cannot hold control characters at all."""
    return escape("".join(c if c >= " " or c in "\n\t" else "\ufffd" for c in words))


class _Plot:
    def __init__(self, chart: Chart, top: float) -> None:
        self._chart, (self._x, self._y) = chart, scales(chart)
        self._y_ticks = self._y.ticks(18 if chart.y.names else 6) * (not chart.y.hidden)
        widest = max((len(label) for _, label in self._y_ticks), default=0)
        self._left = _MARGIN + 6 + _LETTER * widest + _LINE * bool(chart.y.label)
        self._right, self._top = _WIDTH - 2 * _MARGIN, top
        self._slanted = sum(map(len, chart.x.names)) * _LETTER > self._right - self._left - 40
        self._bottom = _HEIGHT - (_MARGIN if chart.x.hidden else 40 + 36 * self._slanted)

    def parts(self) -> Iterator[str]:
        chart, left, top = self._chart, self._left, self._top
        width, height = self._right - left, self._bottom - top
        if chart.heat:
            pixels = paint(chart.heat)
            yield _image(pixels[:: 1 if chart.y.names else -1], left, top, width, height, "none")
            for (row, column), value in np.ndenumerate(chart.heat.values if chart.printed else []):
                ink = "white" if is_dark(pixels[row, column]) else INK
                x, y = self._across(column), self._up(row) + 4
                yield text(x, y, format_number(value), f'text-anchor="middle" fill="{ink}"')
        for series in chart.series:
            yield self._series(series)
        for value, _, colour in chart.marks:
            x, ink = self._across(self._x.place(np.array(value))), colour_of(colour, MUTED_INK, INK)
            yield f'<path d="M{x:.1f} {top}v{height}" stroke="{ink}" stroke-dasharray="2 3"/>'
        if not chart.x.hidden:
            yield from self._axes()

    def _axes(self) -> Iterator[str]:
        left, bottom, middle = self._left, self._bottom, 'text-anchor="middle"'
        corner = f"M{left:.1f} {self._top}V{bottom}H{self._right}"
        yield f'<path d="{corner}" stroke="{RULE}" fill="none"/>'
        for place, label in self._x.ticks(24 if self._chart.x.names else 7):
            x, y = self._across(place), bottom + 14
            slant = f'text-anchor="end" transform="rotate(-35 {x:.1f} {y})"'
            yield text(x, y, label, slant if self._slanted else middle)
        for place, label in self._y_ticks:
            yield text(left - 5, self._up(place) + 4, label, 'text-anchor="end"')
        yield text((left + self._right) / 2, _HEIGHT - 8, self._chart.x.label, middle)
        turned = f'{middle} transform="rotate(-90)"'
        yield text(-(self._top + bottom) / 2, _MARGIN + 6, self._chart.y.label, turned)

    def _series(self, series: Series) -> str:
        (x, y), style = corners(series, self._x, self._y), series.style
        ink = colour_of(series.colour, MUTED_INK, INK)
        points = list(zip(self._across(x).round(1), self._up(y).round(1), strict=True))
        if style in ("bars", "columns"):
            boxes = zip(points[::2], points[1::2], strict=True)
            path = "".join(f"M{a} {b}H{c}V{d}H{a}z" for (a, b), (c, d) in boxes)
            return f'<path d="{path}" fill="{ink}"/>'
        if style == "band":
            outline = " ".join(f"{a},{b}" for a, b in points)
            return f'<polygon points="{outline}" fill="{ink}" opacity="0.2"/>'
        parts = []
        if style not in ("points", "rings"):
            every = 2 if style == "links" else len(points)
            path = "".join(f"{'L' if n % every else 'M'}{a} {b}" for n, (a, b) in enumerate(points))
            pen = _PENS.get(style, 'stroke-width="1.3"')
            parts.append(f'<path d="{path}" fill="none" stroke="{ink}" {pen}/>')
        if style in ("points", "rings", "marked"):
            radius = 5 if style == "rings" else 2.4
            dots = "".join(f'<circle cx="{a}" cy="{b}" r="{radius}"/>' for a, b in points)
            pen = f'fill="none" stroke="{ink}"' if style == "rings" else f'fill="{ink}"'
            parts.append(f"<g {pen}>{dots}</g>")
        return "".join(parts)

    def _across(self, places: Any) -> Any:
        return _between(self._x, places, self._left, self._right)

    def _up(self, places: Any) -> Any:
        ends = (self._top, self._bottom) if self._chart.y.names else (self._bottom, self._top)
        return _between(self._y, places, *ends)


def _between(scale: Scale, places: Any, start: float, end: float) -> Any:
    return np.interp(places, (scale.low, scale.high), (start, end))


def _table(table: Table) -> str:
    header = [""] * bool(table.pictures) + list(table.header)
    lines = ["".join(f"<th>{escaped(cell)}</th>" for cell in header)] * any(header)
    for index, row in enumerate(table.rows):
        cells = list(map(escaped, row))
        if table.pictures:
            cells.insert(0, f'<img alt="" src="{_embedded(paint(table.pictures[index]))}">')
        lines.append("".join(f"<td>{cell}</td>" for cell in cells))
    return "<table>" + "\n".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def _image(pixels: Array, x: float, y: float, width: float, height: float, fit: str) -> str:
    # Viewers blur a small image whatever they are asked, so it is enlarged here.
    down, across = (max(1, 400 // size) for size in pixels.shape[:2])
    down, across = (down, across) if fit == "none" else [min(down, across)] * 2
    source = _embedded(pixels.repeat(down, 0).repeat(across, 1))
    return (
        f'<image x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" '
        f'preserveAspectRatio="{fit}" href="{source}"/>'
    )


def _embedded(pixels: Array) -> str:
    stream = io.BytesIO()
    Image.fromarray(np.ascontiguousarray(pixels)).save(stream, "PNG")
    return "data:image/png;base64," + base64.b64encode(stream.getvalue()).decode()
