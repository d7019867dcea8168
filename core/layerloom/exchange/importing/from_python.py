"""Import `file.py:ClassName`: build it, give it its weights, and find an input that it takes."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import torch
from torch import nn

from layerloom.exchange.importing.checkpoints import read_checkpoint
from layerloom.exchange.importing.converting import Imported, convert
from layerloom.exchange.importing.from_torch import packing_traceably, recordings
from layerloom.exchange.importing.inputs import Shape, arguments_that_fit
from layerloom.exchange.importing.packages import inside_package, package_folders
from layerloom.exchange.importing.python_file import load_model
from layerloom.exchange.importing.recording import Recording
from layerloom.project.schema import format_shape
from layerloom.runtime.base.errors import UserError
from layerloom.training.custom_package import describe_failure, importing_from


def import_python(
    path: Path, wanted: str, shapes: Sequence[Shape], weights: Path | None, task: str | None
) -> Imported:
    path = path.resolve(strict=True)
    folders = package_folders(path)
    own = folders[0] if folders else path.parent
    with (
        inside_package(folders) as package,
        importing_from(path.parent),
        packing_traceably(),
        redirect_stdout(sys.stderr),
        patch.object(sys, "argv", [str(path)]),  # A script may read its sizes with argparse.
    ):
        try:
            torch.manual_seed(0)
            model, title, notes = load_model(path, wanted, package)
            model = model.module if isinstance(model, nn.DataParallel) else model
            # This also gives lazy layers their sizes.
            ways = arguments_that_fit(model.cpu().float(), title, shapes, own)
            if weights:
                _load(model, weights)
            found = (each for way in ways for each in recordings(model, title, way, bool(weights)))
            imported = _best(found, task)
        except (UserError, OSError):
            raise
        except (Exception, SystemExit) as error:
            cause = describe_failure(error, own).replace("Untraceable: ", "")
            raise UserError(f"{path} cannot be imported: {cause}") from error
    if not shapes:
        shape = format_shape(ways[0][0].shape)
        notes.append(
            f"The input is taken to be {shape}, which it accepts; --input-shape sets another."
        )
    return replace(imported, notes=notes + imported.notes)


def _best(candidates: Iterator[Recording], task: str | None) -> Imported:
    """The first that converts whole, or else the one with the fewest gaps."""
    partial, refusals = [], []
    for recording in candidates:
        try:
            partial.append(imported := convert(recording, task))
        except UserError as error:
            refusals.append(error)
            continue
        if not imported.gaps:
            return imported
    if not partial:
        raise refusals[0]
    return min(partial, key=lambda each: len(each.gaps))


def _load(model: nn.Module, path: Path) -> None:
    state = read_checkpoint(path)
    for prefix in ("module.", "_orig_mod.", "model."):
        first = next(iter(state), "")
        if first.startswith(prefix) and first not in model.state_dict():
            state = {name.removeprefix(prefix): each for name, each in state.items()}
    try:
        model.load_state_dict(state)
    except RuntimeError as error:
        raise UserError(
            f"{path} does not fit the model: {' '.join(str(error).split())[:600]}"
        ) from error
