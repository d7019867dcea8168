"""The main window: the workbench with its menus, toolbar and status bar."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent

from layerloom_gui.dropping import take_dropped
from layerloom_gui.menus import Actions
from layerloom_gui.status import RunStatus, StatusBar
from layerloom_gui.toolbar import Toolbar
from layerloom_gui.workbench import Workbench

# Lets the first frame be painted before torch's import competes for the interpreter.
_WARM_UP_MILLISECONDS = 150
_FIRST_SIZE = QSize(1680, 1000)


class Window(Workbench):
    def __init__(self) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self.status = StatusBar(self.editor, self.data, self.training)
        self.status.setContentsMargins(4, 0, 6, 0)
        self.setStatusBar(self.status)
        self.commands = Actions(self)
        self.run_status = RunStatus(self.training, self.commands["resume_run"].trigger)
        self.toolbar = Toolbar(self.commands, self.workspace.switch, self.run_status)
        self.addToolBar(self.toolbar)
        self.editor.changed.connect(self.run_status.refresh)
        self.changed.connect(self._refresh_bars)
        room = self.screen().availableSize()
        self.resize(_FIRST_SIZE.boundedTo(room * 0.9))
        if isinstance(geometry := QSettings().value("geometry"), QByteArray):
            self.restoreGeometry(geometry)
        elif self.size() != _FIRST_SIZE:
            self.setWindowState(Qt.WindowState.WindowMaximized)
        self._refresh()
        self._warm_up = QTimer(self, singleShot=True)
        self._warm_up.timeout.connect(self.training.devices.find)
        self._warm_up.start(_WARM_UP_MILLISECONDS)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        event.acceptProposedAction()
        # A question asked now would hold up the program that the files came from.
        QTimer.singleShot(0, self, partial(take_dropped, self, paths))

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.files.may_leave():
            event.ignore()
            return
        QSettings().setValue("geometry", self.saveGeometry())
        self._warm_up.stop()
        self.shut_down()

    def _refresh_bars(self) -> None:
        self.toolbar.setVisible(self.has_project)
        self.workspace.switch.setEnabled(self.is_editing)
        self.commands["compare"].setVisible(
            bool(self.editor.project.variants) and not self.training.active
        )
        self.commands.refresh()
