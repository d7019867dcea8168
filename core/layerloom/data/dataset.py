"""Data that is ready to train on, with what the user should know about how it was read."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from layerloom.data.advice.notes import Question
from layerloom.project.data_settings import ColumnRole, DataSettings, FileOrigin, Rows
from layerloom.project.schema import Schema
from layerloom.runtime.fit.splits import Splits
from layerloom.runtime.model.encoding import Encoding
from layerloom.runtime.model.source import Array, Labels
from layerloom.scoring.metrics import is_imbalanced

if TYPE_CHECKING:
    from layerloom.data.kinds.base import Kind

FEATURE_ROLES = ("number", "category", "embedded", "labels", "date")
FILE_ROLES = ("image", "sound")  # of a column that names the files which are the inputs


@dataclass(frozen=True)
class ColumnReading:
    name: str
    role: ColumnRole
    is_target: bool = False
    missing: int = 0
    reason: str = ""  # why it is not used, unless the user said so or another note does
    is_prose: bool = False
    repeats: bool = False  # for an identifier, whether several rows share one
    notes: tuple[str, ...] = ()  # on its spelling, which matter only if it is used
    spelling: str = ""  # how its cells are read, in words
    meanings: tuple[str, ...] = ()  # what each of its first cells is read as, unless that is plain
    bars: tuple[int, ...] = ()  # a histogram, or the counts of the commonest values
    summary: str = ""

    @property
    def is_feature(self) -> bool:
        return self.role in FEATURE_ROLES and not self.is_target

    @property
    def is_input(self) -> bool:
        return self.is_feature or self.role in ("text", "molecule", *FILE_ROLES)


@dataclass(frozen=True)
class FileFacts:
    """What was found about the file, which decides the choices that apply to it."""

    is_text: bool = False
    sheets: tuple[str, ...] = ()  # with the one that was read first
    axes: str = ""
    rows: Rows = "auto"  # what a table's rows were taken as, if they could be anything else
    side: int = 0  # of images as they are stored, the usual length of the shorter one
    image_paths: tuple[str, ...] = ()  # for each sample, if it is an image file


@dataclass(frozen=True, eq=False)
class Dataset:
    kind: "Kind"
    schema: Schema
    fields: dict[str, Array]
    splits: Splits
    encoding: Encoding
    notes: list[str]  # A Caution among them could spoil a result, and a Guess can be undone.
    questions: list[Question]
    given_parts: list[str]  # those of validation and test that the data itself defines
    columns: list[ColumnReading]
    first_rows: list[list[str]]
    tags: Labels | None = None  # a label for each sample that the data has but does not predict
    groups: Array | None = None  # equal for samples that stay together in the split
    sample_names: list[str] | None = None
    facts: FileFacts = FileFacts()
    file_names: list[str] = field(default_factory=list)  # all that were read, unless generated

    @cached_property
    def files(self) -> list[Path]:
        return list(map(Path, self.file_names))

    @property
    def is_imbalanced(self) -> bool:
        classified = (each for each in self.schema.fields if each.classes and not each.shape)
        return any(is_imbalanced(self.class_counts(each.name)) for each in classified)

    def class_counts(self, name: str) -> Array:
        """Among the training samples."""
        classes = next(each.classes for each in self.schema.fields if each.name == name)
        return np.bincount(self.fields[name][self.splits.train].ravel(), minlength=len(classes))

    def class_name(self, row: int) -> str | None:
        for each in self.schema.fields:
            if each.classes and not each.shape and (index := self.fields[each.name][row]) >= 0:
                return each.classes[int(index)]
        return None


def pinned(settings: DataSettings, dataset: Dataset) -> DataSettings:
    """With what was guessed written down, so that a later change of the file cannot change it."""
    targets = tuple(each.name for each in dataset.columns if each.is_target)
    sheet = dataset.facts.sheets[0] if dataset.facts.sheets[1:] else settings.file.sheet
    answers = (answer for each in dataset.questions for answer in each.answers)
    is_task_open = any(f"task={dataset.kind.task}" in each.changes for each in answers)
    settings = settings.replace(
        targets=targets or settings.targets,
        guessed_targets=settings.guessed_targets if settings.targets else targets,
        task=settings.task if is_task_open else dataset.kind.task or settings.task,
        file=settings.file.replace(sheet=sheet),
    )
    is_own = isinstance(settings.origin, FileOrigin)
    return settings.with_reading(dataset.encoding.reading) if is_own else settings
