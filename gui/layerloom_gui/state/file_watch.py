"""Notice that the data's files have changed. It looks when asked, on another thread."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, wait
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from layerloom.data.file_changes import stamp_of
from layerloom_gui.state.jobs import Jobs


class FileWatch(QObject):
    changed = Signal()

    def __init__(self, parent: QObject, thread: Executor) -> None:
        super().__init__(parent)
        self._thread, self._jobs = thread, Jobs(self)
        self._differs: Callable[[], bool] | None = None
        self._look: Future[bool] | None = None

    def follow(self, origin: Path, files: Sequence[Path], read_since: int) -> None:
        self.stop()
        stamp = partial(stamp_of, origin, files)
        first = self._thread.submit(stamp, read_since)
        self._differs = lambda: stamp() != first.result()

    def stop(self) -> None:
        self._jobs.forget()
        self._differs = None

    def look(self, patience: float = 0) -> None:
        """If the answer comes within `patience` seconds, `changed` is sent before this returns."""
        if not self._differs:
            return
        if not self._look or self._look.done():
            self._look = self._thread.submit(self._differs)
            self._jobs.follow(self._look, self._looked, lambda _: self.changed.emit())
        wait([self._look], patience)
        self._jobs.poll()

    def _looked(self, differs: bool) -> None:
        if differs:
            self.changed.emit()
