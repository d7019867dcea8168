"""Images with a box around each object, for a network that detects them."""

import math
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from layerloom.data.advice.notes import Guess, answer
from layerloom.data.builtin.origins import is_kept
from layerloom.data.caches import trim_cache
from layerloom.data.dataset import ColumnReading, Dataset
from layerloom.data.files.columns import read_file_columns, with_origins
from layerloom.data.files.path_columns import SPLIT, with_paths
from layerloom.data.files.sheets import unused_notes
from layerloom.data.found import Found
from layerloom.data.kinds.base import Augment, Draft, Thumbnail
from layerloom.data.kinds.boxes.doubts import empty_parts, rival_questions, split_notes
from layerloom.data.kinds.image.finding_masks import find_masks
from layerloom.data.kinds.image.finding_stacks import with_slice_columns
from layerloom.data.kinds.image.grouping import in_blocks
from layerloom.data.kinds.image.kind import Images, fit_images
from layerloom.data.kinds.image.networks import detector
from layerloom.data.splitting import split_with_copies
from layerloom.data.suggestions import Suggestion
from layerloom.project.data_settings import Augmentation, DataSettings, ImageOptions, Task
from layerloom.project.recipe import Recipe
from layerloom.project.schema import Schema
from layerloom.runtime.base.errors import Caution, UserError, counted, listed
from layerloom.runtime.base.files_read import record, recording_files
from layerloom.runtime.base.folders import ending_in
from layerloom.runtime.fit.splits import epoch_order
from layerloom.runtime.kinds.boxes.annotations import READERS, Annotations
from layerloom.runtime.kinds.boxes.drawing import with_boxes
from layerloom.runtime.kinds.boxes.encoders import BoxEncoder
from layerloom.runtime.kinds.boxes.found import as_found
from layerloom.runtime.kinds.boxes.opening import BoxedImages
from layerloom.runtime.kinds.image.decoding import DAMAGE, IMAGE_SUFFIXES, stored_form
from layerloom.runtime.kinds.table.paths import FileRules
from layerloom.runtime.kinds.table.spelling import label_key
from layerloom.runtime.model.encoding import Encoding
from layerloom.runtime.model.source import Array, Source

_UNIT = 32  # pixels, which the detector's sides are multiples of
_SHORTEST, _LONGEST = 192, 640  # of the longer side
_SMALL_BOX = 16  # pixels a side that the boxes of the smallest class should keep
_PIXELS_SEEN = 500_000_000  # in training, which take two processor cores a few minutes
_MOST_CLASSES, _MOST_MEASURED = 1000, 5000
_THUMBNAILS, _HEIGHT = 24, 176  # on the screen, so that the boxes can be checked


class _Boxes(NamedTuple):
    layout: str
    annotations: Annotations
    names: list[str]  # all the files


