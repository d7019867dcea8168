"""What lies at a project's path, read no further than the kinds of data ask for."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from layerloom.data.advice.relatives import with_subjects
from layerloom.data.dataset import ColumnReading
from layerloom.data.kinds.table.reader import GuessingReader
from layerloom.data.kinds.table.roles import read_columns
from layerloom.data.kinds.table.targets import with_targets
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.base.files_read import record, recording_files
from layerloom.runtime.base.folders import list_files
from layerloom.runtime.kinds.table.table import Table

Made = TypeVar("Made")


class Found:
    def __init__(self, path: Path, settings: DataSettings) -> None:
        self.path, self.settings, self.reader = path, settings, GuessingReader(settings)
        self._made: dict[object, tuple[Any, set[str]]] = {}

    @cached_property
    def names(self) -> list[str]:
        """Of the files within the folder; none if the path is a file."""
        return list_files(self.path) if self.path.is_dir() else []

    @property
    def table(self) -> Table:
        return self.once(_table)

    @table.setter
    def table(self, table: Table) -> None:
        """For a kind that reads a table's format itself."""
        self._made[_table] = table, set()

    @property
    def columns(self) -> list[ColumnReading]:
        return self.once(_columns)

    @property
    def columns_with_targets(self) -> list[ColumnReading]:
        return self.once(_columns_with_targets)

    def once(self, make: Callable[["Found"], Made]) -> Made:
        """So that a kind which has opened the data to recognise it need not do so again.

        The files that gave something count as read by each kind that asks for it.
        """
        if make not in self._made:
            with recording_files() as files:
                made = make(self)
            self._made[make] = made, set() if made is None else files
        made, files = self._made[make]
        record(*files)
        return made


def _table(found: Found) -> Table:
    return found.reader.read(found.path)


def _columns(found: Found) -> list[ColumnReading]:
    return read_columns(found.table, found.settings)


def _columns_with_targets(found: Found) -> list[ColumnReading]:
    readings = with_targets(found.table, found.columns, found.settings)
    return with_subjects(found.table, readings, found.settings)
