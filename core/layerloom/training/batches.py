"""Whole batches gathered from arrays that stay on the device where they fit."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from layerloom.data.dataset import Dataset
from layerloom.runtime.batching import take
from layerloom.runtime.signature import Signature
from layerloom.runtime.source import Array

_RESIDENT_SHARE = 0.4  # of the device's free memory
_GATHER_BYTES = {"cpu": 2**20, "cuda": 2**26, "mps": 2**24}


class _Rows:
    def __init__(self, dataset: Dataset, fields: Sequence[str], device: torch.device) -> None:
        self._fields, self._device = fields, device
        size = sum(dataset.fields[name].nbytes for name in set(fields))
        self._home = (
            device if size <= _RESIDENT_SHARE * _free_bytes(device) else torch.device("cpu")
        )
        self._arrays = {n: torch.from_numpy(dataset.fields[n]).to(self._home) for n in set(fields)}
        self._sample_bytes = max(1, size // len(dataset.fields[fields[0]]))

    def each(self, rows: Array, sizes: Sequence[int]) -> Iterator[list[Tensor]]:
        """Consecutive batches of `rows`, one tensor for each field."""
        index = torch.from_numpy(rows).to(self._home)
        # One gather serves many small batches, which are then only views.
        together = max(1, _GATHER_BYTES[self._device.type] // (self._sample_bytes * sizes[0]))
        start = 0
        for first in range(0, len(sizes), together):
            group = list(sizes[first : first + together])
            chosen = index[start : (start := start + sum(group))]
            parts = {n: self._gather(a, chosen).split(group) for n, a in self._arrays.items()}
            yield from map(list, zip(*(parts[name] for name in self._fields), strict=True))

    def _gather(self, array: Tensor, index: Tensor) -> Tensor:
        gathered = array.index_select(0, index)
        if self._home == self._device:
            return gathered
        if self._device.type == "cuda":
            return gathered.pin_memory().to(self._device, non_blocking=True)
        return gathered.to(self._device)


class _Graphs:
    def __init__(self, dataset: Dataset, signature: Signature, device: torch.device) -> None:
        self._fields, self._signature, self._device = dataset.fields, signature, device
        # One graph is the same in every batch.
        whole = dataset.fields.values() if signature.graph == "nodes" else ()
        self._resident = {id(each): torch.from_numpy(each).to(device) for each in whole}

    def each(self, rows: Array, sizes: Sequence[int]) -> Iterator[list[Tensor]]:
        for part in np.split(rows, np.cumsum(sizes)[:-1]):
            yield list(map(self._placed, take(self._signature, self._fields, part)))

    def _placed(self, array: Array) -> Tensor:
        found = self._resident.get(id(array))
        return torch.from_numpy(array).to(self._device) if found is None else found


def batches_for(dataset: Dataset, signature: Signature, device: torch.device) -> _Rows | _Graphs:
    if signature.graph:
        return _Graphs(dataset, signature, device)
    return _Rows(dataset, signature.fields, device)


def _free_bytes(device: torch.device) -> float:
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    return torch.mps.recommended_max_memory() if device.type == "mps" else float("inf")
