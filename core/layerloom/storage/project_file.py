"""The file that holds a project."""

import json
import os
from pathlib import Path

from pydantic import ValidationError

from layerloom.analysis.migration import from_format_1
from layerloom.layers import LAYERS
from layerloom.plugins import provider_of
from layerloom.project.document import Project, with_paths
from layerloom.project.limits import MAX_PROJECT_BYTES
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.files import read_json, write_json

FORMAT = 2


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
    return from_format_1(project) if version == 1 else project


def save_project(project: Project, path: Path, home: Path | None = None) -> None:
    """`home` is the folder that the file is about to be moved to, if any."""
    folder = home.resolve() if home else path.resolve().parent
    stored = with_paths(project, lambda absolute: _portable(Path(absolute), folder))
    stored = stored.replace(plugins=_plugins_of(project))
    optional = "search", "lesson", "exercise", "plugins"
    unused = {name for name in optional if not getattr(stored, name)}
    write_json(path, {"format": FORMAT, **stored.model_dump(mode="json", exclude=unused)})


def _plugins_of(project: Project) -> dict[str, str]:
    """One that is not installed here stays named."""
    graphs = project.graph, *(block.graph for block in project.blocks.values())
    keys = sorted({node.type for graph in graphs for node in graph.nodes})
    found = {k: provider_of(LAYERS[k]) if k in LAYERS else project.plugins.get(k) for k in keys}
    return {key: package for key, package in found.items() if package}


def _portable(data: Path, folder: Path) -> str:
    """Relative, unless the two share no folder below the root and so would not move together."""
    related = folder in data.parents or data.parts[:2] == folder.parts[:2]
    return (Path(os.path.relpath(data, folder)) if related else data).as_posix()
