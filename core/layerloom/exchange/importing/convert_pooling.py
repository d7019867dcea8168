"""Operations that change the positions of an image or signal: pooling, padding and resizing."""

from collections.abc import Sequence
from functools import partial
from typing import Any, cast

import torch
import torch.nn.functional as F

from layerloom.exchange.importing.arranging import shuffled, wire_for
from layerloom.exchange.importing.conversions import Sizes, converts, per_side, require, uniform
from layerloom.exchange.importing.convert_arithmetic import multiply
from layerloom.exchange.importing.convert_functions import reduce
from layerloom.exchange.importing.drafts import Builder, Value


def apply_layer(builder: Builder, type: str, input: Value, **settings: Any) -> Value:
    return Value.of(builder.add(type, wire_for(builder, input), **settings))


def each_side(name: str, sides: Sequence[int]) -> dict[str, Any]:
    """The one setting `name` if it can say this, or else the setting that has each side."""
    return {name: sides[0]} if len(set(sides)) == 1 else {"sides": tuple(sides)}


def padded(
    builder: Builder, input: Value, starts: Sequence[int], ends: Sequence[int], fill: str = "zeros"
) -> Value:
    require(min(*starts, *ends) >= 0, "trims with a negative padding")
    both = list(map(min, starts, ends))
    before, after = ([a - b for a, b in zip(e, both, strict=True)] for e in (starts, ends))
    is_uneven = any(shared and more for shared, more in zip(both * 2, before + after, strict=True))
    require(not (fill == "reflect" and is_uneven), "mirrors unevenly")
    for edges, amounts in (("both", both), ("start", before), ("end", after)):
        if any(amounts):
            settings = each_side("amount", amounts)
            input = apply_layer(builder, "pad", input, **settings, edges=edges, fill=fill)
    return input


@converts("pad")
def pad(
    builder: Builder, input: Value, pad: Sizes, mode: str = "constant", value: float | None = None
) -> Value:
    count = 2 * (input.index.dim() - 2)
    amounts = [*per_side(pad, 1), *[0] * count]
    require(not any(amounts[count:]), "pads the channels")
    require(not value and mode != "circular", "pads with something other than zeros or its edges")
    starts, ends = (amounts[edge:count:2][::-1] for edge in (0, 1))
    return padded(builder, input, starts, ends, mode.replace("constant", "zeros"))


def _pool(
    builder: Builder, type: str, input: Value, window: tuple[int, ...], stride: Sizes | None,
    **settings: Any,
) -> Value:  # fmt: skip
    if window == input.index.shape[2:] and not settings.get("padding"):
        summary = "max" if type == "max_pool" else "average"
        return reduce(summary, builder, input, range(2, input.index.dim()), keepdim=True)
    step = (
        uniform(stride, "stride") if stride and per_side(stride, len(window)) != window else "auto"
    )
    return apply_layer(builder, type, input, **each_side("size", window), stride=step, **settings)


@converts("max_pool1d max_pool2d max_pool3d")
def _max_pool(
    builder: Builder, input: Value, kernel_size: Sizes, stride: Sizes | None = None,
    padding: Sizes = 0, dilation: Sizes = 1, ceil_mode: bool = False, return_indices: bool = False,
) -> Value:  # fmt: skip
    sides, spacing = input.index.dim() - 2, uniform(dilation, "dilation")
    edges = per_side(padding, sides)
    if len(set(edges)) > 1 and spacing == 1:
        input, edges = padded(builder, input, edges, edges, "replicate"), (0,)
    return _pool(
        builder, "max_pool", input, per_side(kernel_size, sides), stride,
        padding=uniform(edges, "padding"), dilation=spacing, round_up=ceil_mode,
    )  # fmt: skip


