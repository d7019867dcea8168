"""Images as pixels, and masks as a class for each pixel."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from ...base.errors import UserError
from ...model.encoding import Answers, Encoder
from ...model.signature import Terminal
from ...model.source import Array, Source
from ..table.encoders import written
from .decoding import STEPS_PER_BYTE
from .form import COLOUR_FLAG, ImageForm, MaskStyle
from .sources import ImageFiles, ImageSource, to_image

if TYPE_CHECKING:
    from ...model.job import Job

_MOST_IN_MEMORY = 2**25  # values


@dataclass(frozen=True)
class ImageEncoder(ImageForm, Encoder, key="image.image"):
    holds, draws = "image", True

    column: str = ""  # that names the files, for any image but a sample's first

    def encode(self, source: Source) -> Array:
        assert isinstance(source, ImageSource)
        return source.images(self.form, self.column)

    @property
    def form(self) -> ImageForm:
        return ImageForm(*self.shape, self.fit, self.intensity, self.depth)

    def column_names(self) -> list[str]:
        return [self.column] if self.column else []

    def explained(self, terminal: Terminal) -> str:
        return "float32 pixels from 0 to 255"

    def draw(self, values: Array, path: Path) -> None:
        to_image(values).save(path)


@dataclass(frozen=True)
class PatchEncoder(ImageEncoder, key="image.patches"):
    """Images keep their own size. The height and width are those of a patch."""

    zoom: int = 1  # how many times larger they are made, to the size of their targets

    def encode(self, source: Source) -> Array:
        return cast(Array, _files(source).whole_images(self.form, self.column, self.zoom))


@dataclass(frozen=True)
class TargetImageEncoder(PatchEncoder, key="image.target"):
    holds = "target image"

    limits: list[float] = field(default_factory=lambda: [0, 255])  # black and white, for the scores
    suffix: str = ".png"
    gaps: list[float] = field(default_factory=list)  # values that stand for no data
    integers: str = ""  # their type, if the training targets hold signed or 32-bit ones

    def encode(self, source: Source) -> Array:
        return cast(Array, _files(source).whole_targets(self.form, self.zoom, tuple(self.gaps)))

    def as_stored(self, pixels: Array) -> Array:
        """In the number type of the training targets."""
        if self.integers:
            ends = np.iinfo(self.integers)
            return np.asarray(pixels.astype(float).round().clip(ends.min, ends.max), self.integers)
        if self.depth == 32:
            return pixels
        steps, dtype = (STEPS_PER_BYTE, np.uint16) if self.depth == 16 else (1, np.uint8)
        return np.asarray((steps * pixels.clip(0, 255)).round(), dtype)

    def own_rows(self, job: "Job") -> Iterator[dict[str, list[str]]]:
        from .drawn_answers import image_rows

        return image_rows(self, job)


@dataclass(frozen=True)
class MaskEncoder(Encoder, key="image.mask"):
    """Its answers have the size of the model, as those of released runs do."""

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
        return self._resized(source, None)

    def _resized(self, source: Source, style: MaskStyle | None) -> Array:
        masks = _files(source).masks(ImageForm(1, self.height, self.width, self.fit), style)
        classes = _room_for(masks.shape)
        for row, mask in enumerate(masks):
            self._require_known(source, row, mask)
            classes[row] = self.classes_of(mask)
        return classes

    def classes_of(self, values: Array) -> Array:
        found = values != 0 if self.is_foreground else np.searchsorted(self.values, values)
        return np.where(values == self.ignored, -1, found.clip(max=len(self.values) - 1))

    def _require_known(self, source: Source, row: int, values: Array) -> None:
        known = self.values if self.ignored is None else [*self.values, self.ignored]
        if not (self.is_foreground or row in source.lost or np.isin(values, known).all()):
            raise UserError(f"{source.path}: the masks have values that training never saw.")

    def painted(self, classes: Array) -> Array:
        """Channels × height × width, with the values that the masks gave to the classes."""
        values = np.array(self.values)
        if values.max() < COLOUR_FLAG:
            dtype = np.int32 if values.min() < 0 else np.min_scalar_type(values.max())
            return np.asarray(values.astype(dtype)[classes][None])
        colours = np.stack([values >> shift & 255 for shift in (16, 8, 0)])
        return np.where(values >= COLOUR_FLAG, colours, values).astype(np.uint8)[:, classes]

    def draw(self, values: Array, path: Path) -> None:
        to_image(self.painted(values.argmax(axis=0))).save(path)

    def answers(self, output: Terminal, values: Array) -> Answers:
        chosen = values.argmax(axis=1)
        shares = ((chosen == index).mean(axis=(1, 2)) for index in range(len(self.classes)))
        return {("share", n): written(each) for n, each in zip(self.classes, shares, strict=True)}


@dataclass(frozen=True)
class FullMaskEncoder(MaskEncoder, key="image.full_mask"):
    """Its answers have the size of their images, and their objects are measured."""

    in_patches: bool = False  # If so, masks keep their own size.
    background: int | None = None  # the class whose areas are no objects
    names: list[str] = field(default_factory=list)
    suffix: str = ".png"
    palette: list[int] = field(default_factory=list)  # R, G and B of each index, if masks have one
    style: MaskStyle = field(default_factory=MaskStyle)

    @classmethod
    def from_json(cls, state: dict[str, Any]) -> Self:
        style = MaskStyle(**state.get("style", {}))
        return replace(cls(**state), style=replace(style, solid=tuple(style.solid)))

    @property
    def classes(self) -> list[str]:
        if self.style.steps > 1:
            return self.names or [f"{each / self.style.steps:.8g}" for each in self.values]
        return self.names or super().classes

    def encode(self, source: Source) -> Array:
        if not self.in_patches:
            return self._resized(source, self.style)
        masks = _files(source).whole_masks(self.height, self.style)
        for row in range(source.count):
            self._require_known(source, row, masks.whole(row).values)
        shape, dtype = (source.count, self.height, self.width), np.dtype(np.int64)
        return cast(Array, replace(masks, shape=shape, dtype=dtype, classes_of=self.classes_of))

    def painted(self, classes: Array) -> Array:
        if self.style.steps > 1:
            return np.asarray(np.divide(self.values, self.style.steps).astype("f4")[classes][None])
        if not self.palette or self.style.by_index:
            return super().painted(classes)
        wanted = super().painted(np.arange(len(self.values))).T  # each class's grey or colour
        is_equal = (np.reshape(self.palette, (-1, 1, 3)) == wanted).all(axis=2)
        return np.asarray(is_equal.argmax(axis=0).astype(np.uint8)[classes][None])

    def own_rows(self, job: "Job") -> Iterator[dict[str, list[str]]]:
        from .drawn_answers import mask_rows

        return mask_rows(self, job)


def _files(source: Source) -> ImageFiles:
    if not isinstance(source, ImageFiles):
        raise UserError(f"This model reads image files, and {source.path} holds an array.")
    return source


def _room_for(shape: tuple[int, ...]) -> Array:
    if np.prod(shape) <= _MOST_IN_MEMORY:
        return np.zeros(shape, np.int64)
    with TemporaryFile() as scratch:
        return np.asarray(np.memmap(scratch, np.int64, "w+", shape=shape))
