"""Masks whose edges smoothing has blurred, so that pixels there mix the values of two classes."""

from collections.abc import Sequence

import numpy as np

from ...model.source import Array
from .form import COLOUR_FLAG

SLACK = 0.15  # of the brightest class. A value that is nearer to a class is that class.
_REACH = 6  # pixels from a blend to the insides of its classes
_FEWEST = 20  # pixels that make a class
_SOLID_SHARE, _STRAY_SHARE, _DETOUR, _BAND = 0.1, 0.1, 1.2, 32


def channels_of(values: Array) -> Array:
    """Red, green and blue, as a last axis."""
    colours = values[..., None] >> np.array([16, 8, 0]) & 255
    return np.where(values[..., None] >= COLOUR_FLAG, colours, values[..., None]).astype("f4")


def distances(values: Array, classes: Array) -> Array:
    """Values × classes, as shares of the brightest class."""
    points, ends = channels_of(values), channels_of(classes)
    gaps = [np.abs(points - each).max(axis=1) for each in ends]
    return np.asarray(np.column_stack(gaps) / max(1, np.ptp(ends), ends.max()))


def solid_values(mask: Array) -> Array:
    """Those that fill areas, as no blend does."""
    values, counts = np.unique(mask, return_counts=True)
    inside = np.bincount(np.searchsorted(values, mask[_is_inside(mask)]), minlength=len(values))
    return np.asarray(values[inside >= _SOLID_SHARE * counts])


def has_peak(greys: Array) -> bool:
    """Blends spread from 0 to 255, and noise fades from either end. A class heaps up between."""
    bands = np.convolve(np.bincount(greys.ravel(), minlength=256), np.ones(_BAND), "valid")
    sides = bands[: -2 * _BAND] + bands[2 * _BAND :]
    return bool((bands[_BAND:-_BAND] > _FEWEST + 2 * sides).any())


def crisp(mask: Array, known: Sequence[int]) -> Array:
    """Each blend goes to the class that it has most of: a `known` one, or one solid here."""
    own, is_inside = solid_values(mask), _is_inside(mask)
    classes = np.union1d(known, own[distances(own, np.array(known)).min(axis=1) > SLACK / 3])
    is_edge = ~(is_inside & np.isin(mask, classes))
    is_near = np.column_stack([_grown(is_inside & (mask == e))[is_edge] for e in classes])
    is_between, gaps = is_near.sum(axis=1) > 1, distances(mask[is_edge], classes)
    # Half way from 0 to 255 is no class 128, unless that is near.
    ranked = (gaps + 0.51 * (is_between[:, None] & ~is_near)).argmin(axis=1)
    rows, apart = np.arange(len(gaps)), distances(classes, classes)[ranked]
    nearest, is_blend = gaps[rows, ranked], gaps[rows, ranked] > SLACK
    is_mix = _is_mix(mask[is_edge][is_blend], classes)
    other = np.where(apart > 0, gaps - apart, np.inf).argmin(axis=1)
    shares = nearest / (nearest + gaps[rows, other]).clip(1e-6)
    greys = (255 * np.where(ranked < other, shares, 1 - shares)).astype(int)
    if (~is_mix).sum() > _FEWEST / 2 + _STRAY_SHARE * len(is_mix) or has_peak(greys[~is_between]):
        raise ValueError("smoothing has blurred a thin class; save masks without anti-aliasing")
    mask = mask.copy()
    mask[is_edge] = classes[ranked]
    return mask


def _is_mix(values: Array, classes: Array) -> Array:
    """Whether each lies on the way from one class to another."""
    distinct, places = np.unique(values, return_inverse=True)
    ends = channels_of(classes)
    ways = np.linalg.norm(channels_of(distinct)[:, None] - ends, axis=2)
    direct = np.linalg.norm(ends[:, None] - ends, axis=2)
    found = [(ways + ways[:, [n]] <= _DETOUR * each).any(axis=1) for n, each in enumerate(direct)]
    return np.asarray(np.any(found, axis=0)[places])


def _is_inside(mask: Array) -> Array:
    """Whether all eight neighbours are equal to the pixel."""
    padded, (height, width) = np.pad(mask, 1, "edge"), mask.shape
    is_inside = np.ones(mask.shape, bool)
    for down, across in np.ndindex(3, 3):
        is_inside &= padded[down : down + height, across : across + width] == mask
    return is_inside


def _grown(area: Array) -> Array:
    for _ in range(_REACH):
        for view in (area, area.T):
            view[1:] |= view[:-1]
            view[:-1] |= view[1:]
    return area
