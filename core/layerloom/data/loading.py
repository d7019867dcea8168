"""Read the data that a project names: by guessing and fitting, or as a run once did."""

from dataclasses import replace
from pathlib import Path

from layerloom.data.assembly import assembled, replayed
from layerloom.data.builtin.origins import is_kept, located, pack_around
from layerloom.data.dataset import Dataset, pinned
from layerloom.data.found import Found
from layerloom.data.kinds.base import all_kinds
from layerloom.project.data_settings import DataSettings, FileOrigin
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.files_read import confined_to, recording_files
from layerloom.runtime.base.folders import file_states, list_files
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
    try:
        with (
            located(settings.origin) as path,
            confined_to(pack_around(settings)),
            recording_files() as files,
        ):
            stamp = _stamp(settings) if path.is_file() else b""
            dataset = replayed(path, settings, encoding) if encoding else _guessed(path, settings)
    except MemoryError as error:
        raise UserError("The data does not fit in this computer's memory.") from error
    dataset = replace(dataset, files=files if is_kept(settings.origin) else [])
    if not (encoding or (dataset.kind.has_own_cache(dataset) and dataset.files)):
        _latest = settings, stamp or _stamp(settings), dataset
    return dataset


def _guessed(path: Path, settings: DataSettings) -> Dataset:
    if not path.exists():
        raise UserError(f"The data is missing: there is no file or folder at {path}.")
    found, kinds, stored = Found(path, settings), all_kinds(), settings.stored_reading
    kind = kinds.get(stored.kind) if stored else None
    kind = kind or next(each for each in kinds.values() if each.recognises(found))
    return assembled(kind, kind.read(found), found)


def _kept_for(settings: DataSettings) -> Dataset | None:
    if not (latest := _latest):
        return None
    loaded_with, stamp, dataset = latest
    is_same = settings in (loaded_with, pinned(loaded_with, dataset))
    return dataset if is_same and stamp == _stamp(settings) else None


def _stamp(settings: DataSettings) -> bytes:
    if not isinstance(settings.origin, FileOrigin):
        return b""
    path = Path(settings.origin.path)
    names = [f"{path.name}/{name}" for name in list_files(path)] if path.is_dir() else [path.name]
    return repr(names).encode() + file_states(path.parent, names).tobytes()
