"""What MATLAB and HDF5 files have in common: arrays within structs, cells and groups."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ....model.source import Array
from ..table import PART_NAMES

MOST_DENSE = 2**28  # values of a sparse matrix, once it is written out
OBJECT = "a MATLAB object, such as a table; use writetable, cellstr or table2array"
_PARTS = "|".join(sorted(PART_NAMES, key=len, reverse=True))
_GLUED = re.compile(
    rf"([XYxy]|.*[a-z](?=[A-Z]))((?i:{_PARTS}))|((?i:{_PARTS}))([xy]|[A-Z](?:[a-z].*)?)"
)


def unread(reason: str) -> Array:
    """It stands in for what cannot be an array, so that this can be listed."""
    return np.array((reason,), [("unread", f"U{len(reason)}")])


def as_vector(values: Array) -> Array:
    """MATLAB has no arrays with fewer than two axes."""
    return values.ravel() if values.ndim == 2 and 1 in values.shape else values


def of_cells(cells: Sequence[Array], shape: tuple[int, ...]) -> Array:
    """Texts and numbers, or a list of arrays of one size. An empty cell is missing."""
    if not (filled := [each for each in cells if each.size]):
        return unread("empty")
    first, is_text = filled[0], any(each.dtype.kind == "U" for each in filled)
    if any(each.shape != first.shape or not each.ndim for each in filled):
        return unread("cells that differ in size, or hold structs or objects")
    if first.size > 1 and max(shape) < len(cells):
        return unread("a grid of arrays")
    missing = np.full(first.shape, "" if is_text else np.nan)
    stacked = np.stack([each if each.size else missing for each in cells])
    return stacked if first.size > 1 else as_vector(stacked.reshape(shape))


def briefly_named(arrays: dict[str, Array]) -> dict[str, Array]:
    """data/y becomes y, unless that hides a part or another y; XTrain becomes X_Train."""
    uses = Counter(name.rpartition("/")[2] for name in arrays)
    named = {}
    for name, values in arrays.items():
        *groups, last = name.split("/")
        if uses[last] == 1 and not any(each.lower() in PART_NAMES for each in groups):
            glued = _GLUED.fullmatch(last)
            parted = "_".join(filter(None, glued.groups())) if glued else last
            name = last if parted in uses else parted
        if values.ndim and values.dtype.kind not in "biufU":
            values = unread("neither real numbers nor text")
        named[name] = values if values.size else unread("empty")
    return dict(sorted(named.items(), key=lambda pair: _part_of(pair[0])))


def _part_of(name: str) -> int:
    """HDF5 lists test before train."""
    return max(PART_NAMES.get(word, 0) for word in re.split(r"[\W_]+", name.lower()))
