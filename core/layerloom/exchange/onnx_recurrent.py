"""Recurrent layers as ONNX's own operators.

torch's exporter traces them step by step, which ties the result to one length or fails outright.
"""

from functools import partial
from typing import Any, TypeGuard

import torch
from torch import Tensor, nn

State = Tensor | tuple[Tensor, ...]

# For each of ONNX's gates, where torch keeps it.
GATES = {"LSTM": (0, 3, 1, 2), "GRU": (1, 0, 2), "RNN": (0,)}


def with_onnx_recurrence(model: nn.Module) -> nn.Module:
    """Changes the model, which is then good for tracing only."""
    for layer in filter(_is_plain_recurrent, model.modules()):
        layer.forward = partial(_forward, layer)
    return model


def _is_plain_recurrent(layer: nn.Module) -> TypeGuard[nn.RNNBase]:
    return type(layer) in (nn.RNN, nn.LSTM, nn.GRU) and not layer.proj_size


def _forward(layer: nn.RNNBase, input: Tensor, hx: State | None = None) -> tuple[Tensor, State]:
    kind, directions = type(layer).__name__, 1 + layer.bidirectional
    x = input.transpose(0, 1) if layer.batch_first else input
    steps, batch, units = x.shape[0], x.shape[1], layer.hidden_size
    first = () if hx is None else hx if isinstance(hx, tuple) else (hx,)
    state_count = 2 if kind == "LSTM" else 1
    shapes = [(steps, directions, batch, units)] + [(directions, batch, units)] * state_count
    states = []
    for depth in range(layer.num_layers):
        weights = partial(_weights, layer, depth)
        biases = torch.cat([weights("bias_ih"), weights("bias_hh")], 1) if layer.bias else None
        own = [each[depth * directions : (depth + 1) * directions] for each in first]
        x, *last = torch.onnx.ops.symbolic_multi_out(
            kind,
            [x, weights("weight_ih"), weights("weight_hh"), biases, None, *own],
            _attributes(layer),
            dtypes=[x.dtype] * len(shapes),
            shapes=shapes,
        )
        x = x.transpose(1, 2).reshape(steps, batch, directions * units)
        states.append(last)
    final = tuple(torch.cat(each) for each in zip(*states, strict=True))
    return x.transpose(0, 1) if layer.batch_first else x, final if final[1:] else final[0]


def _weights(layer: nn.RNNBase, depth: int, name: str) -> Tensor:
    suffixes = ["", "_reverse"][: 1 + layer.bidirectional]
    stacked = torch.stack([getattr(layer, f"{name}_l{depth}{each}") for each in suffixes])
    units = layer.hidden_size
    gates = GATES[type(layer).__name__]
    return torch.cat([stacked[:, gate * units : (gate + 1) * units] for gate in gates], 1)


def _attributes(layer: nn.RNNBase) -> dict[str, Any]:
    attributes: dict[str, Any] = {
        "hidden_size": layer.hidden_size,
        "direction": "bidirectional" if layer.bidirectional else "forward",
    }
    if isinstance(layer, nn.GRU):
        attributes["linear_before_reset"] = 1
    if isinstance(layer, nn.RNN):
        attributes["activations"] = [layer.nonlinearity.capitalize()] * (1 + layer.bidirectional)
    return attributes
