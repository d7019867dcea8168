"""Read the data that a project names, split it, and fit its encoders on the training part."""

from dataclasses import replace
from pathlib import Path

from layerloom.data.assembly import Draft, assemble, choices_of
from layerloom.data.builtin.origins import is_kept, located, pack_around
from layerloom.data.caches import cache_folder, trim_image_cache
from layerloom.data.dataset import Dataset, pinned
from layerloom.data.kinds.image.fitting import from_images
from layerloom.data.kinds.recordings import fitting as from_series
from layerloom.data.kinds.series.fitting import to_forecast
from layerloom.data.kinds.table.kind import from_graphs, from_table
from layerloom.data.kinds.table.missing_codes import Sentinels, find_sentinels
from layerloom.data.kinds.table.roles import infer_roles
from layerloom.data.kinds.table.targets import only_task, with_targets
from layerloom.data.splitting import split
from layerloom.project.data_settings import DataSettings, FileOrigin
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.files_read import confined_to, recording_files
from layerloom.runtime.base.folders import file_states, list_files
from layerloom.runtime.fit.splits import Targets
from layerloom.runtime.kinds.graph.graphs import Graphs
from layerloom.runtime.kinds.image.sources import ImageFiles, ImageSource
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.choices import NO_MARKS
from layerloom.runtime.model.encoders import CharactersEncoder, WindowEncoder
from layerloom.runtime.model.formats import Request, open_path, open_plain_text, table_of
from layerloom.runtime.model.source import Source

_USUAL_CONTEXT = 64

_latest: tuple[DataSettings, bytes, Dataset] | None = None


def load_dataset(settings: DataSettings) -> Dataset:
    """The last data set is kept, and read again only if its settings or files have changed."""
    global _latest
    if kept := _kept_for(settings):
        return kept
    _latest = None  # frees its memory first
    boundary = pack_around(settings)
    try:
        with located(settings.origin) as path, confined_to(boundary), recording_files() as files:
            stamp = _stamp(settings) if path.is_file() else b""
            draft = _read(path, settings)
            dataset = assemble(draft, settings)
    except MemoryError as error:
        raise UserError("The data does not fit in this computer's memory.") from error
    if is_kept(settings.origin):
        dataset = replace(dataset, files=files)
    if isinstance(draft.source, ImageFiles) and draft.source.cache:
        trim_image_cache()  # That cache looks for changed files by itself.
    else:
        _latest = settings, stamp or _stamp(settings), dataset
    return dataset


def _kept_for(settings: DataSettings) -> Dataset | None:
    if not (latest := _latest):
        return None
    loaded_with, stamp, dataset = latest
    is_same = settings in (loaded_with, pinned(loaded_with, dataset))
    return dataset if is_same and stamp == _stamp(settings) else None


def _read(path: Path, settings: DataSettings, sentinels: Sentinels | None = None) -> Draft:
    if settings.task == "generate":
        return _from_plain_text(path, settings)
    request = Request(choices_of(settings), finds_images=settings.task != "forecast")
    source = open_path(path, request)
    named = source.image_column if isinstance(source, ImageFiles) else ""
    if named and settings.roles.get(named, "image") != "image" and not request.choices.image_column:
        # The user has turned down the images that the table names.
        source = open_path(source.path, replace(request, finds_images=False))
    if not (table := table_of(source)) or settings.file.missing == NO_MARKS:
        return _drafted(source, settings)
    found = sentinels or find_sentinels(table)
    table.mark_gaps(found.marks)
    draft = _drafted(source, settings)
    # What a column is for is known only now, so in rare cases the file is read again.
    spared = found.sparing(draft.targets.columns, _label_columns(draft))
    if not sentinels and any(spared.marks.get(n) != found.marks.get(n) for n in table.marked):
        return _read(path, settings, spared)
    return replace(draft, sentinels=spared)


def _label_columns(draft: Draft) -> set[str]:
    """Those whose numbers name something: a category, a group or a series."""
    roles = ("category", "embedded", "identifier", "image")
    names = {each.name for each in draft.columns if each.role in roles and not each.is_target}
    series = (each.by for each in draft.inputs.values() if isinstance(each, WindowEncoder))
    return names.union(*series, draft.targets.by * (draft.targets.method == "group"))


def _drafted(source: Source, settings: DataSettings) -> Draft:
    if isinstance(source, Table):
        return _from_any_table(source, settings)
    if isinstance(source, Graphs):
        return from_graphs(source, settings)
    assert isinstance(source, ImageSource)
    if isinstance(source, ImageFiles) and is_kept(settings.origin):
        source.cache = cache_folder("images")
    return from_images(source, settings)


def _from_any_table(table: Table, settings: DataSettings) -> Draft:
    readings = infer_roles(table, settings)
    if settings.task == "auto" and table.recording_column:
        has_labels = settings.targets or table.usual_targets or not table.axes
        settings = settings.replace(task="auto" if has_labels else "reconstruct")
    elif settings.task == "auto":
        settings = settings.replace(task=only_task(table, readings))
    if settings.task == "generate":
        return _from_plain_text(table.path, settings)
    readings = with_targets(table, readings, settings)
    if settings.task == "forecast":
        return to_forecast(table, readings, settings)
    rows = from_series.rows_of(table, readings) if settings.rows == "auto" else settings.rows
    read = {"recordings": from_series.from_recordings, "series": from_series.from_row_series}
    return read.get(rows, from_table)(table, readings, settings)


def _from_plain_text(path: Path, settings: DataSettings) -> Draft:
    source = open_plain_text(path, encoding=settings.file.encoding)
    length = _USUAL_CONTEXT if settings.text.length == "auto" else settings.text.length
    targets = Targets([], [], window=length, horizon=1, stride=length)
    now, following = (
        CharactersEncoder(sorted(set(source.text)), length, shift) for shift in (0, 1)
    )
    splits = split(source, targets, settings)
    return Draft("text", source, splits, targets, {"text": now}, {"next": following})


def _stamp(settings: DataSettings) -> bytes:
    if not isinstance(settings.origin, FileOrigin):
        return b""
    path = Path(settings.origin.path)
    names = [f"{path.name}/{name}" for name in list_files(path)] if path.is_dir() else [path.name]
    return repr(names).encode() + file_states(path.parent, names).tobytes()
