"""MATLAB files up to version 7, through SciPy."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import io, sparse

from ....model.source import Array
from .containers import MOST_DENSE, OBJECT, as_vector, briefly_named, of_cells, unread
from .isolated import load_isolated


def load(path: Path) -> dict[str, Array]:
    return load_isolated(_load, path, "a MATLAB file")


def _load(path: Path) -> dict[str, Array]:
    variables = [pair for pair in io.loadmat(path).items() if not pair[0].startswith("__")]
    return briefly_named(dict(pair for each in variables for pair in _arrays(*each)))


def _arrays(name: str, value: Any) -> Iterator[tuple[str, Array]]:
    fields = value.dtype.names if type(value) is np.ndarray else None
    if not fields:
        yield name, _array(value)
    for field in fields or ():
        # A struct array is a table, with a cell in each field for each row.
        yield from _arrays(
            f"{name}/{field}", value[field].item() if value.size == 1 else value[field]
        )


def _array(value: Any) -> Array:
    if sparse.issparse(value):
        if value.shape[0] * value.shape[1] > MOST_DENSE:
            return unread("a sparse matrix too large to write out")
        value.tocsc().check_format()
        value = value.toarray()
    if type(value) is not np.ndarray:
        return unread(OBJECT)
    if value.dtype.names:
        return unread("a struct within a cell")
    if value.dtype != object:
        return as_vector(value)
    return of_cells(list(map(_array, value.ravel())), value.shape)
