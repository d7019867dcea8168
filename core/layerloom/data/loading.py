"""Read the data that a project names, split it, and fit its encoders on the training part."""

import os
from pathlib import Path

from layerloom.data.assembly import assemble, split
from layerloom.data.columns import only_task
from layerloom.data.dataset import Dataset, pinned
from layerloom.data.from_images import from_images
from layerloom.data.from_tables import from_graphs, from_series, from_table
from layerloom.data.origins import located
from layerloom.project.data_settings import DataSettings, FileOrigin
from layerloom.runtime.encoders import CharactersEncoder
from layerloom.runtime.graphs import Graphs
from layerloom.runtime.images import ImageSource
from layerloom.runtime.reading import open_plain_text, open_source
from layerloom.runtime.sampling import Targets
from layerloom.runtime.tables import Table
from layerloom.runtime.texts import PlainText

_USUAL_CONTEXT = 64
_PREVIEW_CHARACTERS = 4000

_latest: tuple[DataSettings, int, Dataset] | None = None


def load_dataset(settings: DataSettings) -> Dataset:
    """The last data set is kept, and read again only if its settings or files have changed."""
    global _latest
    origin = settings.origin
    stamp = _stamp(Path(origin.path)) if isinstance(origin, FileOrigin) else 0
    if latest := _latest:
        loaded_with, loaded_stamp, dataset = latest
        if loaded_stamp == stamp and settings in (loaded_with, pinned(loaded_with, dataset)):
            return dataset
    dataset = _load(settings)
    _latest = settings, stamp, dataset
    return dataset


def _load(settings: DataSettings) -> Dataset:
    with located(settings.origin) as path:
        if settings.task == "generate":
            return _from_plain_text(open_plain_text(path), settings)
        source = open_source(path)
        if isinstance(source, Table):
            task = only_task(source, settings) if settings.task == "auto" else settings.task
            if task == "generate":
                return _from_plain_text(open_plain_text(path), settings)
            settings = settings.replace(task=task)
            return (from_series if task == "forecast" else from_table)(source, settings)
        if isinstance(source, Graphs):
            return from_graphs(source, settings)
        assert isinstance(source, ImageSource)
        return from_images(source, settings)


def _stamp(path: Path) -> int:
    walk = os.walk(path, followlinks=True)
    files = [os.path.join(folder, name) for folder, _, names in walk for name in names]
    states = ((file, os.stat(file)) for file in files or [str(path)] if os.path.exists(file))
    return hash(tuple((file, state.st_size, state.st_mtime_ns) for file, state in states))


def _from_plain_text(source: PlainText, settings: DataSettings) -> Dataset:
    length = _USUAL_CONTEXT if settings.text.length == "auto" else settings.text.length
    targets = Targets([], [], window=length, horizon=1, stride=length)
    now, following = (
        CharactersEncoder(sorted(set(source.text)), length, shift) for shift in (0, 1)
    )
    splits, start = split(source, targets, settings), [[source.text[:_PREVIEW_CHARACTERS]]]
    return assemble("text", source, splits, targets, {"text": now}, {"next": following}, [], start)
