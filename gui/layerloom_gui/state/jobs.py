"""Bring the results of other threads to the GUI thread, by polling."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

from PySide6.QtCore import QEventLoop, QObject, Qt, QTimer
from PySide6.QtWidgets import QApplication

from layerloom.runtime.base.errors import UserError, explain
from layerloom_gui.mishaps import report_mishap

Result = TypeVar("Result")

_POLL_MILLISECONDS, _PAINT_MILLISECONDS = 20, 30


def once_painted(owner: QObject, begin: Callable[[], None]) -> None:
    """For starting another thread's work, which would halve this one's speed until then."""
    # The wait counts from when the event loop next runs.
    QTimer.singleShot(0, owner, lambda: QTimer.singleShot(_PAINT_MILLISECONDS, owner, begin))


def while_painting(work: Callable[[], Result]) -> Result:
    """Wait for work that may take long. The window goes on painting, but takes no input."""
    with ThreadPoolExecutor(1, "layerloom-waiting") as thread:
        job = thread.submit(work)
        QApplication.setOverrideCursor(Qt.CursorShape.WaitCursor)
        while not wait([job], _POLL_MILLISECONDS / 1000).done:
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        QApplication.restoreOverrideCursor()
    return job.result()


class Jobs(QObject):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._pending: dict[Future[Any], tuple[Callable[[Any], None], Callable[[str], None]]] = {}
        self._timer = QTimer(self, interval=_POLL_MILLISECONDS)
        self._timer.timeout.connect(self.poll)

    def follow(
        self, job: Future[Result], done: Callable[[Result], None], failed: Callable[[str], None]
    ) -> None:
        self._pending[job] = (done, failed)
        self._timer.start()

    def forget(self) -> None:
        for job in self._pending:
            job.cancel()
        self._pending.clear()

    def poll(self) -> None:
        while job := next((each for each in self._pending if each.done()), None):
            done, failed = self._pending.pop(job)
            error = job.exception()
            if error is None:
                done(job.result())
            elif isinstance(error, UserError | OSError):
                failed(explain(error))
            else:
                report_mishap(error)
                failed(f"Layerloom hit an unexpected error: {error!r}")
        if not self._pending:
            self._timer.stop()
