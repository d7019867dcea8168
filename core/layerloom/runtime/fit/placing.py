"""Moving a model to a device for training, around what that device's kernels get wrong.

The weights, their names and what the model computes stay the same.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..model.calling import use_channels_last

_RECURRENT = (nn.RNN, nn.LSTM, nn.GRU)
_ADAPTIVE_POOLS = (nn.AdaptiveAvgPool1d, nn.AdaptiveAvgPool2d, nn.AdaptiveAvgPool3d)


def place(model: nn.Module, device: torch.device) -> nn.Module:
    model.to(device)
    if device.type == "mps":
        pool_unevenly_on_cpu(model)
    else:
        use_channels_last(model)
    if device.type != "cpu":
        unstack_recurrent_layers(model)
    return model


def pool_unevenly_on_cpu(model: nn.Module) -> None:
    """An Apple GPU refuses adaptive pooling whose windows differ in size."""
    for layer in model.modules():
        if isinstance(layer, _ADAPTIVE_POOLS):
            layer.forward = partial(_pool, layer)  # type: ignore[method-assign]


def _pool(layer: Any, x: Tensor) -> Tensor:
    size = layer.output_size
    is_even = isinstance(size, int) and not any(side % size for side in x.shape[2:])
    pooled: Tensor = type(layer).forward(layer, x if is_even else x.cpu())
    return pooled.to(x.device)


def unstack_recurrent_layers(model: nn.Module) -> None:
    """Run each as single float32 layers, with torch's own dropout between them.

    cuDNN's dropout has a random state of its own, which no checkpoint holds and whose reseeding
    breaks a captured step. Under autocast cuDNN may use float16, in which gradients underflow.
    """
    for stack in model.modules():
        if isinstance(stack, _RECURRENT) and type(stack) in _RECURRENT and not stack.proj_size:
            layers = [_single_layer(stack, depth) for depth in range(stack.num_layers)]
            stack.forward = partial(_recur, stack, layers)  # type: ignore[method-assign]


def _single_layer(stack: nn.RNNBase, depth: int) -> nn.Module:
    """It shares the stack's weights."""
    weights = getattr(stack, f"weight_ih_l{depth}")
    names = "hidden_size", "bias", "batch_first", "bidirectional", "nonlinearity"
    options = {name: getattr(stack, name) for name in names if hasattr(stack, name)}
    layer = type(stack)(input_size=weights.shape[1], device="meta", **options)
    for name in dict(layer.named_parameters()):
        setattr(layer, name, getattr(stack, name.replace("_l0", f"_l{depth}")))
    return layer.to(weights.device)  # This lays them out in one block, as cuDNN needs.


def _recur(stack: nn.RNNBase, layers: Sequence[nn.Module], input: Any, hx: Any = None) -> Any:
    if not isinstance(input, Tensor):  # a packed sequence, in a Custom node
        return type(stack).forward(stack, input, hx)
    has_cell, directions = isinstance(stack, nn.LSTM), 1 + stack.bidirectional
    first = [] if hx is None else list(hx) if has_cell else [hx]
    x, lasts = input.float(), []
    with torch.autocast(x.device.type, enabled=False):
        for depth, layer in enumerate(layers):
            x = functional.dropout(x, stack.dropout, stack.training) if depth else x
            own = tuple(each.float().split(directions)[depth] for each in first)
            x, last = layer.train(stack.training)(x, *([own] if has_cell and own else own))
            lasts.append(last if has_cell else (last,))
    final = tuple(torch.cat(each) for each in zip(*lasts, strict=True))
    return x, final if has_cell else final[0]
