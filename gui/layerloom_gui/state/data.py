"""The project's data, loaded on a thread of its own whenever its settings change."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from layerloom.data.advice.notes import Question
from layerloom.data.builtin.downloads import download
from layerloom.data.builtin.origins import download_of, pack_around
from layerloom.data.dataset import Dataset, pinned
from layerloom.data.kinds.base import Thumbnail
from layerloom.data.pretrained import asking_first, locate_weights, needs_download
from layerloom.project.data_settings import DataSettings, FileOrigin
from layerloom.project.document import Project
from layerloom.runs.folder import runs_folder
from layerloom.runs.relocating import follow_data, lost_data
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.files_read import confined_to
from layerloom.runtime.base.progress import Cancelled, reporting_to
from layerloom.workflows.data_choices import needs_another_network
from layerloom.workflows.fitting import data_at, file_origin, with_data
from layerloom.workflows.photos import without_chosen_size
from layerloom.workflows.previewing import thumbnails
from layerloom.workflows.starting import new_project, suggested_project
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.file_watch import FileWatch
from layerloom_gui.state.jobs import Jobs, once_painted

_POLL_SECONDS = 0.05


@dataclass
class Load:
    """Shared with the thread that reads. Each attribute has one writer."""

    doing: str = "Reading the data"
    share: float | None = None
    is_cancelled: bool = False
    may_download: bool | None = None  # the user's answer, once asked
    columns: list[str] = field(default_factory=list)  # of a table that is refused
    since: int = field(default_factory=time.time_ns)

    def hear(self, doing: str, share: float | None) -> None:
        self.doing, self.share = doing, share
        if self.is_cancelled:
            raise Cancelled


@dataclass(frozen=True)
class _Read:
    dataset: Dataset
    pictures: tuple[list[Thumbnail], str]
    suggestion: Project | None = None
    has_moved_runs: bool = False


class DataState(QObject):
    changed = Signal()
    refused = Signal(str)
    labelling_wanted = Signal(object)  # with the names of any images to show first
    asked = Signal(object, str)  # a Load, and the question that its may_download answers
    runs_followed = Signal()  # the data, which had moved

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self._editor = editor
        self._thread = ThreadPoolExecutor(1, "layerloom-data")
        self._jobs = Jobs(self)
        self.watch = FileWatch(self, self._thread)
        self.watch.changed.connect(self._read_again)
        self._suggested: Project | None = None
        self.settings: DataSettings | None = None
        self.dataset: Dataset | None = None
        self.pictures: tuple[list[Thumbnail], str] = [], ""
        self.error: str | None = None
        # While there is none, data that could not be read, and why.
        self.attempt: tuple[DataSettings, str] | None = None
        self.columns: list[str] = []  # of that data, so that another target can be chosen
        self.load: Load | None = None
        editor.changed.connect(self._follow_project)
        editor.opened.connect(self.reload)

    @property
    def loading(self) -> bool:
        return self.load is not None

    @property
    def questions(self) -> list[Question]:
        """Those that stop training come first."""
        asked = self.dataset.questions if self.dataset else []
        return sorted(asked, key=lambda each: not each.blocks)

    @property
    def is_suggested(self) -> bool:
        """Whether the network and the recipe are still just as Layerloom chose them."""
        ours, now = self._suggested, self._editor.project
        return ours is not None and (ours.graph, ours.recipe) == (now.graph, now.recipe)

    def change(self, settings: DataSettings, *, suggest: bool = False) -> None:
        """The project changes, in one undo step, only if the data can be read this way.

        A suggested network that the user has left alone is chosen afresh if the data needs it.
        """
        before = self.dataset if self.is_suggested else None
        suggest = suggest or bool(self.attempt and not self._editor.project.graph.nodes)
        afresh = without_chosen_size(settings, self._suggested)
        lost, path = lost_data(self._editor.project), self._editor.path
        # Generating by class has the same fields as classifying.
        turns = self.settings and (settings.task == "generate") != (
            self.settings.task == "generate"
        )

        def read() -> _Read:
            if name := download_of(settings.origin):
                download(name)
            found = _read(settings)
            if (
                lost
                and path
                and follow_data(runs_folder(path), lost, settings.origin, found.dataset)
            ):
                found = replace(found, has_moved_runs=True)
            is_outdated = before and (turns or needs_another_network(before, found.dataset))
            if suggest or is_outdated:
                project = suggested_project(afresh)
                assert project.data
                return replace(_read(project.data), suggestion=project)
            return found

        def commit(found: _Read) -> None:
            project = self._editor.project
            if chosen := found.suggestion:
                is_same = project.data and project.data.origin == settings.origin
                project = self._suggested = (
                    chosen.replace(title=project.title) if is_same else chosen
                )
            else:
                project = with_data(project, pinned(settings, found.dataset), found.dataset.schema)
            self.settings, self.attempt, self.pictures = project.data, None, found.pictures
            self._editor.apply("suggest a network" if suggest else "change data", project)
            self._watch_files(found.dataset.files)
            self._settle(found.dataset, None)
            if found.has_moved_runs:
                self.runs_followed.emit()

        def refuse(message: str) -> None:
            if not self.dataset and settings != self.settings:
                self.attempt = settings, message
            self._refuse(message)

        self._start(read, commit, refuse, None if self.dataset else settings)

    def start_from(self, path: Path, done: Callable[[Project], None]) -> None:
        settings = data_at(file_origin(path), None)

        def made(project: Project) -> None:
            self._resume()
            self._suggested = project
            done(project)

        def refuse(message: str) -> None:
            # With no project to lose, the Data page opens to offer other ways to read it.
            if self._is_blank:
                self._editor.open(Project(), self._editor.path)
                self.attempt = settings, message
            self._refuse(message)

        self._start(
            partial(new_project, None, path), made, refuse, settings if self._is_blank else None
        )

    def has_first_weights(self, then: Callable[[], object]) -> bool:
        """If they are not here yet, a download is offered, and `then` follows it."""
        if not needs_download(start_from := self._editor.project.start_from):
            return True

        def fetched(_: Path) -> None:
            self._resume()
            then()

        def failed(message: str) -> None:
            if self.load and self.load.may_download is False:
                self._resume()
            else:
                self._refuse(message)

        self._start(partial(locate_weights, start_from), fetched, failed)
        return False

    def reload(self) -> None:
        self.settings, self.attempt = self._editor.project.data, None
        self.dataset = self.error = None
        self.watch.stop()
        if self.settings:
            self._read_own(self.settings)
        else:
            self._abandon()
            self._settle(None, None)

    def give_up(self) -> None:
        """Stop any load, and go back to the data that the project has."""
        self._abandon()
        self.attempt = None
        was_own = self.settings and not (self.dataset or self.error)
        self._settle(self.dataset, "Reading was cancelled." if was_own else self.error)

    def close(self) -> None:
        self.watch.stop()
        self._abandon()
        self._thread.shutdown()

    @property
    def _is_blank(self) -> bool:
        return self._editor.project == Project() and not self._editor.undoable

    def _follow_project(self) -> None:
        project = self._editor.project
        if project.data != self.settings:
            self.reload()
        elif self.dataset and not self.load and self.dataset.schema != project.data_schema:
            self._editor.refresh(project.replace(data_schema=self.dataset.schema))

    def _read_again(self) -> None:
        """What was read before stays on show meanwhile."""
        if self.settings and not self.load:
            self._editor.said.emit("The data's files have changed, so they are read again.")
            self._read_own(self.settings)

    def _read_own(self, settings: DataSettings) -> None:
        self._start(partial(_read, settings), self._loaded, self._failed, settings)

    def _watch_files(self, files: list[Path]) -> None:
        self.watch.stop()
        if self.load and self.settings and isinstance(self.settings.origin, FileOrigin):
            self.watch.follow(Path(self.settings.origin.path), files, self.load.since)

    def _start(
        self,
        work: Callable[[], Any],
        done: Callable[[Any], None],
        failed: Callable[[str], None],
        shown: DataSettings | None = None,
    ) -> None:
        """`shown` is the data that the Data page will offer to read otherwise, if this fails."""
        self._abandon()
        load = self.load = Load()

        def watched() -> Any:
            with reporting_to(load.hear), asking_first(partial(self._ask, load)):
                try:
                    return work()
                except UserError:
                    load.columns = _column_names(shown) if shown else []
                    raise

        def fail(message: str) -> None:
            if shown:
                self.columns = load.columns
            failed(message)

        def begin() -> None:
            if not load.is_cancelled:
                self._jobs.follow(self._thread.submit(watched), done, fail)

        once_painted(self, begin)
        self.changed.emit()

    def _ask(self, load: Load, question: str) -> bool:
        """On the thread that reads, which waits for the answer."""
        self.asked.emit(load, question)
        while load.may_download is None:
            load.hear("Waiting for your answer", None)
            time.sleep(_POLL_SECONDS)
        return load.may_download

    def _abandon(self) -> None:
        if self.load:
            self.load.is_cancelled = True
        self._jobs.forget()

    def _loaded(self, found: _Read) -> None:
        self.pictures = found.pictures
        self._watch_files(found.dataset.files)
        self._settle(found.dataset, None)
        self._follow_project()

    def _failed(self, message: str) -> None:
        self._watch_files(self.dataset.files if self.dataset else [])
        self._settle(None, message)

    def _refuse(self, message: str) -> None:
        self._resume()
        self.refused.emit(message)

    def _resume(self) -> None:
        if self.dataset or self.error or not self.settings:
            self._settle(self.dataset, self.error)
        else:
            self.reload()  # The other request had displaced the project's own load.

    def _settle(self, dataset: Dataset | None, error: str | None) -> None:
        self.dataset, self.error, self.load = dataset, error, None
        self.changed.emit()


def _column_names(settings: DataSettings) -> list[str]:
    """None, unless the data is a file that can be read as a table."""
    from layerloom.data.found import Found

    if not (isinstance(origin := settings.origin, FileOrigin) and Path(origin.path).is_file()):
        return []
    try:
        with confined_to(pack_around(settings)):
            return list(Found(Path(origin.path), settings).table.columns)
    except UserError:
        return []


def _read(settings: DataSettings) -> _Read:
    from layerloom.data.loading import load_dataset

    dataset = load_dataset(settings)
    return _Read(dataset, thumbnails(dataset))
