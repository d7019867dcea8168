"""Choose how to split, and say what that left out."""

from dataclasses import replace

import numpy as np

from layerloom.data.advice.copies import copy_notes, find_copies, find_restamped
from layerloom.data.advice.notes import Guess, answer
from layerloom.data.advice.relatives import with_relatives
from layerloom.data.dataset import FILE_ROLES, ColumnReading
from layerloom.data.kinds.table.roles import names_individual
from layerloom.data.kinds.table.targets import find_column
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.base.errors import Caution, UserError, counted, listed
from layerloom.runtime.fit.splits import Splits, groups_of, split_source
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.encoding import Targets
from layerloom.runtime.model.source import Source


def targets_of(readings: list[ColumnReading]) -> Targets:
    chosen = [each for each in readings if each.is_target]
    roles = ("category", "number", "labels")
    classes, numbers, labels = ([e.name for e in chosen if e.role == role] for role in roles)
    return Targets(classes, numbers, labels)


def with_rule(table: Table, readings: list[ColumnReading], settings: DataSettings) -> Targets:
    rule = settings.split_by
    if rule.method == "scaffold":
        raise UserError(f"To split by scaffold, {table.path} needs a column of molecules.")
    by = [find_column(table, name) for name in rule.columns]
    if rule.method == "time":
        by = by or [each.name for each in readings if each.role == "date"][:1]
        if by and np.isnan(table.moments(by[0])).mean() > 0.5:
            raise UserError(f"{table.path}: to split by time, {by[0]!r} needs dates or numbers.")
    elif rule.method in ("auto", "group"):
        by = by or _widest_group(table, readings)
    if rule.method == "group" and not by:
        raise UserError("To split by group, name the column that gives the groups.")
    method = rule.method if rule.method != "auto" else "group" if by else "stratified"
    values = table.labels(by[0]).values if rule.tested else []
    if absent := [each for each in rule.tested if each not in values]:
        raise UserError(f"To test on, {by[0]!r} has no {listed(absent)}, only {listed(values)}.")
    return replace(
        targets_of(readings), method=method, by=by, keeps_parts=rule.method == "auto",
        tested=list(rule.tested),
    )  # fmt: skip


def split_with_copies(
    source: Source, targets: Targets, readings: list[ColumnReading], settings: DataSettings
) -> tuple[Splits, Targets]:
    """Relatives stay in one part, as do samples with equal inputs that chance cannot explain."""
    targets = with_relatives(source, readings, targets, settings)
    inputs = [e for e in readings if e.is_input and not e.is_target and e.role not in FILE_ROLES]
    told, splits = len(source.notes), split(source, targets, settings)
    # Generated samples are drawn one by one, so equal ones are chance.
    is_free = targets.method not in ("time", "none") and settings.origin.kind != "generated"
    copies = find_copies(source, inputs, splits, settings) if is_free else None
    if is_free and copies is None and source is source.table:
        inputs, copies = find_restamped(source.table, readings, splits, settings)
    if copies is not None and settings.copies != "apart":
        del source.notes[told:]
        targets = replace(targets, copies=targets.copies or [each.name for each in inputs])
        splits = split(source, targets, settings)
    if copies is not None:
        source.notes += copy_notes(source, copies, targets, splits, settings)
    return splits, targets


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
        source.notes += _unused_samples(source, splits)
        source.notes += _method_notes(source.table, targets, splits)
    return splits


def _unused_samples(source: Source, splits: Splits) -> list[str]:
    used = np.zeros(source.count, bool)
    used[np.concatenate(splits)] = used[list(source.lost)] = True
    if not len(unused := np.flatnonzero(~used)):
        return []
    lack = "a target or a split" if source.table.parts()[0] else "a target"
    rows = ", ".join(map(str, source.table.file_rows[unused[:5]] + 1))
    which = f"{'rows' if unused[1:].size else 'row'} {rows}{' and more' if unused[5:].size else ''}"
    if files := source.keys.get("file"):
        which = listed([files[each] for each in unused], 3)
    return [Caution(f"Left out {counted(len(unused), 'sample')} without {lack}: {which}.")]


def _method_notes(table: Table, targets: Targets, splits: Splits) -> list[str]:
    by = listed(targets.by, 3)
    if targets.method == "time":
        order = by or "the order of the rows"
        return [f"Split by {order}: the earliest samples train, and the latest test."]
    if targets.method != "group":
        return []
    groups = groups_of(table, targets)
    if targets.relatives:
        many = counted(len(np.unique(groups)), "group")
        return [f"Split by related samples: each of the {many} stays together."]
    if count := len(np.intersect1d(groups[splits.train], groups[np.concatenate(splits[1:])])):
        text = (
            f"The data's own split has {counted(count, 'value')} of {by} both in and out of "
            "training, which flatters the scores."
        )
        return [Guess(text, answer("Split anew by group", f"split_by=group:{targets.by[0]}"))]
    return [f"Split by {by}: each of its {counted(int(groups.max()) + 1, 'group')} stays together."]


def _widest_group(table: Table, readings: list[ColumnReading]) -> list[str]:
    """A patient rather than a visit, so long as there are enough of them to fill three parts."""
    counts = {each.name: len(table.labels(each.name).values) for each in readings if each.repeats}
    names = [name for name, count in counts.items() if count >= 3]
    people = [name for name in names if names_individual(table, name)]
    if table.recording_column and not people:
        return [table.recording_column]
    return sorted(people or names, key=counts.__getitem__)[:1]
