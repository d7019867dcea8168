"""Many files decoded once, in parallel, into one file that is then mapped into memory."""

import hashlib
import math
import os
import shutil
import tempfile
import uuid
import zipfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from ..base.errors import UserError
from ..base.files import replacing
from ..base.files_read import record
from ..base.folders import file_states
from ..base.progress import report
from ..model.source import Array

_IN_MEMORY_BYTES = 2**26
_ROUND_BYTES, _ROUND_FILES = 2**26, 512
_VERSION = 4  # Raise it when the same file would decode to other values.

Reader = Callable[[Path], Array | str]  # the rows that a file gives, or why it gives none


@dataclass(frozen=True)
class Decoding:
    read: Reader
    shape: tuple[int, ...]  # of a row
    purpose: object  # Its repr differs whenever `read` would give other values.
    noun: str  # for the files, such as "images"
    if_too_large: str  # what to do
    rows_in_file: float = 1  # about how many
    file_of: Callable[[str], str] = str  # for a name that stands for part of a file
    dtype: str = "uint8"  # the narrowest that a file gives


@dataclass(frozen=True)
class Decoded:
    values: Array  # the rows of each file in turn
    starts: Array  # each file's first row, and then the number of rows
    digests: Array  # equal for files that gave equal rows
    lost: dict[int, str]  # why a file could not be read; it has one row of zeros

    def of_file(self, index: int) -> Array:
        return self.values[self.starts[index] : self.starts[index + 1]]


@dataclass(frozen=True)
class _Entry:
    names: list[str]
    states: Array
    decoded: Decoded


class _Deeper(Exception):
    """A file needs a wider type than those before it."""


def decode_all(root: Path, names: Sequence[str], how: Decoding, cache: Path | None) -> Decoded:
    """With a `cache`, only the files that have changed since the same purpose are decoded."""
    files = list(map(how.file_of, names))
    record(*(os.path.join(root, name) for name in files if name))
    key = hashlib.sha256(repr((_VERSION, str(root.resolve()), how.purpose)).encode()).hexdigest()
    folder = cache / key[:24] if cache else None
    states = file_states(root, files)
    old = _load(folder, how.shape) if folder else None
    if old and old.names == names and np.array_equal(old.states, states):
        return old.decoded
    dtype: np.dtype[np.generic] = np.dtype(how.dtype)
    while True:
        try:
            return _store(folder, _rounds(root, names, states, how, old), names, states, how, dtype)
        except _Deeper as deeper:
            dtype = deeper.args[0]


def _digest(values: Array) -> int:
    return int.from_bytes(hashlib.sha1(values.data).digest()[:7])


def _rounds(
    root: Path, names: Sequence[str], states: Array, how: Decoding, old: _Entry | None
) -> Iterator[Array | str]:
    """Each file's rows, or why it has none."""
    known = {name: index for index, name in enumerate(old.names)} if old else {}

    def decode(index: int) -> Array | str:
        before = known.get(names[index], -1)
        unchanged = old and before >= 0 and (old.states[before] == states[index]).all()
        if old and unchanged and before not in old.decoded.lost:
            values = old.decoded.of_file(before)
            is_bytes = values.dtype.kind == "f" and (values == values.clip(0, 255).round()).all()
            return values.astype(np.uint8) if is_bytes else values
        return how.read(root / names[index])

    threads, file_bytes = os.cpu_count() or 1, round(4 * math.prod(how.shape) * how.rows_in_file)
    size = max(threads, min(_ROUND_FILES, _ROUND_BYTES // file_bytes))
    # The decoders release the interpreter lock while they work.
    with ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(names), size):
            report(f"Decoding the {how.noun}", start / len(names))
            shares = np.array_split(np.arange(start, min(start + size, len(names))), 2 * threads)
            for decoded in pool.map(lambda share: list(map(decode, share)), shares):
                yield from decoded


def _store(
    folder: Path | None,
    files: Iterator[Array | str],
    names: Sequence[str],
    states: Array,
    how: Decoding,
    dtype: np.dtype[np.generic],
) -> Decoded:
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    place = folder or Path(tempfile.gettempdir())
    needed = len(names) * how.rows_in_file * math.prod(how.shape) * dtype.itemsize
    if needed > (free := shutil.disk_usage(place).free):
        raise UserError(
            f"{len(names):,} decoded {how.noun} need {needed / 2**30:,.1f} GB, and {place} has "
            f"{free / 2**30:,.1f} GB free. {how.if_too_large}"
        )
    if folder is None:
        with tempfile.TemporaryFile() as scratch:
            starts, digests, lost = _write(scratch, files, how.shape, dtype)
            return Decoded(_mapped(scratch, (starts[-1], *how.shape), dtype), starts, digests, lost)
    path = folder / f"{uuid.uuid4().hex}.values"
    with replacing(path) as draft, draft.open("wb") as file:
        starts, digests, lost = _write(file, files, how.shape, dtype)
    with path.open("rb") as stored:
        decoded = Decoded(_mapped(stored, (starts[-1], *how.shape), dtype), starts, digests, lost)
    with replacing(folder / "index.npz") as draft:
        np.savez(
            draft,
            names=np.frombuffer("\0".join(names).encode(errors="surrogatepass"), np.uint8),
            states=states,
            starts=starts,
            digests=digests,
            lost=np.array(list(lost), np.int64),
            reasons=np.array(list(lost.values()), str),
            stored=np.array([path.name, dtype.name]),
        )
    for earlier in set(folder.glob("*.values")) - {path}:
        with suppress(OSError):  # Another program may have it open.
            earlier.unlink()
    return decoded


def _write(
    file: IO[bytes],
    files: Iterator[Array | str],
    shape: tuple[int, ...],
    dtype: np.dtype[np.generic],
) -> tuple[Array, Array, dict[int, str]]:
    """Gives where each file starts, its digest, and why any is lost."""
    starts, digests, lost = [0], [], {}
    for index, values in enumerate(files):
        if isinstance(values, str):
            lost[index], values = values, np.zeros((1, *shape), dtype)
        elif values.itemsize > dtype.itemsize:
            raise _Deeper(values.dtype)
        values = np.ascontiguousarray(values, dtype)
        starts.append(starts[-1] + len(values))
        digests.append(_digest(values))
        file.write(values.data)
    file.flush()
    return np.array(starts, np.int64), np.array(digests, np.int64), lost


def _mapped(file: IO[bytes], shape: tuple[int, ...], dtype: np.dtype[np.generic]) -> Array:
    values = np.asarray(np.memmap(file, dtype, "r", shape=shape))
    return values.copy() if values.nbytes <= _IN_MEMORY_BYTES else values


def _load(folder: Path, shape: tuple[int, ...]) -> _Entry | None:
    try:
        with np.load(folder / "index.npz") as index:
            names = index["names"].tobytes().decode(errors="surrogatepass").split("\0")
            (name, dtype), starts = index["stored"].tolist(), index["starts"]
            with (folder / name).open("rb") as file:
                values = _mapped(file, (starts[-1], *shape), np.dtype(dtype))
            lost = dict(zip(index["lost"].tolist(), index["reasons"].tolist(), strict=True))
            os.utime(folder)  # marks it as in use
            return _Entry(names, index["states"], Decoded(values, starts, index["digests"], lost))
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        return None
