"""Named arrays, as a table, recordings or images. Nothing in them is unpickled."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ....base.errors import UserError, counted, listed
from ....base.files_read import record
from ....base.folders import ending_in, list_files
from ....model.source import Array
from ..cells import Cells
from ..reader import SUFFIXES, TableReader
from ..table import MAX_COLUMNS, PART_NAMES, Table
from .folders import parts_among, tables_among
from .typed import cells_of

ARRAY_SUFFIXES = tuple(suffix for suffix, name in SUFFIXES.items() if name == "arrays")
NUMPY_SUFFIXES = (".npy", ".npz")
AXES = {
    2: ("NC", "CN"),
    3: ("NCT", "NTC", "CTN", "TCN", "CNT", "TNC", "NHW", "HWN"),
    4: ("NHWC", "NCHW", "HWCN"),
}
RECORDING = "recording"
TARGET_NAMES = ("y", "label", "labels", "target", "targets", "class", "classes", "arr_1")
_MOST_FILES, _MOST_LISTED = 8, 8
_HDF5_IN_MATLAB = (b"\x00\x02IM", b"\x02\x00MI")  # how the header of version 7.3 ends

Arrays = dict[str, Array]  # One without axes is a single value, or says why it was not read.


def arrays_at(path: Path, reader: TableReader) -> Arrays:
    """Those of a file, or of a folder such as X.npy and y.npy; otherwise none."""
    if not path.is_dir():
        return _loaded(path, reader) if path.suffix.lower() in ARRAY_SUFFIXES else {}
    files = list_files(path)
    if not (names := ending_in(files, NUMPY_SUFFIXES)):
        # Beside images or a table, such a file is more likely a model or some notes.
        names = ending_in(files, ARRAY_SUFFIXES)
        names = names if len(files) - len(names) < 3 and not tables_among(files) else []
    parts = {} if ending_in(names, NUMPY_SUFFIXES) else parts_among(names)
    if len(parts) == len(names):
        return {
            f"{name}_{part}" if part not in name.lower() else name: values
            for part, file in parts.items()
            for name, values in _loaded(path / file, reader).items()
        }
    if len(names) > 1 and (names[_MOST_FILES:] or not any(n.lower()[0] in "xy" for n in names)):
        return {}
    pairs = [pair for file in names for pair in _loaded(path / file, reader).items()]
    return dict(pairs) if len(dict(pairs)) == len(pairs) else {}


def _loaded(path: Path, reader: TableReader) -> Arrays:
    if path.suffix.lower() in NUMPY_SUFFIXES:
        return load_arrays(path)
    record(path)
    name = "hdf5"
    if path.suffix.lower() == ".mat":
        with path.open("rb") as file:
            name = "matlab_hdf5" if file.read(128).endswith(_HDF5_IN_MATLAB) else "matlab"
    if not (arrays := reader.format(name, path).load(path)):
        raise UserError(f"{path} is empty.")
    return dict(arrays)


def load_arrays(path: Path) -> dict[str, Array]:
    record(path)
    try:
        loaded = np.load(path)
        if isinstance(loaded, np.ndarray):
            return {path.stem: loaded}
        with loaded:
            return dict(loaded)
    except (MemoryError, FileNotFoundError, PermissionError):
        raise
    except Exception as error:  # NumPy, zipfile, zlib and tokenize each have their own.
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
    """The table and, if the samples are images, those as N×C×H×W."""
    by_part, in_no_part = _parts({n: each for n, each in found.items() if each.ndim})
    unused = dict.fromkeys(in_no_part, "in none of the parts") | unread_among(found)
    if not (first := next(iter(by_part.values()))):
        raise UserError(" ".join([f"{path} holds no arrays of samples.", *unused_notes(unused)]))
    name, notes = reader.array(path, first, candidates(first))
    main, others = first[name], {n: each for n, each in first.items() if n != name}
    if not main.size:
        raise UserError(f"{path} is empty.")
    if main.ndim > 4 or main.dtype.kind == "c" or (main.ndim > 2 and main.dtype.kind in "SUV"):
        raise UserError(f"{path}: {name!r} must be real numbers with at most 4 axes.")
    # MATLAB drops the axis of a single sample, if it is the last.
    is_single = reader.reading.axes.endswith("N") and len(reader.reading.axes) == main.ndim + 1
    axes = reader.axes(main[..., None] if is_single else main, others)
    if axes and axes not in (possible := AXES.get(main.ndim + is_single, ())):
        raise UserError(f"{path}: the axes of {name!r} can be {listed(possible)}, not {axes!r}.")
    if axes:
        notes.append(f"The axes of {name!r}, {'×'.join(map(str, main.shape))}, are {axes}.")
    arrays, parts = _joined(
        path, {p: _by_sample(e, name, axes, reader) for p, e in by_part.items()}
    )
    unused |= {n: "not one row for each sample" for n in first if n not in arrays}
    notes += unused_notes(unused)
    main, axes = arrays.pop(name), axes if len(axes) > 2 else ""
    columns = {} if axes else _columns(path, name, main, plain=main.ndim == 2)
    for other, values in arrays.items():
        columns |= _columns(path, other, _decoded(values), plain=False)
    added = {} if parts is None else {"split": cells_of(parts)}
    if axes:
        added = {RECORDING if "T" in axes else "number": cells_of(np.arange(len(main)) + 1)} | added
    if "T" in axes:
        rows = np.repeat(np.arange(len(main)), main.shape[1])
        columns, added = ({n: c.take(rows) for n, c in each.items()} for each in (columns, added))
        columns = channels_of(main.reshape(-1, main.shape[2]), "TC") | columns
    table = Table(path, columns, replace(reader.reading, axes=axes), added)
    table.notes += notes
    table.recording_column = RECORDING if "T" in axes else ""
    return table, (main if main.ndim == 4 else main[:, None]) if "H" in axes else None


def read_recording(path: Path, reader: TableReader) -> Table:
    """One of a folder's many files. If it has a single array, that holds the channels."""
    arrays = _loaded(path, reader)
    names = [name for name, each in arrays.items() if each.size > 1 or path.suffix == ".npy"]
    if len(names) != 1:
        return read(path, reader)
    table = Table(path, channels_of(arrays.pop(names[0]), reader.reading.axes), reader.reading)
    table.notes += unused_notes(dict.fromkeys(arrays, "a single value") | unread_among(arrays))
    return table


