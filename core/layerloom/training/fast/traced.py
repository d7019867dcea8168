"""A function of tensors that is recorded on its first call with each shape, and then replayed."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from layerloom.training.fast.tape import Untraceable
from layerloom.training.network import Network

Function = Callable[[Sequence[Tensor]], tuple[Tensor, ...]]

_MOST_SHAPES = 8


class Traced:
    def __init__(self, function: Function, network: Network) -> None:
        """`function` takes a batch for the network, and may change its weights."""
        self._function, self._network, signature = function, network, network.signature
        # One graph is the same in every batch, so whatever follows from it alone is computed once.
        self._fixed_count = len(signature.arguments) - 1 if signature.graph == "nodes" else 0
        names = (name for each in signature.inputs for name in each.buffers)
        self._scaling = list(map(network.module.get_buffer, names)) * bool(self._fixed_count)
        self._replays: dict[object, Function] = {}
        network.obstacle = network.obstacle or _why_torch_cannot_replay()

    def __call__(self, arguments: Sequence[Tensor]) -> tuple[Tensor, ...]:
        key = tuple([(each.shape, each.stride(), each.dtype) for each in arguments])
        if replay := self._replays.get(key):
            return replay(arguments)
        if self._network.obstacle or len(self._replays) == _MOST_SHAPES:
            return self._function(arguments)
        from layerloom.training.fast.internals import Recording
        from layerloom.training.fast.rewrites import Rewrites

        # Each argument is a tensor of its own, even if an autoencoder's target is its input.
        arguments = [each.detach() for each in arguments]
        recording = Recording(arguments, arguments[: self._fixed_count] + self._scaling)
        with recording, Rewrites(lambda tensor: recording.slot(tensor).is_fixed):
            results = self._function(arguments)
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
