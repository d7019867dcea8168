"""What frozen layers gave, kept on disk for the next run, fold or trial."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress

import safetensors.torch
import torch
from torch import Tensor

from layerloom.data.caches import cache_folder, trim_cache

Features = dict[str, Tensor]

_PURPOSE = "features"


class FeatureCache:
    """A disk that is full, damaged or in use costs only the time."""

    def __init__(self, description: str, weights: Iterable[Tensor]) -> None:
        """Between them, these hold all that the features depend on, apart from the inputs."""
        self._folder = cache_folder(_PURPOSE) / _digest(description, weights)
        self._path = self._folder / "features.sqlite"
        with suppress(OSError, sqlite3.Error):
            self._folder.mkdir(parents=True, exist_ok=True)
            os.utime(self._folder)
            trim_cache(_PURPOSE)
            self._run("CREATE TABLE IF NOT EXISTS features (inputs TEXT PRIMARY KEY, given BLOB)")

    def of(self, inputs: Sequence[Tensor], compute: Callable[[], Features]) -> Features:
        key = _digest("", inputs)
        with suppress(sqlite3.Error, safetensors.SafetensorError):
            if rows := self._run("SELECT given FROM features WHERE inputs = ?", key):
                return safetensors.torch.load(rows[0][0])
        features = {name: each.cpu().contiguous().clone() for name, each in compute().items()}
        with suppress(sqlite3.Error):
            self._run("REPLACE INTO features VALUES (?, ?)", key, safetensors.torch.save(features))
        return features

    def _run(self, statement: str, *values: object) -> list[tuple[bytes]]:
        with closing(sqlite3.connect(self._path, isolation_level=None)) as database:
            return database.execute(statement, values).fetchall()


def _digest(description: str, tensors: Iterable[Tensor]) -> str:
    digest = hashlib.sha256(f"{torch.__version__} {description}".encode(errors="replace"))
    for each in tensors:
        digest.update(f"{each.dtype} {each.shape}".encode())
        digest.update(each.detach().cpu().contiguous().numpy().data)
    return digest.hexdigest()[:32]
