"""The connected objects of a mask, counted and measured in pixels."""

from typing import NamedTuple

import numpy as np

from ...model.source import Array

_STRIP_PIXELS = 2**22


class Objects(NamedTuple):
    """A value for each object. Right and bottom lie just beyond it."""

    area: Array
    x: Array
    y: Array
    left: Array
    top: Array
    right: Array
    bottom: Array


def objects_in(is_inside: Array) -> Objects:
    """Pixels that touch, even at a corner, are one object."""
    from scipy import ndimage

    numbers, count = ndimage.label(is_inside, np.ones((3, 3)))
    sums, rows = np.zeros((3, count + 1)), max(1, _STRIP_PIXELS // numbers.shape[1])
    firsts, lasts = np.full((2, count + 1), max(numbers.shape)), np.zeros((2, count + 1), np.int64)
    for top in range(0, len(numbers), rows):
        y, x = np.nonzero(strip := numbers[top : top + rows])
        owners = strip[y, x]
        sums[0] += np.bincount(owners, minlength=count + 1)
        for axis, places in enumerate((x, y + top)):
            sums[1 + axis] += np.bincount(owners, places, count + 1)
            np.minimum.at(firsts[axis], owners, places)
            np.maximum.at(lasts[axis], owners, places + 1)
    area = sums[0, 1:]
    return Objects(area.astype(np.int64), *(sums[1:, 1:] / area), *firsts[:, 1:], *lasts[:, 1:])
