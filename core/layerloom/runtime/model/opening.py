"""Read a file or folder the way that a model's training data was read."""

from pathlib import Path

from ..base.errors import UserError, listed
from ..base.files import read_text
from ..kinds.recordings.windows import FILE, Recordings
from ..kinds.series.timeline import Timeline
from ..kinds.series.windows import Series
from ..kinds.table.cells import Stored
from ..kinds.table.encoders import far_from_training
from ..kinds.table.table import Table
from .encoders import (
    CharactersEncoder,
    ColumnsEncoder,
    ImageEncoder,
    RecordingEncoder,
    TextEncoder,
    WindowEncoder,
)
from .encoding import Encoding
from .formats import Request, open_path, open_plain_text, require_present, table_of
from .source import Source


def open_source(path: Path, encoding: Encoding, *, prompts: bool = False) -> Source:
    """The data as the model takes it. With `prompts` it is to be predicted, and not trained on."""
    targets = encoding.targets
    inputs = encoding.inputs
    require_present(path)
    if any(isinstance(each, CharactersEncoder) for each in inputs):
        return open_plain_text(path, prompts=prompts)
    is_lines = prompts and path.is_file() and path.suffix.lower() in ("", ".txt", ".text")
    if is_lines and len(inputs) == 1 and isinstance(inputs[0], TextEncoder):
        text = read_text(path, "text")
        if "\t" not in text:
            return Table(path, {inputs[0].column: Stored.of_cells(text.splitlines())})
    needs_columns = not all(isinstance(each, ImageEncoder) for each in inputs)
    source = open_path(
        path,
        Request(
            encoding.choices.for_other_files() if prompts else encoding.choices,
            encoding.columns,
            targets.columns,
            finds_sheet=needs_columns or (not prompts and bool(encoding.columns)),
            finds_images=any(isinstance(each, ImageEncoder) for each in inputs),
        ),
    )
    if prompts and (table := table_of(source)):
        columns = (c for each in inputs if isinstance(each, ColumnsEncoder) for c in each.columns)
        source.notes += far_from_training((c for c in columns if table.has(c.name)), table)
        if marked := list(table.marked):
            source.notes.append(
                f"Numbers that marked gaps in training do so in {listed(marked, 3)}."
            )
    if not isinstance(source, Table):
        return source
    if recorded := next((each for each in inputs if isinstance(each, RecordingEncoder)), None):
        by = [source.recording_column] if source.recording_column else recorded.by
        breaks = [] if prompts else targets.classes
        windows = Recordings(source, by, recorded.window, breaks, recorded.clock)
        if recorded.labels_change:
            windows.pools, windows.keys["from_row"] = None, list(map(str, windows.anchors + 1))
        return windows
    if past := next((each for each in inputs if isinstance(each, WindowEncoder)), None):
        series = Series(_timeline(source, targets.by, past), past.window, past.step, past.hole)
        series.name_samples()
        return series
    if prompts and FILE in source.added:
        source.files = source.labels(FILE).texts()
    elif prompts and encoding.identifier and source.has(encoding.identifier):
        source.ids = source.labels(encoding.identifier).texts()
    return source


def _timeline(table: Table, clock: list[str], past: WindowEncoder) -> Timeline:
    """A file of one series need not name it."""
    by = list(filter(table.has, past.by))
    if table.recording_column and (by != past.by or not by):
        by.insert(0, table.recording_column)
    timeline = Timeline(table, clock if all(map(table.has, clock)) else [], by)
    if timeline.shares_times:
        table.require([name for name in past.by if name != FILE])
        if past.step:
            raise UserError(
                f"{table.path}: many rows share a time in {listed(clock)}, unlike those of the "
                "training data. If they are several series, put each in a file of its own."
            )
    return timeline


def packages_for(encoding: Encoding) -> list[str]:
    """What the readers may need for data like this."""
    has_images = any(isinstance(each, ImageEncoder) for each in encoding.inputs)
    of_tables = ["duckdb", "python-calamine"] * bool(encoding.columns)
    return ["pillow", "charset-normalizer", *of_tables, *["tifffile", "imagecodecs"] * has_images]
