"""ONNX's operators as calls of torch, so that recording them gives what a module would."""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import torch
import torch.nn.functional as F

from layerloom.exchange.importing import onnx_windows as windows
from layerloom.exchange.importing.conversions import require
from layerloom.exchange.importing.onnx_recurrence import recurrence
from layerloom.exchange.importing.onnx_windows import Attributes
from layerloom.exchange.importing.recording import BATCH, Traced

Operator = Callable[..., Any]  # takes the attributes and then the inputs

_SELU = 1.6732632, 1.050701


def _gemm(given: Attributes, x: Any, weight: Any, bias: Any = None) -> Any:
    require(not given.get("transA"), "transposes its input")
    weight = given.get("alpha", 1) * (weight if given.get("transB") else weight.T)
    if bias is not None:
        bias = given.get("beta", 1) * bias.flatten().expand(len(weight))
    return F.linear(x, weight, bias)


def _reshape(given: Attributes, x: Any, shape: Any) -> Any:
    sizes = [size or x.shape[axis] for axis, size in enumerate(shape.tolist())]
    fixed = given["fixed batch"]
    if sizes[:2] == [len(x), fixed] and x.shape[1:2] == (BATCH,):
        sizes[1] = BATCH  # A recurrent layer has its batch second.
    elif sizes[0] == fixed:
        sizes[0] = len(x)
    return x.reshape(sizes)


def _axes(given: Attributes, axes: Any) -> Any:
    return given.get("axes") if axes is None else axes.flatten().tolist()


def _reduction(name: str) -> Operator:
    def apply(given: Attributes, x: Any, axes: Any = None) -> Any:
        return getattr(x, name)(_axes(given, axes), bool(given.get("keepdims", 1)))

    return apply


def _softmax(function: Operator) -> Operator:
    def apply(given: Attributes, x: Any) -> Any:
        if given["opset"] >= 13:
            return function(x, given.get("axis", -1))
        return function(x.flatten(given.get("axis", 1)), -1).reshape(x.shape)

    return apply


def _slice(given: Attributes, x: Any, *inputs: Any) -> Any:
    for name, values in zip(("starts", "ends", "axes", "steps"), inputs, strict=False):
        given |= {} if values is None else {name: values.tolist()}
    count, key = len(given["starts"]), [slice(None)] * x.dim()
    axes, steps = given.get("axes", range(count)), given.get("steps", [1] * count)
    for axis, *span in zip(axes, given["starts"], given["ends"], steps, strict=True):
        key[axis] = slice(*span)
    return x[tuple(key)]


def _split(given: Attributes, x: Any, sizes: Any = None) -> Any:
    sizes, axis = given.get("split") if sizes is None else sizes.tolist(), given.get("axis", 0)
    return x.split(sizes, axis) if sizes else x.chunk(given["results"], axis)


def _pad(given: Attributes, x: Any, pads: Any = None, value: Any = None, axes: Any = None) -> Any:
    require(axes is None, "names its axes")
    pads, rank = given["pads"] if pads is None else pads.tolist(), x.dim()
    require(not any(pads[:2] + pads[rank : rank + 2]), "pads the channels")
    amounts = [pads[axis + end] for axis in reversed(range(2, rank)) for end in (0, rank)]
    mode = given.get("mode", "constant").replace("edge", "replicate").replace("wrap", "circular")
    return F.pad(x, amounts, mode, float(given.get("value", 0) if value is None else value) or None)


def _selu(given: Attributes, x: Any) -> Any:
    alpha, gamma = given.get("alpha", _SELU[0]), given.get("gamma", _SELU[1])
    is_usual = all(
        math.isclose(*pair, rel_tol=1e-6) for pair in zip((alpha, gamma), _SELU, strict=True)
    )
    return F.selu(x) if is_usual else F.elu(x, alpha) * gamma


def _clip(given: Attributes, x: Any, low: Any = None, high: Any = None) -> Any:
    limits = zip(("min", "max"), (low, high), strict=True)
    return x.clamp(*(given.get(name) if each is None else each.item() for name, each in limits))


def _gather(given: Attributes, x: Any, places: Any) -> Any:
    if isinstance(x, torch.Tensor):
        return F.embedding(places, x)
    return x[(slice(None),) * (given.get("axis", 0) % x.dim()) + (places,)]


def _where(condition: Any, chosen: Any, other: Any) -> Any:
    """Exporters guard attention's shares against a NaN, which no converted network gives."""
    is_idle = isinstance(condition, torch.Tensor) and not condition.any()
    return other if is_idle and isinstance(other, Traced) else torch.where(condition, chosen, other)


def _cast(given: Attributes, x: Any) -> Any:
    return x.float() if given["to"] in (1, 10, 11) else x.long()


