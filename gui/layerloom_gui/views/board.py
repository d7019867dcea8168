"""The live views side by side. It tells the trainer what is on screen, and hands readings out."""

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QWidget

from layerloom.analysis.analyse import analyse
from layerloom.project.graph import NOTE
from layerloom.training.monitor import Reading, Unavailable, Watch
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.training import Training
from layerloom_gui.views.curves import LossView, MetricView
from layerloom_gui.views.feature_maps import FeatureMapView
from layerloom_gui.views.gradients import GradientView
from layerloom_gui.views.reconstructions import ReconstructionView
from layerloom_gui.widgets import row


class Board(QWidget):
    def __init__(self, editor: Editor, training: Training) -> None:
        super().__init__()
        self._editor, self._training = editor, training
        self._sample = 0
        self._run_reconstructs = False
        self._shown: dict[str, Reading] = {}
        self.loss, self.score, self.gradients = LossView(), MetricView(), GradientView()
        self.feature_maps, self.reconstructions = FeatureMapView(), ReconstructionView()
        self.views = (
            self.loss,
            self.score,
            self.gradients,
            self.feature_maps,
            self.reconstructions,
        )
        self.setLayout(row(*self.views, margin=8))
        self.feature_maps.sample_stepped.connect(self._step_sample)
        editor.selection_changed.connect(self._watch)
        editor.changed.connect(self._choose_views)
        training.begun.connect(self._begin)
        training.ticked.connect(self._refresh)

    def showEvent(self, event: QEvent) -> None:
        self._watch()

    def hideEvent(self, event: QEvent) -> None:
        self._watch()

    def _begin(self) -> None:
        self._shown = {}
        project = self._training.project
        self._run_reconstructs = bool(project and analyse(project).reconstructs)
        for view in self.views:
            if not self._training.compared:
                view.clear()
            view.begin(project, self._training.variant)
        self._choose_views()

    def _choose_views(self) -> None:
        has_run = self._training.project is not None
        wanted = self._run_reconstructs if has_run else self._editor.analysis.reconstructs
        self.reconstructions.setVisible(wanted)
        self._watch()

    def _step_sample(self, step: int) -> None:
        self._sample += step
        self._watch()

    def _watch(self) -> None:
        probes = frozenset(view.probe for view in self.views if view.probe and view.isVisible())
        node = self._editor.selected_node
        self._training.watch(
            Watch(probes, node.id if node and node.type != NOTE else None, self._sample)
        )

    def _refresh(self) -> None:
        monitor = self._training.monitor
        records, readings = monitor.take_records(), monitor.readings
        for view in self.views:
            view.add_records(records)
            reading = readings.get(view.probe or "")
            if reading is None or reading is self._shown.get(view.probe or ""):
                continue
            if isinstance(reading, Unavailable):
                view.show_message(reading.reason)
            else:
                view.show_reading(reading)
        self._shown = readings
