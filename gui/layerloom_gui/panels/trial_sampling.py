"""The controls that ask a generative run for new data."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QSpinBox, QWidget

from layerloom.results.prompts import Sampling
from layerloom.runtime.model.sample_request import Request
from layerloom_gui.panels.fields import Combo
from layerloom_gui.panels.form import add_row, form_layout
from layerloom_gui.widgets import STRETCH, button, column

_WIDTH = 256


class SamplingControls(QWidget):
    changed = Signal()
    save_wanted = Signal()

    def __init__(self, sampling: Sampling) -> None:
        super().__init__()
        self.setFixedWidth(_WIDTH)
        self.offered = sampling
        self.seed = QSpinBox(maximum=2**31 - 1)
        self.temperature = QDoubleSpinBox(maximum=5, singleStep=0.1)
        for spin in (self.seed, self.temperature):
            spin.setKeyboardTracking(False)
        self.temperature.setValue(sampling.temperature)
        self.classes, self.walk = Combo(), QCheckBox("Walk between two codes")
        self.classes.offer([("as in training", None), *((n, n) for n in sampling.classes)], None)
        self.classes.setCurrentIndex(0)
        form = form_layout()
        rows: list[tuple[str, QWidget, str]] = [
            ("Seed", self.seed, "The same seed gives the same samples."),
            ("Temperature", self.temperature, "Lower is more typical, and higher more varied."),
        ]
        rows += [("Class", self.classes, "The class to make.")] if sampling.classes else []
        for name, control, hint in rows:
            add_row(form, name, control, hint)
        self.again = button("Draw again", lambda: self.seed.setValue(self.seed.value() + 1))
        self.save = button("Save samples…", self.save_wanted.emit)
        walk = [] if sampling.is_text else [self.walk]
        self.setLayout(column(form, *walk, self.again, self.save, STRETCH, spacing=6))
        for signal in (
            self.seed.valueChanged, self.temperature.valueChanged, self.classes.activated,
            self.walk.toggled,
        ):  # fmt: skip
            signal.connect(lambda _: self.changed.emit())

    def request(self, prompt: str = "") -> Request:
        seed, temperature = self.seed.value(), self.temperature.value()
        return Request(
            1, seed, temperature, prompt, self.classes.currentData(), self.walk.isChecked()
        )
