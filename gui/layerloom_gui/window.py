"""The main window: it joins the state to the pages, the menus and the toolbar."""

from functools import partial

from PySide6.QtCore import QByteArray, QSettings, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QMainWindow, QMenu, QMessageBox, QStackedWidget, QToolBar, QToolButton

import layerloom
from layerloom_gui.actions import Actions
from layerloom_gui.dialogs.export import ExportDialog
from layerloom_gui.dialogs.predict import PredictDialog
from layerloom_gui.files import Files, recent_files
from layerloom_gui.state.data import DataState
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.training import Training
from layerloom_gui.status import RunStatus, StatusBar
from layerloom_gui.welcome import Welcome
from layerloom_gui.widgets import commit_typing, literal, show_error
from layerloom_gui.workspace import Workspace

# Lets the first frame be painted before torch's import competes for the interpreter.
_WARM_UP_MILLISECONDS = 150
_FIRST_SIZE = QSize(1440, 900)


class Window(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.editor = Editor(self)
        self.data, self.training = DataState(self.editor), Training(self.editor)
        self.files = Files(self, self.editor, self.data, self.training)
        self.has_project = self.has_runs = False
        self.welcome = Welcome(self.files)
        self.workspace = Workspace(self.editor, self.data, self.training, self.predict, self.export)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(self.workspace)
        self.setCentralWidget(self._pages)
        self.status = StatusBar(self.editor, self.data, self.training)
        self.setStatusBar(self.status)
        self.commands = Actions(self)
        self.recent_menu = self._add_recent_menu()
        self.run_status = RunStatus(self.training)
        self.toolbar = self._add_toolbar()
        self.editor.opened.connect(self._opened)
        self.editor.changed.connect(self._refresh)
        self.editor.selection_changed.connect(self._refresh)
        self.training.changed.connect(self._run_changed)
        self.editor.changed.connect(self.training.forget_error)
        self.editor.changed.connect(self.run_status.refresh)
        self.data.refused.connect(partial(show_error, self))
        self.files.started_from_data.connect(self._show_new_data)
        room = self.screen().availableSize()
        self.resize(_FIRST_SIZE.boundedTo(room * 0.9))
        if isinstance(geometry := QSettings().value("geometry"), QByteArray):
            self.restoreGeometry(geometry)
        elif self.size() != _FIRST_SIZE:
            self.setWindowState(Qt.WindowState.WindowMaximized)
        self._refresh()
        self._warm_up = QTimer(self, singleShot=True)
        self._warm_up.timeout.connect(self.training.find_devices)
        self._warm_up.start(_WARM_UP_MILLISECONDS)

    @property
    def is_editing(self) -> bool:
        return self._pages.currentWidget() is self.workspace

    def toggle_welcome(self) -> None:
        self._pages.setCurrentWidget(self.welcome if self.is_editing else self.workspace)
        self._refresh()

    def train(self, *, variants: bool = False) -> None:
        commit_typing()
        workspace = self.workspace
        if self.editor.project.data is None:
            workspace.bring_up(workspace.data)
            show_error(self, "There is no data to train on. Choose some in the Data tab below.")
        elif self._network_is_sound("train"):
            workspace.bring_up(workspace.board)
            self.training.start(variants=variants)

    def export(self) -> None:
        commit_typing()
        runs = self.training.runs()
        if runs or self._network_is_sound("be exported"):
            ExportDialog(self, self.editor.project, runs, self.files.stem).open()

    def predict(self) -> None:
        PredictDialog(self, self.training.runs(), self.files.stem).open()

    def about(self) -> None:
        QMessageBox.about(
            self,
            "About Layerloom",
            f"Layerloom {layerloom.__version__}, under the MIT licence.\n\n"
            "Built on PyTorch, Qt (LGPL) and pyqtgraph. The sample images are from Zalando's "
            "Fashion-MNIST (MIT licence).",
        )

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.files.may_leave():
            event.ignore()
            return
        QSettings().setValue("geometry", self.saveGeometry())
        self.hide()
        self._warm_up.stop()
        self.training.close()
        self.data.close()

    def _network_is_sound(self, verb: str) -> bool:
        errors = self.editor.analysis.errors
        if errors and errors[0].node:
            self.workspace.canvas.reveal(errors[0].node)
        if errors:
            show_error(self, f"The network cannot {verb} yet. {errors[0]}")
        return not errors

    def _add_recent_menu(self) -> QMenu:
        menu = QMenu("Open &recent", self)
        file_menu = self.commands.menus["&File"]
        following = file_menu.actions().index(self.commands["open"]) + 1
        file_menu.insertMenu(file_menu.actions()[following], menu)

        def fill() -> None:
            menu.clear()
            for path in recent_files():
                menu.addAction(literal(str(path)), partial(self.files.open_path, path))
            menu.setEnabled(not menu.isEmpty())

        file_menu.aboutToShow.connect(fill)
        return menu

    def _add_toolbar(self) -> QToolBar:
        toolbar = self.addToolBar("Tools")
        toolbar.setMovable(False)
        toolbar.setIconSize(QSize(20, 20))
        toolbar.toggleViewAction().setVisible(False)
        for group in (("welcome", "open", "save"), ("undo", "redo", "fit")):
            toolbar.addActions([self.commands[name] for name in group])
            toolbar.addSeparator()
        for name in ("train", "compare", "pause", "stop", "predict", "export"):
            if name == "predict":
                toolbar.addWidget(self.run_status)
            toolbar.addAction(self.commands[name])
            tool = toolbar.widgetForAction(self.commands[name])
            assert isinstance(tool, QToolButton)
            tool.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            tool.setObjectName("primary" if name == "train" else "")
        return toolbar

    def _opened(self) -> None:
        self.has_project = True
        self._pages.setCurrentWidget(self.workspace)
        workspace = self.workspace
        workspace.bring_up(workspace.board if self.editor.project.data else workspace.data)
        workspace.canvas.setFocus()
        self._refresh()

    def _show_new_data(self) -> None:
        self.workspace.data.mark_target(guessed=True)
        self.workspace.bring_up(self.workspace.data)

    def _run_changed(self) -> None:
        if self.training.error and not self.training.run:
            self.workspace.bring_up(self.workspace.results)  # There it is shown in full.
        self.has_runs = bool(self.training.runs())
        self._refresh()

    def _refresh(self) -> None:
        editor = self.editor
        name = editor.path.name if editor.path else editor.project.title
        self.setWindowTitle(f"{name}[*] – Layerloom" if self.has_project else "Layerloom[*]")
        self.setWindowModified(editor.modified)
        self.toolbar.setVisible(self.has_project)
        self.commands["compare"].setVisible(bool(editor.project.variants))
        self.commands.refresh()
