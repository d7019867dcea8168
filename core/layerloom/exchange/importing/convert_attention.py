"""Attention: torch's modules and function for it, and what was recognised as it."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from layerloom.exchange.importing.arranging import fronted, wire_for
from layerloom.exchange.importing.conversions import converts, require
from layerloom.exchange.importing.convert_arithmetic import add, masked, multiply
from layerloom.exchange.importing.convert_functions import softmax
from layerloom.exchange.importing.convert_layers import dropout
from layerloom.exchange.importing.convert_structure import PADDING, as_called, product, sequence
from layerloom.exchange.importing.drafts import Builder, Draft, Unsupported, Value
from layerloom.exchange.importing.written_attention import hidden_by, is_causal_mask, later_steps


@converts("scaled_dot_product_attention")
def _scaled_dot_product(
    builder: Builder, query: Value, key: Value, value: Value, attn_mask: object = None,
    dropout_p: float = 0, is_causal: bool = False, scale: float | None = None,
) -> Value:  # fmt: skip
    scale = scale or query.index.shape[-1] ** -0.5
    if attn_mask is None:
        return _attend(builder, query, key, value, False, is_causal, dropout_p, scale)
    if not isinstance(attn_mask, Tensor):
        raise Unsupported("has a mask that depends on the input")
    added = attn_mask if attn_mask.is_floating_point() else ~attn_mask * -1e6
    hidden = hidden_by(added)
    if hidden is not None and (is_causal_mask(hidden) or not hidden.any()):
        return _attend(builder, query, key, value, False, bool(hidden.any()), dropout_p, scale)
    scores = add(builder, _scores(builder, query, key, scale), added.clamp(min=-1e6))
    return _gathered(builder, scores, value, dropout_p)


@converts("attention")
def _attend(
    builder: Builder, query: Value, key: Value, value: Value, is_key_turned: bool, causal: bool,
    rate: float, scale: float,
) -> Value:  # fmt: skip
    key = key.viewed(key.index.mT) if is_key_turned else key
    with suppress(Unsupported):
        return _as_one_node(builder, query, key, value, causal, rate, scale)
    scores = _scores(builder, query, key, scale)
    if causal:
        scores = masked(builder, scores, later_steps(scores.index.shape[-1]), -torch.inf)
    return _gathered(builder, scores, value, rate)


def _scores(builder: Builder, query: Value, key: Value, scale: float) -> Any:
    return multiply(builder, product(builder, query, key.viewed(key.index.mT)), scale)


def _gathered(builder: Builder, scores: Value, value: Value, rate: float) -> Value:
    return product(builder, dropout(builder, softmax("softmax", builder, scores, -1), rate), value)


def _as_one_node(
    builder: Builder, query: Value, key: Value, value: Value, causal: bool, rate: float,
    scale: float,
) -> Value:  # fmt: skip
    wires, heads = [], set()
    for name, each in {"query": query, "key": key, "value": value}.items():
        front, restore = fronted(each, [-2])  # batch, steps, any heads, features
        heads.add(front.index.shape[2:-1])
        wires.append(_projected(builder, front.viewed(front.index.flatten(2)), name))
    require(len(heads) == 1, "shares keys between heads")
    is_usual = math.isclose(scale, query.index.shape[-1] ** -0.5, rel_tol=1e-6)
    draft = builder.add(
        "dot_product_attention", *wires, heads=(head_axes := heads.pop()).numel(), causal=causal,
        dropout=rate, scale="auto" if is_usual else scale,
    )  # fmt: skip
    return Value(draft, restore(Value.of(draft).index.unflatten(2, (*head_axes, -1))))


def _projected(builder: Builder, steps: Value, name: str) -> Draft:
    """Where one Linear layer gives queries, keys and values, each gets a layer of its own."""
    source = steps.draft
    if source.type == "linear" and source.gives.layout == "steps":
        whole, rows = Value.of(source).index, steps.index[0, 0] % source.gives.width
        if len(rows) < source.gives.width and torch.equal(whole[..., rows], steps.index):
            part = replace(
                source,
                settings=source.settings | {"units": len(rows)},
                sources=list(source.sources),
                gives=source.gives.with_width(len(rows)),
                tensors={key: each[rows] for key, each in source.tensors.items()},
                name=name,
                passed_as={},
            )
            return builder.place(part)
    wire = wire_for(builder, steps, steps=True)
    return builder.adapter("as_sequence", wire) if wire.gives.layout == "grid" else wire


def _settings(
    builder: Builder, layer: nn.MultiheadAttention, mask: object, padding: object
) -> dict[str, Any]:
    require(layer.bias_k is None and not layer.add_zero_attn, "adds keys and values of its own")
    is_causal = isinstance(mask, Tensor) and is_causal_mask(mask != 0)
    require(mask is None or is_causal, "has a mask other than the causal one")
    require(padding is None or padding is PADDING, "has a padding mask other than tokens == 0")
    builder.masks_padding |= padding is PADDING
    return {"heads": layer.num_heads, "causal": is_causal, "dropout": layer.dropout}


@converts("MultiheadAttention")
def _attention(
    builder: Builder, layer: nn.MultiheadAttention, query: Value, key: Value, value: Value,
    key_padding_mask: object = None, need_weights: bool = True, attn_mask: object = None,
    **_: object,
) -> list[Value]:  # fmt: skip
    require(key is value, "takes its keys and its values from different tensors")
    settings = _settings(builder, layer, attn_mask, key_padding_mask)
    wire, has_bias = sequence(builder, query, layer.batch_first), layer.in_proj_bias is not None
    tensors = dict(layer.named_parameters())
    if query is key:
        draft = builder.add("attention", wire, tensors=tensors, bias=has_bias, **settings)
    else:
        require(has_bias and not settings.pop("causal"), "is masked or lacks biases")
        context = sequence(builder, key, layer.batch_first)
        draft = builder.add("cross_attention", wire, context, tensors=tensors, **settings)
    return [as_called(draft, layer.batch_first)]


@converts("TransformerEncoderLayer")
def _transformer(
    builder: Builder, layer: nn.TransformerEncoderLayer, src: Value, src_mask: object = None,
    src_key_padding_mask: object = None, is_causal: bool = False,
) -> Value:  # fmt: skip
    require(layer.activation_relu_or_gelu, "has an activation other than ReLU or GELU")
    require(layer.linear1.bias is not None, "has no biases")
    batch_first = layer.self_attn.batch_first
    draft = builder.add(
        "transformer", sequence(builder, src, batch_first), tensors=dict(layer.named_parameters()),
        hidden=layer.linear1.out_features, norm_first=layer.norm_first, epsilon=layer.norm1.eps,
        activation="relu" if layer.activation_relu_or_gelu == 1 else "gelu",
        **_settings(builder, layer.self_attn, src_mask, src_key_padding_mask),
    )  # fmt: skip
    return as_called(draft, batch_first)
