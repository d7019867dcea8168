"""The weights at some moments of a run, thinned to fit a budget, for the loss surface."""

from collections.abc import Sequence
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from layerloom.runtime.model.calling import save_weights

_VALUES_IN_MEMORY, _VALUES_ON_DISK = 12_000_000, 1_000_000
_FEWEST_POINTS = 6


class WeightPath:
    def __init__(self, points: Sequence[Tensor] = ()) -> None:
        self.points = list(points)

    @classmethod
    def load(cls, path: Path) -> "WeightPath":
        """Empty if there is none to read: the surface can do without."""
        try:
            return cls(list(safetensors.torch.load(path.read_bytes())["points"]))
        except (OSError, KeyError, safetensors.SafetensorError):
            return cls()

    def add(self, weights: Sequence[Tensor]) -> None:
        room = _VALUES_IN_MEMORY // sum(each.numel() for each in weights)
        if room >= _FEWEST_POINTS:
            self.points = self.points[::2] if len(self.points) >= room else self.points
            self.points.append(flattened(weights))

    def save(self, path: Path) -> None:
        room = _VALUES_ON_DISK // len(self.points[0]) if self.points else 0
        if room >= _FEWEST_POINTS:
            kept = self.points[:: -(-len(self.points) // room)]
            save_weights({"points": torch.stack(kept)}, path)


def flattened(weights: Sequence[Tensor]) -> Tensor:
    return torch.cat([each.detach().flatten() for each in weights]).cpu()
