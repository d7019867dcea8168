"""Run a command's job on the worker thread, watch it as the window would, and heed Ctrl+C."""

import signal
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import closing, contextmanager
from threading import current_thread, main_thread
from typing import TypeVar

from layerloom.cli import output
from layerloom.cli.progress import progress_bar
from layerloom.cli.torchrun import is_first_process
from layerloom.results.wording import describe_progress, format_score, metric_label
from layerloom.runs.history import Record
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.progress import Cancelled, reporting_to
from layerloom.training.monitor import Monitor
from layerloom.workflows.worker import Worker

Result = TypeVar("Result")

_POLL_SECONDS = 0.25
_MOST_LINES = 20


def on_worker(job: Callable[[Monitor], Result], epochs: int = 0) -> Result:
    """Given the number of `epochs`, it prints the scores of some of them."""
    monitor, quiet = Monitor(), not is_first_process()

    def reading(doing: str, share: float | None) -> None:
        if monitor.stopping:
            raise Cancelled
        show(doing, share)

    def watched() -> Result:
        try:
            with reporting_to(reading):
                return job(monitor)
        except Cancelled:
            raise UserError("Stopped while the data or the weights were being read.") from None

    with closing(Worker()) as worker, _stopped_by_signals(monitor), progress_bar(quiet) as show:
        future, is_done = worker.submit(watched), False
        while not is_done:
            is_done = bool(wait([future], _POLL_SECONDS).done)
            lines = [monitor.notes.popleft() for _ in range(len(monitor.notes))]
            lines += _epoch_lines(monitor.take_records(), epochs)
            if not quiet:
                output.note(*lines)
            if progress := monitor.progress:
                show(describe_progress(progress, monitor.fold), progress.step / progress.steps)
        return future.result()


@contextmanager
def _stopped_by_signals(monitor: Monitor) -> Iterator[None]:
    def stop(*_: object) -> None:
        monitor.stop()
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # A second Ctrl+C waits for nothing.

    heeded = (signal.SIGINT, signal.SIGTERM) if current_thread() is main_thread() else ()
    handlers = {each: signal.signal(each, stop) for each in heeded}
    try:
        yield
    finally:
        monitor.stop()
        for each, handler in handlers.items():
            signal.signal(each, handler)


def _epoch_lines(records: list[Record], epochs: int) -> Iterator[str]:
    for record in records if epochs else ():
        if record.part == "validation" and record.epoch % -(-epochs // _MOST_LINES) == 0:
            scores = (f"{metric_label(n)} {format_score(n, v)}" for n, v in record.scores.items())
            yield f"Epoch {record.epoch:g}/{epochs}: validation {', '.join(scores)}"
