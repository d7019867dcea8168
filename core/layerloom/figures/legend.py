"""What stands under a figure's title: its caption, and what its colours mean."""

from collections.abc import Iterator

from layerloom.figures.kinds import (
    MUTED,
    STRONG,
    WITH_COLOUR_BAR,
    Chart,
    Figure,
    Picture,
    Tiles,
    format_number,
)
from layerloom.figures.pixels import CLASS_COLOURS, colour_bar, colour_limits

# An entry is runs of text, each with a colour unless it is ordinary text.
Entry = list[tuple[str, str | None]]

_GLYPHS = {"dashed": "┅", "rings": "○", "bars": "■", "columns": "■"}
MOST_ENTRIES = 12


def colour_of(index: int, muted: str, strong: str) -> str:
    return {MUTED: muted, STRONG: strong}.get(index) or CLASS_COLOURS[index % len(CLASS_COLOURS)]


def legend(figure: Figure, muted: str, strong: str) -> Iterator[Entry]:
    if figure.caption:
        yield [(figure.caption, None)]
    if isinstance(figure, Tiles) and figure.has_colour_bar:
        yield _colour_key(figure.pictures[0], "")
    if not isinstance(figure, Chart):
        return
    keys = [(_GLYPHS.get(s.style, "●"), s.entry, s.colour) for s in figure.series if s.entry]
    keys += dict.fromkeys(("┆", text, colour) for _, text, colour in figure.marks if text)
    for glyph, text, colour in keys[:MOST_ENTRIES]:
        yield [(glyph, colour_of(colour, muted, strong)), (f" {text}", None)]
    heat = figure.heat
    if heat and heat.palette in WITH_COLOUR_BAR and not figure.printed:
        yield _colour_key(heat, heat.label)


def _colour_key(heat: Picture, name: str) -> Entry:
    low, high = (format_number(each, 2) for each in colour_limits(heat))
    colours = (("■", each) for each in colour_bar(heat))
    return [(f"{name} {low} ".lstrip(), None), *colours, (f" {high}", None)]
