"""Export a run, or the untrained network on the canvas."""

from pathlib import Path

from PySide6.QtCore import QTemporaryDir
from PySide6.QtWidgets import QWidget

from layerloom.exchange.formats import Format
from layerloom.project.document import SUFFIX, Project, save_project
from layerloom.runs.folder import Run
from layerloom_gui.dialogs.command import CommandDialog
from layerloom_gui.panels.fields import Combo
from layerloom_gui.panels.form import add_row
from layerloom_gui.widgets import label

_TITLES = {Format.PYTHON: "Python", Format.ONNX: "ONNX", Format.SAFETENSORS: "safetensors"}


class ExportDialog(CommandDialog):
    def __init__(self, parent: QWidget, project: Project, runs: list[Run], stem: Path) -> None:
        super().__init__(parent, "Export", runs)
        self._project, self._scratch = project, QTemporaryDir()
        self.model.addItem("The network on the canvas, untrained", "")
        self.format = Combo()
        self.format.offer([(title, each.value) for each, title in _TITLES.items()], "python")
        self._description = label(Format.PYTHON.description, "muted")
        add_row(self.form, "Format", self.format, "Each export is checked against the network.")
        self.form.addRow("", self._description)
        self.add_destination(stem.with_name(f"{stem.name}-model"))
        self.format.currentIndexChanged.connect(self._format_chosen)

    def arguments(self, out: Path) -> list[str]:
        source = self.model.currentData()
        if not source:
            source = self._scratch.filePath(f"canvas{SUFFIX}")
            save_project(self._project, Path(source))
        return [
            "export",
            source,
            "--format",
            self.format.currentData(),
            "--out",
            str(out),
            "--force",
        ]

    def _format_chosen(self) -> None:
        chosen, text = Format(self.format.currentData()), self.destination.text()
        for each in Format:
            text = text.removesuffix(each.suffix)
        self.destination.setText(text + chosen.suffix)
        self._description.setText(chosen.description)
