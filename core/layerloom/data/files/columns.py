"""What each column of a table of files is for, and which of them groups the files."""

import re
from dataclasses import replace

from layerloom.data.advice.notes import Guess, Question, answer
from layerloom.data.advice.relatives import with_subjects
from layerloom.data.dataset import FILE_ROLES, ColumnReading
from layerloom.data.files.groupings import with_values
from layerloom.data.files.path_columns import FOLDER, ORIGINS, other_classes
from layerloom.data.kinds.table.choices import chosen_roles
from layerloom.data.kinds.table.kind import worth_reading
from layerloom.data.kinds.table.roles import read_columns, settled
from layerloom.data.kinds.table.targets import usual_targets, with_targets
from layerloom.data.splitting import with_rule
from layerloom.project.data_settings import ColumnRole, DataSettings
from layerloom.runtime.base.errors import listed
from layerloom.runtime.kinds.table.paths import LABEL, FileRules
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.encoding import Targets


def read_file_columns(
    table: Table,
    rules: FileRules,
    settings: DataSettings,
    role: ColumnRole,
    *,
    has_target: bool = False,
    files_alone: bool = False,
) -> list[ColumnReading]:
    """`role` is that of a column which names the files.

    With `has_target`, there is one besides the columns, such as a mask. With `files_alone`, a
    column is an input only if the user has given it a role.
    """
    chosen, first = chosen_roles(table.columns, settings), next(iter(rules.joins), "")
    fixed: dict[str, ColumnRole] = dict.fromkeys([*table.added, *rules.one_hot], "ignore")
    fixed |= {name: "mask" if name == rules.mask_column else role for name in rules.joins}
    has_sheet = table.columns != table.added
    guessed = {each.name: each for each in read_columns(table, settings)} if has_sheet else {}
    readings = [
        ColumnReading(name, fixed[name])
        if name in rules.joins or (name in fixed and name not in chosen)
        else guessed.get(name) or settled(table, ColumnReading(name, chosen[name]), settings)
        for name in table.columns
    ]
    # One id's files stay together, though each part of the split may count from 1.
    if first and table.groups([first, *filter(None, table.parts()[:1])]).max() + 1 < table.count:
        readings = [replace(e, repeats=True) if e.name == first else e for e in readings]
    usual = _usual_targets(table, rules)
    is_named = settings.targets not in ((), settings.guessed_targets)
    has_candidates = any(each.is_feature for each in readings if each.name not in table.added)
    if is_named or (not has_target and (usual or has_candidates)):
        readings = with_targets(table, readings, settings, usual)
    targets = [each.name for each in readings if each.is_target]
    if targets == [LABEL] and rules.paths.get(LABEL, {}).get("within") == "path":
        text = f"The files' names give the classes: {listed(table.labels(LABEL).values, 3)}."
        undo = answer("They are no classes", "task=reconstruct")
        table.notes.append(Guess(text, undo) if role == "image" else text)
    is_open = targets == [LABEL] and LABEL in rules.paths and not is_named
    if is_open and (levels := other_classes(table)):
        answers = (answer(with_values(table, n), f"target={n}") for n in (LABEL, *levels))
        text = "Which level of folders holds the classes? For now it is the first of these."
        table.notes.append(Question(text, *answers))
    if files_alone:
        unasked = {each.name for each in readings if each.is_input and each.role != role}
        unasked -= chosen.keys()
        readings = [replace(e, role="ignore") if e.name in unasked else e for e in readings]
    # The file stands for an input that has no column.
    readings = with_subjects(table, [*readings, ColumnReading("", role)], settings)
    return worth_reading(table, readings, settings)[:-1]


def _usual_targets(table: Table, rules: FileRules) -> list[str]:
    # Folders such as part_1 and part_2 are not classes, nor are those that the rows name.
    folders = table.labels(FOLDER).values if FOLDER in rules.paths else []
    are_named = any(level for places in rules.joins.values() for level, _ in places)
    if len({re.sub(r"\d", "", name) for name in folders}) > 1 and not are_named:
        return [FOLDER]
    return usual_targets(table)


def with_origins(
    table: Table, readings: list[ColumnReading], settings: DataSettings, one_file: str
) -> Targets:
    """Where no column groups the files, their paths may. `one_file` is such as "an image"."""
    rule = settings.split_by
    free = {each.name for each in readings if not each.is_target}
    origins = [name for name in table.added if name in ORIGINS and name in free]
    if (
        rule.method == "group"
        and not rule.columns
        and origins
        and not any(e.repeats for e in readings)
    ):
        settings = settings.replace(split_by=rule.replace(columns=(origins[0],)))
    targets = with_rule(table, readings, settings)
    is_by_file = targets.method != "group" or any(
        each.role in FILE_ROLES and [each.name] == targets.by for each in readings
    )
    if rule.method != "auto" or not origins or not is_by_file:
        return targets
    if targets.by and table.groups(targets.by).max() <= table.groups(origins[:1]).max():
        return targets
    return by_origin(table, targets, origins[0], origins[0], one_file)


def by_origin(table: Table, targets: Targets, column: str, title: str, one_file: str) -> Targets:
    """Group by a column of the paths, and say so."""
    text = f"The {title} seems to tell where {one_file} is from: "
    text += f"{listed(table.labels(column).values, 3)}."
    table.notes.append(Guess(text, answer("It does not", "split_by=stratified")))
    return replace(targets, method="group", by=[column])
