"""A history of any length in bounded memory, ready to plot."""

import math
from collections.abc import Iterable

import numpy as np

from layerloom.runs.history import Record
from layerloom.runtime.model.source import Array

_MOST_POINTS = 512


class Trace:
    """One score over the epochs. When it is full, neighbours merge, keeping their extremes."""

    def __init__(self) -> None:
        self._points = np.empty((_MOST_POINTS, 4))  # epoch, mean, lowest, highest
        self._length = self._gathered = 0
        self._stride = 1
        self.count = 0
        self.last = math.nan

    @property
    def epochs(self) -> Array:
        return self._points[: self._length, 0].copy()

    @property
    def values(self) -> Array:
        return self._points[: self._length, 1].copy()

    def extremes(self) -> tuple[Array, Array]:
        """Epochs and values of a line that reaches every spike."""
        if self._stride == 1:
            return self.epochs, self.values
        return self.epochs.repeat(2), self._points[: self._length, 2:].flatten()

    def add(self, epoch: float, value: float) -> None:
        self.count, self.last = self.count + 1, value
        if 0 < self._gathered < self._stride:
            self._gathered = count = self._gathered + 1
            at, mean, low, high = self._points[self._length - 1].tolist()
            at, mean = at + (epoch - at) / count, mean + (value - mean) / count
            self._points[self._length - 1] = at, mean, min(low, value), max(high, value)
            return
        if self._length == _MOST_POINTS:
            self._halve()
        self._points[self._length] = epoch, value, value, value
        self._length, self._gathered = self._length + 1, 1

    def _halve(self) -> None:
        pairs = self._points.reshape(-1, 2, 4)
        merged = [pairs[..., :2].mean(1), pairs[..., 2:3].min(1), pairs[..., 3:].max(1)]
        self._length, self._stride = len(pairs), 2 * self._stride
        self._points[: self._length] = np.hstack(merged)


class Curves:
    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.parts: dict[str, dict[str, Trace]] = {}
        self.counts: dict[str, int] = {}  # of records, by part
        self.rate_changes: list[tuple[float, float]] = []  # the epoch and the new rate
        self.best_epoch: float | None = None
        self.epoch = 0.0
        self.add(records)

    def add(self, records: Iterable[Record]) -> None:
        for record in records:
            part, epoch = record.part, record.epoch
            self.epoch = max(self.epoch, epoch)
            self.counts[part] = self.counts.get(part, 0) + 1
            if part == "rate":
                self.rate_changes.append((epoch, record.scores["learning_rate"]))
            elif part == "best":
                self.best_epoch = epoch
            else:
                traces = self.parts.setdefault(part, {})
                for name, value in record.scores.items():
                    if name not in traces:
                        traces[name] = Trace()
                    traces[name].add(epoch, value)
