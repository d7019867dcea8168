"""Open recordings as a model's training data was opened."""

from pathlib import Path

from ...model.encoding import Encoding
from ...model.source import Source
from ..table import opening
from ..table.table import Table
from .encoders import RecordingEncoder
from .windows import Recordings


def open_source(path: Path, encoding: Encoding, to_predict: bool) -> Source:
    table, (encoder,) = opening.open_source(path, encoding, to_predict), encoding.inputs
    if not isinstance(encoder, RecordingEncoder):
        return table
    return cut(table, encoder, None if to_predict else encoding.targets.classes)


def cut(table: Table, encoder: RecordingEncoder, classes: list[str] | None) -> Recordings:
    """`classes` are the target's columns, unless the recordings are to be predicted."""
    by = [table.recording_column] if table.recording_column else encoder.by
    windows = Recordings(
        table, by, encoder.window, encoder.breaks if classes else [], encoder.clock
    )
    if classes is not None:
        windows.leave_out(classes, short=not encoder.pads)
    elif encoder.labels_change:
        windows.pools, windows.keys["from_row"] = None, list(map(str, windows.rows[:, 0] + 1))
    return windows
