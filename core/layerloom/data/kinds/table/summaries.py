"""What the preview shows of a table: its first rows, and how each column is distributed."""

from dataclasses import replace

import numpy as np

from layerloom.data.dataset import ColumnReading
from layerloom.data.kinds.table.roles import some_numbers
from layerloom.runtime.base.errors import counted
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.kinds.text.tokens import PlainText
from layerloom.runtime.model.source import Array, Source

PREVIEW_COLUMNS = 200
_PREVIEW_ROWS, _PREVIEW_CELLS, _PREVIEW_CHARACTERS = 100, 10_000, 4000
_BARS = 16


def first_rows(source: Source) -> list[list[str]]:
    """The start of a plain text is one cell."""
    if isinstance(source, Table):
        return source.head(min(_PREVIEW_ROWS, max(8, _PREVIEW_CELLS // len(source.columns))))
    return [[source.text[:_PREVIEW_CHARACTERS]]] if isinstance(source, PlainText) else []


def summarised(table: Table, readings: list[ColumnReading]) -> list[ColumnReading]:
    return [
        _summarised(table, each) if index < PREVIEW_COLUMNS or each.is_target else each
        for index, each in enumerate(readings)
    ]


def _summarised(table: Table, reading: ColumnReading) -> ColumnReading:
    name = reading.name
    if reading.role == "number":
        values = table.numbers(name).values
        low, high = np.nanmin(values), np.nanmax(values)
        bars, summary = _histogram(some_numbers(table, name)), f"{low:.6g} to {high:.6g}"
    elif reading.role == "date":
        seconds = table.dates(name).seconds
        seconds = seconds[~np.isnan(seconds)]
        ends = np.array([seconds.min(), seconds.max()]).astype("M8[s]").astype("M8[D]")
        bars, summary = _histogram(seconds), f"{ends[0]} to {ends[1]}"
    elif reading.role == "ignore":
        return reading
    else:
        labels = table.labels(name)
        counts = np.bincount(labels.codes + 1)[1:]
        is_category = reading.role in ("category", "embedded")
        bars = tuple(np.sort(counts)[::-1][: _BARS * is_category].tolist())
        summary = counted(len(labels.values), "different value")
    return replace(reading, bars=bars, summary=summary)


def _histogram(values: Array) -> tuple[int, ...]:
    places = (values.astype(float) - values.min()) / (float(values.max()) - values.min() or 1)
    return tuple(np.bincount((places * (_BARS - 0.001)).astype(int), minlength=_BARS).tolist())
