"""Training in phases: each has a loss, the weights that it trains, and an optimiser of its own."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..model.calling import Batch, batch_loss, in_precision, phase_loss
from ..model.signature import PhaseCall, Signature
from .optimisers import Optimiser

MakeOptimiser = Callable[[Iterable[Tensor], Mapping[str, Any]], Optimiser]


def weights_of(model: nn.Module, signature: Signature, phase: PhaseCall) -> list[Tensor]:
    """A phase that names none trains those that no other phase names."""
    named = {each["trains"] for each in signature.phases}
    found: list[Tensor] = []
    for name, weight in model.named_parameters():
        owner = name.partition(".")[0]
        if weight.requires_grad and (owner if owner in named else "") == phase["trains"]:
            found.append(weight)
    return found


class Phases:
    """It has the `rate`, `state` and `parameters` of an Optimiser."""

    def __init__(
        self,
        model: nn.Module,
        signature: Signature,
        recipe: Mapping[str, Any],
        make: MakeOptimiser = Optimiser,
    ) -> None:
        self._model, self._phases = model, signature.phases
        self.optimisers = [make(weights_of(model, signature, e), recipe) for e in self._phases]
        self.parameters = [each for optimiser in self.optimisers for each in optimiser.parameters]
        self.rate = torch.zeros_like(self.optimisers[0].rate)

    @property
    def state(self) -> list[Tensor]:
        return [each for optimiser in self.optimisers for each in optimiser.state]

    def step(
        self, batch: Batch, precision: str, pool: Callable[[list[Tensor]], None] | None = None
    ) -> Tensor:
        """Run the phases in turn, and give the sum of their losses."""
        losses = []
        for phase, optimiser in zip(self._phases, self.optimisers, strict=True):
            optimiser.rate.copy_(self.rate * phase["rate"])
            with in_precision(precision, self.rate.device):
                loss = phase_loss(self._model, phase, batch).float()
            optimiser.minimise(loss, pool)
            losses.append(loss.detach())
        return torch.stack(losses).sum()


@contextmanager
def seeded(device: torch.device, seed: int = 0) -> Iterator[None]:
    """The same random values each time, which leave those of training as they were."""
    with torch.random.fork_rng([] if device.type == "cpu" else [device], device_type=device.type):
        torch.default_generator.manual_seed(seed)
        if device.type != "cpu":
            torch.get_device_module(device).manual_seed(seed)
        yield


@contextmanager
def task_noise(model: nn.Module) -> Iterator[None]:
    """As for predicting, except that the noise or the views which make the task stay random."""
    for layer in model.modules():
        layer.training = getattr(layer, "sets_the_task", False)
    try:
        with seeded(next(model.parameters()).device):
            yield
    finally:
        model.eval()


@torch.no_grad()
def validation_loss(model: nn.Module, signature: Signature, batches: Iterable[Batch]) -> float:
    losses, sizes = [], []
    with task_noise(model):
        for batch in batches:
            losses.append(batch_loss(model, signature, batch))
            sizes.append(len(batch[signature.inputs[0].name]))
    return float(np.average(torch.stack(losses).tolist(), weights=sizes))
