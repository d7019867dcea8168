"""Set Qt up and run the window."""

import signal
import sys
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtGui import QFileOpenEvent, QIcon
from PySide6.QtWidgets import QApplication

import layerloom_resources
from layerloom_gui import garbage, theme
from layerloom_gui.mishaps import report_mishap
from layerloom_gui.window import Window


def configure(application: QApplication) -> None:
    application.setOrganizationName("Layerloom")
    application.setApplicationName("Layerloom")
    application.setWindowIcon(QIcon(str(layerloom_resources.FOLDER / "icon.svg")))
    theme.start(application)
    # Each call into Qt can lose the interpreter to a busy thread, by default for 5 ms.
    sys.setswitchinterval(0.001)
    garbage.collect_here(application)


class OpenedFiles(QObject):
    """macOS hands over a double-clicked project as an event, and not as an argument."""

    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self._window = window

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):
            self._window.files.open_path(Path(event.file()))
        return isinstance(event, QFileOpenEvent)


def run(project: Path | None) -> int:
    application = QApplication(sys.argv[:1])
    configure(application)
    window = Window()
    sys.excepthook = lambda _kind, error, _trace: report_mishap(error)
    signal.signal(signal.SIGINT, lambda *_: window.close())
    if sys.platform == "darwin":
        application.installEventFilter(OpenedFiles(window))
    window.show()
    QTimer.singleShot(0, lambda: window.files.begin(project))
    return application.exec()
