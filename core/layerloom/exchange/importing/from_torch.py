"""Record a PyTorch module."""

import inspect
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor, nn
from torch.nn.utils import rnn
from torch.overrides import TorchFunctionMode
from torch.utils import _pytree as pytree

from layerloom.exchange.importing.recording import (
    BATCH,
    Argument,
    Call,
    Recorder,
    Recording,
    Traced,
)
from layerloom.runtime.errors import UserError, listed

_TAKEN_WHOLE = (nn.RNN, nn.LSTM, nn.GRU, nn.MultiheadAttention, nn.TransformerEncoderLayer)
_STATE = re.compile(r"(prev_|init_)?(h|c|hc|hx|h_?0|c_?0|hidden|cell|states?)(_states?)?|.*mask")
_LENGTHS = re.compile(r"(.*_)?len(gth)?s?")


def input_names(model: nn.Module) -> list[str]:
    """The arguments of `forward` that are data, and not a first state, a mask or lengths."""
    first, *others = [each.name for each in _parameters(model)] or ["x"]
    return [first, *(n for n in others if not (_STATE.fullmatch(n) or _LENGTHS.fullmatch(n)))]


def _parameters(model: nn.Module) -> list[inspect.Parameter]:
    found = list(inspect.signature(model.forward).parameters.values())
    required = (p for p in found[1:] if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD)
    return [*found[:1], *required]


def _caller(
    model: nn.Module, arguments: Sequence[Argument], inputs: Sequence[Any]
) -> Callable[[], Any]:
    """The inputs have their batch where the model wants it."""
    given = list(inputs)
    if len(given) < len(names := [each.name for each in _parameters(model)]):
        data = dict(zip(input_names(model), given, strict=False))
        lengths = torch.full((BATCH,), arguments[0].shape[0])
        for name in (each for each in names if each not in data):
            data[name] = lengths if _LENGTHS.fullmatch(name) else _first_state(model, name)
        given = [data[name] for name in names]
    return partial(model, *given)


def _named(result: Any) -> dict[str, Any]:
    names = list(result) if isinstance(result, Mapping) else list(getattr(result, "_fields", ()))
    parts = [each for each in pytree.tree_leaves(result) if isinstance(each, Tensor | Traced)]
    if len(names) != len(parts):
        names = [f"result{n}" for n in range(1, len(parts) + 1)] if parts[1:] else ["target"]
    return dict(zip(map(str, names), parts, strict=False))


def _first_state(model: Any, name: str) -> Any:
    """Tutorials give a model a method for it."""
    for method in ("init_hidden", "init_state") * (not name.endswith("mask")):
        if (
            hasattr(model, method)
            and len(inspect.signature(getattr(model, method)).parameters) == 1
        ):
            return getattr(model, method)(BATCH)
    return None


class _Predicting(TorchFunctionMode):
    """Turns off the randomness that a model left on, as its nodes will when they predict."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        if name.startswith("dropout") or name == "randn_like":
            return torch.zeros_like(args[0]) if name == "randn_like" else args[0]
        return func(*args, **kwargs or {})


def run(model: nn.Module, arguments: Sequence[Argument], inputs: Sequence[Tensor]) -> list[Tensor]:
    with torch.no_grad(), _Predicting():
        return list(
            _named(_caller(model.eval(), arguments, _as_taken(arguments, inputs))()).values()
        )


def _as_taken(arguments: Sequence[Argument], inputs: Sequence[Tensor]) -> list[Tensor]:
    pairs = zip(arguments, inputs, strict=True)
    return [
        (x.transpose(0, 1) if each.steps_first else x).contiguous().clone() for each, x in pairs
    ]


def record(model: nn.Module, title: str, arguments: list[Argument], is_trained: bool) -> Recording:
    recorder, results = _trace(model.eval(), arguments)
    if not results or not all(isinstance(each, Traced) for each in results.values()):
        raise UserError(f"{title} must return tensors that follow from its input.")
    nodes = {name: each.node for name, each in results.items()}
    notes = _training_only(model, arguments, recorder)
    return Recording(
        title, arguments, recorder, nodes, partial(run, model, arguments), is_trained, notes=notes
    )


def _training_only(model: nn.Module, arguments: list[Argument], predicting: Recorder) -> list[str]:
    state = {name: each.clone() for name, each in model.state_dict().items()}
    try:
        training, _ = _trace(model.train(), arguments)
    except Exception as error:
        return [f"It was traced as it predicts; in training mode it fails: {error}."]
    finally:
        model.eval().load_state_dict(state)
    counts = [
        Counter(node.meta["name"] for node in each.graph.nodes) for each in (training, predicting)
    ]
    extra = [name for name in counts[0] - counts[1] if name != "part"]
    return [f"What it does only in training is not in the graph: {listed(extra)}."] * bool(extra)


def _trace(model: nn.Module, arguments: list[Argument]) -> tuple[Recorder, dict[str, Any]]:
    recorder = Recorder()
    values = _as_taken(arguments, [each.example() for each in arguments])
    inputs = [recorder.input(each.name, x) for each, x in zip(arguments, values, strict=True)]
    call = _caller(model, arguments, inputs)
    with ExitStack() as stack:
        for path, module in model.named_modules():
            stack.enter_context(
                patch.object(
                    module, "forward", partial(_forward, recorder, path, module, module.forward)
                )
            )
        return recorder, _named(call())


def _forward(
    recorder: Recorder, path: str, module: nn.Module, forward: Any, *args: Any, **kwargs: Any
) -> Any:
    kind, is_whole = type(module), type(module) in _TAKEN_WHOLE
    is_layer = is_whole or (kind.__module__.startswith("torch.nn") and not [*module.children()])
    before = recorder.calls
    recorder.calls = [*before, Call(path, kind.__name__, is_layer)] if path else before
    try:
        if args and isinstance(packed := args[0], _Packed):
            recorder.packs = True
            steps = packed.steps if module.batch_first else packed.steps.transpose(0, 1)
            steps, state = _forward(recorder, "", module, forward, steps, *args[1:], **kwargs)
            return replace(
                packed, steps=steps if module.batch_first else steps.transpose(0, 1)
            ), state
        if is_whole and any(
            isinstance(each, Traced) for each in pytree.tree_leaves((args, kwargs))
        ):
            return recorder.record(
                kind.__name__, lambda _, *a, **k: forward(*a, **k), module, *args, **kwargs
            )
        return forward(*args, **kwargs)
    finally:
        recorder.calls = before


@dataclass(frozen=True)
class _Packed:
    steps: Any  # with the batch first
    lengths: Any


@contextmanager
def packing_traceably() -> Iterator[None]:
    """Every traced sequence has its full length, so packing changes only its layout."""
    pack, unpack = rnn.pack_padded_sequence, rnn.pad_packed_sequence

    def traced_pack(input: Any, lengths: Any, batch_first: bool = False, *a: Any, **k: Any) -> Any:
        if not isinstance(input, Traced):
            return pack(input, lengths, batch_first, *a, **k)
        return _Packed(input if batch_first else input.transpose(0, 1), lengths)

    def traced_unpack(sequence: Any, batch_first: bool = False, *a: Any, **k: Any) -> Any:
        if not isinstance(sequence, _Packed):
            return unpack(sequence, batch_first, *a, **k)
        return sequence.steps if batch_first else sequence.steps.transpose(0, 1), sequence.lengths

    with patch.multiple(rnn, pack_padded_sequence=traced_pack, pad_packed_sequence=traced_unpack):
        yield
