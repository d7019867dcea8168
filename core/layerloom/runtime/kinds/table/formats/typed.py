"""Cells from arrays, for formats that know their columns' types."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....model.reading import Syntax
from ....model.source import Array, Labels
from ..cells import Cells


def cells_of(values: Array) -> Cells:
    if values.dtype.kind == "S":
        values = np.char.decode(values, errors="replace")
    if values.dtype.kind not in "biuf":
        return Cells.of(values.astype(str).tolist())
    numbers = values.astype(np.result_type(values.dtype, np.float32), copy=False)
    return Cells(Labels([], np.broadcast_to(-1, len(values))), numbers)


def joined(parts: Sequence[Cells]) -> Cells:
    """One below the other."""
    starts = np.cumsum([0, *(len(each.text.values) for each in parts)])
    names = [name for each in parts for name in each.text.values]
    codes = [
        np.where(e.text.codes < 0, -1, e.text.codes + n)
        for e, n in zip(parts, starts, strict=False)
    ]
    text = Labels(names, np.concatenate(codes)).renamed(names)
    if declared := [each.declared for each in parts if each.declared]:
        both = Syntax(
            value_labels={c: label for e in declared[::-1] for c, label in e.value_labels.items()},
            missing_ranges=max((each.missing_ranges for each in declared), key=len),
        )
        plain = joined([Cells(each.text, each.values, each.mark) for each in parts])
        return replace(plain, codes=joined([e.codes or e for e in parts]), declared=both)
    if all(each.values is None for each in parts):
        return Cells(text)
    values = [np.full(len(e.text.codes), np.nan) if e.values is None else e.values for e in parts]
    return Cells(text, np.concatenate(values), max(each.mark for each in parts))
