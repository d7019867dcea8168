"""Images with classes, with masks, with rows of a table, or on their own."""

from collections import Counter
from dataclasses import replace

from layerloom.data.advice.notes import Guess, answer
from layerloom.data.builtin.origins import is_kept
from layerloom.data.caches import cache_folder, trim_image_cache
from layerloom.data.dataset import ColumnReading, Dataset
from layerloom.data.found import Found
from layerloom.data.kinds.base import Augment, Draft, Kind, Thumbnail
from layerloom.data.kinds.image.mask_classes import fit_masks
from layerloom.data.kinds.image.preview import thumbnails
from layerloom.data.kinds.table.fitting import fit_inputs, fit_outputs
from layerloom.data.kinds.table.kind import KIND as TABLES
from layerloom.data.kinds.table.kind import worth_reading
from layerloom.data.kinds.table.roles import read_columns
from layerloom.data.kinds.table.targets import with_targets
from layerloom.data.splitting import split_with_copies, with_rule
from layerloom.data.suggestions import ANSWER, Part, Suggestion, recipe_for, summary_of
from layerloom.project.data_settings import (
    LARGEST_SMALL_SIDE,
    Augmentation,
    DataSettings,
    ImageOptions,
    Task,
)
from layerloom.runtime.base.errors import Caution, UserError, listed
from layerloom.runtime.base.folders import list_files
from layerloom.runtime.kinds.image.encoders import ImageEncoder
from layerloom.runtime.kinds.image.label_sheets import with_images
from layerloom.runtime.kinds.image.masks import ImagesWithMasks
from layerloom.runtime.kinds.image.opening import images_at
from layerloom.runtime.kinds.image.sources import FOLDER, ImageFiles, ImageSource
from layerloom.runtime.kinds.table.formats.folders import tables_among
from layerloom.runtime.kinds.table.paths import LABEL, ORIGINS, read_subfolders
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.encoding import Targets
from layerloom.runtime.model.source import Labels, Source

LARGE_SIDE = 224
_USUAL_SIDE = 64
_LARGEST_ICON = 40  # pixels a side; anything larger is taken for a photo
_SMALLEST_PHOTO = 80  # pixels along its shorter side, for a pretrained network
_FEW_PHOTOS, _MOST_FIGURES = 20_000, 10


class Images(Kind):
    name, rank = "image", 30

    def recognises(self, found: Found) -> bool:
        return found.once(_images) is not None

    def read(self, found: Found) -> Draft:
        if not (source := found.once(_images)):
            raise UserError(f"{found.path} no longer holds or names any images.")
        settings, table = found.settings, source.table
        if settings.task == "forecast" or (
            not source.has_sheet and (settings.task == "regress" or set(settings.targets) - {LABEL})
        ):
            raise UserError(
                f"{source.path} holds images, whose only target is their class. Leave out the "
                "target and the task, or add a table that names each image."
            )
        self.prepare(source, is_kept(settings.origin))
        image = _fit_images(source, settings.images)
        readings = (
            _with_sheet(source, settings) if source.has_sheet else _from_paths(source, settings)
        )
        outputs = fit_outputs(table, readings)
        if settings.task != "reconstruct" and isinstance(source, ImagesWithMasks):
            outputs["mask"] = fit_masks(source, image, settings.images)
        if settings.task == "classify" and not outputs:
            raise UserError(
                f"{source.path} has no classes. Put each class's images in its own folder."
            )
        image.encode(source)  # Decoding finds the files that the split must leave out.
        trim_image_cache()
        splits, targets = split_with_copies(
            source, _with_rule(source, readings, settings), readings, settings
        )
        others = fit_inputs(table, readings, splits.train, settings.text)
        inputs = {"picture" if "image" in others else "image": image, **others}
        column = source.image_column if isinstance(source, ImageFiles) else ""
        varies = dict(settings.augmentation) if settings.augmentation != Augmentation() else {}
        return Draft(
            source, splits, targets, inputs, outputs, {table: readings} if source.has_sheet else {},
            files={"image_column": column, "image_folder": settings.file.image_folder},
            side=source.usual_side, augmentation=varies,
        )  # fmt: skip

    def suggest(self, dataset: Dataset) -> Suggestion:
        (first, *others), target = dataset.schema.fields, dataset.schema.find("", "target")
        if target is None or (target.classes and target.shape):
            return Suggestion("unet" if target else "conv-autoencoder")
        sides, is_colour = first.shape[1:], first.shape[0] == 3 and bool(target.classes)
        is_photos = is_colour and not others[1:] and dataset.facts.side >= _SMALLEST_PHOTO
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
        return source.table if source.table.columns != source.table.added else None

    def tags(self, source: Source, columns: list[ColumnReading]) -> Labels | None:
        folders = next(filter(source.table.added.__contains__, (LABEL, FOLDER)), "")
        return super().tags(source, columns) or (source.table.labels(folders) if folders else None)

    def thumbnails(self, dataset: Dataset, augment: Augment) -> tuple[list[Thumbnail], str]:
        return thumbnails(dataset, augment)

    def tasks(self, dataset: Dataset) -> tuple[Task, ...]:
        return (
            ("classify", "regress", "reconstruct")
            if dataset.columns
            else ("classify", "reconstruct")
        )

    def roles(self, column: ColumnReading) -> list[str]:
        return TABLES.roles(column)

    def option_groups(self, dataset: Dataset) -> dict[str, list[str]]:
        has_masks = any(each.classes and each.shape for each in dataset.schema.fields)
        return super().option_groups(dataset) | {
            "images": [] if has_masks else ["masks"],
            "augmentation": [],
        }

    def fits_same_network(self, old: Dataset, new: Dataset) -> bool:
        """A network for images takes another size or other classes as it is."""
        return len(old.schema.fields) == len(new.schema.fields)


