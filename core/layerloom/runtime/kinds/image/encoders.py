"""Images as pixels, and masks as a class for each pixel."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from ...base.errors import UserError
from ...model.encoding import Answers, Encoder
from ...model.signature import Terminal
from ...model.source import Array, Source
from ..table.encoders import written
from .decoding import COLOUR_FLAG
from .form import ImageForm
from .sources import ImageFiles, ImageSource, to_image

_MOST_IN_MEMORY = 2**25  # values


@dataclass(frozen=True)
class ImageEncoder(ImageForm, Encoder, key="image.image"):
    holds, draws = "image", True

    column: str = ""  # that names the files, for any image but a sample's first

    def encode(self, source: Source) -> Array:
        assert isinstance(source, ImageSource)
        form = ImageForm(*self.shape, self.fit, self.intensity, self.depth)
        return source.images(form, self.column)

    def column_names(self) -> list[str]:
        return [self.column] if self.column else []

    def draw(self, values: Array, path: Path) -> None:
        to_image(values).save(path)


@dataclass(frozen=True)
class MaskEncoder(Encoder, key="image.mask"):
    holds, draws = "mask", True

    height: int
    width: int
    values: list[int]
    fit: str = "stretch"
    is_foreground: bool = False  # whether all values but 0 are one class
    ignored: int | None = None  # the value of pixels that have no class, and become -1

    @property
    def classes(self) -> list[str]:
        return [f"#{v - COLOUR_FLAG:06x}" if v >= COLOUR_FLAG else str(v) for v in self.values]

    def encode(self, source: Source) -> Array:
        if not (isinstance(source, ImageFiles) and source.mask_files):
            raise UserError(f"{source.path} has no masks where the training data had them.")
        masks = source.masks(ImageForm(1, self.height, self.width, self.fit))
        classes = _room_for(masks.shape)
        known = self.values if self.ignored is None else [*self.values, self.ignored]
        for row, mask in enumerate(masks):
            if not (self.is_foreground or row in source.lost or np.isin(mask, known).all()):
                raise UserError(f"{source.path}: the masks have values that training never saw.")
            classes[row] = mask != 0 if self.is_foreground else np.searchsorted(self.values, mask)
            classes[row][mask == self.ignored] = -1
        return classes

    def paint(self, probabilities: Array) -> Array:
        """The likeliest class of each pixel, in the colour that the masks gave it."""
        values = np.array(self.values)[probabilities.argmax(axis=0)]
        colours = np.stack([values >> shift & 255 for shift in (16, 8, 0)])
        return (
            np.where(values >= COLOUR_FLAG, colours, values) if values.max() > 255 else values[None]
        )

    def draw(self, values: Array, path: Path) -> None:
        to_image(self.paint(values)).save(path)

    def answers(self, output: Terminal, values: Array) -> Answers:
        chosen = values.argmax(axis=1)
        shares = ((chosen == index).mean(axis=(1, 2)) for index in range(len(self.classes)))
        return {("share", n): written(each) for n, each in zip(self.classes, shares, strict=True)}


def _room_for(shape: tuple[int, ...]) -> Array:
    if np.prod(shape) <= _MOST_IN_MEMORY:
        return np.zeros(shape, np.int64)
    with TemporaryFile() as scratch:
        return np.asarray(np.memmap(scratch, np.int64, "w+", shape=shape))
