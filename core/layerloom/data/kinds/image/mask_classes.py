"""Which classes the values in a set of masks stand for."""

import re
from dataclasses import replace

import numpy as np

from layerloom.data.advice.notes import Guess, Question, answer
from layerloom.data.kinds.image.finding_masks import LOSSY, palette_of
from layerloom.data.kinds.image.mask_styles import AS_CLASSES, Masks, ask_if_no_classes, read_masks
from layerloom.data.kinds.image.patching import middle_of
from layerloom.project.data_settings import ImageOptions
from layerloom.runtime.base.errors import Caution, UserError, listed
from layerloom.runtime.fit.splits import Splits
from layerloom.runtime.kinds.image.blends import channels_of
from layerloom.runtime.kinds.image.encoders import FullMaskEncoder, ImageEncoder
from layerloom.runtime.kinds.image.form import COLOUR_FLAG, ImageForm, MaskStyle
from layerloom.runtime.kinds.image.patches import Patches, patches_of
from layerloom.runtime.kinds.image.sources import ImageFiles
from layerloom.runtime.kinds.image.stacks import TIFF_SUFFIXES
from layerloom.runtime.model.source import TRAIN, Array, Source

MAX_MASK_CLASSES, _LOW_NUMBERS = 200, 50
_MASKS_COUNTED, _LEAST_BACKGROUND = 50, 1 / 3
_FEWEST_OBJECTS = 5  # in the fullest mask; fewer are likelier to be parts within parts


def fit_masks(
    source: ImageFiles, image: ImageEncoder, options: ImageOptions, *, in_patches: bool
) -> FullMaskEncoder:
    """In patches, its sides are still to be chosen."""

    def values_in_each(style: MaskStyle) -> list[Array]:
        if in_patches:
            whole = source.whole_masks(1, style).whole
            return [whole(row).values for row in range(source.count)]
        form = ImageForm(1, image.height, image.width, image.fit)
        return list(map(np.unique, source.masks(form, style)))

    masks = read_masks(source, options, values_in_each)
    rows, style = masks.rows, masks.style
    if TRAIN not in source.table.parts()[1][rows]:
        raise UserError(
            f"{source.path}: none of the training images has a mask. To find anomalies, choose "
            "the task reconstruct; to read the folders as classes, set images.mask_folder=none."
        )
    first = (source.mask_files or [])[rows[0]]
    colours = palette_of(source.root / first)
    palette = list(range(len(colours))) if style.by_index else colours
    values, is_foreground, ignored = _classes(source, masks, options, palette)
    if is_foreground or not set(values) <= set(palette):
        palette = colours = []
    is_deep = style.steps > 1 or min(values) < 0 or any(2**16 <= e < COLOUR_FLAG for e in values)
    encoder = FullMaskEncoder(
        image.height, image.width, values, image.fit, is_foreground, ignored, in_patches,
        suffix=".tif" if is_deep or first.lower().endswith(TIFF_SUFFIXES) else ".png",
        palette=channels_of(np.array(colours, int)).astype(int).ravel().tolist(), style=style,
    )  # fmt: skip
    encoder = replace(encoder, names=_names(options.class_names, encoder, palette))
    return replace(encoder, background=_background(source, encoder, rows, options, palette))


def notes_on_empty_parts(encoder: FullMaskEncoder, source: Source, splits: Splits) -> list[str]:
    """Dice is undefined where no mask has an object."""
    masks, notes = encoder.encode(source), list[str]()

    def has_object(row: int) -> bool:
        is_whole = isinstance(masks, Patches)
        found = encoder.classes_of(patches_of(masks).whole(row).values) if is_whole else masks[row]
        return bool(((found >= 0) & (found != encoder.background)).any())

    for name, rows in zip(("training", "validation", "test"), splits, strict=True):
        if len(rows) and not any(map(has_object, rows.tolist())):
            text = (
                f"No {name} mask has an object, so Dice and IoU mean nothing there. Add images "
                "with objects, or choose another seed or other shares for the split."
            )
            notes.append(Caution(text))
    return notes


def _class_meant(typed: str, encoder: FullMaskEncoder, palette: list[int]) -> int:
    """By its name, its value or, in a mask with a palette, its index."""
    indices = [str(palette.index(each)) for each in encoder.values] if palette else []
    for spellings in (encoder.classes, indices, replace(encoder, names=[]).classes):
        if typed in spellings:
            return spellings.index(typed)
    raise UserError(f"The masks have no class {typed!r}. They have {listed(encoder.classes)}.")


def _names(typed: str, encoder: FullMaskEncoder, palette: list[int]) -> list[str]:
    if not typed:
        return []
    names = list(encoder.classes)
    for value, _, name in (each.partition("=") for each in typed.split("|")):
        names[_class_meant(value.strip(), encoder, palette)] = name.strip()
    if not all(names) or len(set(names)) < len(names):
        raise UserError(f"Give each class its own name, as in 0=membrane|255=cell, not {typed!r}.")
    return names


