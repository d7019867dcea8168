"""Images with classes, with masks, with rows of a table, or on their own."""

from collections import Counter
from dataclasses import replace
from typing import Any

from layerloom.data.advice.notes import Question, answer
from layerloom.data.builtin.origins import is_kept
from layerloom.data.caches import cache_folder, trim_cache
from layerloom.data.dataset import ColumnReading, Dataset
from layerloom.data.files.columns import read_file_columns, with_origins
from layerloom.data.files.path_columns import FOLDER, NUMBERED_PART
from layerloom.data.files.sheets import described, unused_notes
from layerloom.data.found import Found
from layerloom.data.kinds.base import Augment, Draft, Kind, Thumbnail
from layerloom.data.kinds.image.finding import FoundImages, find_images
from layerloom.data.kinds.image.grouping import in_blocks
from layerloom.data.kinds.image.mask_classes import fit_masks, notes_on_empty_parts
from layerloom.data.kinds.image.patching import (
    fit_target,
    in_patches,
    scale_of,
    suggest_for_patches,
    with_limits,
)
from layerloom.data.kinds.image.preview import thumbnails
from layerloom.data.kinds.image.relabelling import add_new_columns, as_found, relabelled
from layerloom.data.kinds.table.fitting import fit_inputs, fit_outputs
from layerloom.data.kinds.table.kind import KIND as TABLES
from layerloom.data.splitting import split_with_copies
from layerloom.data.suggestions import ANSWER, Part, Suggestion, recipe_for, summary_of
from layerloom.project.data_settings import (
    LARGEST_SMALL_SIDE,
    Augmentation,
    DataSettings,
    ImageOptions,
    Task,
)
from layerloom.project.schema import Schema
from layerloom.runtime.base.errors import UserError, listed
from layerloom.runtime.base.folders import ending_in
from layerloom.runtime.fit.splits import Splits, split_source
from layerloom.runtime.kinds.image.encoders import (
    FullMaskEncoder,
    ImageEncoder,
    PatchEncoder,
    TargetImageEncoder,
)
from layerloom.runtime.kinds.image.opening import OTHER_PICTURES
from layerloom.runtime.kinds.image.patches import patches_of
from layerloom.runtime.kinds.image.sources import ImageFiles, ImageSource
from layerloom.runtime.kinds.table.paths import LABEL, FileRules
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.encoding import Encoder, Encoding
from layerloom.runtime.model.reading import Reading
from layerloom.runtime.model.source import Labels, Source

LARGE_SIDE = 224
_USUAL_SIDE = 64
_LARGEST_ICON = 40  # pixels a side; anything larger is taken for a photo
_SMALLEST_PHOTO = 80  # pixels along its shorter side, for a pretrained network
_SMALLEST_IN_COLOUR, _FEWEST_SMALL_PHOTOS = 32, 200
_FEW_PHOTOS = 20_000
_ON_THEIR_OWN: tuple[Task, ...] = "reconstruct", "generate"  # These tasks need no target.


