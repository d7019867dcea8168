"""Errors that nobody expected: they go to a log, and to a dialog from which it can be copied."""

import platform
import sys
import traceback
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import platformdirs
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QDialog, QPlainTextEdit, QWidget

import layerloom
from layerloom_gui import theme
from layerloom_gui.widgets import STRETCH, button, column, label, row

_MOST_LOG_BYTES, _MOST_LINES_SHOWN = 1_000_000, 2000


class MishapDialog(QDialog):
    def __init__(self, parent: QWidget | None, error: BaseException) -> None:
        super().__init__(parent)
        self.setWindowTitle("Unexpected error")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(680, 420)
        self.log = QPlainTextEdit(readOnly=True, maximumBlockCount=_MOST_LINES_SHOWN)
        self.log.setFont(theme.code_font())
        self.log.setAccessibleName("Log")
        summary = label(f"Layerloom hit an unexpected error: {error!r:.300}", "error", wrap=True)
        advice = (
            f"You can go on working. To report it, copy this log, which is also in {log_path()}."
        )
        buttons = row(STRETCH, button("Copy the log", self._copy), button("Close", self.close))
        self.setLayout(
            column(summary, label(advice, "muted", wrap=True), self.log, buttons, margin=16)
        )

    def _copy(self) -> None:
        QApplication.clipboard().setText(self.log.toPlainText())


def log_path() -> Path:
    return platformdirs.user_data_path("Layerloom", False) / "errors.log"


def report_mishap(error: BaseException) -> None:
    """On the GUI thread. An error that repeats adds to the dialog that is open."""
    entry = (
        f"{datetime.now():%Y-%m-%d %H:%M:%S} Layerloom {layerloom.__version__}, Python "
        f"{platform.python_version()}, {platform.platform()}\n"
        + "".join(traceback.format_exception(error))
    )
    print(entry, file=sys.stderr)
    with suppress(OSError):
        _append(log_path(), entry)
    shown = [each for each in QApplication.topLevelWidgets() if each.isVisible()]
    dialog = next((each for each in shown if isinstance(each, MishapDialog)), None)
    parent = QApplication.activeModalWidget() or next((w for w in shown if not w.parent()), None)
    dialog = dialog or MishapDialog(parent, error)
    dialog.log.appendPlainText(entry)
    dialog.show()


def _append(path: Path, entry: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    is_full = path.exists() and path.stat().st_size > _MOST_LOG_BYTES
    with path.open("w" if is_full else "a", encoding="utf-8", errors="replace") as file:
        file.write(f"{entry}\n")
