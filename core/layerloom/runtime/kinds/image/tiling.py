"""Overlapping tiles, of which only the middles are kept, so that an image of any size fits."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from ...model.source import Array
from .patches import Patches

Run = Callable[[list[Array]], Array]  # from a batch of each input to the batch of one output

_STEP = 448  # pixels between tiles, about
_PROBED_PATCHES = 4  # how far the network's reach is followed


class Tile(NamedTuple):
    seen: tuple[slice, slice]  # of the image
    kept: tuple[slice, slice]  # of the image

    def middle(self) -> tuple[slice, ...]:
        """What is kept, as an index into a batch of channels of what is seen."""
        pairs = zip(self.kept, self.seen, strict=True)
        within = (slice(k.start - s.start, k.stop - s.start) for k, s in pairs)
        return slice(None), slice(None), *within

    def inputs(self, images: Sequence[Patches], row: int) -> list[Array]:
        return [each.cut(row, *self.seen)[None].astype(np.float32) for each in images]


@dataclass(frozen=True)
class Tiling:
    patch: int  # the side that the network was trained on
    side: int
    step: int
    margin: int

    @classmethod
    def of(cls, run: Run, images: Sequence[Patches]) -> "Tiling":
        """Where the margin covers the network's reach, tiles give what the whole image would.

        They start at multiples of the patch, so that pooling groups the same pixels in each.
        """
        patch = images[0].side
        if (reach := _reach(run, images)) is None:
            return cls(patch, patch, max(1, patch // 2), patch // 4)
        step = patch * max(1, _STEP // patch)
        return cls(patch, step + patch * max(1, -(-2 * reach // patch)), step, reach)

    def tiles(self, size: tuple[int, int]) -> Iterator[Tile]:
        for down, across in product(*map(self._spans, size)):
            yield Tile((down[0], across[0]), (down[1], across[1]))

    def _spans(self, length: int) -> Iterator[tuple[slice, slice]]:
        padded, start, done = length + -length % self.patch, 0, 0
        while done < length:
            end = min(start + self.side, padded)
            kept_to = length if end == padded else min(end - self.margin, length)
            yield slice(start, end), slice(done, kept_to)
            start, done = min(start + self.step, padded - self.side), kept_to


def _reach(run: Run, images: Sequence[Patches]) -> int | None:
    """How many pixels away an input still affects the output, seen from how far NaN spreads.

    None if the network takes one size only, or looks at all of its input as group norm does.
    """
    patch, reach = images[0].side, 0
    half = _PROBED_PATCHES * patch
    for is_upright in (False, True):
        marked = np.zeros((2, 1, patch, 2 * half), np.float32)
        marked[0, ..., :half] = marked[1, ..., half:] = np.nan
        marked = marked.swapaxes(2, 3) if is_upright else marked
        try:
            result = run([marked.repeat(each.shape[1], axis=1) for each in images])
        except (RuntimeError, ValueError):
            return None
        if (len(result), *result.shape[2:]) != (2, *marked.shape[2:]):
            return None
        spread = np.isnan(result).any(axis=(1, 3 if is_upright else 2)).sum(axis=1) - half
        if spread.min() < 0 or spread.max() >= half:
            return None
        reach = max(reach, int(spread.max()))
    return reach
