"""What may stand between a user and their project: a crash, a zip, or data that has moved."""

import itertools
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMessageBox, QWidget

from layerloom.project.document import Project
from layerloom.runs.relocating import lost_data
from layerloom.runtime.base.errors import UserError, explain
from layerloom.runtime.base.files import is_writable
from layerloom.storage.drafts import Draft
from layerloom.workflows.fitting import file_origin
from layerloom_gui import choosing
from layerloom_gui.state.data import DataState
from layerloom_gui.state.jobs import while_painting
from layerloom_gui.widgets import ask, confirm


def offer_recovery(window: QWidget) -> tuple[Project, Path | None, Draft] | None:
    """Unsaved work that a crash left, and its file, if the user wants it."""
    if (draft := Draft.abandoned()) is None:
        return None
    try:
        project, path = draft.read()
    except (UserError, OSError) as error:
        is_unwanted = confirm(window, f"Unsaved work cannot be read. {explain(error)} Delete it?")
    else:
        buttons = QMessageBox.StandardButton
        question = (
            f"Layerloom ended without saving {path.name if path else project.title}. Open what was "
            "recovered? If you cancel, it is offered again next time."
        )
        answer = ask(window, question, buttons.Open | buttons.Discard | buttons.Cancel)
        if answer == buttons.Open:
            return project, path, draft
        is_unwanted = answer == buttons.Discard
    (draft.discard if is_unwanted else draft.release)()
    return None


def offer_to_locate(window: QWidget, project: Project, data: DataState) -> None:
    old = lost_data(project)
    if project.data and old and confirm(window, f"The data is no longer at {old}. Locate it?"):
        choose = choosing.choose_file if old.suffix else choosing.choose_folder
        if new := choose(window, f"Locate {old.name}"):
            data.change(project.data.replace(origin=file_origin(new)))


def unpacked(window: QWidget, archive: Path) -> Path | None:
    """Into a new folder beside it."""
    from layerloom.workflows.packing import unpack

    home: Path | None = archive.parent
    if not is_writable(archive.parent):
        home = choosing.choose_folder(window, "The zip's folder is read-only. Unpack it where?")
    if home is None:
        return None
    folders = (home / (archive.stem + (f" {n}" if n > 1 else "")) for n in itertools.count(1))
    folder = next(each for each in folders if not each.exists())
    return while_painting(partial(unpack, archive, folder))
