"""Runs a sweep as a `layerloom` command, so that the window stays free to edit and train."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal

from layerloom.experiments.folder import Sweep
from layerloom_gui.state.commands import Command


class Sweeping(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.sweep: Sweep | None = None  # the one in progress
        self.error = ""
        self.is_stopping = False
        self._command = Command(self)
        self._command.succeeded.connect(lambda: self._ended(""))
        self._command.failed.connect(self._ended)

    def start(self, project: Path, sweep: Sweep, options: list[str], *, allow_python: bool) -> None:
        self.sweep, self.error, self.is_stopping = sweep, "", False
        words = ["sweep", str(project), f"--out={sweep.folder}", *options]
        self._command.start(words, allow_python=allow_python)
        self.changed.emit()

    def stop(self) -> None:
        if self.sweep and not self.is_stopping:
            self.is_stopping = True
            self._command.interrupt()
            self.changed.emit()

    def stop_and_wait(self) -> None:
        self.stop()
        self._command.wait()

    def _ended(self, reason: str) -> None:
        self.sweep, self.error = None, "" if self.is_stopping else reason
        self.changed.emit()
