"""Asks how to go on with the run on show."""

from PySide6.QtWidgets import QDialog, QLineEdit, QSpinBox, QWidget

from layerloom.runtime.base.errors import UserError
from layerloom_gui.panels.form import add_row, form_layout
from layerloom_gui.state.training import Training
from layerloom_gui.widgets import STRETCH, button, column, label, row


class MoreEpochs(QDialog):
    def __init__(self, parent: QWidget, training: Training) -> None:
        super().__init__(parent)
        self.setWindowTitle("More epochs")
        self.setMinimumWidth(400)
        self._training = training
        run, project, report = training.run, training.project, training.report
        assert run and project and report
        self.epochs = QSpinBox(minimum=1, maximum=100_000, value=project.recipe.epochs)
        self.rate = QLineEdit(f"{report.last_rate or project.recipe.learning_rate:g}")
        self.complaint = label(style="error", wrap=True)
        form = form_layout()
        add_row(form, "Epochs", self.epochs, "How many more.")
        add_row(form, "Learning rate", self.rate, "The schedule starts again for these epochs.")
        about = (
            f"This goes on from the last weights of {run.folder.name}, with its network and data, "
            "and is kept as a new run."
        )
        start = button("Train on", self._start, "primary")
        start.setDefault(True)
        buttons = row(STRETCH, button("Cancel", self.reject), start)
        self.setLayout(
            column(label(about, "muted", wrap=True), form, self.complaint, buttons, margin=16)
        )
        self.finished.connect(self.deleteLater)

    def _start(self) -> None:
        try:
            self._training.extend(self.epochs.value(), self.rate.text().strip().replace(",", "."))
        except UserError as error:
            self.complaint.setText(f"It cannot go on: {error}")
        else:
            self.accept()
