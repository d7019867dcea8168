"""The past that a forecast sees, and the future that it gives."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...model.encoding import of_kind
from ...model.signature import Terminal
from ...model.source import Array, Source
from ..table.encoders import ColumnsEncoder
from .windows import Series

if TYPE_CHECKING:
    from ...model.job import Job

LEAST_SPREAD = 0.1  # of the usual step in training


@dataclass(frozen=True)
class WindowEncoder(ColumnsEncoder, key="series.past"):
    """Windows, as steps × features. A missing number takes the last known one."""

    holds, layout = "series", "steps"

    window: int
    by: list[str]  # the columns that tell several series apart
    step: float
    hole: float
    # The rest is unknown in format 1.
    series: int = 0  # how many of the first features are forecast
    horizon: int = 0
    seasons: list[int] = field(default_factory=list)  # their lengths in steps, the strongest first
    is_dated: bool = False
    series_count: int = 1  # of shops, say, in the training data
    known: list[str] = field(default_factory=list)  # the columns that are also read `horizon` ahead
    joins_files: bool = False  # whether files whose times follow on are one series

    def feature_names(self) -> list[str]:
        return [*super().feature_names(), *(f"{name} ahead" for name in self.names_ahead())]

    def names_ahead(self) -> list[str]:
        return [name for c in self.columns if c.name in self.known for name in c.feature_names()]

    def one_hot(self) -> Array:
        flags = super().one_hot()
        return np.append(flags, flags[self._places_ahead()])

    def companions(self, source: Source) -> dict[str, Array]:
        """Each window's last time, whether it ends its series, and how much of it is missing."""
        assert isinstance(source, Series)
        found = {"times": source.times(), "lasts": source.lasts(), "missing": self.missing(source)}
        return found if self.horizon else {}

    def missing(self, source: Series) -> Array:
        return np.column_stack([source.missing(e.name) for e in self.columns[: self.series or 1]])

    def start(self, *arguments: Any) -> None:
        of_kind("series", "starting").start(self, *arguments)  # Reading data needs no torch.

    def _places_ahead(self) -> list[int]:
        return list(map(self.feature_names().index, self.names_ahead()))

    def encode(self, source: Source) -> Array:
        assert isinstance(source, Series)
        steps = super().encode(source.steps)[source.rows]
        starts, names = np.diff(source.stretches, prepend=-1) > 0, self.feature_names()
        for column in (each for each in self.columns if not (each.categories or each.date_parts)):
            is_known = starts | ~np.isnan(source.steps.numbers(column.name).values[source.rows])
            feature = steps[:, names.index(column.feature_names()[0])]
            feature[:] = feature[np.maximum.accumulate(np.arange(len(steps)) * is_known)]
        if self.known:
            ahead = np.pad(steps[self.horizon :, self._places_ahead()], ((0, self.horizon), (0, 0)))
            steps = np.hstack([steps, ahead])
        return sliding_window_view(steps, self.window, axis=0).transpose(0, 2, 1)


@dataclass(frozen=True)
class FutureEncoder(ColumnsEncoder, key="series.future"):
    """The `horizon` rows after each window, in one list; zeros stand in beyond the last row."""

    holds = "series"

    window: int
    horizon: int
    least_spreads: list[float] = field(default_factory=list)  # of each column; none in format 1

    def spreads(self, windows: Array, missing: Array | float = 0) -> Array:
        """The unit of each value's margin: how far its series moved in a step of its window.

        The share of steps that is `missing` moved like the others, and no less than is usual.
        """
        if not self.least_spreads:
            return np.ones((len(windows), self.horizon * len(self.columns)))
        moves = np.abs(np.diff(windows[..., : len(self.columns)], axis=1)).sum(1, dtype=float)
        moves, usual = moves / max(1, self.window - 1), np.divide(self.least_spreads, LEAST_SPREAD)
        moves += missing * np.maximum(usual, moves / np.maximum(1 - missing, 1 / self.window))
        return np.tile(moves + self.least_spreads, self.horizon)

    def for_samples(self, output: Terminal, job: "Job", rows: Array) -> Terminal:
        if not output.margins:
            return output
        field = job.signature.inputs[0].field
        missing = job.fields[f"{field}.missing"][rows] if self.least_spreads else 0
        spreads = self.spreads(job.fields[field][rows], missing)
        return replace(output, margins=list(spreads * output.margins))

    def explained(self, terminal: Terminal) -> str:
        if not terminal.margins:
            return ""
        return (
            "values in the data's own units. Multiply its `margins` by the mean absolute change "
            "from step to step in the series' window, plus the encoding's `least_spreads`"
        )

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
