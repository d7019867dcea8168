"""Images with classes, with masks, with rows of a table, or on their own."""

from collections import Counter
from dataclasses import replace

import numpy as np

from layerloom.data.assembly import Draft
from layerloom.data.classes import target_classes
from layerloom.data.columns import fit_inputs, fit_outputs
from layerloom.data.dataset import ColumnReading
from layerloom.data.from_tables import worth_reading
from layerloom.data.roles import infer_roles
from layerloom.data.splitting import split, targets_of, with_rule
from layerloom.data.targets import with_targets
from layerloom.project.data_settings import LARGEST_SMALL_SIDE, DataSettings, ImageOptions
from layerloom.runtime.encoders import ClassEncoder, Encoder, ImageEncoder, MaskEncoder
from layerloom.runtime.errors import UserError
from layerloom.runtime.images import ImageFiles, ImageSource
from layerloom.runtime.label_sheets import FOLDER
from layerloom.runtime.masks import ImagesWithMasks
from layerloom.runtime.sampling import Targets
from layerloom.runtime.source import IMAGE_LABEL, ImageForm
from layerloom.runtime.tables import Table

MAX_MASK_CLASSES = 200
LARGE_SIDE = 224
_USUAL_SIDE = 64
_IMAGES_MEASURED = 100


def from_images(source: ImageSource, settings: DataSettings) -> Draft:
    is_plain = source.table is None
    if settings.task == "forecast" or (
        is_plain and (settings.task == "regress" or set(settings.targets) - {IMAGE_LABEL})
    ):
        raise UserError(
            f"{source.path} holds images, whose only target is their class. Leave out the target "
            "and the task, or add a table that names each image."
        )
    image = _fit_images(source, settings.images)
    if source.table:
        return _with_table(source, source.table, image, settings)
    has_target = settings.task != "reconstruct"
    classes = [IMAGE_LABEL] * (has_target and bool(source.label_column.values))
    outputs: dict[str, Encoder] = {
        name: ClassEncoder(name, target_classes(source, name, merge=False)) for name in classes
    }
    if has_target and isinstance(source, ImagesWithMasks):
        outputs["mask"] = _fit_masks(source, image)
    if settings.task == "classify" and not outputs:
        raise UserError(f"{source.path} has no classes. Put each class's images in its own folder.")
    image.encode(source)  # Decoding finds the files that the split must leave out.
    targets = with_rule(Targets(classes, []), None, [], settings)
    splits = split(source, targets, settings)
    return Draft("images", source, splits, targets, {"image": image}, outputs)


def _with_table(
    source: ImageSource, table: Table, image: ImageEncoder, settings: DataSettings
) -> Draft:
    named = source.image_column if isinstance(source, ImageFiles) else ""
    readings = [_beside_images(table, each, named) for each in infer_roles(table, settings)]
    readings = with_targets(table, readings, settings)
    # A folder is a class or nothing; and an array of images stands for an input that has no column.
    readings = [
        replace(each, role="ignore")
        if each.is_input
        and each.role != "image"
        and each.name not in settings.roles
        and (settings.task == "reconstruct" or (each.name == FOLDER and FOLDER in table.added))
        else each
        for each in readings
    ]
    readings = worth_reading(table, [*readings, ColumnReading("", "image")], settings)[:-1]
    image.encode(source)
    targets = with_rule(targets_of(readings), table, readings, settings)
    splits = split(source, targets, settings)
    others = fit_inputs(table, readings, splits.train, settings.text)
    inputs = {"picture" if "image" in others else "image": image, **others}
    outputs = fit_outputs(table, readings)
    return Draft("images", source, splits, targets, inputs, outputs, table, readings)


def _beside_images(table: Table, reading: ColumnReading, named: str) -> ColumnReading:
    if reading.name != named:
        return reading
    # Several images of one id belong together.
    repeats = len(table.labels(named).values) < table.count
    return ColumnReading(named, "image", repeats=repeats)


def _fit_images(source: ImageSource, options: ImageOptions) -> ImageEncoder:
    rows = np.arange(source.count)
    shapes = source.stored_shapes(rows[:: max(1, len(rows) // _IMAGES_MEASURED)]) or [(3, 1, 1)]
    usual = Counter(shape[0] for shape in shapes).most_common(1)[0][0]
    stored = usual if usual != 1 else 3 if any(shape[0] == 3 for shape in shapes) else 1
    channels = {"auto": stored, "grey": 1, "rgb": 3}[options.colour]
    size, count = Counter(shape[1:] for shape in shapes).most_common(1)[0]
    if not isinstance(options.size, str):
        height, width = options.size[-2:] if options.size[1:] else options.size * 2
    elif options.size == "large" and np.median([min(shape[1:]) for shape in shapes]) >= LARGE_SIDE:
        height = width = LARGE_SIDE
    elif count >= 0.9 * len(shapes) and max(size) <= LARGEST_SMALL_SIDE:
        height, width = size
    else:
        height = width = _USUAL_SIDE
    if any(shape[1:] != (height, width) for shape in shapes):
        source.notes.append(f"Images are resized to {height}×{width}.")
    return ImageEncoder(channels, height, width, options.fit, options.intensity)


def _fit_masks(source: ImagesWithMasks, image: ImageEncoder) -> MaskEncoder:
    values: set[int] = set()
    for row, mask in enumerate(source.masks(ImageForm(1, image.height, image.width, image.fit))):
        if row not in source.lost and len(values) <= MAX_MASK_CLASSES:
            values.update(np.unique(mask).tolist())
    if not 2 <= len(values) <= MAX_MASK_CLASSES:
        raise UserError(
            f"{source.path}: the masks have {'over ' * (len(values) > 2)}"
            f"{min(len(values), MAX_MASK_CLASSES)} different values, and need from 2 to "
            f"{MAX_MASK_CLASSES}, one for each class. JPEG blurs them; save masks as PNG."
        )
    return MaskEncoder(image.height, image.width, sorted(values), image.fit)
