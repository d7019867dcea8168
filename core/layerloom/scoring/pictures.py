"""Answers that are drawn over or beside their images."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from layerloom.figures.kinds import Picture, Tiles
from layerloom.runtime.kinds.image.patches import Patches
from layerloom.runtime.kinds.image.tiling import Run, Tile, Tiling
from layerloom.runtime.model.source import Array
from layerloom.scoring.charts import MOST_PICTURES
from layerloom.scoring.target import Target, Tried

_LARGEST_SIDE = 1024


def tried_pictures(target: Target[Any], tried: Tried) -> Tiles:
    field = target.encoding.fields[target.signature.inputs[0].field].encode(tried.source)
    pairs: Iterator[tuple[Array, Array]] = zip(tried.given, tried.values, strict=True)
    caption = "the input as the model sees it, and the result"
    if isinstance(field, Patches) and len(target.signature.inputs) == 1:

        def run(inputs: list[Array]) -> Array:
            return tried.predict(inputs[0])

        tiling, caption = Tiling.of(run, [field]), "the input and the result"
        rows = (row for row in range(len(field)) if row not in tried.source.lost)
        pairs = (_overview(run, tiling, field, row) for row in rows)
    shown = zip(range(MOST_PICTURES), pairs, strict=False)
    groups = [target.overlays(image, result, None) for _, (image, result) in shown]
    return in_rows("Prediction", caption, groups)


def in_rows(title: str, caption: str, groups: Sequence[Sequence[Picture]]) -> Tiles:
    """Each under its label. Smaller pictures are padded to the size of the largest."""
    pictures = [each for group in groups for each in group]
    size = np.max([each.values.shape[:2] for each in pictures], axis=0)
    padded, headings = [_padded(each, size) for each in pictures], [e.label for e in pictures]
    return Tiles(title, caption, padded, len(groups[0]), headings=headings)


def _padded(picture: Picture, size: Array) -> Picture:
    gaps = [(0, gap) for gap in size - picture.values.shape[:2]] + [(0, 0)]
    values = np.pad(picture.values, gaps[: picture.values.ndim], constant_values=picture.clear or 0)
    return replace(picture, values=values, under=picture.under and _padded(picture.under, size))


def _overview(run: Run, tiling: Tiling, images: Patches, row: int) -> tuple[Array, Array]:
    """The image and its result. Of a large one, only every so many pixels are kept."""
    size = images.whole(row).size
    every = -(-max(size) // _LARGEST_SIDE)

    def thinned(tile: Tile, values: Array) -> Array:
        down, across = (-each.start % every for each in tile.kept)
        return values[:, down::every, across::every].copy()

    strips: dict[int, list[Array]] = {}
    for tile in tiling.tiles(size):
        result = run(tile.inputs([images], row))[tile.middle()][0]
        strips.setdefault(tile.kept[0].start, []).append(thinned(tile, result))
    image = images.convert(row, images.whole(row).pixels[:, ::every, ::every])
    return image, np.block(list(strips.values()))
