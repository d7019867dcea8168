"""Operations that have a layer of their own: weights, windows, norms and dropout."""

from functools import partial

import torch
from torch import Tensor

from layerloom.exchange.importing.arranging import along, wire_for
from layerloom.exchange.importing.conversions import Sizes, converts, per_side, require, uniform
from layerloom.exchange.importing.convert_functions import each_value, reduce
from layerloom.exchange.importing.convert_pooling import apply_layer, each_side, padded
from layerloom.exchange.importing.drafts import Builder, Value


@converts("linear")
def linear(builder: Builder, input: Value, weight: Tensor, bias: Tensor | None = None) -> Value:
    tensors = {"weight": weight, "bias": bias}
    add = partial(builder.add, "linear", tensors=tensors, units=len(weight), bias=bias is not None)
    return along(builder, [input], -1, add, steps=True)


@converts("addmm")
def _add_product(builder: Builder, bias: Tensor, input: Value, weight: Tensor) -> Value:
    require(isinstance(bias, Tensor) and isinstance(weight, Tensor), "multiplies two results")
    return linear(builder, input, weight.T, bias.expand(weight.shape[1]))


@converts("conv1d conv2d conv3d")
def _convolution(
    builder: Builder, input: Value, weight: Tensor, bias: Tensor | None = None, stride: Sizes = 1,
    padding: Sizes | str = 0, dilation: Sizes = 1, groups: int = 1,
) -> Value:  # fmt: skip
    kernel, spacing = tuple(weight.shape[2:]), uniform(dilation, "dilation")
    edge: int | str = "same" if padding == "same" else 0
    if not isinstance(padding, str):
        edges = per_side(padding, len(kernel))
        if edges == tuple(spacing * (size - 1) / 2 for size in kernel):
            edge = "same"
        elif len(set(edges)) == 1:
            edge = edges[0]
        else:
            input = padded(builder, input, edges, edges)
    return apply_layer(
        builder, "conv", input, tensors={"weight": weight, "bias": bias}, channels=len(weight),
        **each_side("kernel", kernel), stride=uniform(stride, "stride"), padding=edge,
        dilation=spacing, groups=groups, bias=bias is not None,
    )  # fmt: skip


@converts("conv_transpose1d conv_transpose2d conv_transpose3d")
def _transposed_convolution(
    builder: Builder, input: Value, weight: Tensor, bias: Tensor | None = None, stride: Sizes = 1,
    padding: Sizes = 0, output_padding: Sizes = 0, groups: int = 1, dilation: Sizes = 1,
) -> Value:  # fmt: skip
    require(groups == uniform(dilation, "dilation") == 1, "has groups or a dilation")
    return apply_layer(
        builder, "conv_transpose", input, tensors={"weight": weight, "bias": bias},
        channels=weight.shape[1], kernel=uniform(weight.shape[2:], "kernel"),
        stride=uniform(stride, "stride"), padding=uniform(padding, "padding"),
        output_padding=uniform(output_padding, "padding"), bias=bias is not None,
    )  # fmt: skip


def _affine(weight: Tensor | None, bias: Tensor | None, like: Tensor) -> dict[str, Tensor]:
    return {
        "weight": torch.ones_like(like) if weight is None else weight,
        "bias": torch.zeros_like(like) if bias is None else bias,
    }


@converts("batch_norm")
def _batch_norm(
    builder: Builder, input: Value, running_mean: Tensor | None, running_var: Tensor | None,
    weight: Tensor | None = None, bias: Tensor | None = None, training: bool = False,
    momentum: float = 0.1, eps: float = 1e-5,
) -> Value:  # fmt: skip
    require(not training, "uses each batch's own statistics when predicting")
    # Without weights of its own it must still gather statistics, which a frozen one does not.
    like = torch.ones(input.index.shape[1])
    weight = like.requires_grad_() if weight is None else weight
    tensors = {"running_mean": running_mean, "running_var": running_var}
    tensors |= _affine(weight, bias, like)
    add = partial(builder.add, "batch_norm", tensors=tensors, momentum=momentum or 0.1, epsilon=eps)
    return along(builder, [input], 1, add)


