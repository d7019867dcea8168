"""Numbers such as -9999 that mark a gap. As measurements, they would swamp the real ones."""

import re

import numpy as np

from layerloom.data.dataset import Remedy
from layerloom.data.roles import is_named_as_identifier
from layerloom.project.data_settings import FileOptions
from layerloom.runtime.choices import NO_MARKS
from layerloom.runtime.errors import counted, listed
from layerloom.runtime.source import Array
from layerloom.runtime.tables import Table

_USUAL = re.compile(r"-?9{3,}(\.9+|\.25)?|-99(\.9+)?|-32768|-?32767|65535")
_VAST = 1e12  # as the fill values of netCDF and GIS programs are
_FEWEST_VALUES = 20  # for a column to be a measurement, and not a few codes


def mark_sentinels(table: Table) -> dict[str, list[float]]:
    """Make gaps of them. Gives each column's marks: also those that only a later file may have."""
    ends, found = {}, set()
    for name in (name for name in table.columns if name not in table.added):
        values = table.numbers(name).values
        if not is_named_as_identifier(name, table.count, is_code=True):
            while (mark := _sentinel(values, span := _ends(values))) is not None:
                found.add(float(str(mark)))  # as it is written, whatever its precision
                values = values[values != mark]
            ends[name] = span
    far = {name: [m for m in sorted(found) if _gap(m, span) > 1] for name, span in ends.items()}
    marks = {name: each for name, each in far.items() if each}
    table.mark_gaps(marks)
    return marks


def sentinel_notes(
    table: Table, marks: dict[str, list[float]], options: FileOptions
) -> dict[str, Remedy | None]:
    if not (names := [name for name in table.marked if name in marks]):
        return {}
    numbers = ", ".join(f"{each:.7g}" for each in sorted({m for n in names for m in marks[n]}))
    cells = counted(sum(table.marked[name] for name in names), "cell")
    note = (
        f"In {listed(names, 3)}, {numbers} lies far from the other values and is read as missing "
        f"({cells}). If it is a measurement, set file.missing={NO_MARKS}."
    )
    return {note: Remedy("Read it as a number", {"file": options.replace(missing=NO_MARKS)})}


def _ends(values: Array) -> tuple[float, float]:
    return np.fmin.reduce(values), np.fmax.reduce(values)


def _gap(mark: float, ends: tuple[float, float]) -> float:
    """How far the mark lies outside the range, in lengths of that range."""
    low, high = map(float, ends)
    return max(low - mark, mark - high) / (high - low) if high > low else 0


def _sentinel(values: Array, ends: tuple[float, float]) -> float | None:
    for end in ends:
        is_usual = _USUAL.fullmatch(f"{end:.7g}")
        if not (is_usual or abs(end) > _VAST or (end < 0 and end % 1 == 0)) or ends[0] == ends[1]:
            continue
        others = values[values != end]
        gap, repeats = _gap(float(end), _ends(others)), len(values) - len(others)
        if is_usual:
            least_gap = 1.0 if repeats > 1 or end < 0 else 10
        else:
            is_code = (
                end < 0 and repeats > 2 and gap > 1 and len(np.unique(others)) > _FEWEST_VALUES
            )
            least_gap = 1 if is_code else _VAST
        if gap > least_gap:
            return end
    return None
