"""The step that every kind of data ends with: store its reading, encode it and describe it."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from layerloom.data.advice.class_balance import class_notes
from layerloom.data.advice.notes import Question
from layerloom.data.builtin.origins import is_kept
from layerloom.data.dataset import ColumnReading, Dataset, FileFacts
from layerloom.data.fields import describe_fields
from layerloom.data.found import Found
from layerloom.data.kinds.base import Draft, Kind, all_kinds
from layerloom.data.kinds.table.summaries import first_rows, summarised
from layerloom.plugins import provider_of
from layerloom.project.data_settings import Augmentation, ColumnRole, DataSettings, FileOrigin
from layerloom.project.schema import SampleCounts, Schema
from layerloom.runtime.base.errors import listed
from layerloom.runtime.fit.splits import Splits, kept_together, split_source
from layerloom.runtime.model.batching import encode_fields
from layerloom.runtime.model.encoding import Encoding
from layerloom.runtime.model.source import TEST, VALIDATION, Source


def assembled(kind: Kind, draft: Draft, found: Found) -> Dataset:
    columns = next(iter(draft.tables.values()), [])
    reading = found.reader.stored_reading(kind.name, draft.tables, draft.files)
    reading = replace(reading, plugin=provider_of(type(kind)))
    inputs = {f"{n} in" if n in draft.outputs else n: each for n, each in draft.inputs.items()}
    identifier = next((each.name for each in columns if each.role == "identifier"), "")
    varies = _augmentation(kind, found.settings)
    encoding = Encoding(
        inputs | draft.outputs, reading, draft.targets, len(inputs), identifier, varies
    )
    dataset = _dataset(kind, draft.source, encoding, draft.splits, columns, found.settings)
    used = (each for table in draft.tables.values() for each in table if each.role != "ignore")
    spellings = [note for each in used for note in each.notes]
    said = dict.fromkeys(
        [*draft.source.notes, *spellings, *_unused(columns), *class_notes(dataset)]
    )
    is_own = isinstance(found.settings.origin, FileOrigin)  # Built-in data is as it should be.
    questions = [each for each in said if isinstance(each, Question) and is_own]
    is_text = reading.delimiter != "" and not found.reader.sheets
    return replace(
        dataset,
        notes=[each for each in said if not isinstance(each, Question)],
        questions=sorted(questions, key=lambda each: not each.blocks),
        facts=FileFacts(
            is_text,
            tuple(found.reader.sheets),
            reading.axes,
            draft.rows,
            draft.side,
            draft.image_paths,
        ),
    )


def _augmentation(kind: Kind, settings: DataSettings) -> dict[str, Any]:
    """The settings that this kind takes, unless they change nothing."""
    chosen, idle = (
        {name: getattr(each, name) for name in kind.augmentations}
        for each in (settings.augmentation, Augmentation())
    )
    return chosen if chosen != idle else {}


def replayed(path: Path, settings: DataSettings, encoding: Encoding) -> Dataset:
    encoding = with_file_rules(path, settings, encoding)
    kind = all_kinds()[encoding.reading.kind]
    source = kind.reopen(path, encoding, is_kept(settings.origin))
    splits = kind.resplit(source, encoding, settings)
    table = kind.shown_table(source)
    syntaxes = {name: table.syntax(name) for name in table.columns} if table else {}
    columns = [
        ColumnReading(name, cast(ColumnRole, each.role or "ignore"), each.is_target)
        for name, each in syntaxes.items()
    ]
    return _dataset(kind, source, encoding, splits, columns, settings)


def with_file_rules(path: Path, settings: DataSettings, encoding: Encoding) -> Encoding:
    """An encoding of format 1 has none, so they are found in its training data."""
    reading = encoding.reading
    if not (reading.files.get("unstated") and path.exists()):
        return encoding
    files = all_kinds()[reading.kind].file_rules(Found(path, settings), reading)
    return replace(encoding, reading=replace(reading, files=files))


def _dataset(
    kind: Kind,
    source: Source,
    encoding: Encoding,
    splits: Splits | None,
    columns: list[ColumnReading],
    settings: DataSettings,
) -> Dataset:
    # Encoding comes first, since it finds the files that the split must leave out.
    fields, targets = encode_fields(encoding, source, encoding.fields), encoding.targets
    splits = splits or split_source(source, targets, **settings.split.model_dump())
    counts = SampleCounts(**{name: len(rows) for name, rows in splits._asdict().items()})
    given, table = [], kind.shown_table(source)
    if targets.keeps_parts and settings.split.folds == "off" and not targets.window:
        own = source.table.parts()[1]
        held_out = {"validation": VALIDATION, "test": TEST}
        given = [name for name, part in held_out.items() if (own[splits[part]] == part).any()]
    given += ["test"] if targets.tested and settings.split.folds == "off" else []
    return Dataset(
        kind=kind,
        schema=Schema(fields=describe_fields(encoding, fields), samples=counts),
        fields=fields,
        splits=splits,
        encoding=encoding,
        notes=[],
        questions=[],
        given_parts=given,
        columns=summarised(table, columns) if table else [],
        first_rows=first_rows(table) if table else kind.first_rows(source),
        tags=kind.tags(source, columns),
        groups=None if targets.window else kept_together(source, targets),
        sample_names=source.names,
    )


def _unused(columns: list[ColumnReading]) -> list[str]:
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
