"""The project's data, loaded on a thread of its own whenever its settings change."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from PySide6.QtCore import QObject, Signal

from layerloom.data.dataset import Dataset, pinned
from layerloom.project.data_settings import DataSettings
from layerloom.project.document import Project
from layerloom.workflows.fitting import with_data
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.jobs import Jobs


class DataState(QObject):
    changed = Signal()
    refused = Signal(str)

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self._editor = editor
        self._thread = ThreadPoolExecutor(1, "layerloom-data")
        self._jobs = Jobs(self)
        self.settings: DataSettings | None = None
        self.dataset: Dataset | None = None
        self.error: str | None = None
        self.loading = False
        editor.changed.connect(self._follow_project)
        editor.opened.connect(self.reload)

    def change(self, settings: DataSettings) -> None:
        """The project changes, in one undo step, only if the data can be read this way."""

        def commit(dataset: Dataset) -> None:
            self.settings = pinned(settings, dataset)
            self._settle(dataset, None)
            project = with_data(self._editor.project, self.settings, dataset.schema)
            self._editor.apply("change data", project)

        self._start(self._thread.submit(_load, settings), commit, self._refuse)

    def make_project(self, make: Callable[[], Project], done: Callable[[Project], None]) -> None:
        def made(project: Project) -> None:
            self._resume()
            done(project)

        self._start(self._thread.submit(make), made, self._refuse)

    def reload(self) -> None:
        self.settings, self.dataset, self.error = self._editor.project.data, None, None
        if self.settings:
            job = self._thread.submit(_load, self.settings)
            self._start(job, self._loaded, lambda message: self._settle(None, message))
        else:
            self._jobs.forget()
            self._settle(None, None)

    def close(self) -> None:
        self._jobs.forget()
        self._thread.shutdown()

    def _follow_project(self) -> None:
        project = self._editor.project
        if project.data != self.settings:
            self.reload()
        elif self.dataset and self.dataset.schema != project.data_schema:
            self._editor.refresh(project.replace(data_schema=self.dataset.schema))

    def _start(
        self, job: Future[Any], done: Callable[[Any], None], failed: Callable[[str], None]
    ) -> None:
        self._jobs.forget()
        self._jobs.follow(job, done, failed)
        self.loading = True
        self.changed.emit()

    def _loaded(self, dataset: Dataset) -> None:
        self._settle(dataset, None)
        self._follow_project()

    def _refuse(self, message: str) -> None:
        self._resume()
        self.refused.emit(message)

    def _resume(self) -> None:
        if self.dataset or self.error:
            self._settle(self.dataset, self.error)
        else:
            self.reload()  # The other request had displaced the project's own load.

    def _settle(self, dataset: Dataset | None, error: str | None) -> None:
        self.dataset, self.error, self.loading = dataset, error, False
        self.changed.emit()


def _load(settings: DataSettings) -> Dataset:
    from layerloom.data.loading import load_dataset

    return load_dataset(settings)
