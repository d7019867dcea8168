"""ONNX's operators that slide a window or resample."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from layerloom.exchange.importing.conversions import require
from layerloom.exchange.importing.drafts import Unsupported
from layerloom.exchange.importing.recording import Traced
from layerloom.runtime.model.source import Array

Attributes = dict[str, Any]

_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda places: np.ceil(places - 0.5),
    "round_prefer_ceil": lambda places: np.floor(places + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}
# Each way in which the Resize layer aligns, and how it rounds to the nearest, in ONNX's words.
_ALIGNMENTS = {
    "starts": ("asymmetric", "floor"),
    "centres": ("half_pixel", "round_prefer_ceil"),
    "corners": ("align_corners", "round_prefer_ceil"),
}


def _edges(given: Attributes, x: Any, kernel: Sequence[int]) -> tuple[list[int], list[int]]:
    """The padding at the start of each side, and at the end."""
    sides, mode = len(kernel), given.get("auto_pad", "NOTSET")
    if not mode.startswith("SAME"):
        pads = given.get("pads", [0] * 2 * sides)
        return pads[:sides], pads[sides:]
    strides, dilations = (given.get(name, [1] * sides) for name in ("strides", "dilations"))
    each = zip(x.shape[2:], kernel, strides, dilations, strict=True)
    totals = [max(0, (math.ceil(n / s) - 1) * s + d * (k - 1) + 1 - n) for n, k, s, d in each]
    starts = [(total + (mode == "SAME_LOWER")) // 2 for total in totals]
    return starts, [total - start for total, start in zip(totals, starts, strict=True)]


def _padding(given: Attributes, x: Any, kernel: Sequence[int], fill: str) -> tuple[Any, list[int]]:
    """The input with any uneven part of the padding added, and the even part."""
    pairs = list(zip(*_edges(given, x, kernel), strict=True))
    if any(start != end for start, end in pairs):
        require(fill, "pads unevenly")
        x = F.pad(x, [edge - min(pair) for pair in reversed(pairs) for edge in pair], fill)
    return x, [min(pair) for pair in pairs]


def convolution(given: Attributes, x: Any, weight: Any, bias: Any = None) -> Any:
    x, padding = _padding(given, x, weight.shape[2:], "constant")
    stride, dilation = given.get("strides", 1), given.get("dilations", 1)
    convolve = getattr(F, f"conv{len(padding)}d")
    return convolve(x, weight, bias, stride, padding, dilation, given.get("group", 1))


def transposed_convolution(given: Attributes, x: Any, weight: Any, bias: Any = None) -> Any:
    require("output_shape" not in given and "SAME" not in given.get("auto_pad", ""), "pads itself")
    _, padding = _padding(given, x, weight.shape[2:], "")
    return getattr(F, f"conv_transpose{len(padding)}d")(
        x, weight, bias, given.get("strides", 1), padding, given.get("output_padding", 0),
        given.get("group", 1), given.get("dilations", 1),
    )  # fmt: skip


def max_pool(given: Attributes, x: Any) -> Any:
    kernel, dilation = given["kernel_shape"], given.get("dilations", [1])
    # A repeated edge changes no maximum, unless the window skips the edge itself.
    x, padding = _padding(given, x, kernel, "replicate" if max(dilation) == 1 else "")
    stride, up = given.get("strides", 1), bool(given.get("ceil_mode"))
    return getattr(F, f"max_pool{len(kernel)}d")(x, kernel, stride, padding, dilation, up)


def average_pool(given: Attributes, x: Traced) -> Any:
    kernel = given["kernel_shape"]
    strides, dilations = (given.get(name, [1] * len(kernel)) for name in ("strides", "dilations"))
    starts, ends = _edges(given, x, kernel)
    sizes = []
    for size, window, stride, spacing, start, end in zip(
        x.shape[2:], kernel, strides, dilations, starts, ends, strict=True
    ):
        count, rest = divmod(size + start + end - spacing * (window - 1) - 1, stride)
        overhangs = given.get("ceil_mode") and rest and (count + 1) * stride < size + start
        sizes.append(count + 1 + bool(overhangs))
    counts = bool(given.get("count_include_pad"))
    return _resampled("AveragePool", x, sizes, kernel, strides, starts, ends, dilations, counts)


def _resampled(name: str, x: Traced, sizes: Sequence[int], *settings: object) -> Any:
    """Record an operator that torch lacks. A recording needs only the shape of what it gives."""
    return x.tracer.record(name, lambda x, *_: x.new_zeros(*x.shape[:2], *sizes), x, *settings)


def resize(given: Attributes, x: Traced, *inputs: Any) -> Any:
    method, sizes = given.get("mode", "nearest"), list(x.shape)
    scales = [1.0] * len(sizes)
    stated = given.get("scales") or [e for e in inputs if e is not None and len(e)][-1].tolist()
    require(given.get("keep_aspect_ratio_policy", "stretch") == "stretch", "keeps proportions")
    for axis, each in zip(given.get("axes", range(len(sizes))), stated, strict=True):
        scales[axis] = each if isinstance(each, float) else each / sizes[axis]
        sizes[axis] = int(np.float32(sizes[axis] * each)) if isinstance(each, float) else each
    require(scales[1] == 1, "resizes the channels, or an image that has them last")
    require(not given.get("antialias") or min(scales[2:]) >= 1, "smooths against aliasing")
    is_usual = given.get("cubic_coeff_a", -0.75) == -0.75 and not given.get("exclude_outside")
    require(method != "cubic" or is_usual, "uses another cubic curve than PyTorch's")
    own = _ALIGNMENTS["starts"]
    if given["opset"] >= 11:
        mode = given.get("coordinate_transformation_mode", "half_pixel")
        own = mode, given.get("nearest_mode", "round_prefer_floor")
    sides = list(zip(x.shape, sizes, scales, strict=True))[2:]
    wanted = np.concatenate([_places(method, *own, a, b, scale) for a, b, scale in sides])
    for aligns, way in _ALIGNMENTS.items():
        found = np.concatenate([_places(method, *way, a, b, b / a) for a, b, _ in sides])
        if np.allclose(found, wanted, atol=1e-5):
            return _resampled("Resize", x, sizes[2:], method, aligns)
    raise Unsupported(f"reads its {method} values at places that no Resize layer does")


def _places(method: str, mode: str, rounding: str, size: int, count: int, scale: float) -> Array:
    """Where along one side each new position reads the old ones."""
    steps = np.arange(count)
    centres = (steps + 0.5) / scale - 0.5
    modes = {
        "asymmetric": steps / scale,
        "half_pixel": centres,
        "half_pixel_symmetric": centres + (size - count / scale) / 2,
        "pytorch_half_pixel": centres if count > 1 else steps,
        "tf_half_pixel_for_nn": centres + 0.5,
        "align_corners": steps * (size - 1) / max(1, count - 1),
    }
    require(mode in modes, "also crops")
    places: Array = modes[mode].round(6)
    return _ROUNDINGS[rounding](places).clip(0, size - 1) if method == "nearest" else places


def depth_to_space(given: Attributes, x: Any) -> Any:
    factor = given["blocksize"]
    if given.get("mode", "DCR") == "DCR":
        x = torch.channel_shuffle(x, factor**2)
    return torch.pixel_shuffle(x, factor)


def space_to_depth(given: Attributes, x: Any) -> Any:
    return torch.channel_shuffle(torch.pixel_unshuffle(x, given["blocksize"]), x.shape[1])
