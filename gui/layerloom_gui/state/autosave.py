"""Keeps a copy of unsaved work, which the next window offers if this one never closes."""

from PySide6.QtCore import QObject, QTimer

from layerloom.runtime.base.errors import explain
from layerloom.storage.drafts import Draft
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.training import Training

_DELAY_MILLISECONDS = 2000


class Autosave(QObject):
    def __init__(self, editor: Editor, training: Training) -> None:
        super().__init__(editor)
        self._editor, self._training = editor, training
        self._written: object = None
        self._timer = QTimer(self, singleShot=True, interval=_DELAY_MILLISECONDS)
        self._timer.timeout.connect(self._write)
        editor.changed.connect(self._soon)
        training.changed.connect(self._soon)

    def discard(self) -> None:
        """The user has saved this work, or let it go."""
        self._timer.stop()
        self._draft.discard()
        self._written = None

    @property
    def _draft(self) -> Draft:
        return self._editor.draft

    def _soon(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def _write(self) -> None:
        editor = self._editor
        has_runs = self._draft.runs.exists() or (self._training.active and not editor.path)
        if not (editor.modified or has_runs):
            self.discard()
        elif (work := (self._draft, editor.project, editor.path)) != self._written:
            try:
                self._draft.write(editor.project, editor.path)
                self._written = work
            except OSError as error:
                editor.said.emit(f"Could not autosave. {explain(error)}")
