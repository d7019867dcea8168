"""Sources of images: files, with classes from their folders or rows from a table; or an array."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from PIL import Image

from ...base.errors import Caution, UserError, counted, listed
from ...base.progress import report
from ...model.reading import Reading
from ...model.source import Array, Source
from ..table.paths import columns_of_paths
from ..table.table import Table
from .cache import Decoded, Reader, decode_all
from .decoding import DAMAGE, fit_picture, form_of, on_one_scale, read_picture, stored_form
from .form import ImageForm

FOLDER = "folder"
_MEASURED = 100


class ImageSource(Source):
    def __init__(self, path: Path, table: Table) -> None:
        super().__init__(path, table.count)
        self.table, self.notes = table, table.notes
        self.has_sheet = table.columns != table.added
        self._digests: Array | None = None  # of the pixels, once they are read

    def images(self, form: ImageForm) -> Array:
        """N × channels × height × width. The full range of 8 or 16 bits is 0 to 255."""
        raise NotImplementedError

    def digests(self, columns: Sequence[str]) -> Array:
        assert self._digests is not None
        return self._digests.astype(np.uint64) ^ self.table.digests(columns)

    @cached_property
    def stored_forms(self) -> list[ImageForm]:
        """The shape and depth of some of the images, evenly spaced."""
        raise NotImplementedError

    @property
    def usual_side(self) -> int:
        """The median length of the shorter side, as stored."""
        return int(np.median([min(form.shape[1:]) for form in self.stored_forms] or [0]))


class ImageArray(ImageSource):
    def __init__(self, table: Table, pixels: Array) -> None:
        super().__init__(table.path, table)
        is_narrow = pixels.dtype.kind in "iu" and pixels.dtype not in (np.uint8, np.uint16)
        is_bytes = is_narrow and 0 <= pixels.min() <= pixels.max() < 256
        self._pixels = pixels.astype(np.uint8) if is_bytes else pixels

    def digests(self, columns: Sequence[str]) -> Array:
        if self._digests is None:
            cells = np.ascontiguousarray(self._pixels).reshape(self.count, -1)
            words: Array = cells.view(np.uint32 if cells[0].nbytes % 4 == 0 else np.uint8)
            factors = np.random.default_rng(0).integers(2**63, size=words.shape[1], dtype=np.uint64)
            self._digests = np.einsum("ij,j->i", words, factors)
        return super().digests(columns)

    @cached_property
    def stored_forms(self) -> list[ImageForm]:
        return [form_of(self._pixels[0])]

    def images(self, form: ImageForm) -> Array:
        if form.shape == self._pixels.shape[1:] and form.intensity == "as stored":
            return np.ascontiguousarray(on_one_scale(self._pixels, form.depth))
        report("Resizing the images")
        try:
            return np.stack([fit_picture(each, form) for each in self._pixels])
        except ValueError as error:
            raise UserError(f"{self.path} does not fit: {error}.") from error


class ImageFiles(ImageSource):
    def __init__(
        self, path: Path, root: Path, files: list[str], reading: Reading, sheet: Table | None = None
    ) -> None:
        """`sheet` has a row for each file."""
        added = columns_of_paths(files, in_names=sheet is None)
        columns = {name: sheet.cells(name) for name in sheet.columns} if sheet else {}
        if sheet:
            del added["file"]
            added = {FOLDER if name == "label" else name: each for name, each in added.items()}
            has_parts = bool(sheet.parts()[0])
            added = {
                n: c for n, c in added.items() if not (sheet.has(n) or (n == "split" and has_parts))
            }
        super().__init__(path, Table(path, columns, sheet.reading if sheet else reading, added))
        self.notes += sheet.notes if sheet else []
        self.root, self.files, self.keys["file"] = root, files, files
        self.cache: Path | None = None
        self.image_column = ""  # that of the sheet which names the files
        self._images: dict[ImageForm, Array] = {}

    @cached_property
    def stored_forms(self) -> list[ImageForm]:
        forms = []
        for name in self.files[:: max(1, self.count // _MEASURED)]:
            with suppress(*DAMAGE):
                forms.append(stored_form(self.root / name))
        return forms

    def images(self, form: ImageForm) -> Array:
        if form not in self._images:
            read = partial(read_picture, form=form)
            decoded = self._decode(self.files, read, form.shape, form)
            self._images[form], self._digests = decoded.pixels, decoded.digests
            if form.depth == 8 and form.intensity == "as stored" and decoded.pixels.itemsize > 1:
                self.notes.append(
                    "Some images have more than the usual 8 bits. Those with 16 are scaled from "
                    "0–65,535 to 0–255, and floats are taken to be on that scale already."
                )
        return self._images[form]

    def _decode(
        self, names: list[str], read: Reader, shape: tuple[int, ...], purpose: object
    ) -> Decoded:
        decoded = decode_all(self.root, names, read, shape, self.cache, purpose)
        lost = {row: why for row, why in decoded.lost.items() if row not in self.lost}
        self.lost |= lost
        kind = "an image" if names is self.files else "a mask"
        if lost:
            row, why = next(iter(lost.items()))
            if len(self.lost) == self.count:
                raise UserError(f"{self.root / names[row]} cannot be read as {kind}: {why}.")
            others = f" Others: {listed([names[n] for n in lost][1:], 10)}." * (len(lost) > 1)
            count = counted(
                len(lost), "unreadable image" if names is self.files else "unusable mask"
            )
            self.notes.append(Caution(f"Left out {count}. {names[row]!r}: {why}.{others}"))
        return decoded


def to_image(pixels: Array) -> Image.Image:
    stored = pixels.round().clip(0, 255).astype(np.uint8)
    return Image.fromarray(stored[0] if len(stored) < 3 else stored[:3].transpose(1, 2, 0))
