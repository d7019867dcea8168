"""Train on the worker thread, and show its progress as the window would."""

import signal
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import closing, contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from layerloom.results.wording import describe_progress, format_score, metric_label
from layerloom.runs.history import Record
from layerloom.training.monitor import Monitor
from layerloom.workflows.worker import Worker

Result = TypeVar("Result")

_POLL_SECONDS = 0.25
_MOST_LINES = 20


def with_progress(job: Callable[[Monitor], object], epochs: int, *, quiet: bool = False) -> None:
    monitor = Monitor()
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True, quiet=quiet)
    columns = BarColumn(), TextColumn("{task.description}")
    bar = Progress(*columns, console=console, transient=True, disable=not sys.stderr.isatty())
    every = -(-epochs // _MOST_LINES)

    def show() -> None:
        while monitor.notes:
            console.print(monitor.notes.popleft())
        for record in monitor.take_records():
            if record.part == "validation" and record.epoch % every == 0:
                console.print(_line(record, epochs))
        if progress := monitor.progress:
            text = describe_progress(progress)
            bar.update(task, description=text, completed=progress.step, total=progress.steps)

    with closing(Worker()) as worker, stopped_by_signals(monitor), bar:
        task = bar.add_task("Preparing", total=None)
        wait_for(worker.submit(lambda: job(monitor)), show)


def wait_for(job: Future[Result], meanwhile: Callable[[], object]) -> Result:
    finished = False
    while not finished:
        finished = bool(wait([job], _POLL_SECONDS).done)
        meanwhile()
    return job.result()


@contextmanager
def stopped_by_signals(monitor: Monitor) -> Iterator[None]:
    stops = (signal.SIGINT, signal.SIGTERM)
    handlers = [signal.signal(each, lambda *_: monitor.stop()) for each in stops]
    try:
        yield
    finally:
        monitor.stop()
        for each, handler in zip(stops, handlers, strict=True):
            signal.signal(each, handler)


def _line(record: Record, epochs: int) -> str:
    scores = (f"{metric_label(name)} {format_score(name, v)}" for name, v in record.scores.items())
    return f"Epoch {record.epoch:g}/{epochs}: validation {', '.join(scores)}"
