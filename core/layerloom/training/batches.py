"""Whole batches gathered from arrays that stay on the device where they fit."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from layerloom.data.dataset import Dataset
from layerloom.runtime.model.batching import Batching
from layerloom.runtime.model.calling import Batch
from layerloom.runtime.model.signature import Signature
from layerloom.runtime.model.source import Array

Seeds = Sequence[int]

_RESIDENT_SHARE = 0.4  # of the device's free memory
_GATHER_BYTES = {"cpu": 2**20, "cuda": 2**26, "mps": 2**24}


class _Rows:
    def __init__(self, dataset: Dataset, signature: Signature, device: torch.device) -> None:
        self._signature, self._device = signature, device
        self._encoding, fields = dataset.encoding, signature.fields
        self._names = [each.name for each in signature.terminals]
        size = sum(dataset.fields[name].nbytes for name in set(fields))
        arrays = {name: dataset.fields[name] for name in set(fields)}
        # An array that cannot be written is mapped from a file, or is a view of windows.
        fits = size <= _RESIDENT_SHARE * _free_bytes(device)
        self._arrays: dict[str, Tensor | Array] = {
            name: torch.from_numpy(array if array.flags.writeable else array.copy()).to(device)
            if fits
            and isinstance(array, np.ndarray)
            and (array.flags.writeable or device.type != "cpu")
            else array
            for name, array in arrays.items()
        }
        self._sample_bytes = max(1, size // len(dataset.fields[fields[0]]))

    def each(self, rows: Array, sizes: Sequence[int], varied: Seeds = ()) -> Iterator[Batch]:
        """Consecutive batches of `rows`; augmented if `varied`."""
        batches = self._plain(rows, sizes)
        if not (varied and self._encoding.augmentation):
            return batches
        return (
            self._encoding.augmented(batch, self._signature, *varied, number)
            for number, batch in enumerate(batches)
        )

    def _plain(self, rows: Array, sizes: Sequence[int]) -> Iterator[Batch]:
        index = torch.from_numpy(rows).to(self._device)
        # One gather serves many small batches, which are then only views.
        together = max(1, _GATHER_BYTES[self._device.type] // (self._sample_bytes * sizes[0]))
        start = 0
        for first in range(0, len(sizes), together):
            group = list(sizes[first : first + together])
            span = slice(start, start := start + sum(group))
            parts = {
                name: self._gather(array, rows[span], index[span]).split(group)
                for name, array in self._arrays.items()
            }
            for tensors in zip(*(parts[field] for field in self._signature.fields), strict=True):
                yield dict(zip(self._names, tensors, strict=True))

    def _gather(self, array: Tensor | Array, rows: Array, index: Tensor) -> Tensor:
        if isinstance(array, Tensor):
            return array.index_select(0, index)
        gathered = torch.from_numpy(np.ascontiguousarray(array[rows]))
        if self._device.type == "cuda":
            return gathered.pin_memory().to(self._device, non_blocking=True)
        return gathered.to(self._device)


class _Assembled:
    """Batches that a kind of data puts together itself."""

    def __init__(self, batching: Batching, device: torch.device) -> None:
        self._batching, self._device = batching, device
        first = batching.inputs(np.zeros(1, np.int64))
        self._shared = {name: self._placed(first[name]) for name in batching.signature.shared}

    def each(self, rows: Array, sizes: Sequence[int], varied: Seeds = ()) -> Iterator[Batch]:
        for part in np.split(rows, np.cumsum(sizes)[:-1]):
            yield {
                name: self._shared[name] if name in self._shared else self._placed(array)
                for name, array in self._batching.batch(part).items()
            }

    def _placed(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self._device)


def batches_for(dataset: Dataset, batching: Batching, device: torch.device) -> _Rows | _Assembled:
    if batching.by_rows:
        return _Rows(dataset, batching.signature, device)
    return _Assembled(batching, device)


def _free_bytes(device: torch.device) -> float:
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    return torch.mps.recommended_max_memory() if device.type == "mps" else float("inf")
