"""Whether the samples that some grouping keeps together agree in the target beyond chance."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from layerloom.data.dataset import FILE_ROLES, ColumnReading
from layerloom.runtime.fit.relatives import squared_steps
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.source import TRAIN, Array

ROWS_TRIED = 4000
FEWEST_GROUPS, _FEWEST_IN_CLASS, _LARGEST_SHARE = 8, 3, 1 / 3
_REPEATING = 0.25  # the least share of samples that are not the first of their group
_FEWEST_BY_CHANCE = 10  # pairs that would differ in the target
# How much relatives may differ in the target, as a share of how much any two samples do. An input
# that tells the target well is what users hope for, so it has to tell it almost without error.
FOR_INPUTS, FOR_OTHERS, FOR_NEXT_DAY = 0.03, 0.4, 0.05
_ERRATIC = 0.5  # the same share, for neighbouring values of a number that is only a name
_ALIKE = 0.6  # the same share, for the other inputs of one subject


@dataclass(frozen=True)
class Grouping:
    column: str
    count: int
    pairs: Array  # of rows that it keeps together
    evidence: str = ""
    rule: dict[str, Any] = field(default_factory=dict)


class Search:
    """Among some of the rows that have the target and are not held out already."""

    def __init__(self, table: Table, target: ColumnReading, numbers: list[str]) -> None:
        """`numbers` names the numeric inputs."""
        self.table, self.target, self.is_number = table, target, target.role == "number"
        name = target.name
        self.answers = table.numbers(name).values if self.is_number else keys_of(table, name)
        self.pool = np.flatnonzero(~np.isnan(self.answers) & (table.parts()[1] == TRAIN))
        count = min(len(self.pool), ROWS_TRIED)
        self.rows = np.random.default_rng(0).choice(self.pool, count, replace=False)
        self._known, self._numbers = np.sort(self.answers[self.rows]), numbers

    @cached_property
    def spreads(self) -> dict[str, float]:
        columns = {name: self.table.numbers(name).values[self.rows] for name in self._numbers}
        return {n: spread for n, e in columns.items() if (spread := float(np.nan_to_num(e).std()))}

    def difference(self, pairs: Array, *, by_rank: bool = False) -> float:
        """Of the pairs' targets, as a share of that between any two. 1 if they are too few.

        Numbers count as equal or not, unless they are compared `by_rank`.
        """
        own, chance = (
            np.diff(np.searchsorted(self._known, self.answers[each]), axis=0)[0] ** 2
            for each in (pairs, in_turn(self.rows))
        )
        if not len(chance) or (chance > 0).mean() * len(own) < _FEWEST_BY_CHANCE:
            return 1
        if not (by_rank and self.is_number):
            own, chance = own > 0, chance > 0
        return float(own.mean() / chance.mean())

    def grouping(self, column: ColumnReading, keys: Array) -> Grouping | None:
        """`keys` are those of the rows tried, and NaN for a row that is in no group."""
        order = np.argsort(keys, kind="stable")
        rows, is_same = self.rows[order], keys[order][1:] == keys[order][:-1]
        pairs = in_turn(rows)[:, is_same]
        if is_same.sum() <= _REPEATING * len(rows) ** 2 / max(1, len(self.pool)):
            return None
        starts = np.flatnonzero(np.append(True, ~is_same))
        in_classes = np.unique(self.answers[rows[starts]], return_counts=True)[1]
        can_split = (
            len(np.unique(keys[order][1:][is_same])) >= FEWEST_GROUPS
            and np.diff(starts, append=len(rows)).max() <= _LARGEST_SHARE * len(rows)
            and (self.is_number or np.median(in_classes) >= _FEWEST_IN_CLASS)
        )
        is_name = column.role in ("identifier", *FILE_ROLES) or column.name in self.table.added
        limit = FOR_INPUTS if column.is_feature else FOR_OTHERS
        tells = can_split and self.difference(pairs, by_rank=is_name) <= limit
        return Grouping(column.name, len(starts), pairs) if tells else None

    def are_related(self, found: Grouping) -> bool:
        """Whether a group's rows lie together in the file, or are alike in other inputs."""
        keys = keys_of(self.table, found.column)
        if np.count_nonzero(np.diff(keys)) < len(np.unique(keys)):
            return True
        others = {name: each for name, each in self.spreads.items() if name != found.column}
        within = squared_steps(self.table, others, found.pairs.T.ravel())[::2].mean()
        return bool(within < _ALIKE * squared_steps(self.table, others, self.rows).mean())

    def is_erratic_in(self, keys: Array) -> bool:
        """Whether neighbouring values have unrelated targets, as no amount's would."""
        firsts = self.rows[np.unique(keys, return_index=True)[1]]
        return self.difference(in_turn(firsts), by_rank=True) > _ERRATIC


def in_turn(rows: Array) -> Array:
    return np.stack([rows[:-1], rows[1:]])


def holds_amounts(table: Table, name: str) -> bool:
    return table.syntax(name).role == "number" and name not in table.added


def keys_of(table: Table, name: str, rows: Array | slice = slice(None)) -> Array:
    if holds_amounts(table, name):
        return table.numbers(name).values[rows]
    codes = table.labels(name).codes[rows]
    return np.where(codes < 0, np.nan, codes)
