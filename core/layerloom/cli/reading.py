"""Show on a terminal how far a long read or download is."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from layerloom.runtime.progress import reporting_to


@contextmanager
def showing_progress() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    columns = BarColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Reading the data", total=1)
        with reporting_to(
            lambda doing, share: bar.update(task, description=doing, completed=share)
        ):
            yield
