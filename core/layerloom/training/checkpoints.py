"""The whole state of training, as named tensors and JSON in one safetensors file."""

import json
import os
import time
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from layerloom.runs.folder import Run
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.files import replacing

_KEPT = 2
# Between checkpoints: within an epoch, and at the least from one epoch's end to another.
_USUAL_SECONDS, _LEAST_SECONDS = 60.0, 1.0
REST_PER_SECOND_WRITING = 20  # A pretrained network takes longer to write than an epoch to run.
_STATE, _CHECKSUM = "state", "checksum"


@dataclass(frozen=True)
class Checkpoint:
    groups: Mapping[str, Mapping[str, Tensor]]
    state: dict[str, Any]

    def to_bytes(self) -> bytes:
        tensors = {
            f"{group}/{name}": each.detach().to("cpu", copy=True).contiguous()
            for group, members in self.groups.items()
            for name, each in members.items()
        }
        tensors[_STATE] = torch.frombuffer(
            bytearray(json.dumps(self.state).encode()), dtype=torch.uint8
        )
        return safetensors.torch.save(tensors | {_CHECKSUM: torch.tensor(_checksum(tensors))})

    def write(self, path: Path) -> None:
        with replacing(path) as draft:
            draft.write_bytes(self.to_bytes())

    @classmethod
    def from_bytes(cls, content: bytes) -> "Checkpoint | None":
        """None if it is damaged."""
        try:
            tensors = safetensors.torch.load(content)
            if tensors.pop(_CHECKSUM).item() != _checksum(tensors):
                return None
            state = json.loads(tensors.pop(_STATE).numpy().tobytes())
        except (safetensors.SafetensorError, KeyError, ValueError, RuntimeError):
            return None
        groups: dict[str, dict[str, Tensor]] = {}
        for key, tensor in tensors.items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = tensor
        return cls(groups, state)


class Checkpoints:
    """When a run's checkpoints are due, and the latest few of them."""

    def __init__(self, run: Run) -> None:
        self._run, self._written = run, time.perf_counter()
        self._least = _LEAST_SECONDS
        try:
            self._seconds = float(os.environ.get("LAYERLOOM_CHECKPOINT_SECONDS", _USUAL_SECONDS))
        except ValueError as error:
            raise UserError("LAYERLOOM_CHECKPOINT_SECONDS must be a number.") from error

    def is_due(self, *, at_epoch_end: bool) -> bool:
        gap = min(self._seconds, self._least) if at_epoch_end else self._seconds
        return time.perf_counter() >= self._written + gap

    def write(self, step: int, checkpoint: Checkpoint) -> None:
        began = time.perf_counter()
        checkpoint.write(self._run.checkpoint_path(step))
        discard(self._run.checkpoint_paths()[_KEPT:])
        self._written = time.perf_counter()
        self._least = max(_LEAST_SECONDS, REST_PER_SECOND_WRITING * (self._written - began))


def latest_checkpoint(run: Run) -> tuple[Checkpoint | None, list[str]]:
    """The newest that is whole, and what to tell the user. Before the first comes the start."""
    found, damaged = None, []
    for path in run.checkpoint_paths():
        if found := Checkpoint.from_bytes(path.read_bytes()):
            break
        damaged.append(path)
    if not found and len(damaged) >= _KEPT:
        raise UserError(
            f"Every checkpoint in {damaged[0].parent} is damaged, so the run cannot resume. "
            "Its best weights have not been changed."
        )
    discard(damaged)
    instead = "the one before" if found else "the beginning"
    return found, [f"{path} is damaged, so training resumes from {instead}." for path in damaged]


def discard(paths: Iterable[Path]) -> None:
    """Windows keeps a file that a virus scanner has open, which is no reason to fail a run."""
    for path in paths:
        with suppress(OSError):
            path.unlink()


def numbered(tensors: list[Tensor]) -> dict[str, Tensor]:
    return {str(index): each for index, each in enumerate(tensors)}


def in_order(tensors: Mapping[str, Tensor]) -> list[Tensor]:
    return [tensors[str(index)] for index in range(len(tensors))]


def _checksum(tensors: Mapping[str, Tensor]) -> int:
    """The file format itself would not notice a changed value."""
    total = 0
    for name, tensor in sorted(tensors.items()):
        total = zlib.crc32(f"{name}{tensor.dtype}{tuple(tensor.shape)}".encode(), total)
        total = zlib.crc32(tensor.reshape(-1).view(torch.uint8).numpy().data, total)
    return total
