"""The few kinds of figure that every view and result is one of. They hold the real numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from layerloom.runtime.model.source import Array

# "links" joins its points in pairs, "bars" lie along x and "columns" stand on it. The points of
# a "band" go round its outline. "whiskers" are links that show the errors of bars.
Style = Literal[
    "line", "thick", "faint", "dashed", "marked", "points", "rings", "links", "bars", "columns",
    "band", "whiskers",
]  # fmt: skip
# "image" is grey or RGB, "labels" is class numbers and "mixture" ends in an axis of class shares.
# "contours" is a smooth surface in bands of grey, on which lines of any colour show.
Palette = Literal["sequential", "diverging", "contours", "image", "labels", "mixture"]
WITH_COLOUR_BAR = "sequential", "diverging", "contours"

MUTED, STRONG = -1, -2  # colours that follow the theme; the others count along CLASS_COLOURS


@dataclass(frozen=True)
class Axis:
    label: str = ""
    log: bool = False
    percent: bool = False
    names: Sequence[str] = ()  # of the places 0, 1, ...; on y they run downwards
    limits: tuple[float, float] | None = None
    whole: bool = False  # ticks stand at whole numbers only
    hidden: bool = False
    dates: bool = False  # its values are seconds since 1970


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    x: Array
    y: Array
    style: Style = "line"
    colour: int = 0
    legend: str | None = None  # in place of the name; empty keeps it out of the legend
    thickness: float = 0.6  # of its bars

    @property
    def entry(self) -> str:
        return self.name if self.legend is None else self.legend


@dataclass(frozen=True, eq=False)
class Sound:
    samples: Array
    rate: int  # a second

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate


@dataclass(frozen=True, eq=False)
class Picture:
    """Height × width values, or colours or class shares along a third axis."""

    values: Array
    palette: Palette = "sequential"
    limits: tuple[float, float] | None = None  # of the colour scale, if not those of the values
    label: str = ""
    log: bool = False
    under: "Picture | None" = None  # shows through
    is_drawing: bool = False  # of lines and letters, which need room and smooth scaling
    sound: Sound | None = None  # what it pictures, for the window to play
    clear: int | None = None  # a class that leaves what is under it uncovered


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    caption: str = ""
    x: Axis = Axis()
    y: Axis = Axis()
    series: Sequence[Series] = ()
    heat: Picture | None = None  # fills both axes, with its first row at the start of y
    printed: bool = False  # each cell of the heat map shows its number
    marks: Sequence[tuple[float, str, int]] = ()  # upright lines: x, legend and colour
    sound: Sound | None = None  # what it plots, for the window to play


@dataclass(frozen=True, eq=False)
class ReceptiveFields:
    """For each row and each column of some maps, from where to where it sees an image."""

    image: Picture
    rows: Array
    columns: Array


@dataclass(frozen=True, eq=False)
class Tiles:
    title: str
    caption: str
    pictures: Sequence[Picture]
    group: int = 1  # so many stay side by side
    columns: int | None = None
    headings: Sequence[str] = ()  # a few letters above each picture
    kernels: Sequence[Sequence[Picture]] = ()  # beside each heading
    fields: ReceptiveFields | None = None  # Its image stands to the left.
    has_colour_bar: bool = False  # All pictures have the same limits.


@dataclass(frozen=True, eq=False)
class Table:
    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    pictures: Sequence[Picture] = ()  # one for each row
    samples: Sequence[int] = ()  # the sample that each row is about


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    label: str
    colour: int


@dataclass(frozen=True, eq=False)
class Passage:
    title: str
    caption: str
    given: str
    text: str
    spans: Sequence[Span] = ()  # of the text, in order

    def parts(self) -> Iterator[tuple[str, Span | None]]:
        """The text, cut where a span begins or ends."""
        done = 0
        for span in self.spans:
            yield from (
                (self.text[done : span.start], None),
                (self.text[span.start : span.end], span),
            )
            done = span.end
        yield self.text[done:], None

    def __str__(self) -> str:
        parts = (f"[{text}: {span.label}]" if span else text for text, span in self.parts())
        return self.given + "".join(parts)


Figure = Chart | Tiles | Table | Passage


def scatter(name: str, points: Array, colour: int, style: Style = "points") -> Series:
    """From points × 2."""
    return Series(name, points[:, 0], points[:, 1], style, colour)


def image_of(pixels: Array, label: str = "", limits: tuple[float, float] = (0, 255)) -> Picture:
    """From channels × height × width, usually on the scale of 0 to 255 that images are read to."""
    values = pixels[:3].transpose(1, 2, 0) if len(pixels) >= 3 else pixels[0]
    return Picture(values, "image", limits, label)


def format_number(value: float, digits: int = 3) -> str:
    text = f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.{digits}g}"
    return text.replace("e-0", "e-").replace("e+0", "e").replace("e+", "e").replace("-", "−")
