"""The step that every kind of data ends with: encode it and describe it."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from layerloom.data.checks import find_flaws
from layerloom.data.dataset import ColumnReading, Dataset, FileFacts, Kind
from layerloom.data.sentinels import find_sentinels
from layerloom.data.summaries import first_rows, summarised
from layerloom.project.data_settings import Augmentation, DataSettings, Rows
from layerloom.project.schema import DataField, Role, SampleCounts, Schema
from layerloom.runtime import encoders
from layerloom.runtime.batching import EDGES, MEMBERS, encode_fields
from layerloom.runtime.choices import Choices
from layerloom.runtime.encoders import Encoder
from layerloom.runtime.encoding import Encoding
from layerloom.runtime.errors import Caution, listed
from layerloom.runtime.images import ImageArray, ImageFiles, ImageSource
from layerloom.runtime.sampling import Splits, Targets
from layerloom.runtime.source import TEST, VALIDATION, Labels, Source
from layerloom.runtime.tables import Table
from layerloom.runtime.texts import FIRST_TOKEN

_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "spaces": " "}


@dataclass(frozen=True)
class Draft:
    kind: Kind
    source: Source
    splits: Splits
    targets: Targets
    inputs: dict[str, Encoder]
    outputs: dict[str, Encoder]
    table: Table | None = None
    columns: list[ColumnReading] = field(default_factory=list)
    rows: Rows = "auto"


def choices_of(settings: DataSettings) -> Choices:
    options = settings.file
    return Choices(
        sheet=options.sheet,
        delimiter=_DELIMITERS.get(options.delimiter, ""),
        header={"yes": True, "no": False}.get(options.header),
        header_line=0 if options.header_line == "auto" else options.header_line,
        missing=options.missing,
        decimal={"point": ".", "comma": ","}.get(options.decimal, ""),
        encoding=options.encoding,
        day_first={"day first": True, "month first": False}.get(options.dates),
        axes=options.axes.upper(),
        image_column=next((name for name, role in settings.roles.items() if role == "image"), ""),
        image_folder=options.image_folder,
    )


def assemble(draft: Draft, settings: DataSettings) -> Dataset:
    source, table = draft.source, draft.table
    encoding = _encoding(draft, settings)
    fields = encode_fields(encoding, source, encoding.fields)
    described = []
    for index, (name, encoder) in enumerate(encoding.fields.items()):
        role: Role = "input" if index < len(draft.inputs) else "target"
        per_node = EDGES in fields and (role == "input" or MEMBERS not in fields)
        each = _describe(name, role, encoder, fields[name].shape[1:])
        described.append(each.replace(layout="nodes") if per_node else each)
    counts = SampleCounts(**{name: len(rows) for name, rows in draft.splits._asdict().items()})
    keeps = draft.targets.keeps_parts and settings.split.folds == "off" and not draft.targets.window
    own = source.parts if keeps and source.parts is not None else ()
    dataset = Dataset(
        kind=draft.kind,
        schema=Schema(fields=tuple(described), samples=counts),
        fields=fields,
        splits=draft.splits,
        encoding=encoding,
        notes=list(dict.fromkeys(source.notes + _unused_columns(draft.columns))),
        given_parts=[
            name
            for name, part in (("validation", VALIDATION), ("test", TEST))
            if part in own and (np.asarray(own)[getattr(draft.splits, name)] == part).all()
        ],
        columns=summarised(table, draft.columns) if table else [],
        first_rows=first_rows(table) if table else [],
        tags=_tags(source, draft.columns),
        sample_names=source.files or source.ids,
        facts=_facts(draft),
    )
    found = find_flaws(dataset, source)
    found |= find_sentinels(table, draft.columns, settings.file) if table else {}
    leaks = _unused_columns([each for each in draft.columns if each.gives_away])
    flaws = dict.fromkeys([*leaks, *(n for n in dataset.notes if isinstance(n, Caution))]) | found
    return replace(dataset, notes=[*dataset.notes, *found], flaws=flaws)


def _encoding(draft: Draft, settings: DataSettings) -> Encoding:
    table, facts, choices = draft.table, _facts(draft), choices_of(settings)
    inputs = {f"{n} in" if n in draft.outputs else n: each for n, each in draft.inputs.items()}
    dated = [table.dates(c.name).day_first for c in draft.columns if table and c.role == "date"]
    varies = draft.kind == "images" and settings.augmentation != Augmentation()
    return Encoding(
        fields={**inputs, **draft.outputs},
        columns=[name for name in table.columns if name not in table.added] if table else [],
        targets=draft.targets,
        input_count=len(inputs),
        choices=replace(
            choices,
            sheet=next(iter(facts.sheets), ""),
            axes=facts.axes or choices.axes,
            day_first=next((each for each in dated if each is not None), choices.day_first),
            image_column=draft.source.image_column if isinstance(draft.source, ImageFiles) else "",
        ),
        identifier=next((each.name for each in draft.columns if each.role == "identifier"), ""),
        augmentation=dict(settings.augmentation) if varies else {},
    )


def _facts(draft: Draft) -> FileFacts:
    if table := draft.table:
        return FileFacts(table.is_text, tuple(table.sheets), table.axes, draft.rows)
    return FileFacts(axes=draft.source.axes if isinstance(draft.source, ImageArray) else "")


def _unused_columns(columns: list[ColumnReading]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for each in columns:
        if reason := "it is an identifier" if each.role == "identifier" else each.reason:
            by_reason.setdefault(reason, []).append(each.name)
    return [
        f"Not used: {listed(names, 6)}, since {_of_each(why) if names[1:] else why}."
        for why, names in by_reason.items()
    ]


def _of_each(reason: str) -> str:
    return re.sub(r"^it\b", "each", re.sub(r"^its\b", "each one's", reason))


def _tags(source: Source, columns: list[ColumnReading]) -> Labels | None:
    if named := [each.name for each in columns if each.role == "category" and not each.is_target]:
        return source.labels(named[-1])
    has_classes = isinstance(source, ImageSource) and source.label_column.values
    return source.label_column if has_classes and isinstance(source, ImageSource) else None


def _describe(name: str, role: Role, encoder: Encoder, shape: tuple[int, ...]) -> DataField:
    plain = DataField(name=name, role=role, shape=shape or (1,))
    match encoder:
        case encoders.TextEncoder():
            count = FIRST_TOKEN + len(encoder.vocabulary)
            return plain.replace(layout="steps", vocabulary=count, padded=True)
        case encoders.EmbeddedEncoder():
            return plain.replace(layout="steps", vocabulary=sum(encoder.sizes))
        case encoders.CharactersEncoder() if role == "input":
            return plain.replace(layout="steps", vocabulary=len(encoder.classes))
        case encoders.ClassEncoder() | encoders.CharactersEncoder() | encoders.MaskEncoder():
            return plain.replace(shape=shape, classes=tuple(encoder.classes))
        case encoders.WindowEncoder() | encoders.RecordingEncoder() | encoders.RowSeriesEncoder():
            return plain.replace(layout="steps")
    return plain
