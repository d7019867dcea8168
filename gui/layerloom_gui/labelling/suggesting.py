"""Suggestions, worked out on other threads: the features once, and the rest after each label."""

from concurrent.futures import ThreadPoolExecutor

from PySide6.QtCore import QObject, Signal

from layerloom.runtime.base.progress import reporting_to
from layerloom.runtime.model.source import Array
from layerloom.workflows.labelling.labels import Labelling
from layerloom.workflows.labelling.suggestions import suggest
from layerloom.workflows.worker import Worker
from layerloom_gui.state.data import Load
from layerloom_gui.state.jobs import Jobs


class Suggesting(QObject):
    suggested = Signal(object)  # Suggestions, or None while fewer than two classes have a label
    failed = Signal(str)

    def __init__(self, parent: QObject, work: Labelling, worker: Worker) -> None:
        super().__init__(parent)
        self._work, self._worker = work, worker
        self._thread = ThreadPoolExecutor(1, "layerloom-suggestions")
        self._jobs = Jobs(self)
        self.features: Array | None = None
        self.load: Load | None = None  # while the features are being worked out

    def begin(self) -> None:
        load = self.load = Load("Waiting to look at the images")
        settings, dataset = self._work.settings, self._work.dataset

        def job() -> Array:
            from layerloom.workflows.labelling.features import frozen_features

            with reporting_to(load.hear):
                return frozen_features(settings, dataset)

        self._jobs.follow(self._worker.submit(job), self._take_features, self._fail)

    def refresh(self) -> None:
        if self.features is not None:
            self._jobs.forget()
            job = self._thread.submit(suggest, self.features, self._work.taught)
            self._jobs.follow(job, self.suggested.emit, self._fail)

    def cancel(self) -> None:
        if self.load:
            self.load.is_cancelled, self.load = True, None
        self._jobs.forget()

    def close(self) -> None:
        self.cancel()
        self._thread.shutdown()

    def _take_features(self, features: Array) -> None:
        self.features, self.load = features, None
        self.refresh()

    def _fail(self, message: str) -> None:
        self.load = None
        self.failed.emit(message)
