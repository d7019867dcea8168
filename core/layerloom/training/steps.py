"""One training step: a function from a batch to its loss, which also updates the weights."""

from collections import Counter
from collections.abc import Callable
from functools import cache, partial

import torch
from torch import Tensor

from layerloom.runs.folder import Products, RunPlan
from layerloom.runtime.fit.optimisers import Optimiser
from layerloom.runtime.fit.phases import Phases
from layerloom.runtime.model.calling import Batch, in_precision, loss_of, raw_outputs
from layerloom.training.fast.fused import FusedOptimiser, make_optimiser
from layerloom.training.fast.kernels import multiplying_with
from layerloom.training.fast.traced import traced
from layerloom.training.frozen_layers import FrozenFront, KnownRows
from layerloom.training.network import Network

Step = Callable[[Batch], Tensor]
_Shapes = tuple[torch.Size, ...]

_WARM_UP_STEPS = 2


def optimiser_for(network: Network) -> Optimiser | Phases:
    module, recipe = network.module, dict(network.project.recipe)
    if network.signature.phases:
        return Phases(module, network.signature, recipe, make_optimiser)
    return make_optimiser(module.parameters(), recipe)


def make_step(network: Network, optimiser: Optimiser | Phases, plan: RunPlan) -> Step:
    module, signature = network.module, network.signature
    first = optimiser.optimisers[0] if isinstance(optimiser, Phases) else optimiser
    if not isinstance(first, FusedOptimiser):
        network.obstacle = "torch.optim reads the learning rate in Python"

    @cache
    def step_after(front: FrozenFront | None) -> Step:
        def plain(batch: Batch) -> Tensor:
            if isinstance(optimiser, Phases):
                return optimiser.step(batch, plan.precision)
            with in_precision(plan.precision, torch.device(plan.device)):
                raw = (
                    front.rest(batch) if front else raw_outputs(module, signature.inputs_in(batch))
                )
                loss = loss_of(module, raw, signature.targets_in(batch)).float()
            optimiser.minimise(loss)
            return loss.detach()

        if network.obstacle:
            return plain
        if plan.step == "traced":
            replayed = traced(lambda batch: (plain(batch),), network, plan.products)
            return lambda batch: replayed(batch)[0]
        if plan.step == "cuda-graph":
            return _Graphed(plain)
        return partial(_with_products, plain, plan.products)

    def step(batch: Batch) -> Tensor:
        if not isinstance(batch, KnownRows):
            return step_after(None)(batch)
        return step_after(batch.front)(batch.front.arguments(batch.rows, batch))

    return step


def _with_products(step: Step, products: Products, batch: Batch) -> Tensor:
    with multiplying_with(products):
        return step(batch)


class _Graphed:
    """Replays the whole step as one CUDA graph, since launching small kernels is the cost."""

    def __init__(self, step: Step) -> None:
        self._step = step
        self._stream = torch.cuda.Stream()
        self._calls: Counter[_Shapes] = Counter()
        self._graphs: dict[_Shapes, tuple[torch.cuda.CUDAGraph, Batch, Tensor]] = {}

    def __call__(self, batch: Batch) -> Tensor:
        shapes = _shapes(batch)
        if shapes not in self._graphs:
            self._calls[shapes] += 1
            # Libraries set themselves up in the first steps, which capture would not allow.
            if self._calls[shapes] <= _WARM_UP_STEPS:
                return self._aside(self._step, batch)
            self._aside(self._capture, {name: each.clone() for name, each in batch.items()})
        graph, inputs, loss = self._graphs[shapes]
        for name, static in inputs.items():
            static.copy_(batch[name])
        graph.replay()
        return loss.clone()

    def _aside(self, action: Step, batch: Batch) -> Tensor:
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            result = action(batch)
        torch.cuda.synchronize()
        return result.clone()

    def _capture(self, inputs: Batch) -> Tensor:
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin(capture_error_mode="thread_local")
        try:
            loss = self._step(inputs)
        finally:
            graph.capture_end()
        self._graphs[_shapes(inputs)] = (graph, inputs, loss)
        return loss


def _shapes(batch: Batch) -> _Shapes:
    return tuple(each.shape for each in batch.values())
