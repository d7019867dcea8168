"""The one guard for whatever writes where the user says, in the window and on the command line.

Nothing is written into a run, and nothing is replaced that the command, its project or one of that
project's runs reads. No option overrides this.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from layerloom.experiments.folder import Sweep, all_sweeps
from layerloom.project.data_settings import DataSettings, FileOrigin
from layerloom.project.document import HUB, SUFFIX, Project
from layerloom.runs.folder import Run, all_runs, runs_folder
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.files import require_unread
from layerloom.runtime.base.folders import list_files
from layerloom.storage.project_file import load_project
from layerloom.workflows.custom_nodes import python_of


class Guard:
    def __init__(self, *sources: Project | Path | None) -> None:
        """What the command reads: projects, the paths of projects and runs, and other files."""
        self._sources = [each for each in sources if each]

    def require_safe(self, *paths: Path, is_project: bool = False, thorough: bool = True) -> None:
        """`is_project` says what will be written.

        To know every file of the data, it has to be read. Without `thorough` it is not, which is
        for a caller that will not replace an unknown file anyway.
        """
        for path in paths:
            require_outside_runs(path)
        if not (files := [path for path in paths if path.is_file()]):
            return
        projects = list(self._projects())
        data = _own_data(projects)
        require_unread(files, (Path(origin.path) for _, origin in data), "the project's data")
        require_unread(files, _other_files(projects), "part of the project")
        for file in files:
            _require_same_kind(file, is_project)
        if is_project:  # Only projects are left, and saving over one is what was asked for.
            return
        given = (each for each in self._sources if isinstance(each, Path))
        require_unread(files, given, "the input itself")
        for settings, origin in data if thorough else ():
            require_unread(files, _data_files(settings, origin), "part of the project's data")

    def _projects(self) -> Iterator[Project]:
        """The given ones, and all that share a folder of runs with them."""
        paths: list[Path] = []
        for source in self._sources:
            if isinstance(source, Project):
                yield source
            elif Run(source).exists:
                paths.append(Run(source).project_path)
                runs = (each for each in source.resolve().parents if each.suffix == ".runs")
                paths += (each.with_suffix(SUFFIX) for each in runs)
            else:
                paths.append(source)
        for path in list(paths):
            if path.name:
                paths += (each.project_path for each in all_runs(runs_folder(path)))
                paths += (each.project_path for each in all_sweeps(runs_folder(path)))
        yield from filter(None, map(_project_at, dict.fromkeys(paths)))


def require_outside_runs(path: Path) -> None:
    real = path.resolve()
    for folder in (real, *real.parents):
        is_run = Run(folder).exists and Run(folder).project_path.exists()
        if is_run or (Sweep(folder).exists and real.is_file()):
            raise UserError(
                f"{path} would be written into the {'run' if is_run else 'sweep'} {folder}, which "
                "must stay as it was trained. Choose a place outside it."
            )


def _require_same_kind(file: Path, is_project: bool) -> None:
    if is_project and not (file.suffix == SUFFIX or _project_at(file)):
        raise UserError(f"{file} is not a project, so it is never replaced by one.")
    if not is_project and file.suffix == SUFFIX:
        raise UserError(f"{file} is a project, so it is never replaced. Choose another name.")


def _project_at(path: Path) -> Project | None:
    with suppress(UserError, OSError):
        return load_project(path)
    return None


def _own_data(projects: list[Project]) -> list[tuple[DataSettings, FileOrigin]]:
    found = []
    for data in (each.data for each in projects):
        if data and isinstance(data.origin, FileOrigin) and (data, data.origin) not in found:
            found.append((data, data.origin))
    return found


def _other_files(projects: list[Project]) -> Iterator[Path]:
    for project in projects:
        if project.start_from and not project.start_from.startswith(HUB):
            yield Path(project.start_from)
        for code in python_of(project):
            yield from (code.path.parent / name for name in code.files)


def _data_files(settings: DataSettings, origin: FileOrigin) -> list[Path]:
    """Of data that cannot be read just now, any file in its folder may be a part."""
    from layerloom.data.loading import load_dataset  # The window opens without DuckDB.

    try:
        return load_dataset(settings).files
    except (UserError, OSError):
        return [Path(origin.path, name) for name in list_files(Path(origin.path))]
