"""Taking a run's folder, so that only one process ever writes to it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from layerloom.project.locks import LOCK, try_lock
from layerloom.runs.folder import Run, next_run_folder
from layerloom.runtime.base.errors import UserError

_PATIENCE_SECONDS = 1.0  # Someone who only looks holds the lock for a moment.


@contextmanager
def reserved(runs: Path, stem: str = "run") -> Iterator[Path]:
    """The next numbered folder, which no command that starts at the same time is given too."""
    runs.mkdir(parents=True, exist_ok=True)
    while True:
        with suppress(FileExistsError):
            (folder := next_run_folder(runs, stem)).mkdir(parents=True)
            break
    try:
        yield folder
    finally:
        _remove_if_empty(folder)


@contextmanager
def claimed(folder: Path, *, new: bool) -> Iterator[Run]:
    run = Run(folder)
    if new:
        _require_free(run)
    was_there = folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    lock = try_lock(folder / LOCK, _PATIENCE_SECONDS)
    if lock is None:
        raise UserError(f"Another process is training {folder}.")
    try:
        if new:
            _require_free(run)  # again, now that nobody else can take it
        for draft in list(folder.rglob(".draft-*")):
            shutil.rmtree(draft, ignore_errors=True)
        yield run
    finally:
        lock.release()
        with suppress(OSError):
            if [each.name for each in folder.iterdir()] in ([], [LOCK]):
                (folder / LOCK).unlink(missing_ok=True)
        if not was_there:
            _remove_if_empty(folder)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
        if folder.parent.suffix == ".runs":
            folder.parent.rmdir()


def _require_free(run: Run) -> None:
    """A run that was killed before it had a report has nothing worth keeping."""
    folder, history = run.folder, run.history_path
    was_cut_short = not run.exists and history.is_file() and not history.stat().st_size
    is_empty = not folder.is_file() and all(each.name == LOCK for each in folder.glob("*"))
    if not (is_empty or was_cut_short):
        hint = ", or add --resume" if run.exists else ""
        raise UserError(f"{folder} already exists. Choose a new folder for the run{hint}.")
