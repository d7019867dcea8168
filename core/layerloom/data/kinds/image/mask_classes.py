"""Which classes the values in a set of masks stand for."""

import re

import numpy as np

from layerloom.data.advice.notes import Guess, answer
from layerloom.data.kinds.image.finding_masks import palette_of
from layerloom.project.data_settings import ImageOptions
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.kinds.image.decoding import COLOUR_FLAG
from layerloom.runtime.kinds.image.encoders import ImageEncoder, MaskEncoder
from layerloom.runtime.kinds.image.form import ImageForm
from layerloom.runtime.kinds.image.sources import ImageFiles
from layerloom.runtime.model.source import TRAIN, Array

MAX_MASK_CLASSES, _LOW_NUMBERS = 200, 50
_FEWEST_OBJECTS = 5  # in the fullest mask; fewer are likelier to be parts within parts


def fit_masks(source: ImageFiles, image: ImageEncoder, options: ImageOptions) -> MaskEncoder:
    masks = source.masks(ImageForm(1, image.height, image.width, image.fit))
    rows = [row for row in range(source.count) if row not in source.lost]
    if TRAIN not in source.table.parts()[1][rows]:
        raise UserError(
            f"{source.path}: none of the training images has a mask. To find anomalies, choose "
            "the task reconstruct; to read the folders as classes, set images.mask_folder=none."
        )
    each = [np.unique(masks[row]) for row in rows]
    palette = palette_of(source.root / (source.mask_files or [])[rows[0]])
    ignored = _ignored(options.ignore_value, each, palette)
    if ignored is not None and not options.ignore_value:
        text = (
            "255 in the masks stands for no class, and counts in neither the loss nor the scores."
        )
        source.notes.append(Guess(text, answer("It is a class", "images.ignore_value=none")))
    each = [kept for found in each if len(kept := found[found != ignored])]
    values = np.unique(np.concatenate(each or [np.zeros(1, int)])).tolist()
    if reason := _why_two_classes(each, values) if options.masks == "auto" else "":
        undo = answer("Each value is a class", "images.masks=classes")
        source.notes.append(Guess(f"{reason}, so all but 0 is one class.", undo))
    if (reason or options.masks == "foreground") and values[0] == 0 and values[1:]:
        return MaskEncoder(image.height, image.width, [0, 255], image.fit, True, ignored)
    if not 2 <= len(values) <= MAX_MASK_CLASSES:
        raise UserError(
            f"{source.path}: the masks have {'over ' * (len(values) > 2)}"
            f"{min(len(values), MAX_MASK_CLASSES)} different values, and need from 2 to "
            f"{MAX_MASK_CLASSES}, one for each class. JPEG blurs them; save masks as PNG. To make "
            "one class of all but 0, set images.masks=foreground."
        )
    return MaskEncoder(image.height, image.width, values, image.fit, ignored=ignored)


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
