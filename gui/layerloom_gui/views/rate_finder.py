"""The learning-rate finder's dialog."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QDialog, QProgressBar, QWidget

from layerloom.figures.kinds import Chart
from layerloom.training.monitor import Monitor
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.jobs import Jobs
from layerloom_gui.state.training import Training
from layerloom_gui.views.card import Card
from layerloom_gui.widgets import STRETCH, button, column, label, row


class RateFinder(QDialog):
    def __init__(self, parent: QWidget, editor: Editor, training: Training) -> None:
        super().__init__(parent)
        self.setWindowTitle("Find a learning rate")
        self.resize(600, 440)
        self._training, self._rate = training, 0.0
        self._monitor, self._jobs = Monitor(), Jobs(self)
        self.card = Card("Learning-rate finder", "Trying ever higher rates on fresh weights…")
        self.use = button("Use this rate", self._use, "primary")
        self.use.setEnabled(False)
        advice = "A good rate lies where the loss falls steeply. Click the plot to choose another."
        self._bar = QProgressBar(maximum=0, textVisible=False)
        self._timer = QTimer(self, interval=200)
        self._timer.timeout.connect(self._show_progress)
        self._timer.start()
        buttons = row(self._bar, STRETCH, button("Close", self.reject), self.use)
        layout = column(self.card, label(advice, "muted", wrap=True), buttons, margin=16)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.card.pointed.connect(lambda rate, _: self._offer(float(f"{rate:.1g}")))
        self.finished.connect(self._abandon)
        search = training.worker.find_rate(editor.project, training.devices.chosen, self._monitor)
        self._jobs.follow(search, self._found, self._failed)

    def _show_progress(self) -> None:
        if progress := self._monitor.progress:
            self._bar.setMaximum(progress.steps)
            self._bar.setValue(progress.step)

    def _failed(self, message: str) -> None:
        self._bar.hide()
        self.card.show_message(message)

    def _found(self, found: tuple[float, Chart]) -> None:
        self._bar.hide()
        self.card.show_figure(found[1])
        self._offer(found[0])

    def _offer(self, rate: float) -> None:
        self._rate = rate
        self.use.setText(f"Use {rate:g}")
        self.use.setEnabled(True)

    def _use(self) -> None:
        self._training.set_rate(self._rate)
        self.accept()

    def _abandon(self) -> None:
        self._monitor.stop()
        self._jobs.forget()
        self.deleteLater()
