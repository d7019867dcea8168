"""Retraining hand-ins under the teacher's own rules and data.

Only the drawing and the recipe are taken from a hand-in. Each trains in a process of its own, so
one that crashes or runs on costs only its own row.
"""

import csv
import json
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from layerloom.analysis.analyse import analyse
from layerloom.analysis.result import Analysis
from layerloom.project.document import SUFFIX, Project
from layerloom.project.limits import MAX_PROJECT_BYTES
from layerloom.runs.folder import Report
from layerloom.runtime.base.errors import UserError, explain
from layerloom.runtime.base.files import as_text, writing_csv
from layerloom.runtime.base.folders import ending_in, list_files
from layerloom.storage.project_file import load_project, save_project
from layerloom.workflows.checking import check
from layerloom.workflows.custom_nodes import python_files
from layerloom.workflows.exercises import rules, score_in, score_rule
from layerloom.workflows.packing import ZIP_DAMAGE, projects_on_top


class Mark(NamedTuple):
    file: str
    outcome: str  # passed, goal missed, rule broken, too slow or failed
    score: float | None = None
    parameters: int | None = None
    epochs: int | None = None
    reason: str = ""


def hand_ins(folder: Path, exercise: Path) -> list[str]:
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder.")
    names = ending_in(list_files(folder), (SUFFIX, ".zip"))
    if not (names := [each for each in names if (folder / each).resolve() != exercise.resolve()]):
        raise UserError(f"{folder} holds no projects or packs to mark.")
    return names


def marks(folder: Path, names: list[str], teacher: Project, seconds: float) -> Iterator[Mark]:
    if not (teacher.exercise and teacher.data):
        raise UserError(
            "The teacher's project needs data and an exercise. See `layerloom exercise`."
        )
    checked = check(teacher)
    if checked.reading is None or any(each.blocks for each in checked.questions):
        raise UserError(checked.analysis.errors[0].message)  # about the data
    for name in names:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            try:
                handed = _opened(folder / name, Path(scratch))
                yield _marked(name, handed, checked.project, Path(scratch), seconds)
            except (UserError, OSError) as error:
                yield Mark(name, "failed", reason=explain(error).replace(scratch, name))


def write_marks(found: list[Mark], metric: str, out: Path) -> None:
    with writing_csv(out) as file:
        header = [metric if name == "score" else name for name in Mark._fields]
        rows = ([as_text(e) if isinstance(e, str) else e for e in row] for row in (header, *found))
        csv.writer(file).writerows(rows)


def _opened(path: Path, scratch: Path) -> Project:
    """Of a pack, nothing but the project is read."""
    if path.suffix.lower() == SUFFIX:
        return load_project(path)
    try:
        with zipfile.ZipFile(path) as pack:
            names = projects_on_top(pack.namelist())
            if len(names) != 1:
                raise UserError(f"It is not a packed project, which has one {SUFFIX} file on top.")
            with pack.open(names[0]) as packed:
                (copy := scratch / f"packed{SUFFIX}").write_bytes(
                    packed.read(MAX_PROJECT_BYTES + 1)
                )
    except ZIP_DAMAGE as error:
        raise UserError(f"It is damaged or is not a zip file: {error}.") from error
    return load_project(copy)


def _marked(name: str, handed: Project, teacher: Project, scratch: Path, seconds: float) -> Mark:
    assert teacher.exercise
    project = teacher.replace(graph=handed.graph, blocks=handed.blocks, recipe=handed.recipe)
    if python_files(project):
        return Mark(name, "rule broken", reason="It has a Custom node, whose Python is not run.")
    if errors := (analysis := analyse(project)).errors:
        raise UserError(errors[0].message)
    mark = Mark(name, "rule broken", None, analysis.parameters, project.recipe.epochs)
    if broken := [
        each.text for each in rules(teacher.exercise, project, analysis) if not each.holds
    ]:
        return mark._replace(reason="; ".join(broken))
    if _reads_and_predicts(analysis) != _reads_and_predicts(analyse(teacher)):
        return mark._replace(reason="Its Inputs and Outputs are not the exercise's.")
    try:
        report = _trained(project, scratch, seconds)
    except subprocess.TimeoutExpired:
        return mark._replace(outcome="too slow", reason=f"It was stopped after {seconds:g} s.")
    verdict = score_rule(teacher.exercise, score := score_in(teacher.exercise, report))
    outcome = "passed" if verdict.holds else "goal missed"
    return mark._replace(outcome=outcome, score=score, reason="" if verdict.holds else verdict.text)


def _reads_and_predicts(analysis: Analysis) -> set[tuple[str, bool]]:
    """Or a hand-in could be scored on copying its input, or be given the answers."""
    ends = filter(None, (step.plan.binding for step in analysis.steps.values()))
    return {(each.field.name, bool(each.distribution)) for each in ends}


def _trained(project: Project, scratch: Path, seconds: float) -> Report:
    save_project(project, path := scratch / f"marked{SUFFIX}")
    # -P keeps files in the working folder, which may hold the hand-ins, from being imported.
    command = [sys.executable, "-P", "-X", "utf8", "-m", "layerloom", "train", str(path), "--json"]
    done = subprocess.run(
        command, capture_output=True, encoding="utf-8", errors="replace", timeout=seconds
    )
    if done.returncode:
        said = done.stderr.strip().splitlines() or [f"Training ended with {done.returncode}."]
        raise UserError(said[-1].removeprefix(f"{path}: "))
    stored = json.loads(done.stdout)
    return Report.model_validate({key: stored[key] for key in Report.model_fields})
