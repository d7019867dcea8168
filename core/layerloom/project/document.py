"""The project, and the file that holds it."""

import json
import os
from collections.abc import Callable
from pathlib import Path

from pydantic import Field, ValidationError

from layerloom.project.data_settings import DataSettings, FileOrigin
from layerloom.project.graph import CUSTOM, Block, Graph, Node
from layerloom.project.limits import MAX_PROJECT_BYTES
from layerloom.project.recipe import Recipe
from layerloom.project.schema import Schema
from layerloom.project.settings import Frozen
from layerloom.project.variants import Searched, Sizing, Variant
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.files import read_json, write_json

FORMAT = 2
SUFFIX = ".layerloom"
HUB = "hf://"  # begins the name of weights on the Hugging Face Hub


class Project(Frozen):
    title: str = "Network"
    description: str = ""
    data: DataSettings | None = None
    data_schema: Schema = Schema()  # typed in while there is no data
    recipe: Recipe = Recipe()
    start_from: str = ""  # the run, safetensors file or hub name that gives the first weights
    graph: Graph = Graph()
    blocks: dict[str, Block] = Field(default_factory=dict)
    variants: tuple[Variant, ...] = ()
    sizing: Sizing | None = None
    search: tuple[Searched, ...] = ()


def load_project(path: Path) -> Project:
    if path.is_dir() or path.suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx"):
        raise UserError(f"{path} is not a project. To make one from data: layerloom new --help")
    if path.stat().st_size > MAX_PROJECT_BYTES:
        raise UserError(f"{path} is larger than a project can be: {MAX_PROJECT_BYTES // 10**6} MB.")
    content = read_json(path)
    version = content.pop("format", None) if isinstance(content, dict) else None
    if not isinstance(version, int) or version < 1:
        raise UserError(f"{path} is not a Layerloom project: it has no format number.")
    if version > FORMAT:
        raise UserError(
            f"{path} was saved by a newer Layerloom (format {version}; this one reads {FORMAT}). "
            "Update Layerloom to open it."
        )
    try:
        project = Project.model_validate(content)
        json.dumps(content, ensure_ascii=False).encode()  # or it could not be saved again
    except UnicodeError as error:
        raise UserError(f"{path} is damaged: it holds half of a Unicode character.") from error
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        cause = first["msg"].removeprefix("Value error, ")
        raise UserError(
            f"{path} is damaged at {place}: {cause}. The file has not been changed."
        ) from error
    folder = path.resolve().parent
    project = with_paths(project, lambda stored: os.path.normpath(folder / stored))
    return upgraded(project, version)


def upgraded(project: Project, version: int) -> Project:
    """One of this format, drawn so that it computes what it did."""
    # What a drawing meant depends on its shapes, which only analysis knows.
    from layerloom.analysis.migration import from_format_1

    return from_format_1(project) if version == 1 else project


def save_project(project: Project, path: Path, home: Path | None = None) -> None:
    """`home` is the folder that the file is about to be moved to, if any."""
    folder = home.resolve() if home else path.resolve().parent
    stored = with_paths(project, lambda absolute: _portable(Path(absolute), folder))
    content = stored.model_dump(mode="json", exclude=None if project.search else {"search"})
    write_json(path, {"format": FORMAT, **content})


def with_each_node(project: Project, change: Callable[[Node], Node]) -> Project:
    """Those inside blocks too."""

    def changed(graph: Graph) -> Graph:
        return graph.replace(nodes=tuple(map(change, graph.nodes)))

    blocks = {name: b.replace(graph=changed(b.graph)) for name, b in project.blocks.items()}
    return project.replace(graph=changed(project.graph), blocks=blocks)


def with_paths(project: Project, convert: Callable[[str], str]) -> Project:
    """Paths are absolute in memory, and relative to the project in its file."""

    def with_file(node: Node) -> Node:
        if node.type == CUSTOM and isinstance(file := node.settings.get("file"), str) and file:
            return node.replace(settings={**node.settings, "file": convert(file)})
        return node

    project = with_each_node(project, with_file)
    if project.start_from and not project.start_from.startswith(HUB):
        project = project.replace(start_from=convert(project.start_from))
    data = project.data
    if data is None or not isinstance(data.origin, FileOrigin):
        return project
    return project.replace(data=data.replace(origin=FileOrigin(path=convert(data.origin.path))))


def _portable(data: Path, folder: Path) -> str:
    """Relative, unless the two share no folder below the root and so would not move together."""
    related = folder in data.parents or data.parts[:2] == folder.parts[:2]
    return (Path(os.path.relpath(data, folder)) if related else data).as_posix()
