"""Which samples train, validate and test, and the order in which they are visited."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .cells import label_key
from .source import TEST, TRAIN, VALIDATION, Array, Labels, Source


class Splits(NamedTuple):
    train: Array
    validation: Array
    test: Array


def split_source(
    source: Source,
    class_targets: Sequence[str],
    number_targets: Sequence[str],
    *,
    validation: float,
    test: float,
    seed: int,
) -> Splits:
    """Split the rows that have every target, keeping any part that the data itself defines."""
    parts = np.full(source.count, TRAIN) if source.parts is None else source.parts.copy()
    strata = np.zeros(source.count, np.int64)
    for column in reversed(class_targets):
        labels = source.labels(column)
        strata = labels.recoded(Labels.of(map(label_key, labels.values)).codes.tolist())
        parts[strata < 0] = -1
    for column in number_targets:
        parts[np.isnan(source.numbers(column).values)] = -1
    pool = np.flatnonzero(parts == TRAIN)
    spare = _spare_rows(pool, strata[pool], seed)
    for part, share in ((TEST, test), (VALIDATION, validation)):
        if share and not (parts == part).any():
            count = max(1, round(share * len(pool)))
            parts[spare[:count]] = part
            spare = spare[count:]
    return Splits(*(np.flatnonzero(parts == part) for part in (TRAIN, VALIDATION, TEST)))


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
