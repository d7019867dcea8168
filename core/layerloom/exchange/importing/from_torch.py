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
from torch.distributions import Distribution
from torch.nn.utils import rnn
from torch.overrides import TorchFunctionMode
from torch.utils import _pytree as pytree

from layerloom.exchange.importing.cells import CELLS, cell_arguments
from layerloom.exchange.importing.recording import (
    Argument,
    Call,
    Recorder,
    Recording,
    Traced,
)
from layerloom.runtime.base.errors import UserError, listed

_TAKEN_WHOLE = (nn.RNN, nn.LSTM, nn.GRU, nn.MultiheadAttention, nn.TransformerEncoderLayer)
_DRAWING = ("rand", "rand_like", "uniform", "bernoulli", "randint", "randperm", "normal")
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
        lengths = torch.full((arguments[0].batch,), arguments[0].shape[0])
        for name in (each for each in names if each not in data):
            data[name] = (
                lengths
                if _LENGTHS.fullmatch(name)
                else _first_state(model, name, arguments[0].batch)
            )
        given = [data[name] for name in names]
    return partial(model, *given)


def _named(result: Any) -> dict[str, Any]:
    names = list(result) if isinstance(result, Mapping) else list(getattr(result, "_fields", ()))
    parts = [each for each in pytree.tree_leaves(result) if isinstance(each, Tensor | Traced)]
    if len(names) != len(parts):
        names = [f"result{n}" for n in range(1, len(parts) + 1)] if parts[1:] else ["target"]
    return dict(zip(map(str, names), parts, strict=False))


def _first_state(model: Any, name: str, batch: int) -> Any:
    """Tutorials give a model a method for it."""
    method = getattr(model, "init_hidden", None) or getattr(model, "init_state", None)
    if method and not name.endswith("mask") and len(inspect.signature(method).parameters) < 2:
        return method(*[batch] * len(inspect.signature(method).parameters))
    return None


class _Randomness(TorchFunctionMode):
    """Records standard normal noise, or else turns randomness off as nodes do to predict."""

    def __init__(self, recorder: Recorder | None = None) -> None:
        super().__init__()
        self._recorder = recorder

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, result = getattr(func, "__name__", ""), func(*args, **kwargs or {})
        if not isinstance(result, Tensor):
            return result
        moments = args[1:] if name == "normal_" else args[:2] if name == "normal" else ()
        is_standard = all(torch.as_tensor(each == n).all() for n, each in enumerate(moments))
        if name in ("randn", "randn_like", "normal", "normal_") and is_standard:
            return self._recorder.noise(result) if self._recorder else torch.zeros_like(result)
        if self._recorder and name.strip("_") in _DRAWING:
            self._recorder.draws = True
        return args[0] if name.startswith("dropout") and not self._recorder else result


def run(model: nn.Module, arguments: Sequence[Argument], inputs: Sequence[Tensor]) -> list[Tensor]:
    call = _caller(model.eval(), arguments, _as_taken(arguments, inputs))
    with torch.no_grad(), _Randomness():
        return list(_named(call()).values())


def _as_taken(arguments: Sequence[Argument], inputs: Sequence[Tensor]) -> list[Tensor]:
    pairs = zip(arguments, inputs, strict=True)
    return [each.as_taken(x).contiguous().clone() for each, x in pairs]


def recordings(
    model: nn.Module, title: str, arguments: list[Argument], is_trained: bool
) -> Iterator[Recording]:
    """First with what its own code does only in training, such as adding noise, if anything."""

    def recording(recorder: Recorder, results: dict[str, Any], *notes: str) -> Recording:
        if not results or not all(isinstance(each, Traced) for each in results.values()):
            raise UserError(f"{title} must return tensors that follow from its input.")
        nodes = {name: each.node for name, each in results.items()}
        original = partial(run, model, arguments)
        return Recording(title, arguments, recorder, nodes, original, is_trained, notes=[*notes])

    predicting, results = _trace(model.eval(), arguments)
    for module in model.modules():
        module.training = not _is_torchs(module)
    try:
        training, in_training = _trace(model, arguments)
    except Exception as error:
        yield recording(
            predicting, results, f"It is imported as it predicts; in training: {error}."
        )
        return
    counts = [Counter(n.meta["name"] for n in each.graph.nodes) for each in (training, predicting)]
    extra = [name for name in counts[0] - counts[1] if name != "part"]
    if training.draws and not predicting.draws:
        extra = ["random choices, such as of the layers to skip"]
    elif extra and in_training.keys() == results.keys():
        yield recording(training, in_training)
    left_out = f"What it does only in training could not be converted: {listed(extra)}."
    yield recording(predicting, results, *([left_out] if extra else []))


