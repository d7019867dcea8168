"""Which samples train, validate and test, and the order in which they are visited."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .cells import label_key
from .source import TEST, TRAIN, VALIDATION, Array, Labels, Source


class Splits(NamedTuple):
    train: Array
    validation: Array
    test: Array


@dataclass(frozen=True)
class Targets:
    """The columns to predict. With a `window`, samples are stretches of rows, split in order."""

    classes: list[str]
    numbers: list[str]
    window: int = 0
    horizon: int = 0
    stride: int = 1

    @property
    def columns(self) -> list[str]:
        return self.classes + self.numbers


def split_source(
    source: Source, targets: Targets, *, validation: float, test: float, seed: int
) -> Splits:
    """Split the samples that have every target, keeping any part that the data itself defines."""
    if targets.window:
        return _split_in_order(source, targets, validation, test)
    parts = np.full(source.count, TRAIN) if source.parts is None else source.parts.copy()
    strata = np.zeros(source.count, np.int64)
    for column in reversed(targets.classes):
        labels = source.labels(column)
        strata = labels.recoded(Labels.of(map(label_key, labels.values)).codes.tolist())
        parts[strata < 0] = -1
    for column in targets.numbers:
        parts[np.isnan(source.numbers(column).values)] = -1
    pool = np.flatnonzero(parts == TRAIN)
    spare = _spare_rows(pool, strata[pool], seed)
    for part, share in ((TEST, test), (VALIDATION, validation)):
        if share and not (parts == part).any():
            count = max(1, round(share * len(pool)))
            parts[spare[:count]] = part
            spare = spare[count:]
    return Splits(*(np.flatnonzero(parts == part) for part in (TRAIN, VALIDATION, TEST)))


def _split_in_order(source: Source, targets: Targets, validation: float, test: float) -> Splits:
    """The past trains and the future tests. No target value is in two parts."""
    count = max(0, (source.count - targets.window - targets.horizon) // targets.stride + 1)
    ahead = np.arange(count)[:, None] + targets.window + np.arange(targets.horizon)
    complete = np.ones(count, bool)
    for column in targets.numbers:
        complete &= ~np.isnan(source.numbers(column).values[ahead]).any(axis=1)
    first_test = count - round(test * count)
    first_validation = first_test - round(validation * count)
    gap = targets.horizon - 1
    ends = (0, first_validation), (first_validation + gap, first_test), (first_test + gap, count)
    return Splits(*(start + np.flatnonzero(complete[start:end]) for start, end in ends))


def _spare_rows(rows: Array, strata: Array, seed: int) -> Array:
    """Shuffled so that any stretch holds the classes in proportion, less one row of each class."""
    shuffle = np.random.default_rng(seed).permutation(len(rows))
    grouped = shuffle[np.argsort(strata[shuffle], kind="stable")]
    _, starts, sizes = np.unique(strata[grouped], return_index=True, return_counts=True)
    rank = np.arange(len(rows)) - np.repeat(starts, sizes)
    order = np.argsort(-(rank + 0.5) / np.repeat(sizes, sizes), kind="stable")
    spare: Array = rows[grouped[order[rank[order] > 0]]]
    return spare


def epoch_order(rows: Array, seed: int, epoch: int) -> Array:
    return np.random.default_rng([seed, epoch]).permutation(rows)


def batch_sizes(count: int, size: int) -> list[int]:
    sizes = [size] * (count // size)
    if count % size == 1 and sizes:
        sizes[-1] += 1  # Batch norm cannot train on a batch of one.
    elif count % size:
        sizes.append(count % size)
    return sizes
