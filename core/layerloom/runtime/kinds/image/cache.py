"""Many pictures decoded once, in parallel, into one file that is then mapped into memory."""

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
from PIL import UnidentifiedImageError

from ...base.errors import UserError
from ...base.files import replacing
from ...base.files_read import record
from ...base.folders import file_states
from ...base.progress import report
from ...model.source import Array
from .decoding import DAMAGE

_IN_MEMORY_BYTES = 2**26
_ROUND_BYTES, _ROUND_FILES = 2**26, 512
_VERSION = 3  # Raise it when the same file would decode to other values.

Reader = Callable[[Path], Array]


@dataclass(frozen=True)
class Decoded:
    pixels: Array
    digests: Array  # equal for equal pictures
    lost: dict[int, str]  # why a file could not be read; its pixels are zeros


@dataclass(frozen=True)
class _Entry:
    names: list[str]
    states: Array
    decoded: Decoded


class _Deeper(Exception):
    """A picture needs a wider type than those before it."""


def decode_all(
    root: Path,
    names: Sequence[str],
    read: Reader,
    shape: tuple[int, ...],
    cache: Path | None,
    purpose: object,
) -> Decoded:
    """With a `cache`, only the files that have changed since the same `purpose` are decoded."""
    record(*(os.path.join(root, name) for name in names if name))
    key = hashlib.sha256(repr((_VERSION, str(root.resolve()), purpose)).encode()).hexdigest()[:24]
    folder = cache / key if cache else None
    states = file_states(root, names)
    old = _load(folder, shape) if folder else None
    if old and old.names == names and np.array_equal(old.states, states):
        return old.decoded
    dtype: np.dtype[np.generic] = np.dtype(np.uint8)
    while True:
        try:
            rounds = _rounds(root, names, states, read, shape, old)
            return _store(folder, rounds, names, states, (len(names), *shape), dtype)
        except _Deeper as deeper:
            dtype = deeper.args[0]


def _digest(pixels: Array) -> int:
    return int.from_bytes(hashlib.sha1(pixels.data).digest()[:7])


def _rounds(
    root: Path,
    names: Sequence[str],
    states: Array,
    read: Reader,
    shape: tuple[int, ...],
    old: _Entry | None,
) -> Iterator[Array | str]:
    """Each file's pixels, or why it has none."""
    known = {name: row for row, name in enumerate(old.names)} if old else {}

    def decode(row: int) -> Array | str:
        before = known.get(names[row])
        unchanged = old and before is not None and (old.states[before] == states[row]).all()
        if old and unchanged and before not in old.decoded.lost:
            pixels: Array = old.decoded.pixels[before]
            is_bytes = pixels.dtype.kind == "f" and (pixels == pixels.clip(0, 255).round()).all()
            return pixels.astype(np.uint8) if is_bytes else pixels
        try:
            return read(root / names[row])
        except UnidentifiedImageError:
            return "it is not a picture"
        except DAMAGE as error:
            return (getattr(error, "strerror", None) or str(error)).replace("\0", "")

    threads = os.cpu_count() or 1
    size = max(threads, min(_ROUND_FILES, _ROUND_BYTES // (4 * math.prod(shape))))
    # Pillow releases the interpreter lock while it decodes and resizes.
    with ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(names), size):
            report("Decoding the images", start / len(names))
            shares = np.array_split(np.arange(start, min(start + size, len(names))), 2 * threads)
            for decoded in pool.map(lambda rows: list(map(decode, rows)), shares):
                yield from decoded


def _store(
    folder: Path | None,
    pictures: Iterator[Array | str],
    names: Sequence[str],
    states: Array,
    shape: tuple[int, ...],
    dtype: np.dtype[np.generic],
) -> Decoded:
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    place, needed = folder or Path(tempfile.gettempdir()), math.prod(shape) * dtype.itemsize
    if needed > (free := shutil.disk_usage(place).free):
        raise UserError(
            f"{len(names):,} decoded images need {needed / 2**30:,.1f} GB, and {place} has "
            f"{free / 2**30:,.1f} GB free. Choose a smaller image size."
        )
    if folder is None:
        with tempfile.TemporaryFile() as scratch:
            return _write(scratch, pictures, shape, dtype)
    path = folder / f"{uuid.uuid4().hex}.pixels"
    with replacing(path) as draft, draft.open("w+b") as file:
        written = _write(file, pictures, shape, dtype)
        digests, lost = written.digests, written.lost
        del written  # Windows cannot rename a file that is mapped.
    with path.open("rb") as stored:
        decoded = Decoded(_mapped(stored, shape, dtype), digests, lost)
    with replacing(folder / "index.npz") as draft:
        np.savez(
            draft,
            names=np.frombuffer("\0".join(names).encode(errors="surrogatepass"), np.uint8),
            states=states,
            digests=digests,
            lost=np.array(list(lost), np.int64),
            reasons=np.array(list(lost.values()), str),
            stored=np.array([path.name, dtype.name]),
        )
    for earlier in set(folder.glob("*.pixels")) - {path}:
        with suppress(OSError):  # Another program may have it open.
            earlier.unlink()
    return decoded


def _write(
    file: IO[bytes],
    pictures: Iterator[Array | str],
    shape: tuple[int, ...],
    dtype: np.dtype[np.generic],
) -> Decoded:
    digests, lost = np.zeros(shape[0], np.int64), {}
    for row, pixels in enumerate(pictures):
        if isinstance(pixels, str):
            lost[row], pixels = pixels, np.zeros(shape[1:], dtype)
        elif pixels.itemsize > dtype.itemsize:
            raise _Deeper(pixels.dtype)
        pixels = np.ascontiguousarray(pixels, dtype)
        digests[row] = _digest(pixels)
        file.write(pixels.data)
    file.flush()
    return Decoded(_mapped(file, shape, dtype), digests, lost)


def _mapped(file: IO[bytes], shape: tuple[int, ...], dtype: np.dtype[np.generic]) -> Array:
    pixels = np.asarray(np.memmap(file, dtype, "r", shape=shape))
    return pixels.copy() if pixels.nbytes <= _IN_MEMORY_BYTES else pixels


def _load(folder: Path, shape: tuple[int, ...]) -> _Entry | None:
    try:
        with np.load(folder / "index.npz") as index:
            names = index["names"].tobytes().decode(errors="surrogatepass").split("\0")
            name, dtype = index["stored"].tolist()
            with (folder / name).open("rb") as file:
                pixels = _mapped(file, (len(names), *shape), np.dtype(dtype))
            lost = dict(zip(index["lost"].tolist(), index["reasons"].tolist(), strict=True))
            os.utime(folder)  # marks it as in use
            return _Entry(names, index["states"], Decoded(pixels, index["digests"], lost))
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        return None
