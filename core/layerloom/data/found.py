"""What lies at a project's path, read no further than the kinds of data ask for."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from layerloom.data.dataset import ColumnReading
from layerloom.data.kinds.table.reader import GuessingReader
from layerloom.data.kinds.table.roles import read_columns
from layerloom.data.kinds.table.targets import with_targets
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.kinds.table.table import Table

Made = TypeVar("Made")


class Found:
    def __init__(self, path: Path, settings: DataSettings) -> None:
        self.path, self.settings, self.reader = path, settings, GuessingReader(settings)
        self._made: dict[object, Any] = {}

    @cached_property
    def table(self) -> Table:
        return self.reader.read(self.path)

    @cached_property
    def columns(self) -> list[ColumnReading]:
        return read_columns(self.table, self.settings)

    @cached_property
    def columns_with_targets(self) -> list[ColumnReading]:
        return with_targets(self.table, self.columns, self.settings)

    def once(self, make: Callable[["Found"], Made]) -> Made:
        """So that a kind which has opened the data to recognise it need not do so again."""
        if make not in self._made:
            self._made[make] = make(self)
        return self._made[make]  # type: ignore[no-any-return]