@converts("layer_norm")
def _layer_norm(
    builder: Builder, input: Value, normalized_shape: Sizes, weight: Tensor | None = None,
    bias: Tensor | None = None, eps: float = 1e-5,
) -> Value:  # fmt: skip
    shape = per_side(normalized_shape, 1)
    tensors = _affine(weight, bias, torch.ones(shape))
    add = partial(builder.add, "layer_norm", tensors=tensors, epsilon=eps)
    if len(shape) == 1:
        return along(builder, [input], -1, add, steps=True)
    require(len(shape) == input.index.dim() - 1, "normalises several axes but not all")
    return Value.of(add(wire_for(builder, input)))


@converts("rms_norm")
def _rms_norm(
    builder: Builder, input: Value, normalized_shape: Sizes, weight: Tensor | None = None,
    eps: float | None = None,
) -> Value:  # fmt: skip
    shape = per_side(normalized_shape, 1)
    require(len(shape) == 1, "normalises several axes")
    tensors = {"weight": torch.ones(shape) if weight is None else weight}
    add = partial(builder.add, "rms_norm", tensors=tensors, epsilon=eps or torch.finfo().eps)
    return along(builder, [input], -1, add, steps=True)


@converts("group_norm")
def _group_norm(
    builder: Builder, input: Value, num_groups: int, weight: Tensor | None = None,
    bias: Tensor | None = None, eps: float = 1e-5,
) -> Value:  # fmt: skip
    tensors = _affine(weight, bias, torch.ones(input.index.shape[1]))
    return apply_layer(
        builder, "group_norm", input, tensors=tensors, groups=num_groups, epsilon=eps
    )


@converts("instance_norm")
def _instance_norm(
    builder: Builder, input: Value, running_mean: object = None, running_var: object = None,
    weight: Tensor | None = None, bias: Tensor | None = None, use_input_stats: bool = True,
    momentum: float = 0.1, eps: float = 1e-5,
) -> Value:  # fmt: skip
    require(use_input_stats, "keeps running statistics")
    return _group_norm(builder, input, input.index.shape[1], weight, bias, eps)


@converts("local_response_norm")
def _response_norm(
    builder: Builder, input: Value, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1
) -> Value:
    require(abs(beta - 0.75) < 1e-7, "has a beta other than 0.75")
    damped = apply_layer(builder, "local_response_norm", input, size=size, alpha=alpha / k)
    return damped if k == 1 else each_value(builder, "scale", damped, factor=k**-beta)


@converts("prelu")
def _prelu(builder: Builder, input: Value, weight: Tensor) -> Value:
    slopes = weight.flatten().expand(input.index.shape[1])
    return along(builder, [input], 1, partial(builder.add, "prelu", tensors={"weight": slopes}))


@converts("dropout")
def dropout(
    builder: Builder, input: Value, p: float = 0.5, training: bool = True, inplace: bool = False,
    train: bool = True,
) -> Value:  # fmt: skip
    return each_value(builder, "dropout", input, rate=p) if p else input


@converts("dropout1d dropout2d dropout3d")
def _channel_dropout(
    builder: Builder, input: Value, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Value:
    return along(builder, [input], 1, partial(builder.add, "dropout", rate=p, whole_channels=True))


@converts("embedding")
def _embedding(
    builder: Builder, input: Value, weight: Tensor, padding_idx: object = None,
    max_norm: float | None = None, **_: object,
) -> Value:  # fmt: skip
    require(input.draft.gives.vocabulary, "looks up something other than the input's tokens")
    require(not max_norm, "limits the length of its rows")
    require(len(weight) == input.draft.gives.vocabulary, "has a vocabulary of its own")
    # A loop looks up one token at a time, and one node serves all of its steps.
    same = (e for e in builder.drafts if e.type == "embedding" and e.sources == [input.draft])
    table = next((each for each in same if each.tensors["weight"] is weight), None) or builder.add(
        "embedding", input.draft, tensors={"weight": weight}, features=weight.shape[1]
    )
    return Value(table, Value.of(table).index.flatten(0, 1)[input.index])


@converts("embedding_bag")
def _embedding_bag(
    builder: Builder, input: Value, weight: Tensor, offsets: object = None, mode: str = "mean",
    per_sample_weights: object = None, **_: object,
) -> Value:  # fmt: skip
    require(offsets is None and per_sample_weights is None, "takes offsets or weights")
    return reduce(mode.replace("mean", "average"), builder, _embedding(builder, input, weight), 1)
