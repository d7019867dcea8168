"""Starting and steering runs."""

from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.runs.folder import Run, next_run_folder
from layerloom.runtime.base.errors import UserError, explain
from layerloom_gui.state.devices import Devices
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.kept_runs import KeptRuns
from layerloom_gui.state.sweeping import Sweeping

# Painting takes time from training, so views refresh only a few times a second, unless it waits.
_REFRESH_MILLISECONDS, _HELD_MILLISECONDS = 220, 50


class Training(KeptRuns):
    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self._job: Future[Run] | None = None
        self._waiting: list[tuple[str, Project]] = []
        self.sweeping = Sweeping(self)
        self._timer = QTimer(self, interval=_REFRESH_MILLISECONDS)
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._poll)
        self.folder: Path | None = None  # of the run in progress
        self.devices = Devices(self, self.worker)
        self.devices.failed.connect(self._failed)

    @property
    def active(self) -> bool:
        return self._job is not None

    @property
    def can_extend(self) -> bool:
        return bool(self.report and self.report.metrics) and not self.active

    @property
    def can_resume(self) -> bool:
        return bool(self.report and self.report.can_resume) and not self.active

    @property
    def queued(self) -> int:
        return sum(not variant for variant, _ in self._waiting)

    @property
    def learning_rate(self) -> float:
        """That of the run in progress, or else of the next one."""
        if self.active and self.project:
            return self.monitor.learning_rate or self.project.recipe.learning_rate
        return self._editor.project.recipe.learning_rate

    def start(self, *, variants: bool = False, paused: bool = False) -> None:
        """Train the project, or each of its variants in turn."""
        self.devices.find()
        project = self._editor.project
        self.compared, self.variant_curves = {}, {}
        names = [each.name for each in project.variants if variants]
        named = [(name, edits.as_variant(project, name)) for name in names]
        self._waiting = named or [("", project)]
        self._start_next(paused=paused)

    def cross_validate(self, folds: int) -> None:
        self.devices.find()
        project, folder = self._editor.project, next_run_folder(self._runs_folder)
        self.compared, self.variant_curves = {}, {}
        self._begin(project)
        device = self.devices.chosen
        self._follow(
            folder, self.worker.cross_validate(project, folder, device, self.monitor, folds)
        )

    def extend(self, epochs: int, rate: object) -> None:
        """Go on from the run on show, as a new run."""
        earlier = self.run
        assert earlier
        project = earlier.extended(epochs, rate)
        self.compared, self.variant_curves = {}, {}
        self._begin(project, curves=self.curves)
        self._launch(project, earlier)

    def enqueue(self) -> None:
        """Train the project as it is now, once the runs before it have ended."""
        if not self.active:
            self.start()
            return
        self._waiting.append(("", self._editor.project))
        self.changed.emit()

    def resume(self) -> None:
        """Take up the run on show where it ended."""
        run, project = self.run, self.project
        assert run and project
        self.compared, self.variant_curves = {}, {}
        self._begin(project)
        self._is_catching_up = True
        job = self.worker.resume(run, self._editor.project, self.devices.chosen, self.monitor)
        self._follow(run.folder, job)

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
        self._steered()

    def stop_and_wait(self) -> None:
        self.stop()
        while self._job:
            wait([self._job], 0.02)
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
            self._poll()

    def keep_runs(self) -> None:
        if not self.active:  # It is done when the run ends.
            super().keep_runs()

    def close(self) -> None:
        self.stop_and_wait()
        self.sweeping.stop_and_wait()
        self._follower.stop()
        self.run = None  # or a look that is due would reach the closed worker
        self._jobs.forget()
        self.devices.close()
        self.worker.close()
        self.histories.close()

    def _start_next(self, *, paused: bool = False) -> None:
        variant, project = self._waiting.pop(0)
        self._begin(project, variant)
        self.monitor.paused = paused
        self._launch(project)

    def _launch(self, project: Project, earlier: Run | None = None) -> None:
        folder = next_run_folder(self._runs_folder)
        job = self.worker.train(project, folder, self.devices.chosen, self.monitor, earlier)
        self._follow(folder, job)

    def _tick(self) -> None:
        if self.folder:
            self._catch_up(self.folder)
        super()._tick()

    def _follow(self, folder: Path, job: Future[Run]) -> None:
        self.folder, self._job = folder, job
        self._timer.start()
        self._steered()

    def _poll(self) -> None:
        """The window wakes only for this, since each waking takes the interpreter from training."""
        if self._job and self._job.done():
            self._jobs.follow(self._job, self._finished, self._training_failed)
            self._jobs.poll()
        else:
            self._tick()
            self.monitor.frames = (self.monitor.frames or 0) + 1

    def _steered(self) -> None:
        is_held = self.monitor.paused or self.monitor.pace or self.monitor.stopping
        self._timer.setInterval(_HELD_MILLISECONDS if is_held else _REFRESH_MILLISECONDS)
        self.changed.emit()

    def _finished(self, run: Run) -> None:
        self.run, self.report = run, run.report()
        self._end()

    def _training_failed(self, message: str) -> None:
        if self.folder and self._is_catching_up:  # It could not resume, so it is as it was.
            self.monitor.resumed_history = None
            self.show_run(Run(self.folder))
        elif self.folder and Run(self.folder).weights_path.exists():
            with suppress(UserError, OSError):
                self.report = Run(self.folder).report()
                self.run = Run(self.folder)
        self._failed(message)

    def _failed(self, message: str) -> None:
        self.error = message
        self._end()

    def _end(self) -> None:
        self._tick()
        self._job = self.folder = None
        self._timer.stop()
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