class Boxes(Images):
    name, rank, task = "boxes", 25, "detect"
    augmentations = "flip", "crop", "colour"

    def recognises(self, found: Found) -> bool:
        return found.settings.task == "detect" or found.once(_find_boxes) is not None

    def noun_for(self, schema: Schema) -> str | None:
        return "images with boxes" if any(e.holds == "boxes" for e in schema.fields) else None

    def read(self, found: Found) -> Draft:
        settings, root = found.settings, found.path
        if not (boxes := found.once(_find_boxes)):
            raise UserError(
                f"{root} holds no images with boxes. Give the folder that has both the images and "
                "their Pascal VOC XML, COCO JSON or YOLO text files."
            )
        source = BoxedImages(root, boxes.names, boxes.annotations, found.reader.reading)
        rules = with_paths(FileRules(), source.files[""], [SPLIT])  # The source has its parts.
        rules = with_slice_columns(rules, source.files[""])
        source.add_columns(rules, to_predict=False)
        self.prepare(source, is_kept(settings.origin))
        encoder = _fit_boxes(source)
        size = settings.images.size
        size = _size_for(source, encoder.encode(source)) if isinstance(size, str) else size
        image = fit_images(source, "", settings.images.replace(size=size, fit="stretch"))
        image.encode(source)  # Decoding finds the files that the split must leave out.
        trim_cache("images")
        table = source.table
        plain = settings.replace(targets=(), guessed_targets=(), roles={})
        readings = read_file_columns(
            table, rules, plain, "image", has_target=True, files_alone=True
        )
        rule = with_origins(table, readings, settings, "an image")
        rule = in_blocks(source, readings, rule, settings)
        splits, targets = split_with_copies(source, rule, readings, settings)
        source.notes += _notes(source, boxes, encoder, splits.train)
        source.notes += rival_questions(boxes.annotations)
        source.notes += split_notes(source, targets, settings)
        source.notes += empty_parts(source, targets, splits, settings)
        source.notes.append(f"Images are resized to {image.height}×{image.width}.")
        files = rules.to_json() | {"boxes": boxes.layout, "chosen": list(boxes.annotations.chosen)}
        return Draft(
            source, splits, targets, {"image": image}, {"boxes": encoder}, {table: readings},
            files=files, side=source.usual_side,
        )  # fmt: skip

    def resplit(self, source: Source, encoding: Encoding, settings: DataSettings) -> None:
        """A project's labels are for whole images."""

    def suggest(self, dataset: Dataset) -> Suggestion:
        image, count = dataset.schema.fields[0], len(dataset.splits.train)
        epochs = min(max(_PIXELS_SEEN // (count * math.prod(image.shape[1:])), 10), 100)
        recipe = Recipe(epochs=epochs, batch_size=8, learning_rate=0.005, weight_decay=0.05)
        return Suggestion(
            network=detector(dataset.schema, recipe),
            augmentation=Augmentation(flip="horizontal", crop=0.25, colour=0.2),
        )

    def thumbnails(self, dataset: Dataset, augment: Augment) -> tuple[list[Thumbnail], str]:
        images, boxes = dataset.fields.values()
        classes, names = dataset.encoding.fields["boxes"].feature_names(), dataset.sample_names
        made = []
        for row in epoch_order(dataset.splits.train, 0, 0)[:_THUMBNAILS]:
            found = as_found(boxes[row])
            pixels, name = with_boxes(images[row], found, classes), names[row] if names else ""
            made.append(Thumbnail(pixels, counted(len(found), "object"), name, height=_HEIGHT))
        return made, "As read, with their boxes."

    def tasks(self, dataset: Dataset) -> tuple[Task, ...]:
        return "detect", "classify", "reconstruct"

    def roles(self, column: ColumnReading) -> list[str]:
        return ["ignore"]

    def option_groups(self, dataset: Dataset) -> dict[str, list[str]]:
        used = "size", "colour", "intensity"
        return {"images": [name for name in ImageOptions.model_fields if name not in used]}

    def fits_same_network(self, old: Dataset, new: Dataset) -> bool:
        return old.kind is new.kind


KIND = Boxes()


def _find_boxes(found: Found) -> _Boxes | None:
    """In the layout that has the most. Beside masks, boxes are read only if they are asked for."""
    root, task = found.path, found.settings.task
    names = found.names if task in ("auto", "detect") else []
    images = ending_in(names, IMAGE_SUFFIXES)
    if not (images and ending_in(names, (".xml", ".json", ".txt"))):
        return None
    chosen = list(filter(None, found.settings.file.sheet.split("|")))
    with recording_files():
        read = [
            _Boxes(layout, each(root, names, chosen), names) for layout, each in READERS.items()
        ]
    best = max(read, key=lambda each: sum(map(bool, each.annotations.boxes.values())))
    if not any(best.annotations.boxes.values()):
        faults = [fault for each in read for fault in each.annotations.faults.values()]
        if task == "detect" and faults:
            raise UserError(f"{root}: no boxes could be read. {faults[0]}.")
        return None
    if task == "auto" and find_masks(root, images, found.settings.images.mask_folder)[0]:
        return None
    record(*(root / name for name in best.annotations.files))
    return best


def _fit_boxes(source: BoxedImages) -> BoxEncoder:
    annotations = source.annotations
    used = {box.name for boxes in annotations.boxes.values() for box in boxes if box.has_area}
    if not 0 < len(used) <= _MOST_CLASSES:
        raise UserError(
            f"{source.path}: the boxes that have an area are of {len(used):,} classes, and from 1 "
            f"to {_MOST_CLASSES:,} are needed."
        )
    in_order = dict.fromkeys([*annotations.declared, *sorted(used)])
    return BoxEncoder([name for name in in_order if name in used])


def _size_for(source: BoxedImages, boxes: Array) -> tuple[int, int]:
    """With the images' usual shape, and as small as leaves the smallest class visible."""
    stored = np.median([form.shape[1:] for form in source.stored_forms()] or [(1, 1)], axis=0)
    found = as_found(boxes.reshape(-1, boxes.shape[2]))
    sides = np.sqrt((found[:, 2:4] - found[:, :2]).prod(axis=1) * stored.prod())
    smallest = min(np.median(sides[found[:, 5] == each]) for each in np.unique(found[:, 5]))
    longer = min(np.clip(stored.max() * _SMALL_BOX / smallest, _SHORTEST, _LONGEST), stored.max())
    height, width = (_UNIT * max(2, round(each / _UNIT)) for each in stored * longer / stored.max())
    return height, width


def _notes(source: BoxedImages, boxes: _Boxes, encoder: BoxEncoder, train: Array) -> list[str]:
    annotations, files = source.annotations, source.files[""]
    of_images = annotations.boxes
    flat = [name for name in files for box in of_images[name] if not box.has_area]
    empty = [name for name in files if not any(box.has_area for box in of_images[name])]
    images = set(ending_in(boxes.names, IMAGE_SUFFIXES))
    bare = sorted(images - of_images.keys() - annotations.faults.keys())
    counts = Counter(box.name for each in of_images.values() for box in each if box.has_area)
    trained = {box.name for row in train for box in of_images[files[row]] if box.has_area}
    known = dict.fromkeys([*annotations.declared, *(b.name for e in of_images.values() for b in e)])
    totals = ", ".join(f"{count:,} {name!r}" for name, count in counts.most_common(8))
    text = f"{boxes.layout.upper()} boxes: {totals}{' and more' if len(counts) > 8 else ''}."
    notes: list[str] = [Guess(text, answer("Classify whole images instead", "task=classify"))]
    for names, noun, what in (
        (flat, "box", "with no area, in"),
        (annotations.crowds, "region", "marked as a crowd, in"),
        (bare, "image", "without an annotation:"),
        (annotations.strays, "annotation", "whose image is missing:"),
        (annotations.seconds, "annotation", "whose image has a likelier one, in"),
        (list(annotations.faults.values()), "annotation", "that cannot be read:"),
    ):
        if names:
            count = counted(len(names), noun).replace("boxs", "boxes")
            notes.append(
                Caution(f"Left out {count} {what} {listed(list(dict.fromkeys(names)), 3)}.")
            )
    if empty:
        notes.append(
            f"Kept as having no object: {counted(len(empty), 'image')}, {listed(empty, 3)}."
        )
    if unused := [name for name in known if name not in counts]:
        notes.append(f"Left out the classes that no box has: {listed(unused)}.")
    if annotations.declared and (unnamed := [n for n in counts if n not in annotations.declared]):
        text = f"The list of classes has no name for {listed(unnamed)}. It counts from 0"
        notes.append(Caution(f"{text}; if the boxes count from 1, every name is wrong."))
    spellings = Counter(map(label_key, counts))
    if alike := sorted(name for name in counts if spellings[label_key(name)] > 1):
        text = f"{listed(alike)} are separate classes. To join them, spell them alike in the files."
        notes.append(Caution(text))
    if untrained := [name for name in encoder.values if name not in trained]:
        notes.append(Caution(f"No training image has a box of {listed(untrained)}."))
    faulty = (each.partition(": ")[0] for each in annotations.faults.values())
    used = [*images, *annotations.files, *annotations.strays, *source.stated.lists, *faulty]
    return notes + _misplaced(source) + unused_notes(boxes.names, used)


def _misplaced(source: BoxedImages) -> list[str]:
    """Signs that the boxes were saved by another convention than their format's."""
    annotations, tiny, turned = source.annotations, [], []
    sizes = {name: each for name, each in annotations.sizes.items() if annotations.boxes.get(name)}
    for name, (width, height) in sizes.items():
        sides = (
            max((b.right - b.left) * width, (b.bottom - b.top) * height)
            for b in annotations.boxes[name]
        )
        tiny += [name] if 0 < max(sides) < 1 else []
    for name, (width, height) in list(sizes.items())[:: 1 + len(sizes) // _MOST_MEASURED]:
        with suppress(*DAMAGE):
            form = stored_form(source.root / name)
            turned += [name] if (width - height) * (form.width - form.height) < 0 else []
    beyond = list(dict.fromkeys(annotations.overhanging))
    return [
        Caution(f"In {listed(names, 3)}, {what}. Check the boxes on the Data page.")
        for names, what in (
            (beyond, "boxes reach far beyond the image, and are cut at its edge"),
            (tiny, "the boxes are smaller than a pixel, as if they were saved as shares"),
            (turned, "the annotation swaps width and height, as if the image was turned since"),
        )
        if names
    ]
