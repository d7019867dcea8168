"""Data that is ready to train on, with what the user should know about how it was read."""

from dataclasses import dataclass
from typing import Literal

from layerloom.project.data_settings import ColumnRole, DataSettings
from layerloom.project.schema import Schema
from layerloom.runtime.encoders import Encoding
from layerloom.runtime.sampling import Splits
from layerloom.runtime.source import Array, Labels

Kind = Literal["table", "series", "graph", "images", "text"]


@dataclass(frozen=True)
class ColumnReading:
    name: str
    role: ColumnRole
    is_target: bool = False
    missing: int = 0
    reason: str = ""  # why it is ignored, unless the user said so
    is_prose: bool = False

    @property
    def is_feature(self) -> bool:
        return self.role in ("number", "category") and not self.is_target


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

    def class_name(self, row: int) -> str | None:
        for each in self.schema.fields:
            if each.classes and not each.shape and (index := self.fields[each.name][row]) >= 0:
                return each.classes[int(index)]
        return None


def pinned(settings: DataSettings, dataset: Dataset) -> DataSettings:
    """With what was guessed written down, so that a column added later cannot change it."""
    targets = tuple(each.name for each in dataset.columns if each.is_target)
    task = {"series": "forecast", "text": "generate"}.get(dataset.kind, settings.task)
    return settings.replace(targets=targets or settings.targets, task=task)
