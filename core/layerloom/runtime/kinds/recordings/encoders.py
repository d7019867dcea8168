"""Signals as steps × channels."""

from dataclasses import dataclass, field

import numpy as np

from ...model.source import Array, Source
from ..table.encoders import ColumnsEncoder
from .windows import Recordings


@dataclass(frozen=True)
class RowSeriesEncoder(ColumnsEncoder, key="recordings.row"):
    """The columns as the steps of one series."""

    holds, layout = "series", "steps"

    def feature_names(self) -> list[str]:
        return ["value"]

    def one_hot(self) -> Array:
        return np.zeros(1, bool)

    def encode(self, source: Source) -> Array:
        return super().encode(source)[..., None]


@dataclass(frozen=True)
class RecordingEncoder(ColumnsEncoder, key="recordings.windows"):
    """Windows of the recordings that the columns `by` tell apart."""

    holds, layout = "series", "steps"

    window: int
    by: list[str]
    labels_change: bool  # within a recording, so that each window has its own prediction
    clock: str = ""  # the column of the time within a recording
    pads: bool = True  # whether a recording that is shorter than the window trains
    breaks: list[str] = field(default_factory=list)  # Runs of format 1 cut where these changed.
    at_end: bool = False  # whether a window's target is that of its last row
    steps: list[float] = field(default_factory=list)  # the clock's least and greatest usual one

    def encode(self, source: Source) -> Array:
        assert isinstance(source, Recordings)
        return super().encode(source.steps).take(source.rows, axis=0)
