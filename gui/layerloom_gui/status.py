"""The run's progress in the toolbar, and the counts and the device in the status bar."""

import math
import time
from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QProgressBar, QSizePolicy, QStatusBar, QWidget
from superqt import QElidingLabel

from layerloom.results.wording import describe_progress, headline, leading_scores
from layerloom.runs.folder import Report
from layerloom.runtime.base.errors import counted
from layerloom_gui.panels.loading import LoadProgress
from layerloom_gui.state.data import DataState
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.training import Training
from layerloom_gui.widgets import button, label, restyle, row, tooltip

_MESSAGE_MILLISECONDS = 8000
_BAR_STEPS = 1000
_PROGRESS_SECONDS = 0.8  # Each change lays the toolbar out afresh, in time taken from training.


class RunStatus(QWidget):
    def __init__(self, training: Training, resume: Callable[[], object]) -> None:
        super().__init__()
        self._training = training
        self.bar = QProgressBar(maximum=_BAR_STEPS, textVisible=False)
        self.bar.setAccessibleName("Training progress")
        self.bar.setFixedWidth(112)
        self.text = QElidingLabel()
        self.text.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.resume = button("Resume the run", resume)
        self.resume.hide()
        layout = row(self.bar, self.resume, self.text, spacing=12)
        layout.setContentsMargins(12, 0, 12, 0)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        training.changed.connect(self.refresh)
        self._next_refresh = 0.0
        training.ticked.connect(self._tick)

    def refresh(self) -> None:
        training, report = self._training, self._training.report
        self.bar.setVisible(training.active or training.is_followed)
        self.resume.setVisible(training.can_resume)
        self.bar.setUpdatesEnabled(False)  # or it would paint at once, apart from the views
        self.bar.setValue(round(_BAR_STEPS * self._share_done()))
        self.bar.setUpdatesEnabled(True)
        text = (f"{training.variant}: " if training.variant else "") + self._describe()
        text += f" · {counted(training.queued, 'run')} queued" if training.queued else ""
        self.text.setText(text)
        self.setToolTip(tooltip(training.error or (headline(report) if report else text)))
        restyle(self.text, "error" if training.error else "")

    def _tick(self) -> None:
        monitor, now = self._training.monitor, time.perf_counter()
        if now >= self._next_refresh or monitor.paused or not self._training.active:
            self._next_refresh = now + _PROGRESS_SECONDS if monitor.progress else now
            self.refresh()

    def _share_done(self) -> float:
        training = self._training
        if training.is_followed and training.project and training.report:
            first, last = training.report.first_epoch, training.project.recipe.epochs
            return max(0, (training.curves.epoch - first) / (last - first))
        progress = training.monitor.progress
        return progress.step / progress.steps if progress else 0

    def _describe(self) -> str:
        training = self._training
        monitor, report = training.monitor, training.report
        if training.is_followed and training.project and report:
            epoch = max(math.ceil(training.curves.epoch), report.first_epoch + 1)
            return f"Another process is in epoch {epoch} of {training.project.recipe.epochs}"
        if not training.active:
            stopped = "Stopped early. " if report and report.status == "stopped" else ""
            stopped += "On earlier data: " if training.is_outdated else ""
            return training.error or (stopped + _outcome(report) if report else "")
        if monitor.stopping:
            return "Stopping…"
        if monitor.progress is None:
            return "Preparing…"
        if monitor.paused:
            at = monitor.progress
            return f"Paused in epoch {at.epoch} of {at.epochs}, after {counted(at.step, 'step')}"
        return describe_progress(monitor.progress, monitor.fold)


def _outcome(report: Report) -> str:
    """Short enough for the toolbar."""
    return leading_scores(report)[0] if report.metrics else headline(report)


class StatusBar(QStatusBar):
    def __init__(self, editor: Editor, data: DataState, training: Training) -> None:
        super().__init__()
        self._editor, self._devices = editor, training.devices
        self.setSizeGripEnabled(False)
        self.counts = label(style="muted")
        self.counts.setContentsMargins(0, 0, 16, 0)
        self.device = QComboBox(placeholderText="Looking for devices…")
        self.device.setAccessibleName("Device")
        self.device.setToolTip("The device that the next run trains on")
        self.device.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.addPermanentWidget(LoadProgress(data))
        self.addPermanentWidget(self.counts)
        self.addPermanentWidget(self.device)
        editor.said.connect(lambda text: self.showMessage(text, _MESSAGE_MILLISECONDS))
        editor.changed.connect(self._show_counts)
        self._devices.found.connect(self._show_devices)
        training.changed.connect(lambda: self.device.setEnabled(not training.active))
        self.device.activated.connect(lambda: self._devices.choose(self.device.currentData()))

    def _show_counts(self) -> None:
        analysis = self._editor.analysis
        text = counted(analysis.parameters, "parameter")
        if analysis.errors:
            text = (
                counted(len(analysis.errors), "error") if self._editor.project.graph.nodes else ""
            )
        self.counts.setText(text)

    def _show_devices(self) -> None:
        devices = self._devices.descriptions
        self.device.addItem(f"Automatic: {next(iter(devices.values()))}", "auto")
        for name, description in devices.items():
            self.device.addItem(f"{description} ({name})" if ":" in name else description, name)
        self.device.setCurrentIndex(self.device.findData(self._devices.chosen))
