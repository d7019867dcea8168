"""Sources of images: files, with classes from their folders or rows from a table; or an array."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from ...base.errors import Caution, UserError, counted, listed
from ...base.progress import report
from ...model.source import IMAGE_LABEL, Array, Dates, ImageForm, Labels, Numbers, Source
from ..table.nesting import classes_in_names, read_subfolders
from ..table.provenance import ORIGINS, origins_of
from .cache import Decoded, Reader, decode_all
from .decoding import DAMAGE, fit_picture, form_of, on_one_scale, read_picture, stored_form

if TYPE_CHECKING:
    from ..table.table import Table

_MEASURED = 100


class ImageSource(Source):
    def __init__(self, path: Path, count: int, table: "Table | None" = None) -> None:
        """`table` has a row for each image."""
        super().__init__(path, count)
        self.table = table
        self.label_column = Labels([], np.full(count, -1))
        self.digests: Array | None = None  # once they are read, equal for equal pictures
        if table:
            self.parts, self.notes = table.parts, table.notes

    def require(self, columns: Sequence[str]) -> None:
        if self.table:
            self.table.require(columns)

    def labels(self, column: str) -> Labels:
        if self.table:
            return self.table.labels(column)
        return self.label_column if column == IMAGE_LABEL else super().labels(column)

    def numbers(self, column: str) -> Numbers:
        return self.table.numbers(column) if self.table else super().numbers(column)

    def dates(self, column: str) -> Dates:
        return self.table.dates(column) if self.table else super().dates(column)

    @cached_property
    def stored_forms(self) -> list[ImageForm]:
        """The shape and depth of some of the images, evenly spaced."""
        raise NotImplementedError

    @property
    def usual_side(self) -> int:
        """The median length of the shorter side, as stored."""
        return int(np.median([min(form.shape[1:]) for form in self.stored_forms] or [0]))


class ImageArray(ImageSource):
    def __init__(self, path: Path, pixels: Array, table: "Table | None" = None) -> None:
        super().__init__(path, len(pixels), table)
        self._pixels = pixels
        self.axes = ""  # of the array as it was stored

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
        self, path: Path, root: Path, names: list[str], table: "Table | None" = None
    ) -> None:
        super().__init__(path, len(names), table)
        self.root, self.names, self.files = root, names, names
        self.cache: Path | None = None
        self.image_column = ""  # that of the table which names the files
        self._images: dict[ImageForm, Array] = {}
        parts, self.label_column, _ = read_subfolders(names)
        self.parts = parts if self.parts is None else self.parts
        named = None if table or self.label_column.values else classes_in_names(names, parts)
        self.label_column, self.has_classes_in_names = named or self.label_column, bool(named)

    @cached_property
    def origins(self) -> dict[str, Labels]:
        """Whom or what each image is taken from, by each sign of it that the paths give."""
        return origins_of(self.names, has_classes=bool(self.label_column.values))

    def labels(self, column: str) -> Labels:
        is_origin = column in ORIGINS and not (self.table and self.table.has(column))
        return (
            self.origins[column] if is_origin and column in self.origins else super().labels(column)
        )

    @cached_property
    def stored_forms(self) -> list[ImageForm]:
        forms = []
        for name in self.names[:: max(1, self.count // _MEASURED)]:
            with suppress(*DAMAGE):
                forms.append(stored_form(self.root / name))
        return forms

    def images(self, form: ImageForm) -> Array:
        if form not in self._images:
            read = partial(read_picture, form=form)
            decoded = self._decode(self.names, read, form.shape, form)
            self._images[form], self.digests = decoded.pixels, decoded.digests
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
        kind = "an image" if names is self.names else "a mask"
        if lost:
            row, why = next(iter(lost.items()))
            if len(self.lost) == self.count:
                raise UserError(f"{self.root / names[row]} cannot be read as {kind}: {why}.")
            others = f" Others: {listed([names[n] for n in lost][1:], 10)}." * (len(lost) > 1)
            count = counted(
                len(lost), "unreadable image" if names is self.names else "unusable mask"
            )
            self.notes.append(Caution(f"Left out {count}. {names[row]!r}: {why}.{others}"))
        return decoded


def to_image(pixels: Array) -> Image.Image:
    stored = pixels.round().clip(0, 255).astype(np.uint8)
    return Image.fromarray(stored[0] if len(stored) < 3 else stored[:3].transpose(1, 2, 0))
