"""Open recordings as a model's training data was opened."""

from pathlib import Path

import numpy as np

from ...base.errors import Caution, UserError, counted
from ...model.encoding import Encoding
from ...model.source import Array, Source
from ..table import opening
from ..table.table import Table
from .encoders import RecordingEncoder
from .windows import Recordings, segments, usual_steps


def open_source(path: Path, encoding: Encoding, to_predict: bool) -> Source:
    table, (encoder,) = opening.open_source(path, encoding, to_predict), encoding.inputs
    if not isinstance(encoder, RecordingEncoder):
        return table
    return cut(table, encoder, None if to_predict else encoding.targets.classes)


def cut(table: Table, encoder: RecordingEncoder, classes: list[str] | None) -> Recordings:
    """`classes` are the target's columns, unless the recordings are to be predicted."""
    by = [table.recording_column] if table.recording_column else encoder.by
    parts = segments(
        table, by, encoder.breaks if classes else [], encoder.clock, sort=bool(encoder.steps)
    )
    windows = Recordings(table, by, encoder.window, parts, encoder.at_end)
    if classes is not None:
        windows.leave_out(classes, short=not encoder.pads)
        return windows
    _leave_unanswered(windows, encoder, parts)
    if encoder.labels_change:
        files = table.groups(table.added, missing_apart=False)
        rows = windows.own_rows - np.unique(files, return_index=True)[1][files[windows.own_rows]]
        windows.keys["at_row" if encoder.at_end else "from_row"] = list(map(str, rows + 1))
        windows.pools = None
    return windows


def _leave_unanswered(
    windows: Recordings, encoder: RecordingEncoder, parts: tuple[Array, Array]
) -> None:
    """A recording that is unlike those of training keeps its row, with the reason."""
    table, clock, lengths = windows.steps, encoder.clock, windows.lengths
    faults = {
        owner: f"it has {counted(int(lengths[owner]), 'row')} for a window of {encoder.window}"
        for owner in np.flatnonzero(2 * lengths < encoder.window * (not encoder.pads))
    }
    if encoder.steps and table.has(clock):
        (low, high), steps = encoder.steps, usual_steps(table, clock, *parts)
        for owner in np.flatnonzero((steps < low * 2 / 3) | (steps > (high or np.inf) * 3 / 2)):
            faults[owner] = (
                f"its rows are out of order, and times in {clock!r} repeat or are missing"
                if steps[owner] < 0
                else f"its steps in {clock!r} are {steps[owner] / high:.3g} times as long as "
                "those of the training data"
            )
    for number, (owner, row) in enumerate(zip(windows.owners, windows.own_rows, strict=True)):
        name = repr(windows.names[number]) if windows.names else f"recording {owner + 1}"
        if why := table.lost.get(row) or faults.get(owner):
            windows.lost[number] = why
            windows.notes.append(Caution(f"No answer for {name}: {why}."))
        elif lengths[owner] < encoder.window:
            text = "A recording that is shorter than the window repeats its last row"
            windows.notes.append(Caution(f"{text}, up to {encoder.window} steps."))
    if len(windows.lost) == windows.count:
        raise UserError(f"{table.path} gets no answer: {windows.lost[0]}.")
    windows.notes[:] = dict.fromkeys(windows.notes)
