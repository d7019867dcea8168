"""The past that a forecast sees, and the future that it gives."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...model.source import Array, Source
from ..table.encoders import ColumnsEncoder
from .windows import Series


@dataclass(frozen=True)
class WindowEncoder(ColumnsEncoder, key="series.past"):
    """Windows, as steps × features. A missing number takes the last known one."""

    holds, layout = "series", "steps"

    window: int
    by: list[str]  # the columns that tell several series apart
    step: float
    hole: float

    def encode(self, source: Source) -> Array:
        assert isinstance(source, Series)
        steps = super().encode(source.steps)[source.rows]
        starts, names = np.diff(source.stretches, prepend=-1) > 0, self.feature_names()
        for column in (each for each in self.columns if not (each.categories or each.date_parts)):
            is_known = starts | ~np.isnan(source.steps.numbers(column.name).values[source.rows])
            feature = steps[:, names.index(column.feature_names()[0])]
            feature[:] = feature[np.maximum.accumulate(np.arange(len(steps)) * is_known)]
        return sliding_window_view(steps, self.window, axis=0).transpose(0, 2, 1)


@dataclass(frozen=True)
class FutureEncoder(ColumnsEncoder, key="series.future"):
    """The `horizon` rows after each window, in one list; zeros stand in beyond the last row."""

    holds = "series"

    window: int
    horizon: int

    def feature_names(self) -> list[str]:
        names = super().feature_names()
        return [f"{name}+{step + 1}" for step in range(self.horizon) for name in names]

    def one_hot(self) -> Array:
        return np.tile(super().one_hot(), self.horizon)

    def encode(self, source: Source) -> Array:
        assert isinstance(source, Series)
        ahead = super().encode(source.steps)[source.rows[self.window :]]
        rows = np.pad(ahead, ((0, self.horizon), (0, 0)))
        windows = sliding_window_view(rows, self.horizon, axis=0).transpose(0, 2, 1)
        return windows.reshape(len(windows), -1).copy()
