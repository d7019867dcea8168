"""Samples with equal inputs. On both sides of a split, they would reward learning by heart."""

import math
from itertools import islice

import numpy as np

from layerloom.data.advice.notes import Guess, Question, answer
from layerloom.data.dataset import ColumnReading
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.base.errors import Caution, counted, listed
from layerloom.runtime.fit.splits import Splits
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.encoding import Targets
from layerloom.runtime.model.source import Array, Source

_FEWEST_DISTINCT = 12  # With fewer, holding one out would leave a whole case unlearned.
_LARGEST_SHARE = 0.25  # of the samples, for one set of copies
_BEYOND_CHANCE = 4  # times the equal pairs that independent columns would give
_MOST_LEFT_OUT = 3  # columns, one at a time
_MOST_STAMPS, _ROWS_TRIED = 2, 5000
_AGREEING = 0.95  # the share of restamped copies whose target is the same too
_TOLERATED = 0.05  # of the data's own test samples. Published sets have a few.


def find_copies(
    source: Source, inputs: list[ColumnReading], splits: Splits, settings: DataSettings
) -> Array | None:
    """A number for each sample, equal for copies; None if chance explains any there are."""
    names = [each.name for each in inputs]
    is_table = source is source.table
    # A few columns of measurements are enough to show that there are none.
    for columns in (names[:4], names) if is_table and names[4:] else (names,):
        digests = source.digests(columns)
        if np.diff(np.sort(digests)).all():
            return None
    left_out = np.setdiff1d(np.arange(source.count), np.concatenate(splits), assume_unique=True)
    digests[left_out] = np.arange(len(left_out))
    _, firsts, numbers, sizes = np.unique(digests, True, True, True)
    if settings.copies == "auto":
        if not can_stay_together(sizes):
            return None
        if is_table and _may_be_chance(source.table.take(firsts), inputs, sizes):
            return None
    return numbers if sizes.max() > 1 else None


def can_stay_together(sizes: Array) -> bool:
    """Whether sets of so many samples can each be held out whole."""
    return len(sizes) >= _FEWEST_DISTINCT and sizes.max() <= max(2, _LARGEST_SHARE * sizes.sum())


def find_restamped(
    table: Table, readings: list[ColumnReading], splits: Splits, settings: DataSettings
) -> tuple[list[ColumnReading], Array | None]:
    """Rows that were entered again under a new date or serial number, and what they agree in."""
    inputs = [each for each in readings if each.is_input]
    stamps = list(islice((each for each in inputs if _is_stamp(table, each)), _MOST_STAMPS + 1))
    others = [each for each in inputs if each not in stamps]
    targets = [each.name for each in readings if each.is_target]
    if not (0 < len(stamps) <= _MOST_STAMPS and others and targets):
        return inputs, None
    if (copies := find_copies(table, others, splits, settings.replace(copies="auto"))) is None:
        return inputs, None
    # Rows that only share some traits differ in their targets, too.
    firsts, answers = np.unique(copies, return_index=True)[1][copies], table.digests(targets)
    agree = (answers == answers[firsts])[firsts != np.arange(table.count)]
    return (others, copies) if agree.mean() > _AGREEING else (inputs, None)


def _is_stamp(table: Table, column: ColumnReading) -> bool:
    if column.role != "number":
        return column.role == "date"
    return bool(np.diff(np.sort(table.numbers(column.name).values[:_ROWS_TRIED])).all())


def copy_notes(
    source: Source, copies: Array, targets: Targets, splits: Splits, settings: DataSettings
) -> list[str]:
    notes: list[str] = []
    firsts = np.unique(copies, return_index=True)[1][copies]
    repeated = np.flatnonzero(firsts != np.arange(len(copies)))
    held_out = np.concatenate(splits[1:])
    crossing = held_out[np.isin(copies[held_out], copies[splits.train])]
    if not len(crossing) and targets.copies is not None:
        text = (
            f"Copies of another's inputs: {len(repeated):,} of {source.count:,} samples, such "
            f"as {_named(source, repeated)}. They stay in one part of the split."
        )
        notes.append(Guess(text, answer("They are different cases", "copies=apart")))
    elif len(crossing):
        text = (
            f"Copies of training samples flatter the scores: {len(crossing):,} among the "
            f"{len(held_out):,} held out, such as {_named(source, crossing)}."
        )
        anew = answer("Split anew, with copies together", "split_by=stratified", "copies=together")
        if settings.copies == "auto" and len(crossing) > _TOLERATED * len(held_out):
            keep = answer("Keep this split", "copies=apart")
            notes.append(Question(f"{text} Split anew?", anew, keep, blocks=True))
        else:
            notes.append(Guess(text, anew))
    for name in targets.classes:
        codes = source.table.labels(name).codes
        differing = np.flatnonzero((codes != codes[firsts]) & (codes >= 0) & (codes[firsts] >= 0))
        if len(differing):
            pair = _named(source, np.array([firsts[differing[0]], differing[0]]))
            text = f"A conflict: {counted(len(differing), 'sample')} with the inputs of another but"
            notes.append(Caution(f"{text} a different {name!r}, such as {pair}."))
    return notes


def _named(source: Source, samples: Array) -> str:
    if names := source.names:
        return listed([names[each] for each in samples[:3]])
    rows = source.table.file_rows[samples[:3]] + 1
    return f"{'rows' if len(rows) > 1 else 'row'} {', '.join(map(str, rows))}"


def _may_be_chance(distinct: Table, inputs: list[ColumnReading], sizes: Array) -> bool:
    """As where the columns take only a few values. `sizes` counts each distinct row's samples."""
    chances, pairs = {}, _pairs(sizes)  # for each column, that two rows agree in it
    for each in inputs:
        counts = np.unique(distinct.digests([each.name]), return_counts=True)[1]
        if each.role in ("category", "embedded") and len(counts) == distinct.count:
            return True  # The other columns only describe its values.
        least = 0 if each.role == "text" else 1 / len(counts)
        if each.role == "number" and len(counts) > 2:
            values = np.unique(distinct.numbers(each.name).values)
            least = min(least, np.nanmin(np.diff(values)) / (3 * np.nanstd(values)))
        chances[each.name] = max(least, _pairs(counts) / _pairs(np.array([distinct.count])))
    expected = math.prod(chances.values()) * _pairs(sizes.sum(keepdims=True))
    # Columns go together, so rows that differ in only one show what chance does in that one.
    for name in sorted(chances, key=chances.__getitem__)[: min(_MOST_LEFT_OUT, len(chances) - 1)]:
        others = np.unique(
            distinct.digests([e for e in chances if e != name]), return_inverse=True
        )[1]
        near = _pairs(np.bincount(others, sizes)) - pairs
        expected = max(expected, near * min(chances[name], 0.5) / (1 - min(chances[name], 0.5)))
    return pairs <= _BEYOND_CHANCE * expected + (1 if expected > 0.05 else 0)


def _pairs(sizes: Array) -> float:
    return float((sizes * (sizes - 1.0)).sum() / 2)
