"""The run on show: starting it, steering it, and passing on what the worker publishes."""

import gc
import shutil
import uuid
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import platformdirs
from PySide6.QtCore import QEventLoop, QObject, QSettings, Qt, QTimer, Signal
from PySide6.QtWidgets import QApplication

from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.runs.curves import Curves
from layerloom.runs.findings import Finding
from layerloom.runs.folder import Report, Run, all_runs, next_run_folder, runs_folder, trained_runs
from layerloom.runtime.errors import UserError, explain
from layerloom.training.catalogue import OVERVIEW
from layerloom.training.monitor import Monitor
from layerloom.workflows.worker import Worker
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.jobs import Jobs

if TYPE_CHECKING:
    from layerloom.results.assessment import Assessment

Result = TypeVar("Result")

# Painting takes time from training, so views refresh only a few times a second, unless it waits.
_REFRESH_MILLISECONDS, _HELD_MILLISECONDS = 220, 50


class Training(QObject):
    begun = Signal()  # another run, or none, is now on show
    changed = Signal()
    ticked = Signal()
    devices_found = Signal()
    sample_wanted = Signal(int)  # in the live views

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self._editor = editor
        self.worker = Worker()
        self._reader = ThreadPoolExecutor(1, "layerloom-history")
        self._is_open = True
        # The first are about the run on show, and are forgotten with it.
        self._jobs, self._lasting_jobs = Jobs(self), Jobs(self)
        self._job: Future[Run] | None = None
        self._scratch = _scratch_folder()
        self._timer = QTimer(self, interval=_REFRESH_MILLISECONDS)
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self.monitor, self.curves = Monitor(), Curves()
        self.out_of_reach = ""  # why the run on show cannot be looked inside, if it cannot
        self.project: Project | None = None  # as it was when the run on show began
        self.folder: Path | None = None  # of the run in progress
        self.run: Run | None = None
        self.report: Report | None = None
        self.error: str | None = None
        self.variant = ""  # the name of the run on show, if it is one of several
        self.compared: dict[str, Report | None] = {}  # the outcome of each variant so far
        self.variant_curves: dict[str, Curves] = {}
        self._waiting: list[tuple[str, Project]] = []
        self._rate_at_end = 0.0  # the project's, when the run on show ended or was opened
        self.devices: dict[str, str] = {}
        self._asked_for_devices = False
        editor.opened.connect(self._show_latest_run)

    @property
    def active(self) -> bool:
        return self._job is not None

    @property
    def can_extend(self) -> bool:
        return bool(self.report and self.report.metrics) and not self.active

    @property
    def findings(self) -> list[Finding]:
        return list(self.report.findings) if self.report else self.monitor.findings

    @property
    def learning_rate(self) -> float:
        """That of the run in progress, or else of the next one."""
        if self.active and self.project:
            return self.monitor.learning_rate or self.project.recipe.learning_rate
        return self._editor.project.recipe.learning_rate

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

    def every_run(self) -> list[Run]:
        return all_runs(self._runs_folder())

    def find_devices(self) -> None:
        """This also loads torch, so it is worth doing before anyone waits for it."""
        if self._asked_for_devices:
            return
        self._asked_for_devices = True

        def found(devices: dict[str, str]) -> None:
            gc.freeze()  # Walking torch's objects would stall every later collection.
            self.devices = devices
            self.devices_found.emit()

        self._lasting_jobs.follow(self.worker.devices(), found, self._failed)

    def start(self, *, variants: bool = False, paused: bool = False) -> None:
        """Train the project, or each of its variants in turn."""
        self.find_devices()
        project = self._editor.project
        self.compared, self.variant_curves = {}, {}
        names = [each.name for each in project.variants if variants]
        self._waiting = [(name, edits.as_variant(project, name)) for name in names] or [
            ("", project)
        ]
        self._start_next(paused=paused)

    def extend(self, epochs: int) -> None:
        """Go on from the run on show, as a new run."""
        earlier, curves = self.run, self.curves
        assert earlier
        project = earlier.extended(epochs)
        if self.learning_rate != self._rate_at_end:  # The user has changed it since.
            project = project.replace(
                recipe=project.recipe.changed(learning_rate=self.learning_rate)
            )
        self.compared, self.variant_curves = {}, {}
        self._begin(project, curves=curves)
        self._launch(project, earlier)

    def toggle_pause(self) -> None:
        (self.monitor.resume if self.monitor.paused else self.monitor.pause)()
        self._steered()

    def step(self) -> None:
        self.monitor.step()
        self._steered()

    def set_pace(self, steps_per_second: float | None) -> None:
        self.monitor.pace = steps_per_second
        self._steered()

    def set_rate(self, rate: object) -> None:
        """Of the run in progress, or else of the project. Raises UserError if it is no rate."""
        project = self._editor.project
        recipe = project.recipe.changed(learning_rate=rate)
        if self.active:
            self.monitor.learning_rate = recipe.learning_rate
            self.changed.emit()
        else:
            self._editor.apply("set the learning rate", project.replace(recipe=recipe))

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

    def watch(self, **changes: Any) -> None:
        """Change some of what is asked of the probes."""
        watch = replace(self.monitor.watch, **changes)
        probes = watch.probes | {OVERVIEW} if watch.paths else watch.probes - {OVERVIEW}
        watch = replace(watch, probes=probes)
        if watch != self.monitor.watch:
            self.monitor.watch = watch
            self._look()

    def ask(
        self,
        question: Callable[["Assessment"], Result],
        done: Callable[[Result], None],
        failed: Callable[[str], None],
    ) -> None:
        """About the run on show, which has ended. Nothing comes back once another is shown."""
        assert self.run
        self._jobs.follow(self.worker.ask(self.run, self.monitor, question), done, failed)

    def reread_report(self) -> None:
        assert self.run
        self.report = self.run.report()
        self.changed.emit()

    def read_curves(
        self, run: Run, done: Callable[[Curves], None], failed: Callable[[str], None]
    ) -> None:
        """A long history takes seconds to read, so that has a thread of its own."""
        records = takewhile(lambda _: self._is_open, run.records())
        self._lasting_jobs.follow(self._reader.submit(Curves, records), done, failed)

    def show_run(self, run: Run | None) -> None:
        """Put a run that has ended on show, or none."""
        self.compared, self.variant_curves = {}, {}
        try:
            project, report = (run.project(), run.report()) if run else (None, None)
        except (UserError, OSError) as error:
            self._begin(None)
            self.error = explain(error)
        else:
            self._begin(project)
            self.run, self.report, self._rate_at_end = run, report, self.learning_rate
        if self.run:
            self.read_curves(
                self.run, partial(self._take_curves, self.monitor), self._editor.said.emit
            )
            self._look()
        self._tick()
        self.changed.emit()

    def rename(self, run: Run, name: str) -> None:
        renamed = run.renamed(name)
        self.run = renamed if run == self.run else self.run
        self.changed.emit()

    def delete(self, run: Run) -> None:
        shutil.rmtree(run.folder)
        if run == self.run:
            self.show_run(next(iter(self.runs()), None))
        self.changed.emit()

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
        self._lasting_jobs.forget()
        self.worker.close()
        self._is_open = False
        self._reader.shutdown(cancel_futures=True)

    def _runs_folder(self) -> Path:
        return runs_folder(self._editor.path) if self._editor.path else self._scratch

    def _start_next(self, *, paused: bool = False) -> None:
        variant, project = self._waiting.pop(0)
        self._begin(project, variant)
        self.monitor.paused = paused
        self._launch(project)

    def _launch(self, project: Project, earlier: Run | None = None) -> None:
        self.folder = next_run_folder(self._runs_folder())
        self._job = self.worker.train(project, self.folder, self.device, self.monitor, earlier)
        self._jobs.follow(self._job, self._finished, self._training_failed)
        self._timer.start()
        self._steered()

    def _begin(
        self, project: Project | None, variant: str = "", curves: Curves | None = None
    ) -> None:
        self.variant, self.curves, self.out_of_reach = variant, curves or Curves(), ""
        if variant:
            self.variant_curves[variant] = self.curves
        self._jobs.forget()
        earlier, self.monitor = self.monitor, Monitor()
        self.monitor.watch, self.monitor.pace = earlier.watch, earlier.pace
        self.project, self.run, self.report, self.error = project, None, None, None
        self.begun.emit()

    def _steered(self) -> None:
        is_held = self.monitor.paused or self.monitor.pace
        self._timer.setInterval(_HELD_MILLISECONDS if is_held else _REFRESH_MILLISECONDS)
        self.changed.emit()

    def _show_latest_run(self) -> None:
        self._scratch = _scratch_folder()
        self.show_run(next(iter(self.runs()), None))

    def _take_curves(self, monitor: Monitor, curves: Curves) -> None:
        if monitor is self.monitor:
            self.curves = curves
            self._tick()

    def _tick(self) -> None:
        self.curves.add(self.monitor.take_records())
        self.ticked.emit()

    def _look(self) -> None:
        if self.run and not self.active and self.monitor.watch.probes:
            job = self.worker.look(self.run, self.monitor)
            self._jobs.follow(job, lambda _: self._tick(), self._look_failed)

    def _look_failed(self, message: str) -> None:
        self.out_of_reach = message
        self._tick()

    def _finished(self, run: Run) -> None:
        self.run, self.report = run, run.report()
        self._end()

    def _training_failed(self, message: str) -> None:
        if self.folder and Run(self.folder).weights_path.exists():
            with suppress(UserError, OSError):
                self.report = Run(self.folder).report()
                self.run = Run(self.folder)
        self._failed(message)

    def _failed(self, message: str) -> None:
        self.error = message
        self._end()

    def _end(self) -> None:
        self._job = self.folder = None
        self._timer.stop()
        self._rate_at_end = self.learning_rate
        if self.variant:
            self.compared[self.variant] = self.report
        if self._waiting:
            self._tick()
            self._start_next()
            return
        try:
            self.keep_runs()
        except (UserError, OSError) as error:
            self.error = explain(error)
        self._look()  # The watch may have changed since the trainer's last look.
        self._tick()
        self.changed.emit()


def _scratch_folder() -> Path:
    return platformdirs.user_data_path("Layerloom", False) / "unsaved" / uuid.uuid4().hex[:12]