class Images(Kind):
    name, rank = "image", 30
    augmentations: tuple[str, ...] = "flip", "crop", "rotate", "colour", "erase"

    def recognises(self, found: Found) -> bool:
        return found.once(find_images) is not None

    def noun_for(self, schema: Schema) -> str | None:
        held = {each.holds for each in schema.fields}
        if "target image" in held:
            return "pairs of images"
        return "images with masks" if "mask" in held else None

    def read(self, found: Found) -> Draft:
        if not (images := found.once(find_images)):
            raise UserError(f"{found.path} no longer holds or names any images.")
        settings, source, rules = found.settings, images.source, images.rules
        if settings.task == "forecast":
            raise UserError(f"{source.path} holds images, which cannot be forecast.")
        self.prepare(source, is_kept(settings.origin))
        added = add_new_columns(source, settings)
        table, further = source.table, [n for n in [*rules.joins][1:] if n != rules.mask_column]
        has_masks = bool(rules.masks or rules.mask_column)
        is_alone = has_masks or settings.task in _ON_THEIR_OWN  # Their networks read nothing else.
        readings = read_file_columns(
            table, rules, settings, "image", has_target=has_masks, files_alone=is_alone
        )
        outputs = fit_outputs(table, readings)
        pictures = {name: fit_images(source, name, settings.images) for name in ("", *further)}
        rule = with_origins(table, readings, settings, "an image")
        if (
            isinstance(source, ImageFiles)
            and source.mask_files
            and settings.task not in _ON_THEIR_OWN
        ):
            has_columns = bool(outputs) or any(e.is_input and e.role != "image" for e in readings)
            pictures, drawn = _fit_drawn(source, pictures, rules, settings.images, has_columns)
            outputs, rule = drawn | outputs, in_blocks(source, readings, rule, settings)
        source.notes += _unused_notes(images, settings, has_target=bool(outputs))
        for each in pictures.values():
            each.encode(source)  # Decoding finds the files that the split must leave out.
            source.notes += _size_notes(source, each)
        trim_cache("images")
        splits, targets = split_with_copies(source, as_found(rule, added), readings, settings)
        if settings.labels or settings.excluded:
            targets = replace(targets, classes=rule.classes)
            splits, table = relabelled(source, splits, targets, settings), source.table
            outputs |= fit_outputs(table, readings)
        if isinstance(target := outputs.get("target"), TargetImageEncoder):
            outputs["target"] = with_limits(target, source, splits.train)
        if isinstance(mask := outputs.get("mask"), FullMaskEncoder):
            source.notes += notes_on_empty_parts(mask, source, splits)
        image = pictures.pop("")
        others = pictures | fit_inputs(table, readings, splits.train, settings.text)
        name = next(iter(rules.joins)) if further else "picture" if "image" in others else "image"
        return Draft(
            source, splits, targets, {name: image, **others}, outputs,
            {table: readings} if self.shown_table(source) else {},
            files=rules.to_json(), side=source.usual_side, image_paths=_paths(source),
        )  # fmt: skip

    def resplit(self, source: Source, encoding: Encoding, settings: DataSettings) -> Splits | None:
        if not (settings.labels or settings.excluded):
            return None
        added = add_new_columns(source, settings)
        for each in encoding.inputs:
            each.encode(source)
        shares = settings.split.model_dump()
        splits = split_source(source, as_found(encoding.targets, added), **shares)
        return relabelled(source, splits, encoding.targets, settings)

    def file_rules(self, found: Found, old: Reading) -> dict[str, Any]:
        images = find_images(found, FileRules.of(old))
        return images.rules.to_json() if images else {}

    def suggest(self, dataset: Dataset) -> Suggestion:
        (first, *others), target = dataset.schema.fields, dataset.schema.find("", "target")
        if isinstance(dataset.encoding.inputs[0], PatchEncoder):
            return suggest_for_patches(dataset)
        if target is None or (target.classes and target.shape):
            return Suggestion("unet" if target else "conv-autoencoder")
        sides, is_colour = first.shape[1:], first.shape[0] == 3 and bool(target.classes)
        is_photos = bool(target.classes) and not others[1:] and _are_photos(dataset)
        if min(sides) >= 4 and max(sides) <= _LARGEST_ICON:
            return Suggestion("small-cnn", is_for_photos=is_photos)
        head: list[Part] = (
            [("linear", {"units": 64}), "relu"] if others[0].role == "input" else ["dropout"]
        )
        recipe = recipe_for(
            dataset,
            steps=500,
            epochs=(10, 50),
            batch=(16, 64),
            learning_rate=0.003,
            weight_decay=0.05,
        )
        # A few photos are soon learned by heart.
        is_few = (
            is_colour and min(sides) > _LARGEST_ICON and len(dataset.splits.train) < _FEW_PHOTOS
        )
        return Suggestion(
            parts=[*summary_of(first), *head, *ANSWER],
            recipe=recipe,
            augmentation=Augmentation(flip="horizontal", crop=0.3) if is_few else Augmentation(),
            is_for_photos=is_photos,
        )

    def has_own_cache(self, dataset: Dataset) -> bool:
        return dataset.sample_names is not None

    def prepare(self, source: Source, is_kept: bool) -> None:
        if isinstance(source, ImageFiles) and is_kept:
            source.cache = cache_folder("images")

    def shown_table(self, source: Source) -> Table | None:
        has_columns = isinstance(source, ImageFiles) or source.table.columns != source.table.added
        return source.table if has_columns else None

    def tags(self, source: Source, columns: list[ColumnReading]) -> Labels | None:
        folders = next(filter(source.table.added.__contains__, (LABEL, FOLDER)), "")
        return super().tags(source, columns) or (source.table.labels(folders) if folders else None)

    def thumbnails(self, dataset: Dataset, augment: Augment) -> tuple[list[Thumbnail], str]:
        return thumbnails(dataset, augment)

    def tasks(self, dataset: Dataset) -> tuple[Task, ...]:
        return (
            ("classify", "regress", "detect", *_ON_THEIR_OWN)
            if dataset.columns
            else ("classify", *_ON_THEIR_OWN)
        )

    def roles(self, column: ColumnReading) -> list[str]:
        return TABLES.roles(column)

    def option_groups(self, dataset: Dataset) -> dict[str, list[str]]:
        held = {each.holds for each in dataset.schema.fields}
        idle = ["masks", "mask_folder", "class_names", "background"]
        idle = [] if "mask" in held else idle if "target image" in held else [*idle, "ignore_value"]
        idle += ["size", "fit"] if "target image" in held else [] if "mask" in held else ["patch"]
        return super().option_groups(dataset) | {"images": idle}

    def fits_same_network(self, old: Dataset, new: Dataset) -> bool:
        """A network for images takes another size or other classes as it is."""
        olds, news = (list(map(type, each.encoding.fields.values())) for each in (old, new))
        return olds == news and _is_unsettled(old) == _is_unsettled(new)


