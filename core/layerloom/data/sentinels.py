"""Numbers such as -9999 that probably mark a gap."""

import re

import numpy as np

from layerloom.data.dataset import ColumnReading, Remedy
from layerloom.project.data_settings import FileOptions
from layerloom.runtime.errors import listed
from layerloom.runtime.tables import Table

_SENTINEL = re.compile(r"-?9{3,}(\.9+)?|-99(\.9+)?|-32768|-?32767|65535")
_MOST_ROWS = 50_000


def find_sentinels(
    table: Table, readings: list[ColumnReading], options: FileOptions
) -> dict[str, Remedy | None]:
    """They could be measurements, so the user decides."""
    found: dict[str, list[str]] = {}
    for name in (each.name for each in readings if each.role == "number"):
        values = table.numbers(name).values[:: 1 + table.count // _MOST_ROWS].copy()
        for end in (np.fmin.reduce(values), np.fmax.reduce(values)):
            if not _SENTINEL.fullmatch(mark := f"{end:.7g}"):
                continue
            others = values[(values != end) & ~np.isnan(values)]
            if len(others) and np.abs(others - end).min() > np.ptp(others):
                found.setdefault(mark, []).append(name)
    flaws: dict[str, Remedy | None] = {}
    for mark, names in found.items():
        marked = options.replace(missing=f"{options.missing} {mark}".strip())
        flaws[
            f"{mark} lies far from the other values of {listed(names, 3)}, and is read as a "
            f"number. If it marks a gap, set file.missing={mark}."
        ] = Remedy("Read it as missing", {"file": marked})
    return flaws
