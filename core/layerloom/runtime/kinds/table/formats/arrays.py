"""Named arrays, as a table, recordings or images. Nothing in them is unpickled."""

import re
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from ....base.errors import UserError, listed
from ....base.files_read import record
from ....base.folders import ending_in, list_files
from ....model.source import Array
from ..cells import Cells
from ..reader import SUFFIXES, TableReader
from ..table import MAX_COLUMNS, PART_NAMES, Table
from .typed import cells_of

ARRAY_SUFFIXES = tuple(suffix for suffix, name in SUFFIXES.items() if name == "arrays")
AXES = {3: ("NCT", "NTC", "CTN", "TCN", "CNT", "TNC", "NHW"), 4: ("NHWC", "NCHW")}
RECORDING = "recording"
TARGET_NAMES = ("y", "label", "labels", "target", "targets", "class", "classes", "arr_1")
_MOST_FILES = 8


def arrays_at(path: Path) -> dict[str, Array]:
    """Those of a file, or of a folder such as X.npy and y.npy; otherwise none."""
    if not path.is_dir():
        return load_arrays(path) if path.suffix.lower() in ARRAY_SUFFIXES else {}
    names = ending_in(list_files(path), ARRAY_SUFFIXES)
    if len(names) > 1 and (names[_MOST_FILES:] or not any(n.lower()[0] in "xy" for n in names)):
        return {}
    return {name: values for file in names for name, values in load_arrays(path / file).items()}


def load_arrays(path: Path) -> dict[str, Array]:
    record(path)
    try:
        loaded = np.load(path)
        if isinstance(loaded, np.ndarray):
            return {path.stem: loaded}
        with loaded:
            return dict(loaded)
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        if "Object arrays" in str(error):
            raise UserError(
                f"{path} holds Python objects, which are not read because they can run code. Save "
                "arrays of numbers or of strings."
            ) from error
        raise UserError(f"{path} is damaged, or is not a NumPy file.") from error


def read(path: Path, reader: TableReader) -> Table:
    table, pixels = arranged(path, reader.arrays(path), reader)
    if pixels is not None:
        raise UserError(f"The model reads a table, but {path} holds images.")
    return table


def arranged(
    path: Path, found: Mapping[str, Array], reader: TableReader
) -> tuple[Table, Array | None]:
    """The table and, if the largest array holds images, those as N×C×H×W."""
    arrays, parts = _joined_parts(path, {name: each for name, each in found.items() if each.ndim})
    if not arrays or not all(each.size for each in arrays.values()):
        raise UserError(f"{path} is empty.")
    name = max(
        arrays, key=lambda n: (n.lower() not in TARGET_NAMES, arrays[n].ndim, arrays[n].size)
    )
    main, axes, notes = arrays.pop(name), "", []
    if main.ndim > 4 or main.dtype.kind == "c":
        raise UserError(f"{path}: {name!r} must be real numbers with at most 4 axes.")
    if main.ndim > 2:
        if (axes := reader.axes(main, list(arrays.values()))) not in AXES[main.ndim]:
            raise UserError(f"{path}: its axes can be {listed(AXES[main.ndim])}, not {axes!r}.")
        notes.append(f"The axes of {name!r}, {'×'.join(map(str, main.shape))}, are {axes}.")
        main = main.transpose(
            [axes.index(a) for a in ("NTC" if "T" in axes else "NCHW") if a in axes]
        )
    columns = {} if axes else _columns(path, name, main, plain=main.ndim == 2)
    for other, values in arrays.items():
        if len(values) == len(main) and values.ndim < 3:
            columns |= _columns(path, other, _decoded(values), plain=False)
        else:
            notes.append(f"The array {other!r} is ignored: it is not one row for each sample.")
    added = {} if parts is None else {"split": cells_of(parts)}
    if axes:
        added = {RECORDING if "T" in axes else "number": cells_of(np.arange(len(main)) + 1)} | added
    if "T" in axes:
        rows = np.repeat(np.arange(len(main)), main.shape[1])
        columns, added = ({n: c.take(rows) for n, c in each.items()} for each in (columns, added))
        columns = channels_of(main.reshape(-1, main.shape[2]), "TC") | columns
    table = Table(path, columns, replace(reader.reading, axes=axes), added)
    table.notes, table.recording_column = notes, RECORDING if "T" in axes else ""
    return table, (main if main.ndim == 4 else main[:, None]) if "H" in axes else None


def channels_of(recording: Array, axes: str) -> dict[str, Cells]:
    """Time is the longer axis, unless `axes` gives the order of C and T."""
    values = recording.reshape(len(recording), -1)
    told = "C" in axes and "T" in axes
    time_first = axes.index("T") < axes.index("C") if told else len(values) >= values.shape[1]
    channels = np.ascontiguousarray(values.T if time_first else values)
    return {f"channel {number}": cells_of(each) for number, each in enumerate(channels, 1)}


def _joined_parts(path: Path, arrays: dict[str, Array]) -> tuple[dict[str, Array], Array | None]:
    """x_train and x_test as one array x, with the part of each row."""
    grouped: dict[str, dict[str, Array]] = {}
    whole = []
    for name, values in arrays.items():
        words = re.split(r"[\W_]+", name)
        if part := next((word for word in words if word.lower() in PART_NAMES), None):
            stem = "_".join(word for word in words if word != part) or "x"
            grouped.setdefault(stem, {})[part.lower()] = values
        else:
            whole.append(name)
    # An array such as test_indices beside a whole X is no part of it.
    if not grouped or max(arrays, key=lambda name: arrays[name].size) in whole:
        return arrays, None
    main = max(grouped.values(), key=len)
    for stem, parts in grouped.items():
        shapes = {each.shape[1:] for each in parts.values()}
        if {p: len(v) for p, v in parts.items()} != {p: len(v) for p, v in main.items()} or len(
            shapes
        ) > 1:
            raise UserError(f"{path}: the parts of {stem!r} do not match {listed(list(main))}.")
    joined = {stem: np.concatenate([parts[p] for p in main]) for stem, parts in grouped.items()}
    return joined, np.repeat(list(main), list(map(len, main.values())))


def _decoded(values: Array) -> Array:
    is_one_hot = values.ndim == 2 and values.shape[1] > 1 and values.dtype.kind in "biuf"
    if is_one_hot and np.isin(values, (0, 1)).all() and (values.sum(axis=1) == 1).all():
        return np.asarray(values.argmax(axis=1))
    return values


def _columns(path: Path, name: str, values: Array, *, plain: bool) -> dict[str, Cells]:
    if values.dtype.names:
        return {field: cells_of(values[field]) for field in values.dtype.names}
    if values.size == len(values) and not plain:
        return {name: cells_of(values.ravel())}
    if values.shape[1] > MAX_COLUMNS:
        raise UserError(f"{path} has {values.shape[1]:,} columns; the limit is {MAX_COLUMNS:,}.")
    stem, columns = "column" if plain else name, np.ascontiguousarray(values.T)
    return {f"{stem} {number}": cells_of(each) for number, each in enumerate(columns, 1)}
