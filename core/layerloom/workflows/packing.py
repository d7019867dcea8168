"""A project with its data, and perhaps a run, as one zip that opens anywhere."""

import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from layerloom.project.data_settings import DataSettings, FileOrigin
from layerloom.project.document import HUB, SUFFIX, Project, load_project, save_project, with_paths
from layerloom.project.pretrained import locate_weights
from layerloom.project.user_code import UserCode
from layerloom.runs.folder import Run, run_with_weights, runs_folder
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.files import is_occupied, replacing
from layerloom.workflows.custom_nodes import python_files, python_of_run, with_python_in

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)
_COMPRESSED = (".png", ".jpg", ".jpeg", ".webp", ".gz", ".npz", ".parquet", ".safetensors")


def pack(project: Project, name: str, out: Path, run: Run | None = None) -> int:
    """`name` is the project's file name without its suffix. Gives the number of files."""
    with tempfile.TemporaryDirectory() as scratch:
        stage = _Stage(Path(scratch).resolve())
        if project.start_from and not project.start_from.startswith(HUB):
            locate_weights(project.start_from)
        python = [UserCode.read(Path(file)) for file in python_files(project)]
        stage.add_project(project, python, path := stage.root / f"{name}{SUFFIX}")
        if run:
            run.require_idle()
            folder = runs_folder(path) / run.folder.resolve().name
            stage.files |= {folder / f.relative_to(run.folder): f for f in _files_in(run.folder)}
            trained = run.project()
            stage.add_project(trained, python_of_run(trained), folder / run.project_path.name)
        with replacing(out) as draft, zipfile.ZipFile(draft, "w", strict_timestamps=False) as made:
            for place, source in stage.files.items():
                is_small = source.suffix.lower() in _COMPRESSED
                method = zipfile.ZIP_STORED if is_small else zipfile.ZIP_DEFLATED
                if source.resolve() != out.resolve():
                    made.write(source, place.relative_to(stage.root).as_posix(), method)
            return len(made.namelist())


def unpack(archive: Path, folder: Path) -> Path:
    """Into a new folder. Gives the project's file."""
    if is_occupied(folder):
        raise UserError(f"{folder} already exists. Choose a new folder to unpack into.")
    try:
        with zipfile.ZipFile(archive) as packed:
            name = _checked_project_name(archive, packed.namelist())
            with replacing(folder) as draft:
                size = sum(each.file_size for each in packed.infolist())
                if size > (free := shutil.disk_usage(draft.parent).free):
                    raise UserError(
                        f"{archive} holds {size / 1e9:,.1f} GB, and the disk has only "
                        f"{free / 1e9:,.1f} GB free."
                    )
                packed.extractall(draft)
                load_project(draft / name)
    except _DAMAGE as error:
        raise UserError(f"{archive} is damaged or is not a zip file: {error}.") from error
    return folder / name


def _checked_project_name(archive: Path, names: list[str]) -> str:
    for name in names:
        path = PurePosixPath(name.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or name[1:3] in (":/", ":\\"):
            raise UserError(f"{archive} is not unpacked: {name!r} would lie outside its folder.")
    projects = [name for name in names if name.endswith(SUFFIX) and "/" not in name]
    if len(projects) != 1:
        raise UserError(f"{archive} is not a packed project, which has one {SUFFIX} file on top.")
    return projects[0]


class _Stage:
    """Where each file will lie. Only projects and Python are written here first."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.files: dict[Path, Path] = {}  # the source of each place
        self._moved: dict[str, str] = {}

    def add_project(self, project: Project, python: list[UserCode], place: Path) -> None:
        if project.data and isinstance(origin := project.data.origin, FileOrigin):
            self._add("data", origin.path, _data_files(project.data, Path(origin.path)))
        if project.start_from and (weights := Path(project.start_from)).exists():
            self._add("weights", project.start_from, _weights_files(weights))
        project = with_paths(project, lambda path: self._moved.get(path, path))
        save_project(with_python_in(self.root, project, python), place)
        self.files |= {each: each for each in (place, *_files_in(self.root / "python"))}

    def _add(self, kind: str, named: str, files: list[Path]) -> None:
        """They keep their places relative to each other."""
        if named in self._moved:
            return
        common = Path(os.path.commonpath([Path(named).parent, *files]))
        is_taken = any(Path(each).is_relative_to(self.root / kind) for each in self._moved.values())
        folder = self.root / (f"{kind}-{len(self._moved) + 1}" if is_taken else kind)
        self.files |= {folder / file.relative_to(common): file for file in files}
        self._moved[named] = str(folder / Path(named).relative_to(common))


def _weights_files(path: Path) -> list[Path]:
    """A run's weights go by the names in its project, so that comes too."""
    if run := run_with_weights(path):
        return [run.weights_path, run.project_path, run.report_path, run.history_path]
    return [path]


def _data_files(settings: DataSettings, path: Path) -> list[Path]:
    from layerloom.data.assembly import choices_of
    from layerloom.runtime.kinds.image.sources import ImageFiles
    from layerloom.runtime.model.formats import Request, open_path

    if path.is_dir() or (settings.task == "generate" and path.exists()):
        return list(_files_in(path))
    source = open_path(path, Request(choices_of(settings)))
    pictures = [source.root / n for n in source.names] if isinstance(source, ImageFiles) else []
    return [path, *(Path(os.path.normpath(each)) for each in pictures)]


def _files_in(path: Path) -> Iterator[Path]:
    """Without hidden files, such as a run's lock, or the runs of a project kept among its data."""
    if path.is_file():
        yield path
    for folder, inner, names in os.walk(path, followlinks=True):
        inner[:] = sorted(n for n in inner if not (n.startswith(".") or n.endswith(".runs")))
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))
