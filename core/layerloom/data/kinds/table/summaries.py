"""What the preview shows of a table: its first rows, and how each column is distributed."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from layerloom.data.dataset import ColumnReading
from layerloom.data.kinds.table.numbers import some_numbers
from layerloom.runtime.base.errors import counted, listed
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.source import Array

PREVIEW_COLUMNS = 200
_PREVIEW_ROWS, _PREVIEW_CELLS = 100, 10_000
_BARS = 16
_MISSING = "missing"


def first_rows(table: Table) -> list[list[str]]:
    rows = _shown_rows(table)
    columns = (table.cells(name).texts_in(rows) for name in table.columns)
    return list(map(list, zip(*columns, strict=True)))


def summarised(table: Table, readings: list[ColumnReading]) -> list[ColumnReading]:
    return [
        _summarised(table, each) if index < PREVIEW_COLUMNS or each.is_target else each
        for index, each in enumerate(readings)
    ]


def _shown_rows(table: Table) -> Array:
    return np.arange(min(table.count, _PREVIEW_ROWS, max(8, _PREVIEW_CELLS // len(table.columns))))


def _summarised(table: Table, reading: ColumnReading) -> ColumnReading:
    name = reading.name
    if reading.role == "number":
        values = table.numbers(name).values
        low, high = np.nanmin(values), np.nanmax(values)
        bars, summary = _histogram(some_numbers(table, name)), f"{low:.6g} to {high:.6g}"
    elif reading.role == "date":
        seconds = table.dates(name)
        seconds = seconds[~np.isnan(seconds)]
        ends = np.array([seconds.min(), seconds.max()]).astype("M8[s]").astype("M8[D]")
        bars, summary = _histogram(seconds), f"{ends[0]} to {ends[1]}"
    elif reading.role == "ignore":
        return reading
    else:
        labels = table.labels(name)
        counts = np.bincount(labels.codes + 1)[1:]
        is_category = reading.role in ("category", "embedded")
        bars = tuple(np.sort(counts)[::-1][:_BARS].tolist()) if is_category else ()
        summary = counted(len(labels.values), "different value")
    return replace(
        reading,
        bars=bars,
        summary=summary,
        spelling=_spelling(table, reading),
        meanings=_meanings(table, reading),
    )


def _meanings(table: Table, reading: ColumnReading) -> tuple[str, ...]:
    name, rows = reading.name, _shown_rows(table)
    cells = [each.strip() for each in table.cells(name).texts_in(rows)]
    if reading.role == "number":
        meant = list(map(_number_meant, cells, table.numbers(name).values[rows].tolist()))
    elif reading.role == "date":
        meant = list(map(_date_meant, cells, table.dates(name)[rows].tolist()))
    elif reading.role in ("category", "embedded"):
        labels = table.labels(name)
        meant = [labels.values[code] if code >= 0 else _MISSING for code in labels.codes[rows]]
    else:
        return ()
    return tuple(
        "" if cell in ("", each) else each for cell, each in zip(cells, meant, strict=True)
    )


def _number_meant(cell: str, value: float) -> str:
    if math.isnan(value):
        return _MISSING
    with suppress(ValueError):
        if math.isclose(float(cell), value, rel_tol=1e-6):
            return cell
    return f"{value:.10g}"


def _date_meant(cell: str, seconds: float) -> str:
    if math.isnan(seconds):
        return _MISSING
    day = str(np.datetime64(round(seconds), "s").astype("M8[D]"))
    return cell if cell.startswith(day) or day.startswith(cell) else day


def _spelling(table: Table, reading: ColumnReading) -> str:
    syntax, parts = table.syntax(reading.name), []
    if reading.role == "number" and syntax.duration in ("hours", "minutes"):
        parts.append(f"Durations in seconds, where 45:30 starts with {syntax.duration}")
    elif reading.role == "number":
        parts.append(f"Numbers with a decimal {'comma' if syntax.decimal == ',' else 'point'}")
        parts += [f"without {listed(syntax.strip)}"] if syntax.strip else []
    elif reading.role == "date":
        order = {True: " with the day first", False: " with the month first", None: ""}
        parts += [f"Dates{order[syntax.day_first]}", f"short years from {syntax.century}"]
    elif reading.role in ("category", "embedded", "labels"):
        parts.append(f"Labels parted by {syntax.separator!r}" if syntax.separator else "One label")
        parts.append("case and leading zeros are ignored" if syntax.merges else "spelled exactly")
        renamed = [f"{old!r} as {new!r}" for old, new in syntax.renames.items() if old != new]
        parts += [f"reading {', '.join(renamed)}"] if renamed else []
    parts += [f"{listed(syntax.missing, 5)} means missing"] if syntax.missing else []
    return "; ".join(parts) + "." if parts else ""


def _histogram(values: Array) -> tuple[int, ...]:
    places = (values.astype(float) - values.min()) / (float(values.max()) - values.min() or 1)
    return tuple(np.bincount((places * (_BARS - 0.001)).astype(int), minlength=_BARS).tolist())
