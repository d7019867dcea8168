"""The step that every kind of data ends with: encode it and describe it."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from layerloom.data.advice.class_balance import find_flaws
from layerloom.data.advice.notes import Question
from layerloom.data.dataset import ColumnReading, Dataset, FileFacts, Kind
from layerloom.data.fields import describe_fields
from layerloom.data.kinds.table.missing_codes import Sentinels, sentinel_notes
from layerloom.data.kinds.table.summaries import first_rows, summarised
from layerloom.project.data_settings import Augmentation, DataSettings, Rows
from layerloom.project.schema import SampleCounts, Schema
from layerloom.runtime.base.errors import Caution, listed
from layerloom.runtime.fit.splits import Splits, Targets
from layerloom.runtime.kinds.image.sources import ImageArray, ImageFiles, ImageSource
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.batching import encode_fields
from layerloom.runtime.model.choices import Choices
from layerloom.runtime.model.encoders import Encoder
from layerloom.runtime.model.encoding import Encoding
from layerloom.runtime.model.formats import table_of
from layerloom.runtime.model.source import TEST, VALIDATION, Labels, Source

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
    sentinels: Sentinels = field(default_factory=Sentinels)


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
    counts = SampleCounts(**{name: len(rows) for name, rows in draft.splits._asdict().items()})
    keeps = draft.targets.keeps_parts and settings.split.folds == "off" and not draft.targets.window
    own = source.parts if keeps and source.parts is not None else ()
    dataset = Dataset(
        kind=draft.kind,
        schema=Schema(fields=describe_fields(encoding, fields), samples=counts),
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
        first_rows=first_rows(table or source),
        tags=_tags(source, draft.columns),
        sample_names=source.files or source.ids,
        facts=_facts(draft),
    )
    found = find_flaws(dataset, source)
    if marked := table_of(source):
        found |= sentinel_notes(marked, draft.sentinels, draft.targets.columns, settings.file)
    leaks = _unused_columns([each for each in draft.columns if each.gives_away])
    flaws = dict.fromkeys([*leaks, *(n for n in dataset.notes if isinstance(n, Caution))]) | found
    questions = [each for each in dataset.notes if isinstance(each, Question)]
    notes = [each for each in [*dataset.notes, *found] if not isinstance(each, Question)]
    return replace(dataset, notes=notes, flaws=flaws, questions=questions)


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
            marks=draft.sentinels.marks,
            axes=facts.axes or choices.axes,
            day_first=next((each for each in dated if each is not None), choices.day_first),
            image_column=draft.source.image_column if isinstance(draft.source, ImageFiles) else "",
        ),
        identifier=next((each.name for each in draft.columns if each.role == "identifier"), ""),
        augmentation=dict(settings.augmentation) if varies else {},
    )


def _facts(draft: Draft) -> FileFacts:
    source, table = draft.source, draft.table
    side = source.usual_side if isinstance(source, ImageSource) else 0
    if table:
        return FileFacts(table.is_text, tuple(table.sheets), table.axes, draft.rows, side)
    return FileFacts(axes=source.axes if isinstance(source, ImageArray) else "", side=side)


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
    folders = source.label_column if isinstance(source, ImageSource) else None
    return folders if folders and folders.values else None
