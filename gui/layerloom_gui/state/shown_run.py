"""The run on show, live or ended: its history, its readings, and questions about it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from PySide6.QtCore import QObject, QSettings, Signal

from layerloom.inspection.views import OVERVIEW
from layerloom.project.document import Project
from layerloom.results.stored import CROSS_VALIDATION
from layerloom.runs.curves import Curves
from layerloom.runs.findings import Finding
from layerloom.runs.folder import Report, Run
from layerloom.runs.history import HistoryReader, Record
from layerloom.runtime.base.errors import UserError, explain
from layerloom.training.monitor import Monitor
from layerloom.workflows.worker import Worker
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.following import Follower
from layerloom_gui.state.histories import Histories
from layerloom_gui.state.jobs import Jobs, once_painted

if TYPE_CHECKING:
    from layerloom.results.assessment import Assessment

Result = TypeVar("Result")


class ShownRun(QObject):
    begun = Signal()  # another run, or none, is now on show
    changed = Signal()
    ticked = Signal()
    noted = Signal(str)  # something about the run that the user must not miss
    sample_wanted = Signal(int)  # in the live views

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self._editor = editor
        self.worker, self.histories = Worker(), Histories(self)
        self._follower = Follower(self)
        self._follower.recorded.connect(self._take_records)
        self._follower.ended.connect(self.show_run)
        self._is_catching_up = False  # with the history of a resumed run
        self._is_look_due = False
        self._jobs = Jobs(self)  # They are forgotten with the run.
        self.monitor, self.curves = Monitor(), Curves()
        self.marks_canvas = bool(QSettings().value("marks canvas", True, bool))
        self.project: Project | None = None  # as it was when the run began
        self.run: Run | None = None  # once it has ended
        self.report: Report | None = None
        self.error: str | None = None
        self.out_of_reach = ""  # why it cannot be looked inside, if it cannot
        self.variant = ""  # its name, if it is one of several
        self.compared: dict[str, Report | None] = {}  # the outcome of each variant so far
        self.variant_curves: dict[str, Curves] = {}

    @property
    def findings(self) -> list[Finding]:
        return list(self.report.findings) if self.report else self.monitor.findings

    @property
    def is_followed(self) -> bool:
        """Whether another process is writing it."""
        return self.report is not None and self.report.status == "running"

    @property
    def is_outdated(self) -> bool:
        """Whether the run on show was trained on other data than the project now has."""
        ours, present = self.project.data if self.project else None, self._editor.project.data
        if ours and present and self.report and CROSS_VALIDATION in self.report.metrics:
            ours = ours.replace(split=present.split)  # Its final model has a split of its own.
        return self.project is not None and ours != present

    def watch(self, **changes: Any) -> None:
        """Change some of what is asked of the probes."""
        watch = replace(self.monitor.watch, **changes)
        is_marked = watch.paths and self.marks_canvas
        probes = watch.probes | {OVERVIEW} if is_marked else watch.probes - {OVERVIEW}
        watch = replace(watch, probes=probes)
        if watch != self.monitor.watch:
            self.monitor.watch = watch
            self._look()

    def mark_canvas(self, wanted: bool) -> None:
        self.marks_canvas = wanted
        QSettings().setValue("marks canvas", wanted)
        self.watch()
        self._tick()

    def ask(
        self,
        question: Callable[["Assessment"], Result],
        done: Callable[[Result], None],
        failed: Callable[[str], None],
    ) -> None:
        """About the run on show, which has ended. Nothing comes back once another is shown."""
        assert self.run
        self._jobs.follow(self.worker.ask(self.run, self.monitor, question), done, failed)

    def ask_model(
        self,
        question: Callable[["Assessment"], Result],
        done: Callable[[Result], None],
        failed: Callable[[str], None],
    ) -> None:
        """Likewise, for what needs none of its training data."""
        assert self.run
        self._jobs.follow(self.worker.ask_model(self.run, self.monitor, question), done, failed)

    def reread_report(self) -> None:
        assert self.run
        self.report = self.run.report()
        self.changed.emit()

    def show_run(self, run: Run | None) -> None:
        """Put a run on show, or none. One that another process is writing is followed."""
        self.compared, self.variant_curves = {}, {}
        try:
            project, report = (run.project(), run.report()) if run else (None, None)
        except (UserError, OSError) as error:
            self._begin(None)
            self.error = explain(error)
        else:
            self._begin(project)
            self.run, self.report = run, report
        if self.run:
            reader = HistoryReader(self.run.history_path)
            take = partial(self._take_curves, self.monitor, reader)
            self.histories.gather(reader.read(), take, self._editor.said.emit)
            self._look()
        self._tick()
        self.changed.emit()

    def _begin(
        self, project: Project | None, variant: str = "", curves: Curves | None = None
    ) -> None:
        self.variant, self.curves, self.out_of_reach = variant, curves or Curves(), ""
        if variant:
            self.variant_curves[variant] = self.curves
        self._jobs.forget()
        self._follower.stop()
        self._is_catching_up = False
        earlier, self.monitor = self.monitor, Monitor()
        # The variant before this one has ended, so its path through the weights is on disk.
        others = dict(earlier.watch.others)
        others |= {earlier.watch.variant: self.run.journey_path} if self.run else {}
        others = {name: path for name, path in others.items() if name in self.compared}
        self.monitor.watch = replace(earlier.watch, variant=variant, others=others)
        self.monitor.pace = earlier.pace
        self.project, self.run, self.report, self.error = project, None, None, None
        self.begun.emit()

    def _take_curves(self, monitor: Monitor, reader: HistoryReader, curves: Curves) -> None:
        if monitor is self.monitor:
            self.curves, self._is_catching_up = curves, False
            if self.run and self.is_followed:
                self._follower.follow(self.run, reader)
            self._tick()

    def _take_records(self, records: list[Record]) -> None:
        self.monitor.records.extend(records)
        self._tick()

    def _catch_up(self, folder: Path) -> None:
        """A resumed run's curves begin with its history, once that has been cut to size."""
        if (end := self.monitor.resumed_history) is not None:
            self.monitor.resumed_history, reader = None, HistoryReader(Run(folder).history_path)
            take = partial(self._take_curves, self.monitor, reader)
            self.histories.gather(reader.read(end), take, self._editor.said.emit)

    def _tick(self) -> None:
        while self.monitor.notes:
            self.noted.emit(self.monitor.notes.popleft())
        if not self._is_catching_up:
            self.curves.add(self.monitor.take_records())
        self.ticked.emit()

    def _look(self) -> None:
        if self.run and not self._is_look_due:
            self._is_look_due = True
            once_painted(self, self._look_now)

    def _look_now(self) -> None:
        self._is_look_due = False
        if self.run and self.monitor.watch.probes:
            job = self.worker.look(self.run, self.monitor)
            self._jobs.follow(job, lambda _: self._tick(), self._look_failed)

    def _look_failed(self, message: str) -> None:
        self.out_of_reach = message
        self._tick()
