"""A TIFF stack read as slices. A slice is named as if the stack were a folder: `a.tif/007.tif`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ...model.source import Array

TIFF_SUFFIXES = (".tif", ".tiff")
_FEW_CHANNELS = 9
_SLICE = re.compile(r"(?i)(.*\.tiff?)/(\d+)\.tif")


def stack_of(name: str) -> str:
    """The file that holds what has this name."""
    return found[1] if (found := _SLICE.fullmatch(name)) else name


def is_slice(path: Path) -> bool:
    return path.parent.suffix.lower() in TIFF_SUFFIXES and path.parent.is_file()


def slice_count(path: Path) -> int:
    import tifffile

    if path.suffix.lower() in TIFF_SUFFIXES:
        with suppress(Exception), tifffile.TiffFile(path) as file:  # Reading it will name a fault.
            axes, shape = file.series[0].axes, file.series[0].shape
            has_channels_last = axes == "QYX" and shape[2] < min(shape[0], shape[1], _FEW_CHANNELS)
            return 1 if axes[0] in "YCS" or has_channels_last else int(shape[0])
    return 1


def with_slices(root: Path, names: Sequence[str]) -> list[str]:
    sliced = []
    for name in names:
        count = slice_count(root / name)
        digits = max(3, len(str(count)))
        sliced += [f"{name}/{n + 1:0{digits}}.tif" for n in range(count)] if count > 1 else [name]
    return sliced


def read_slice(path: Path) -> Array:
    """Channels × height × width."""
    import tifffile

    with tifffile.TiffFile(path.parent) as file:
        series, index = file.series[0], int(path.stem) - 1
        pages, rest = divmod(len(series.pages), series.shape[0])
        if rest:
            values = series.asarray()[index]
        else:
            values = file.asarray(key=range(index * pages, (index + 1) * pages), series=0)
        plane = [series.axes.index(axis) - 1 for axis in "YX"]
        values = np.moveaxis(values.reshape(series.shape[1:]), plane, [-2, -1])
    return np.asarray(values.reshape(-1, *values.shape[-2:]))
