"""Find how a module takes its input: its shape, values or tokens, and where the batch is."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from torch import nn

from layerloom.exchange.importing.from_torch import input_names, run
from layerloom.exchange.importing.recording import BATCH, Argument
from layerloom.project.schema import format_shape
from layerloom.runtime.base.errors import UserError, listed
from layerloom.training.custom_package import describe_failure

Shape = tuple[int, ...]

_USUAL_SIDES = (32, 64, 224, 128, 96, 256, 227, 48)
_USUAL_STEPS = 16


def arguments_that_fit(
    model: nn.Module, title: str, shapes: Sequence[Shape], folder: Path
) -> list[list[Argument]]:
    """Each way of calling it that runs. A sequence model may run with its batch first or second."""
    names, problems = input_names(model), []
    if len(names) > max(1, len(shapes)):
        raise UserError(f"{title} takes {listed(names)}. Give --input-shape once for each.")
    names += [f"input{n + 1}" for n in range(len(names), len(shapes))]
    tried = [shapes] if shapes else [[each] for each in _guesses(model)]
    if shapes and all(shape[0] == 1 and shape[1:] for shape in shapes):
        tried.append([shape[1:] for shape in shapes])  # They may include a batch of one.
    is_sequential = any(getattr(each, "batch_first", True) is False for each in model.modules())
    batch_axes: list[Sequence[int | None]] = [[0, 1] if is_sequential else [0], [None]]
    for axes, given in itertools.product(batch_axes, tried):
        found = []
        for arguments in _readings(model, names, given, axes):
            try:
                results = run(model, arguments, [each.example() for each in arguments])
            except Exception as error:
                problems.append(describe_failure(error, folder))
                continue
            # A wrong guess can slip through view(-1, n), and then changes the batch.
            is_plausible = arguments[0].vocabulary or any(BATCH in r.shape[:2] for r in results)
            if shapes or is_plausible or axes == [None]:
                found.append(arguments)
        if found:
            return found
    if shapes:
        raise UserError(
            f"{title} fails on an input of {' and '.join(map(format_shape, shapes))}, which is the "
            f"shape of one sample: {problems[0]}"
        )
    if len(tried) > 1 and len(set(problems)) == 1:
        raise UserError(f"{title} fails in the same way on every input tried: {problems[0]}")
    raise UserError(
        f"The input of {title} could not be guessed. Give the shape of one sample, as in "
        "--input-shape 3,32,32."
    )


def _readings(
    model: nn.Module, names: list[str], shapes: Sequence[Shape], axes: Sequence[int | None]
) -> Iterator[list[Argument]]:
    tables = (each for each in model.modules() if isinstance(each, nn.Embedding | nn.EmbeddingBag))
    sizes = list(dict.fromkeys(each.num_embeddings for each in tables))
    # The first table is the likeliest for the first input, and so on.
    kinds = [[*sizes[n:], *sizes[:n], 0] if len(s) == 1 else [0] for n, s in enumerate(shapes)]
    for axis in axes:
        for vocabularies in itertools.product(*kinds):
            yield [Argument(*each, axis) for each in zip(names, shapes, vocabularies, strict=True)]


def _guesses(model: nn.Module) -> Iterator[Shape]:
    for layer in model.modules():
        match layer:
            case nn.Embedding() | nn.EmbeddingBag():
                yield from ((steps,) for steps in (_USUAL_STEPS, *range(2, 9), 32, 64, 100))
            case nn.Conv2d():
                sides = (28, *_USUAL_SIDES) if layer.in_channels == 1 else (*_USUAL_SIDES, 28)
                yield from ((layer.in_channels or 3, side, side) for side in sides)
            case nn.Conv1d():
                yield from ((layer.in_channels, length) for length in (128, 100, 64, 256))
            case nn.RNNBase() | nn.RNNCellBase():
                yield (28 if layer.input_size == 28 else _USUAL_STEPS, layer.input_size)
            case nn.Linear():
                yield from {784: [(1, 28, 28)], 3072: [(3, 32, 32)]}.get(layer.in_features, [])
                yield from ((layer.in_features,), (_USUAL_STEPS, layer.in_features))
            case _:
                continue
        return
