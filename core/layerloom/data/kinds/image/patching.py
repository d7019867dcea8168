"""Learning from images at their own size: the patch, and the network and recipe that suit it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from typing import NamedTuple

import numpy as np

from layerloom.data.advice.notes import Guess, answer
from layerloom.data.dataset import Dataset
from layerloom.data.kinds.image.networks import restorer, segmenter
from layerloom.data.suggestions import Suggestion
from layerloom.project.data_settings import Augmentation
from layerloom.project.recipe import Recipe
from layerloom.runtime.base.errors import Caution, UserError, counted
from layerloom.runtime.kinds.image.decoding import DAMAGE, opened_upright, stored_form
from layerloom.runtime.kinds.image.encoders import (
    FullMaskEncoder,
    ImageEncoder,
    PatchEncoder,
    TargetImageEncoder,
)
from layerloom.runtime.kinds.image.form import ImageForm
from layerloom.runtime.kinds.image.patches import Patches, patches_in_epoch, patches_of
from layerloom.runtime.kinds.image.sources import ImageFiles
from layerloom.runtime.kinds.image.stacks import TIFF_SUFFIXES
from layerloom.runtime.kinds.table.paths import FileRules
from layerloom.runtime.model.source import Array, Source

PATCH = 64
_WIDTHS = (16, 32, 64, 96, 128)
_MEASURED, _LARGEST_MEASURED = 12, 2048  # images, and pixels a side of each
_THINNEST = 8  # pixels across that objects keep when the image is shrunk
_STEPS, _BATCH = 1200, 16
_SHADES, _FAR = 16, 2  # the fewest values of an image, and how many times their range is far
_ALIKE = 0.5  # the correlation from which a target is its input with changes


class Scale(NamedTuple):
    shrink: int = 1
    levels: int = 3

    @property
    def stride(self) -> int:
        return int(self.shrink * 2 ** (self.levels - 1))

    def patch(self, side: int) -> int:
        """For images whose shorter side is usually this long."""
        wanted, unit = PATCH * self.shrink * (1 if self.levels == 3 else 2), max(8, self.stride)
        return min(wanted, max(unit, side // unit * unit))


def scale_of(masks: Patches, rows: Sequence[int] | Array, background: int | None) -> Scale:
    """The thinnest class says how fine the network must see, and the thickest how far."""
    areas, outlines = np.zeros((2, 256))
    for row in _some(rows):
        classes = middle_of(masks, row).clip(-1, 254) + 1
        areas += np.bincount(classes.ravel(), minlength=256)
        for one, other in ((classes[1:], classes[:-1]), (classes[:, 1:], classes[:, :-1])):
            edges = np.concatenate([one[one != other], other[one != other]])
            outlines += np.bincount(edges, minlength=256)
    areas[[0, 0 if background is None else background + 1]] = 0
    if not len(across := (2 * areas / outlines.clip(1))[areas > 0]):
        return Scale()
    side = np.median(masks.sizes[rows].min(axis=1))
    shrinks = (n for n in (2, 4, 8) if across.min() >= n * _THINNEST and side >= n * PATCH)
    shrink = max(shrinks, default=1)
    reach = min(across.max() / _THINNEST, side / PATCH) / shrink
    return Scale(shrink, levels=5 if reach >= 4 else 4 if reach >= 2 else 3)


def in_patches(image: ImageEncoder, side: int, zoom: int = 1) -> PatchEncoder:
    return PatchEncoder(**asdict(replace(image, height=side, width=side)), zoom=zoom)


def fit_target(source: ImageFiles, patch: int | None) -> TargetImageEncoder:
    """Targets that are a whole number of times larger than their inputs are super-resolution."""
    pairs = [
        each for each in zip(source.mask_files or (), source.files[""], strict=True) if each[0]
    ]
    forms: list[list[ImageForm]] = []
    for row in _some(range(len(pairs))):
        try:
            forms.append([stored_form(source.root / name) for name in pairs[row]])
        except DAMAGE:
            continue  # Decoding will list it.
    if not forms:
        raise UserError(f"{source.path}: none of the images to be predicted can be read.")
    zoom = max(1, round(np.median([target.height / given.height for target, given in forms])))
    channels, depth = (max(getattr(f, name) for f, _ in forms) for name in ("channels", "depth"))
    side = patch or Scale().patch(zoom * source.usual_side)
    is_plain = depth < 32 and channels in (1, 3) and not pairs[0][0].lower().endswith(TIFF_SUFFIXES)
    encoder = TargetImageEncoder(
        channels, side, side, depth=depth, zoom=zoom, suffix=".png" if is_plain else ".tif"
    )
    if depth == 8:
        encoder.encode(source)
        return encoder
    encoder = _with_gaps(encoder, source)
    return replace(encoder, integers=_integers(source)) if depth == 32 else encoder


def _usable(source: ImageFiles) -> list[int]:
    return [row for row in range(source.count) if row not in source.lost]


def _integers(source: ImageFiles) -> str:
    """The type of the targets, if they all hold whole numbers."""
    types = []
    for row in _some(_usable(source)):
        with opened_upright(source.root / (source.mask_files or [])[row], 1) as picture:
            types.append(np.asarray(picture).dtype)
    common = np.result_type(*types)
    return common.name if common.kind in "iu" else ""


def _with_gaps(encoder: TargetImageEncoder, source: ImageFiles) -> TargetImageEncoder:
    """With any value that stands for no data. Such pixels are filled in, as are those of NaN."""
    typed = FileRules.of(source.table.reading).masks.get("no data", "")
    try:
        gaps = [] if typed in ("", "none") else [float(typed)]
    except ValueError:
        raise UserError(f"The value to ignore can be a number or none, not {typed!r}.") from None
    gaps = gaps if typed else _far_values(patches_of(encoder.encode(source)), _usable(source))
    encoder = replace(encoder, gaps=gaps)
    targets = patches_of(encoder.encode(source))
    count = sum(int(targets.whole(row).values.sum()) for row in _usable(source))
    marks = " or ".join(f"{each:g}" for each in gaps) or "NaN"
    text = f"{marks} in the targets stands for no data. Filled in {counted(count, 'pixel')} from "
    text += "their neighbours."
    if gaps and not typed:
        source.notes.append(Guess(text, answer("It is a value", "images.ignore_value=none")))
    elif count:
        source.notes.append(Caution(text))
    return encoder


def _far_values(targets: Patches, rows: list[int]) -> list[float]:
    """The lowest or highest, if it is far from all others. 0 is rather a background."""
    wholes = [targets.whole(row).pixels for row in rows]
    ends = np.array([(each.min(), each.max()) for each in wholes], float)
    low, high, inner = ends.min(), ends.max(), list[float]()
    for pixels, (least, most) in zip(wholes, ends, strict=True):
        rest = (least, most) if low < least and most < high else np.unique(pixels)
        inner += [e for e in (*rest[:_SHADES], *rest[-_SHADES:]) if low < e < high]
    if len(set(inner)) < _SHADES:  # as in a drawing, which has nothing between its few shades
        return []
    least, most = float(min(inner)), float(max(inner))
    found = ((low, least - low), (high, high - most))
    return [float(value) for value, gap in found if value and gap > _FAR * (most - least)]


def with_limits(encoder: TargetImageEncoder, source: Source, train: Array) -> TargetImageEncoder:
    """Few deep images fill the range of their number type, which would flatter PSNR and SSIM."""
    if encoder.depth == 8:
        return encoder
    targets = patches_of(encoder.encode(source))
    wholes = (targets.whole(row).pixels for row in train.tolist())
    ends = np.array([targets.convert(0, np.array([each.min(), each.max()])) for each in wholes])
    return replace(encoder, limits=[float(ends.min()), float(ends.min() + (np.ptp(ends) or 1))])


def suggest_for_patches(dataset: Dataset) -> Suggestion:
    schema, train = dataset.schema, dataset.splits.train
    name = next(each.name for each in schema.fields if each.role == "target")
    images, targets = (patches_of(dataset.fields[each]) for each in (schema.fields[0].name, name))
    encoder, scale = dataset.encoding.fields[name], Scale()
    if isinstance(encoder, FullMaskEncoder):
        scale = scale_of(targets, train, encoder.background)
    while images.side % scale.stride and scale.stride > 1:  # as with a patch that the user chose
        scale = (
            Scale(scale.shrink // 2, scale.levels)
            if scale.shrink > 1
            else Scale(1, scale.levels - 1)
        )
    # A step takes about as long whatever the patch.
    batch = max(4, min(_BATCH, _BATCH * (PATCH * scale.shrink) ** 2 // images.side**2))
    epochs = math.ceil(_STEPS * batch / patches_in_epoch(images, train))
    recipe = Recipe(epochs=min(max(epochs, 5), 40), batch_size=batch, learning_rate=0.005)
    widths = _WIDTHS[: scale.levels]
    if isinstance(encoder, FullMaskEncoder):
        network = segmenter(schema, recipe, widths, scale.shrink)
    else:
        adds_input = _are_alike(images, targets, train)
        network = restorer(schema, recipe, widths, adds_input=adds_input)
    return Suggestion(network=network, augmentation=Augmentation(flip="flips and turns"))


def _are_alike(images: Patches, targets: Patches, rows: Array) -> bool:
    if images.shape != targets.shape:
        return False
    given, wanted = (each[np.array(list(_some(rows)))].ravel() for each in (images, targets))
    return bool(given.std() and wanted.std() and np.corrcoef(given, wanted)[0, 1] > _ALIKE)


def middle_of(field: Patches, row: int) -> Array:
    starts = (max(0, each - _LARGEST_MEASURED) // 2 for each in field.whole(row).size)
    spans = (slice(start, start + _LARGEST_MEASURED) for start in starts)
    return field.convert(row, field.whole(row).pixels[:, *spans])


def _some(rows: Sequence[int] | Array) -> Iterable[int]:
    return map(int, rows[:: 1 + len(rows) // _MEASURED])
