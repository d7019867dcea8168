"""Activations, reductions, and arithmetic between tensors, constants and noise."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from layerloom.exchange.importing.arranging import along, covering, fronted, presented, wire_for
from layerloom.exchange.importing.conversions import converts, require
from layerloom.exchange.importing.drafts import Builder, Draft, Unsupported, Value

_FAR = 1e6  # stands in for infinity


@dataclass(frozen=True)
class Noise:
    deviation: float = 1.0
    times: Value | None = None


Operand = Value | Noise | Tensor | float


def each_value(builder: Builder, type: str, input: Value, **settings: Any) -> Value:
    """Apply a layer that treats every value alike, and so needs no particular layout."""
    input = covering(builder, input)
    index = input.index
    if (
        index.shape == (builder.batch, input.draft.gives.size)
        and (index.flatten().diff() == 1).all()
    ):
        input = Value.of(wire_for(builder, input))  # A Flatten stays where it was written.
    return Value(builder.add(type, input.draft, **settings), input.index)


def _plain(
    type: str, settings: dict[str, str], builder: Builder, input: Value, inplace: bool = False
) -> Value:
    return each_value(builder, type, input, **settings)


for _name in ("relu", "silu", "sigmoid", "tanh"):
    converts(_name)(partial(_plain, _name, {}))
for _name in "mish selu hardswish hardsigmoid softsign exp erf abs square sin cos".split():  # noqa: SIM905
    converts(_name)(partial(_plain, "function", {"function": _name}))
converts("log_sigmoid")(partial(_plain, "function", {"function": "logsigmoid"}))


@converts("leaky_relu")
def _leaky_relu(
    builder: Builder, input: Value, negative_slope: float = 0.01, inplace: bool = False
) -> Value:
    return each_value(builder, "leaky_relu", input, slope=negative_slope)


@converts("elu celu")
def _elu(builder: Builder, input: Value, alpha: float = 1.0, inplace: bool = False) -> Value:
    require(alpha == 1, "has an alpha other than 1")
    return each_value(builder, "elu", input)


@converts("gelu")
def _gelu(builder: Builder, input: Value, approximate: str = "none") -> Value:
    if approximate == "none":
        return each_value(builder, "gelu", input)
    return each_value(builder, "function", input, function="tanh gelu")


@converts("softplus")
def _softplus(builder: Builder, input: Value, beta: float = 1.0, threshold: float = 20.0) -> Value:
    require(beta == 1, "has a beta other than 1")
    return each_value(builder, "softplus", input)


@converts("clamp clip clamp_min")
def _clamp(
    builder: Builder, input: Value, min: float | None = None, max: float | None = None
) -> Value:
    if (min, max) == (0, None):
        return each_value(builder, "relu", input)
    lowest, highest = -_FAR if min is None else float(min), _FAR if max is None else float(max)
    return each_value(builder, "clip", input, lowest=lowest, highest=highest)


@converts("hardtanh")
def _hardtanh(
    builder: Builder, input: Value, min_val: float = -1, max_val: float = 1, inplace: bool = False
) -> Value:
    return _clamp(builder, input, min_val, max_val)


@converts("relu6")
def _relu6(builder: Builder, input: Value, inplace: bool = False) -> Value:
    return _clamp(builder, input, 0, 6)


@converts("pow")
def _power(builder: Builder, input: Value, exponent: float | Tensor) -> Value:
    require(float(exponent) in (2, 3), "raises to a power other than 2 or 3")
    square = each_value(builder, "function", input, function="square")
    return square if exponent == 2 else _merge(builder, "multiply", square, input)


def softmax(
    type: str, builder: Builder, input: Value, dim: int | None = None, **_: object
) -> Value:
    implicit = 0 if input.index.dim() in (1, 3) else 1
    return along(builder, [input], implicit if dim is None else dim, partial(builder.add, type))


for _name in ("softmax", "log_softmax"):
    converts(_name)(partial(softmax, _name))


@converts("normalize")
def _normalize(builder: Builder, input: Value, p: float = 2, dim: int = 1, **_: object) -> Value:
    require(p in (1, 2), "measures length in an unusual way")
    length = "sum" if p == 1 else "euclidean"
    return along(builder, [input], dim, partial(builder.add, "unit_length", length=length))


def reduce(
    builder: Builder, summary: str, input: Value, dim: int | Iterable[int] | None = None,
    keepdim: bool = False, axis: int | None = None,
) -> Value:  # fmt: skip
    dim = axis if dim is None else dim
    if dim is None:
        raise Unsupported("works across the samples of a batch")
    axes = sorted(each % input.index.dim() for each in ([dim] if isinstance(dim, int) else dim))
    front, restore = fronted(input, axes)
    reduced, kept = front.index.shape[1 : 1 + len(axes)], front.index.shape[1 + len(axes) :]
    wire = wire_for(
        builder, input.viewed(front.index.reshape(builder.batch, *reduced, -1).movedim(-1, 1))
    )
    pooled = builder.add("global_pool", wire, summary=summary.replace("sum", "average"))
    if summary == "sum":
        pooled = builder.add("scale", pooled, factor=reduced.numel())
    index = restore(Value.of(pooled).index.view(builder.batch, *[1] * len(axes), *kept))
    return Value(pooled, index if keepdim else index.squeeze(axes))


def _reduction(summary: str, builder: Builder, *args: Any, **kwargs: Any) -> Value:
    return reduce(builder, summary, *args, **kwargs)


for _name, _summary in (("mean", "average"), ("sum", "sum"), ("amax", "max")):
    converts(_name)(partial(_reduction, _summary))


@converts("max")
def _max(
    builder: Builder, input: Value, dim: int | None = None, keepdim: bool = False
) -> list[Value]:
    require(not isinstance(dim, Value | Tensor), "compares two tensors")
    return [reduce(builder, "max", input, dim, keepdim)]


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
    if isinstance(other, Value | Noise):
        raise Unsupported("divides by a layer's result")
    return multiply(builder, input, 1 / other)


def masked(builder: Builder, input: Value, mask: Tensor, value: float) -> Value:
    return add(builder, multiply(builder, input, ~mask), mask * max(float(value), -_FAR))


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
    if first.draft is second.draft and torch.equal(*indices):
        twice = ("scale", {"factor": 2}) if type == "add" else ("function", {"function": "square"})
        return each_value(builder, twice[0], first, **twice[1])
    if second.draft.gives.size > first.draft.gives.size:
        first, second = second, first
    index = _aligned(first, second.index).flatten(1)[:, presented(first.draft)]
    for axis in range(1, index.dim()):
        if (index == index.narrow(axis, 0, 1)).all():
            index = index.narrow(axis, 0, 1)
    if index[0].numel() == first.draft.gives.size:
        wire = wire_for(builder, second.viewed(index))
    else:
        index = index.flatten(1) if index.shape[2:].numel() == 1 else index
        wire = builder.add("spread", wire_for(builder, second.viewed(index)), first.draft)
    return Value(builder.add(type, first.draft, wire), first.index)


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
    narrow = weights[0][tuple(map(slice, given.with_spatial((1,) * len(given.spatial)).shape))]
    # Learned values may happen to be equal, as zeros at the start are.
    by_channel = (weights == narrow).all() and (
        not table.requires_grad or table.numel() <= given.width
    )
    weight = (narrow if by_channel else weights[0]).clone().requires_grad_(table.requires_grad)
    each = "channel" if by_channel else "value"
    return Value(builder.add(type, input.draft, tensors={"weight": weight}, each=each), index)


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
