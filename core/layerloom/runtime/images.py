"""Image files: one file, a flat folder, or a folder per class with or without train/val/test."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from .errors import UserError, counted, listed
from .source import IMAGE_LABEL, PART_NAMES, TRAIN, Array, Labels, Source

IMAGE_SUFFIXES = frozenset(
    (".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
)
# Named when they are skipped, since people expect them to be read.
_OTHER_PICTURES = frozenset((".heic", ".heif", ".avif", ".svg", ".dng", ".cr2", ".nef", ".dcm"))
_DEEP_MODES = ("I;16", "I;16L", "I;16B", "I", "F")
_GREY_MODES = ("1", "L", "LA", *_DEEP_MODES)
_CHUNK = 256
COLOUR_FLAG = 1 << 24


class ImageSource(Source):
    label_column: Labels

    def labels(self, column: str) -> Labels:
        return self.label_column if column == IMAGE_LABEL else super().labels(column)

    def native_shapes(self, rows: Array) -> list[tuple[int, int, int]]:
        """The channels, height and width that these images are stored with."""
        raise NotImplementedError


class ImageFiles(ImageSource):
    def __init__(self, path: Path) -> None:
        self._root = path if path.is_dir() else path.parent
        self._names = _list_images(path, IMAGE_SUFFIXES) if path.is_dir() else [path.name]
        if not self._names:
            raise UserError(
                f"{path} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))}) and no IDX files. "
                "For a table, choose the CSV file itself."
            )
        super().__init__(path, len(self._names))
        self.files = self._names
        if skipped := _list_images(path, _OTHER_PICTURES):
            self.notes.append(
                f"Skipped {counted(len(skipped), 'picture')} in a format that cannot be read "
                f"({listed(skipped, 3)}). Convert them to JPEG or PNG."
            )
        folders = [name.split("/")[:-1] for name in self._names]
        # An unpacked archive often wraps everything in one more folder.
        wrappers = len(
            list(takewhile(lambda names: len(set(names)) == 1, zip(*folders, strict=False)))
        )
        folders = [each[wrappers:] for each in folders]
        tops = {each[0].lower() for each in folders if each}
        if tops <= PART_NAMES.keys() and any(PART_NAMES[top] == TRAIN for top in tops):
            self.parts = np.array(
                [PART_NAMES[each[0].lower()] if each else TRAIN for each in folders]
            )
            folders = [each[1:] for each in folders]
        self.label_column = Labels.of(each[0] if each else "" for each in folders)

    def native_shapes(self, rows: Array) -> list[tuple[int, int, int]]:
        shapes = []
        for row in rows:
            with _opened(self._root / self._names[row]) as image:
                upright = ImageOps.exif_transpose(image) if image.getexif() else image
                shapes.append((1 if image.mode in _GREY_MODES else 3, *upright.size[::-1]))
        return shapes

    def images(self, shape: tuple[int, int, int]) -> Array:
        def decode(start: int) -> Array:
            names = self._names[start : start + _CHUNK]
            return np.stack([_read_image(self._root / name, shape) for name in names])

        # Pillow releases the interpreter lock while it decodes and resizes.
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return np.concatenate(list(pool.map(decode, range(0, self.count, _CHUNK))))


class ImagesWithMasks(ImageFiles):
    """The folders `images` and `masks`, whose files pair up by name."""

    def __init__(self, path: Path) -> None:
        super().__init__(path / "images")
        self.path, self.label_column = path, Labels([], np.full(self.count, -1))

    def masks(self, size: tuple[int, int]) -> Array:
        """N × height × width, holding each pixel's grey value or COLOUR_FLAG + 0xRRGGBB."""
        root = self.path / "masks"
        by_stem = {os.path.splitext(name)[0]: name for name in _list_images(root, IMAGE_SUFFIXES)}
        masks = []
        for name in self._names:
            if (found := by_stem.get(os.path.splitext(name)[0])) is None:
                raise UserError(f"{root} has no mask for the image {name}.")
            with _opened(root / found) as mask:
                upright = ImageOps.exif_transpose(mask)
                plain = upright if upright.mode in ("L", *_DEEP_MODES) else upright.convert("RGB")
                pixels = np.asarray(plain.resize(size[::-1], Image.Resampling.NEAREST), np.int32)
            if pixels.ndim == 3:
                is_grey = np.ptp(pixels, axis=2) == 0
                pixels = np.where(is_grey, pixels[..., 0], COLOUR_FLAG + pixels @ [65536, 256, 1])
            masks.append(pixels)
        return np.stack(masks)


def fit_image(image: Image.Image, shape: Sequence[int]) -> Array:
    """The pixels as channels × height × width; uint8, or float32 for more than 8 bits."""
    channels, height, width = shape
    if image.mode in _DEEP_MODES:
        # Pillow's own conversion to 8 bits would clip at 255.
        scale = 1 if image.mode == "F" else 257
        image = Image.fromarray(np.asarray(image, np.float32) / scale)
    else:
        if image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        image = image.convert("L" if channels == 1 else "RGB")
    pixels = np.atleast_3d(np.asarray(image.resize((width, height), Image.Resampling.BILINEAR)))
    return np.broadcast_to(pixels.transpose(2, 0, 1), shape)


def to_image(pixels: Array) -> Image.Image:
    stored = pixels.round().clip(0, 255).astype(np.uint8)
    return Image.fromarray(stored[0] if len(stored) == 1 else stored.transpose(1, 2, 0))


def _read_image(path: Path, shape: tuple[int, int, int]) -> Array:
    with _opened(path) as image:
        # A JPEG decodes several times faster at a fraction of its size.
        side = 2 * max(shape[1:])
        image.draft(None, (side, side))
        ImageOps.exif_transpose(image, in_place=True)
        return fit_image(image, shape)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            yield image
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UserError(
            f"{path} cannot be read as an image ({error}). Replace it or move it out of the folder."
        ) from error


def _list_images(root: Path, suffixes: frozenset[str]) -> list[str]:
    names: list[str] = []
    for folder, subfolders, files in os.walk(root, followlinks=True):
        subfolders[:] = [name for name in subfolders if not name.startswith((".", "__MACOSX"))]
        prefix = "".join(f"{part}/" for part in Path(folder).relative_to(root).parts)
        names += (
            prefix + name
            for name in files
            if not name.startswith(".") and os.path.splitext(name)[1].lower() in suffixes
        )
    return sorted(names)
