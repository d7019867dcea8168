"""Which samples train, validate and test, and the order in which they are visited."""

from typing import NamedTuple

import numpy as np

from ..model.encoding import Targets
from ..model.source import TEST, TRAIN, VALIDATION, Array, Source


class Splits(NamedTuple):
    train: Array
    validation: Array
    test: Array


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
        from .ordered_splits import split_in_order

        return Splits(*split_in_order(source, targets, validation, test))  # type: ignore[arg-type]
    table, in_folds = source.table, isinstance(folds, int) and targets.method != "time"
    parts = (
        table.parts()[1] if targets.keeps_parts and not in_folds else np.full(table.count, TRAIN)
    )
    if targets.tested and not in_folds:
        parts[np.isin(table.labels(targets.by[0]).texts(), targets.tested)] = TEST
    strata = np.zeros(table.count, np.int64)
    lacks = {column: np.isnan(table.numbers(column).values) for column in targets.numbers}
    for column in (*targets.labels, *reversed(targets.classes)):
        lacks[column] = table.labels(column).codes < 0
        strata = table.labels(column).codes if column in targets.classes else strata
    if optional := [lacks.pop(column) for column in targets.optional]:
        parts[np.all(optional, axis=0)] = -1
    for is_lacking in lacks.values():
        parts[is_lacking] = -1
    parts[list(source.lost)] = -1
    pool = np.flatnonzero(parts == TRAIN)
    units, order, spare = _units(source, targets, pool, strata[pool], seed)
    sizes, of_units = np.bincount(units), np.full(len(order), TRAIN)
    if source.families is not None:  # A large one would fill most of a held-out part by itself.
        spare &= sizes <= max(1, len(pool) * max(validation, test) / 2)
    if in_folds:
        middles = sizes[order].cumsum() - sizes[order] / 2
        of_units[order[middles * int(folds) // len(pool) == fold - 1]] = TEST
    for part, share in ((TEST, 0 if in_folds else test), (VALIDATION, validation)):
        free = order[spare[order] & (of_units[order] == TRAIN)]
        if share and targets.method != "none" and len(free) and not (parts == part).any():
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
        # Samples that were cut from one row, as the windows of a clip are, stay together.
        units = np.cumsum(np.diff(source.table.file_rows[pool], prepend=-1) != 0) - 1
        if targets.by:
            # A sample without a time counts as the earliest, so it trains.
            moments = np.nan_to_num(source.table.moments(targets.by[0]), nan=-np.inf)
            _, units = np.unique(moments[pool], return_inverse=True)
        order = np.arange(units.max(initial=-1) + 1)[::-1]
        return units, order, order[::-1] > 0
    groups, is_stratified = kept_together(source, targets), targets.method != "random"
    if groups is not None:
        _, firsts, units = np.unique(groups[pool], return_index=True, return_inverse=True)
        is_pure = (strata[firsts][units] == strata).all()
        is_stratified = is_stratified and (is_pure or targets.method != "group")
        strata = strata[firsts]
    return units, *_interleaved(strata if is_stratified else np.zeros_like(strata), seed)


def kept_together(source: Source, targets: Targets) -> Array | None:
    """A number for each sample, equal for those that are not independent of each other."""
    groups = groups_of(source, targets) if targets.method == "group" else source.pools
    groups = groups if source.families is None else source.families
    if targets.copies is None:
        return groups
    digests = source.digests(targets.copies)
    return linked(digests, digests if groups is None else groups)


def groups_of(source: Source, targets: Targets) -> Array:
    if not targets.relatives:
        return source.table.groups(targets.by)
    from .relatives import related

    return related(source.table, targets.by[0], targets.relatives)


def linked(first: Array, second: Array) -> Array:
    """Equal for samples that either numbering links, directly or through others."""
    joined = np.arange(len(first))
    sides = [np.unique(each, return_inverse=True)[1] for each in (first, second)]
    while True:
        before = joined
        for side in sides:
            np.minimum.at(least := np.full(len(side), len(side)), side, joined)
            joined = least[side]
        if ((joined := joined[joined]) == before).all():
            return joined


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
