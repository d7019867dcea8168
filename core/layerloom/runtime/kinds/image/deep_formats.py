"""Pictures that Pillow would cut to 8 bits, rob of channels, or not read at all."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...model.source import Array

_MOST_PIXELS, _MOST_CHANNELS = 170_000_000, 512


@dataclass(frozen=True)
class Layers:
    values: Array  # channels × height × width, upright
    has_opacity: bool = False  # whether the file says so of its last channel
    is_premultiplied: bool = False
    may_be_mislabelled: bool = False  # Some programs say so of any fourth channel.

    @property
    def colours(self) -> Array:
        return self.values[:-1] if self.has_opacity else self.values

    @property
    def is_surely_opacity(self) -> bool:
        """Unlike a measured band, most of an opacity is wholly on or off."""
        if not self.may_be_mislabelled:
            return self.has_opacity
        last = self.values[-1]
        is_on = last == _white(self.values)
        return self.has_opacity and bool(is_on.any() and (is_on | (last == 0)).mean() > 0.5)

    def on_white(self) -> Array:
        white = _white(self.values)
        if not self.has_opacity or self.values[-1].min() == white:
            return self.colours
        opacity = self.values[-1] / white
        seen = self.colours * (1 if self.is_premultiplied else opacity) + white * (1 - opacity)
        seen = seen if self.values.dtype.kind == "f" else seen.round().clip(0, white)
        return np.asarray(seen, self.values.dtype)


def check_size(pixels: int, channels: int) -> None:
    if pixels > _MOST_PIXELS:
        raise ValueError(f"it has {pixels:,} pixels, and the limit is {_MOST_PIXELS:,}")
    if channels > _MOST_CHANNELS or pixels * channels > 4 * _MOST_PIXELS:
        raise ValueError(f"it has {channels:,} channels or pages of {pixels:,} pixels, too many")


def decode_deep(path: Path, is_png: bool, orientation: int) -> Layers:
    """A PNG or a JPEG 2000 file."""
    import imagecodecs

    decode = imagecodecs.png_decode if is_png else imagecodecs.jpeg2k_decode
    values = np.atleast_3d(decode(path.read_bytes())).transpose(2, 0, 1)
    return Layers(_upright(values, orientation), has_opacity=len(values) in (2, 4))


def read_tiff(path: Path) -> Layers | None:
    """None for what Pillow reads whole."""
    if path.suffix.lower() not in (".tif", ".tiff"):
        return None
    import tifffile
    from PIL.TiffImagePlugin import COMPRESSION_INFO

    with tifffile.TiffFile(path) as file:
        series, page = file.series[0], file.pages.first
        plane = [series.axes.index(axis) for axis in "YX"]
        # An array saved as height × width × channels becomes a page for each of its rows.
        if series.axes == "QYX" and series.shape[2] < min(series.shape[:2]):
            plane = [0, 1]
        height, width = (series.shape[axis] for axis in plane)
        channels = series.size // (height * width)
        check_size(height * width, channels)
        is_one_page = series.size == page.size
        is_plain = (channels == 1 or page.photometric > 1) and not page.extrasamples
        is_known = page.bitspersample <= 8 and page.compression in COMPRESSION_INFO
        if is_one_page and is_plain and is_known:
            return None
        values = np.moveaxis(series.asarray(), plane, [-2, -1]).reshape(channels, height, width)
        kinds = tifffile.EXTRASAMPLE
        last = page.extrasamples[0] if is_one_page and len(page.extrasamples) == 1 else None
        is_opaque = bool(page.extrasamples) and values[-1].min() == _white(values)
        has_opacity = is_opaque or last in (kinds.ASSOCALPHA, kinds.UNASSALPHA)
        shown = _as_brightness(values[:-1] if has_opacity else values, page)
        values = np.concatenate([shown, values[-1:]]) if has_opacity else shown
        return Layers(
            _upright(values, page.tags.valueof("Orientation", 1)),
            has_opacity,
            is_premultiplied=last == kinds.ASSOCALPHA,
            may_be_mislabelled=last == kinds.UNASSALPHA and (page.is_shaped or page.is_geotiff),
        )


def _as_brightness(values: Array, page: Any) -> Array:
    """A TIFF may instead hold darkness, inks, or places in a palette."""
    from tifffile import PHOTOMETRIC

    darkest = 2**page.bitspersample - 1
    if values.dtype.kind != "u":
        return values
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        return np.asarray(darkest - values)
    if page.photometric == PHOTOMETRIC.SEPARATED and len(values) == 4:
        return np.asarray(
            ((darkest - values[:3]) * (1 - values[3] / darkest)).round(), values.dtype
        )
    if page.photometric == PHOTOMETRIC.PALETTE and len(values) == 1:
        colours = page.colormap[:, values[0]]
        return np.asarray(colours >> 8 if values.itemsize == 1 else colours, values.dtype)
    return values


def _upright(values: Array, orientation: object) -> Array:
    values = values.swapaxes(1, 2) if orientation in (5, 6, 7, 8) else values
    values = values[:, ::-1] if orientation in (3, 4, 7, 8) else values
    return values[:, :, ::-1] if orientation in (2, 3, 6, 7) else values


def _white(values: Array) -> int:
    return int(np.iinfo(values.dtype).max) if values.dtype.kind in "ui" else 1
