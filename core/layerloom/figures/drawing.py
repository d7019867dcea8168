"""Figures on white paper, through matplotlib, which takes half a second to import."""

import io
import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, LogNorm, Normalize
from matplotlib.figure import Figure as Paper
from matplotlib.font_manager import fontManager

from layerloom.figures.kinds import WITH_COLOUR_BAR, Chart, Picture, Series, Tiles, format_number
from layerloom.figures.layout import INK, MUTED_INK, Layout, printable
from layerloom.figures.legend import MOST_ENTRIES, colour_of
from layerloom.figures.paper_shapes import draw_shapes
from layerloom.figures.pixels import Sheet, colour_bar, colour_limits, is_dark, paint
from layerloom.figures.scales import Scale, corners, scales
from layerloom.figures.tile_marks import marks

_INCH = 25.4
_POINT = _INCH / 72
_PENS: dict[str, dict[str, Any]] = {
    "thick": {"linewidth": 2},
    "dashed": {"linestyle": "--"},
    "faint": {"alpha": 0.3, "linewidth": 0.7},
    "links": {"alpha": 0.3},
    "whiskers": {"marker": "|", "linewidth": 0.8},
    "marked": {"marker": "o"},
    "points": {"marker": "o", "linestyle": "", "markeredgewidth": 0},
    "rings": {"marker": "o", "linestyle": "", "fillstyle": "none", "markersize": 7},
}
# For the scripts that matplotlib's own font lacks.
_FURTHER_FONTS = (
    "Noto Sans CJK SC", "Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Nirmala UI",
    "Arial Unicode MS", "Droid Sans Fallback",
)  # fmt: skip
# Without a date, the same figure gives the same file.
_METADATA = {
    "svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]),
    "pdf": {"CreationDate": None},
    "png": {"Software": None},
}


def drawn(figure: Chart | Tiles, format: str, layout: Layout | None = None) -> bytes:
    """As pdf, svg or png."""
    layout = layout or Layout()
    return on_paper(partial(_draw, layout.applied_to(figure), layout), format, layout)


def on_paper(draw: Callable[[Paper], None], format: str, layout: Layout) -> bytes:
    style: Any = {
        "font.family": _fonts(), "font.size": layout.font_size, "text.color": INK,
        "text.parse_math": False, "text.usetex": False, "svg.fonttype": "none", "pdf.fonttype": 42,
        "svg.hashsalt": "layerloom", "axes.spines.top": False, "axes.spines.right": False,
        "axes.edgecolor": MUTED_INK, "axes.facecolor": "white", "lines.linewidth": 1.2,
        "lines.markersize": 3.5, "legend.frameon": False,
    }  # fmt: skip
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently|constrained_layout")
        size = layout.width / _INCH, layout.height / _INCH
        paper, stream = (
            Paper(size, layout.dpi, facecolor="white", layout="constrained"),
            io.BytesIO(),
        )
        draw(paper)
        paper.savefig(stream, format=format, dpi=layout.dpi, metadata=_METADATA[format])
    return stream.getvalue()


@cache
def _fonts() -> list[str]:
    installed = {each.name for each in fontManager.ttflist}
    return ["DejaVu Sans", *(each for each in _FURTHER_FONTS if each in installed), "sans-serif"]


