"""A table whose rows are to be generated: which columns can be, and how precise its numbers are."""

from dataclasses import replace

import numpy as np

from layerloom.data.dataset import ColumnReading
from layerloom.data.kinds.table.fitting import MAX_CATEGORIES
from layerloom.data.kinds.table.numbers import some_numbers
from layerloom.runtime.kinds.table.encoders import Column, ColumnsEncoder
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.encoding import Encoder

_MOST_DECIMALS = 6


def generated_columns(table: Table, readings: list[ColumnReading]) -> list[ColumnReading]:
    """A generator gives one list of numbers, so a category is 0 or 1 for each of its values."""

    def generated(reading: ColumnReading) -> ColumnReading:
        if reading.is_target or reading.role not in ("embedded", "text"):
            return reading
        if reading.role == "embedded" and len(table.labels(reading.name).values) <= MAX_CATEGORIES:
            return replace(reading, role="category")
        reason = "it has too many different values to be generated"
        return replace(reading, role="ignore", reason=reason)

    return list(map(generated, readings))


def with_decimals(table: Table, encoder: Encoder) -> Encoder:
    """So that whole numbers are generated as whole numbers."""

    def fitted(column: Column) -> Column:
        if not column.ends:
            return column
        known = some_numbers(table, column.name)
        enough = (
            n for n in range(_MOST_DECIMALS + 1) if np.allclose(known.round(n), known, 1e-12, 0)
        )
        return replace(column, decimals=next(enough, None))

    if not isinstance(encoder, ColumnsEncoder):
        return encoder
    return replace(encoder, columns=list(map(fitted, encoder.columns)))
