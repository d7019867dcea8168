"""A function of tensors that is recorded on its first calls, and then replayed."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor

from layerloom.runs.folder import Products
from layerloom.runtime.model.batching import batching_kind
from layerloom.runtime.model.calling import Batch
from layerloom.training.fast.kernels import multiplying_with
from layerloom.training.fast.sizes import RECORDINGS, Outline, Shapes, fits, free_sizes
from layerloom.training.fast.tape import Replay, Untraceable
from layerloom.training.network import Network

if TYPE_CHECKING:
    from layerloom.training.fast.internals import Recording

Function = Callable[[Batch], tuple[Tensor, ...]]

_MOST_SHAPES = 8


class Traced:
    """It is recorded once for each shape of batch."""

    def __init__(self, function: Function, network: Network, products: Products = "torch") -> None:
        """`function` takes a batch for the network, and may change its weights."""
        self._function, self._network, self._shared = function, network, network.signature.shared
        self._products = products
        # Whatever follows from the shared arguments alone is computed once.
        inputs = (each for each in network.signature.inputs if each.name in self._shared)
        self._scaling = [network.module.get_buffer(n) for each in inputs for n in each.buffers]
        self._replays: dict[object, Replay] = {}
        network.obstacle = network.obstacle or _why_torch_cannot_replay()

    def __call__(self, batch: Batch) -> tuple[Tensor, ...]:
        key = tuple([(name, each.shape, each.stride(), each.dtype) for name, each in batch.items()])
        if replay := self._replays.get(key):
            return replay(list(batch.values()))
        if self._network.obstacle or len(self._replays) == _MOST_SHAPES:
            return self._function(batch)
        recording, results = self._record(batch)
        try:
            self._replays[key] = recording.compiled(results)
        except Untraceable as error:
            self._network.obstacle = str(error)
        return results

    def _record(self, batch: Batch) -> tuple["Recording", tuple[Tensor, ...]]:
        from layerloom.training.fast.internals import Recording
        from layerloom.training.fast.rewrites import Rewrites

        # Each argument is a tensor of its own, even if an autoencoder's target is its input.
        batch = {name: each.detach() for name, each in batch.items()}
        fixed = [batch[name] for name in self._shared] + self._scaling
        recording = Recording(list(batch.values()), fixed)
        rewrites = Rewrites(lambda tensor: recording.slot(tensor).is_fixed)
        with recording, multiplying_with(self._products), rewrites:
            return recording, self._function(batch)


class _Conditional(NamedTuple):
    """A replay for these shapes, if `reading` gives the numbers that Python read when recorded."""

    shapes: Shapes
    reading: Replay
    told: list[object]
    replay: Replay

    def holds_for(self, arguments: Sequence[Tensor]) -> bool:
        is_fitting = fits(self.shapes, arguments)
        return is_fitting and [each.item() for each in self.reading(arguments)] == self.told


class TracedForAnySize(Traced):
    """For contiguous batches that each have sizes of their own, as those of graphs do."""

    def __init__(self, function: Function, network: Network) -> None:
        super().__init__(function, network)
        self._ready: list[_Conditional] = []
        self._outlines: dict[object, list[Outline]] = {}  # by the numbers that Python read
        self._recordings_left = RECORDINGS * _MOST_SHAPES

    def __call__(self, batch: Batch) -> tuple[Tensor, ...]:
        batch = {name: each.contiguous() for name, each in batch.items()}
        arguments = list(batch.values())
        for each in self._ready:
            if each.holds_for(arguments):
                return each.replay(arguments)
        if self._network.obstacle or not self._recordings_left:
            return self._function(batch)
        self._recordings_left -= 1
        recording, results = self._record(batch)
        try:
            self._learn_from(recording, results)
        except Untraceable as error:
            self._network.obstacle = str(error)
        return results

    def _learn_from(self, recording: "Recording", results: Sequence[Tensor]) -> None:
        tape, arguments = recording.tape, recording.arguments
        conditions, told = tape.take_conditions(arguments)
        outlines = self._outlines.setdefault(key := tuple(told.values()), [])
        outlines.append(Outline.of(tape, arguments))
        if len(outlines) == RECORDINGS:
            shapes = free_sizes(tape, arguments, self._outlines.pop(key))
            reading = recording.compiled_part(conditions, list(told))
            self._ready.append(
                _Conditional(shapes, reading, list(key), recording.compiled(results))
            )


def traced(function: Function, network: Network, products: Products) -> Traced:
    if batching_kind(network.signature.graph).sizes_vary:
        return TracedForAnySize(function, network)
    return Traced(function, network, products)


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
