"""The command line, run from the window in a process of its own."""

import os
import signal
import sys

from PySide6.QtCore import QObject, QProcess, Signal

_PATIENCE_MILLISECONDS = 10_000


class Command(QObject):
    succeeded = Signal(str)  # all that it printed
    failed = Signal(str, str)  # the reason, and all of its remarks

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._process = QProcess(self)
        self._process.finished.connect(self._finished)
        self._process.errorOccurred.connect(self._error_occurred)

    @property
    def is_running(self) -> bool:
        return self._process.state() != QProcess.ProcessState.NotRunning

    def start(self, arguments: list[str], *, allow_python: bool) -> None:
        # -P keeps files in the working folder from being imported.
        words = ["-P", "-X", "utf8", "-m", "layerloom", *arguments]
        self._process.start(sys.executable, words + (["--allow-python"] if allow_python else []))

    def interrupt(self) -> None:
        """As Ctrl+C does, so that it tidies up. On Windows it can only be killed."""
        if sys.platform == "win32":
            self._process.kill()
        elif number := self._process.processId():
            os.kill(number, signal.SIGINT)

    def wait(self) -> None:
        if self.is_running and not self._process.waitForFinished(_PATIENCE_MILLISECONDS):
            self._process.kill()
            self._process.waitForFinished()

    def _error_occurred(self, error: QProcess.ProcessError) -> None:
        if error == QProcess.ProcessError.FailedToStart:  # After any other, it still finishes.
            self.failed.emit(self._process.errorString(), "")

    def _finished(self, status: int, manner: QProcess.ExitStatus) -> None:
        streams = self._process.readAllStandardOutput(), self._process.readAllStandardError()
        results, remarks = (bytes(each.data()).decode(errors="replace") for each in streams)
        if manner == QProcess.ExitStatus.CrashExit:
            self.failed.emit("Its process was ended, perhaps for lack of memory.", remarks)
        elif status:
            self.failed.emit(remarks.strip().rpartition("\n")[2], remarks)
        else:
            self.succeeded.emit((results + remarks).strip())
