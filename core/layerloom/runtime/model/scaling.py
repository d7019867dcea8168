"""The second stage of preprocessing: the shift and scale that the model holds as buffers."""

from collections.abc import Iterator

import numpy as np

from .batching import Fields, batching_for
from .encoding import Encoding
from .signature import Signature
from .source import Array

_CHUNK_VALUES = 250_000
_MOST_VALUES = 100_000_000  # Evenly spaced samples stand for a larger set.


def fit_scaling(signature: Signature, encoding: Encoding, fields: Fields, rows: Array) -> Fields:
    """The value of each buffer, by name, measured on `rows` for each channel or column."""
    buffers, batching = {}, batching_for(signature, fields)
    for terminal in signature.terminals:
        values = fields[terminal.field]
        measured = batching.rows_of(terminal.field, rows)
        if terminal.class_weights:
            counts = np.bincount(values[measured].ravel() + 1, None, len(terminal.classes) + 1)[1:]
            weights = counts.sum() / np.count_nonzero(counts) / counts.clip(1)
            buffers[terminal.class_weights] = weights.astype(np.float32)
        if terminal.scaling == "none":
            continue
        measure = _mean_and_deviation if terminal.scaling == "standard" else _minimum_and_range
        values = values.transpose(0, 2, 1) if terminal.layout == "steps" else values
        every = 1 + len(measured) * values[0].size // _MOST_VALUES
        shift, scale = measure(values, measured[::every])
        scale[scale <= 1e-7 * np.abs(shift)] = 1  # a constant column
        flags = encoding.fields[terminal.field].one_hot()
        shift[flags], scale[flags] = 0, 1  # Standardised, a rare category would be a huge value.
        for name, value in zip(terminal.buffers, (shift, scale), strict=True):
            buffers[name] = value.astype(np.float32).reshape(terminal.buffer_shape)
    return buffers


def chunks(values: Array, rows: Array) -> Iterator[Array]:
    """The rows a few at a time, so that no copy of a large data set is made."""
    step = max(1, _CHUNK_VALUES // values[0].size)
    for start in range(0, len(rows), step):
        yield values[rows[start : start + step]]


def _by_channel(values: Array, rows: Array) -> Iterator[Array]:
    for chunk in chunks(values, rows):
        yield np.moveaxis(chunk, 1, 0).reshape(values.shape[1], -1)


def _mean_and_deviation(values: Array, rows: Array) -> tuple[Array, Array]:
    # Sums about a pivot keep their precision when the spread is small beside the mean.
    pivot = np.nan_to_num(next(_by_channel(values, rows)).mean(axis=1, dtype=np.float64))
    total, squares, count = np.zeros((3, len(pivot)))
    for chunk in _by_channel(values, rows):
        centred = chunk - pivot[:, None]
        if np.isnan(centred.sum()):  # targets that are missing
            count -= np.isnan(centred).sum(axis=1)
            centred = np.nan_to_num(centred)
        total += centred.sum(axis=1)
        squares += np.einsum("ij,ij->i", centred, centred)
        count += chunk.shape[1]
    count = count.clip(1)
    return pivot + total / count, np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))


def _minimum_and_range(values: Array, rows: Array) -> tuple[Array, Array]:
    ends = [end.reduce(c, axis=1) for c in _by_channel(values, rows) for end in (np.fmin, np.fmax)]
    low, high = (end.reduce(np.array(ends, float)) for end in (np.fmin, np.fmax))
    return low, high - low
