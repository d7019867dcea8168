"""Columns of a prediction that come from its input."""

import re

import numpy as np

from layerloom.data.kinds.base import all_kinds
from layerloom.runtime.kinds.table.encoders import Column, parted
from layerloom.runtime.kinds.table.spelling import places
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.encoding import Encoding
from layerloom.runtime.model.source import Array, Source

OUTSIDE = "outside_training"
_ANSWERS = re.compile(r"(prediction|deviation|lower|upper|reconstruction_error)(_.*)?|p_.*")


def can_keep_columns(encoding: Encoding) -> bool:
    kind = all_kinds().get(encoding.reading.kind)
    return bool(kind and kind.answers_rows)


def keep_columns(source: Source) -> None:
    """The input's own cells, as they were written."""
    table = source.table
    for name in (each for each in table.columns if each not in table.added):
        cells = table.cells(name).written.texts()
        if source.keys.get(name) != cells:
            is_taken = source.keys.get(name) or _ANSWERS.fullmatch(name) or name == OUTSIDE
            source.keys[f"input {name}" if is_taken else name] = cells


def flag_outside(source: Source, encoding: Encoding) -> None:
    """For each row of a table, the columns with a value that training had nothing like."""
    columns = [each for encoder in encoding.inputs for each in getattr(encoder, "columns", [])]
    if not columns:
        return
    names: list[list[str]] = [[] for _ in range(source.count)]
    for column in columns:
        for row in np.flatnonzero(_is_outside(source.table, column)):
            names[row].append(column.name)
    source.keys[OUTSIDE] = ["; ".join(each) for each in names]


def _is_outside(table: Table, column: Column) -> Array:
    if column.ends:
        values = table.numbers(column.name).values
        return np.asarray((values < column.ends[0]) | (values > column.ends[1]))
    if column.categories is None:
        return np.zeros(0, bool)
    labels, syntax = table.labels(column.name), table.syntax(column.name)
    cells = [parted(cell, syntax.separator) for cell in labels.values]
    every = list(dict.fromkeys(label for cell in cells for label in cell))
    known = dict(zip(every, places(every, column.categories, syntax.merges), strict=True))
    return labels.spread([any(known[label] < 0 for label in cell) for cell in cells], False)