def channels_of(recording: Array, axes: str) -> dict[str, Cells]:
    """Time is the longer axis, unless `axes` gives the order of C and T."""
    values = recording.reshape(len(recording), -1)
    told = "C" in axes and "T" in axes
    time_first = axes.index("T") < axes.index("C") if told else len(values) >= values.shape[1]
    channels = np.ascontiguousarray(values.T if time_first else values)
    return {f"channel {number}": cells_of(each) for number, each in enumerate(channels, 1)}


def candidates(arrays: Arrays) -> list[str]:
    """Those that could hold the samples, the likeliest first, without those that go with one."""
    ranks = {n: (not is_target(n), each.ndim, each.size) for n, each in arrays.items()}
    first, *rest = sorted(arrays, key=ranks.__getitem__, reverse=True)
    found = [first]
    for name in rest:
        values, sizes = arrays[name], {size for each in found for size in arrays[each].shape}
        # A vector as long as another's axis describes that axis, as times and wavelengths do.
        goes_along = values.ndim < 3 and len(values) in sizes
        if not (goes_along or is_target(name) or values.size < 2 or values.dtype.kind in "SU"):
            found.append(name)
    return found


def is_target(name: str) -> bool:
    return name.lower() in TARGET_NAMES


def unread_among(arrays: Mapping[str, Array]) -> dict[str, str]:
    return {
        name: str(each["unread"]) if each.dtype.names == ("unread",) else "a single value"
        for name, each in arrays.items()
        if not each.ndim
    }


def unused_notes(reasons: Mapping[str, str]) -> list[str]:
    by_reason = {r: [n for n, each in reasons.items() if each == r] for r in reasons.values()}
    return [
        f"{counted(len(names), 'array')} ignored ({reason}): {listed(names, _MOST_LISTED)}."
        for reason, names in by_reason.items()
    ]


def _by_sample(arrays: Arrays, name: str, axes: str, reader: TableReader) -> Arrays:
    """The main array and those with a value or a row for each sample, with the samples first."""
    if (main := arrays.get(name)) is None:
        return {}
    if axes:
        order = "NTC" if "T" in axes else "NCHW"
        main = main[..., None] if main.ndim < len(axes) else main
        main = main.transpose([axes.index(each) for each in order if each in axes])
    elif main.ndim == 1 and reader.reading.array == name and "column 2" in reader.reading.columns:
        main = main[None]  # one row of a matrix
    fitting = {name: main}
    for other, values in arrays.items():
        is_last = values.ndim == 2 and axes.endswith("N") and values.shape[1] == len(main)
        if other != name and values.ndim < 3 and (is_last or len(values) == len(main)):
            fitting[other] = values.T if is_last else values
    return fitting


def _parts(arrays: Arrays) -> tuple[dict[str, Arrays], Sequence[str]]:
    """x_train and x_test as an array x in each of two parts; and the arrays that are in none."""
    by_part: dict[str, Arrays] = {}
    whole = []
    for name, values in arrays.items():
        words = re.split(r"[\W_]+", name)
        if part := next((word for word in words if word.lower() in PART_NAMES), None):
            stem = "_".join(word for word in words if word != part) or "x"
            by_part.setdefault(part.lower(), {})[stem] = values
        else:
            whole.append(name)
    # An array such as test_indices beside a whole X is no part of it.
    if not by_part or max(arrays, key=lambda name: arrays[name].size) in whole:
        return {"": arrays}, []
    return by_part, whole


def _joined(path: Path, by_part: dict[str, Arrays]) -> tuple[Arrays, Array | None]:
    """The parts one below the other, and the part of each row."""
    first, *_ = parts = list(by_part.values())
    if "" in by_part:
        return first, None
    for stem in {stem for part in parts for stem in part}:
        if len({part[stem].shape[1:] if stem in part else None for part in parts}) > 1:
            raise UserError(f"{path}: the parts of {stem!r} do not match {listed(list(by_part))}.")
    counts = [len(next(iter(part.values()))) for part in parts]
    joined = {stem: np.concatenate([part[stem] for part in parts]) for stem in first}
    return joined, np.repeat(list(by_part), counts)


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
