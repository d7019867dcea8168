"""What each column of a table means, and its encoder fitted to the training rows."""

import re

import numpy as np

from layerloom.data.classes import distinct_labels
from layerloom.data.dataset import ColumnReading
from layerloom.project.data_settings import ColumnRole, DataSettings, Task
from layerloom.runtime.encoders import Column
from layerloom.runtime.errors import UserError, counted, listed
from layerloom.runtime.source import Array
from layerloom.runtime.tables import Table

MAX_CATEGORIES = 1000
_USUAL_CATEGORIES = 100
_MOST_NUMBERED_CLASSES = 12
_IDENTIFIER = re.compile(
    r"(?i:(row)?id|index|idx|no\.?|nr|#|row|unnamed: 0|.*[ _.]id)|.*[a-z]I[dD]"
)


def read_columns(table: Table, settings: DataSettings) -> list[ColumnReading]:
    chosen = {name: role for name, role in settings.roles.items() if name in table.columns}
    readings = [_read_column(table, name, chosen.get(name)) for name in table.columns]
    if settings.task == "reconstruct":
        targets = []
    elif settings.targets:
        targets = [_find(table, name) for name in settings.targets]
    else:
        usable = ("number",) if settings.task == "forecast" else ("number", "category")
        targets = [each.name for each in readings if each.role in usable][-1:]
        if not targets:
            raise UserError(f"{table.path} has no column to predict among {listed(table.columns)}.")
    readings = [
        ColumnReading(each.name, _target_role(table, each.name, settings), True, each.missing)
        if each.name in targets
        else each
        for each in readings
    ]
    prose = [each.name for each in readings if each.is_prose]
    has_input = any(each.is_feature or each.role == "text" for each in readings)
    if prose and not has_input and settings.task != "forecast":
        return [ColumnReading(r.name, "text") if r.name == prose[0] else r for r in readings]
    return readings


def only_task(table: Table, settings: DataSettings) -> Task:
    """With nothing to predict it from, a column of numbers is a series, and lines are a text."""
    readings = [_read_column(table, name, settings.roles.get(name)) for name in table.columns]
    usable = [each.role for each in readings if each.role != "ignore" or each.is_prose]
    if usable == ["number"]:
        return "forecast"
    return "generate" if len(readings) == 1 and table.path.suffix.lower() == ".txt" else "auto"


def fit_column(table: Table, reading: ColumnReading, rows: Array) -> Column:
    name = reading.name
    if reading.role == "category":
        categories = distinct_labels(table.labels(name), rows)
        if len(categories) > MAX_CATEGORIES:
            raise UserError(
                f"{table.path}: {name!r} has {len(categories):,} categories, and the limit is "
                f"{MAX_CATEGORIES:,}. Ignore the column, or group its values."
            )
        return Column(name, categories=categories)
    numbers = table.numbers(name)
    words = _unreadable_words(table, name)
    if words:
        cells = counted(int(numbers.unreadable.sum()), "cell")
        table.notes.append(f"{name!r} has text in {cells} ({listed(words, 3)}), read as missing.")
    known = numbers.values[rows][~np.isnan(numbers.values[rows])]
    return Column(name, fill=float(np.median(known)) if len(known) else 0.0, gap_words=words)


def _find(table: Table, column: str) -> str:
    """A column is given by its name or its number, counted from 1."""
    if column not in table.columns and column.isdecimal() and 0 < int(column) <= len(table.columns):
        return table.columns[int(column) - 1]
    return table.find(column)


def _unreadable_words(table: Table, name: str) -> list[str]:
    unreadable = table.numbers(name).unreadable
    if not unreadable.any():
        return []
    return distinct_labels(table.labels(name), unreadable, merge=False)


def _known_numbers(table: Table, name: str) -> Array | None:
    """The column's numbers, if it is a column of numbers with at most a few slips."""
    numbers = table.numbers(name)
    known: Array = numbers.values[~np.isnan(numbers.values)]
    slips = int(numbers.unreadable.sum())
    if slips <= 0.1 * len(known):
        return known if len(known) else None
    # Many gaps all marked with the same word, beside what are clearly measurements.
    return known if len(np.unique(known)) > 20 and len(_unreadable_words(table, name)) < 3 else None


def _read_column(table: Table, name: str, chosen: ColumnRole | None) -> ColumnReading:
    known = _known_numbers(table, name)
    if chosen == "number" or (known is not None and chosen is None):
        missing = int(np.isnan(table.numbers(name).values).sum())
        if missing == table.count:
            raise UserError(f"{table.path}: {name!r} cannot be a number, as it holds none.")
        if not chosen and known is not None and _is_identifier(table, name, known):
            return ColumnReading(name, "ignore", reason="it numbers the rows")
        return ColumnReading(name, "number", missing=missing)
    labels = table.labels(name)
    missing = int((labels.codes < 0).sum())
    filled, distinct = table.count - missing, len(labels.values)
    if chosen:
        return ColumnReading(name, chosen, missing=missing)
    if not filled:
        return ColumnReading(name, "ignore", reason="it is empty")
    if distinct > max(10, min(filled / 2, max(_USUAL_CATEGORIES, filled / 50), MAX_CATEGORIES)):
        reason = f"its {distinct:,} different values look like names, dates or free text"
        is_prose = sum(" " in value for value in labels.values) > distinct / 2
        return ColumnReading(name, "ignore", reason=reason, is_prose=is_prose)
    return ColumnReading(name, "category", missing=missing)


def _is_identifier(table: Table, name: str, values: Array) -> bool:
    if len(values) < 10 or (values != values.round()).any():
        return False
    counts_rows = name == table.columns[0] and len(table.columns) > 2
    if counts_rows and values[0] in (0, 1) and (np.diff(values) == 1).all():
        return True
    unnamed = name == "column 1" and len(table.columns) > 2
    named_so = unnamed or _IDENTIFIER.fullmatch(name)
    return bool(named_so) and len(np.unique(values)) == len(values)


def _target_role(table: Table, name: str, settings: DataSettings) -> ColumnRole:
    known = _known_numbers(table, name)
    if settings.task == "auto" and (chosen := settings.roles.get(name)) in ("number", "category"):
        return chosen
    if settings.task in ("regress", "forecast"):
        if known is None:
            words = listed(_unreadable_words(table, name), 3) or "no values"
            raise UserError(
                f"{table.path}: to {settings.task} needs numbers, but {name!r} has {words}."
            )
        return "number"
    if settings.task == "classify" or known is None:
        return "category"
    distinct = len(np.unique(known))
    numbered = not (known % 1).any() and distinct <= min(_MOST_NUMBERED_CLASSES, len(known) / 2)
    return "category" if numbered or distinct == 2 else "number"
