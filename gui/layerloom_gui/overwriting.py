"""Before the window writes where the user chose: the guard, and then the question."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from layerloom.runs.folder import all_runs
from layerloom.runtime.base.errors import UserError, explain
from layerloom.workflows.overwriting import Guard
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.jobs import while_painting
from layerloom_gui.widgets import confirm, show_error


def may_write(asker: QWidget, path: Path) -> bool:
    try:
        require_safe(asker, path)
    except (UserError, OSError) as error:
        show_error(asker, explain(error))
        return False
    return may_replace(asker, path)


def may_replace(asker: QWidget, path: Path) -> bool:
    return not path.is_file() or confirm(asker, f"{path} already exists. Replace it?")


def require_safe(asker: QWidget, path: Path, *, is_project: bool = False) -> None:
    """For the project of the window that `asker` belongs to, saved or not."""
    window = asker
    while parent := window.parentWidget():
        window = parent
    editor = window.findChild(Editor)
    assert editor
    unsaved = (run.folder for run in all_runs(editor.draft.runs))
    guard = Guard(editor.project, editor.path, *unsaved)
    while_painting(partial(guard.require_safe, path, is_project=is_project))
