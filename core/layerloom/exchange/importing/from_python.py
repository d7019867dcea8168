"""Import `file.py:ClassName`: build it, give it its weights, and find an input that it takes."""

import itertools
import math
import pickle
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import torch
from torch import Tensor, nn

from layerloom.exchange.importing.converting import Imported, convert
from layerloom.exchange.importing.from_torch import input_names, packing_traceably, record, run
from layerloom.exchange.importing.python_file import load_model
from layerloom.exchange.importing.recording import BATCH, Argument
from layerloom.project.schema import format_shape
from layerloom.runtime.errors import UserError, listed
from layerloom.runtime.models import read_weights
from layerloom.training.custom_package import describe_failure, importing_from

Shape = tuple[int, ...]

_USUAL_SIDES = (28, 32, 64, 224, 128, 96, 256, 227, 48)
_USUAL_STEPS = 16


def import_python(
    path: Path, wanted: str, shapes: Sequence[Shape], weights: Path | None, task: str | None
) -> Imported:
    path = path.resolve(strict=True)
    with (
        importing_from(path.parent),
        packing_traceably(),
        redirect_stdout(sys.stderr),
        patch.object(sys, "argv", [str(path)]),  # A script may read its sizes with argparse.
    ):
        try:
            torch.manual_seed(0)
            model, title, notes = load_model(path, wanted)
            model = model.module if isinstance(model, nn.DataParallel) else model
            options = _arguments_that_fit(model.cpu().float(), title, shapes, path.parent)
            first = next(options)  # This also gives lazy layers their sizes.
            if weights:
                _load(model, weights)
            imported = _best(model, title, itertools.chain([first], options), bool(weights), task)
        except (UserError, OSError):
            raise
        except (Exception, SystemExit) as error:
            cause = describe_failure(error, path.parent).replace("Untraceable: ", "")
            raise UserError(f"{path} cannot be imported: {cause}") from error
    if not shapes:
        shape = format_shape(first[0].shape)
        notes.append(
            f"The input is taken to be {shape}, which it accepts; --input-shape sets another."
        )
    return replace(imported, notes=notes + imported.notes)


def _best(
    model: nn.Module,
    title: str,
    options: Iterator[list[Argument]],
    is_trained: bool,
    task: str | None,
) -> Imported:
    """A sequence model may run with its batch first or second, and mean only one of them."""
    outcomes: list[Imported | UserError] = []
    for arguments in options:
        try:
            outcomes.append(imported := convert(record(model, title, arguments, is_trained), task))
        except UserError as error:
            outcomes.append(error)
        else:
            if not imported.gaps:
                return imported
    best = min(
        outcomes, key=lambda each: len(each.gaps) if isinstance(each, Imported) else math.inf
    )
    if isinstance(best, UserError):
        raise best
    return best


def _arguments_that_fit(
    model: nn.Module, title: str, shapes: Sequence[Shape], folder: Path
) -> Iterator[list[Argument]]:
    names, problems = input_names(model), []
    if len(names) > max(1, len(shapes)):
        raise UserError(f"{title} takes {listed(names)}. Give --input-shape once for each.")
    names += [f"input{n + 1}" for n in range(len(names), len(shapes))]
    tables = [each.num_embeddings for each in model.modules() if isinstance(each, nn.Embedding)]
    is_sequential = any(getattr(each, "batch_first", True) is False for each in model.modules())
    for given in [shapes] if shapes else ([each] for each in _guesses(model)):
        kinds = ([*tables[:1], 0] if len(shape) == 1 else [0] for shape in given)
        found = False
        for sizes, steps_first in itertools.product(
            itertools.product(*kinds), [False, *[True] * is_sequential]
        ):
            parts = zip(names, given, sizes, strict=True)
            arguments = [Argument(name, shape, size, steps_first) for name, shape, size in parts]
            try:
                results = run(model, arguments, [each.example() for each in arguments])
            except Exception as error:
                problems.append(describe_failure(error, folder))
                continue
            # A wrong size can slip through view(-1, n), and then changes the batch.
            if shapes or all(
                BATCH in each.shape[:2] or arguments[0].vocabulary for each in results[:1]
            ):
                found = True
                yield arguments
        if found:
            return
    if shapes:
        sizes_given = " and ".join(map(format_shape, shapes))
        raise UserError(
            f"{title} fails on an input of {sizes_given}, which is the shape of one sample, "
            f"without the batch: {problems[0]}"
        )
    raise UserError(
        f"The input of {title} could not be guessed. Give the shape of one sample, as in "
        "--input-shape 3,32,32."
    )


def _guesses(model: nn.Module) -> Iterator[Shape]:
    for layer in model.modules():
        match layer:
            case nn.Embedding():
                yield (min(_USUAL_STEPS, layer.num_embeddings),)
            case nn.Conv2d():
                yield from ((layer.in_channels or 3, side, side) for side in _USUAL_SIDES)
            case nn.Conv1d():
                yield from ((layer.in_channels, length) for length in (128, 100, 64, 256))
            case nn.RNNBase():
                yield (28 if layer.input_size == 28 else _USUAL_STEPS, layer.input_size)
            case nn.Linear():
                yield from {784: [(1, 28, 28)], 3072: [(3, 32, 32)]}.get(layer.in_features, [])
                yield from ((layer.in_features,), (_USUAL_STEPS, layer.in_features))
            case _:
                continue
        return


def _load(model: nn.Module, path: Path) -> None:
    state = read_weights(path) if path.suffix == ".safetensors" else _read_checkpoint(path)
    for prefix in ("module.", "_orig_mod.", "model."):
        if all(
            name.startswith(prefix) and name not in model.state_dict() for name in list(state)[:1]
        ):
            state = {name.removeprefix(prefix): each for name, each in state.items()}
    try:
        model.load_state_dict(state)
    except RuntimeError as error:
        raise UserError(
            f"{path} does not fit the model: {' '.join(str(error).split())[:600]}"
        ) from error


def _read_checkpoint(path: Path) -> dict[str, Tensor]:
    """torch's restricted reader builds tensors and plain containers, and refuses all else."""
    advice = "Save the model's state_dict() alone, with torch.save or as safetensors."
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
    except (
        pickle.UnpicklingError,
        RuntimeError,
        EOFError,
        ValueError,
        KeyError,
        IndexError,
    ) as error:
        raise UserError(f"{path} holds something other than plain tensors. {advice}") from error
    for each in (stored, *stored.values()) if isinstance(stored, Mapping) else ():
        if isinstance(each, Mapping) and each and all(isinstance(v, Tensor) for v in each.values()):
            return dict(each)
    raise UserError(f"{path} holds no weights. {advice}")
