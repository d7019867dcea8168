"""New, open and save. Nothing unsaved is dropped without asking."""

import re
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QMessageBox, QWidget

from layerloom.project.document import SUFFIX, Project
from layerloom.runs.folder import Run, runs_folder, trained_runs
from layerloom.runtime.base.errors import UserError, explain
from layerloom.runtime.base.files import is_writable
from layerloom.storage.project_file import load_project, save_project
from layerloom.workflows.course import Lesson
from layerloom.workflows.overwriting import require_outside_runs
from layerloom.workflows.templates import load_template
from layerloom_gui import choosing
from layerloom_gui.opening import offer_recovery, offer_to_locate, unpacked
from layerloom_gui.preferences import remember_file
from layerloom_gui.state.autosave import Autosave
from layerloom_gui.state.data import DataState
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.training import Training
from layerloom_gui.widgets import ask, commit_typing, confirm, show_error


class Files(QObject):
    started_from_data = Signal()

    def __init__(
        self, window: QWidget, editor: Editor, data: DataState, training: Training
    ) -> None:
        super().__init__(window)
        self._window, self._editor, self._data, self._training = window, editor, data, training
        self._autosave = Autosave(editor, training)
        self._on_disk: bytes | None = None  # the project's file, as this window last knew it
        editor.opened.connect(self._note_file)

    @property
    def stem(self) -> Path:
        """The project's path without its suffix, or one that it could be saved at."""
        if path := self._editor.path:
            return choosing.writable_or_home(path.parent) / path.stem
        name = re.sub(r"\W+", "-", self._editor.project.title.lower()).strip("-")
        return choosing.writable_or_home(choosing.last_folder()) / (name or "network")

    def begin(self, path: Path | None) -> None:
        """What a new window does first. Work that a crash left comes before the given project."""
        if not self._recover() and path:
            self.open_path(path)

    def new(self) -> None:
        self._replace(Project())

    def open_template(self, name: str) -> None:
        self._replace(load_template(name))

    def open_lesson(self, lesson: Lesson) -> None:
        self._replace(lesson.project())

    def start_from(self, path: Path | None) -> None:
        def opened(project: Project) -> None:
            if self._replace(project):
                self.started_from_data.emit()

        if path:
            self._data.start_from(path, opened)

    def start_from_table(self) -> None:
        self.start_from(choosing.choose_table(self._window))

    def start_from_folder(self) -> None:
        self.start_from(choosing.choose_folder(self._window))

    def open(self) -> None:
        if path := choosing.choose_project(self._window):
            self.open_path(path)

    def open_path(self, path: Path) -> None:
        try:
            if path.suffix.lower() == ".zip":
                if (project := unpacked(self._window, path)) is None:
                    return
                path = project
                self._editor.said.emit(f"Unpacked into {path.parent}")
            load_project(path)  # A bad file is refused before any question about this project.
            if self.may_leave():
                # Read again: the answer may have been to save over this very file.
                self._editor.open(load_project(path), path.resolve())
                remember_file(path.resolve())
                offer_to_locate(self._window, self._editor.project, self._data)
        except (UserError, OSError) as error:
            show_error(self._window, explain(error))

    def open_run(self) -> None:
        """Any run, with the project that it trains, even while another process writes it."""
        if not (folder := choosing.choose_folder(self._window, "Choose the folder of a run")):
            return
        try:
            run = Run.open(folder.resolve())
            if self._replace(run.project()):
                self._training.show_run(run)
        except (UserError, OSError) as error:
            show_error(self._window, explain(error))

    def save(self) -> bool:
        if (path := self._editor.path) is None:
            return self.save_as()
        if not is_writable(path.parent):
            return self._save_elsewhere(f"{path.parent} is read-only.")
        if refusal := _refusal(path):
            return self._save_elsewhere(refusal)
        question = (
            f"{path.name} was changed by another window or program. Replace that version with "
            "this one? To keep both, cancel and use Save as."
        )
        is_ours = _content(path) in (None, self._on_disk)
        return (is_ours or confirm(self._window, question)) and self._save_to(path)

    def saved_path(self) -> Path | None:
        """For a command that reads the project's file, once that is up to date."""
        commit_typing()
        if self._editor.path is None:
            is_saved = self.save_as("Save the project first")
        else:
            is_saved = not self._editor.modified or self.save()
        return self._editor.path if is_saved else None

    def can_keep_runs(self) -> bool:
        """They lie beside the project, so one in a read-only folder is first saved elsewhere."""
        path = self._editor.path
        if path and (refusal := _refusal(path)):
            return self._save_elsewhere(refusal)
        if path is None or is_writable(runs_folder(path)):
            return True
        return self._save_elsewhere(f"Runs are kept in {runs_folder(path)}, which is read-only.")

    def save_as(self, title: str = "Save the project") -> bool:
        suggestion = self.stem.with_name(self.stem.name + SUFFIX)
        path = choosing.choose_destination(self._window, title, suggestion, choosing.PROJECTS)
        if path is None:
            return False
        path = (path if path.suffix == SUFFIX else path.with_name(path.name + SUFFIX)).resolve()
        if refusal := _refusal(path):
            show_error(self._window, refusal)
            return False
        if path != self._editor.path and path.exists():
            kept = " Its runs stay beside it." if trained_runs(runs_folder(path)) else ""
            if not confirm(self._window, f"{path.name} already exists. Replace it?{kept}"):
                return False
        return self._save_to(path)

    def may_leave(self) -> bool:
        commit_typing()
        if self._training.active:
            question = "Stop training? The run is kept, and can be resumed."
            if not confirm(
                self._window, question + (" The queue is emptied." if self._training.queued else "")
            ):
                return False
            self._training.stop_and_wait()
        if self._training.sweeping.sweep:
            if not confirm(self._window, "Stop the sweep? It is kept, and can go on later."):
                return False
            self._training.sweeping.stop_and_wait()
        has_runs = self._training.has_unsaved_runs
        if not (self._editor.modified or has_runs):
            self._autosave.discard()  # with any runs that failed before they had weights
            return True
        buttons = QMessageBox.StandardButton
        what = "and its trained weights" if has_runs else "with your changes"
        question = f"Save {self._editor.project.title} {what}?"
        answer = ask(self._window, question, buttons.Save | buttons.Discard | buttons.Cancel)
        if answer == buttons.Discard:
            self._autosave.discard()
        return answer == buttons.Discard or (answer == buttons.Save and self.save())

    def _recover(self) -> bool:
        if (found := offer_recovery(self._window)) is None:
            return False
        project, path, draft = found
        self._editor.open(project, path, draft)
        if path and path.exists() and path.stat().st_mtime > draft.folder.stat().st_mtime:
            self._on_disk = None  # It was saved from elsewhere since, so saving must ask.
        return True

    def _note_file(self) -> None:
        self._on_disk = _content(self._editor.path) if self._editor.path else None

    def _replace(self, project: Project) -> bool:
        if leaving := self.may_leave():
            self._editor.open(project, None)
        return leaving

    def _save_elsewhere(self, reason: str) -> bool:
        return confirm(self._window, f"{reason} Save the project elsewhere?") and self.save_as()

    def _save_to(self, path: Path) -> bool:
        commit_typing()
        try:
            save_project(self._editor.project, path)
        except (UserError, OSError) as error:
            show_error(self._window, f"Could not save. {explain(error)}")
            return False
        self._editor.mark_saved(path)
        self._note_file()
        remember_file(path)
        try:
            self._training.keep_runs()
        except (UserError, OSError) as error:
            show_error(
                self._window,
                f"The project was saved, but not all of its runs. {explain(error)} They are not "
                "lost: save again once that is put right, or use Save as.",
            )
            return False
        if not self._editor.draft.runs.exists():
            self._autosave.discard()
        self._editor.said.emit(f"Saved {path}")
        return True


def _refusal(path: Path) -> str:
    """Why no project may be saved there, such as that it is a run's own."""
    try:
        require_outside_runs(path)
    except UserError as error:
        return str(error)
    return ""


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None
