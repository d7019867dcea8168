"""Make a project of an existing model, with its weights in a file beside it."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from layerloom.analysis.analyse import analyse
from layerloom.data.builtin.downloads import download
from layerloom.data.builtin.origins import download_of
from layerloom.data.dataset import pinned
from layerloom.data.loading import load_dataset
from layerloom.data.pretrained import CONFIGURATION, PRETRAINED, locate_weights, short_name
from layerloom.exchange.importing.checkpoints import read_checkpoint
from layerloom.exchange.importing.converting import Imported, Unconvertible
from layerloom.project import edits
from layerloom.project.data_settings import Task
from layerloom.project.document import Project
from layerloom.runtime.base.errors import UserError, counted
from layerloom.runtime.model.calling import save_weights
from layerloom.storage.project_file import save_project
from layerloom.training.network import build_network
from layerloom.training.published_weights import as_drawn
from layerloom.training.starting_weights import fitting_weights
from layerloom.workflows.fitting import data_at, origin_named, with_data
from layerloom.workflows.pretrained import pretrained_network
from layerloom.workflows.text_encoders import text_classifier


@dataclass(frozen=True)
class Request:
    source: str
    shapes: Sequence[tuple[int, ...]] = ()
    weights: Path | None = None
    task: Task | None = None
    partial: bool = False
    data: Path | None = None
    targets: Sequence[str] = ()


def import_model(request: Request, path: Path) -> Imported:
    imported = _read(request)
    if imported.gaps and not request.partial:
        advice = " With --partial, each becomes an empty Custom node for you to fill or replace."
        raise Unconvertible(imported.project.title, imported.gaps, advice)
    project = imported.project
    if imported.weights:
        project = project.replace(start_from=str(weights := _free_name(path.resolve())))
    if request.data:
        project, notes = _answering_each_step(_on_data(project, request, request.data))
        imported = replace(imported, notes=[*imported.notes, *notes])
    if imported.weights:
        save_weights(imported.weights, weights)
    save_project(project, path)
    problems = [] if imported.gaps else analyse(project).errors
    return replace(imported, project=project, notes=[*imported.notes, *map(str, problems)])


def _read(request: Request) -> Imported:
    source = request.source
    if python := re.fullmatch(r"(.+?\.py)(?::(.*))?", source, re.DOTALL):
        from layerloom.exchange.importing.from_python import import_python

        file, wanted = Path(python[1]), python[2] or ""
        return import_python(file, wanted, request.shapes, request.weights, request.task)
    if short_name(source):
        return _pretrained(request)
    if Path(source).name == CONFIGURATION or Path(source, CONFIGURATION).is_file():
        return Imported(
            text_classifier(source.removesuffix(CONFIGURATION) or "."), {}, [], [], None
        )
    if not source.lower().endswith(".onnx"):
        raise UserError(
            f"{source} cannot be imported. Give file.py:ClassName (with any weights as --weights), "
            f"file.onnx, a text encoder's folder, or one of {', '.join(PRETRAINED)}."
        )
    if request.weights:
        raise UserError("An ONNX file holds its own weights, so leave out --weights.")
    from layerloom.exchange.importing.from_onnx import import_onnx

    return import_onnx(Path(source), request.shapes, request.task)


def _pretrained(request: Request) -> Imported:
    project = pretrained_network(request.source)
    for shape in request.shapes:
        image = project.data_schema.fields[0].replace(shape=shape)
        project = project.replace(data_schema=project.data_schema.with_field(image))
    if request.weights is None:
        locate_weights(project.start_from)
        return Imported(project, {}, [], [], None)
    weights, network = read_checkpoint(request.weights), build_network(project, blank=True)
    start = fitting_weights(as_drawn(weights), network.source, network.module)
    if lacking := [each for each in start.fresh if "/" in each]:  # The new head is in no block.
        raise UserError(
            f"{request.weights} is not a {request.source}: it has no weights for "
            f"{counted(len(lacking), 'layer')}, such as {lacking[0]}."
        )
    return Imported(project, weights, [], [], None)


def _on_data(project: Project, request: Request, path: Path) -> Project:
    settings = data_at(origin_named(path), project)
    if name := download_of(settings.origin):
        download(name)
    task = request.task or ("reconstruct" if analyse(project).reconstructs else settings.task)
    given, answer = project.data_schema.fields[0], project.data_schema.fields[-1]
    if task == "auto" and not request.targets and 0 < given.vocabulary == len(answer.classes):
        task = "generate"  # It answers with one of its own tokens.
    settings = settings.replace(targets=tuple(request.targets), task=task)
    dataset = load_dataset(settings)
    return with_data(project, pinned(settings, dataset), dataset.schema)


def _answering_each_step(project: Project) -> tuple[Project, list[str]]:
    """A language model may keep only its last step when it predicts, but it learns from all."""
    picks = [n for n in project.graph.nodes if n.type == "pick_step" and not n.settings]
    if not (project.data_schema.continues_text and picks):
        return project, []
    note = "It answered only for its last step. To learn from a text, it now answers for each."
    return edits.dissolve(project, *(each.id for each in picks)), [note]


def _free_name(project: Path) -> Path:
    """Earlier weights stay, since runs may have started from them."""
    marks = itertools.chain([""], (f"-{n}" for n in itertools.count(2)))
    names = (project.with_name(f"{project.stem}-imported{mark}.safetensors") for mark in marks)
    return next(each for each in names if not each.exists())
