"""Data that is ready to train on, with what the user should know about how it was read."""

from dataclasses import dataclass, field

from layerloom.project.data_settings import ColumnRole
from layerloom.project.schema import Schema
from layerloom.runtime.encoders import Encoding
from layerloom.runtime.sampling import Splits
from layerloom.runtime.source import Array


@dataclass(frozen=True)
class ColumnReading:
    name: str
    role: ColumnRole
    is_target: bool = False
    missing: int = 0
    reason: str = ""  # why it is ignored, unless the user said so


@dataclass(frozen=True, eq=False)
class Dataset:
    schema: Schema
    fields: dict[str, Array]
    splits: Splits
    encoding: Encoding
    notes: list[str]
    columns: list[ColumnReading] = field(default_factory=list)
    first_rows: list[list[str]] = field(default_factory=list)

    def class_name(self, row: int) -> str | None:
        for each in self.schema.fields:
            if each.classes and (index := self.fields[each.name][row]) >= 0:
                return each.classes[int(index)]
        return None
