"""A network and its data, together on a device."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np
import torch

from layerloom.data.dataset import Dataset
from layerloom.runs.folder import RunPlan
from layerloom.runtime.fit.placing import place
from layerloom.runtime.model.batching import batching_for
from layerloom.runtime.model.calling import Batch, decoded, raw_outputs
from layerloom.runtime.model.source import Array
from layerloom.scoring.kinds import kind_for
from layerloom.scoring.target import Target
from layerloom.training.batches import Seeds, batches_for
from layerloom.training.devices import adopt
from layerloom.training.frozen_layers import FrozenFront, KnownRows, cut_at_front
from layerloom.training.network import Network


class Batches(Protocol):
    def each(self, rows: Array, sizes: Sequence[int], varied: Seeds = ()) -> Iterator[Batch]: ...


class _WithRows:
    def __init__(self, batches: Batches, front: FrozenFront, augments: bool) -> None:
        self._batches, self._front, self._augments = batches, front, augments

    def each(self, rows: Array, sizes: Sequence[int], varied: Seeds = ()) -> Iterator[Batch]:
        batches = self._batches.each(rows, sizes, varied)
        if varied and self._augments:
            return batches
        pairs = zip(batches, np.split(rows, np.cumsum(sizes)[:-1]), strict=True)
        return (KnownRows(batch, part, self._front) for batch, part in pairs)


class Session:
    def __init__(self, network: Network, dataset: Dataset, plan: RunPlan) -> None:
        self.network, self.dataset, self.plan = network, dataset, plan
        self.device: torch.device = adopt(plan)
        self.module = place(network.module, self.device)
        self.batching = batching_for(network.signature, dataset.fields)
        self.batches: Batches = batches_for(dataset, self.batching, self.device)
        cut = cut_at_front(network, dataset)
        front = cut and FrozenFront(network, dataset, cut, plan)
        self.keeps_front = front is not None  # The first epoch then takes far the longest.
        if front:
            self.batches = _WithRows(self.batches, front, bool(dataset.encoding.augmentation))

    @cached_property
    def targets(self) -> list[Target[Any]]:
        """One for each Output."""
        dataset, signature, module = self.dataset, self.network.signature, self.module
        fields = {each.name: each for each in dataset.schema.fields}
        return [
            kind_for(fields[output.field])(
                output,
                signature,
                dataset.encoding,
                dataset.fields[output.field],
                self.batching.rows_of(output.field, dataset.splits.train),
                lambda name: module.get_buffer(name).cpu().numpy(),
                partial(_predicted, module, self.device),
            )
            for output in signature.outputs
        ]

    @property
    def has_best_epoch(self) -> bool:
        """Whether a validation loss can pick one. Drawn losses in several phases may be rivals."""
        signature = self.network.signature
        return bool(signature.outputs) or len(signature.phases) == 1

    @property
    def keeps(self) -> str:
        """The best epoch, the last epoch or the average."""
        wish = self.network.project.recipe.keep
        return "last epoch" if wish == "best epoch" and not self.has_best_epoch else wish

    def batch(self, rows: Array) -> Batch:
        return next(self.batches.each(rows, [len(rows)]))

    def size_of(self, batch: Batch) -> int:
        signature = self.network.signature
        return len(batch[(signature.outputs or signature.inputs)[0].name])


@torch.no_grad()
def _predicted(module: torch.nn.Module, device: torch.device, inputs: list[Array]) -> list[Array]:
    raw = raw_outputs(module, [torch.tensor(each, device=device) for each in inputs])
    return [each.cpu().numpy() for each in decoded(module, raw)]
