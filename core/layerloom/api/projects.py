"""Make, open and save projects."""

import filecmp
import shutil
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, get_args

from layerloom.api.notebook import card
from layerloom.api.sources import Place, Source, as_file
from layerloom.cli.options import refuse_to_replace
from layerloom.cli.progress import showing_progress
from layerloom.codegen.generate import generate
from layerloom.project import document
from layerloom.project.data_settings import FileOrigin, Task
from layerloom.project.typed_settings import with_typed
from layerloom.project.user_code import CONSENT
from layerloom.results.diagram import diagram
from layerloom.runtime.base.errors import UserError, counted, listed
from layerloom.runtime.base.files import replacing
from layerloom.storage.project_file import load_project, save_project
from layerloom.workflows.checking import Check, check
from layerloom.workflows.fitting import file_origin
from layerloom.workflows.starting import new_project

if TYPE_CHECKING:
    from torch import nn


class Project:
    """A network, its data and its recipe. Get one from `new` or `open`."""

    def __init__(
        self,
        stored: document.Project,
        path: Path | None = None,
        scratch: "TemporaryDirectory[str] | None" = None,
    ) -> None:
        self.document, self.path = stored, path
        self.scratch = scratch  # holds data that was given in memory, for as long as this lives

    @cached_property
    def _checked(self) -> Check:
        return check(self.document)

    @property
    def notes(self) -> list[str]:
        """How the data was read, and what was left out."""
        return list(map(str, self._checked.notes))

    @property
    def questions(self) -> dict[str, dict[str, dict[str, str]]]:
        """What the data leaves open. Each answer has the `settings` of `new` that give it."""
        return {
            str(question): {
                answer.label: dict(each.split("=", 1) for each in answer.changes)
                for answer in question.answers
            }
            for question in self._checked.questions
        }

    @property
    def problems(self) -> list[str]:
        """The errors and warnings of `layerloom check`."""
        return list(map(str, self._checked.analysis.problems))

    @property
    def source(self) -> str:
        """The network as PyTorch code."""
        return generate(self._checked.analysis, self.document.title).text

    def module(self) -> "nn.Module":
        """The network before training, with its scaling fitted to the data."""
        from layerloom.api.torch_state import left_as_it_was
        from layerloom.workflows.exporting import untrained_network

        with left_as_it_was():
            return untrained_network(self.document).module

    def save(self, path: Place, *, force: bool = False) -> None:
        """Data that was given in memory is written beside it."""
        refuse_to_replace(path := Path(path), force, is_project=True)
        data = self.document.data
        if self.scratch and data and isinstance(data.origin, FileOrigin):
            given = Path(data.origin.path)
            kept = path.with_name(f"{path.stem}-data{given.suffix}")
            if not (kept.is_file() and filecmp.cmp(given, kept, shallow=False)):
                refuse_to_replace(kept, force)
                with replacing(kept) as draft:
                    shutil.copyfile(given, draft)
            self.document = self.document.replace(data=data.replace(origin=file_origin(kept)))
        save_project(self.document, path)
        self.path = path.resolve()

    def __repr__(self) -> str:
        return "\n".join([f"Project {self.document.title!r}", *self._sentences()])

    def _repr_html_(self) -> str:
        title, analysis = self.document.title, self._checked.analysis
        return card(title, self._sentences(), [diagram(analysis, title)] if analysis.steps else [])

    def _sentences(self) -> list[str]:
        schema, size = self._checked.project.data_schema, self._checked.analysis.parameters
        fields = (f"{e.role} {e.name!r}: {e.describe()}" for e in schema.fields)
        return [
            "; ".join([counted(size, "parameter"), *fields]) + ".",
            *self.notes,
            *(f"Question: {each}" for each in self.questions),
            *self.problems,
        ]


def new(
    data: Source | None = None,
    target: str | Sequence[str] | None = (),
    template: str | None = None,
    *,
    task: Task | None = None,
    settings: Mapping[str, object] | None = None,
) -> Project:
    """As `layerloom new`. `settings` are those of `--set`, such as {"series.horizon": 7}."""
    if task and task not in get_args(Task):
        raise UserError(f"There is no task {task!r}. Choose from {listed(get_args(Task))}.")
    typed = [f"{name}={value}" for name, value in (settings or {}).items()]
    scratch = TemporaryDirectory(ignore_cleanup_errors=True)
    path = None if data is None else as_file(data, Path(scratch.name))
    targets = [target] if isinstance(target, str) else list(target or ())
    with showing_progress():
        adjust = partial(with_typed, typed=typed) if typed else None
        made = new_project(template, path, targets, task, adjust)
    if path and path.is_relative_to(scratch.name):
        return Project(made, scratch=scratch)
    scratch.cleanup()
    return Project(made)


def open(path: Place) -> Project:
    """A project's file. Opening runs no code."""
    return Project(load_project(Path(path)), Path(path).resolve())


def allow_python() -> None:
    """From now on, let Custom nodes run their files, as `--allow-python` does."""
    CONSENT.to_everything = True
