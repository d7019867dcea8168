"""A project with the files that it reads, and perhaps a run, as one zip that opens anywhere."""

import os
import shutil
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from layerloom.data.builtin.origins import UNPACKED
from layerloom.data.pretrained import CONFIGURATION, TOKENISER, locate_weights
from layerloom.exchange.disclosure import carried_values
from layerloom.project.data_settings import DataSettings, FileOrigin
from layerloom.project.document import HUB, SUFFIX, Project, with_paths
from layerloom.project.user_code import UserCode
from layerloom.runs.folder import Run, run_with_weights, runs_folder
from layerloom.runtime.base.errors import UserError, counted, listed
from layerloom.runtime.base.files import is_occupied, replacing
from layerloom.storage.project_file import load_project, save_project
from layerloom.workflows.custom_nodes import python_files, python_of_run, with_python_in
from layerloom.workflows.data_choices import with_images
from layerloom.workflows.overwriting import require_outside_runs

ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)
_COMPRESSED = (".png", ".jpg", ".jpeg", ".webp", ".gz", ".npz", ".parquet", ".safetensors")
_LEFT_OUT = "left-out"  # a folder that never exists, for what a project names and a pack lacks
_MOST_NAMED = 10  # files of one kind in a folder


class Pack:
    """Where each file will lie. What has to be rewritten is first written under `root`."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._files: dict[Path, Path] = {}  # the source of each place
        self._moved: dict[str, str] = {}  # the new place of each path that a project names
        self._linked: set[Path] = set()  # places whose source is a link to somewhere else
        self.notes: list[str] = []

    def add_project(self, project: Project, name: str) -> None:
        if project.data and isinstance(origin := project.data.origin, FileOrigin):
            self._add_data(project.data, origin)
        if project.data and (folder := project.data.text.tokeniser) and not folder.startswith(HUB):
            self._moved[folder] = str(copy := self._root / "encoder")
            self._files |= {copy / name: Path(folder, name) for name in (CONFIGURATION, TOKENISER)}
        self._add_first_weights(project)
        python = [UserCode.read(Path(file)) for file in python_files(project)]
        self._save(project, python, self._root / f"{name}{SUFFIX}")

    def add_run(self, run: Run, name: str) -> None:
        """It brings no data of its own: the project's may have been anonymised since."""
        run.require_idle()
        trained = run.project()
        copy = Run(runs_folder(self._root / f"{name}{SUFFIX}") / run.folder.resolve().name)
        self._add_first_weights(trained, required=False)
        self._copy_run(run, run.files(), copy, python_of_run(trained))
        origin = trained.data.origin if trained.data else None
        if isinstance(origin, FileOrigin) and origin.path not in self._moved:
            self.notes.append(
                f"The run was trained on other data, {Path(origin.path).name}, which is left out."
            )
        if values := carried_values(run.encoding()):
            self.notes.append(f"The run holds these values from its data: {values}.")

    def listing(self, *, whole: bool = False) -> Iterator[str]:
        """A line for each file. Unless `whole`, many of one kind in a folder share a line."""
        kinds = defaultdict(list)
        for place in sorted(self._files):
            kinds[place.parent, place.suffix.lower(), place in self._linked].append(place)
        for (folder, suffix, is_linked), places in kinds.items():
            is_one_line = not whole and len(places) > _MOST_NAMED
            for group in [places] if is_one_line else ([place] for place in places):
                source = self._files[group[0]].resolve()
                size = sum(self._files[place].stat().st_size for place in group)
                name = self._name(folder / f"*{suffix}" if is_one_line else group[0])
                count = f"{counted(len(group), 'file')}, " if is_one_line else ""
                link = f", through a link to {source.parent}" if is_linked else ""
                yield f"{name} ({count}{size / 1000:,.0f} kB{link})"

    def write(self, out: Path) -> int:
        """Gives the number of files."""
        with replacing(out) as draft, zipfile.ZipFile(draft, "w", strict_timestamps=False) as made:
            for place, source in self._files.items():
                is_small = source.suffix.lower() in _COMPRESSED
                method = zipfile.ZIP_STORED if is_small else zipfile.ZIP_DEFLATED
                made.write(source, self._name(place), method)
        return len(self._files)

    def _name(self, place: Path) -> str:
        return place.relative_to(self._root).as_posix()

    def _add_data(self, settings: DataSettings, origin: FileOrigin) -> None:
        """The files keep their places relative to each other."""
        from layerloom.data.loading import load_dataset  # The window opens without DuckDB.

        dataset, named = load_dataset(settings), Path(origin.path)
        common = Path(os.path.commonpath([named.parent, *dataset.files]))
        home = (named if named.is_dir() else common).resolve()
        for file in dataset.files:
            self._files[place := self._root / "data" / file.relative_to(common)] = file
            if not file.resolve().is_relative_to(home):
                self._linked.add(place)
        self._moved[origin.path] = str(self._root / "data" / named.relative_to(common))
        if unused := [c.name for c in dataset.columns if not (c.is_input or c.is_target)]:
            self.notes.append(
                f"A table goes whole, with columns that the network does not use: {listed(unused)}."
            )

    def _add_first_weights(self, project: Project, *, required: bool = True) -> None:
        named = project.start_from
        if not named or named.startswith(HUB) or named in self._moved:
            return
        if not (required or Path(named).exists()):
            return
        path = locate_weights(named)
        folder = self._root / "weights"
        if any(place.is_relative_to(folder) for place in self._files):
            folder = self._root / "weights-2"
        self._moved[named] = str(folder / path.name)
        if run := run_with_weights(path):  # Its weights go by the names in its project.
            files = [run.weights_path, run.history_path]
            copy = Run(folder / path.name if path.is_dir() else folder)
            self._copy_run(run, files, copy, [])
        else:
            self._files[folder / path.name] = path

    def _copy_run(self, run: Run, files: list[Path], copy: Run, python: list[UserCode]) -> None:
        self._files |= {copy.folder / file.name: file for file in files}
        self._save(run.project(), python, copy.project_path)
        copy.write_report(run.report().replace(message=""))  # An error may name paths and cells.
        self._files[copy.report_path] = copy.report_path

    def _save(self, project: Project, python: list[UserCode], place: Path) -> None:
        project = with_python_in(self._root, project, python)
        data = project.data
        if data and isinstance(data.origin, FileOrigin) and os.path.isabs(data.file.image_folder):
            table, images = Path(data.origin.path), Path(data.file.image_folder)
            project = project.replace(data=with_images(data, table, images))
        project = with_paths(project, lambda path: self._moved.get(path, path))
        save_project(_kept_within(self._root, project), place)
        copies = (each for each in (self._root / "python").rglob("*") if each.is_file())
        self._files |= {each: each for each in (place, *copies)}


