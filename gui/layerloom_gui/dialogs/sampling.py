"""Save many samples of a generative run."""

from pathlib import Path

from PySide6.QtWidgets import QSpinBox, QWidget

from layerloom.runs.folder import Run
from layerloom.runtime.model.sample_request import Request
from layerloom_gui.dialogs.command import CommandDialog
from layerloom_gui.panels.form import add_row


class SampleDialog(CommandDialog):
    def __init__(self, parent: QWidget, run: Run, request: Request, suggestion: Path) -> None:
        super().__init__(parent, "Save samples", [run])
        self._request = request
        self.count = QSpinBox(
            minimum=1, maximum=1_000_000, value=1000 if suggestion.suffix else 100
        )
        add_row(self.form, "Count", self.count, "Of rows, images or characters.")
        self.add_destination(suggestion)

    def arguments(self, out: Path) -> list[str] | None:
        request = self._request
        options = {
            "count": self.count.value(),
            "out": out,
            "seed": request.seed,
            "temperature": request.temperature,
            "prompt": request.prompt or None,
            "class": request.class_name,
        }
        words = [f"--{name}={value}" for name, value in options.items() if value is not None]
        return ["sample", self.model.currentData(), *words, *(["--walk"] if request.walks else [])]
