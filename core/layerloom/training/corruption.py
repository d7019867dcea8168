"""The noise that a denoising autoencoder learns to remove. It is scored and shown with it too."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor

from layerloom.runtime.fit.phases import seeded
from layerloom.runtime.model.calling import Batch, as_arguments
from layerloom.training.network import Network

_NOISE = ("gaussian_noise", "masking_noise", "salt_and_pepper", "dropout")


class _Reached(Exception):
    """Ends a pass at the noise, with its value."""


class Corruption:
    def __init__(self, network: Network, nodes: list[str]) -> None:
        self._network, self._nodes, self.path = network, nodes, nodes[-1]
        self._places = network.source.taps().places

    @classmethod
    def of(cls, network: Network) -> "Corruption | None":
        """The noise that an autoencoder's input meets before anything else changes it."""
        if not network.analysis.reconstructs:
            return None
        steps, nodes = network.analysis.network, []
        last = next(step.node.id for step in steps if step.plan.binding)
        for step in steps:
            if step.node.type in (*_NOISE, "flatten") and step.wires[0].source == last:
                last = step.node.id
                nodes += [last] if step.node.type in _NOISE else []
        return cls(network, nodes) if nodes else None

    def each(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """With noise in the input and none in the target, and the same noise at every call."""
        signature = self._network.signature
        for number, batch in enumerate(batches):
            inputs = signature.inputs_in(batch)
            noisy = self.as_input(self.value(inputs, number), inputs[0])
            yield batch | {signature.inputs[0].name: noisy}

    def value(self, inputs: Sequence[Tensor], seed: int = 0) -> Tensor:
        """What the last noise node gives in training."""

        def tap(index: int, value: Tensor) -> Tensor:
            if self._places[index].path == self.path:
                raise _Reached(value)
            return value

        network = self._network
        try:
            with self._drawing(inputs[0].device, seed):
                network.namespace["taps"](network.module, *as_arguments(inputs), _tap=tap)
        except _Reached as reached:
            noisy: Tensor = reached.args[0]
        return noisy

    def as_input(self, value: Tensor, clean: Tensor) -> Tensor:
        """In the shape and the units of the data."""
        value, buffers = value.reshape(clean.shape), self._network.signature.inputs[0].buffers
        if not buffers:
            return value
        shift, scale = map(self._network.module.get_buffer, buffers)
        return value * scale + shift

    @contextmanager
    def _drawing(self, device: torch.device, seed: int) -> Iterator[None]:
        """Only the noise is as in training, and training's own random numbers stay as they were."""
        module, names = self._network.module, self._network.source.attributes
        noisy = [module, *(module.get_submodule(names[n]) for n in self._nodes if n in names)]
        before = [each.training for each in noisy]
        try:
            for each in noisy:
                each.training = True
            with seeded(device, seed):
                yield
        finally:
            for each, was_training in zip(noisy, before, strict=True):
                each.training = was_training
