"""A running average of the weights, which evens out the swings of the last steps."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

# A step counts as its number to this power, so about the last tenth of any run is averaged.
_POWER = 10


class Average:
    def __init__(self, model: nn.Module) -> None:
        self._current = [each for each in model.state_dict().values() if each.is_floating_point()]
        self.state = [each.clone() for each in self._current]

    def update(self, steps: int) -> None:
        """After so many steps, counted from 1."""
        share = (_POWER + 1) / (_POWER + steps)
        for mean, current in zip(self.state, self._current, strict=True):
            mean.lerp_(current, share)

    @contextmanager
    def applied(self) -> Iterator[None]:
        """The model holds the average meanwhile."""
        self._swap()
        try:
            yield
        finally:
            self._swap()

    @torch.no_grad()
    def _swap(self) -> None:
        for mean, current in zip(self.state, self._current, strict=True):
            held = current.clone()
            current.copy_(mean)
            mean.copy_(held)
