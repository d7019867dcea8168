"""Runs a sweep as a `layerloom` command, so that the window stays free to edit and train."""

import sys
from pathlib import Path

from PySide6.QtCore import QObject, QProcess, Signal

from layerloom.experiments.folder import Sweep
from layerloom_gui.state.commands import start_command

_STOP_MILLISECONDS = 10_000


class Sweeping(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.sweep: Sweep | None = None  # the one in progress
        self.error = ""
        self.is_stopping = False
        self._process = QProcess(self)
        self._process.setStandardOutputFile(QProcess.nullDevice())
        self._process.finished.connect(self._finished)
        self._process.errorOccurred.connect(lambda: self._finished(1))

    def start(self, project: Path, sweep: Sweep, options: list[str]) -> None:
        self.sweep, self.error, self.is_stopping = sweep, "", False
        start_command(self._process, ["sweep", str(project), f"--out={sweep.folder}", *options])
        self.changed.emit()

    def stop(self) -> None:
        """On Windows it cannot be asked, and resumes from its last checkpoint instead."""
        self.is_stopping = True
        (self._process.kill if sys.platform == "win32" else self._process.terminate)()
        self.changed.emit()

    def stop_and_wait(self) -> None:
        if self.sweep:
            self.stop()
            if not self._process.waitForFinished(_STOP_MILLISECONDS):
                self._process.kill()
                self._process.waitForFinished()

    def _finished(self, status: int) -> None:
        if self.sweep is None:
            return
        remarks = bytes(self._process.readAllStandardError().data()).decode(errors="replace")
        if status and not self.is_stopping:
            self.error = (remarks.strip() or self._process.errorString()).splitlines()[-1]
        self.sweep = None
        self.changed.emit()
