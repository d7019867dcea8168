"""HDF5 through h5py. Nothing outside the file is followed, and nothing is unpickled."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ....base.errors import UserError
from ....model.source import Array
from .containers import briefly_named, unread
from .isolated import load_isolated

_MOST_COMPRESSION, _SMALL = 5000, 2**26  # times; bytes


def load(path: Path) -> dict[str, Array]:
    return load_isolated(_load, path, "an HDF5 file")


def members(group: h5py.Group) -> Iterator[tuple[str, h5py.Group | h5py.Dataset | Array]]:
    """A link is not followed. If it leads to a place in the file, that is read under its name."""
    for name in group:
        if isinstance(group.get(name, getlink=True), h5py.HardLink):
            yield name, group[name]
        else:
            yield name, unread("a link")


def values_of(dataset: h5py.Dataset) -> Array:
    if dataset.is_virtual or dataset.external:
        return unread("values that are kept elsewhere")
    if not dataset.shape:
        return unread("a single value")
    if dataset.nbytes > max(_SMALL, dataset.id.get_storage_size() * _MOST_COMPRESSION):
        return unread("values that were never written")
    return np.asarray(dataset[()])


def _load(path: Path) -> dict[str, Array]:
    with h5py.File(path, "r", locking=False) as file:
        return briefly_named(dict(_in_group(path, file, "", {file.id})))


def _in_group(
    path: Path, group: h5py.Group, start: str, seen: set[object]
) -> Iterator[tuple[str, Array]]:
    if "pandas_type" in group.attrs:
        raise UserError(
            f"{path} is a store of pandas, which pickles its names or texts. Pickles are not read, "
            "because they can run code. Save the table with to_parquet or to_csv."
        )
    for name, member in members(group):
        if isinstance(member, np.ndarray):
            yield start + name, member
        elif member.id in seen:
            yield start + name, unread("a link")
        elif isinstance(member, h5py.Group):
            seen.add(member.id)
            yield from _in_group(path, member, f"{start}{name}/", seen)
        elif isinstance(member, h5py.Dataset):
            seen.add(member.id)
            values = values_of(member)
            pairs = _fields(start + name, values, member.dtype)
            yield from pairs if values.ndim else [(start + name, values)]


def _fields(name: str, values: Array, kind: Any) -> Iterator[tuple[str, Array]]:
    """`kind` is the file's type, which knows the names of an enumeration."""
    if kind.names:
        for field in kind.names:
            yield from _fields(f"{name}/{field}", values[field], kind[field].base)
    elif names := h5py.check_enum_dtype(kind):
        labels = {code: label for label, code in names.items()}
        yield name, np.array([labels.get(e, str(e)) for e in values.flat]).reshape(values.shape)
    elif h5py.check_string_dtype(kind):
        yield name, np.array(list(map(_text, values.flat)), str).reshape(values.shape)
    else:
        yield name, values


def _text(raw: bytes) -> str:
    """Whatever encoding a file states, programs write UTF-8 or their own."""
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("latin-1")
