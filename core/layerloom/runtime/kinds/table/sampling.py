"""Generated rows as a CSV file with the table's own columns."""

import csv
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import numpy as np

from ...base.errors import UserError, counted
from ...base.files import as_text, writing_csv
from ...model.encoding import Encoding
from ...model.source import Array
from .dates import PERIODS, TREND
from .encoders import Column, ColumnsEncoder, written


def write_samples(
    encoding: Encoding,
    encoder: ColumnsEncoder,
    batches: Iterable[Array],
    classes: tuple[str, list[str]] | None,
    out: Path,
) -> str:
    """`classes` is the name of the column that they were made by, and each row's class."""
    if out.is_dir() or out.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise UserError(f"Rows are written as CSV, so name a file such as {out.stem}.csv.")
    count, names = 0, iter(classes[1] if classes else ())
    with writing_csv(out) as file:
        writer = csv.writer(file)
        for values in batches:
            columns = cells_of(encoding, encoder, values)
            if classes:
                columns[classes[0]] = list(map(as_text, islice(names, len(values))))
            header = [name for name in encoding.reading.columns if name in columns]
            header += [name for name in columns if name not in header]
            if not count:
                writer.writerow(map(as_text, header))
            writer.writerows(zip(*(columns[name] for name in header), strict=True))
            count += len(values)
    return counted(count, "row")


def cells_of(encoding: Encoding, encoder: ColumnsEncoder, values: Array) -> dict[str, list[str]]:
    """What `encoder` would have made into about these values, by column."""
    widths = [len(column.feature_names()) for column in encoder.columns]
    parts, cells = np.split(values, np.cumsum(widths)[:-1], axis=1), {}
    for column, part in zip(encoder.columns, parts, strict=True):
        if column.categories is not None:
            syntax = encoding.reading.columns.get(column.name)
            found = _labels(column.categories, part, syntax.separator if syntax else "")
        else:
            found = (
                _numbers(column, part[:, 0]) if column.date_parts is None else _dates(column, part)
            )
        is_missing = part[:, -1] > 0.5 if column.flags_gaps else np.zeros(len(part), bool)
        cells[column.name] = ["" if gap else c for c, gap in zip(found, is_missing, strict=True)]
    return cells


def _labels(categories: list[str], values: Array, separator: str) -> list[str]:
    if not separator:
        return [as_text(categories[each]) for each in values.argmax(1)]
    ticked = ([categories[each] for each in np.flatnonzero(row > 0.5)] for row in values)
    return [as_text(separator.join(each)) for each in ticked]


def _numbers(column: Column, values: Array) -> list[str]:
    """Within the range of the training data, and with no more decimals than it had."""
    numbers = (values.astype(float) + column.origin).clip(*column.ends or (None, None))
    if column.decimals is None:
        return written(numbers - column.origin, column.origin)
    return [f"{each + 0:.{column.decimals}f}" for each in numbers.round(column.decimals).tolist()]


def _dates(column: Column, values: Array) -> list[str]:
    parts = column.date_parts or []
    seconds = values[:, 0].astype(float) * PERIODS["year"] if TREND in parts else column.fill
    moments = np.broadcast_to(seconds, len(values)).astype(np.int64).astype("datetime64[s]")
    return list(np.datetime_as_string(moments, "m" if "day" in parts else "D"))
