"""Read the data that a project names: by guessing and fitting, or as a run once did."""

import os
import time
from dataclasses import replace
from pathlib import Path

from layerloom.data.assembly import assembled, replayed
from layerloom.data.builtin.origins import is_kept, located, pack_around
from layerloom.data.dataset import Dataset, pinned
from layerloom.data.file_changes import stamp_of
from layerloom.data.found import Found
from layerloom.data.kinds.base import Kind, all_kinds
from layerloom.project.data_settings import DataSettings, FileOrigin
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.files_read import confined_to, record, recording_files
from layerloom.runtime.model.encoding import Encoding

_latest: tuple[DataSettings, bytes, Dataset] | None = None


def load_dataset(settings: DataSettings, encoding: Encoding | None = None) -> Dataset:
    """With a run's `encoding`, nothing is guessed or fitted.

    The last data set is kept, and read again only if its settings or files have changed.
    """
    global _latest
    if (kept := _kept_for(settings)) and encoding in (None, kept.encoding):
        return kept
    _latest = None  # frees its memory first
    reading = encoding.reading if encoding else settings.reading
    if reading and reading.plugin and reading.kind not in all_kinds():
        raise UserError(f"Reading this data needs the plug-in {reading.plugin}.")
    since = time.time_ns()
    try:
        with (
            located(settings.origin) as path,
            confined_to(pack_around(settings)),
            recording_files() as files,
        ):
            dataset = replayed(path, settings, encoding) if encoding else _guessed(path, settings)
    except MemoryError as error:
        raise UserError("The data does not fit in this computer's memory.") from error
    names = sorted(set(map(os.path.abspath, files))) if is_kept(settings.origin) else []
    dataset = replace(dataset, file_names=names)
    if not (encoding or (dataset.kind.has_own_cache(dataset) and names)):
        _latest = settings, _stamp(settings, dataset, since), dataset
    return dataset


def _guessed(path: Path, settings: DataSettings) -> Dataset:
    if not path.exists():
        raise UserError(f"The data is missing: there is no file or folder at {path}.")
    found, kinds, stored = Found(path, settings), all_kinds(), settings.stored_reading
    kind = kinds.get(stored.kind) if stored else None
    kind = kind or next(each for each in kinds.values() if _recognises(each, found))
    return assembled(kind, kind.read(found), found)


def _recognises(kind: Kind, found: Found) -> bool:
    """A file that a kind only looked into is no part of the data, and must stay out of packs."""
    with recording_files() as files:
        is_recognised = kind.recognises(found)
    record(*files if is_recognised else ())
    return is_recognised


def _kept_for(settings: DataSettings) -> Dataset | None:
    if not (latest := _latest):
        return None
    loaded_with, stamp, dataset = latest
    is_same = settings in (loaded_with, pinned(loaded_with, dataset))
    return dataset if is_same and stamp == _stamp(settings, dataset) else None


def _stamp(settings: DataSettings, dataset: Dataset, read_since: int | None = None) -> bytes:
    if not isinstance(settings.origin, FileOrigin):
        return b""
    return stamp_of(Path(settings.origin.path), dataset.files, read_since)
