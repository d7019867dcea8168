"""Where in its pixels a set of masks keeps the classes, and which signs leave that open."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from layerloom.data.advice.notes import Guess, Question, answer
from layerloom.data.kinds.image.finding_masks import palette_of
from layerloom.project.data_settings import ImageOptions
from layerloom.runtime.base.errors import counted
from layerloom.runtime.kinds.image.blends import SLACK, crisp, distances, has_peak, solid_values
from layerloom.runtime.kinds.image.decoding import DAMAGE, opened_upright, read_mask, stored_form
from layerloom.runtime.kinds.image.form import MaskStyle
from layerloom.runtime.kinds.image.sources import ImageFiles
from layerloom.runtime.model.source import Array

AS_CLASSES = answer("Each value is a class", "images.masks=classes")
AS_ONE = answer("All but 0 is one class", "images.masks=foreground")
_STEPS = 10_000  # Fractions are told apart to four decimals.
_EXAMINED, _MOST_PIXELS = 16, 2**23  # masks, and the pixels of them all
_FEWEST_BLENDS, _MANY_THIN, _MANY_GREYS = 3, 8, 32  # values
_MOST = 0.9


class Masks:
    """The masks that can be used, as one style reads them."""

    def __init__(
        self, source: ImageFiles, style: MaskStyle, read: Callable[[MaskStyle], list[Array]]
    ) -> None:
        found, self.style = read(style), style
        self.rows = [row for row in range(source.count) if row not in source.lost]
        self.paths = [source.root / (source.mask_files or [])[row] for row in self.rows]
        self.each = [found[row] for row in self.rows]  # the values in each
        self.values = np.unique(np.concatenate(self.each))

    @cached_property
    def examples(self) -> list[Array]:
        """Some that are not empty, at their own size."""
        paths = [path for path, found in zip(self.paths, self.each, strict=True) if len(found) > 1]
        masks = list[Array]()
        for n in np.random.default_rng(0).permutation(len(paths))[:_EXAMINED]:
            if sum(each.size for each in masks) < _MOST_PIXELS:
                masks.append(read_mask(paths[n], stored_form(paths[n]), self.style))
        return masks

    @cached_property
    def solid(self) -> Array:
        return _all_of([solid_values(each) for each in self.examples])

    @cached_property
    def thin(self) -> Array:
        return np.setdiff1d(_all_of([np.unique(each) for each in self.examples]), self.solid)


def read_masks(
    source: ImageFiles, options: ImageOptions, read: Callable[[MaskStyle], list[Array]]
) -> Masks:
    """`read` gives the values in each row's mask."""
    paths = [source.root / name for name in source.mask_files or () if name]
    masks = Masks(source, MaskStyle(steps=_STEPS if _have_fractions(paths) else 1), read)
    if all(len(each) == 1 for each in masks.each) and _are_cut_out(masks.paths):
        masks = Masks(source, replace(masks.style, by_opacity=True), read)
    if options.masks == "classes":
        return masks
    if indices := _indices_of_several_colours(masks):
        if options.masks == "foreground" or re.match(r"\s*\d+\s*=", options.class_names):
            return Masks(source, replace(masks.style, by_index=True), read)
        text = (
            f"The masks have different palettes, so their {len(indices)} indices show as "
            f"{len(masks.values)} colours. Which of these are the classes?"
        )
        names = "|".join(f"{e}={e}" for e in indices if str(e) not in ("255", options.ignore_value))
        by_index = answer("Each index is a class", f"images.class_names={names}")
        by_colour = answer("Each colour is a class", *AS_CLASSES.changes)
        source.notes.append(Question(text, by_index, by_colour, blocks=True))
    elif _are_smoothed(masks):
        before = len(masks.values)
        masks = Masks(source, replace(masks.style, solid=tuple(masks.solid.tolist())), read)
        text = (
            f"The masks have smoothed edges. {counted(before - len(masks.values), 'value')} that "
            "lie only there each count as the nearest class."
        )
        source.notes.append(Guess(text, AS_CLASSES))
    return masks


