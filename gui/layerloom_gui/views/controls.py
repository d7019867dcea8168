"""Steering a run: its learning rate and speed, one batch at a time, and more epochs."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QToolButton, QWidget

from layerloom.workflows.fine_tuning import can_fine_tune, fine_tuning
from layerloom_gui.panels.fields import Combo
from layerloom_gui.panels.first_weights import lasting_folder
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.training import Training
from layerloom_gui.views.card import tool_button
from layerloom_gui.views.more_epochs import MoreEpochs
from layerloom_gui.views.rate_finder import RateFinder
from layerloom_gui.widgets import LineEdit, commit_typing, icon, label, row

_PACES = {"Full speed": None, "30 steps/s": 30.0, "5 steps/s": 5.0, "1 step/s": 1.0}


class Controls(QWidget):
    def __init__(self, parent: QWidget, editor: Editor, training: Training, views: QMenu) -> None:
        super().__init__(parent)
        self._editor, self._training = editor, training
        # Whether the network may be built. If it has to ask first, it calls its argument after.
        self.is_ready: Callable[[Callable[[], object]], bool] = lambda again: True
        self.can_keep_runs: Callable[[], bool] = lambda: True
        self.rate = LineEdit()
        self.rate.setFixedWidth(72)
        self.rate.setAccessibleName("Learning rate")
        self.rate.setToolTip(
            "<p>While training, this changes the run at once. A schedule goes on scaling it.</p>"
        )
        self.pace = Combo()
        self.pace.setMinimumContentsLength(9)
        self.pace.setAccessibleName("Speed")
        self.pace.setToolTip("Slow training down to watch it. The result is the same.")
        self.pace.offer(list(_PACES.items()), None)
        self.pace.setCurrentIndex(0)
        self.finder = _tool("Find", "magnify", "Try many rates, and suggest one", self.find_rate)
        self.stepper = _tool("Step", "debug-step-over", "Train on one batch, and pause", self.step)
        self.extender = _tool("More epochs", "plus", "Go on with the run on show", self.more_epochs)
        self.tuner = _tool(
            "Fine-tune",
            "tune-variant",
            "Go on from the run on show, and let its last pretrained layers learn too",
            self.fine_tune,
        )
        self.views = _tool(
            "Views",
            "view-grid-plus-outline",
            "Open or close live views",
            lambda: views.popup(self.views.mapToGlobal(self.views.rect().bottomLeft())),
        )
        name = label("Learning rate", "muted")
        parts = (
            name,
            self.rate,
            self.finder,
            self.pace,
            self.stepper,
            self.extender,
            self.tuner,
            self.views,
        )
        for part in parts:
            part.setFixedHeight(24)
        layout = row(*parts, spacing=6)
        layout.setContentsMargins(0, 3, 8, 3)
        self.setLayout(layout)
        self.rate.editingFinished.connect(self._commit_rate)
        self.pace.activated.connect(lambda: training.set_pace(self.pace.currentData()))
        editor.changed.connect(self._refresh)
        training.changed.connect(self._refresh)

    @property
    def can_start(self) -> bool:
        editor = self._editor
        return bool(editor.project.data) and not (editor.analysis.errors or self._training.active)

    @property
    def can_step(self) -> bool:
        return self.can_start or (self._training.active and not self._training.monitor.stopping)

    @property
    def can_fine_tune(self) -> bool:
        return self._training.can_extend and self.can_start and can_fine_tune(self._editor.project)

    def step(self) -> None:
        """With no run going, this starts one that waits before its first batch."""
        commit_typing()
        if self._training.active:
            self._training.step()
        elif self.is_ready(self.step) and self.can_keep_runs():
            self._training.start(paused=True)

    def more_epochs(self) -> None:
        if self.can_keep_runs():
            MoreEpochs(self, self._training).open()

    def fine_tune(self) -> None:
        editor, training = self._editor, self._training

        def unfreeze() -> None:
            assert training.run
            editor.apply(
                "fine-tune", fine_tuning(editor.project, lasting_folder(editor, training.run))
            )

        if training.run and self.can_keep_runs() and editor.attempt(unfreeze):
            training.start()

    def find_rate(self) -> None:
        commit_typing()
        if self.is_ready(self.find_rate):
            RateFinder(self, self._editor, self._training).open()

    def _commit_rate(self) -> None:
        if not self.rate.isModified():
            return
        self.rate.setModified(False)
        typed = self.rate.text().strip().replace(",", ".")
        self._editor.attempt(lambda: self._training.set_rate(typed))
        self._refresh()

    def _refresh(self) -> None:
        if not self.rate.isModified():
            self.rate.setText(f"{self._training.learning_rate:g}")
        self.finder.setEnabled(self.can_start)
        self.stepper.setEnabled(self.can_step)
        self.extender.setEnabled(self._training.can_extend)
        self.tuner.setVisible(self.can_fine_tune)


def _tool(text: str, picture: str, hint: str, action: Callable[[], object]) -> QToolButton:
    tool = tool_button(text, hint, action)
    tool.setIcon(icon(picture))
    tool.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return tool
