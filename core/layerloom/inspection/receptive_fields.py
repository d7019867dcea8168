"""Which part of the input image each pixel of a feature map can see."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from layerloom.analysis.places import Place
from layerloom.inspection.probed_network import ProbedNetwork, array
from layerloom.runtime.model.source import Array

_WORK = 30_000_000_000  # multiply-adds for each of the two sides
_AT_A_TIME = 16


class _Reached(Exception):
    def __init__(self, value: Tensor) -> None:
        self.value = value


def value_at(probed: ProbedNetwork, place: Place, inputs: Sequence[Tensor]) -> Tensor:
    """What a node gives, without the work of the later ones."""

    def stop(value: Tensor) -> Tensor:
        raise _Reached(value)

    try:
        return probed.trace(inputs, {place.path: stop})[place.path]
    except _Reached as reached:
        return reached.value


def receptive_fields(probed: ProbedNetwork, place: Place) -> tuple[Array, Array]:
    """For each row of the maps, and each column, the input's first one and the one after its last.

    A line of NaN in the input spoils just what can see it, whatever layers lie between. On a very
    large network several lines are tried at once, which rounds the fields up.
    """
    if (key := (receptive_fields, place.path)) not in probed.memory:
        probed.memory[key] = _along(probed, place, 2), _along(probed, place, 3)
    fields: tuple[Array, Array] = probed.memory[key]
    return fields


def _along(probed: ProbedNetwork, place: Place, axis: int) -> Array:
    image, *others = probed.inputs([probed.row(0)])
    size = image.shape[axis]
    thickness = math.ceil(size / probed.affordable(_WORK, 8, size, until=place))
    starts, spoiled = np.arange(0, size, thickness), []
    for some in np.split(starts, range(_AT_A_TIME, len(starts), _AT_A_TIME)):
        images, *rest = (e.repeat_interleave(len(some), 0) for e in (image.float(), *others))
        for index, start in enumerate(some):
            images[index].narrow(axis - 1, start, min(thickness, size - start)).fill_(torch.nan)
        maps = value_at(probed, place, [images, *rest])
        spoiled.append(array(maps.isnan().any(1).any(4 - axis)))
    sees = np.concatenate(spoiled)  # lines × positions
    first = starts[sees.argmax(0)]
    last = np.minimum(starts[::-1][sees[::-1].argmax(0)] + thickness, size)
    return np.where(sees.max(0, keepdims=True), [first, last], 0).T
