"""The one thread that does torch's work, for the window and the command line alike.

There is only one because torch's random generator is shared by the process. Importing this module
does not import torch.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from layerloom.figures.kinds import Chart
from layerloom.project.document import Project
from layerloom.runs.folder import Run
from layerloom.runtime.base.errors import UserError
from layerloom.training.monitor import Monitor
from layerloom.workflows.torch_loading import load_torch

if TYPE_CHECKING:
    from layerloom.inspection.prober import Prober
    from layerloom.results.assessment import Assessment

Result = TypeVar("Result")


class Worker:
    """It keeps the latest run's network and data, to answer questions about it."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "layerloom-worker")
        self._latest: tuple[Assessment, Prober] | None = None
        self._model: tuple[Monitor, Assessment] | None = None  # one without its data

    def devices(self) -> Future[dict[str, str]]:
        def job() -> dict[str, str]:
            # Loaded now, these hold up neither the first project nor its run, and a window need
            # never collect them.
            import duckdb  # noqa: F401

            import layerloom.workflows.training  # noqa: F401
            from layerloom.training.devices import available_devices

            return available_devices()

        return self.submit(job)

    def train(
        self,
        project: Project,
        folder: Path,
        device: str,
        monitor: Monitor,
        earlier: Run | None = None,
    ) -> Future[Run]:
        def job() -> Run:
            from layerloom.workflows.training import train

            self._latest = None  # frees the last run's memory first
            self._latest = train(project, folder, device, monitor, earlier)
            return self._latest[0].run

        return self.submit(job)

    def cross_validate(
        self, project: Project, folder: Path, device: str, monitor: Monitor, folds: int
    ) -> Future[Run]:
        def job() -> Run:
            from layerloom.workflows.cross_validating import cross_validate

            self._latest = None
            self._latest = cross_validate(project, folder, device, monitor, folds)
            return self._latest[0].run

        return self.submit(job)

    def resume(self, run: Run, present: Project, device: str, monitor: Monitor) -> Future[Run]:
        def job() -> Run:
            from layerloom.workflows.resuming import resume

            self._latest = None
            self._latest = resume(run, present, device, monitor)
            return run

        return self.submit(job)

    def find_rate(
        self, project: Project, device: str, monitor: Monitor
    ) -> Future[tuple[float, Chart]]:
        def job() -> tuple[float, Chart]:
            from layerloom.workflows.training import find_rate

            return find_rate(project, device, monitor)

        return self.submit(job)

    def look(self, run: Run, monitor: Monitor) -> Future[None]:
        """Serve the watch of a run that has ended."""
        return self.submit(lambda: self._opened(run, monitor)[1].serve())

    def ask(
        self, run: Run, monitor: Monitor, question: Callable[["Assessment"], Result]
    ) -> Future[Result]:
        return self.submit(lambda: question(self._opened(run, monitor)[0]))

    def ask_model(
        self, run: Run, monitor: Monitor, question: Callable[["Assessment"], Result]
    ) -> Future[Result]:
        """For what needs no training data, which is then not read."""

        def job() -> Result:
            from layerloom.results.stored import own_results
            from layerloom.results.without_data import to_try

            if self._latest and self._latest[1].monitor is monitor:
                return question(self._opened(run, monitor)[0])
            if not self._model or self._model[0] is not monitor:
                self._model = None
                if not own_results(run):  # An older run's data says how it can be tried.
                    with suppress(UserError, OSError):
                        self._opened(run, monitor)[0].results(complete=False)
                self._model = monitor, to_try(run)
            self._model[1].run = run
            return question(self._model[1])

        return self.submit(job)

    def _opened(self, run: Run, monitor: Monitor) -> tuple["Assessment", "Prober"]:
        from layerloom.inspection.prober import Prober
        from layerloom.workflows.reviewing import reopen

        if self._latest is None or self._latest[1].monitor is not monitor:
            self._latest = None
            assessment = reopen(run)
            self._latest = assessment, Prober(assessment.probed, monitor)
        self._latest[0].run = run  # It may have been renamed, or moved with its project.
        return self._latest

    def submit(self, job: Callable[[], Result]) -> Future[Result]:
        def with_torch() -> Result:
            load_torch()
            return job()

        return self._thread.submit(with_torch)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
