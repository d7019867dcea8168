"""Packs the project, its data and a run into one zip."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from layerloom.project.user_code import UserCode
from layerloom.runs.folder import Run
from layerloom_gui.dialogs.command import CommandDialog


class PackDialog(CommandDialog):
    def __init__(self, parent: QWidget, project: Path, runs: list[Run]) -> None:
        super().__init__(parent, "Pack", [run for run in runs if not run.is_being_written])
        self._project = project
        self.model.insertItem(0, "None: only the project and its data", "")
        self.model.setCurrentIndex(0)
        self.add_destination(project.with_suffix(".zip"))
        self.say("The zip opens in Layerloom on any other computer.", "muted")

    def arguments(self, out: Path) -> list[str]:
        run = [f"--run={folder}"] if (folder := self.model.currentData()) else []
        return ["pack", str(self._project), f"--out={out}", "--force", *run]

    def python_to_run(self) -> list[UserCode]:
        return []  # It is only copied.
