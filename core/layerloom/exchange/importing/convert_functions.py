"""Functions of one tensor: activations and reductions."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from torch import Tensor

from layerloom.exchange.importing.arranging import along, covering, fronted, wire_for
from layerloom.exchange.importing.conversions import converts, require
from layerloom.exchange.importing.drafts import ACROSS_SAMPLES, Builder, Unsupported, Value

FAR = 1e6  # stands in for infinity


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
    lowest, highest = -FAR if min is None else float(min), FAR if max is None else float(max)
    return each_value(builder, "clip", input, lowest=lowest, highest=highest)


@converts("hardtanh")
def _hardtanh(
    builder: Builder, input: Value, min_val: float = -1, max_val: float = 1, inplace: bool = False
) -> Value:
    return _clamp(builder, input, min_val, max_val)


@converts("relu6")
def _relu6(builder: Builder, input: Value, inplace: bool = False) -> Value:
    return _clamp(builder, input, 0, 6)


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
    summary: str, builder: Builder, input: Value, dim: int | Iterable[int] | None = None,
    keepdim: bool = False, axis: int | None = None,
) -> Value:  # fmt: skip
    dim = axis if dim is None else dim
    if dim is None:
        raise Unsupported(ACROSS_SAMPLES)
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


for _name, _summary in (("mean", "average"), ("sum", "sum"), ("amax", "max")):
    converts(_name)(partial(reduce, _summary))


@converts("max")
def _max(
    builder: Builder, input: Value, dim: int | None = None, keepdim: bool = False
) -> list[Value]:
    require(not isinstance(dim, Value | Tensor), "compares two tensors")
    return [reduce("max", builder, input, dim, keepdim)]