def _is_torchs(module: nn.Module) -> bool:
    return any(kind.__module__.startswith("torch.") for kind in type(module).__mro__[:-2])


def _trace(model: nn.Module, arguments: list[Argument]) -> tuple[Recorder, dict[str, Any]]:
    recorder = Recorder()
    values = _as_taken(arguments, [each.example() for each in arguments])
    inputs = [recorder.input(each.name, x) for each, x in zip(arguments, values, strict=True)]
    call = _caller(model, arguments, inputs)
    with ExitStack() as stack:
        for path, module in model.named_modules():
            noting = partial(_forward, recorder, path, module, module.forward)
            stack.enter_context(patch.object(module, "forward", noting))
        # A distribution's checks would look at values.
        stack.enter_context(patch.object(Distribution, "_validate_args", False))
        stack.enter_context(_Randomness(recorder))
        return recorder, _named(call())


def _forward(
    recorder: Recorder, path: str, module: nn.Module, forward: Any, *args: Any, **kwargs: Any
) -> Any:
    kind, is_whole = type(module), type(module) in _TAKEN_WHOLE
    is_layer = is_whole or (kind.__module__.startswith("torch.nn") and not [*module.children()])
    before = recorder.calls
    if kind in CELLS:
        args, kwargs = tuple(cell_arguments(module, *args, **kwargs).values()), {}
        names, is_layer = ["x", *CELLS[kind][1]], False
        forward = partial(CELLS[kind][0], module, partial(_as_layer, recorder, path))
    else:
        names = list(inspect.signature(forward).parameters)
    if path and not is_layer:
        args, kwargs = _with_first_states(recorder, (args, kwargs))
    named = dict(zip(names, args, strict=False)) | kwargs
    tensors = {name: each.node for name, each in named.items() if isinstance(each, Traced)}
    recorder.calls = [*before, Call(path, kind.__name__, is_layer, tensors)] if path else before
    try:
        if args and isinstance(packed := args[0], _Packed):
            recorder.is_padded = True
            order = (0, 0) if module.batch_first else (0, 1)
            steps = packed.steps.transpose(*order)
            steps, state = _forward(recorder, "", module, forward, steps, *args[1:], **kwargs)
            return replace(packed, steps=steps.transpose(*order)), state
        given = pytree.tree_leaves((args, kwargs))
        if is_whole and any(isinstance(each, Traced) for each in given):
            function = partial(_without_first, forward)
            return recorder.record(kind.__name__, function, module, *args, **kwargs)
        return forward(*args, **kwargs)
    finally:
        recorder.calls = before


def _as_layer(recorder: Recorder, path: str, name: str, function: Any, *args: Any) -> Any:
    before = recorder.calls
    recorder.calls = [*before, Call(f"{path}.{name}", function.__name__, is_layer=True)]
    result = function(*args)
    recorder.calls = before
    return result


def _with_first_states(recorder: Recorder, arguments: Any) -> Any:
    """Zeros that go with a step are recorded, so that the first step is like the later ones."""
    traced = [each for each in pytree.tree_leaves(arguments) if isinstance(each, Traced)]
    step = next((each for each in traced if each.dim() == 2 and each.is_floating_point()), None)

    def recorded(each: Tensor) -> Any:
        is_state = step is not None and each.dim() == 2 and len(each) == len(step)
        is_zeros = each.is_floating_point() and not (each.any() or each.requires_grad)
        return (
            recorder.first_state(each, step) if step is not None and is_state and is_zeros else each
        )

    return arguments if step is None else pytree.tree_map_only(Tensor, recorded, arguments)


def _without_first(function: Callable[..., Any], _: object, *args: Any, **kwargs: Any) -> Any:
    return function(*args, **kwargs)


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
