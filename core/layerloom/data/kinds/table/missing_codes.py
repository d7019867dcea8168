"""Numbers such as -9999 that mark a gap. As measurements, they would swamp the real ones."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from layerloom.data.dataset import Remedy
from layerloom.data.kinds.table.roles import is_named_as_identifier
from layerloom.project.data_settings import FileOptions
from layerloom.runtime.base.errors import counted, listed
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.choices import NO_MARKS
from layerloom.runtime.model.source import Array

Marks = dict[str, list[float]]  # by column

_USUAL = re.compile(r"-?9{3,}(\.9+|\.25)?|-99(\.9+)?|-32768|-?32767|65535")
_VAST = 1e12  # as the fill values of netCDF and GIS programs are
_VERY_FAR = 10  # lengths of the other values' range
_FEWEST_VALUES = 20  # for a column to be a measurement, and not a few codes


@dataclass(frozen=True)
class Sentinels:
    marks: Marks = field(default_factory=dict)  # also those that only a later file may have
    doubtful: Marks = field(default_factory=dict)  # those that could well be measurements

    def sparing(self, targets: Collection[str], labels: Collection[str]) -> "Sentinels":
        """A gap in a target drops its row, even from the test. Among labels, 999 is one more."""
        marks = {
            name: [m for m in each if name not in targets or m not in self.doubtful.get(name, ())]
            for name, each in self.marks.items()
            if name not in labels
        }
        return Sentinels({name: each for name, each in marks.items() if each}, self.doubtful)


def find_sentinels(table: Table) -> Sentinels:
    ends, is_plain = {}, {}
    for name in (name for name in table.columns if name not in table.added):
        values = table.numbers(name).values
        if not is_named_as_identifier(name, table.count, is_code=True):
            while found := _sentinel(values, span := _ends(values)):
                mark, is_plain[name, _as_written(found[0])] = found
                values = values[values != mark]
            ends[name] = span
    uses, doubtful = Counter(mark for _, mark in is_plain), Marks()
    for (name, mark), plain in is_plain.items():
        if not plain and uses[mark] == 1:
            doubtful.setdefault(name, []).append(mark)
    far = {name: [m for m in sorted(uses) if _gap(m, span) > 1] for name, span in ends.items()}
    return Sentinels({name: each for name, each in far.items() if each}, doubtful)


def sentinel_notes(
    table: Table, found: Sentinels, targets: Collection[str], options: FileOptions
) -> dict[str, Remedy | None]:
    notes: dict[str, Remedy | None] = {}
    if names := [name for name in table.marked if name in found.marks]:
        numbers = ", ".join(map(_shown, sorted({m for n in names for m in found.marks[n]})))
        cells = counted(sum(table.marked[name] for name in names), "cell")
        note = (
            f"In {listed(names, 3)}, {numbers} lies far from the other values and is read as "
            f"missing ({cells}). If it is a measurement, set file.missing={NO_MARKS}."
        )
        notes[note] = Remedy("Read it as a number", {"file": options.replace(missing=NO_MARKS)})
    for name in (name for name in targets if name in found.doubtful):
        numbers = " ".join(map(_shown, found.doubtful[name]))
        typed = f"{options.missing} {numbers}".strip()
        note = (
            f"In the target {name!r}, {numbers} lies far from the other values but could be real, "
            f"so it is kept. If it marks a gap, set file.missing={typed}."
        )
        notes[note] = Remedy("Read it as missing", {"file": options.replace(missing=typed)})
    return notes


def _as_written(number: float) -> float:
    """Whatever the precision that it is stored with."""
    return float(str(number))


def _shown(number: float) -> str:
    return f"{_as_written(number):.15g}"


def _ends(values: Array) -> tuple[float, float]:
    return np.fmin.reduce(values), np.fmax.reduce(values)


def _gap(mark: float, ends: tuple[float, float]) -> float:
    """How far the mark lies outside the range, in lengths of that range."""
    low, high = map(float, ends)
    return max(low - mark, mark - high) / (high - low) if high > low else 0


def _sentinel(values: Array, ends: tuple[float, float]) -> tuple[float, bool] | None:
    """With whether it is plainly one: a lost stake of -100, or a limit of 999, need not be."""
    for end in ends:
        is_usual = _USUAL.fullmatch(_shown(end))
        if not (is_usual or abs(end) > _VAST or (end < 0 and end % 1 == 0)) or ends[0] == ends[1]:
            continue
        others = values[values != end]
        span, repeats = _ends(others), len(values) - len(others)
        if (gap := _gap(float(end), span)) <= 1:
            continue
        if gap > _VAST:
            return end, True
        if is_usual and end < 0:
            return end, end < -100 or repeats > 1 or span[0] >= 0
        if is_usual and (repeats > 1 or gap > _VERY_FAR) and not _are_prices(others):
            return end, gap > _VERY_FAR
        if end < 0 and repeats > 2 and len(np.unique(others)) > _FEWEST_VALUES:
            return end, False
    return None


def _are_prices(values: Array) -> bool:
    """Beside 49 and 199, 999 is no code."""
    distinct = np.unique(values[~np.isnan(values)][:1000])
    return sum(_shown(each).endswith("9") for each in distinct) > max(2, len(distinct) / 2)