def _draw(figure: Chart | Tiles, layout: Layout, paper: Paper) -> None:
    axes = paper.add_subplot()
    if figure.title:
        paper.suptitle(printable(figure.title), x=0.02, ha="left", weight="bold", wrap=True)
    if figure.caption:
        axes.set_title(layout.wrapped(figure.caption), loc="left", size="small", color=MUTED_INK)
    if isinstance(figure, Tiles):
        _draw_tiles(paper, axes, Sheet(figure, layout.width, layout.height), layout)
        return
    across, up = scales(figure)
    if figure.heat:
        _draw_heat(paper, axes, figure, figure.heat, (across.low, across.high, up.low, up.high))
    keys = [(_draw_series(axes, each, across, up), each.entry) for each in figure.series]
    for value, text, colour in figure.marks:
        place, ink = float(across.place(np.array(value))), colour_of(colour, MUTED_INK, INK)
        keys.append((axes.axvline(place, color=ink, linestyle=":"), text))
    _draw_axes(axes, across, up, layout)
    entries = list({printable(text): key for key, text in keys if text}.items())[:MOST_ENTRIES]
    if entries:
        texts, handles = zip(*entries, strict=True)
        columns = max(1, layout.letters // (max(map(len, texts)) + 8))
        paper.legend(handles, texts, loc="outside lower center", ncols=columns, fontsize="small")


def _draw_tiles(paper: Paper, axes: Axes, sheet: Sheet, layout: Layout) -> None:
    axes.imshow(sheet.paint(), extent=(0, sheet.width, sheet.height, 0), interpolation="nearest")
    axes.set_axis_off()
    if sheet.tiles.has_colour_bar:
        _draw_colour_bar(paper, axes, sheet.tiles.pictures[0], "")
    if shapes := list(marks(sheet, layout.font_size * _POINT)):
        paper.draw_without_rendering()  # This settles how large the axes are.
        draw_shapes(axes, shapes)


def _draw_series(axes: Axes, series: Series, across: Scale, up: Scale) -> Any:
    (x, y), ink = corners(series, across, up), colour_of(series.colour, MUTED_INK, INK)
    if series.style in ("bars", "columns"):
        sizes = x[1::2] - x[::2], y[1::2] - y[::2]
        return axes.bar(x[::2], sizes[1], sizes[0], y[::2], align="edge", color=ink)
    if series.style == "band":
        return axes.fill(x, y, color=ink, alpha=0.2, linewidth=0)[0]
    if series.style in ("links", "whiskers"):
        x, y = (np.insert(each, np.arange(2, len(each), 2), np.nan) for each in (x, y))
    return axes.plot(x, y, color=ink, **_PENS.get(series.style, {}))[0]


def _draw_heat(
    paper: Paper, axes: Axes, chart: Chart, heat: Picture, area: tuple[float, float, float, float]
) -> None:
    pixels = paint(heat)
    axes.imshow(pixels, extent=area, origin="lower", aspect="auto", interpolation="nearest")
    for (row, column), value in np.ndenumerate(heat.values if chart.printed else []):
        ink = "white" if is_dark(pixels[row, column]) else INK
        axes.text(column, row, format_number(value), color=ink, ha="center", va="center")
    if heat.palette in WITH_COLOUR_BAR and not chart.printed:
        _draw_colour_bar(paper, axes, heat, heat.label)


def _draw_colour_bar(paper: Paper, axes: Axes, heat: Picture, label: str) -> None:
    colours = LinearSegmentedColormap.from_list("", colour_bar(heat, 32))
    norm = (LogNorm if heat.log else Normalize)(*colour_limits(heat))
    bar = paper.colorbar(ScalarMappable(norm, colours), ax=axes, label=printable(label))
    if heat.log:  # matplotlib's own labels would be formulas, which are switched off.
        ticks = np.geomspace(*colour_limits(heat), 5).tolist()
        bar.set_ticks(ticks, labels=[format_number(each, 2) for each in ticks])
        bar.minorticks_off()


def _draw_axes(axes: Axes, across: Scale, up: Scale, layout: Layout) -> None:
    """The ticks are those of the window, so that a saved plot looks like the one on screen."""
    axes.set_xlim(across.low, across.high)
    spare = 0 if up.axis.names or axes.images else 0.02 * (up.high - up.low)
    axes.set_ylim((up.high, up.low) if up.axis.names else (up.low, up.high + spare))
    most_across = layout.letters // (3 if across.axis.names else 16 if across.axis.dates else 9)
    most_up = layout.lines // (1 if up.axis.names else 3)
    for side, scale, most in ((axes.xaxis, across, most_across), (axes.yaxis, up, most_up)):
        letters = layout.letters // 3 if scale is up else 0
        ticks = [] if scale.axis.hidden else scale.ticks(max(3, most), letters)
        side.set_ticks([place for place, _ in ticks], [printable(text) for _, text in ticks])
        side.set_label_text(printable(scale.axis.label))
    if sum(len(name) + 2 for name in across.axis.names) > 0.7 * layout.letters:
        for label in axes.get_xticklabels():
            label.set(rotation=35, ha="right", rotation_mode="anchor")
    if across.axis.hidden:
        axes.set_axis_off()
