"""The run on show: starting it, steering it, and passing on what the worker publishes."""

import gc
import shutil
import uuid
from concurrent.futures import Future, wait
from pathlib import Path

import platformdirs
from PySide6.QtCore import QEventLoop, QObject, QSettings, QTimer, Signal
from PySide6.QtWidgets import QApplication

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
        self.devices: dict[str, str] = {}
        self._asked_for_devices = False
        editor.opened.connect(self._show_latest_run)

    @property
    def active(self) -> bool:
        return self._job is not None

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

    def start(self) -> None:
        self.find_devices()
        self._begin(self._editor.project)
        folder = next_run_folder(self._runs_folder())
        self._job = self._worker.train(self._editor.project, folder, self.device, self.monitor)
        self._jobs.follow(self._job, self._finished, self._failed)
        self._timer.start()
        self.changed.emit()

    def toggle_pause(self) -> None:
        (self.monitor.resume if self.monitor.paused else self.monitor.pause)()
        self.changed.emit()

    def stop(self) -> None:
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
        """Move the runs of a project that had no file to where it has now been saved."""
        if self._editor.path is None or self.active:
            return
        for run in reversed(trained_runs(self._scratch)):
            moved = run.moved_into(self._runs_folder())
            self.run = moved if run == self.run else self.run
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

    def _begin(self, project: Project | None) -> None:
        self._jobs.forget()
        watch, self.monitor = self.monitor.watch, Monitor()
        self.monitor.watch = watch
        self.project, self.run, self.report, self.error = project, None, None, None
        self.begun.emit()

    def _show_latest_run(self) -> None:
        self._scratch = _scratch_folder()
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
        try:
            self.keep_runs()
        except OSError as error:
            self.error = explain(error)
        if self.run and not self.error:
            # The watch may have changed since the trainer's last look.
            self._jobs.follow(self._worker.look(self.monitor), self._looked, self._failed)
        self.ticked.emit()
        self.changed.emit()


def _scratch_folder() -> Path:
    return platformdirs.user_data_path("Layerloom", False) / "unsaved" / uuid.uuid4().hex[:12]
