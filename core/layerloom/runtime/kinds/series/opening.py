"""Open series as a model's training data was opened."""

from pathlib import Path

from ...base.errors import UserError, listed
from ...model.encoding import Encoding
from ..table import opening
from ..table.table import FILE
from .encoders import WindowEncoder
from .timeline import Timeline, files_follow_on
from .windows import Series


def open_source(path: Path, encoding: Encoding, to_predict: bool) -> Series:
    table, (past,) = opening.open_source(path, encoding, to_predict), encoding.inputs
    assert isinstance(past, WindowEncoder)
    # A file of one series need not name it.
    by, clock = list(filter(table.has, past.by)), encoding.targets.by
    clock = clock if all(map(table.has, clock)) else []
    if table.recording_column and (by != past.by or not by):
        is_one = past.joins_files and clock and files_follow_on(table, clock)
        by = by if is_one else [table.recording_column, *by]
    timeline = Timeline(table, clock, by)
    if timeline.shares_times:
        table.require([name for name in past.by if name != FILE])
        if past.step:
            raise UserError(
                f"{table.path}: many rows share a time in {listed(clock)}, unlike those of the "
                "training data. If they are several series, put each in a file of its own."
            )
    ahead = past.horizon if past.known else 0
    series = Series(timeline, past.window, past.step, past.hole, ahead)
    if past.horizon:
        series.end_at_last_value(past.columns[0].name, ahead)
    series.name_samples()
    return series
