"""Arithmetic between tensors, constants and noise."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from layerloom.exchange.importing.arranging import along, covering, presented, turned_like, wire_for
from layerloom.exchange.importing.conversions import converts, require
from layerloom.exchange.importing.convert_functions import FAR, each_value
from layerloom.exchange.importing.drafts import Builder, Draft, Unsupported, Value


@dataclass(frozen=True)
class Noise:
    deviation: float = 1.0
    times: Value | None = None


Operand = Value | Noise | Tensor | float


@converts("pow")
def _power(builder: Builder, input: Value, exponent: float | Tensor) -> Value:
    require(float(exponent) in (2, 3), "raises to a power other than 2 or 3")
    square = each_value(builder, "function", input, function="square")
    return square if exponent == 2 else _merge(builder, "multiply", square, input)


@converts("elu")
def _elu(builder: Builder, input: Value, alpha: float = 1.0, inplace: bool = False) -> Value:
    usual = each_value(builder, "elu", input)
    if alpha == 1:
        return usual
    rest = multiply(builder, each_value(builder, "relu", input), 1 - alpha)
    return add(builder, rest, usual, alpha)


@converts("glu")
def _glu(builder: Builder, input: Value, dim: int = -1) -> Value:
    values, gates = map(input.viewed, input.index.chunk(2, dim))
    return _merge(builder, "multiply", values, each_value(builder, "sigmoid", gates))


@converts("celu")
def _celu(builder: Builder, input: Value, alpha: float = 1.0, inplace: bool = False) -> Any:
    return multiply(builder, _elu(builder, multiply(builder, input, 1 / alpha)), alpha)


@converts("randn randn_like")
def _noise(builder: Builder, input: Value | None = None, **_: object) -> Noise:
    return Noise()


@converts("add radd")
def add(builder: Builder, input: Operand, other: Operand, alpha: float = 1) -> Value:
    other = other if alpha == 1 else multiply(builder, other, alpha)
    if not isinstance(input, Value):
        input, other = other, input
    if not isinstance(input, Value):
        raise Unsupported("adds noise to something other than a layer's result")
    if isinstance(other, Noise):
        return _with_noise(builder, input, other)
    if isinstance(other, Value):
        return _merge(builder, "add", input, other)
    return _with_constant(builder, "offset", input, other)


@converts("mul multiply rmul")
def multiply(builder: Builder, input: Operand, other: Operand) -> Any:
    if isinstance(other, Noise) or not isinstance(input, Value | Noise):
        input, other = other, input
    if isinstance(input, Noise):
        require(input.times is None and not isinstance(other, Noise), "reshapes noise")
        if isinstance(other, Value):
            return replace(input, times=other)
        return Noise(input.deviation * abs(float(other)))  # type: ignore[arg-type]
    if not isinstance(input, Value):
        return input * other  # type: ignore[operator]
    if isinstance(other, Value):
        return _merge(builder, "multiply", input, other)
    return _with_constant(builder, "gain", input, other)  # type: ignore[arg-type]


@converts("sub subtract")
def _subtract(builder: Builder, input: Operand, other: Operand, alpha: float = 1) -> Value:
    return add(builder, input, other, -alpha)


@converts("neg")
def _negate(builder: Builder, input: Value) -> Any:
    return multiply(builder, input, -1)


@converts("div truediv true_divide divide")
def _divide(builder: Builder, input: Operand, other: Operand) -> Any:
    if isinstance(input, Value) and isinstance(other, Value):
        return _merge(builder, "divide", input, other)
    if isinstance(other, Value | Noise):
        raise Unsupported("divides a constant by a layer's result, or divides by noise")
    return multiply(builder, input, 1 / other)


def masked(builder: Builder, input: Value, mask: Tensor, value: float) -> Value:
    return add(builder, multiply(builder, input, ~mask), mask * max(float(value), -FAR))


def _aligned(guide: Value, other: Tensor) -> Tensor:
    """`other`, which has the guide's shape, laid out like the guide's wire."""
    require(
        guide.index.numel() == guide.draft.batch * guide.draft.gives.size,
        "broadcasts both of its inputs",
    )
    laid_out = other.new_empty(other.numel())
    laid_out[guide.index.flatten()] = other.detach().flatten()
    return laid_out.view(-1, *guide.draft.gives.shape)


def _merge(builder: Builder, type: str, first: Value, second: Value) -> Value:
    first, second = covering(builder, first), covering(builder, second)
    indices = torch.broadcast_tensors(first.index, second.index)
    first, second = first.viewed(indices[0]), second.viewed(indices[1])
    if type != "divide" and first.draft is second.draft and torch.equal(*indices):
        twice = ("scale", {"factor": 2}) if type == "add" else ("function", {"function": "square"})
        return each_value(builder, twice[0], first, **twice[1])
    if is_swapped := second.draft.gives.size > first.draft.gives.size:
        first, second = second, first
    index = _aligned(first, second.index).flatten(1)[:, presented(first.draft)]
    for axis in range(1, index.dim()):
        if (index == index.narrow(axis, 0, 1)).all():
            index = index.narrow(axis, 0, 1)
    spreads = index[0].numel() < first.draft.gives.size
    index = index.flatten(1) if spreads and index.shape[2:].numel() == 1 else index
    wire = turned_like(builder, wire_for(builder, second.viewed(index)), first.draft)
    if spreads:
        wire = builder.add("spread", wire, first.draft)
    wires = (wire, first.draft) if is_swapped and type == "divide" else (first.draft, wire)
    return Value(builder.add(type, *wires), first.index)


def _with_constant(builder: Builder, type: str, input: Value, constant: Tensor | float) -> Value:
    table = torch.as_tensor(constant, dtype=torch.float64)
    if not table.requires_grad and (table == table.flatten()[0]).all():
        number = table.flatten()[0].item()
        factor, offset = (number, 0) if type == "gain" else (1, number)
        input = input.viewed(torch.broadcast_tensors(input.index, table)[0])
        if (factor, offset) == (1, 0):
            return input
        return each_value(builder, "scale", input, factor=factor, offset=offset)
    input = covering(builder, input)
    index, spread = torch.broadcast_tensors(input.index, table.float())
    weights, given = _aligned(input.viewed(index), spread), input.draft.gives
    require((weights == weights[0]).all(), "treats each sample of a batch differently")
    if type == "offset" and not table.requires_grad and _are_positions(input.draft, weights[0]):
        return Value(builder.add("positions", input.draft), index)
    if type == "offset" and (places := _learned_places(input.draft, table, weights[0])) is not None:
        tensors = {"weight": places}
        return Value(
            builder.add("learned_positions", input.draft, tensors=tensors, most=len(places)), index
        )
    narrow = weights[0][tuple(map(slice, given.with_spatial((1,) * len(given.spatial)).shape))]
    # Learned values may happen to be equal, as zeros at the start are.
    by_channel = (weights == narrow).all() and (
        not table.requires_grad or table.numel() <= given.width
    )
    weight = (narrow if by_channel else weights[0]).clone().requires_grad_(table.requires_grad)
    each = "channel" if by_channel else "value"
    if not (table.requires_grad or _is_frozen_weight(constant)):
        fixed = builder.add(f"fixed_{type}", input.draft, each=each)
        fixed.tensors["values"] = weight
        return Value(fixed, index)
    source = input.draft
    if type == "offset" and by_channel and source.type == "linear" and not source.settings["bias"]:
        settings, tensors = {"bias": True}, {"bias": weight.flatten()}
        biased = replace(
            source, settings=source.settings | settings, tensors=source.tensors | tensors
        )
        return Value(builder.place(biased), index)
    return Value(builder.add(type, source, tensors={"weight": weight}, each=each), index)


def _is_frozen_weight(constant: Tensor | float) -> bool:
    return any(isinstance(e, nn.Parameter) for e in (constant, getattr(constant, "_base", None)))


def _learned_places(draft: Draft, table: Tensor, added: Tensor) -> Tensor | None:
    """The weights whose first rows are added to the steps, if the table comes from those alone."""
    if draft.gives.layout != "steps" or not table.requires_grad:
        return None
    origin: Any = table.grad_fn
    while origin and len(earlier := [each for each, _ in origin.next_functions if each]) == 1:
        origin = earlier[0]
    weight = getattr(origin, "variable", None)
    if weight is None or weight.shape[-1:] != added.shape[1:]:
        return None
    rows: Tensor = weight.view(-1, added.shape[1])
    return rows if len(added) > 1 and torch.equal(rows[: len(added)], added) else None


def _are_positions(draft: Draft, table: Tensor) -> bool:
    if draft.gives.layout != "steps":
        return False
    steps, features = map(torch.arange, table.shape)
    angles = steps[:, None] / 10000 ** (features // 2 * 2 / len(features))
    return torch.allclose(table, (angles + features % 2 * torch.pi / 2).sin(), atol=3e-5)


def _with_noise(builder: Builder, mean: Value, noise: Noise) -> Value:
    if noise.times is None:
        return each_value(builder, "gaussian_noise", mean, deviation=noise.deviation)
    exponential = noise.times.draft
    if exponential.settings != {"function": "exp"} or noise.deviation != 1:
        raise Unsupported(
            "scales noise by something other than the exponential of a layer's result"
        )
    (logarithm,) = exponential.sources
    is_half = logarithm.settings == {"factor": 0.5, "offset": 0}
    twice = logarithm.sources[0] if is_half else builder.adapter("scale", logarithm, factor=2)
    variance = Value(twice, noise.times.index)
    return along(builder, [mean, variance], 1, partial(builder.add, "sampling"))