def _plain(function: Operator) -> Operator:
    return lambda _, *inputs: function(*inputs)


def _epsilon(given: Attributes) -> float:
    return float(f"{given.get('epsilon', 1e-5):.6g}")


_PLAIN: dict[str, Operator] = {
    "Relu": F.relu, "Sigmoid": torch.sigmoid, "Tanh": torch.tanh, "Softplus": F.softplus,
    "Softsign": F.softsign, "HardSwish": F.hardswish, "Mish": F.mish,
    "Exp": torch.exp, "Erf": torch.erf, "Abs": torch.abs, "Neg": torch.neg, "Sin": torch.sin,
    "Cos": torch.cos, "Add": operator.add, "Sub": torch.sub, "Mul": operator.mul, "Div": torch.div,
    "Pow": torch.pow, "MatMul": torch.matmul, "Identity": lambda x: x, "Where": _where,
    "IsNaN": lambda x: torch.zeros(x.shape, dtype=torch.bool),
    "Sum": lambda *inputs: reduce(operator.add, inputs),
    "PRelu": lambda x, slopes: F.prelu(x, slopes.flatten()),
    "GlobalAveragePool": lambda x: x.mean(list(range(2, x.dim())), True),
    "GlobalMaxPool": lambda x: x.amax(list(range(2, x.dim())), True),
    "Expand": lambda x, shape: x.expand(torch.broadcast_shapes(x.shape, shape.tolist())),
}  # fmt: skip

OPERATORS: dict[str, Operator] = {name: _plain(each) for name, each in _PLAIN.items()} | {
    "Conv": windows.convolution,
    "ConvTranspose": windows.transposed_convolution,
    "MaxPool": windows.max_pool,
    "AveragePool": windows.average_pool,
    "DepthToSpace": windows.depth_to_space,
    "SpaceToDepth": windows.space_to_depth,
    **{kind: partial(recurrence, kind) for kind in ("LSTM", "GRU", "RNN")},
    "Selu": _selu,
    "Celu": lambda a, x: F.celu(x, a.get("alpha", 1.0)),
    "Gemm": _gemm,
    "Reshape": _reshape,
    "Slice": _slice,
    "Split": _split,
    "Pad": _pad,
    "Resize": windows.resize,
    "Upsample": windows.resize,
    "Clip": _clip,
    "Gather": _gather,
    "Cast": _cast,
    "Softmax": _softmax(F.softmax),
    "LogSoftmax": _softmax(F.log_softmax),
    "ReduceMean": _reduction("mean"),
    "ReduceSum": _reduction("sum"),
    "ReduceMax": _reduction("amax"),
    "Concat": lambda a, *inputs: torch.cat(inputs, a["axis"]),
    "Flatten": lambda a, x: x.reshape(math.prod(x.shape[: a.get("axis", 1)]), -1),
    "Transpose": lambda a, x: x.permute(a.get("perm", list(range(x.dim()))[::-1])),
    "Squeeze": lambda a, x, axes=None: x.squeeze(_axes(a, axes) or list(range(x.dim()))),
    "Unsqueeze": lambda a, x, axes=None: reduce(torch.unsqueeze, sorted(_axes(a, axes)), x),
    "Shape": lambda a, x: torch.tensor(x.shape[a.get("start", 0) : a.get("end")]),
    "LeakyRelu": lambda a, x: F.leaky_relu(x, round(a.get("alpha", 0.01), 7)),
    "Elu": lambda a, x: F.elu(x, a.get("alpha", 1.0)),
    "Gelu": lambda a, x: F.gelu(x, approximate=a.get("approximate", "none")),
    "HardSigmoid": lambda a, x: (x * a.get("alpha", 0.2) + a.get("beta", 0.5)).clamp(0, 1),
    "Dropout": lambda a, x, rate=None, *_: F.dropout(
        x, round(float(a.get("ratio", 0.5) if rate is None else rate), 6), False
    ),
    "BatchNormalization": lambda a, x, weight, bias, mean, variance: F.batch_norm(
        x, mean.detach(), variance.detach(), weight, bias, eps=_epsilon(a)
    ),
    "InstanceNormalization": lambda a, x, weight, bias: F.group_norm(
        x, x.shape[1], weight, bias, _epsilon(a)
    ),
    "LayerNormalization": lambda a, x, weight, bias=None: F.layer_norm(
        x, x.shape[a.get("axis", -1) :], weight, bias, _epsilon(a)
    ),
    "LRN": lambda a, x: F.local_response_norm(
        x, a["size"], a.get("alpha", 1e-4), a.get("beta", 0.75), a.get("bias", 1)
    ),
}
