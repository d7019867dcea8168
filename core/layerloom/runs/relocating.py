"""Pointing runs at data that has moved."""

from contextlib import suppress
from pathlib import Path

from layerloom.data.dataset import Dataset
from layerloom.project.data_settings import FileOrigin, Origin
from layerloom.project.document import Project
from layerloom.runs.fingerprint import fingerprint
from layerloom.runs.folder import all_runs
from layerloom.runtime.base.errors import UserError
from layerloom.storage.project_file import save_project


def lost_data(project: Project) -> Path | None:
    """Where its data was, if nothing is there now."""
    if project.data and isinstance(origin := project.data.origin, FileOrigin):
        return None if (path := Path(origin.path)).exists() else path
    return None


def follow_data(runs: Path, old: Path, new: Origin, dataset: Dataset) -> bool:
    """Whether any runs now read `new` in place of `old`.

    None do unless one of them was trained on this very `dataset`, which shows that the files are
    the same. A run that is damaged, read-only or being trained stays as it is.
    """
    moved, trained_on = {}, set()
    for run in all_runs(runs):
        with suppress(UserError, OSError):
            project = run.project()
            if project.data and lost_data(project) == old and not run.is_being_written:
                trained_on.add(run.report().data)
                moved[run] = project.replace(data=project.data.replace(origin=new))
    if not moved or fingerprint(dataset) not in trained_on:
        return False
    for run, project in moved.items():
        with suppress(OSError):
            save_project(project, run.project_path)
    return True
