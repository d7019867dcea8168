"""Weights that a user hands to an import, which may have been saved by torch.save."""

import pickle
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from layerloom.runtime.base.errors import UserError
from layerloom.runtime.model.calling import read_weights


def read_checkpoint(path: Path) -> dict[str, Tensor]:
    """torch's restricted reader builds tensors and plain containers, and refuses all else."""
    if path.suffix == ".safetensors":
        return read_weights(path)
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
