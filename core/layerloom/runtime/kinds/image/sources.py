"""Sources of images: files, with any masks, or an array."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from ...base.errors import Caution, UserError, counted, listed
from ...base.progress import report
from ...files.cache import Decoded, Decoding, decode_all
from ...files.tables import with_path_columns
from ...model.source import Array, Source
from ..table.joining import left_out
from ..table.paths import FileRules
from ..table.table import Table
from .decoding import DAMAGE, fit_picture, form_of, on_one_scale, read_picture, stored_form
from .form import ImageForm, MaskStyle
from .masks import pack_matching, pack_target, read_matching
from .patches import Patches
from .stacks import stack_of
from .whole import Gaps, Whole, as_read, pack_picture

_MEASURED = 100

Reader = Callable[[Path], Array]


class ImageSource(Source):
    def __init__(self, path: Path, table: Table) -> None:
        super().__init__(path, table.count)
        self.table, self.notes = table, table.notes
        self._digests: Array | None = None  # of the pixels, once they are read
        self._forms: dict[str, list[ImageForm]] = {}

    def images(self, form: ImageForm, column: str = "") -> Array:
        """N × channels × height × width. The full range of 8 or 16 bits is 0 to 255."""
        raise NotImplementedError

    def digests(self, columns: Sequence[str]) -> Array:
        assert self._digests is not None
        return self._digests.astype(np.uint64) ^ self.table.digests(columns)

    def stored_forms(self, column: str = "") -> list[ImageForm]:
        """The shape and depth of some of the images, evenly spaced."""
        raise NotImplementedError

    @property
    def usual_side(self) -> int:
        """The median length of the shorter side, as stored."""
        return int(np.median([min(form.shape[1:]) for form in self.stored_forms()] or [0]))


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

    def stored_forms(self, column: str = "") -> list[ImageForm]:
        return [form_of(self._pixels[0])]

    def images(self, form: ImageForm, column: str = "") -> Array:
        if form.shape == self._pixels.shape[1:] and form.intensity == "as stored":
            return np.ascontiguousarray(on_one_scale(self._pixels, form.depth))
        report("Resizing the images")
        try:
            return np.stack([fit_picture(each, form) for each in self._pixels])
        except ValueError as error:
            raise UserError(f"{self.path} does not fit: {error}.") from error


class ImageFiles(ImageSource):
    def __init__(
        self, table: Table, root: Path, files: dict[str, list[str]], masks: list[str] | None
    ) -> None:
        """Each row's `files`: its first under no name, and any others by the column naming them."""
        super().__init__(table.path, table)
        self.root, self.files, self.mask_files = root, files, masks
        self.cache: Path | None = None
        self.is_read_once = False  # If so, whole images are decoded one at a time, when needed.
        self._decoded: dict[object, Decoded] = {}
        for names in files.values():
            self.lost |= {row: "no image" for row, name in enumerate(names) if not name}

    def add_columns(self, rules: FileRules, *, to_predict: bool) -> None:
        self.table = with_path_columns(self.table, self.root, self.files[""], rules, to_predict)

    def stored_forms(self, column: str = "") -> list[ImageForm]:
        if column not in self._forms:
            self._forms[column] = []
            for name in self.files[column][:: max(1, self.count // _MEASURED)]:
                with suppress(*DAMAGE):
                    self._forms[column].append(stored_form(self.root / name))
        return self._forms[column]

    def images(self, form: ImageForm, column: str = "") -> Array:
        if (purpose := (column, form) if column else form) not in self._decoded:
            read = partial(read_picture, form=form)
            new = self._decode(self.files[column], read, form.shape, purpose, "unreadable image")
            self._note_digests(new)
            if form.depth == 8 and form.intensity == "as stored" and new.values.itemsize > 1:
                self.notes.append(
                    "Some images have more than the usual 8 bits. Those with 16 are scaled from "
                    "0–65,535 to 0–255, and floats are taken to be on that scale already."
                )
        return self._decoded[purpose].values

    def masks(self, form: ImageForm, style: MaskStyle | None) -> Array:
        """N × height × width, holding each pixel's grey value or COLOUR_FLAG + 0xRRGGBB."""
        if (purpose := ("masks", form, style)) not in self._decoded:
            masks, images = self._paired("mask")
            read = partial(read_matching, form=form, images=images, style=style)
            self._decode(masks, read, form.shape[1:], purpose, "unusable mask")
        return self._decoded[purpose].values

    def whole_images(self, form: ImageForm, column: str, zoom: int) -> Patches:
        """The form's sides are those of a patch."""
        any_size = replace(form, height=0, width=0)
        read, names = partial(pack_picture, form=any_size, zoom=zoom), self.files[column]
        if column:  # It is cut at the same places as the first image, so it needs that size.
            firsts = {
                self.root / a: self.root / b for a, b in zip(names, self.files[""], strict=True)
            }
            read = partial(pack_target, form=any_size, zoom=zoom, images=firsts)
        if self.is_read_once:
            whole = lru_cache(1)(partial(self._read_whole, read, names))
            return Patches(whole, (self.count, *form.shape), np.dtype(np.float32), np.zeros(0))
        if (purpose := ("whole", column, any_size, zoom)) not in self._decoded:
            self._note_digests(self._decode(names, read, (), purpose, "unreadable image"))
        return _as_patches(self._decoded[purpose], form.shape)

    def whole_masks(self, side: int, style: MaskStyle) -> Patches:
        if (purpose := ("whole masks", style)) not in self._decoded:
            masks, images = self._paired("mask")
            read = partial(pack_matching, images=images, style=style)
            self._decode(masks, read, (), purpose, "unusable mask")
        return _as_patches(self._decoded[purpose], (1, side, side))

    def whole_targets(self, form: ImageForm, zoom: int, gaps: Gaps) -> Patches:
        any_size = replace(form, height=0, width=0)
        if (purpose := ("whole targets", any_size, zoom, gaps)) not in self._decoded:
            targets, images = self._paired("target")
            read = partial(pack_target, form=any_size, zoom=zoom, images=images, gaps=gaps)
            self._decode(targets, read, (), purpose, "unusable target")
        return _as_patches(self._decoded[purpose], form.shape)

    def _paired(self, noun: str) -> tuple[list[str], dict[Path, Path]]:
        """Each row's mask or target, and the image of each. Rows without one are left out."""
        if not self.mask_files:
            raise UserError(f"{self.path} has no {noun}s where the training data had them.")
        pairs = list(zip(self.mask_files, self.files[""], strict=True))
        lone = {row: image for row, (mask, image) in enumerate(pairs) if image and not mask}
        self.lost |= dict.fromkeys(lone, f"it has no {noun}")
        self.notes += left_out(list(lone.values()), "image", f"without a {noun}")
        return self.mask_files, {self.root / mask: self.root / image for mask, image in pairs}

    def _note_digests(self, new: Decoded) -> None:
        self._digests = new.digests + (0 if self._digests is None else 31 * self._digests)

    def _read_whole(self, read: Reader, names: list[str], row: int) -> Whole:
        if not isinstance(packed := _or_why_not(read, self.root / names[row]), str):
            return Whole.unpacked(packed)
        if self.count == 1:
            raise UserError(f"{self.root / names[row]} cannot be read as an image: {packed}.")
        self.lost[row] = packed
        self.notes.append(Caution(f"Left out {names[row]!r}: {packed}."))
        return Whole.unpacked(np.zeros(0, np.uint8))

    def _decode(
        self, names: list[str], read: Reader, shape: tuple[int, ...], purpose: object, noun: str
    ) -> Decoded:
        """Without a `shape`, each file is a run of bytes."""
        rows, advice = 1, "Choose a smaller image size."
        if shape:
            read = partial(_as_row, read)
        else:
            rows = max((math.prod(each.shape) for each in self.stored_forms()), default=1)
        read_one = partial(_or_why_not, read)
        how = Decoding(read_one, shape, purpose, "images", advice, rows, file_of=stack_of)
        decoded = decode_all(self.root, names, how, self.cache)
        lost = {row: why for row, why in decoded.lost.items() if row not in self.lost}
        self.lost |= lost
        if lost:
            (row, why), *others = lost.items()
            if len(self.lost) == self.count:
                kind = f"a {noun.split()[-1]}" if names is self.mask_files else "an image"
                raise UserError(f"{self.root / names[row]} cannot be read as {kind}: {why}.")
            rest = f" Others: {listed([names[n] for n, _ in others], 10)}." if others else ""
            text = f"Left out {counted(len(lost), noun)}. {names[row]!r}: {why}.{rest}"
            self.notes.append(Caution(text))
        self._decoded[purpose] = decoded
        return decoded


def _as_patches(decoded: Decoded, shape: tuple[int, ...]) -> Patches:
    wholes = [Whole.unpacked(decoded.of_file(row)) for row in range(len(decoded.digests))]
    dtype = np.result_type(*{as_read(each.pixels[:, :1, :1]).dtype for each in wholes})
    return Patches(wholes.__getitem__, (len(wholes), *shape), dtype, decoded.digests)


def _as_row(read: Reader, path: Path) -> Array:
    return read(path)[None]


def _or_why_not(read: Reader, path: Path) -> Array | str:
    try:
        return read(path)
    except UnidentifiedImageError:
        return "it is not a picture"
    except DAMAGE as error:
        return (getattr(error, "strerror", None) or str(error)).replace("\0", "")


def to_image(pixels: Array) -> Image.Image:
    stored = pixels.round().clip(0, 255).astype(np.uint8)
    return Image.fromarray(stored[0] if len(stored) < 3 else stored[:3].transpose(1, 2, 0))
