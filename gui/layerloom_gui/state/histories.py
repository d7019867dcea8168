"""Reads runs' histories a slice at a time, since a long one takes seconds.

A thread would be worse: it would take the interpreter back at every call into Qt.
"""

import time
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice

from PySide6.QtCore import QObject, QTimer

from layerloom.runs.curves import Curves
from layerloom.runs.folder import Run
from layerloom.runs.history import Record
from layerloom.runtime.base.errors import UserError, explain

_SLICE_SECONDS, _RECORDS_AT_ONCE = 0.01, 100


class Histories(QObject):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._readings: deque[Iterator[None]] = deque()
        self._timer = QTimer(self, interval=1)
        self._timer.timeout.connect(self._read_some)

    def read(self, run: Run, done: Callable[[Curves], None], failed: Callable[[str], None]) -> None:
        self.gather(run.records(), done, failed)

    def gather(
        self,
        records: Iterator[Record],
        done: Callable[[Curves], None],
        failed: Callable[[str], None],
    ) -> None:
        self._readings.append(_reading(records, done, failed))
        self._timer.start()

    def close(self) -> None:
        self._readings.clear()

    def _read_some(self) -> None:
        deadline = time.perf_counter() + _SLICE_SECONDS
        while self._readings and time.perf_counter() < deadline:
            reading = self._readings.popleft()
            if next(reading, True) is None:
                self._readings.append(reading)
        if not self._readings:
            self._timer.stop()


def _reading(
    records: Iterator[Record], done: Callable[[Curves], None], failed: Callable[[str], None]
) -> Iterator[None]:
    curves = Curves()
    try:
        while some := list(islice(records, _RECORDS_AT_ONCE)):
            curves.add(some)
            yield
    except (UserError, OSError) as error:
        failed(explain(error))
    else:
        done(curves)
