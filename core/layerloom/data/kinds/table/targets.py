"""Which columns are predicted, and whether as classes or as numbers."""

from dataclasses import replace

import numpy as np

from layerloom.data.dataset import ColumnReading
from layerloom.data.kinds.table.roles import (
    chosen_roles,
    holds_numbers,
    is_constant,
    read_column,
    some_numbers,
    unreadable_words,
)
from layerloom.project.data_settings import ColumnRole, DataSettings, Task
from layerloom.runtime.base.errors import UserError, listed
from layerloom.runtime.kinds.table.spelling import name_key
from layerloom.runtime.kinds.table.table import Table

_MOST_NUMBERED_CLASSES = 12
_USUAL_NAMES = ("label", "class", "target", "y", "outcome", "diagnosis", "activity")


def with_targets(
    table: Table, readings: list[ColumnReading], settings: DataSettings
) -> list[ColumnReading]:
    if settings.task == "reconstruct":
        return readings
    names = [table.numbered(name) for name in settings.targets]
    names = names or _likeliest(table, readings, settings.task)
    return [
        replace(read_column(table, each.name, _role(table, each.name, settings)), is_target=True)
        if each.name in names
        else each
        for each in readings
    ]


def only_task(table: Table, readings: list[ColumnReading]) -> Task:
    """With nothing to predict it from, a column of numbers is a series, and lines are a text."""
    used = [each.role for each in readings if each.is_input or each.is_prose]
    if used in (["number"], ["date", "number"], ["number", "date"]):
        return "forecast"
    return "generate" if len(readings) == 1 and table.path.suffix.lower() == ".txt" else "auto"


def _likeliest(table: Table, readings: list[ColumnReading], task: Task) -> list[str]:
    roles = ("number",) if task == "forecast" else ("number", "category", "embedded")
    usable = [each.name for each in readings if each.role in roles]
    while usable[2:] and is_constant(table, usable[-1]):
        usable.pop()
    # Beside a column x, y is as likely to be a coordinate.
    named = [
        n
        for n in usable
        if name_key(n) in _USUAL_NAMES and not (n.lower() == "y" and table.has("x"))
    ]
    if named or table.usual_targets:
        return table.usual_targets or named[-1:]
    if not usable:
        raise UserError(f"{table.path} has no column to predict among {listed(table.columns)}.")
    is_unnamed = all(name.startswith("column ") for name in usable) and task in ("auto", "classify")
    if is_unnamed and _holds_classes(table, usable[0]) and not _holds_classes(table, usable[-1]):
        return usable[:1]
    return usable[-1:]


def _holds_classes(table: Table, name: str) -> bool:
    if not holds_numbers(table, name):
        return True
    known = some_numbers(table, name)
    distinct = len(np.unique(known))
    numbered = not (known % 1).any() and distinct <= min(_MOST_NUMBERED_CLASSES, len(known) / 2)
    is_named_so = name_key(name) in ("label", "class") and not (known % 1).any()
    return numbered or distinct <= 2 or (is_named_so and distinct <= len(known) / 5)


def _role(table: Table, name: str, settings: DataSettings) -> ColumnRole:
    if settings.task == "auto" and (chosen := chosen_roles(table, settings).get(name)) in (
        "number",
        "category",
    ):
        return chosen
    if settings.task in ("regress", "forecast"):
        if not holds_numbers(table, name):
            words = listed(unreadable_words(table, name), 3) or "no values"
            raise UserError(
                f"{table.path}: to {settings.task} needs numbers, but {name!r} has {words}."
            )
        return "number"
    return "category" if settings.task == "classify" or _holds_classes(table, name) else "number"
