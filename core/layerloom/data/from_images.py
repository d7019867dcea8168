"""Images with classes, with masks, or on their own."""

from collections import Counter

import numpy as np

from layerloom.data.assembly import assemble, split
from layerloom.data.classes import target_classes
from layerloom.data.dataset import Dataset
from layerloom.project.data_settings import LARGEST_SMALL_SIDE, DataSettings, ImageOptions
from layerloom.runtime.encoders import ClassEncoder, Encoder, ImageEncoder, MaskEncoder
from layerloom.runtime.errors import UserError
from layerloom.runtime.images import ImageSource, ImagesWithMasks
from layerloom.runtime.sampling import Splits, Targets
from layerloom.runtime.source import IMAGE_LABEL

MAX_IMAGE_BYTES = 8 * 2**30
MAX_MASK_CLASSES = 200
LARGE_SIDE = 224
_USUAL_SIDE = 64
_IMAGES_MEASURED = 500


def from_images(source: ImageSource, settings: DataSettings) -> Dataset:
    if settings.task in ("regress", "forecast") or set(settings.targets) - {IMAGE_LABEL}:
        raise UserError(
            f"{source.path} holds images, whose only target is their class. Leave out the target "
            "and the task, or choose a table."
        )
    has_target = settings.task != "reconstruct"
    classes = [IMAGE_LABEL] * (has_target and bool(source.label_column.values))
    outputs: dict[str, Encoder] = {
        name: ClassEncoder(name, target_classes(source, name, merge=False)) for name in classes
    }
    targets = Targets(classes, [])
    splits = split(source, targets, settings)
    image = _fit_images(source, splits, settings.images)
    if has_target and isinstance(source, ImagesWithMasks):
        outputs["mask"] = _fit_masks(source, image)
    if settings.task == "classify" and not outputs:
        raise UserError(f"{source.path} has no classes. Put each class's images in its own folder.")
    return assemble("images", source, splits, targets, {"image": image}, outputs)


def _fit_images(source: ImageSource, splits: Splits, options: ImageOptions) -> ImageEncoder:
    shapes = source.native_shapes(splits.train[:: max(1, len(splits.train) // _IMAGES_MEASURED)])
    channels = {"auto": max(shapes)[0], "grey": 1, "rgb": 3}[options.colour]
    size, count = Counter(shape[1:] for shape in shapes).most_common(1)[0]
    if not isinstance(options.size, str):
        height, width = options.size[-2:] if options.size[1:] else options.size * 2
    elif options.size == "large" and np.median([min(shape[1:]) for shape in shapes]) >= LARGE_SIDE:
        height = width = LARGE_SIDE
    elif count >= 0.9 * len(shapes) and max(size) <= LARGEST_SMALL_SIDE:
        height, width = size
    else:
        height = width = _USUAL_SIDE
    if (needed := source.count * channels * height * width) > MAX_IMAGE_BYTES:
        raise UserError(
            f"{source.path}: {source.count:,} images of {channels}×{height}×{width} need "
            f"{needed / 2**30:.0f} GB, and the limit is {MAX_IMAGE_BYTES // 2**30} GB. Choose a "
            "smaller image size."
        )
    if any(shape[1:] != (height, width) for shape in shapes):
        source.notes.append(f"Images are resized to {height}×{width}.")
    return ImageEncoder(channels, height, width)


def _fit_masks(source: ImagesWithMasks, image: ImageEncoder) -> MaskEncoder:
    values = np.unique(source.masks((image.height, image.width))).tolist()
    if not 2 <= len(values) <= MAX_MASK_CLASSES:
        raise UserError(
            f"{source.path}: the masks have {len(values):,} different values, and need from 2 to "
            f"{MAX_MASK_CLASSES}, one for each class. JPEG blurs them; save masks as PNG."
        )
    return MaskEncoder(image.height, image.width, values)
