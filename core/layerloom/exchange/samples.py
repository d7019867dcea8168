"""The inputs that an export is traced with, and those that prove it."""

from dataclasses import dataclass

import numpy as np

from layerloom.data.builtin.origins import located
from layerloom.exchange.description import example_inputs
from layerloom.exchange.entry_point import takes_noise
from layerloom.runtime.base.errors import UserError, explain
from layerloom.runtime.feeding import arguments_for
from layerloom.runtime.model.batching import Fields, batching_for, encode_fields
from layerloom.runtime.model.source import Array
from layerloom.training.network import Network

Batch = list[Array]


@dataclass(frozen=True)
class Samples:
    """Real ones from the raw files, or random ones if those cannot be had."""

    network: Network
    fields: Fields | None
    why_random: str = ""

    @classmethod
    def of(cls, network: Network) -> "Samples":
        data, encoding = network.project.data, network.encoding
        if not (data and encoding):
            return cls(network, None, "There is no data yet.")
        if takes_noise(network.signature):
            return cls(network, None, "A generator reads no data.")
        names = [each.field for each in network.signature.inputs]
        try:
            with located(data.origin) as path:
                return cls(network, encode_fields(encoding, encoding.open(path), names))
        except (UserError, OSError) as error:
            return cls(network, None, explain(error))

    def batch(self, size: int) -> Batch:
        if self.fields is None:
            return example_inputs(self.network, size)
        batching = batching_for(self.network.signature, self.fields)
        rows = np.linspace(0, batching.count - 1, size).astype(np.int64)
        return batching.signature.inputs_in(arguments_for(batching, rows))


def time_axes(network: Network) -> dict[int, int]:
    """For each input that is a sequence or a signal, the axis of its steps."""
    if takes_noise(network.signature):
        return {}
    return {
        index: 1 if each.layout == "steps" else 2
        for index, each in enumerate(network.signature.inputs)
        if each.holds != "category" and (each.layout == "steps" or len(each.shape) == 2)
    }


def with_length(batch: Batch, axes: dict[int, int], change: int) -> Batch:
    """Cut short, or with its first step repeated, which leaves any padding at the end."""
    changed = list(batch)
    for index, axis in axes.items():
        length = batch[index].shape[axis]
        steps = np.arange(-change, length).clip(0) if change > 0 else np.arange(length + change)
        changed[index] = batch[index].take(steps, axis)
    return changed
