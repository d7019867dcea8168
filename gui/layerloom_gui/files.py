"""New, open, save and the recent files. Nothing unsaved is dropped without asking."""

import re
from pathlib import Path

from PySide6.QtCore import QObject, QSettings, Signal
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from layerloom.project.document import SUFFIX, Project, load_project, save_project
from layerloom.runs.folder import runs_folder, trained_runs
from layerloom.runtime.errors import UserError, explain
from layerloom.workflows.starting import load_template
from layerloom_gui import choosing
from layerloom_gui.canvas.scene import Scene
from layerloom_gui.state.data import DataState
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.training import Training
from layerloom_gui.widgets import ask, commit_typing, confirm, show_error

_MOST_RECENT = 8


def recent_files() -> list[Path]:
    return [Path(each) for each in QSettings().value("recent", [], list)]  # type: ignore[attr-defined]


class Files(QObject):
    started_from_data = Signal()

    def __init__(
        self, window: QWidget, editor: Editor, data: DataState, training: Training
    ) -> None:
        super().__init__(window)
        self._window, self._editor, self._data, self._training = window, editor, data, training

    @property
    def stem(self) -> Path:
        """The project's path without its suffix, or one that it could have."""
        if path := self._editor.path:
            return path.with_suffix("")
        name = re.sub(r"\W+", "-", self._editor.project.title.lower()).strip("-")
        return choosing.last_folder() / (name or "network")

    def new(self) -> None:
        self._replace(Project())

    def open_template(self, name: str) -> None:
        self._replace(load_template(name))

    def start_from_table(self) -> None:
        self.start_from(choosing.choose_table(self._window))

    def start_from_folder(self) -> None:
        self.start_from(choosing.choose_folder(self._window))

    def open(self) -> None:
        if path := choosing.choose_project(self._window):
            self.open_path(path)

    def open_path(self, path: Path) -> None:
        try:
            load_project(path)  # A bad file is refused before any question about this project.
            if self.may_leave():
                # Read again: the answer may have been to save over this very file.
                self._editor.open(load_project(path), path.resolve())
                _remember(path.resolve())
        except (UserError, OSError) as error:
            show_error(self._window, explain(error))

    def save(self) -> bool:
        return self._save_to(self._editor.path) if self._editor.path else self.save_as()

    def save_as(self) -> bool:
        suggestion = self.stem.with_name(self.stem.name + SUFFIX)
        path = choosing.choose_destination(
            self._window, "Save the project", suggestion, choosing.PROJECTS
        )
        if path is None:
            return False
        path = (path if path.suffix == SUFFIX else path.with_name(path.name + SUFFIX)).resolve()
        if path != self._editor.path and path.exists():
            kept = " Its runs stay beside it." if trained_runs(runs_folder(path)) else ""
            if not confirm(self._window, f"{path.name} already exists. Replace it?{kept}"):
                return False
        return self._save_to(path)

    def save_picture(self, scene: Scene) -> None:
        from layerloom_gui.canvas import picture  # It loads Qt's SVG module.

        kinds = {text: suffix for suffix, text in picture.KINDS.items()}
        title = "Save the diagram"
        silent = QFileDialog.Option.DontConfirmOverwrite
        chosen, kind = QFileDialog.getSaveFileName(
            self._window, title, str(self.stem), ";;".join(kinds), options=silent
        )
        if not chosen:
            return
        path = Path(chosen)
        if path.suffix.lower() not in picture.KINDS:
            path = path.with_name(path.name + kinds.get(kind, ".svg"))
        if not path.exists() or confirm(self._window, f"{path.name} already exists. Replace it?"):
            picture.save_picture(scene, path)
            self._editor.said.emit(f"Saved {path}")

    def may_leave(self) -> bool:
        commit_typing()
        if self._training.active:
            if not confirm(self._window, "Stop training? The best weights so far are kept."):
                return False
            self._training.stop_and_wait()
        has_runs = self._training.has_unsaved_runs
        if not (self._editor.modified or has_runs):
            self._training.discard_unsaved_runs()  # any that failed before they had weights
            return True
        buttons = QMessageBox.StandardButton
        what = "and its trained weights" if has_runs else "with your changes"
        question = f"Save {self._editor.project.title} {what}?"
        answer = ask(self._window, question, buttons.Save | buttons.Discard | buttons.Cancel)
        if answer == buttons.Discard:
            self._training.discard_unsaved_runs()
        return answer == buttons.Discard or (answer == buttons.Save and self.save())

    def _replace(self, project: Project) -> bool:
        if leaving := self.may_leave():
            self._editor.open(project, None)
        return leaving

    def start_from(self, path: Path | None) -> None:
        def opened(project: Project) -> None:
            if self._replace(project):
                self.started_from_data.emit()

        if path:
            self._data.start_from(path, opened)

    def _save_to(self, path: Path) -> bool:
        commit_typing()
        try:
            save_project(self._editor.project, path)
            self._editor.mark_saved(path)
            self._training.keep_runs()
        except (UserError, OSError) as error:
            show_error(self._window, f"Could not save. {explain(error)}")
            return False
        _remember(path)
        self._editor.said.emit(f"Saved {path}")
        return True


def _remember(path: Path) -> None:
    paths = dict.fromkeys([path, *recent_files()])
    QSettings().setValue("recent", [str(each) for each in paths][:_MOST_RECENT])
