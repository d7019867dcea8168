"""What a file or a folder means when it is dropped on the window."""

from pathlib import Path

from PySide6.QtWidgets import QMessageBox

from layerloom.project.document import SUFFIX
from layerloom.workflows.fitting import file_origin
from layerloom_gui.dialogs.importing import MODEL_SUFFIXES
from layerloom_gui.widgets import ask, show_error
from layerloom_gui.workbench import Workbench


def take_dropped(window: Workbench, paths: list[Path]) -> None:
    path, *others = paths
    if others:
        show_error(window, "Drop one file, or the folder that holds them all.")
    elif path.suffix.lower() in (SUFFIX, ".zip"):
        window.files.open_path(path)
    elif path.suffix.lower() in MODEL_SUFFIXES:
        window.import_model(path)
    elif window.is_editing and window.editor.project.graph.nodes:
        _take_data(window, path)
    else:
        window.files.start_from(path)


def _take_data(window: Workbench, path: Path) -> None:
    buttons, panel = QMessageBox.StandardButton, window.workspace.data
    question = f"Use {path.name} for this network? No starts a new network that suits it."
    answer = ask(window, question, buttons.Yes | buttons.No | buttons.Cancel)
    if answer == buttons.Yes:
        window.workspace.bring_up(panel)
        window.editor.attempt(lambda: panel.use(file_origin(path)))
    elif answer == buttons.No:
        window.files.start_from(path)
