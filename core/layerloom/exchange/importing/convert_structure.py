"""Views, joins and matrix products, and the modules that are taken whole."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from layerloom.exchange.importing.arranging import (
    along,
    both_ends,
    fronted,
    shuffled,
    wire_for,
    wire_showing,
)
from layerloom.exchange.importing.conversions import converts, require
from layerloom.exchange.importing.convert_arithmetic import add, masked
from layerloom.exchange.importing.convert_layers import linear
from layerloom.exchange.importing.convert_pooling import pad
from layerloom.exchange.importing.drafts import ACROSS_SAMPLES, Builder, Draft, Unsupported, Value
from layerloom.exchange.importing.recording import FIRST_STATE
from layerloom.project.graph import EXIT

PADDING = object()  # stands for the mask that is true where a text's token is 0


def _view(
    function: Callable[..., Any], builder: Builder, input: Value, *args: Any, **kwargs: Any
) -> Value | list[Value]:
    require(isinstance(input, Value), "picks from a constant by a layer's result")
    found = function(input.index, *args, **kwargs)
    return input.viewed(found) if isinstance(found, Tensor) else list(map(input.viewed, found))


def _method(name: str, index: Tensor, *args: Any, **kwargs: Any) -> Any:
    return getattr(index, name)(*args, **kwargs)


_VIEWS = """unflatten squeeze unsqueeze permute transpose t movedim moveaxis swapaxes
chunk split split_with_sizes unbind select narrow index_select repeat repeat_interleave tile"""
for _name in _VIEWS.split():
    converts(_name)(partial(_view, partial(_method, _name)))
for _name in ("T", "mT"):
    converts(_name)(partial(_view, operator.attrgetter(_name)))
converts("getitem")(partial(_view, operator.getitem))


@converts("view reshape view_as reshape_as flatten")
def _reshape(builder: Builder, input: Value, *_: object, **__: object) -> Value:
    return shuffled(builder, input.viewed(input.index.reshape(builder.shape)))


@converts("expand expand_as")
def _expand(builder: Builder, input: Value, *_: object) -> Value:
    return input.viewed(input.index.expand(builder.shape))


@converts("broadcast_tensors")
def _broadcast(builder: Builder, *tensors: Any) -> list[Any]:
    require(len({each.index.shape for each in tensors}) == 1, "broadcasts tensors")
    return list(tensors)


@converts("contiguous clone cpu to type type_as float")
def _unchanged(builder: Builder, input: Value, *_: object, **__: object) -> Value:
    return input


@converts("long int")
def _as_tokens(builder: Builder, input: Value) -> Value:
    require(input.draft.gives.vocabulary, "rounds to whole numbers")
    return input


@converts("cat concat concatenate")
def _concatenate(
    builder: Builder, tensors: Sequence[Any], dim: int = 0, axis: int | None = None
) -> Value:
    dim = dim if axis is None else axis
    first, *others = tensors
    if isinstance(first, Tensor) and len(others) == 1 and dim == 1 and first.dim() == 3:
        # A class token: empty steps in front, to which it is then added.
        longer = pad(builder, others[0].viewed(others[0].index.mT), (first.shape[1], 0))
        table = torch.cat([first, torch.zeros(others[0].index.shape)], 1)
        return add(builder, longer.viewed(longer.index.mT), table)
    require(all(isinstance(each, Value) for each in tensors), "joins a constant to a tensor")
    if all(each.draft is first.draft for each in others):
        joined: Value = first.viewed(torch.cat([each.index for each in tensors], dim))
        used = (joined.index % first.draft.gives.size).unique()
        is_whole = len(used) * builder.batch == joined.index.numel() and first.draft.type == EXIT
        if not others or is_whole or torch.equal(used, both_ends(first.draft).unique()):
            return joined
    return along(builder, tensors, dim, partial(builder.add, "concatenate"))


@converts("stack")
def _stack(builder: Builder, tensors: Sequence[Value], dim: int = 0) -> Value:
    return _concatenate(builder, [each.viewed(each.index.unsqueeze(dim)) for each in tensors], dim)


@converts("matmul bmm mm")
def product(builder: Builder, input: Value, other: Value | Tensor) -> Value:
    require(isinstance(input, Value), "multiplies a constant matrix by a tensor")
    if isinstance(other, Tensor):
        require(other.dim() <= 2, "multiplies by a stack of constant matrices")
        result = linear(builder, input, torch.atleast_2d(other.t()))
        return result if other.dim() == 2 else result.viewed(result.index[..., 0])
    return Value.of(builder.add("matmul", *(wire_showing(builder, e) for e in (input, other))))


@converts("eq")
def _is_padding(builder: Builder, input: Value, other: object) -> object:
    require(input.draft.gives.vocabulary and other == 0, "compares values")
    return PADDING


@converts("masked_fill")
def _masked_fill(builder: Builder, input: Any, mask: object, value: float) -> object:
    if mask is PADDING and isinstance(input, Tensor):
        return PADDING  # torch's own layers turn a mask into numbers in this way.
    if not isinstance(mask, Tensor):
        raise Unsupported("has a mask that depends on the input")
    return masked(builder, input, mask, value)


@converts("where")
def _where(builder: Builder, condition: object, input: Any, other: Any) -> Value:
    if not isinstance(condition, Tensor):
        raise Unsupported("has a mask that depends on the input")
    if isinstance(input, Value):
        condition, input, other = ~condition, other, input
    require(not isinstance(input, Value), "chooses between two results")
    return masked(builder, other, condition, input)


def sequence(builder: Builder, input: Value, batch_first: bool) -> Draft:
    require(input.index.dim() == 3, ACROSS_SAMPLES)
    index = input.index if batch_first else input.index.transpose(0, 1)
    return wire_for(builder, input.viewed(index), steps=True)


def as_called(draft: Draft, batch_first: bool) -> Value:
    index = Value.of(draft).index
    return Value(draft, index if batch_first else index.transpose(0, 1))


@converts(FIRST_STATE)
def _first_state(builder: Builder, like: Value) -> Value:
    return Value.of(builder.add("constant", like.draft, value=0, features=builder.shape[1]))


@converts("RNN LSTM GRU")
def _recurrent(builder: Builder, layer: nn.RNNBase, input: Value, hx: Any = None) -> list[Value]:
    require(not layer.proj_size, "has a projection")
    sources = [sequence(builder, input, layer.batch_first)]
    state, *cell = hx if isinstance(hx, tuple | list) else (hx,)
    if isinstance(state, Value):
        require(len(state.index) == 1, "gives each of its layers a first state of its own")
        sources.append(wire_for(builder, fronted(state.viewed(state.index[0]))[0]))
    else:
        cell.append(state)
    from_zeros = all(each is None or (isinstance(each, Tensor) and not each.any()) for each in cell)
    require(from_zeros, "starts from a state or a cell that is not zeros")
    tensors: dict[str, Tensor] = dict(layer.named_parameters())
    for name, weight in list(tensors.items()):
        tensors.setdefault(name.replace("weight", "bias"), torch.zeros(len(weight)))
    draft = builder.add(
        type(layer).__name__.lower(), *sources, tensors=tensors, units=layer.hidden_size,
        gives="every step", layers=layer.num_layers, bidirectional=layer.bidirectional,
        dropout=layer.dropout,
        **{"activation": layer.nonlinearity} if isinstance(layer, nn.RNN) else {},
    )  # fmt: skip
    ahead, *back = Value.of(draft).index.split(layer.hidden_size, 2)
    states = torch.full((layer.num_layers * (1 + len(back)), builder.batch, layer.hidden_size), -1)
    states[-1 - len(back) :] = torch.stack([ahead[:, -1], *(each[:, 0] for each in back)])
    cells = torch.full_like(states, -1)
    return [as_called(draft, layer.batch_first), Value(draft, states), Value(draft, cells)]