@converts("avg_pool1d avg_pool2d avg_pool3d")
def _average_pool(
    builder: Builder, input: Value, kernel_size: Sizes, stride: Sizes | None = None,
    padding: Sizes = 0, ceil_mode: bool = False, count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Value:  # fmt: skip
    require(not divisor_override, "divides by something other than the size of its window")
    sizes = kernel_size, stride or kernel_size, padding
    window, strides, edges = (per_side(each, input.index.dim() - 2) for each in sizes)
    return _average(builder, input, window, strides, edges, edges, 1, count_include_pad)


@converts("AveragePool")
def _average(
    builder: Builder, input: Value, window: Sequence[int], strides: Sequence[int],
    starts: Sequence[int], ends: Sequence[int], dilation: Sizes, counts_padding: bool,
) -> Value:  # fmt: skip
    """Any average pooling. The shape of the result says whether a last window overhangs."""
    given, wanted, spacing = input.index.shape[2:], builder.shape[2:], uniform(dilation, "dilation")
    sides = zip(given, wanted, window, strides, starts, strict=True)
    # How far the last window of each side reaches beyond the input.
    beyond = [max(0, (n - 1) * s + spacing * (k - 1) + 1 - size - p) for size, n, k, s, p in sides]
    pool = partial(_pool, builder, "average_pool", window=tuple(window), stride=strides)
    edge, is_even = starts[0], len({*starts, *ends}) == 1
    if is_even and spacing == 1 and 2 * edge <= min(window):
        counts = counts_padding or not edge
        return pool(input, padding=edge, round_up=max(beyond) > edge, counts_padding=counts)
    if not (counts_padding or any(starts)) and spacing == 1:
        rounded_up = [
            -((k - size) // s) + 1 for size, k, s in zip(given, window, strides, strict=True)
        ]
        if tuple(rounded_up) == wanted:  # as Keras's "same" mostly is
            return pool(input, round_up=True)
    averages = pool(padded(builder, input, starts, beyond), dilation=spacing)
    counted = F.pad(torch.ones(1, 1, *given), _for_torch(starts, ends), value=counts_padding)
    counted = F.pad(counted, _for_torch([0] * len(ends), list(map(int.__sub__, beyond, ends))))
    convolve = getattr(F, f"conv{len(window)}d")
    ones = torch.ones(1, 1, *window)
    # The padding was counted as zeros, so the means at the edges may be too small.
    correction = ones.sum() / convolve(counted, ones, None, strides, 0, spacing)
    return cast(Value, multiply(builder, averages, correction))


def _for_torch(starts: Sequence[int], ends: Sequence[int]) -> list[int]:
    return [edge for pair in reversed([*zip(starts, ends, strict=True)]) for edge in pair]


def _adaptive(type: str, builder: Builder, input: Value, output_size: object, **_: bool) -> Value:
    given, wanted = input.index.shape[2:], builder.shape[2:]
    if type == "average_pool" and len(set(wanted)) == 1 and wanted[0] > 1:
        return apply_layer(builder, "adaptive_pool", input, size=wanted[0])
    sides = [divmod(size, count) for size, count in zip(given, wanted, strict=True)]
    require(not any(rest for _, rest in sides), "has windows of unequal sizes")
    return _pool(builder, type, input, tuple(size for size, _ in sides), None)


for _type, _name in (("average_pool", "avg"), ("max_pool", "max")):
    converts(" ".join(f"adaptive_{_name}_pool{n}d" for n in "123"))(partial(_adaptive, _type))


@converts("interpolate")
def _interpolate(
    builder: Builder, input: Value, size: object = None, scale_factor: Any = None,
    mode: str = "nearest", align_corners: bool | None = None,
    recompute_scale_factor: object = None, antialias: bool = False,
) -> Value:  # fmt: skip
    given, wanted = torch.tensor(input.index.shape[2:]), torch.tensor(builder.shape[2:])
    if mode == "area":
        return _adaptive("average_pool", builder, input, size)
    require(not antialias, "smooths against aliasing")
    if scale_factor is not None and not (recompute_scale_factor or align_corners):
        is_whole = torch.allclose(given * torch.tensor(scale_factor).float(), wanted.float())
        require(is_whole, "resizes by a factor that gives no whole size")
    method = next(each for each in ("nearest", "linear", "cubic") if each in mode)
    aligns = "corners" if align_corners else "starts" if mode == "nearest" else "centres"
    return _resize(builder, input, method, aligns)


@converts("Resize")
def _resize(builder: Builder, input: Value, method: str, aligns: str) -> Value:
    given, wanted = tuple(input.index.shape[2:]), builder.shape[2:]
    if wanted == given:
        return input
    factor, smooth, corners = wanted[0] // given[0], method == "linear", aligns == "corners"
    is_usual = aligns != "starts" if smooth else method == "nearest" and not corners
    if is_usual and wanted == tuple(each * factor for each in given):
        settings = {"factor": factor, "smooth": smooth, "align_corners": corners}
        return apply_layer(builder, "upsample", input, **settings)
    return apply_layer(builder, "resize", input, size=wanted, method=method, aligns=aligns)


def _shuffle(function: Any, builder: Builder, input: Value, *args: int, **kwargs: int) -> Value:
    plain = Value.of(wire_for(builder, input))
    return shuffled(builder, plain.viewed(function(plain.index, *args, **kwargs)))


for _function in (torch.pixel_shuffle, torch.pixel_unshuffle, torch.channel_shuffle):
    converts(_function.__name__)(partial(_shuffle, _function))
