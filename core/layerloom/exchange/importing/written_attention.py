"""Find attention that is written out, softmax(Q Kᵀ · scale + mask) V, and make it one operation."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import torch
from torch import Tensor, fx

from layerloom.exchange.importing.recording import Recording

_PRODUCTS = ("matmul", "bmm")
_UNCHANGED = ("to", "type_as", "float", "contiguous", "clone")
# For each product, whether it transposes its second factor.
_EINSUMS = {
    "abcd,abed->abce": True,
    "abc,adc->abd": True,
    "abcd,abde->abce": False,
    "abc,acd->abd": False,
}
_HIDDEN = -1e4  # A score this low gets no share.


@dataclass
class _Scores:
    """What is done to the product of queries and keys before its softmax."""

    scale: float = 1.0
    hidden: Tensor | None = None
    mask: fx.Node | None = None  # more that are hidden, by a mask that follows from the input


def later_steps(count: int) -> Tensor:
    return torch.ones(count, count, dtype=torch.bool).triu(1)


def hidden_by(added: Tensor) -> Tensor | None:
    """The scores that adding this takes out, if it does nothing else."""
    hidden = added <= _HIDDEN
    return hidden if (hidden | (added == 0)).all() and not added.requires_grad else None


def is_causal_mask(hidden: Tensor) -> bool:
    is_square = hidden.dim() > 1 and hidden.shape[-1] == hidden.shape[-2]
    return is_square and bool((hidden == later_steps(hidden.shape[-1])).all())


def recognise_attention(recording: Recording) -> None:
    replaced = {
        shares for node in recording.recorder.graph.nodes if (shares := _replace(node, recording))
    }
    stale = set(replaced)
    for node in recording.recorder.graph.nodes:
        if not stale.isdisjoint(node.all_input_nodes):
            stale.add(node)
    # Many models also return the shares, to be looked at.
    shown = {name for name, node in recording.results.items() if node in stale}
    if len(shown) < len(recording.results):
        recording.inner |= shown


def _replace(node: fx.Node, recording: Recording) -> fx.Node | None:
    """If it multiplies the shares by the values, rewrite it and give their softmax."""
    if not (factors := _factors(node)) or factors[2]:
        return None
    shares, values, _ = factors
    rate = 0.0
    while (name := _name(shares)) in (*_UNCHANGED, "dropout"):
        if name == "dropout":
            rate = 1 - (1 - rate) * (1 - _argument(shares, 1, "p", 0.5))
        shares = _argument(shares, 0, "input")
    last_axis = len(node.meta["shape"]) - 1
    if name != "softmax" or _argument(shares, 1, "dim") not in (-1, last_axis):
        return None
    product, scores = _before_scaling(_argument(shares, 0, "input"), masks=True)
    is_masked = scores.hidden is not None and bool(scores.hidden.any())
    if not (factors := _factors(product)):
        return None
    if is_masked and not (scores.hidden is not None and is_causal_mask(scores.hidden)):
        return None
    if scores.mask:
        kind = _kind_of_padding_mask(scores.mask, product.meta["shape"], recording)
        if kind is None:
            return None
        is_masked |= kind == "causal"
        recording.recorder.is_padded = True
    (queries, of_queries), (keys, of_keys) = (_before_scaling(each) for each in factors[:2])
    scale = scores.scale * of_queries.scale * of_keys.scale
    node.args, node.kwargs = (
        (queries, keys, values, not factors[2], is_masked, round(rate, 9), scale),
        {},
    )
    node.meta["name"] = "attention"
    return shares


def _factors(node: fx.Node) -> tuple[fx.Node, fx.Node, bool] | None:
    """Of a product of two traced stacks of matrices, and whether it transposes the second."""
    given: Any = node.args
    transposes: bool | None = False
    if _name(node) == "einsum":
        equation, *given = given
        given = given[0] if len(given) == 1 else given
        letters = dict(zip(dict.fromkeys(filter(str.isalpha, equation)), "abcdef", strict=False))
        transposes = _EINSUMS.get("".join(letters.get(e, e) for e in equation if e != " "))
    elif _name(node) not in _PRODUCTS:
        return None
    are_traced = isinstance(given, tuple | list) and all(isinstance(e, fx.Node) for e in given)
    if not are_traced or len(given) != 2 or transposes is None:
        return None
    return given[0], given[1], transposes


def _before_scaling(node: fx.Node, *, masks: bool = False) -> tuple[fx.Node, _Scores]:
    scores = _Scores()
    while node.all_input_nodes:
        match _name(node), node.args:
            case "masked_fill", (fx.Node() as given, fx.Node() as mask, float() | int() as value):
                if masks and not scores.mask and value <= _HIDDEN:
                    node, scores.mask = given, mask
                    continue
        if len(node.all_input_nodes) > 1:
            break
        name, (source,) = _name(node), node.all_input_nodes
        others: list[Any] = [e for e in (*node.args, *node.kwargs.values()) if e is not source]
        hidden = _hidden(node, others) if masks else None
        is_number = len(others) == 1 and _is_number(others[0])
        if hidden is not None:
            scores.hidden = hidden if scores.hidden is None else hidden | scores.hidden
        elif is_number and name in ("mul", "rmul"):
            scores.scale *= float(others[0])
        elif is_number and name in ("div", "truediv") and node.args[0] is source:
            scores.scale /= float(others[0])
        elif name not in _UNCHANGED:
            break
        node = source
    return node, scores


def _hidden(node: fx.Node, constants: list[Any]) -> Tensor | None:
    match _name(node), constants:
        case "add" | "radd", [Tensor() as added]:
            return hidden_by(added)
        case "masked_fill", [Tensor() as mask, value] if _is_number(value) and value <= _HIDDEN:
            return mask.bool()
        case "where", [Tensor() as mask, value] if _is_number(value) and value <= _HIDDEN:
            return ~mask if isinstance(node.args[1], fx.Node) else mask
    return None


def _kind_of_padding_mask(
    mask: fx.Node, shape: tuple[int, ...], recording: Recording
) -> Literal["plain", "causal"] | None:
    """Tried on texts that are padded with token 0, it may hide those, and also the later steps."""
    argument, *others = recording.arguments
    if others or not argument.vocabulary or shape[-1:] != argument.shape:
        return None
    lengths = (shape[-1] - torch.arange(argument.batch) - 1).clamp(min=1)
    padding = torch.arange(shape[-1]) >= lengths[:, None]
    tokens = argument.as_taken(argument.example().masked_fill(padding, 0))

    @cache
    def value(node: fx.Node) -> Any:
        if node.op == "placeholder":
            return tokens
        function: Any = node.target
        return function(*fx.map_arg(node.args, value), **fx.map_arg(node.kwargs, value))

    hidden = value(mask).bool().expand(shape).reshape(argument.batch, -1, *shape[-2:])
    if (hidden == padding[:, None, None]).all():
        return "plain"
    is_square = shape[-1] == shape[-2]
    if is_square and (hidden == padding[:, None, None] | later_steps(shape[-1])).all():
        return "causal"
    return None


def _is_number(value: object) -> bool:
    if isinstance(value, Tensor):
        return value.numel() == 1 and not value.requires_grad
    return isinstance(value, int | float)


def _name(node: fx.Node) -> str:
    return str(node.meta["name"]) if node.op != "placeholder" else ""


def _argument(node: fx.Node, place: int, name: str, default: object = None) -> Any:
    return node.args[place] if place < len(node.args) else node.kwargs.get(name, default)
