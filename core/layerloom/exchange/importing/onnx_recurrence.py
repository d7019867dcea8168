"""ONNX's LSTM, GRU and RNN as calls of torch's layers."""

from typing import Any

import torch
from torch import Tensor, nn

from layerloom.exchange.importing.conversions import require
from layerloom.exchange.importing.onnx_windows import Attributes
from layerloom.exchange.importing.recording import Traced
from layerloom.exchange.onnx_recurrent import GATES

_ACTIVATIONS = {"LSTM": ["Sigmoid", "Tanh", "Tanh"], "GRU": ["Sigmoid", "Tanh"], "RNN": ["Tanh"]}


def recurrence(
    kind: str, given: Attributes, x: Traced, weights: Tensor, state_weights: Tensor,
    biases: Tensor | None = None, lengths: Any = None, hidden: Any = None, cell: Any = None,
    peepholes: Tensor | None = None,
) -> tuple[Any, ...]:  # fmt: skip
    is_batch_first = bool(given.get("layout"))
    require(_is_zero(peepholes), "has peepholes")
    is_whole = isinstance(lengths, Tensor) and (lengths == x.shape[is_batch_first]).all()
    require(lengths is None or is_whole, "is told the length of each sequence")
    layer = _layer(kind, given, weights, state_weights, biases)
    first = [None if _is_zero(each) else each for each in (hidden, cell)]
    if is_batch_first:
        first = [each if each is None else each.transpose(0, 1) for each in first]
    # A recording needs only shapes, and those do not depend on the first state.
    steps, last = x.tracer.record(kind, lambda layer, x, _: layer(x), layer, x, tuple(first))
    steps, states = steps.unflatten(2, (len(weights), -1)), last if kind == "LSTM" else (last,)
    if is_batch_first:
        return steps, *(each.transpose(0, 1) for each in states)
    return steps.transpose(1, 2), *states


def _is_zero(value: object) -> bool:
    return value is None or (isinstance(value, Tensor) and not value.any())


def _layer(
    kind: str, given: Attributes, weights: Tensor, state_weights: Tensor, biases: Tensor | None
) -> nn.RNNBase:
    directions, units = len(weights), state_weights.shape[2]
    require(given.get("direction") != "reverse", "reads only backwards")
    require("clip" not in given and not given.get("input_forget"), "clips or couples its gates")
    resets_after = kind != "GRU" or given.get("linear_before_reset")
    require(resets_after, "resets its state before the product, which PyTorch's GRU does after")
    usual = _ACTIVATIONS[kind] * directions
    named = [each.decode().capitalize() for each in given.get("activations", ())][: len(usual)]
    is_relu = kind == "RNN" and set(named) == {"Relu"}
    require(is_relu or named in ([], usual), f"has the activations {', '.join(named)}")
    layer: nn.RNNBase = getattr(nn, kind)(
        weights.shape[2], units, batch_first=bool(given.get("layout")),
        bidirectional=directions == 2, **{"nonlinearity": "relu"} if is_relu else {},
    )  # fmt: skip
    biases = torch.zeros(directions, 2 * weights.shape[1]) if biases is None else biases
    names = "weight_ih", "weight_hh", "bias_ih", "bias_hh"
    order, state = torch.tensor(GATES[kind]).argsort(), {}
    for name, tensor in zip(names, (weights, state_weights, *biases.chunk(2, 1)), strict=True):
        for suffix, each in zip(("", "_reverse"), tensor, strict=False):
            state[f"{name}_l0{suffix}"] = each.unflatten(0, (-1, units))[order].flatten(0, 1)
    layer.load_state_dict(state)
    return layer
