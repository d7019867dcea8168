"""A short text that changes when the samples, their classes or their split do."""

import zlib

import numpy as np

from layerloom.data.dataset import Dataset
from layerloom.runs.folder import Run

_MOST_BYTES, _CHUNK_BYTES = 2**28, 2**24  # Of a larger field, evenly spaced samples are read.


def was_trained_on(run: Run, dataset: Dataset) -> bool:
    return fingerprint(dataset) == run.report().data


def fingerprint(dataset: Dataset) -> str:
    total = zlib.crc32(ascii([each.classes for each in dataset.schema.fields]).encode())
    described = {each.name for each in dataset.schema.fields}
    names = sorted(dataset.fields, key=lambda name: (name in described, name))  # companions first
    for array in (*dataset.splits, *(dataset.fields[name] for name in names)):
        total = zlib.crc32(str(array.shape).encode(), total)
        array = getattr(array, "digests", array)  # Images of many sizes are no one array.
        read = array[:: 1 + array.nbytes // _MOST_BYTES]
        for part in np.array_split(read, 1 + read.nbytes // _CHUNK_BYTES):
            total = zlib.crc32(part.tobytes(), total)
    return f"{total:08x}"
