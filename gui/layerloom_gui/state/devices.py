"""This machine's devices, and the user's choice, which is no part of any project."""

from PySide6.QtCore import QObject, QSettings, Signal

from layerloom.workflows.worker import Worker
from layerloom_gui import garbage
from layerloom_gui.state.jobs import Jobs


class Devices(QObject):
    found = Signal()
    failed = Signal(str)

    def __init__(self, parent: QObject, worker: Worker) -> None:
        super().__init__(parent)
        self._worker, self._jobs = worker, Jobs(self)
        self._has_asked = False
        self.descriptions: dict[str, str] = {}  # by name, once they are found

    @property
    def chosen(self) -> str:
        name = str(QSettings().value("device", "auto"))
        return name if name in self.descriptions or not self.descriptions else "auto"

    def choose(self, name: str) -> None:
        QSettings().setValue("device", name)

    def find(self) -> None:
        """This also loads torch, so it is worth doing before anyone waits for it."""
        if not self._has_asked:
            self._has_asked = True
            self._jobs.follow(self._worker.devices(), self._take, self.failed.emit)

    def close(self) -> None:
        self._jobs.forget()

    def _take(self, descriptions: dict[str, str]) -> None:
        garbage.set_torch_aside()
        self.descriptions = descriptions
        self.found.emit()
