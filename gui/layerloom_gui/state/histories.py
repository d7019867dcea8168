"""Reads runs' histories on a thread of its own, since a long one takes seconds."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile

from PySide6.QtCore import QObject

from layerloom.runs.curves import Curves
from layerloom.runs.folder import Run
from layerloom_gui.state.jobs import Jobs


class Histories(QObject):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._thread, self._jobs = ThreadPoolExecutor(1, "layerloom-history"), Jobs(self)
        self._is_open = True

    def read(self, run: Run, done: Callable[[Curves], None], failed: Callable[[str], None]) -> None:
        records = takewhile(lambda _: self._is_open, run.records())
        self._jobs.follow(self._thread.submit(Curves, records), done, failed)

    def close(self) -> None:
        self._is_open = False
        self._jobs.forget()
        self._thread.shutdown(cancel_futures=True)
