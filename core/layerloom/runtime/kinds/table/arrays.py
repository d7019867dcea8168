"""NumPy files, as a table, recordings or images. Nothing in them is unpickled."""

import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ...base.errors import UserError, listed
from ...base.files_read import record
from ...model.choices import AXES, Choices
from ...model.source import PART_NAMES, Array
from ..image.sources import ImageArray
from .cells import Stored
from .subjects import INDIVIDUALS
from .table import MAX_COLUMNS, Table

ARRAY_SUFFIXES = (".npy", ".npz")
RECORDING = "recording"
_TARGET_NAMES = ("y", "label", "labels", "target", "targets", "class", "classes", "arr_1")
_GROUPS = re.compile(rf"(?i)groups|group_?ids?|({INDIVIDUALS})(s|_?ids?)?")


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


def open_arrays(path: Path, found: Mapping[str, Array], choices: Choices) -> Table | ImageArray:
    arrays, parts = _joined_parts(path, {name: each for name, each in found.items() if each.ndim})
    if not arrays or not all(each.size for each in arrays.values()):
        raise UserError(f"{path} is empty.")
    name = max(
        arrays, key=lambda n: (n.lower() not in _TARGET_NAMES, arrays[n].ndim, arrays[n].size)
    )
    main, axes = arrays[name], ""
    if main.ndim > 4 or main.dtype.kind == "c":
        raise UserError(f"{path}: {name!r} must be real numbers with at most 4 axes.")
    if main.ndim > 2:
        others = [each for other, each in arrays.items() if other != name]
        axes = _axes(path, main, others, choices.axes)
        order = "NTC" if "T" in axes else "NCHW".replace("C", "C" * ("C" in axes))
        main = main.transpose([axes.index(axis) for axis in order])
    columns = _columns(path, name, main, plain=main.ndim == 2) if main.ndim < 3 else {}
    targets, notes = [], []
    for other, values in arrays.items():
        if other != name and len(values) == len(main) and values.ndim < 3:
            added = _columns(path, other, _decoded(values), plain=False)
            columns |= added
            targets += list(added) * (other.lower() in _TARGET_NAMES)
        elif other != name:
            notes.append(f"The array {other!r} is ignored: it is not one row for each sample.")
    extra = {} if parts is None else {"split": Stored.of_array(parts)}
    if axes:
        notes.append(f"The axes of {name!r}, {'×'.join(map(str, arrays[name].shape))}, are {axes}.")
    if "T" in axes:
        rows = np.repeat(np.arange(len(main)), main.shape[1])
        about = {RECORDING: Stored(np.arange(1.0, len(main) + 1)), **columns, **extra}
        channels = channels_of(main.reshape(-1, main.shape[2]), "TC")
        table = Table(path, channels | {n: c.take(rows) for n, c in about.items()}, notes)
        table.recording_column = RECORDING
    elif axes and not columns:
        return _images(path, main, None, axes)
    else:
        table = Table(path, columns | extra, notes)
    table.axes, table.usual_targets = axes, targets
    table.group_column = next(filter(_GROUPS.fullmatch, columns), "")
    table.added = [RECORDING] * ("T" in axes) + list(extra)
    return _images(path, main, table, axes) if "H" in axes else table


def channels_of(recording: Array, axes: str) -> dict[str, Stored]:
    """Time is the longer axis, unless `axes` gives the order of C and T."""
    values = recording.reshape(len(recording), -1)
    told = "C" in axes and "T" in axes
    time_first = axes.index("T") < axes.index("C") if told else len(values) >= values.shape[1]
    channels = np.ascontiguousarray(values.T if time_first else values)
    return {f"channel {number}": Stored.of_array(each) for number, each in enumerate(channels, 1)}


def _images(path: Path, pixels: Array, table: Table | None, axes: str) -> ImageArray:
    if (
        pixels.dtype.kind in "iu"
        and pixels.dtype != np.uint16
        and 0 <= pixels.min() <= pixels.max() < 256
    ):
        pixels = pixels.astype(np.uint8)
    images = ImageArray(path, pixels if pixels.ndim == 4 else pixels[:, None], table)
    images.axes = axes
    return images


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


def _axes(path: Path, main: Array, others: list[Array], chosen: str) -> str:
    if chosen:
        if chosen not in AXES[main.ndim]:
            raise UserError(f"{path}: its axes can be {listed(AXES[main.ndim])}, not {chosen!r}.")
        return chosen
    if main.ndim == 4:
        return "NCHW" if main.shape[1] < main.shape[3] else "NHWC"
    counts = [len(each) for each in others if len(each) in main.shape]
    samples = main.shape.index(counts[0]) if counts else 0
    first, second = (size for axis, size in enumerate(main.shape) if axis != samples)
    if not samples and min(first, second) >= 8 and (first == second or main.dtype == np.uint8):
        return "NHW"
    rest = "CT" if first <= second else "TC"
    return f"{rest[:samples]}N{rest[samples:]}"


def _decoded(values: Array) -> Array:
    is_one_hot = values.ndim == 2 and values.shape[1] > 1 and values.dtype.kind in "biuf"
    if is_one_hot and np.isin(values, (0, 1)).all() and (values.sum(axis=1) == 1).all():
        return np.asarray(values.argmax(axis=1))
    return values


def _columns(path: Path, name: str, values: Array, *, plain: bool) -> dict[str, Stored]:
    if values.dtype.names:
        return {field: Stored.of_array(values[field]) for field in values.dtype.names}
    if values.size == len(values) and not plain:
        return {name: Stored.of_array(values.ravel())}
    if values.shape[1] > MAX_COLUMNS:
        raise UserError(f"{path} has {values.shape[1]:,} columns; the limit is {MAX_COLUMNS:,}.")
    stem, columns = "column" if plain else name, np.ascontiguousarray(values.T)
    return {f"{stem} {number}": Stored.of_array(each) for number, each in enumerate(columns, 1)}
