"""Follows a run that another process is writing."""

from contextlib import suppress

from PySide6.QtCore import QObject, QTimer, Signal

from layerloom.runs.folder import Run
from layerloom.runs.history import HistoryReader
from layerloom.runtime.base.errors import UserError

_POLL_MILLISECONDS = 500


class Follower(QObject):
    recorded = Signal(object)  # a list of new records
    ended = Signal(object)  # the run, which has ended or been resumed from an earlier point

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._followed: tuple[Run, HistoryReader] | None = None
        self._timer = QTimer(self, interval=_POLL_MILLISECONDS)
        self._timer.timeout.connect(self._poll)

    def follow(self, run: Run, reader: HistoryReader) -> None:
        self._followed = run, reader
        self._timer.start()

    def stop(self) -> None:
        self._followed = None
        self._timer.stop()

    def _poll(self) -> None:
        assert self._followed
        run, reader = self._followed
        with suppress(UserError, OSError):  # Showing the run afresh will say what is wrong.
            if run.report().status == "running":
                self.recorded.emit(list(reader.read()))
                return
        self.stop()
        self.ended.emit(run)
