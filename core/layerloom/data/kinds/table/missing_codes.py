"""Numbers such as -9999 that mean missing. As measurements, they would swamp the real ones."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from layerloom.data.advice.notes import Guess, Question, answer
from layerloom.data.dataset import ColumnReading
from layerloom.data.kinds.table.choices import NONE, column_meant, options_of
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.base.errors import counted
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.source import Array

_USUAL = re.compile(r"-?9{3,}(\.9+|\.25)?|-99(\.9+)?|-32768|-?32767|65535")
_OF_SURVEYS = re.compile(r"9+[5-9]|77+|88+")  # refused, does not know, was not asked
_VAST = 1e12  # as the fill values of netCDF and GIS programs are
_VERY_FAR = 10  # lengths of the other values' range
_FEWEST_VALUES = 20  # for a column to be a measurement, and not a few codes


def with_codes(
    table: Table, readings: list[ColumnReading], targets: list[str], settings: DataSettings
) -> list[ColumnReading]:
    """A code in a target drops its row, even from the test, so there it takes more to be sure."""
    groups = {column_meant(each, table.columns) for each in settings.split_by.columns}
    names = [
        each.name
        for each in (readings if settings.file.missing != NONE else ())
        if each.role == "number" and each.name not in groups and each.name not in table.added
    ]
    ends, is_plain = {}, {}
    for name in names:
        values = table.numbers(name).values
        while found := _code(values, span := _ends(values)):
            code, is_plain[name, _as_written(found[0])] = found
            values = values[values != code]
        ends[name] = span
    uses, notes = Counter(code for _, code in is_plain), dict[str, list[str]]()
    for name in (each for each in names if not options_of(each, table.columns, settings).missing):
        values = table.numbers(name).values
        suspect = _suspect(values, ends[name])
        # Also those that only a later file may have.
        codes = [
            each for each in sorted(uses) if _distance(each, ends[name]) > 1 or each == suspect
        ]
        unsure = [
            c
            for c in codes
            if name in targets and uses[c] == 1 and not is_plain.get((name, c), True)
        ]
        unsure += [] if suspect is None or suspect in codes else [suspect]
        unsure += [c for c in _survey_codes(values, ends[name][1]) if c not in codes + unsure]
        codes = [each for each in codes if each not in unsure]
        present = [each for each in codes if (values == values.dtype.type(each)).any()]
        if present:
            cells = counted(int(np.isin(values, np.array(codes, values.dtype)).sum()), "cell")
            text = f"{_lies_far(name, present)} and is read as missing ({cells})."
            notes[name] = [
                Guess(text, answer("It is a measurement", f"columns.{name}.missing={NONE}"))
            ]
        if unsure:
            text = f"{_lies_far(name, unsure)}. Is it real? For now it is kept."
            real, missing = (
                "|".join(map(_shown, each)) or NONE for each in (codes, codes + unsure)
            )
            answers = (
                answer(t, f"columns.{name}.missing={v}")
                for t, v in (("It is real", real), ("It means missing", missing))
            )
            notes.setdefault(name, []).append(Question(text, *answers))
        if codes:
            table.restate(name, missing=[*table.syntax(name).missing, *map(_shown, codes)])
    return [
        replace(
            each,
            notes=(*each.notes, *notes[each.name]),
            missing=int(np.isnan(table.numbers(each.name).values).sum()),
        )
        if each.name in notes
        else each
        for each in readings
    ]


def _lies_far(name: str, codes: list[float]) -> str:
    return f"In {name!r}, {' or '.join(map(_shown, codes))} lies far from the other values"


def _suspect(values: Array, ends: tuple[float, float]) -> float | None:
    """A recurring number apart from the others, though not far beside a range as wide as theirs."""
    for end in ends:
        if _USUAL.fullmatch(_shown(end)) or (end < 0 and end % 1 == 0):
            others = values[values != end]
            is_apart = (
                len(values) - len(others) > 2
                and len(others)
                and _distance(end, span := _ends(others)) > 0.1
            )
            if (
                is_apart
                and (span[0] >= 0 or _USUAL.fullmatch(_shown(end)))
                and len(np.unique(others[:5000])) > _FEWEST_VALUES
                and not _are_prices(others)
            ):
                return _as_written(end)
    return None


def _survey_codes(values: Array, high: float) -> list[float]:
    """Such as 99 on a scale of five, or 997 to 999, which are far out only as a group."""
    if not _OF_SURVEYS.fullmatch(_shown(high)):
        return []
    distinct, counts = np.unique(values[values <= high], return_counts=True)
    found = []
    for cut in range(len(distinct) - 1, 1, -1):
        if not _OF_SURVEYS.fullmatch(_shown(distinct[cut])):
            break
        is_far = _distance(distinct[cut], (distinct[0], distinct[cut - 1])) > 1
        if is_far and counts[cut:].sum() > 1 and not _are_prices(distinct[:cut]):
            found = distinct[cut:].tolist()
    return found


def _as_written(number: float) -> float:
    """Whatever the precision that it is stored with."""
    return float(str(number))


def _shown(number: float) -> str:
    return f"{_as_written(number):.15g}"


def _ends(values: Array) -> tuple[float, float]:
    return np.fmin.reduce(values), np.fmax.reduce(values)


def _distance(code: float, ends: tuple[float, float]) -> float:
    """How far the code lies outside the range, in lengths of that range."""
    low, high = map(float, ends)
    return max(low - code, code - high) / (high - low) if high > low else 0


def _code(values: Array, ends: tuple[float, float]) -> tuple[float, bool] | None:
    """With whether it is plainly one: a lost stake of -100, or a limit of 999, need not be."""
    for end in ends:
        is_usual = _USUAL.fullmatch(_shown(end))
        if not (is_usual or abs(end) > _VAST or (end < 0 and end % 1 == 0)) or ends[0] == ends[1]:
            continue
        others = values[values != end]
        span, repeats = _ends(others), len(values) - len(others)
        if (distance := _distance(float(end), span)) <= 1:
            continue
        if distance > _VAST:
            return end, True
        if is_usual and end < 0:
            return end, end < -100 or repeats > 1 or span[0] >= 0
        if is_usual and (repeats > 1 or distance > _VERY_FAR) and not _are_prices(others):
            return end, distance > _VERY_FAR
        if end < 0 and repeats > 2 and len(np.unique(others)) > _FEWEST_VALUES:
            return end, False
    return None


def _are_prices(values: Array) -> bool:
    """Beside 49 and 199, 999 is no code."""
    distinct = np.unique(values[~np.isnan(values)][:1000])
    return sum(_shown(each).endswith("9") for each in distinct) > max(2, len(distinct) / 2)
