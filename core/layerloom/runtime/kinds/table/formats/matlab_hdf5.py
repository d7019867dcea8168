"""MATLAB files of version 7.3, which are HDF5 with the axes reversed."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from ....model.source import Array
from .containers import MOST_DENSE, OBJECT, as_vector, briefly_named, of_cells, unread
from .hdf5 import members, values_of
from .isolated import load_isolated


def load(path: Path) -> dict[str, Array]:
    return load_isolated(_load, path, "a MATLAB file")


def _load(path: Path) -> dict[str, Array]:
    with h5py.File(path, "r", locking=False) as file:
        return briefly_named(dict(_in_struct(file, "")))


def _in_struct(group: h5py.Group, start: str) -> Iterator[tuple[str, Array]]:
    for name, member in members(group):
        if name.startswith("#"):  # what cells and objects refer to
            continue
        if isinstance(member, h5py.Group) and _class_of(member) == "struct":
            yield from _in_struct(member, f"{start}{name}/")
        else:
            yield start + name, member if isinstance(member, np.ndarray) else _array(member)


def _class_of(member: h5py.Group | h5py.Dataset) -> str:
    return str(np.asarray(member.attrs.get("MATLAB_class", "")).astype(str))


def _array(member: h5py.Group | h5py.Dataset) -> Array:
    if "MATLAB_sparse" in member.attrs:
        return _dense(member)
    if "MATLAB_object_decode" in member.attrs or isinstance(member, h5py.Group):
        return unread(OBJECT)
    if "MATLAB_empty" in member.attrs:
        return np.empty(0)
    if not (values := values_of(member).T).ndim:
        return values
    if h5py.check_ref_dtype(member.dtype):
        return of_cells([_array(member.file[each]) for each in values.ravel()], values.shape)
    if _class_of(member) == "char":
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in values])
    return as_vector(values)


def _dense(group: h5py.Group) -> Array:
    """It is stored by column: where each one starts, and then the rows and the values."""
    parts = {n: values_of(e) for n, e in members(group) if isinstance(e, h5py.Dataset)}
    counts: Array = np.diff(parts["jc"].astype(np.int64))
    if (rows := int(group.attrs["MATLAB_sparse"])) * len(counts) > MOST_DENSE:
        return unread("a sparse matrix too large to write out")
    values = parts.get("data", np.zeros(0))
    if counts.sum() > len(values):
        raise ValueError("a sparse matrix lacks some of its values")
    columns = np.repeat(np.arange(len(counts)), counts)
    dense = np.zeros((rows, len(counts)), values.dtype)
    dense[parts.get("ir", columns)[: len(columns)], columns] = values[: len(columns)]
    return as_vector(dense)
