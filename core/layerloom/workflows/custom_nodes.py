"""The Python of a project's Custom nodes: finding it, copying it and measuring what it gives."""

import hashlib
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from layerloom.analysis.analyse import analyse
from layerloom.layers.custom import Measurement, Request, Requests, noting_requests
from layerloom.project.document import Project, with_each_node, with_paths
from layerloom.project.graph import CUSTOM, Node
from layerloom.project.user_code import CONSENT, UserCode, kept_folder
from layerloom.runtime.base.errors import UserError, explain

_PATIENCE_SECONDS = 120


def custom_nodes(project: Project) -> list[Node]:
    graphs = [project.graph, *(block.graph for block in project.blocks.values())]
    return [node for graph in graphs for node in graph.nodes if node.type == CUSTOM]


def python_files(project: Project) -> list[str]:
    files = (str(node.settings.get("file", "")) for node in custom_nodes(project))
    return [file for file in dict.fromkeys(files) if file]


def python_of(project: Project) -> list[UserCode]:
    """What its Custom nodes would run, as far as that can be read."""
    return [code for file in python_files(project) if (code := _read(file))]


def python_of_run(project: Project) -> list[UserCode]:
    """The same for a run's frozen project, whose files may have changed since."""
    found = {}
    for request, measurement in _requests(project).items():
        with suppress(UserError, OSError):
            if measurement:
                code = UserCode.as_measured(Path(request.file), measurement.digest)
                found[code.path, code.digest] = code
    return list(found.values())


def with_python_in(folder: Path, project: Project, python: list[UserCode]) -> Project:
    """Copy this code into `folder`, and point the Custom nodes at the copies."""
    copies = {}
    for code in python:
        code.write(own := folder.resolve() / "python" / code.digest[:8])
        copies[code.path] = str(own / code.path.name)
    return with_paths(project, lambda path: copies.get(Path(path), path))


def is_measured(project: Project, *, without_failures: bool = False) -> bool:
    return all(
        found and _is_current(request, found) and not (without_failures and found.error)
        for request, found in _requests(project).items()
    )


def measured(project: Project) -> Project:
    """Runs the user's Python for what is not known, and for what failed last time."""
    known: dict[Request, Measurement] = {}
    while missing := {r: m for r, m in _requests(project).items() if r not in known}:
        stale = {r for r, m in missing.items() if not (m and _is_current(r, m) and not m.error)}
        known |= {r: m if m and r not in stale else _measure(r) for r, m in missing.items()}
        if stale:
            project = with_each_node(project, _given(known))
    return project


def _requests(project: Project) -> Requests:
    with noting_requests() as requests:
        if custom_nodes(project):
            analyse(project)
    return requests


def _given(known: dict[Request, Measurement]) -> Callable[[Node], Node]:
    def change(node: Node) -> Node:
        if node.type != CUSTOM:
            return node
        own = node.settings.get("file"), node.settings.get("class_name")
        found = [m for r, m in known.items() if (r.file, r.call.partition("(")[0]) == own]
        stored = [each.model_dump(mode="json", exclude_defaults=True) for each in found]
        return node.replace(settings={**node.settings, "measured": stored})

    return change


def _read(file: str) -> UserCode | None:
    with suppress(UserError, OSError):
        return UserCode.read(Path(file))
    return None


def _is_current(request: Request, found: Measurement) -> bool:
    code = _read(request.file)
    return found.digest == (code.digest if code else "")


def _measure(request: Request) -> Measurement:
    first, *others = request.inputs
    wanted = Measurement(digest="", call=request.call, given=first, further_given=tuple(others))
    try:
        code = UserCode.read(Path(request.file))
    except (UserError, OSError) as error:
        return wanted.replace(error=explain(error))
    wanted = wanted.replace(digest=code.digest)
    question = wanted.model_dump_json()
    answer = kept_folder(code.digest) / f"{hashlib.sha256(question.encode()).hexdigest()[:16]}.json"
    if (found := _stored(answer)) and not found.error:
        return found
    CONSENT.require(code)
    answer.unlink(missing_ok=True)
    allowed = str(answer.with_name(code.path.name))  # the copy, which cannot have changed since
    # -P keeps files in the working folder from being imported.
    command = [sys.executable, "-P", "-m", "layerloom.exchange.measuring", allowed, question]
    try:
        ended = subprocess.run(
            [*command, answer], input=b"", capture_output=True, timeout=_PATIENCE_SECONDS
        )
    except subprocess.TimeoutExpired:
        return wanted.replace(error=f"it was still running after {_PATIENCE_SECONDS} seconds.")
    return _stored(answer) or wanted.replace(
        error=f"it ended Python with status {ended.returncode}."
    )


def _stored(path: Path) -> Measurement | None:
    with suppress(OSError, ValueError):
        return Measurement.model_validate_json(path.read_bytes())
    return None
