"""Images of any size as a field of patches, and which patches an epoch goes through."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ...model.batching import Batching, Fields
from ...model.signature import Signature
from ...model.source import Array
from .whole import Whole, as_read

_FEWEST_VISITS, _MOST_VISITS, _MOST_SCORED = 256, 1024, 256  # patches in an epoch
_CENTRED_SHARE = 1 / 3  # of the patches, which lie on a class that is drawn first
_PLACES_KEPT, _PIXELS_SEARCHED = 200, 2**22
_LONGEST_SIDE = 2**20


class PatchBatching(Batching):
    in_patches = True

    def __init__(self, signature: Signature, fields: Fields) -> None:
        super().__init__(signature, fields)
        self.images = [patches_of(fields[each.field]) for each in signature.inputs]
        self._places: dict[int, list[Array]] = {}

    def visits(self, samples: Array, *seeds: int) -> Array:
        first = self.images[0]
        sizes = first.sizes[samples]
        if not seeds:
            return np.concatenate(
                [
                    self._spread(row, count)
                    for row, count in zip(samples, _shared(sizes, _MOST_SCORED), strict=True)
                ]
            )
        rows = np.repeat(samples, _shared(sizes, patches_in_epoch(first, samples)))
        random, room = np.random.default_rng([*seeds, 2]), (first.sizes[rows] - first.side).clip(0)
        corners = random.integers(0, room + 1)
        for index in np.flatnonzero(random.random(len(rows)) < _CENTRED_SHARE):
            if classes := self._class_places(int(rows[index])):
                places = classes[random.integers(len(classes))]
                within = random.integers(first.side // 4, 3 * first.side // 4 + 1, 2)
                corners[index] = places[random.integers(len(places))] - within
        return first.numbered(rows, corners.clip(0, room))

    def rows_of(self, field: str, samples: Array) -> Array:
        return self.visits(samples[:: 1 + len(samples) // _MOST_VISITS])

    def _spread(self, row: int, most: int) -> Array:
        """Patches of a grid over one image."""
        first = self.images[0]
        size = first.sizes[row]
        grid = -(-size // first.side)
        cells = np.random.default_rng(row).permutation(grid.prod())[:most]
        corners = np.column_stack(np.unravel_index(cells, grid)) * first.side
        return first.numbered(
            np.full(len(cells), row), corners.clip(0, (size - first.side).clip(0))
        )

    def _class_places(self, row: int) -> list[Array]:
        """Some pixels of each class in the image's mask, so that a rare one is met often enough."""
        output = self.signature.outputs[0]
        if row not in self._places and output.holds == "mask":
            masks = patches_of(self.fields[output.field])
            pixels = masks.whole(row).pixels
            every = 1 + int(np.sqrt(pixels.size / _PIXELS_SEARCHED))
            classes = masks.convert(row, pixels[:, ::every, ::every])
            found = (np.argwhere(classes == each) for each in np.unique(classes[classes >= 0]))
            self._places[row] = [every * each[:: 1 + len(each) // _PLACES_KEPT] for each in found]
        return self._places.get(row, [])


@dataclass(frozen=True, eq=False)
class Patches:
    """Indexed like an array of samples. A row gives the middle of its image, and a number from
    `numbered` any other patch."""

    batching: ClassVar = PatchBatching

    whole: Callable[[int], Whole]
    shape: tuple[int, ...]  # the images, any channels, and a patch's sides
    dtype: np.dtype[np.generic]
    digests: Array
    classes_of: Callable[[Array], Array] | None = None  # for masks, from their stored values

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, samples: int | Array | tuple[Any, ...]) -> Array:
        if isinstance(samples, tuple):  # with an index into the patch
            return self[samples[0]][*[slice(None)] * np.ndim(samples[0]), *samples[1:]]
        if np.ndim(samples):
            return np.stack([self[each] for each in np.asarray(samples).tolist()], dtype=self.dtype)
        place, row = divmod(int(samples), len(self))
        if place:
            top, left = divmod(place - 1, _LONGEST_SIDE)
        else:
            top, left = (max(0, each - self.side) // 2 for each in self.whole(row).size)
        return self.cut(row, slice(top, top + self.side), slice(left, left + self.side))

    @property
    def side(self) -> int:
        return self.shape[-1]

    @property
    def nbytes(self) -> int:
        return int(np.prod(self.shape)) * self.dtype.itemsize

    @cached_property
    def sizes(self) -> Array:
        return np.array([self.whole(row).size for row in range(len(self))])

    def numbered(self, rows: Array, corners: Array) -> Array:
        numbers: Array = rows + len(self) * (1 + corners[:, 0] * _LONGEST_SIDE + corners[:, 1])
        return numbers

    def cut(self, row: int, down: slice, across: slice) -> Array:
        """Beyond its bottom and right edges, the image is mirrored."""
        part = self.whole(row).pixels[:, down, across]
        lacking = np.subtract((down.stop - down.start, across.stop - across.start), part.shape[1:])
        if lacking.any():
            gaps = [(0, 0), (0, lacking[0]), (0, lacking[1])]
            # Nothing is there only if the file could not be read.
            part = np.pad(part, gaps, "symmetric") if part.size else np.pad(part, gaps)
        part = self.convert(row, part)
        return part if self.classes_of else np.broadcast_to(part, (self.shape[1], *part.shape[1:]))

    def convert(self, row: int, stored: Array) -> Array:
        if self.classes_of is None:
            return as_read(stored)
        classes: Array = self.classes_of(self.whole(row).values)[stored[0]]
        return classes


def patches_of(field: object) -> Patches:
    assert isinstance(field, Patches)
    return field


def patches_in_epoch(images: Patches, rows: Array) -> int:
    """As many as cover the images, within limits that keep validation frequent but not constant."""
    covering = int(images.sizes[rows].prod(axis=1).sum()) // images.side**2
    return max(len(rows), min(max(covering, _FEWEST_VISITS), _MOST_VISITS))


def _shared(sizes: Array, total: int) -> Array:
    """One patch for each image, and the rest by their areas."""
    areas = sizes.prod(axis=1).cumsum()
    rest = (areas / areas[-1] * max(0, total - len(sizes))).round().astype(np.int64)
    return np.asarray(1 + np.diff(rest, prepend=0))
