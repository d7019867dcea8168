"""Export a run, or the untrained network on the canvas."""

from pathlib import Path

from PySide6.QtCore import QTemporaryDir
from PySide6.QtWidgets import QCheckBox, QSpinBox, QWidget

from layerloom.exchange.formats import OPSETS, USUAL_OPSET, Format
from layerloom.project.document import SUFFIX, Project
from layerloom.project.user_code import UserCode
from layerloom.runs.folder import Run
from layerloom.storage.project_file import save_project
from layerloom.workflows.custom_nodes import python_of
from layerloom_gui.dialogs.command import CommandDialog
from layerloom_gui.panels.fields import Combo
from layerloom_gui.panels.form import add_row
from layerloom_gui.widgets import STRETCH, holding, label, row


class ExportDialog(CommandDialog):
    def __init__(self, parent: QWidget, project: Project, runs: list[Run], stem: Path) -> None:
        super().__init__(parent, "Export", runs)
        self._project, self._scratch = project, QTemporaryDir()
        state = "with its first weights" if project.start_from else "untrained"
        self.model.addItem(f"The network on the canvas, {state}", "")
        self.format = Combo()
        self.format.offer([(each.label, each.value) for each in Format], "python")
        self._description = label(style="muted")
        add_row(self.form, "Format", self.format, "Each export is checked against the network.")
        self.form.addRow("", self._description)
        self.opset = Combo()
        self.opset.offer([(str(each), each) for each in OPSETS], USUAL_OPSET)
        add_row(self.form, "Opset", self.opset, "The version of ONNX's operators to use.")
        self.int8 = QCheckBox("8-bit whole numbers (int8), for a smaller file")
        help = "Calibrated on training samples. Size, speed and score are shown beside float32's."
        add_row(self.form, "Weights", self.int8, help)
        self.fixed = QCheckBox("Fixed, for a batch of")
        self.batch = QSpinBox(minimum=1, maximum=4096)
        self.batch.setEnabled(False)
        self.batch.setAccessibleName("Batch size")
        self.fixed.toggled.connect(self.batch.setEnabled)
        self._shapes = holding(row(self.fixed, self.batch, STRETCH))
        help = (
            "Otherwise the batch size, the length of a sequence and the size of a graph may vary."
        )
        add_row(self.form, "Shapes", self._shapes, help)
        self.samples = QCheckBox("Show samples of the data, with their names and values")
        help = "Adds the worst mistakes and the plots of single samples. Any reader can see them."
        add_row(self.form, "Samples", self.samples, help)
        self.add_destination(stem.with_name(f"{stem.name}-model"))
        self.format.currentIndexChanged.connect(self._format_chosen)
        self._format_chosen()

    def arguments(self, out: Path) -> list[str] | None:
        source = self.model.currentData()
        if not source and self.format.currentData() == Format.REPORT:
            self.say("A report is about a run, so train the network first.", "error")
            return None
        if not source:
            source = self._scratch.filePath(f"canvas{SUFFIX}")
            save_project(self._project, Path(source))
        words = ["export", source, f"--format={self.format.currentData()}", f"--out={out}"]
        if self.form.isRowVisible(self.opset):
            words.append(f"--opset={self.opset.currentData()}")
        if self.form.isRowVisible(self.int8) and self.int8.isChecked():
            words.append("--int8")
        if self.form.isRowVisible(self._shapes) and self.fixed.isChecked():
            words.append(f"--fixed-batch={self.batch.value()}")
        if self.form.isRowVisible(self.samples) and self.samples.isChecked():
            words.append("--samples")
        return words

    def python_to_run(self) -> list[UserCode]:
        return super().python_to_run() if self.model.currentData() else python_of(self._project)

    def _format_chosen(self) -> None:
        chosen, text = Format(self.format.currentData()), self.destination.text()
        for each in Format:
            text = text.removesuffix(each.suffix)
        self.destination.setText(text + chosen.suffix)
        self._description.setText(chosen.description)
        self.form.setRowVisible(self.opset, chosen is Format.ONNX)
        self.form.setRowVisible(self.int8, chosen is Format.ONNX)
        self.form.setRowVisible(self._shapes, chosen.is_traced)
        self.form.setRowVisible(self.samples, chosen is Format.REPORT)
