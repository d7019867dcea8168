"""Choose how to split, and say what that left out."""

from dataclasses import replace

import numpy as np

from layerloom.data.dataset import ColumnReading
from layerloom.data.kinds.table.roles import names_individual
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.base.errors import Caution, UserError, counted, listed
from layerloom.runtime.fit.splits import Splits, Targets, split_source
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.source import Source


def targets_of(readings: list[ColumnReading]) -> Targets:
    chosen = [each for each in readings if each.is_target]
    classes = [each.name for each in chosen if each.role == "category"]
    return Targets(classes, [each.name for each in chosen if each.role == "number"])


def with_rule(
    targets: Targets, table: Table | None, readings: list[ColumnReading], settings: DataSettings
) -> Targets:
    rule = settings.split_by
    if rule.columns and table is None:
        raise UserError(f"To split by {listed(rule.columns)} needs a table, and there is none.")
    by = [table.numbered(name) for name in rule.columns] if table else []
    if rule.method == "time":
        by = by or [each.name for each in readings if each.role == "date"][:1]
        if table and by and not _is_ordered(table, by[0]):
            raise UserError(f"{table.path}: to split by time, {by[0]!r} needs dates or numbers.")
    elif rule.method in ("auto", "group") and table:
        by = by or _widest_group(table, readings)
    if rule.method == "group" and not by:
        raise UserError("To split by group, name the column that gives the groups.")
    method = rule.method if rule.method != "auto" else "group" if by else "stratified"
    return replace(targets, method=method, by=by, keeps_parts=rule.method == "auto")


def split(source: Source, targets: Targets, settings: DataSettings) -> Splits:
    shares = settings.split
    if shares.folds != "off" and shares.fold > shares.folds:
        raise UserError(f"There is no fold {shares.fold} among {shares.folds} folds.")
    splits = split_source(source, targets, **shares.model_dump())
    if not len(splits.train):
        short = f"is too short for windows of {targets.window}"
        raise UserError(
            f"{source.path} {short if targets.window else 'has no samples with a target'}."
        )
    if not targets.window:
        _note_unused(source, splits)
        _note_method(source, targets)
    return splits


def _note_unused(source: Source, splits: Splits) -> None:
    used = np.zeros(source.count, bool)
    used[np.concatenate(splits)] = used[list(source.lost)] = True
    if len(unused := np.flatnonzero(~used)):
        lack = "a target" if source.parts is None else "a target or a split"
        names = f": {listed([source.files[n] for n in unused], 3)}" if source.files else ""
        if isinstance(source, Table):
            rows = ", ".join(map(str, source.file_rows[unused[:5]] + 1))
            names = f": {'rows' if unused[1:].size else 'row'} {rows}{', …' * (len(unused) > 5)}"
        source.notes.append(
            Caution(f"Left out {counted(len(unused), 'sample')} without {lack}{names}.")
        )


def _note_method(source: Source, targets: Targets) -> None:
    if targets.method == "group":
        groups = counted(int(source.groups(targets.by).max()) + 1, "group")
        source.notes.append(
            f"Split by {listed(targets.by, 3)}: each of its {groups} stays together."
        )
    elif targets.method == "time":
        order = listed(targets.by) or "the order of the rows"
        source.notes.append(f"Split by {order}: the earliest samples train, and the latest test.")


def _widest_group(table: Table, readings: list[ColumnReading]) -> list[str]:
    """A patient rather than a visit, so long as there are enough of them to fill three parts."""
    counts = {each.name: len(table.labels(each.name).values) for each in readings if each.repeats}
    names = [name for name, count in counts.items() if count >= 3]
    people = [name for name in names if names_individual(table, name)]
    if table.recording_column and not people:
        return [table.recording_column]
    return sorted(people or names, key=counts.__getitem__)[:1]


def _is_ordered(table: Table, name: str) -> bool:
    is_doubtful = table.holds_dates(name) and table.dates(name).doubt
    return bool(np.isnan(table.moments(name)).mean() <= 0.5) and not is_doubtful