@contextmanager
def packed(project: Project, name: str, run: Run | None = None) -> Iterator[Pack]:
    """`name` is the project's file name without its suffix."""
    with tempfile.TemporaryDirectory() as scratch:
        pack = Pack(Path(scratch).resolve())
        pack.add_project(project, name)
        if run:
            pack.add_run(run, name)
        yield pack


def unpack(archive: Path, folder: Path) -> Path:
    """Into a new folder. Gives the project's file."""
    if is_occupied(folder):
        raise UserError(f"{folder} already exists. Choose a new folder to unpack into.")
    require_outside_runs(folder)
    try:
        with zipfile.ZipFile(archive) as opened:
            name = _checked_project_name(archive, opened.namelist())
            with replacing(folder) as draft:
                size = sum(each.file_size for each in opened.infolist())
                if size > (free := shutil.disk_usage(draft.parent).free):
                    raise UserError(
                        f"{archive} holds {size / 1e9:,.1f} GB, and the disk has only "
                        f"{free / 1e9:,.1f} GB free."
                    )
                opened.extractall(draft)
                load_project(draft / name)
                _confine(draft)
    except ZIP_DAMAGE as error:
        raise UserError(f"{archive} is damaged or is not a zip file: {error}.") from error
    return folder / name


def projects_on_top(names: list[str]) -> list[str]:
    """Among the names in a zip. A pack has exactly one."""
    return [name for name in names if name.endswith(SUFFIX) and "/" not in name]


def _checked_project_name(archive: Path, names: list[str]) -> str:
    for name in names:
        path = PurePosixPath(name.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or name[1:3] in (":/", ":\\"):
            raise UserError(f"{archive} is not unpacked: {name!r} would lie outside its folder.")
    projects = projects_on_top(names)
    if len(projects) != 1:
        raise UserError(f"{archive} is not a packed project, which has one {SUFFIX} file on top.")
    return projects[0]


def _confine(folder: Path) -> None:
    """No project in it may name a file of the receiver's. The mark holds its tables to that too."""
    (folder / UNPACKED).touch()
    for path in list(folder.rglob(f"*{SUFFIX}")):
        with suppress(UserError):  # What cannot be opened reads nothing.
            project = load_project(path)
            if (confined := _kept_within(folder, project)) != project:
                save_project(confined, path)


def _kept_within(folder: Path, project: Project) -> Project:
    """What lies outside is then simply missing, until the user says where it is."""

    def inside(path: str) -> str:
        is_inside = Path(path).is_relative_to(folder)
        return path if is_inside else os.path.join(folder, _LEFT_OUT, Path(path).name)

    project = with_paths(project, inside)
    if (data := project.data) and isinstance(data.origin, FileOrigin):
        images = os.path.normpath(Path(data.origin.path).parent / data.file.image_folder)
        if not Path(images).is_relative_to(folder):
            return project.replace(data=data.replace(file=data.file.replace(image_folder="")))
    return project
