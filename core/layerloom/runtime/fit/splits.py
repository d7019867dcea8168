"""Which samples train, validate and test, and the order in which they are visited."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..kinds.series.windows import Series
from ..model.source import TEST, TRAIN, VALIDATION, Array, Source


class Splits(NamedTuple):
    train: Array
    validation: Array
    test: Array


@dataclass(frozen=True)
class Targets:
    """What to predict and how to split. With a `window`, a sample is a stretch of rows."""

    classes: list[str]
    numbers: list[str]
    window: int = 0
    horizon: int = 0
    stride: int = 1
    method: str = "stratified"  # or random, time or group
    by: list[str] = field(default_factory=list)  # the columns that give the time or the group
    keeps_parts: bool = True  # whether a part that the data itself defines stands

    @property
    def columns(self) -> list[str]:
        return self.classes + self.numbers


def split_source(
    source: Source,
    targets: Targets,
    *,
    validation: float,
    test: float,
    seed: int,
    folds: int | str = "off",
    fold: int = 1,
) -> Splits:
    """Split the samples that have every target. With `folds`, one fold is the test part."""
    if targets.window:
        return _split_in_order(source, targets, validation, test)
    in_folds = isinstance(folds, int) and targets.method != "time"
    keeps = source.parts is not None and targets.keeps_parts and not in_folds
    parts = (
        np.full(source.count, TRAIN) if source.parts is None or not keeps else source.parts.copy()
    )
    strata = np.zeros(source.count, np.int64)
    for column in reversed(targets.classes):
        strata = source.labels(column).merged_codes()
        parts[strata < 0] = -1
    for column in targets.numbers:
        parts[np.isnan(source.numbers(column).values)] = -1
    parts[list(source.lost)] = -1
    pool = np.flatnonzero(parts == TRAIN)
    units, order, spare = _units(source, targets, pool, strata[pool], seed)
    sizes, of_units = np.bincount(units), np.full(len(order), TRAIN)
    if in_folds:
        middles = sizes[order].cumsum() - sizes[order] / 2
        of_units[order[middles * int(folds) // len(pool) == fold - 1]] = TEST
    for part, share in ((TEST, test * (not in_folds)), (VALIDATION, validation)):
        free = order[spare[order] & (of_units[order] == TRAIN)]
        if share and len(free) and not (parts == part).any():
            count = 1 + np.abs(sizes[free].cumsum() - round(share * len(pool))).argmin()
            of_units[free[: min(count, np.count_nonzero(of_units == TRAIN) - 1)]] = part
    parts[pool] = of_units[units]
    return Splits(*(np.flatnonzero(parts == part) for part in (TRAIN, VALIDATION, TEST)))


def _units(
    source: Source, targets: Targets, pool: Array, strata: Array, seed: int
) -> tuple[Array, Array, Array]:
    """What stays together: each sample's unit, the order to hold units out, and which may be."""
    units = np.arange(len(pool))
    if targets.method == "time":
        if targets.by:
            # A sample without a time counts as the earliest, so it trains.
            moments = np.nan_to_num(source.moments(targets.by[0]), nan=-np.inf)
            _, units = np.unique(moments[pool], return_inverse=True)
        order = np.arange(units.max(initial=-1) + 1)[::-1]
        return units, order, order[::-1] > 0
    groups = source.groups(targets.by) if targets.method == "group" else source.pools
    if groups is not None:
        _, firsts, units = np.unique(groups[pool], return_index=True, return_inverse=True)
        is_pure = (strata[firsts][units] == strata).all()
        strata = strata[firsts] * is_pure
    return units, *_interleaved(strata * (targets.method != "random"), seed)


def _split_in_order(source: Source, targets: Targets, validation: float, test: float) -> Splits:
    """The past trains and the future tests. No target value is in two parts."""
    if isinstance(source, Series):
        samples, firsts, lasts = source.with_targets(targets.numbers, targets.horizon)
    else:
        count = (source.count - targets.window - targets.horizon) // targets.stride + 1
        samples = firsts = lasts = np.arange(count)
    first_test = len(samples) - round(test * len(samples))
    places = [0, first_test - round(validation * len(samples)), first_test, len(samples)]
    cuts = np.append(np.sort(firsts), np.inf)[places]
    return Splits(*(samples[(firsts >= start) & (lasts < end)] for start, end in pairwise(cuts)))


def _interleaved(strata: Array, seed: int) -> tuple[Array, Array]:
    """Shuffled so that any stretch holds the classes in proportion; one of each is not spare."""
    shuffle = np.random.default_rng(seed).permutation(len(strata))
    grouped = shuffle[np.argsort(strata[shuffle], kind="stable")]
    _, starts, sizes = np.unique(strata[grouped], return_index=True, return_counts=True)
    rank = np.arange(len(strata)) - np.repeat(starts, sizes)
    spare = np.ones(len(strata), bool)
    spare[grouped[starts]] = False
    return grouped[np.argsort(-(rank + 0.5) / np.repeat(sizes, sizes), kind="stable")], spare


def epoch_order(rows: Array, seed: int, epoch: int) -> Array:
    return np.random.default_rng([seed, epoch]).permutation(rows)


def batch_sizes(count: int, size: int) -> list[int]:
    sizes = [size] * (count // size)
    if count % size == 1 and sizes:
        sizes[-1] += 1  # Batch norm cannot train on a batch of one.
    elif count % size:
        sizes.append(count % size)
    return sizes
