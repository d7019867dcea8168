"""A convolution or a pooling layer at work: its window slides, and each patch becomes a pixel."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from layerloom.figures.kinds import MUTED, ReceptiveFields, Table
from layerloom.figures.schematic import (
    ACCENT,
    Area,
    Box,
    Explanation,
    Image,
    Schematic,
    Spot,
    Text,
    arrow,
    colour_scale,
    factor,
    number,
    outline,
    paragraph,
    printed,
    signed,
)
from layerloom.runtime.base.errors import counted
from layerloom.runtime.model.source import Array

MOST_MAPS = 16
_MOST_TERMS = 6
_IMAGE, _GIVEN, _RESULT = Area(16, 58, 124, 124), Area(240, 28, 190, 190), Area(640, 28, 190, 190)
_CHANNELS, _MAPS = Area(186, 28, 56, 200), Area(850, 28, 100, 200)  # of thumbnails
_GRIDS = [Area(16 + 186 * place, 282, 150, 150) for place in range(3)]

Pair = tuple[int, int]


class Position(NamedTuple):
    map: int
    channel: int  # among those that the map reads
    row: int
    column: int


@dataclass(frozen=True, eq=False)
class SlidingWindow(Explanation):
    name: str
    sample: str
    operation: Literal["convolution", "max", "mean"]
    given: Array  # channels × height × width
    result: Array  # the first maps
    size: Pair
    stride: Pair
    padding: Pair
    dilation: Pair = (1, 1)
    kernels: Array | None = None  # maps × the channels that each reads × height × width
    biases: Array | None = None
    maps_per_group: int = 1
    counts_padding: bool = True  # as zeros
    fields: ReceptiveFields | None = None  # if the network reads images

    @property
    def steps(self) -> int:
        return int(np.prod(self._counts))

    @property
    def first_step(self) -> int:
        """Where the first map is strongest."""
        return int(np.nan_to_num(self.result[0]).argmax())

    def moved(self, step: int, by: int) -> int:
        pixels = self.result[0].size
        return int(step // pixels * pixels + (step + by) % pixels)

    def position(self, step: int) -> Position:
        return Position(*map(int, np.unravel_index(step, self._counts)))

    def patches(self, at: Position) -> Array:
        """Under the window, in each channel that the map reads. Padding is NaN."""
        rows, columns = self._covered(at)
        read, (_, height, width) = self.given[self._channels(at.map)], self.given.shape
        patches = read[:, rows.clip(0, height - 1)][:, :, columns.clip(0, width - 1)]
        is_inside = np.outer((rows >= 0) & (rows < height), (columns >= 0) & (columns < width))
        return np.where(is_inside, patches, np.nan)

    def draw(self, step: int) -> Schematic:
        at = self.position(step)
        title = f"{'Convolution' if self.operation == 'convolution' else 'Pooling'} in {self.name}"
        caption = f"map {at.map + 1}, row {at.row + 1}, column {at.column + 1} · {self.sample}"
        sheet = Schematic(title, caption, self._numbers(at, title, caption))
        self._draw_image(sheet, at)
        self._draw_given(sheet, at)
        self._draw_result(sheet, at)
        self._draw_arithmetic(sheet, at)
        return sheet

    @cached_property
    def _counts(self) -> tuple[int, ...]:
        channels = 1 if self.kernels is None else self.kernels.shape[1]
        return len(self.result), channels, *self.result.shape[1:]

    def _step(self, *at: int | Array) -> Array:
        return np.asarray(np.ravel_multi_index(np.broadcast_arrays(*at), self._counts))

    def _channels(self, index: int) -> Array:
        return index // self.maps_per_group * self._counts[1] + np.arange(self._counts[1])

    def _covered(self, at: Position) -> list[Array]:
        """The rows and the columns under the window, which may lie beyond the input's."""
        sides = zip(at[2:], self.stride, self.padding, self.dilation, self.size, strict=True)
        return [
            place * stride - padding + dilation * np.arange(size)
            for place, stride, padding, dilation, size in sides
        ]

    def _divisor(self, at: Position) -> int:
        """Of a mean. Where a last window overhangs the padding too, that part never counts."""
        margins = self.padding if self.counts_padding else (0, 0)
        rows, columns = (
            np.count_nonzero((places >= -margin) & (places < side + margin))
            for places, margin, side in zip(
                self._covered(at), margins, self.given.shape[1:], strict=True
            )
        )
        return int(rows * columns)

    def _weights(self, at: Position) -> Array:
        return np.ones((1, *self.size)) if self.kernels is None else self.kernels[at.map]

    def _draw_image(self, sheet: Schematic, at: Position) -> None:
        if not (fields := self.fields):
            return
        shape = fields.image.values.shape[:2]
        area = _IMAGE.fitting(shape)
        (top, bottom), (left, right) = fields.rows[at.row], fields.columns[at.column]
        sheet.add(
            Text((area.centre[0], 14), "Receptive field", bold=True),
            Image(area, fields.image),
            *outline(area.cells(shape, top, left, bottom - top, right - left)),
            Text((area.centre[0], 204), f"{bottom - top}×{right - left} of the input", 13, MUTED),
        )

    def _draw_given(self, sheet: Schematic, at: Position) -> None:
        channels, (_, height, width) = self._channels(at.map), self.given.shape
        padded = height + 2 * self.padding[0], width + 2 * self.padding[1]
        outer = _GIVEN.fitting(padded)
        inner = outer.cells(padded, *self.padding, height, width)
        picture = signed(self.given[channels[at.channel]])
        heading = f"In: channel {channels[at.channel] + 1} of {len(self.given)}"
        sheet.add(Text((outer.centre[0], 14), heading, bold=True))
        sheet.add(Box(outer, MUTED, MUTED, opacity=0.3), Image(inner, picture))
        sheet.add(*colour_scale(Area.around(outer.centre[0], 232, 90, 8), picture))
        top, left = at.row * self.stride[0], at.column * self.stride[1]
        spans = [gap * (size - 1) + 1 for gap, size in zip(self.dilation, self.size, strict=True)]
        if at.column + 1 < self.result.shape[2]:  # where the window goes next
            sheet.add(Box(outer.cells(padded, top, left + self.stride[1], *spans), MUTED))
        sheet.add(*outline(outer.cells(padded, top, left, *spans)))
        rows, columns = (
            np.round((np.arange(side) - (span - 1) / 2) / stride).clip(0, count - 1).astype(int)
            for side, span, stride, count in zip(
                padded, spans, self.stride, self.result.shape[1:], strict=True
            )
        )
        sheet.spots.append(Spot(outer, self._step(*at[:2], rows[:, None], columns), hovers=True))
        for index, channel in enumerate(channels[:MOST_MAPS] if channels[1:].size else ()):
            area = _thumbnail(sheet, _CHANNELS, 8, index, self.given[channel], at.channel)
            step = self._step(at.map, index, *at[2:])
            sheet.spots.append(Spot(area, step, tip=f"Channel {channel + 1}"))

    def _draw_result(self, sheet: Schematic, at: Position) -> None:
        shape, picture = self.result.shape[1:], signed(self.result[at.map])
        area = _RESULT.fitting(shape)
        sheet.add(Text((area.centre[0], 14), f"Out: map {at.map + 1}", bold=True))
        sheet.add(Image(area, picture), *outline(area.cells(shape, *at[2:])))
        sheet.add(*colour_scale(Area.around(area.centre[0], 232, 90, 8), picture))
        sheet.spots.append(Spot(area, self._step(*at[:2], *np.indices(shape)), hovers=True))
        for index, values in enumerate(self.result):
            area = _thumbnail(sheet, _MAPS, 6, index, values, at.map)
            sheet.spots.append(Spot(area, self._step(index, *at[1:]), tip=f"Map {index + 1}"))
        middle = (_GIVEN.right + _RESULT.left) / 2
        sheet.add(*arrow((_GIVEN.right + 14, 150), (_RESULT.left - 14, 150)))
        if self.kernels is not None:
            kernel = Area.around(middle, 92, 76, 76).fitting(self.size)
            sheet.add(Text((middle, 38), "Kernel", 13, MUTED))
            sheet.add(Image(kernel, signed(self.kernels[at.map, at.channel])), Box(kernel))
        else:
            sheet.add(Text((middle, 130), self.operation, 16))
        facts = {"window": self.size, "stride": self.stride, "padding": self.padding}
        facts |= {"dilation": self.dilation} if max(self.dilation) > 1 else {}
        for index, (name, (down, across)) in enumerate(facts.items()):
            size = across if down == across and name != "window" else f"{down}×{across}"
            sheet.add(Text((middle, 170 + 18 * index), f"{name} {size}", 13, MUTED))

    def _draw_arithmetic(self, sheet: Schematic, at: Position) -> None:
        patches, weights = self.patches(at), self._weights(at)
        patch, value = patches[at.channel], number(self.result[at.map, at.row, at.column])
        grids = {"Patch": signed(patch, signed(self.given[self._channels(at.map)]).limits[1])}  # type: ignore[index]
        if self.kernels is None:
            terms = [factor(each) for each in patch.ravel() if not np.isnan(each)]
            shown = _shortened(terms, ", " if self.operation == "max" else " + ")
            how = f"max({shown})" if self.operation == "max" else f"({shown}) ÷ {self._divisor(at)}"
            lines = [f"{how} = {value}", "Pooling has no weights, and keeps each channel apart."]
        else:
            products = np.nan_to_num(patches) * weights
            grids |= {
                "× Kernel": signed(weights[at.channel]),
                "= Products": signed(products[at.channel]),
            }
            lines = self._sum_in_words(products.sum((1, 2)), at, value)
        for area, (heading, picture) in zip(_GRIDS, grids.items(), strict=False):
            sheet.add(Text((area.centre[0], 268), heading, bold=True))
            sheet.add(*printed(area.fitting(self.size), picture))
        if np.isnan(patch).any():
            counts = "counts as 0" if self.counts_padding else "is ignored"
            lines.append(f"Blank cells are padding, which {counts}.")
        left = _GRIDS[len(grids) - 1].right + 30
        sheet.add(*paragraph((left, 292), 950 - left, lines))

    def _sum_in_words(self, sums: Array, at: Position, value: str) -> list[str]:
        total = factor(sums.sum())
        lines = [f"These products add up to {number(sums[at.channel])}."]
        if len(sums) > 1:
            terms = _shortened(list(map(factor, sums)), " + ")
            lines.append(f"Over {counted(len(sums), 'channel')}: {terms} = {number(sums.sum())}.")
        if self.biases is None:
            return [*lines, f"There is no bias, so the pixel is {value}."]
        return [*lines, f"With the bias: {total} + {factor(self.biases[at.map])} = {value}."]

    def _numbers(self, at: Position, title: str, caption: str) -> Table:
        patches, weights, channels = self.patches(at), self._weights(at), self._channels(at.map)
        rows = []
        for (channel, row, column), value in np.ndenumerate(patches[:MOST_MAPS]):
            weight = "" if self.kernels is None else f"{weights[channel, row, column]:.7g}"
            given = "padding" if np.isnan(value) else f"{value:.7g}"
            place = channels[channel] + 1, row + 1, column + 1
            rows.append(["patch", *map(str, place), given, weight])
        totals = {"result": self.result[at.map, at.row, at.column]}
        totals = totals if self.biases is None else {"bias": self.biases[at.map]} | totals
        if len(patches) > MOST_MAPS:
            totals = {"other channels": np.nansum((patches * weights)[MOST_MAPS:])} | totals
        rows += [[name, "", "", "", f"{value:.7g}", ""] for name, value in totals.items()]
        return Table(title, caption, ["part", "channel", "row", "column", "value", "weight"], rows)


def _thumbnail(
    sheet: Schematic, room: Area, rows: int, index: int, values: Array, chosen: int
) -> Area:
    side = room.height / rows
    area = Area(
        room.left + index // rows * side, room.top + index % rows * side, side - 3, side - 3
    )
    every = 1 + max(values.shape) // 64
    sheet.add(Image(area, signed(values[::every, ::every])))
    sheet.add(Box(area, ACCENT, thickness=2.5) if index == chosen else Box(area, thickness=0.5))
    return area


def _shortened(terms: list[str], between: str) -> str:
    return between.join([*terms[:_MOST_TERMS], "…"] if terms[_MOST_TERMS:] else terms)
