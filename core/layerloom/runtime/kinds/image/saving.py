"""Predicted pictures as files, named after their inputs. The slices of a stack make a stack."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from ...model.source import Array
from .stacks import TIFF_SUFFIXES, stack_of


class Pictures:
    def __init__(self, folder: Path, names: Sequence[str], suffix: str) -> None:
        self._folder, self._names, self._suffix = folder, names, suffix
        self._stems = Counter(_stem(name).casefold() for name in set(map(stack_of, names)))
        self._begun: set[Path] = set()

    def save(self, row: int, pixels: Array, palette: Sequence[int] = ()) -> None:
        """`pixels` are channels × height × width, and `palette` is the RGB of each value."""
        name = self._names[row]
        if not (is_slice := stack_of(name) != name):
            is_clear = self._stems[_stem(name).casefold()] == 1  # unlike a.jpg beside a.png
            name = (_stem(name) if is_clear else name) + self._suffix
        path = self._folder / stack_of(name).replace("../", "")
        path.parent.mkdir(parents=True, exist_ok=True)
        values = pixels[0] if len(pixels) == 1 else pixels.transpose(1, 2, 0)
        if path.suffix.lower() in TIFF_SUFFIXES and (is_slice or not palette):
            self._write_tiff(path, values)
        elif values.ndim == 3 and values.dtype == np.uint16:
            import imagecodecs

            path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(values)))
        else:
            image = Image.fromarray(values)
            if palette:
                image.putpalette(palette)
            image.save(path)

    def _write_tiff(self, path: Path, values: Array) -> None:
        import tifffile

        tifffile.imwrite(
            path,
            values,
            append=path in self._begun,
            photometric="rgb" if values.shape[2:] == (3,) else "minisblack",
            planarconfig="contig" if values.ndim == 3 else None,
            compression="zlib",
            metadata=None,
        )
        self._begun.add(path)


def _stem(name: str) -> str:
    return name.rpartition(".")[0] or name
