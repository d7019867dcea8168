"""A bar on the terminal that shows how far a read, a download or a run is."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from layerloom.cli import output
from layerloom.data.fetching import Downloading
from layerloom.runtime.base.progress import Listener, reporting_to


@contextmanager
def progress_bar(quiet: bool = False) -> Iterator[Listener]:
    """Meanwhile, what is printed to stderr appears above it."""
    columns = BarColumn(), TextColumn("{task.description}", markup=False)
    hidden = quiet or not sys.stderr.isatty()
    # In some releases of rich, even a disabled bar ends with an empty line.
    console = Console(stderr=True, soft_wrap=True, quiet=hidden)
    with Progress(*columns, console=console, transient=True, disable=hidden) as bar:
        task = bar.add_task("Preparing", total=1)
        announced = set()

        def show(doing: str, share: float | None) -> None:
            if isinstance(doing, Downloading) and doing not in announced:
                announced.add(doing)
                output.note(f"{doing}.")
            bar.update(task, description=doing, completed=share or 0)

        yield show


@contextmanager
def showing_progress() -> Iterator[None]:
    with progress_bar() as show, reporting_to(show):
        yield
