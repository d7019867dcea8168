"""Read the data that a project names, split it, and fit its encoders on the training part."""

import os
from collections import Counter
from functools import lru_cache
from pathlib import Path

import numpy as np

from layerloom.data.classes import target_classes
from layerloom.data.columns import fit_column, read_columns
from layerloom.data.dataset import ColumnReading, Dataset
from layerloom.data.origins import located
from layerloom.project.data_settings import DataSettings, FileOrigin
from layerloom.project.schema import DataField, SampleCounts, Schema
from layerloom.runtime.encoders import ClassEncoder, ColumnsEncoder, Encoder, Encoding, ImageEncoder
from layerloom.runtime.errors import UserError, counted, listed
from layerloom.runtime.images import ImageSource
from layerloom.runtime.reading import open_source
from layerloom.runtime.sampling import Splits, split_source
from layerloom.runtime.source import IMAGE_LABEL, Source
from layerloom.runtime.tables import Table

MAX_IMAGE_BYTES = 8 * 2**30
_LARGEST_KEPT_SIDE = 128
_USUAL_SIDE = 64
_IMAGES_MEASURED = 500
_PREVIEW_ROWS = 100


def load_dataset(settings: DataSettings) -> Dataset:
    """The last data set is kept, and read again only if its settings or files have changed."""
    origin = settings.origin
    stamp = _stamp(Path(origin.path)) if isinstance(origin, FileOrigin) else 0
    return _load(settings.model_dump_json(), stamp)


@lru_cache(maxsize=1)
def _load(stored: str, stamp: int) -> Dataset:
    settings = DataSettings.model_validate_json(stored)
    with located(settings.origin) as path:
        source = open_source(path)
        if isinstance(source, Table):
            return _from_table(source, settings)
        assert isinstance(source, ImageSource)
        return _from_images(source, settings)


def _stamp(path: Path) -> int:
    walk = os.walk(path, followlinks=True)
    files = [os.path.join(folder, name) for folder, _, names in walk for name in names]
    states = ((file, os.stat(file)) for file in files or [str(path)] if os.path.exists(file))
    return hash(tuple((file, state.st_size, state.st_mtime_ns) for file, state in states))


def _from_table(table: Table, settings: DataSettings) -> Dataset:
    readings = read_columns(table, settings)
    inputs = [each for each in readings if not each.is_target and each.role != "ignore"]
    classes = [each.name for each in readings if each.is_target and each.role == "category"]
    numbers = [each for each in readings if each.is_target and each.role == "number"]
    if not inputs:
        raise UserError(
            f"{table.path} has no column of numbers or categories to learn from, besides the "
            f"target. Its columns are {listed(table.columns)}."
        )
    targets: dict[str, Encoder] = {n: ClassEncoder(n, target_classes(table, n)) for n in classes}
    number_names = [each.name for each in numbers]
    splits = _split(table, classes, number_names, settings)
    notes = table.notes
    notes += (f"{each.name!r} is ignored: {each.reason}." for each in readings if each.reason)

    def fitted(columns: list[ColumnReading]) -> ColumnsEncoder:
        return ColumnsEncoder([fit_column(table, each, splits.train, notes) for each in columns])

    if numbers:
        targets[", ".join(number_names)] = fitted(numbers)
    features = "inputs" if "features" in targets else "features"
    encoding = Encoding({features: fitted(inputs), **targets}, table.columns, classes, number_names)
    if gaps := sum(each.missing for each in inputs):
        notes.append(
            f"{counted(gaps, 'missing value')}: a number takes the training median, and a "
            "category counts as none of them."
        )
    return _encode(table, encoding, splits, readings, table.head(_PREVIEW_ROWS))


def _from_images(source: ImageSource, settings: DataSettings) -> Dataset:
    if settings.task == "regress" or set(settings.targets) - {IMAGE_LABEL}:
        raise UserError(
            f"{source.path} holds images, whose only target is their class. Leave out the target "
            "and the task, or choose a table."
        )
    labelled = bool(source.label_column.values) and settings.task != "reconstruct"
    if settings.task == "classify" and not labelled:
        raise UserError(f"{source.path} has no classes. Put each class's images in its own folder.")
    classes = [IMAGE_LABEL] if labelled else []
    targets = {n: ClassEncoder(n, target_classes(source, n, merge=False)) for n in classes}
    splits = _split(source, classes, [], settings)
    encoders: dict[str, Encoder] = {"image": _fit_images(source, splits, settings), **targets}
    return _encode(source, Encoding(encoders, [], classes, []), splits, [], [])


def _fit_images(source: ImageSource, splits: Splits, settings: DataSettings) -> ImageEncoder:
    step = max(1, len(splits.train) // _IMAGES_MEASURED)
    shapes = source.native_shapes(splits.train[::step])
    options = settings.images
    channels = {"auto": max(shapes)[0], "grey": 1, "rgb": 3}[options.colour]
    size, count = Counter(shape[1:] for shape in shapes).most_common(1)[0]
    if options.size != "auto":
        height, width = options.size[-2:] if options.size[1:] else options.size * 2
    elif count >= 0.9 * len(shapes) and max(size) <= _LARGEST_KEPT_SIDE:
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


def _split(
    source: Source, classes: list[str], numbers: list[str], settings: DataSettings
) -> Splits:
    splits = split_source(source, classes, numbers, **settings.split.model_dump())
    if not len(splits.train):
        raise UserError(f"{source.path} has no training samples with a value for the target.")
    if unused := source.count - sum(map(len, splits)):
        source.notes.append(f"Left out {counted(unused, 'sample')} without a target.")
    return splits


def _encode(
    source: Source,
    encoding: Encoding,
    splits: Splits,
    columns: list[ColumnReading],
    first_rows: list[list[str]],
) -> Dataset:
    fields = {name: encoder.encode(source) for name, encoder in encoding.fields.items()}
    for name, values in fields.items():
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            row = int(np.argmin(np.isfinite(values).reshape(len(values), -1).all(axis=1)))
            place = source.files[row] if source.files else f"sample {row + 1}"
            raise UserError(f"{source.path}, {place}: {name!r} has values that are not finite.")
    described = tuple(
        DataField(
            name=name,
            role="target" if index else "input",
            shape=fields[name].shape[1:],
            classes=tuple(encoder.classes) if isinstance(encoder, ClassEncoder) else (),
        )
        for index, (name, encoder) in enumerate(encoding.fields.items())
    )
    counts = SampleCounts(**{name: len(rows) for name, rows in splits._asdict().items()})
    schema = Schema(fields=described, samples=counts)
    return Dataset(schema, fields, splits, encoding, source.notes, columns, first_rows)
