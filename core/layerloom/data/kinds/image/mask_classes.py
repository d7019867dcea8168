"""Which classes the values in a set of masks stand for."""

import numpy as np

from layerloom.project.data_settings import ImageOptions
from layerloom.runtime.base.errors import Caution, UserError
from layerloom.runtime.kinds.image.encoders import ImageEncoder, MaskEncoder
from layerloom.runtime.kinds.image.form import ImageForm
from layerloom.runtime.kinds.image.masks import ImagesWithMasks
from layerloom.runtime.model.source import Array

MAX_MASK_CLASSES = 200
_FEWEST_OBJECTS = 5  # in the fullest mask; fewer are likelier to be parts within parts


def fit_masks(source: ImagesWithMasks, image: ImageEncoder, options: ImageOptions) -> MaskEncoder:
    masks = source.masks(ImageForm(1, image.height, image.width, image.fit))
    each = [np.unique(mask) for row, mask in enumerate(masks) if row not in source.lost]
    values = np.unique(np.concatenate(each)).tolist()
    reason = _why_two_classes(each, values) if options.masks == "auto" else ""
    if reason:
        source.notes.append(
            Caution(
                f"{reason}, so all but 0 is one class. If each value is a class, set "
                "images.masks=classes."
            )
        )
    if (reason or options.masks == "foreground") and values[0] == 0 and values[1:]:
        return MaskEncoder(image.height, image.width, [0, 255], image.fit, is_foreground=True)
    if not 2 <= len(values) <= MAX_MASK_CLASSES:
        raise UserError(
            f"{source.path}: the masks have {'over ' * (len(values) > 2)}"
            f"{min(len(values), MAX_MASK_CLASSES)} different values, and need from 2 to "
            f"{MAX_MASK_CLASSES}, one for each class. JPEG blurs them; save masks as PNG. To make "
            "one class of all but 0, set images.masks=foreground."
        )
    return MaskEncoder(image.height, image.width, values, image.fit)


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
