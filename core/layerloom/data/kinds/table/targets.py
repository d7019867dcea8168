"""Which columns are predicted, and whether as classes or as numbers."""

from dataclasses import replace

import numpy as np

from layerloom.data.advice.notes import Question, answer
from layerloom.data.dataset import ColumnReading
from layerloom.data.files.path_columns import NUMBERED_PART
from layerloom.data.kinds.table.choices import chosen_roles, column_meant
from layerloom.data.kinds.table.labels import likely_separator
from layerloom.data.kinds.table.missing_codes import with_codes
from layerloom.data.kinds.table.numbers import holds_numbers, some_numbers, unreadable_cells
from layerloom.data.kinds.table.roles import settled
from layerloom.project.data_settings import ColumnRole, DataSettings
from layerloom.runtime.base.errors import UserError, listed
from layerloom.runtime.kinds.table.formats.arrays import TARGET_NAMES
from layerloom.runtime.kinds.table.paths import LABEL
from layerloom.runtime.kinds.table.spelling import name_key
from layerloom.runtime.kinds.table.table import Table

_MOST_NUMBERED_CLASSES, _MOST_OFFERED = 12, 30
_USUAL_NAMES = ("label", "labels", "class", "target", "y", "outcome", "diagnosis", "activity")


def with_targets(
    table: Table,
    readings: list[ColumnReading],
    settings: DataSettings,
    usual: list[str] | None = None,
) -> list[ColumnReading]:
    """`usual` are the targets that the data's layout implies."""
    if settings.task == "reconstruct":
        return with_codes(table, readings, [], settings)
    names = [find_column(table, name) for name in settings.targets]
    if settings.task == "generate":  # A target is the class to make samples by, and none is needed.
        names = (usual or []) if settings.targets == settings.guessed_targets else names
    elif not names or settings.targets == settings.guessed_targets:
        names = _guess(table, readings, settings, usual or usual_targets(table), names)
    readings = with_codes(table, readings, names, settings)
    return [_as_target(table, each, settings) if each.name in names else each for each in readings]


def find_column(table: Table, typed: str) -> str:
    return table.find(column_meant(typed, table.columns) or typed)


def usual_targets(table: Table) -> list[str]:
    """The classes that folders give, or the columns of an array such as y."""
    if LABEL in table.added:
        return [LABEL]
    stems = {name: name.rstrip("0123456789").removesuffix(" ").lower() for name in table.columns}
    is_arrays = not table.reading.delimiter and (table.reading.axes or table.has("column 1"))
    return [n for n, stem in stems.items() if is_arrays and {stem, n.lower()} & set(TARGET_NAMES)]


def _guess(
    table: Table,
    readings: list[ColumnReading],
    settings: DataSettings,
    usual: list[str],
    earlier: list[str],
) -> list[str]:
    """Unless a column is plainly the target, the user is asked."""
    roles = (
        ("number",) if settings.task == "forecast" else ("number", "category", "embedded", "labels")
    )
    usable = [each.name for each in readings if each.role in roles]
    while usable[2:] and _has_one_value(table, usable[-1]):
        usable.pop()
    # Beside a column x, y is as likely to be a coordinate.
    named = [
        n
        for n in usable
        if name_key(n) in _USUAL_NAMES and not (n.lower() == "y" and table.has("x"))
    ]
    plain = usual or (named if not named[1:] else []) or (usable if not usable[1:] else [])
    if plain and earlier in ([], plain):
        return plain
    if not (usable or earlier):
        text = f"{table.path} has no column to predict among {listed(table.columns)}."
        if readings[1:]:
            text += (
                " To write one text from another, choose the task translate. If the rows are "
                "pairs, such as a user and a film, choose the task link."
            )
        raise UserError(text)
    is_first = (
        settings.task in ("auto", "classify")
        and all(name.startswith("column ") for name in usable)
        and usable
        and _holds_classes(table, usable[0])
        and not _holds_classes(table, usable[-1])
    )
    names = earlier or named[-1:] or (usable[:1] if is_first else usable[-1:])
    offered = dict.fromkeys([*names, *usable[:_MOST_OFFERED], *usable[-_MOST_OFFERED:]])
    answers = [answer(name, f"target={name}") for name in offered]
    table.notes.append(
        Question(f"Which column should be predicted? For now it is {listed(names)}.", *answers)
    )
    return names


def _as_target(table: Table, reading: ColumnReading, settings: DataSettings) -> ColumnReading:
    role = _role(table, reading, settings)
    if role != reading.role:
        # Codes for missing values still count, where whole numbers turn out to be classes.
        notes = reading.notes if reading.role == "number" else ()
        reading = settled(table, ColumnReading(reading.name, role, notes=notes), settings)
    return replace(reading, is_target=True)


def _role(table: Table, reading: ColumnReading, settings: DataSettings) -> ColumnRole:
    name, task = reading.name, settings.task
    chosen = chosen_roles(table.columns, settings).get(name)
    if task == "generate":
        if not (chosen == "category" or name in table.added or _holds_classes(table, name)):
            raise UserError(
                f"{table.path}: samples can be made by class, but {name!r} holds numbers. Name no "
                "target, and it is generated with the other columns."
            )
        return "category"
    open_roles = {"auto": ("number", "category", "labels"), "classify": ("category", "labels")}
    if chosen in open_roles.get(task, ()):
        return chosen
    if task in ("regress", "forecast"):
        if not (chosen == "number" or holds_numbers(table, name)):
            words = listed(unreadable_cells(table, name), 3) or "no values"
            raise UserError(f"{table.path}: to {task} needs numbers, but {name!r} has {words}.")
        return "number"
    is_of_path = name in table.added and name in (LABEL, *table.reading.files.get("paths", ()))
    if reading.role != "number" and table.numbers(name).unreadable.any() and not is_of_path:
        return "labels" if likely_separator(table, name, between_words=True) else "category"
    stored = settings.stored_reading.columns.get(name) if settings.stored_reading else None
    if stored and stored.role in ("category", "number") and reading.role == "number":
        return "number" if stored.role == "number" else "category"
    is_folder = is_of_path and not NUMBERED_PART.fullmatch(name)
    is_class = reading.role == "category" or is_folder or _holds_classes(table, name)
    return "category" if task == "classify" or is_class else "number"


def _has_one_value(table: Table, name: str) -> bool:
    """As an input, it may still vary in where it is missing, as a column of remarks does."""
    if table.syntax(name).role == "number":
        values = table.numbers(name).values
        return not np.nanmin(values, initial=np.inf) < np.nanmax(values, initial=-np.inf)
    return len(table.labels(name).values) < 2


def _holds_classes(table: Table, name: str) -> bool:
    if not holds_numbers(table, name):
        return True
    known = some_numbers(table, name)
    distinct = len(np.unique(known))
    numbered = not (known % 1).any() and distinct <= min(_MOST_NUMBERED_CLASSES, len(known) / 2)
    is_named_so = name_key(name) in ("label", "class") and not (known % 1).any()
    return numbered or distinct <= 2 or (is_named_so and distinct <= len(known) / 5)
