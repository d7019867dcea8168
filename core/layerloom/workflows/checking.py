"""Check a project against its data as that is now."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from layerloom.analysis.analyse import analyse
from layerloom.analysis.result import Analysis, Problem
from layerloom.data.advice.notes import Question, require_answers
from layerloom.data.loading import load_dataset
from layerloom.data.pretrained import locate_weights
from layerloom.project.document import HUB, Project
from layerloom.runtime.base.errors import UserError, explain
from layerloom.runtime.model.reading import Reading
from layerloom.workflows.custom_nodes import measured


@dataclass(frozen=True)
class Check:
    project: Project
    analysis: Analysis
    notes: list[str]
    questions: list[Question]
    reading: Reading | None


def check(project: Project) -> Check:
    """What cannot be read or may not be run is one more problem, and the rest is still checked."""
    obstacles: list[Problem] = []
    notes: list[str] = []
    questions: list[Question] = []
    reading = None
    with _noting(obstacles):
        if project.data:
            dataset = load_dataset(project.data)
            project, notes = project.replace(data_schema=dataset.schema), dataset.notes
            questions, reading = dataset.questions, dataset.encoding.reading
            require_answers(questions)
    with _noting(obstacles):
        project = measured(project)
    with _noting(obstacles):
        if project.start_from and not project.start_from.startswith(HUB):
            locate_weights(project.start_from)
    analysis = analyse(project)
    return Check(
        project,
        replace(analysis, problems=(*obstacles, *analysis.problems)),
        notes,
        questions,
        reading,
    )


@contextmanager
def _noting(obstacles: list[Problem]) -> Iterator[None]:
    try:
        yield
    except (UserError, OSError) as error:
        obstacles.append(Problem(explain(error)))
