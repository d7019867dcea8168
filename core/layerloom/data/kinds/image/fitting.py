"""Images with classes, with masks, with rows of a table, or on their own."""

from collections import Counter
from dataclasses import replace

from layerloom.data.assembly import Draft
from layerloom.data.classes import target_classes
from layerloom.data.dataset import ColumnReading
from layerloom.data.kinds.image.mask_classes import fit_masks
from layerloom.data.kinds.table.fitting import fit_inputs, fit_outputs
from layerloom.data.kinds.table.kind import worth_reading
from layerloom.data.kinds.table.roles import infer_roles
from layerloom.data.kinds.table.targets import with_targets
from layerloom.data.splitting import split, targets_of, with_rule
from layerloom.project.data_settings import LARGEST_SMALL_SIDE, DataSettings, ImageOptions
from layerloom.runtime.base.errors import Caution, UserError, listed
from layerloom.runtime.fit.splits import Targets
from layerloom.runtime.kinds.image.label_sheets import FOLDER
from layerloom.runtime.kinds.image.masks import ImagesWithMasks
from layerloom.runtime.kinds.image.sources import ImageFiles, ImageSource
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.encoders import ClassEncoder, Encoder, ImageEncoder
from layerloom.runtime.model.source import IMAGE_LABEL

LARGE_SIDE = 224
_USUAL_SIDE = 64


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
    if classes and isinstance(source, ImageFiles) and source.has_classes_in_names:
        source.notes.append(
            f"The classes are taken from the files' names: {listed(source.label_column.values, 3)}."
            " If these are no classes, choose the task reconstruct."
        )
    if has_target and isinstance(source, ImagesWithMasks):
        outputs["mask"] = fit_masks(source, image, settings.images)
    if settings.task == "classify" and not outputs:
        raise UserError(f"{source.path} has no classes. Put each class's images in its own folder.")
    image.encode(source)  # Decoding finds the files that the split must leave out.
    targets = _with_rule(Targets(classes, []), source, [], settings)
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
    targets = _with_rule(targets_of(readings), source, readings, settings)
    splits = split(source, targets, settings)
    others = fit_inputs(table, readings, splits.train, settings.text)
    inputs = {"picture" if "image" in others else "image": image, **others}
    outputs = fit_outputs(table, readings)
    return Draft("images", source, splits, targets, inputs, outputs, table, readings)


def _with_rule(
    targets: Targets, source: ImageSource, readings: list[ColumnReading], settings: DataSettings
) -> Targets:
    """Where no column groups the images, their paths may."""
    rule, table = settings.split_by, source.table
    origins = list(source.origins) if isinstance(source, ImageFiles) else []
    if rule.method == "group" and not (table and all(map(table.has, rule.columns))):
        named = [sign for sign in origins if all(each in sign for each in rule.columns)]
        if named:
            return replace(targets, method="group", by=named[:1], keeps_parts=False)
    targets = with_rule(targets, table, readings, settings)
    is_by_image = targets.method != "group" or any(
        each.role == "image" and [each.name] == targets.by for each in readings
    )
    if rule.method != "auto" or not origins or not is_by_image:
        return targets
    if targets.by and source.groups(targets.by).max() <= source.groups(origins[:1]).max():
        return targets
    source.notes.append(
        f"The {origins[0]} seems to tell where an image is from: "
        f"{listed(source.labels(origins[0]).values, 3)}. If it does not, choose a stratified split."
    )
    return replace(targets, method="group", by=origins[:1])


def _beside_images(table: Table, reading: ColumnReading, named: str) -> ColumnReading:
    if reading.name != named:
        return reading
    # Several images of one id belong together.
    repeats = len(table.labels(named).values) < table.count
    return ColumnReading(named, "image", repeats=repeats)


def _fit_images(source: ImageSource, options: ImageOptions) -> ImageEncoder:
    forms = source.stored_forms
    shapes, depths = [form.shape for form in forms] or [(3, 1, 1)], {form.depth for form in forms}
    if 32 in depths and len(depths) > 1 and options.intensity == "as stored":
        source.notes.append(
            Caution(
                "Some images hold floats or signed numbers and some do not, so their scales may "
                "differ. The intensity 'full range' puts them all on one."
            )
        )
    usual = Counter(shape[0] for shape in shapes).most_common(1)[0][0]
    stored = usual if usual != 1 else 3 if any(shape[0] == 3 for shape in shapes) else 1
    channels = {"auto": stored, "grey": 1, "rgb": 3}[options.colour]
    size, count = Counter(shape[1:] for shape in shapes).most_common(1)[0]
    if not isinstance(options.size, str):
        height, width = options.size[-2:] if options.size[1:] else options.size * 2
    elif options.size == "large" and source.usual_side >= LARGE_SIDE:
        height = width = LARGE_SIDE
    elif count >= 0.9 * len(shapes) and max(size) <= LARGEST_SMALL_SIDE:
        height, width = size
    else:
        height = width = _USUAL_SIDE
    if any(shape[1:] != (height, width) for shape in shapes):
        source.notes.append(f"Images are resized to {height}×{width}.")
    depth = 16 if 16 in depths else max(depths, default=8)
    return ImageEncoder(channels, height, width, options.fit, options.intensity, depth)
