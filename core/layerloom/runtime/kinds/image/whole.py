"""Pictures at their own size, each packed with its shape into one run of bytes for the cache."""

import math
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from ...model.source import Array
from .decoding import STEPS_PER_BYTE, Picture, fit_picture, on_one_scale, opened_upright, rescaling
from .form import ImageForm

_TYPES = (np.uint8, np.uint16, np.float32, np.uint32)
_HEADER, _WORD = 5, 8  # numbers, and the bytes of each
_STRIP_PIXELS = 2**21
_MOST_FILLED = 0.001  # of a target's pixels. More would sway what is learned and scored.

Gaps = tuple[float, ...]  # the values that stand for no data, besides NaN and infinity


class Whole(NamedTuple):
    """An image's channels; or a mask's one channel, with each pixel's place among its `values`.

    A target's one value is the number of its pixels that held no data.
    """

    pixels: Array
    values: Array

    @classmethod
    def unpacked(cls, packed: Array) -> "Whole":
        if len(packed) < _HEADER * _WORD:  # The file could not be read.
            return cls(np.zeros((1, 1, 1), np.uint8), np.zeros(1, np.int64))
        *shape, kind, count = packed[: _HEADER * _WORD].view(np.int64).tolist()
        start = (_HEADER + count) * _WORD
        pixels = packed[start:].view(_TYPES[kind])[: math.prod(shape)].reshape(shape)
        return cls(pixels, packed[_HEADER * _WORD : start].view(np.int64))

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[2]


def pack_picture(path: Path, form: ImageForm, zoom: int = 1, gaps: Gaps | None = None) -> Array:
    """It is converted a strip at a time, since a large picture has no room for copies."""
    with opened_upright(path, form.channels) as stored:
        picture, filled = (stored, None) if gaps is None else _filled(stored, gaps)
        height, width = (
            picture.size[::-1] if isinstance(picture, Image.Image) else picture.shape[1:]
        )
        packed, rows = None, max(1, _STRIP_PIXELS // width)
        # In 16 bits they take half the room of floats.
        is_16 = (form.depth, form.intensity, zoom) == (16, "as stored", 1)
        for top in range(0, height, rows):
            bottom = min(top + rows, height)
            if isinstance(picture, Image.Image):
                part: Image.Image | Array = picture.crop((0, top, width, bottom))
            else:
                part = picture[:, top:bottom]
            as_stored = replace(form, height=bottom - top, width=width, intensity="as stored")
            strip = fit_picture(part, as_stored)
            if is_16 and _has_16_bits(picture):
                strip = (strip * STEPS_PER_BYTE).round().astype(np.uint16)
            if packed is None:
                packed = _room((form.channels, height, width), strip.dtype, filled)
            Whole.unpacked(packed).pixels[:, top:bottom] = strip
    assert packed is not None
    pixels = Whole.unpacked(packed).pixels
    if form.intensity != "as stored":
        rescale = rescaling(pixels, form.intensity)
        for top in range(0, height, rows):
            pixels[:, top : top + rows] = rescale(pixels[:, top : top + rows])
    return packed if zoom == 1 else _enlarged(pixels, zoom)


def trimmed(packed: Array, size: tuple[int, int]) -> Array:
    """Its last rows and columns are dropped or repeated, to give it this size."""
    if (whole := Whole.unpacked(packed)).size == size:
        return packed
    rows, columns = (np.arange(a).clip(max=b - 1) for a, b in zip(size, whole.size, strict=True))
    packed = _room((len(whole.pixels), *size), whole.pixels.dtype, whole.values)
    Whole.unpacked(packed).pixels[:] = whole.pixels[:, rows[:, None], columns]
    return packed


def pack_mask(mask: Array) -> Array:
    values = np.unique(mask)
    packed = _room((1, *mask.shape), np.min_scalar_type(len(values) - 1), values)
    Whole.unpacked(packed).pixels[0] = np.searchsorted(values, mask)
    return packed


def as_read(pixels: Array) -> Array:
    """Part of a whole image, on the scale of 0 to 255."""
    return on_one_scale(pixels, 16) if pixels.dtype == np.uint16 else pixels


def _filled(picture: Picture, gaps: Gaps) -> tuple[Picture, Array | None]:
    """Pixels without data take their values from their neighbours in the row. With their count."""
    if isinstance(picture, Image.Image) and picture.mode[0] not in "IF":
        return picture, None
    pixels = np.asarray(picture)[None] if isinstance(picture, Image.Image) else picture
    is_gap = ~np.isfinite(pixels)
    for value in gaps:
        is_gap |= pixels == np.float32(value)
    if not (count := np.count_nonzero(is_gap.any(axis=0))):
        return picture, None
    if (share := count / pixels[0].size) > _MOST_FILLED:
        marks = " or ".join(["NaN", *(f"{each:g}" for each in gaps)])
        undo = f". If {gaps[0]:g} is a true value, set images.ignore_value=none" if gaps else ""
        raise ValueError(
            f"{share:.1%} of its pixels hold no data ({marks}), too many to fill in. "
            f"Crop it and its image to the part that has data{undo}"
        )
    pixels, places = pixels.copy(), np.flatnonzero(is_gap)
    beside = np.setdiff1d(np.union1d(places - 1, places + 1).clip(0, pixels.size - 1), places)
    pixels.flat[places] = np.interp(places, beside, pixels.flat[beside])
    return pixels, np.array([count])


def _has_16_bits(picture: Image.Image | Array) -> bool:
    if isinstance(picture, Image.Image):
        return picture.mode.startswith("I;16")
    return picture.dtype.str[1:] == "u2"


def _enlarged(pixels: Array, zoom: int) -> Array:
    channels, height, width = pixels.shape
    packed = _room((channels, zoom * height, zoom * width), pixels.dtype)
    for small, large in zip(pixels, Whole.unpacked(packed).pixels, strict=True):
        large[:] = Image.fromarray(small).resize(large.shape[::-1], Image.Resampling.BICUBIC)
    return packed


def _room(
    shape: tuple[int, ...], dtype: np.dtype[np.generic], values: Array | None = None
) -> Array:
    listed = [] if values is None else values.tolist()
    header = np.array([*shape, _TYPES.index(dtype.type), len(listed), *listed], np.int64)
    size = header.nbytes + math.prod(shape) * dtype.itemsize
    packed = np.zeros(size + -size % _WORD, np.uint8)  # so that the next one is aligned
    packed[: header.nbytes] = header.view(np.uint8)
    return packed