KIND = Images()


def _images(found: Found) -> ImageSource | None:
    settings, path = found.settings, found.path
    column = next((name for name, role in settings.roles.items() if role == "image"), "")
    if column:
        found.reader.reading = replace(found.reader.reading, files={"image_column": column})
    source = images_at(path, found.reader, finds_sheet=True)
    if source and path.is_dir() and source.count <= _MOST_FIGURES and not source.has_sheet:
        # A few pictures beside a table are its figures.
        is_figures = not source.table.has(LABEL) and len(tables_among(list_files(path))) == 1
        return None if is_figures else source
    if (
        not source
        and path.is_file()
        and settings.task != "forecast"
        and not found.reader.arrays(path)
    ):
        source = with_images(found.table, column, settings.file.image_folder, needed=False)
    named = source.image_column if isinstance(source, ImageFiles) else ""
    return None if named and not column and named in settings.roles else source


def _from_paths(source: ImageSource, settings: DataSettings) -> list[ColumnReading]:
    table = source.table
    if (
        settings.task == "reconstruct"
        or not table.has(LABEL)
        or isinstance(source, ImagesWithMasks)
    ):
        return []
    if isinstance(source, ImageFiles) and not read_subfolders(source.files).classes.values:
        text = (
            f"The classes are taken from the files' names: {listed(table.labels(LABEL).values, 3)}."
        )
        source.notes.append(Guess(text, answer("They are no classes", "task=reconstruct")))
    return [ColumnReading(LABEL, "category", is_target=True)]


def _with_sheet(source: ImageSource, settings: DataSettings) -> list[ColumnReading]:
    table, named = source.table, source.image_column if isinstance(source, ImageFiles) else ""
    # Several images of one id belong together.
    repeats = bool(named) and len(table.labels(named).values) < table.count
    readings = [
        ColumnReading(named, "image", repeats=repeats)
        if each.name == named
        else ColumnReading(each.name, "ignore")
        if each.name in ORIGINS and each.name in table.added
        else each
        for each in read_columns(table, settings)
    ]
    # Folders such as part_1 and part_2 are not classes.
    folders = table.labels(FOLDER).values if FOLDER in table.added else []
    are_classes = len({name.translate(str.maketrans("", "", "0123456789")) for name in folders}) > 1
    readings = with_targets(table, readings, settings, [FOLDER] if are_classes else None)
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
    return worth_reading(table, [*readings, ColumnReading("", "image")], settings)[:-1]


def _with_rule(
    source: ImageSource, readings: list[ColumnReading], settings: DataSettings
) -> Targets:
    """Where no column groups the images, their paths may."""
    rule, table = settings.split_by, source.table
    origins = [name for name in table.added if name in ORIGINS]
    if (
        rule.method == "group"
        and not rule.columns
        and origins
        and not any(e.repeats for e in readings)
    ):
        settings = settings.replace(split_by=rule.replace(columns=(origins[0],)))
    targets = with_rule(table, readings, settings)
    is_by_image = targets.method != "group" or any(
        each.role == "image" and [each.name] == targets.by for each in readings
    )
    if rule.method != "auto" or not origins or not is_by_image:
        return targets
    if targets.by and table.groups(targets.by).max() <= table.groups(origins[:1]).max():
        return targets
    text = f"The {origins[0]} seems to tell where an image is from: "
    text += f"{listed(table.labels(origins[0]).values, 3)}."
    source.notes.append(Guess(text, answer("It does not", "split_by=stratified")))
    return replace(targets, method="group", by=origins[:1])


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
