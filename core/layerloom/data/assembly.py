"""The steps that every kind of data shares: split it, encode it and describe it."""

import numpy as np

from layerloom.data.dataset import ColumnReading, Dataset, Kind
from layerloom.project.data_settings import DataSettings
from layerloom.project.schema import DataField, Role, SampleCounts, Schema
from layerloom.runtime import encoders
from layerloom.runtime.batching import EDGES, MEMBERS, encode_fields
from layerloom.runtime.encoders import Encoder, Encoding
from layerloom.runtime.errors import UserError, counted, listed
from layerloom.runtime.images import ImageSource
from layerloom.runtime.sampling import Splits, Targets, split_source
from layerloom.runtime.source import TEST, VALIDATION, Array, Labels, Source
from layerloom.runtime.texts import FIRST_TOKEN


def split(source: Source, targets: Targets, settings: DataSettings) -> Splits:
    splits = split_source(source, targets, **settings.split.model_dump())
    if not len(splits.train):
        short = f"is too short for windows of {targets.window}"
        raise UserError(
            f"{source.path} {short if targets.window else 'has no samples with a target'}."
        )
    unused = np.setdiff1d(np.arange(source.count), np.concatenate(splits))
    if len(unused) and not targets.window:
        lack = "a target" if source.parts is None else "a target or a split"
        names = f": {listed([source.files[n] for n in unused], 3)}" if source.files else ""
        source.notes.append(f"Left out {counted(len(unused), 'sample')} without {lack}{names}.")
    return splits


def assemble(
    kind: Kind,
    source: Source,
    splits: Splits,
    targets: Targets,
    inputs: dict[str, Encoder],
    outputs: dict[str, Encoder],
    columns: list[ColumnReading] | None = None,
    first_rows: list[list[str]] | None = None,
) -> Dataset:
    inputs = {f"{name} in" if name in outputs else name: each for name, each in inputs.items()}
    names = [each.name for each in columns or []]
    encoding = Encoding({**inputs, **outputs}, names, targets)
    fields = encode_fields(encoding, source, encoding.fields)
    described = []
    for name, encoder in encoding.fields.items():
        _check_finite(source, name, fields[name])
        role: Role = "input" if name in inputs else "target"
        per_node = EDGES in fields and (role == "input" or MEMBERS not in fields)
        field = _describe(name, role, encoder, fields[name].shape[1:])
        described.append(field.replace(layout="nodes") if per_node else field)
    counts = SampleCounts(**{name: len(rows) for name, rows in splits._asdict().items()})
    parts = {"validation": VALIDATION, "test": TEST}
    given = [n for n, part in parts.items() if source.parts is not None and part in source.parts]
    schema = Schema(fields=tuple(described), samples=counts)
    return Dataset(
        kind,
        schema,
        fields,
        splits,
        encoding,
        source.notes,
        given,
        columns or [],
        first_rows or [],
        _tags(source, columns or []),
        source.files or source.ids,
    )


def _tags(source: Source, columns: list[ColumnReading]) -> Labels | None:
    if named := [each.name for each in columns if each.role == "category" and not each.is_target]:
        return source.labels(named[-1])
    return (
        source.label_column
        if isinstance(source, ImageSource) and source.label_column.values
        else None
    )


def _check_finite(source: Source, name: str, values: Array) -> None:
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        row = int(np.argmin(np.isfinite(values).reshape(len(values), -1).all(axis=1)))
        place = source.files[row] if source.files else f"sample {row + 1}"
        raise UserError(f"{source.path}, {place}: {name!r} has values that are not finite.")


def _describe(name: str, role: Role, encoder: Encoder, shape: tuple[int, ...]) -> DataField:
    plain = DataField(name=name, role=role, shape=shape or (1,))
    match encoder:
        case encoders.TextEncoder():
            count = FIRST_TOKEN + len(encoder.vocabulary)
            return plain.replace(layout="steps", vocabulary=count, padded=True)
        case encoders.CharactersEncoder() if role == "input":
            return plain.replace(layout="steps", vocabulary=len(encoder.classes))
        case encoders.ClassEncoder() | encoders.CharactersEncoder() | encoders.MaskEncoder():
            return plain.replace(shape=shape, classes=tuple(encoder.classes))
        case encoders.WindowEncoder():
            return plain.replace(layout="steps")
    return plain
