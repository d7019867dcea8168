"""Data in memory goes through a file, so that one reader serves it and files alike."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas
from numpy.typing import ArrayLike

from layerloom.runtime.base.errors import UserError, counted, listed
from layerloom.runtime.kinds.table.formats import database
from layerloom.runtime.model.encoding import Encoding

Place = str | os.PathLike[str]
Source: TypeAlias = Place | pandas.DataFrame | Mapping[str, ArrayLike] | ArrayLike


def as_file(source: Source, folder: Path, encoding: Encoding | None = None) -> Path:
    """Unless it is a path already, it is written into `folder`. `encoding` is a trained model's."""
    if isinstance(source, str | os.PathLike):
        return Path(source)
    if isinstance(source, pandas.Series):
        source = source.to_frame()
    if isinstance(source, Mapping) and all(np.ndim(each) < 2 for each in source.values()):
        source = _frame_of(source)
    if not isinstance(source, pandas.DataFrame | Mapping):
        values = np.asarray(source, object if isinstance(source, list) else None)
        if values.ndim > 2 or (encoding and encoding.reading.array):
            source = {(encoding and encoding.reading.array) or "x": source}
        else:
            source = pandas.DataFrame(np.atleast_1d(values)).infer_objects()
    if isinstance(source, pandas.DataFrame):
        return _table_file(source, folder / "data.parquet", encoding)
    arrays: dict[str, Any] = {name: _plain(each) for name, each in source.items()}
    np.savez(path := folder / "data.npz", **arrays)
    return path


def _frame_of(columns: Mapping[str, Any]) -> pandas.DataFrame:
    """Single values make one row."""
    lengths = {name: np.size(each) for name, each in columns.items()}
    if len(set(lengths.values())) > 1:
        raise UserError(f"The columns differ in length: {lengths}.")
    is_row = not any(map(np.ndim, columns.values()))
    return pandas.DataFrame([columns] if is_row else dict(columns))


def _plain(values: Any) -> Any:
    array = np.asarray(values)
    return array.astype(str) if array.dtype == object else array


def _table_file(frame: pandas.DataFrame, path: Path, encoding: Encoding | None) -> Path:
    """Parquet, in which no decimal mark or row of totals can be mistaken."""
    if frame.empty:
        raise UserError("The data has no rows or no columns.")
    if list(frame.columns) == list(range(frame.shape[1])):
        frame = frame.set_axis(_names_by_place(frame.shape[1], encoding), axis=1)
    index = frame.index
    if (any(index.names) or isinstance(index, pandas.DatetimeIndex)) and not any(
        name in frame.columns for name in index.names
    ):
        frame = frame.reset_index(names=[name or "date" for name in index.names])
    names = [" ".join(map(str, e)) if isinstance(e, tuple) else str(e) for e in frame.columns]
    if len({name.casefold() for name in names}) < len(names):
        raise UserError(f"Two columns have one name, among {listed(names)}.")
    columns = {name: _typed(frame.iloc[:, place]) for place, name in enumerate(names)}
    with database.connect() as opened:
        opened.from_df(pandas.DataFrame(columns, copy=False)).write_parquet(str(path))
    return path


def _typed(column: pandas.Series) -> pandas.Series:
    """Numbers stay numbers, and all else is spelled as in a CSV file."""
    column = column.reset_index(drop=True)
    if column.dtype.kind in "iuf":
        return column.astype("float32") if column.dtype == np.float16 else column
    return column.astype(str).astype(object).where(column.notna(), None)


def _names_by_place(count: int, encoding: Encoding | None) -> Sequence[str]:
    """Columns without names are the training file's, its inputs', or only those in use."""
    if not encoding:
        return [f"column {number + 1}" for number in range(count)]
    stored = encoding.reading.in_file
    read = {name for each in encoding.inputs for name in each.column_names()}
    used = [name for name in stored if name in read]
    for names in (used, [n for n, each in stored.items() if not each.is_target], list(stored)):
        if len(names) == count:
            return names
    raise UserError(
        f"The data has {counted(count, 'column')} without names, and the model reads "
        f"{len(used):,}: {listed(used)}."
    )