KIND = Images()


def _paths(source: ImageSource) -> tuple[str, ...]:
    if not isinstance(source, ImageFiles):
        return ()
    return tuple(f"{source.root}/{name}" for name in source.files[""])


def _is_unsettled(dataset: Dataset) -> bool:
    """Until it is known what is to be learned, no pretrained network is worth a download."""
    return any(each.blocks for each in dataset.questions)


def _are_photos(dataset: Dataset) -> bool:
    """Or enough like them for a pretrained network, which takes one or three channels of bytes."""
    form, side = dataset.encoding.inputs[0], dataset.facts.side
    assert isinstance(form, ImageEncoder)
    is_on_scale = form.depth == 8 or form.intensity != "as stored"
    are_small_ones = form.channels == 3 and len(dataset.splits.train) >= _FEWEST_SMALL_PHOTOS
    least = _SMALLEST_IN_COLOUR if are_small_ones else _SMALLEST_PHOTO
    is_suited = form.channels in (1, 3) and is_on_scale and side >= least
    return is_suited and not _is_unsettled(dataset)


def _unused_notes(images: FoundImages, settings: DataSettings, *, has_target: bool) -> list[str]:
    table, unused = images.source.table, images.unused
    notes = unused_notes(unused, ())
    if skipped := ending_in(unused, OTHER_PICTURES):
        notes.append(
            f"Pictures such as {skipped[0]!r} cannot be read. Convert them to JPEG or PNG."
        )
    if has_target or settings.task in _ON_THEIR_OWN:
        return notes
    how = "Label them here, put each class in a folder of its own, or add a table of labels."
    if settings.task != "auto":
        raise UserError(f"{table.path} has images, but nothing to {settings.task}. {how}")
    answers = [answer("Learn to reconstruct the images", "task=reconstruct")]
    for name in filter(NUMBERED_PART.fullmatch, images.rules.paths):
        if len(values := table.labels(name).values) <= table.count / 2:
            answers.append(answer(f"Predict {name}: {listed(values, 3)}", f"target={name}"))
    others = sorted(set(unused) - set(skipped))
    where = (
        f" Labels may be in files that could not be used: {described(others)}." if others else ""
    )
    text = f"The images have no labels, so for now they are reconstructed.{where} {how}"
    return [*notes, Question(f"{text} What should be learned?", *answers, blocks=bool(others))]


def _fit_drawn(
    source: ImageFiles,
    pictures: dict[str, ImageEncoder],
    rules: FileRules,
    options: ImageOptions,
    has_columns: bool,
) -> tuple[dict[str, ImageEncoder], dict[str, Encoder]]:
    """The inputs and the mask or target image. They keep their size unless the user chose one, or
    columns of a table, which speak of whole images, are inputs or targets too."""
    image, side = pictures[""], options.patch if isinstance(options.patch, int) else None
    if rules.are_targets:
        if has_columns:
            raise UserError("With an image as the target, no column can be an input or a target.")
        target = fit_target(source, side)
        return {"": in_patches(image, target.height, target.zoom)}, {"target": target}
    is_wanted = options.patch == "auto" and options.size == "auto" and _is_resized(source, image)
    is_cut = bool(side or is_wanted) and not has_columns
    mask = fit_masks(source, image, options, in_patches=is_cut)
    if is_cut:
        rows = [row for row in range(source.count) if row not in source.lost]
        scale = scale_of(patches_of(mask.encode(source)), rows, mask.background)
        side = side or scale.patch(source.usual_side)
        mask = replace(mask, height=side, width=side)
        pictures = {name: in_patches(each, side) for name, each in pictures.items()}
    return pictures, {"mask": mask}


def _is_resized(source: ImageSource, image: ImageEncoder) -> bool:
    return any(form.shape[1:] != image.shape[1:] for form in source.stored_forms(image.column))


def _size_notes(source: ImageSource, image: ImageEncoder) -> list[str]:
    size = f"{image.height}×{image.width}"
    if not isinstance(image, PatchEncoder):
        return [f"Images are resized to {size}."] if _is_resized(source, image) else []
    kept = f"are enlarged {image.zoom} times" if image.zoom > 1 else "keep their size"
    return [f"Images {kept}, and the network learns from patches of {size}."]


def fit_images(source: ImageSource, column: str, options: ImageOptions) -> ImageEncoder:
    forms = source.stored_forms(column)
    shapes, depths = [form.shape for form in forms] or [(3, 1, 1)], {form.depth for form in forms}
    if 32 in depths and len(depths) > 1 and options.intensity == "as stored":
        text = "Some images hold floats or signed numbers and some do not, so scales may differ."
        stretch = answer("Stretch each to the full range", "images.intensity=full range")
        source.notes.append(Question(f"{text} Should they be put on one?", stretch))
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
    depth = 16 if 16 in depths else max(depths, default=8)
    return ImageEncoder(channels, height, width, options.fit, options.intensity, depth, column)
