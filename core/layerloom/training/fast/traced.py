"""A function of tensors that is recorded on its first call with each shape, and then replayed."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from layerloom.runs.folder import Products
from layerloom.runtime.model.calling import Batch
from layerloom.training.fast.kernels import multiplying_with
from layerloom.training.fast.tape import Untraceable
from layerloom.training.network import Network

Function = Callable[[Batch], tuple[Tensor, ...]]

_MOST_SHAPES = 8


class Traced:
    def __init__(self, function: Function, network: Network, products: Products = "torch") -> None:
        """`function` takes a batch for the network, and may change its weights."""
        self._function, self._network, self._shared = function, network, network.signature.shared
        self._products = products
        # Whatever follows from the shared arguments alone is computed once.
        inputs = (each for each in network.signature.inputs if each.name in self._shared)
        self._scaling = [network.module.get_buffer(n) for each in inputs for n in each.buffers]
        self._replays: dict[object, Callable[[Sequence[Tensor]], tuple[Tensor, ...]]] = {}
        network.obstacle = network.obstacle or _why_torch_cannot_replay()

    def __call__(self, batch: Batch) -> tuple[Tensor, ...]:
        key = tuple([(name, each.shape, each.stride(), each.dtype) for name, each in batch.items()])
        if replay := self._replays.get(key):
            return replay(list(batch.values()))
        if self._network.obstacle or len(self._replays) == _MOST_SHAPES:
            return self._function(batch)
        from layerloom.training.fast.internals import Recording
        from layerloom.training.fast.rewrites import Rewrites

        # Each argument is a tensor of its own, even if an autoencoder's target is its input.
        batch = {name: each.detach() for name, each in batch.items()}
        fixed = [batch[name] for name in self._shared] + self._scaling
        recording = Recording(list(batch.values()), fixed)
        rewrites = Rewrites(lambda tensor: recording.slot(tensor).is_fixed)
        with recording, multiplying_with(self._products), rewrites:
            results = self._function(batch)
        try:
            self._replays[key] = recording.compiled(results)
        except Untraceable as error:
            self._network.obstacle = str(error)
        return results


def _why_torch_cannot_replay() -> str:
    """Any release may change the private interfaces, so they are first tried on a sum."""
    try:
        from layerloom.training.fast.internals import Recording
        from layerloom.training.fast.rewrites import Rewrites

        recording = Recording([x := torch.ones(2)], [])
        with recording, Rewrites(lambda tensor: recording.slot(tensor).is_fixed):
            total = x.sum(dtype=torch.float64)
        (replayed,) = recording.compiled([total])([torch.full((2,), 3.0)])
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return "" if replayed == 6 else "a replay gives another result"
