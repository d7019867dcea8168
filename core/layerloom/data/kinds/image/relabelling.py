"""The labels that the project gives to images, in place of those that their files give.

The split is made on the files' own labels, so that putting one right moves no other image.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from layerloom.project.data_settings import DataSettings
from layerloom.runtime.base.errors import Caution, UserError, counted, listed
from layerloom.runtime.fit.splits import Splits, groups_of
from layerloom.runtime.kinds.table.cells import Cells
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.encoding import Targets
from layerloom.runtime.model.source import TRAIN, Array, Labels, Source


def add_new_columns(source: Source, settings: DataSettings) -> list[str]:
    """Those that only the project has, as for a folder that was labelled from nothing."""
    added = []
    for column, labels in settings.labels.items():
        given = [labels.get(name, "") for name in source.names or ()]
        if not source.table.has(column) and len(set(given) - {""}) > 1:
            source.table = _with_column(source.table, column, given)
            added.append(column)
    return added


def as_found(targets: Targets, added: Sequence[str]) -> Targets:
    return replace(targets, classes=[name for name in targets.classes if name not in added])


def relabelled(source: Source, splits: Splits, targets: Targets, settings: DataSettings) -> Splits:
    """Give the table the project's labels, and the split those images that now have one."""
    names, parts = source.names or [], np.full(source.count, -1)
    for part, rows in enumerate(splits):
        parts[rows] = part
    has_labels, had_labels = np.ones((2, source.count), bool)
    for column in targets.classes:
        old, new = source.table.labels(column).texts(), settings.labels.get(column, {})
        had_labels &= source.table.labels(column).codes >= 0
        if new:
            texts = [new.get(name, label) for name, label in zip(names, old, strict=True)]
            source.table = _with_column(source.table, column, texts)
        has_labels &= source.table.labels(column).codes >= 0
    parts = np.where(has_labels & ~had_labels, _parts_to_join(source, parts, targets), parts)
    parts[~has_labels | np.isin(names, settings.excluded)] = parts[list(source.lost)] = -1
    if parts.max() < 0:
        raise UserError(f"{source.path}: every image is excluded or has no label.")
    if TRAIN not in parts:  # as when the first few labels all fell on held-out images
        parts[parts > TRAIN] = TRAIN
    source.notes[:] = [each for each in source.notes if "without a target" not in each]
    source.notes += _notes(names, settings, has_labels)
    return Splits(*(np.flatnonzero(parts == part) for part in range(len(splits))))


def _parts_to_join(source: Source, parts: Array, targets: Targets) -> Array:
    """An image that gains a label trains, unless its folder, group or copy is held out."""
    table = source.table
    joined = table.parts()[1] if targets.keeps_parts else np.full(source.count, TRAIN)
    groups = groups_of(source, targets) if targets.method == "group" else source.digests([])
    groups = np.unique(groups, return_inverse=True)[1]
    np.maximum.at(of_groups := np.full(source.count, -1), groups, parts)
    return np.where(of_groups[groups] > TRAIN, of_groups[groups], joined)


def _notes(names: Sequence[str], settings: DataSettings, has_labels: Array) -> list[str]:
    labelled = {name for each in settings.labels.values() for name in each}
    gone = sorted({*labelled, *settings.excluded} - set(names))
    given, out = (len(set(names).intersection(each)) for each in (labelled, settings.excluded))
    changes = {"labels": given, "excludes": out}
    notes = [f"The project {verb} {counted(n, 'image')}." for verb, n in changes.items() if n]
    if lacking := np.count_nonzero(~has_labels):
        notes.append(f"Left out {counted(int(lacking), 'image')} without a label.")
    if gone:
        notes.append(Caution(f"The project has labels for files that are gone: {listed(gone, 3)}."))
    return notes


def _with_column(old: Table, column: str, texts: list[str]) -> Table:
    cells = {name: old.cells(name) for name in old.columns} | {column: Cells(Labels.of(texts))}
    own = {name: cells.pop(name) for name in old.columns if name not in old.added}
    table = Table(old.path, own, old.reading, cells)
    table.syntaxes |= {name: each for name, each in old.syntaxes.items() if name in own}
    table.notes = old.notes
    return table
