"""The run on show: starting it, steering it, and passing on what the worker publishes."""

import gc
import shutil
import uuid
from concurrent.futures import Future, wait
from pathlib import Path

import platformdirs
from PySide6.QtCore import QEventLoop, QObject, QSettings, QTimer, Signal
from PySide6.QtWidgets import QApplication

from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.runs.folder import Report, Run, next_run_folder, runs_folder, trained_runs
from layerloom.runtime.errors import UserError, explain
from layerloom.training.monitor import Monitor, Watch
from layerloom.workflows.worker import Worker
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.jobs import Jobs

# Painting takes time from training, so views refresh only a few times a second.
_REFRESH_MILLISECONDS = 200


class Training(QObject):
    begun = Signal()  # another run, or none, is now on show
    changed = Signal()
    ticked = Signal()
    devices_found = Signal()

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self._editor = editor
        self._worker = Worker()
        self._jobs, self._device_jobs = Jobs(self), Jobs(self)
        self._job: Future[Run] | None = None
        self._scratch = _scratch_folder()
        self._timer = QTimer(self, interval=_REFRESH_MILLISECONDS)
        self._timer.timeout.connect(self.ticked)
        self.monitor = Monitor()
        self.project: Project | None = None  # as it was when the run on show began
        self.run: Run | None = None
        self.report: Report | None = None
        self.error: str | None = None
        self.variant = ""  # the name of the run on show, if it is one of several
        self.compared: dict[str, Report | None] = {}  # the outcome of each variant so far
        self._waiting: list[tuple[str, Project]] = []
        self.devices: dict[str, str] = {}
        self._asked_for_devices = False
        editor.opened.connect(self._show_latest_run)

    @property
    def active(self) -> bool:
        return self._job is not None

    @property
    def is_outdated(self) -> bool:
        """Whether the run on show was trained on other data than the project now has."""
        return self.project is not None and self.project.data != self._editor.project.data

    @property
    def device(self) -> str:
        """The user's choice, which belongs to this machine and not to the project."""
        chosen = str(QSettings().value("device", "auto"))
        return chosen if chosen in self.devices or not self.devices else "auto"

    @property
    def has_unsaved_runs(self) -> bool:
        return bool(trained_runs(self._scratch))

    def choose_device(self, name: str) -> None:
        QSettings().setValue("device", name)

    def runs(self) -> list[Run]:
        return trained_runs(self._runs_folder())

    def find_devices(self) -> None:
        """This also loads torch, so it is worth doing before anyone waits for it."""
        if self._asked_for_devices:
            return
        self._asked_for_devices = True

        def found(devices: dict[str, str]) -> None:
            gc.freeze()  # Walking torch's objects would stall every later collection.
            self.devices = devices
            self.devices_found.emit()

        self._device_jobs.follow(self._worker.devices(), found, self._failed)

    def start(self, *, variants: bool = False) -> None:
        """Train the project, or each of its variants in turn."""
        self.find_devices()
        project = self._editor.project
        self.compared = {}
        names = [each.name for each in project.variants if variants]
        self._waiting = [(name, edits.as_variant(project, name)) for name in names] or [
            ("", project)
        ]
        self._start_next()

    def toggle_pause(self) -> None:
        (self.monitor.resume if self.monitor.paused else self.monitor.pause)()
        self.changed.emit()

    def forget_error(self) -> None:
        if self.error and not self.active:
            self.error = None
            self.changed.emit()

    def stop(self) -> None:
        self._waiting = []
        self.monitor.stop()
        self.changed.emit()

    def stop_and_wait(self) -> None:
        self.stop()
        while self._job:
            wait([self._job], 0.02)
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
            self._jobs.poll()

    def watch(self, watch: Watch) -> None:
        if watch != self.monitor.watch:
            self.monitor.watch = watch
            if self.run and not self.active:
                self._jobs.follow(self._worker.look(self.monitor), self._looked, self._failed)

    def keep_runs(self) -> None:
        """Bring the run on show, and any that had no home, to where the project is now saved."""
        if self._editor.path is None or self.active:
            return
        folder, runs = self._runs_folder(), trained_runs(self._scratch)[::-1]
        if self.run and self.run not in runs and self.run.folder.parent != folder:
            runs.append(self.run)
        for run in runs:
            copy = run.copied_into(folder)
            self.run = copy if run == self.run else self.run
        self.discard_unsaved_runs()
        self.changed.emit()

    def discard_unsaved_runs(self) -> None:
        shutil.rmtree(self._scratch, ignore_errors=True)

    def close(self) -> None:
        self.stop_and_wait()
        self._jobs.forget()
        self._device_jobs.forget()
        self._worker.close()

    def _runs_folder(self) -> Path:
        return runs_folder(self._editor.path) if self._editor.path else self._scratch

    def _start_next(self) -> None:
        variant, project = self._waiting.pop(0)
        self._begin(project, variant)
        folder = next_run_folder(self._runs_folder())
        self._job = self._worker.train(project, folder, self.device, self.monitor)
        self._jobs.follow(self._job, self._finished, self._failed)
        self._timer.start()
        self.changed.emit()

    def _begin(self, project: Project | None, variant: str = "") -> None:
        self.variant = variant
        self._jobs.forget()
        watch, self.monitor = self.monitor.watch, Monitor()
        self.monitor.watch = watch
        self.project, self.run, self.report, self.error = project, None, None, None
        self.begun.emit()

    def _show_latest_run(self) -> None:
        self._scratch, self.compared = _scratch_folder(), {}
        self._begin(None)
        for run in self.runs()[:1]:
            try:
                project, report, history = run.project(), run.report(), run.history()
            except (UserError, OSError) as error:
                self.error = explain(error)
                break
            self._begin(project)
            self.run, self.report = run, report
            self.monitor.records.extend(history)
            self._jobs.follow(self._worker.reopen(run, self.monitor), self._looked, self._failed)
        self.ticked.emit()
        self.changed.emit()

    def _looked(self, _: None) -> None:
        self.ticked.emit()

    def _finished(self, run: Run) -> None:
        self.run, self.report = run, run.report()
        self._end()

    def _failed(self, message: str) -> None:
        self.error = message
        self._end()

    def _end(self) -> None:
        self._job = None
        self._timer.stop()
        if self.variant:
            self.compared[self.variant] = self.report
        if self._waiting:
            self.ticked.emit()
            self._start_next()
            return
        try:
            self.keep_runs()
        except (UserError, OSError) as error:
            self.error = explain(error)
        if self.run and not self.error:
            # The watch may have changed since the trainer's last look.
            self._jobs.follow(self._worker.look(self.monitor), self._looked, self._failed)
        self.ticked.emit()
        self.changed.emit()


def _scratch_folder() -> Path:
    return platformdirs.user_data_path("Layerloom", False) / "unsaved" / uuid.uuid4().hex[:12]
