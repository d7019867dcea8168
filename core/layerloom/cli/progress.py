"""Train on the worker thread, and show its progress as the window would."""

import signal
import sys
from concurrent.futures import wait
from contextlib import closing
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from layerloom.project.document import Project
from layerloom.results.wording import describe_progress, format_score, metric_label
from layerloom.runs.folder import Run
from layerloom.runs.history import Record
from layerloom.training.monitor import Monitor
from layerloom.workflows.worker import Worker

_POLL_SECONDS = 0.25
_MOST_LINES = 20


def train_with_progress(
    project: Project, folder: Path, device: str, earlier: Run | None = None
) -> Run:
    monitor = Monitor()
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    columns = BarColumn(), TextColumn("{task.description}")
    bar = Progress(*columns, console=console, transient=True, disable=not sys.stderr.isatty())
    every = -(-project.recipe.epochs // _MOST_LINES)
    stops = (signal.SIGINT, signal.SIGTERM)
    handlers = [signal.signal(each, lambda *_: monitor.stop()) for each in stops]
    with closing(Worker()) as worker:
        job = worker.train(project, folder, device, monitor, earlier)
        try:
            with bar:
                task, finished = bar.add_task("Preparing", total=None), False
                while not finished:
                    finished = bool(wait([job], _POLL_SECONDS).done)
                    for record in monitor.take_records():
                        if record.part == "validation" and record.epoch % every == 0:
                            console.print(_line(record, project.recipe.epochs))
                    if progress := monitor.progress:
                        text = describe_progress(progress)
                        bar.update(
                            task, description=text, completed=progress.step, total=progress.steps
                        )
        finally:
            monitor.stop()
            for each, handler in zip(stops, handlers, strict=True):
                signal.signal(each, handler)
        return job.result()


def _line(record: Record, epochs: int) -> str:
    scores = (f"{metric_label(name)} {format_score(name, v)}" for name, v in record.scores.items())
    return f"Epoch {record.epoch:g}/{epochs}: validation {', '.join(scores)}"