def _background(
    source: ImageFiles,
    encoder: FullMaskEncoder,
    rows: list[int],
    options: ImageOptions,
    palette: list[int],
) -> int | None:
    """Black, unless there is little of it; then the commonest class."""
    if typed := options.background:
        return None if typed == "none" else _class_meant(typed, encoder, palette)
    counts = np.zeros(len(encoder.values) + 1)
    masks = encoder.encode(source)
    for row in rows[:: 1 + len(rows) // _MASKS_COUNTED]:
        classes = middle_of(masks, row) if isinstance(masks, Patches) else masks[row]
        counts += np.bincount(classes.ravel() + 1, minlength=len(counts))
    shares = counts[1:] / max(1, counts[1:].sum())
    if encoder.values[0] == 0 and shares[0] >= min(_LEAST_BACKGROUND, shares.max()):
        return 0
    names, commonest = encoder.classes, int(shares.argmax())
    text = (
        f"{names[commonest]} is the commonest class in the masks, so it counts as the background, "
        "which has no objects and which the overall Dice leaves out."
    )
    others = [name for name in names[:2] if name != names[commonest]][:1]
    answers = (
        answer(f"The background is {e}", f"images.background={e}") for e in [*others, "none"]
    )
    source.notes.append(Guess(text, *answers))
    return commonest


def _classes(
    source: ImageFiles, masks: Masks, options: ImageOptions, palette: list[int]
) -> tuple[list[int], bool, int | None]:
    """From the values in each mask: those of the classes, whether all but 0 are one, and any to
    ignore."""
    steps, each = masks.style.steps, masks.each
    ignored = _ignored(options.ignore_value, each, palette)
    ignored = ignored and ignored * steps
    if ignored is not None and not options.ignore_value:
        text = (
            "255 in the masks stands for no class, and counts in neither the loss nor the scores."
        )
        source.notes.append(Guess(text, answer("It is a class", "images.ignore_value=none")))
    each = [kept for found in each if len(kept := found[found != ignored])]
    values = np.unique(np.concatenate(each or [np.zeros(1, int)])).tolist()
    if reason := _why_two_classes(each, values) if options.masks == "auto" else "":
        source.notes.append(Guess(f"{reason}, so all but 0 is one class.", AS_CLASSES))
    if (reason or options.masks == "foreground") and values[0] == 0 and values[1:]:
        return [0, values[1] if len(values) == 2 else 255 if steps == 1 else steps], True, ignored
    if not 2 <= len(values) <= MAX_MASK_CLASSES:
        raise UserError(f"{source.path}: {_why_no_classes(masks, len(values))}")
    is_open = not any(isinstance(each, Question) and each.blocks for each in source.notes)
    if is_open and options.masks == "auto" and not options.class_names:
        source.notes += ask_if_no_classes(masks, values)
    return values, False, ignored


def _why_no_classes(masks: Masks, count: int) -> str:
    need = f"and need from 2 to {MAX_MASK_CLASSES}, one for each class."
    if count > 1:
        return (
            f"the masks have over {MAX_MASK_CLASSES} different values, {need} If smoothing has "
            "blurred them, save them without anti-aliasing. To make one class of all but 0, set "
            "images.masks=foreground. If they are images to be predicted, name their folder as "
            "images.target_folder."
        )
    is_jpeg = masks.paths[0].suffix.lower() in LOSSY
    why = "JPEG blurs them; save masks as PNG." if is_jpeg else "Nothing is marked in them."
    return f"the masks have only one value, {need} {why}"


def _ignored(typed: str, each: list[Array], palette: list[int]) -> int | None:
    """As `read_mask` gives it. In a mask with a palette, a number is an index."""
    if re.fullmatch("#[0-9a-fA-F]{6}", typed):
        is_grey = typed[1:3] * 3 == typed[1:]
        return int(typed[1:3], 16) if is_grey else COLOUR_FLAG + int(typed[1:], 16)
    if typed not in ("", "none") and not re.fullmatch(r"-?\d{1,9}", typed):
        raise UserError(f"The value to ignore can be a number, #rrggbb or none, not {typed!r}.")
    if typed:
        return None if typed == "none" else dict(enumerate(palette)).get(int(typed), int(typed))
    void, values = palette[255] if palette[255:] else 255, np.unique(np.concatenate(each)).tolist()
    others = [palette.index(v) if v in palette else v for v in values if v != void]
    # Classes are numbered from 0 up, or else spread over all greys. 255 far above them is no class.
    is_apart = len(others) > 1 and max(others) < min(255, max(_LOW_NUMBERS, 2 * len(others)))
    is_beside = any(void in found and np.count_nonzero(found) > 1 for found in each)
    return void if is_apart and is_beside else None


def _why_two_classes(each: list[Array], values: list[int]) -> str:
    if values[0] != 0 or len(values) < 3:
        return ""
    if set(values) <= {0, 1, 255, 65535} and all(np.count_nonzero(found) < 2 for found in each):
        return f"Some masks mark their objects with {values[1]} and some with {values[2]}"
    counts = [int(found[-1]) for found in each]
    # Shrinking a mask may lose a few of its objects.
    counted_up = np.mean([np.count_nonzero(found) >= 0.9 * found[-1] for found in each])
    if max(counts) >= _FEWEST_OBJECTS and len(set(counts) - {0}) >= 3 and counted_up >= 0.9:
        return f"The masks seem to number their objects, from 1 up to {max(counts):,}"
    return ""
