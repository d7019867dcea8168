"""Groups of samples that no column names outright, by the rule that was stored for them."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..kinds.table.table import Table
from ..model.source import Array


def related(table: Table, column: str, rule: Mapping[str, Any]) -> Array:
    """A number for each row, equal within a group."""
    cells = table.labels(column)
    if "pattern" in rule:
        codes = cells.renamed(part_of(each, rule["pattern"]) for each in cells.values).codes
        return np.where(codes < 0, table.count + np.arange(table.count), codes)
    if "fills_down" in rule:
        return cells.codes[np.maximum.accumulate((cells.codes >= 0) * np.arange(table.count))]
    # A stretch of rows ends where the column changes, or where the others jump.
    jumps = squared_steps(table, rule["scales"], np.arange(table.count)) > 1
    return np.append(0, np.cumsum((np.diff(cells.codes) != 0) | jumps))


def part_of(name: str, pattern: str) -> str:
    return "".join(found.groups("")) if (found := re.search(pattern, name)) else ""


def squared_steps(table: Table, scales: Mapping[str, float], rows: Array) -> Array:
    """From each of the rows to the next, with each column in units of its scale."""
    total = np.zeros(len(rows) - 1)
    for name, scale in scales.items():
        total += np.nan_to_num(np.diff(table.numbers(name).values[rows]) / scale) ** 2
    return total
