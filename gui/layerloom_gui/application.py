"""Set Qt up and run the window."""

import gc
import signal
import sys
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

import layerloom_resources
from layerloom_gui import theme
from layerloom_gui.mishaps import report_mishap
from layerloom_gui.window import Window

_COLLECT_MILLISECONDS = 500


def configure(application: QApplication) -> None:
    application.setOrganizationName("Layerloom")
    application.setApplicationName("Layerloom")
    application.setWindowIcon(QIcon(str(layerloom_resources.FOLDER / "icon.svg")))
    theme.start(application)
    # Each call into Qt can lose the interpreter to a busy thread, by default for 5 ms.
    sys.setswitchinterval(0.001)
    # A collection that began on the worker thread could destroy Qt objects there and crash.
    gc.disable()
    timer = QTimer(application)
    timer.timeout.connect(_collect_garbage)
    timer.start(_COLLECT_MILLISECONDS)


def run(project: Path | None) -> int:
    application = QApplication(sys.argv[:1])
    configure(application)
    window = Window()
    sys.excepthook = lambda _kind, error, _trace: report_mishap(error)
    signal.signal(signal.SIGINT, lambda *_: window.close())
    window.show()
    QTimer.singleShot(0, lambda: window.files.begin(project))
    return application.exec()


def _collect_garbage() -> None:
    if "torch" in sys.modules and not gc.get_freeze_count():
        return  # torch is loading, and its objects are about to be set aside for good.
    due = [count > limit for count, limit in zip(gc.get_count(), gc.get_threshold(), strict=True)]
    if due[0]:
        gc.collect(max(generation for generation, is_due in enumerate(due) if is_due))
