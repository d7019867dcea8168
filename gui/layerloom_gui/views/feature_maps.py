"""What the selected node gives for one sample."""

import numpy as np
from PySide6.QtCore import QSize, Signal
from PySide6.QtWidgets import QToolButton

from layerloom.project.schema import format_shape
from layerloom.training.monitor import FeatureMaps, Reading
from layerloom_gui.views.mosaic import MosaicView, coloured
from layerloom_gui.widgets import icon


class FeatureMapView(MosaicView):
    title = "Feature maps"
    hint = "While training, select a node to see what it gives."
    probe = "feature_maps"

    sample_stepped = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.steppers = [self._stepper("left", "Previous", -1), self._stepper("right", "Next", 1)]

    def show_message(self, text: str) -> None:
        super().show_message(text)
        self.heading.setText(self.title)
        for stepper in self.steppers:
            stepper.hide()

    def show_reading(self, reading: Reading) -> None:
        assert isinstance(reading, FeatureMaps)
        maps, is_flat = reading.maps, len(reading.shape) == 1
        # Each map has its own scale, or the strongest would hide the rest.
        low, span = maps.min(axis=(1, 2), keepdims=True), np.ptp(maps, axis=(1, 2), keepdims=True)
        tiles = coloured((maps - low) / np.where(span > 0, span, 1))
        shown = maps.shape[2] if is_flat else maps.shape[0 if reading.shape[2:] else 1]
        part = f"first {shown} of " if shown < reading.shape[0] else ""
        size = f"{part}{format_shape(reading.shape)}"
        subject = (
            f"{size} units × {reading.sample_name}"
            if is_flat
            else f"{size} · {reading.sample_name}"
        )
        self.heading.setText(f"{'Activations' if is_flat else self.title} of {reading.node_name}")
        self.show_tiles(tiles, subject, stretch=len(reading.shape) < 3)
        for stepper in self.steppers:
            stepper.setVisible(not is_flat)

    def _stepper(self, way: str, word: str, step: int) -> QToolButton:
        stepper = QToolButton()
        stepper.setIcon(icon(f"chevron-{way}"))
        stepper.setFixedSize(QSize(22, 16))
        stepper.setStyleSheet("padding: 0;")
        stepper.setToolTip(f"{word} sample")
        stepper.setAccessibleName(f"{word} sample")
        stepper.clicked.connect(lambda: self.sample_stepped.emit(step))
        self.header.addWidget(stepper)
        stepper.hide()
        return stepper
