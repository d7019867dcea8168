"""What ONNX and pt2 share: which sizes stay free, and the batches that prove it."""

import copy
import io
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from dataclasses import dataclass
from functools import partial
from inspect import Parameter, Signature
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.export import Dim

from layerloom.exchange.description import example_inputs, row_name
from layerloom.exchange.proof import Predictor, Runner, Wrap, compare, eagerly, prove
from layerloom.exchange.samples import Batch, Samples, time_axes, with_length
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.model.batching import batching_kind
from layerloom.training.network import Network

BATCH_SIZES = (1, 7)
_TRACED_BATCH = 3  # torch takes a size of 1 to be fixed


@dataclass(frozen=True)
class Shapes:
    examples: tuple[Tensor, ...]  # random, since a file may keep them
    free: list[dict[int, str]]  # for each argument, the name of each axis that may vary

    @property
    def dynamic(self) -> tuple[object, ...]:
        # Graph layers ask whether there are any nodes.
        sizes = {"nodes": Dim("nodes", min=1)}
        each = ({a: sizes.get(name, Dim.DYNAMIC) for a, name in axes.items()} for axes in self.free)
        return tuple(each)


@dataclass(frozen=True)
class Proven:
    difference: float
    batches: list[Batch]
    notes: list[str]


def traceable(model: nn.Module) -> nn.Module:
    """A copy that computes the same."""
    model = copy.deepcopy(model)
    for tensor in (*model.parameters(), *model.buffers()):
        # With any other strides, a pt2 file would not load.
        tensor.data = tensor.data.clone(memory_format=torch.contiguous_format)
    for layer in model.modules():
        if type(layer) is nn.MaxPool1d and not layer.return_indices:
            layer.forward = partial(_max_pool_as_2d, layer)  # type: ignore[method-assign]
        elif type(layer) is nn.AdaptiveAvgPool3d:
            layer.forward = partial(_adaptive_pool_as_2d, layer)  # type: ignore[method-assign]
    return model


def with_one_name_each(module: nn.Module, shapes: Shapes) -> nn.Module:
    """torch 2.9 cannot check the sizes of arguments that come as `*inputs`."""
    names = (f"inputs_{index}" for index in range(len(shapes.examples)))
    forward: Any = partial(type(module).forward, module)
    forward.__signature__ = Signature(
        [Parameter(n, Parameter.POSITIONAL_OR_KEYWORD) for n in names]
    )
    module.forward = forward
    return module.eval()


def _max_pool_as_2d(layer: nn.MaxPool1d, x: Tensor) -> Tensor:
    """Tracing torch's own ties it to one length."""
    sizes = layer.kernel_size, layer.stride, layer.padding, layer.dilation
    window, stride, padding, dilation = (int(np.ravel(each)[0]) for each in sizes)
    rows = x.unsqueeze(-2), (1, window), (1, stride), (0, padding), (1, dilation)
    return torch.max_pool2d(*rows, ceil_mode=layer.ceil_mode).squeeze(-2)


def _adaptive_pool_as_2d(layer: nn.AdaptiveAvgPool3d, x: Tensor) -> Tensor:
    """The ONNX exporter lacks it in three dimensions. Each slice is pooled, and then the depth."""
    depth, height, width = np.broadcast_to(np.array(layer.output_size), 3).tolist()
    slices = nn.functional.adaptive_avg_pool2d(x.flatten(1, 2), (height, width))
    columns = slices.flatten(2).unflatten(1, x.shape[1:3])
    pooled: Tensor = nn.functional.adaptive_avg_pool2d(columns, (depth, height * width))
    return pooled.view(*pooled.shape[:3], height, width)


def trace_and_prove(
    samples: Samples,
    convert: Callable[[Shapes, Wrap], Runner],
    kind: str,
    fixed_batch: int | None,
    why_length_is_fixed: str = "",
) -> Proven:
    network = samples.network
    if fixed_batch and not batching_kind(network.signature.graph).by_rows:
        raise UserError("A graph network cannot have fixed shapes, since graphs differ in size.")
    examples = tuple(map(torch.from_numpy, example_inputs(network, fixed_batch or _TRACED_BATCH)))
    batches = [samples.batch(size) for size in ([fixed_batch] if fixed_batch else BATCH_SIZES)]
    free = [{} for _ in examples] if fixed_batch else _free_sizes(network)
    notes = [f"Every size is fixed, with a batch of {fixed_batch}."] if fixed_batch else []
    axes = {} if fixed_batch else time_axes(network)
    with quietly():
        others = other_lengths(network, batches[-1]) if axes else []
        if others and not why_length_is_fixed:
            names = _step_names(network)
            timed = [f | ({axes[i]: names[i]} if i in axes else {}) for i, f in enumerate(free)]
            with suppress(Exception):  # It is tried again at one length, and that is reported.
                found = compare(
                    network, batches + others, partial(convert, Shapes(examples, timed))
                )
                return Proven(found, batches + others, notes)
            why_length_is_fixed = "one of its layers cannot be exported for any length"
        for index, axis in list(axes.items())[:1]:
            reason = why_length_is_fixed if others else "the network takes no other"
            notes.append(f"The length is fixed at {examples[index].shape[axis]}: {reason}.")
        found = prove(network, batches, partial(convert, Shapes(examples, free)), kind)
    return Proven(found, batches, notes)


def other_lengths(network: Network, batch: Batch) -> list[Batch]:
    """The batch made longer and shorter, if the network takes that."""
    axes, run = time_axes(network), eagerly(Predictor(network.module).eval())
    found = []
    for change in (2, -1) if axes else ():
        with suppress(RuntimeError, IndexError, ValueError):
            other = with_length(batch, axes, change)
            if len(run(other)[0]) == len(batch[0]):
                found.append(other)
                continue
        break
    return found


def _step_names(network: Network) -> list[str]:
    """Axes of one name must have one size, which two texts need not."""
    fields = [
        network.project.data_schema.find(each.field, "input") for each in network.signature.inputs
    ]
    owners = [(each.steps_of or each.name) if each and each.padded else "" for each in fields]
    numbers = [list(dict.fromkeys(owners)).index(each) for each in owners]
    return [f"steps_{number + 1}" if number else "steps" for number in numbers]


def _free_sizes(network: Network) -> list[dict[int, str]]:
    batching = batching_kind(network.signature.graph)
    companions = (axes for _, axes in batching.companions.values())
    return [*({0: row_name(each)} for each in network.signature.inputs), *companions]


@contextmanager
def quietly() -> Iterator[None]:
    """The exporters' warnings concern their own internals, and they print graphs on failure."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(before)
