"""Make a project of a PyTorch class, an ONNX file or a pretrained network."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from layerloom.data.pretrained import CONFIGURATION, PRETRAINED
from layerloom.project.document import SUFFIX
from layerloom.project.user_code import classes_in
from layerloom_gui.choosing import choose_file, last_folder, typed_path
from layerloom_gui.dialogs.command import CommandDialog
from layerloom_gui.panels.fields import Combo
from layerloom_gui.panels.form import add_row
from layerloom_gui.widgets import button, holding, row

MODEL_SUFFIXES = (".py", ".onnx")
_MODELS = f"PyTorch or ONNX models, or text encoders (*.py *.onnx {CONFIGURATION})"
_WEIGHTS = "Weights (*.safetensors *.pt *.pth *.bin *.ckpt);;All files (*)"
# The command's messages name its options, which are fields here.
_FIELDS = {
    "With --partial,": "With “Leave empty Custom nodes” ticked,",
    "--input-shape once for each": "an input shape for each, with ; between them",
    "--input-shape 3,32,32": "3×32×32, under Input shape",
    "--input-shape": "Input shape",
}


def _is_model(file: Path) -> bool:
    return file.suffix.lower() in MODEL_SUFFIXES or file.name == CONFIGURATION


class ImportDialog(CommandDialog):
    imported = Signal(Path)
    writes_project = True

    def __init__(self, parent: QWidget, file: Path | None = None) -> None:
        super().__init__(parent, "Import")
        self.kind = Combo()
        pretrained = [(each.title, name) for name, each in PRETRAINED.items()]
        self.kind.offer([("A PyTorch class, an ONNX file or a text encoder", ""), *pretrained], "")
        add_row(self.form, "From", self.kind, "A model of your own, or a pretrained one.")
        self.file = QLineEdit(placeholderText=f"model.py, model.onnx or {CONFIGURATION}")
        self._file_row = self._add_file(
            "File", self.file, _MODELS, "The file that holds the model."
        )
        self.class_name = Combo()
        self.class_name.setEditable(True)
        add_row(self.form, "Class", self.class_name, "Arguments may follow: Net(10, hidden=32).")
        self.shape = QLineEdit(placeholderText="Such as 3×32×32; left empty, it is worked out")
        add_row(
            self.form, "Input shape", self.shape, "Of one sample. Put ; between several inputs."
        )
        self.weights = QLineEdit(placeholderText="Optional")
        help = "A safetensors file, or a class's saved state_dict."
        self._weights_row = self._add_file("Weights", self.weights, _WEIGHTS, help)
        self.partial = QCheckBox("Leave empty Custom nodes for what cannot be converted")
        self.form.addRow("", self.partial)
        self.add_destination(last_folder() / f"imported{SUFFIX}")
        self.kind.currentIndexChanged.connect(self._source_changed)
        self.file.textChanged.connect(self._source_changed)
        self.file.setText(str(file or ""))
        self._source_changed()

    def arguments(self, out: Path) -> list[str] | None:
        source = self.kind.currentData()
        if not (source or _is_model(typed_path(self.file.text()))):
            self.say(
                f"Choose the file to import: .py, .onnx or an encoder's {CONFIGURATION}.", "error"
            )
            return None
        source = source or str(typed_path(self.file.text()))
        if self.form.isRowVisible(self.class_name):
            source += f":{self.class_name.currentText()}"
        words = ["import", source, str(out)]
        words += (f"--input-shape={each}" for each in self.shape.text().split(";") if each.strip())
        if self.form.isRowVisible(self._weights_row) and self.weights.text().strip():
            words.append(f"--weights={typed_path(self.weights.text())}")
        return words + (["--partial"] if self.partial.isChecked() else [])

    def say(self, text: str, style: str = "", details: str = "") -> None:
        for option, field in _FIELDS.items():
            text, details = text.replace(option, field), details.replace(option, field)
        super().say(text, style, details)

    def succeeded(self, out: Path) -> None:
        self.imported.emit(out)

    def _add_file(self, title: str, line: QLineEdit, kinds: str, help: str) -> QWidget:
        def browse() -> None:
            if path := choose_file(self, title, kinds):
                line.setText(str(path))

        line.setAccessibleName(title)
        add_row(self.form, title, holder := holding(row(line, button("Choose…", browse))), help)
        return holder

    def _source_changed(self) -> None:
        pretrained, file = self.kind.currentData(), typed_path(self.file.text())
        is_python = not pretrained and file.suffix == ".py"
        takes_weights = bool(pretrained) and not PRETRAINED[pretrained].further_files
        self.form.setRowVisible(self._file_row, not pretrained)
        self.form.setRowVisible(self.partial, not pretrained)
        self.form.setRowVisible(self.class_name, is_python)
        self.form.setRowVisible(self._weights_row, takes_weights or is_python)
        self.class_name.clear()
        self.class_name.addItems(classes_in(file)[::-1] if is_python else [])
        if not self.destination.isModified() and (pretrained or _is_model(file)):
            beside = last_folder() / pretrained if pretrained else file
            self.destination.setText(str(beside.with_suffix(SUFFIX)))
        advice = ""
        if pretrained:
            which = "Without a file of weights, they" if takes_weights else "The weights"
            size = PRETRAINED[pretrained].megabytes
            advice = f"{which} are downloaded once from the Hugging Face Hub ({size} MB)."
        elif is_python:
            advice = "Importing runs the class, so do it only with a file that you trust."
        self.say(advice, "muted")
