"""Packs the project, the files that it reads and a run into one zip, after showing which."""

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
        self.details.setFixedHeight(240)
        self.model.currentIndexChanged.connect(self._list)
        self._list()

    def arguments(self, out: Path) -> list[str]:
        return [*self._words(), f"--out={out}"]

    def python_to_run(self) -> list[UserCode]:
        return []  # It is only copied.

    def _words(self) -> list[str]:
        run = [f"--run={folder}"] if (folder := self.model.currentData()) else []
        return ["pack", str(self._project), *run]

    def _list(self) -> None:
        heading = "The zip will hold these files and no others, and opens on any computer."
        self.run(
            [*self._words(), "--list"],
            "Finding the files that the project reads…",
            lambda printed: self.say(heading, details=printed),
        )
