"""Data that is ready to train on, with what the user should know about how it was read."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from layerloom.data.advice.notes import Question
from layerloom.project.data_settings import ColumnRole, DataSettings, Rows
from layerloom.project.schema import Schema
from layerloom.runtime.fit.splits import Splits
from layerloom.runtime.model.encoding import Encoding
from layerloom.runtime.model.source import Array, Labels

Kind = Literal["table", "series", "recordings", "graph", "images", "text"]

FEATURE_ROLES = ("number", "category", "embedded", "date")


@dataclass(frozen=True)
class ColumnReading:
    name: str
    role: ColumnRole
    is_target: bool = False
    missing: int = 0
    reason: str = ""  # why it is not used, unless the user said so
    gives_away: bool = False  # whether that reason is that it gives the target away
    is_prose: bool = False
    repeats: bool = False  # for an identifier, whether several rows share one
    bars: tuple[int, ...] = ()  # a histogram, or the counts of the commonest values
    summary: str = ""

    @property
    def is_feature(self) -> bool:
        return self.role in FEATURE_ROLES and not self.is_target

    @property
    def is_input(self) -> bool:
        return self.is_feature or self.role in ("text", "image")


@dataclass(frozen=True)
class Remedy:
    """For a note: changes to the data's settings or, with none, to weigh the classes."""

    label: str
    changes: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class FileFacts:
    """What was found about the file, which decides the choices that apply to it."""

    is_text: bool = False
    sheets: tuple[str, ...] = ()  # with the one that was read first
    axes: str = ""
    rows: Rows = "auto"  # what a table's rows were taken as, if they could be anything else
    side: int = 0  # of images as they are stored, the usual length of the shorter one


@dataclass(frozen=True, eq=False)
class Dataset:
    kind: Kind
    schema: Schema
    fields: dict[str, Array]
    splits: Splits
    encoding: Encoding
    notes: list[str]
    given_parts: list[str]  # those of validation and test that the data itself defines
    columns: list[ColumnReading]
    first_rows: list[list[str]]
    tags: Labels | None = None  # a label for each sample that the data has but does not predict
    sample_names: list[str] | None = None
    # Those of the notes that could spoil a result.
    flaws: dict[str, Remedy | None] = field(default_factory=dict)
    facts: FileFacts = FileFacts()
    questions: list[Question] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)  # all that were read; none if it is generated

    def class_name(self, row: int) -> str | None:
        for each in self.schema.fields:
            if each.classes and not each.shape and (index := self.fields[each.name][row]) >= 0:
                return each.classes[int(index)]
        return None


def pinned(settings: DataSettings, dataset: Dataset) -> DataSettings:
    """With what was guessed written down, so that a column added later cannot change it."""
    targets = tuple(each.name for each in dataset.columns if each.is_target)
    task = {"series": "forecast", "text": "generate"}.get(dataset.kind, settings.task)
    sheet = dataset.facts.sheets[0] if dataset.facts.sheets[1:] else settings.file.sheet
    return settings.replace(
        targets=targets or settings.targets, task=task, file=settings.file.replace(sheet=sheet)
    )
