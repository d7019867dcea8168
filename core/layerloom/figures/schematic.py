"""Diagrams with real numbers in them, as shapes on a sheet that scales to any size."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from layerloom.figures.kinds import MUTED, STRONG, Picture, Table, format_number
from layerloom.figures.pixels import colour_limits, is_dark, paint
from layerloom.runtime.model.source import Array

WIDTH, HEIGHT = 960, 440
ACCENT, RAISED = -3, -4  # beside MUTED and STRONG, these colours follow the theme
Colour = int | str  # one of those, an index of CLASS_COLOURS, or #rrggbb
Point = tuple[float, float]
Weight = tuple[str, int, int]  # its layer's name, its unit, and the input that it multiplies

_LETTER_WIDTH, _LINE_HEIGHT = 0.56, 1.35  # of the type's size
_MARKER = "#3df08b"
_LEAST_PRINTED = 17  # the width of a cell that has room for its number


class Area(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @classmethod
    def around(cls, x: float, y: float, width: float, height: float) -> "Area":
        return cls(x - width / 2, y - height / 2, width, height)

    @property
    def centre(self) -> Point:
        return self.left + self.width / 2, self.top + self.height / 2

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x < self.right and self.top <= y < self.bottom

    def fitting(self, shape: Sequence[int]) -> "Area":
        """The largest area in its middle whose cells are square, or at least visible."""
        side = min(self.height / shape[0], self.width / shape[1])
        return Area.around(*self.centre, side * shape[1], max(side * shape[0], 16))

    def cells(self, shape: Sequence[int], row: int, column: int, *size: int) -> "Area":
        """With the area divided as `shape`: one cell, or a `size` of rows and columns from it."""
        height, width, (rows, columns) = (
            self.height / shape[0],
            self.width / shape[1],
            size or (1, 1),
        )
        return Area(
            self.left + column * width, self.top + row * height, columns * width, rows * height
        )


@dataclass(frozen=True)
class Text:
    at: Point
    text: str
    size: float = 14
    colour: Colour = STRONG
    align: Literal["left", "center", "right"] = "center"
    bold: bool = False


@dataclass(frozen=True)
class Box:
    area: Area
    colour: Colour | None = MUTED  # of its outline
    fill: Colour | None = None
    radius: float = 0
    thickness: float = 1.2
    opacity: float = 1  # of its fill


@dataclass(frozen=True)
class Line:
    points: Sequence[Point]
    colour: Colour = MUTED
    thickness: float = 1.6
    opacity: float = 1


@dataclass(frozen=True, eq=False)
class Image:
    area: Area
    picture: Picture


Shape = Text | Box | Line | Image


@dataclass(frozen=True, eq=False)
class Spot:
    """Pointing at it leads to another step: with rows and columns of them, that of the cell."""

    area: Area
    steps: Array | int
    hovers: bool = False  # It needs no click.
    tip: str = ""

    def step_at(self, x: float, y: float) -> int:
        area, steps = self.area, np.atleast_2d(self.steps)
        down, across = (y - area.top) / area.height, (x - area.left) / area.width
        return int(steps[int(down * steps.shape[0]), int(across * steps.shape[1])])


class Handle(NamedTuple):
    """A weight that can be typed or dragged."""

    area: Area
    weight: Weight
    value: float


@dataclass(frozen=True, eq=False)
class Schematic:
    title: str
    caption: str
    numbers: Table
    shapes: list[Shape] = field(default_factory=list)  # from the back to the front
    spots: list[Spot] = field(default_factory=list)
    handles: list[Handle] = field(default_factory=list)

    def add(self, *shapes: Shape) -> None:
        self.shapes.extend(shapes)


class Explanation(ABC):
    """What a network did with one sample. It can be drawn at any step without the network."""

    @property
    @abstractmethod
    def steps(self) -> int: ...

    @property
    def first_step(self) -> int:
        return 0

    @abstractmethod
    def draw(self, step: int) -> Schematic: ...

    def moved(self, step: int, by: int) -> int:
        """Where Next and Back lead."""
        return (step + by) % self.steps


def number(value: float, digits: int = 3) -> str:
    return format_number(value + 0.0, digits)  # without a sign on zero


def factor(value: float) -> str:
    return f"({number(value)})" if value < 0 else number(value)


def paragraph(at: Point, width: float, lines: Sequence[str], size: float = 14) -> Iterator[Text]:
    x, y = at
    for line in lines:
        # A formula breaks before an equals sign or a plus, and never within a product.
        joined = line.replace(" × ", "\xa0×\xa0").replace("= ", "=\xa0").replace("+ ", "+\xa0")
        for part in textwrap.wrap(joined, int(width / size / _LETTER_WIDTH)):
            yield Text((x, y), part.replace("\xa0", " "), size, align="left")
            y += size * _LINE_HEIGHT
        y += size / 2


def arrow(*points: Point, colour: Colour = MUTED, thickness: float = 1.6) -> Iterator[Line]:
    tip = np.array(points[-1], float)
    back = np.subtract(points[-2], tip)
    back = back * (6 + thickness) / (np.hypot(*back) or 1)
    left, right = (tip + back + side * back[::-1] * (0.5, -0.5) for side in (1, -1))
    yield Line(points, colour, thickness)
    yield Line([tuple(left), tuple(tip), tuple(right)], colour, thickness)


def outline(area: Area, thickness: float = 2.2) -> tuple[Box, Box]:
    """Green with a dark edge, which shows on any picture."""
    return Box(area, "#000000", thickness=1.9 * thickness), Box(area, _MARKER, thickness=thickness)


def pill(at: Point, text: str, size: float = 13, colour: Colour = MUTED) -> tuple[Box, Text]:
    """A text on a ground of its own, so that no line strikes through it."""
    area = Area.around(*at, (len(text) * _LETTER_WIDTH + 1) * size, size * 1.55)
    return Box(area, colour, RAISED, area.height / 2), Text(at, text, size)


def printed(area: Area, picture: Picture) -> Iterator[Shape]:
    """A picture, with each cell's number if there is room. A cell of NaN is left blank."""
    yield Image(area, picture)
    pixels, width = paint(picture), area.width / picture.values.shape[1]
    for (row, column), value in np.ndenumerate(picture.values):
        cell = area.cells(picture.values.shape, row, column)
        if np.isnan(value):
            yield Box(cell, MUTED, RAISED, thickness=0.5)
        elif width >= _LEAST_PRINTED:
            ink = "#ffffff" if is_dark(pixels[row, column]) else "#000000"
            text = f"{value:.{2 if abs(value) < 1 else 1 if abs(value) < 10 else 0}f}"
            text = "0" if not float(text) else text.replace("0.", ".") if abs(value) < 1 else text
            yield Text(cell.centre, text.replace("-", "−"), min(14, width / 2.8), ink)
    yield Box(area, thickness=0.8)


def colour_scale(area: Area, picture: Picture) -> Iterator[Shape]:
    """Lying down, with its ends named."""
    low, high = colour_limits(picture)
    yield Image(area, Picture(np.linspace(low, high, 64)[None], picture.palette, (low, high)))
    yield Text((area.left - 5, area.centre[1]), number(low, 2), 12, MUTED, "right")
    yield Text((area.right + 5, area.centre[1]), number(high, 2), 12, MUTED, "left")


def signed(values: Array, reach: float | None = None) -> Picture:
    """Blue below zero and orange above, up to `reach` or to its own largest value."""
    reach = reach or float(np.abs(np.nan_to_num(values)).max()) or 1
    return Picture(values, "diverging", (-reach, reach))
