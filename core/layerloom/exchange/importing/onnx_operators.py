"""ONNX's operators as calls of torch, so that recording them gives what a module would."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import torch
import torch.nn.functional as F

from layerloom.exchange.importing.conversions import require

Attributes = dict[str, Any]
Operator = Callable[..., Any]  # takes the attributes and then the inputs


def _padding(given: Attributes, x: Any, kernel: Sequence[int], fill: str) -> tuple[Any, list[int]]:
    """The input with any uneven part of the padding added, and the even part."""
    sides, mode = len(kernel), given.get("auto_pad", "NOTSET")
    pads = given.get("pads", [0] * 2 * sides)
    if mode.startswith("SAME"):
        strides, dilations = (given.get(name, [1] * sides) for name in ("strides", "dilations"))
        each = zip(x.shape[2:], kernel, strides, dilations, strict=True)
        totals = [max(0, (math.ceil(n / s) - 1) * s + d * (k - 1) + 1 - n) for n, k, s, d in each]
        starts = [(total + (mode == "SAME_LOWER")) // 2 for total in totals]
        pads = starts + [total - start for total, start in zip(totals, starts, strict=True)]
    pairs = list(zip(pads[:sides], pads[sides:], strict=True))
    if pads[:sides] != pads[sides:]:
        require(fill, "pads unevenly")
        x = F.pad(x, [edge - min(pair) for pair in reversed(pairs) for edge in pair], fill)
    return x, [min(pair) for pair in pairs]


def _convolution(given: Attributes, x: Any, weight: Any, bias: Any = None) -> Any:
    x, padding = _padding(given, x, weight.shape[2:], "constant")
    stride, dilation = given.get("strides", 1), given.get("dilations", 1)
    convolve = getattr(F, f"conv{len(padding)}d")
    return convolve(x, weight, bias, stride, padding, dilation, given.get("group", 1))


def _transposed_convolution(given: Attributes, x: Any, weight: Any, bias: Any = None) -> Any:
    require("output_shape" not in given and "SAME" not in given.get("auto_pad", ""), "pads itself")
    _, padding = _padding(given, x, weight.shape[2:], "")
    return getattr(F, f"conv_transpose{len(padding)}d")(
        x, weight, bias, given.get("strides", 1), padding, given.get("output_padding", 0),
        given.get("group", 1), given.get("dilations", 1),
    )  # fmt: skip


def _max_pool(given: Attributes, x: Any) -> Any:
    x, padding = _padding(given, x, kernel := given["kernel_shape"], "replicate")
    stride, dilation, up = (
        given.get("strides", 1),
        given.get("dilations", 1),
        given.get("ceil_mode"),
    )
    return getattr(F, f"max_pool{len(kernel)}d")(x, kernel, stride, padding, dilation, bool(up))


def _average_pool(given: Attributes, x: Any) -> Any:
    x, padding = _padding(given, x, kernel := given["kernel_shape"], "")
    flags = bool(given.get("ceil_mode")), bool(given.get("count_include_pad"))
    return getattr(F, f"avg_pool{len(kernel)}d")(
        x, kernel, given.get("strides", 1), padding, *flags
    )


def _gemm(given: Attributes, x: Any, weight: Any, bias: Any = None) -> Any:
    require(not given.get("transA"), "transposes its input")
    weight = given.get("alpha", 1) * (weight if given.get("transB") else weight.T)
    if bias is not None:
        bias = given.get("beta", 1) * bias.flatten().expand(len(weight))
    return F.linear(x, weight, bias)


def _reshape(given: Attributes, x: Any, shape: Any) -> Any:
    sizes = [size or x.shape[axis] for axis, size in enumerate(shape.tolist())]
    if sizes[0] == given["fixed batch"]:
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


def _resize(given: Attributes, x: Any, *inputs: Any) -> Any:
    last = [each for each in inputs if each is not None and each.numel()][-1].tolist()
    sizes = [int(n * s) if isinstance(s, float) else s for n, s in zip(x.shape, last, strict=True)]
    if given.get("mode", "nearest") == "nearest":
        return F.interpolate(x, sizes[2:])
    places = given.get("coordinate_transformation_mode", "half_pixel")
    require(given["mode"] == "linear" and places != "asymmetric", "interpolates in an unusual way")
    mode = ("linear", "bilinear", "trilinear")[x.dim() - 3]
    return F.interpolate(x, sizes[2:], mode=mode, align_corners=places == "align_corners")


def _clip(given: Attributes, x: Any, low: Any = None, high: Any = None) -> Any:
    limits = zip(("min", "max"), (low, high), strict=True)
    return x.clamp(*(given.get(name) if each is None else each.item() for name, each in limits))


def _gather(given: Attributes, x: Any, places: Any) -> Any:
    if isinstance(x, torch.Tensor):
        return F.embedding(places, x)
    return x[(slice(None),) * (given.get("axis", 0) % x.dim()) + (places,)]


def _cast(given: Attributes, x: Any) -> Any:
    return x.float() if given["to"] in (1, 10, 11) else x.long()


def _plain(function: Operator) -> Operator:
    return lambda _, *inputs: function(*inputs)


def _epsilon(given: Attributes) -> float:
    return float(f"{given.get('epsilon', 1e-5):.6g}")


_PLAIN: dict[str, Operator] = {
    "Relu": F.relu, "Sigmoid": torch.sigmoid, "Tanh": torch.tanh, "Softplus": F.softplus,
    "Softsign": F.softsign, "Selu": F.selu, "HardSwish": F.hardswish, "Mish": F.mish,
    "Exp": torch.exp, "Erf": torch.erf, "Abs": torch.abs, "Neg": torch.neg, "Sin": torch.sin,
    "Cos": torch.cos, "Add": operator.add, "Sub": torch.sub, "Mul": operator.mul, "Div": torch.div,
    "Pow": torch.pow, "MatMul": torch.matmul, "Identity": lambda x: x,
    "Sum": lambda *inputs: reduce(operator.add, inputs),
    "PRelu": lambda x, slopes: F.prelu(x, slopes.flatten()),
    "GlobalAveragePool": lambda x: x.mean(list(range(2, x.dim())), True),
    "GlobalMaxPool": lambda x: x.amax(list(range(2, x.dim())), True),
    "Expand": lambda x, shape: x.expand(torch.broadcast_shapes(x.shape, shape.tolist())),
}  # fmt: skip

OPERATORS: dict[str, Operator] = {name: _plain(each) for name, each in _PLAIN.items()} | {
    "Conv": _convolution,
    "ConvTranspose": _transposed_convolution,
    "MaxPool": _max_pool,
    "AveragePool": _average_pool,
    "Gemm": _gemm,
    "Reshape": _reshape,
    "Slice": _slice,
    "Split": _split,
    "Pad": _pad,
    "Resize": _resize,
    "Upsample": _resize,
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
