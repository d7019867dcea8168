"""Stacks of recurrent layers on a GPU."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

RECURRENT = (nn.RNN, nn.LSTM, nn.GRU)


def unstack_recurrent_layers(model: nn.Module) -> None:
    """Run each as single float32 layers, with torch's own dropout between them.

    cuDNN's dropout has a random state of its own, which no checkpoint holds and whose reseeding
    breaks a captured step. Under autocast cuDNN may use float16, in which gradients underflow.
    """
    for stack in model.modules():
        if isinstance(stack, RECURRENT) and type(stack) in RECURRENT and not stack.proj_size:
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
