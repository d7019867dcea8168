"""Which step of a Loop the live views and the thumbnails show, while the user is inside one."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSlider, QWidget

from layerloom.layers.blocks import LoopUse
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.training import Training
from layerloom_gui.widgets import label, row


class LoopStep(QWidget):
    def __init__(self, editor: Editor, training: Training) -> None:
        super().__init__()
        self._editor, self._training = editor, training
        self.slider, self._number = QSlider(Qt.Orientation.Horizontal), label()
        self.slider.setAccessibleName("Step of the Loop")
        self.slider.setToolTip("For the thumbnails, and the views of the selected node.")
        self.slider.setPageStep(1)
        self._number.setMinimumWidth(80)
        layout = row(label("Watch the Loop at step", "muted"), self.slider, self._number)
        layout.setContentsMargins(12, 6, 8, 0)
        self.setLayout(layout)
        self.slider.valueChanged.connect(self._choose)
        editor.changed.connect(self._follow)
        editor.place_changed.connect(self._follow)
        self.hide()

    def _follow(self) -> None:
        count = self._steps()
        self.setVisible(bool(count))
        if count != self.slider.maximum():
            self.slider.setRange(min(1, count), count)
            self.slider.setValue(count)
            self._choose(count)

    def _steps(self) -> int:
        """Of the innermost Loop around what is on show, or 0."""
        analysis, count = self._editor.analysis, 0
        for node_id in self._editor.entered:
            if (step := analysis.steps.get(node_id)) is None:
                return 0
            count = step.plan.passes if isinstance(step.layer, LoopUse) else count
            analysis = step.repeats[0]
        return count

    def _choose(self, number: int) -> None:
        count = self.slider.maximum()
        self._number.setText(f"{number:,} of {count:,}")
        self._training.watch(loop_step=number - 1 if number < count else None)