def ask_if_no_classes(masks: Masks, values: list[int]) -> list[str]:
    """Whether these `values`, which are about to become classes, may be something else."""
    if len(values) > _MANY_THIN and len(masks.thin) >= max(_MANY_THIN, len(masks.solid)):
        text = (
            f"{len(masks.thin):,} values in the masks fill no area, as where smoothing has blurred "
            "thin classes. If it has, save the masks without anti-aliasing. What do they mean?"
        )
    elif len(values) > 2 and values[0] == 0 and _mark_one_object_each(masks, values[1:]):
        text = (
            f"Each of the {len(values) - 1} values beside 0 marks just one object in a mask, so "
            "they may number the objects. Are they classes, or objects of one class?"
        )
    else:
        return []
    return [Question(text, AS_ONE, AS_CLASSES, blocks=True)]


def _all_of(found: list[Array]) -> Array:
    return np.unique(np.concatenate([np.zeros(0, int), *found]))


def _have_fractions(paths: Sequence[Path]) -> bool:
    for path in paths:
        with suppress(*DAMAGE):
            if stored_form(path).depth < 32:
                break
            with opened_upright(path, 1) as picture:
                pixels = np.asarray(picture)
            if pixels.dtype.kind != "f":
                break
            if (np.abs(np.modf(pixels)[0]) > 1 / _STEPS).any():
                return True
    return False


def _are_cut_out(paths: Sequence[Path]) -> bool:
    """Whether any has a shape in its opacity."""
    style = MaskStyle(by_opacity=True)
    return any(np.ptp(read_mask(path, stored_form(path), style)) for path in paths)


def _indices_of_several_colours(masks: Masks) -> list[int]:
    """All indices, if some have several colours. A colour with several indices is the class."""
    ends = palette_of(masks.paths[0]) or palette_of(masks.paths[-1])
    if not ends or set(masks.values.tolist()) <= set(ends):
        return []
    pairs = set()
    for path, found in zip(masks.paths, masks.each, strict=True):
        palette = palette_of(path)
        pairs |= {(v, palette.index(v) if v in palette else v) for v in found.tolist()}
    indices = sorted({index for _, index in pairs})
    return indices if len(indices) < len(pairs) == len(masks.values) and indices[-1] < 256 else []


def _are_smoothed(masks: Masks) -> bool:
    if len(masks.values) < 2 + _FEWEST_BLENDS or not 1 < len(solid := masks.solid) < _MANY_GREYS:
        return False
    are_apart = np.sort(distances(solid, solid))[:, 1].min() > SLACK / 3 and np.ptp(solid) > 64
    blends = masks.thin[distances(masks.thin, solid).min(axis=1) > SLACK]
    if not are_apart or len(blends) < _FEWEST_BLENDS:
        return False
    if solid.tolist() == [0, 255] and len(blends) > _MANY_GREYS and blends.max() < 255:
        greys = np.concatenate([each[(each > 0) & (each < 255)] for each in masks.examples])
        if has_peak(greys):  # a class that lies only between the two
            return False
    blurred, mended = [each for each in masks.examples if np.isin(each, blends).any()], 0
    for each in blurred:
        with suppress(ValueError):
            crisp(each, solid.tolist())
            mended += 1
    return mended >= _MOST * len(blurred)


def _mark_one_object_each(masks: Masks, values: list[int]) -> bool:
    """In masks that have different numbers of them."""
    from scipy import ndimage

    counts = {np.count_nonzero(np.isin(found, values)) for found in masks.each} - {0}
    pieces = []
    for mask in masks.examples if len(counts) > 1 else ():
        numbers = np.where(np.isin(mask, values), np.searchsorted(values, mask) + 1, 0)
        for number, box in enumerate(ndimage.find_objects(numbers), 1):
            if box:
                pieces.append(ndimage.label(numbers[box] == number, np.ones((3, 3)))[1])
    return bool(pieces) and pieces.count(1) >= _MOST * len(pieces)
