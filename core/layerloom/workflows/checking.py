"""Check a project against its data as that is now."""

from dataclasses import dataclass, field, replace

from layerloom.analysis.analyse import analyse
from layerloom.analysis.result import Analysis, Problem
from layerloom.data.loading import load_dataset
from layerloom.project.document import Project
from layerloom.runtime.errors import UserError, explain
from layerloom.workflows.custom_nodes import measured


@dataclass(frozen=True)
class Check:
    project: Project
    analysis: Analysis
    notes: list[str] = field(default_factory=list)


def check(project: Project) -> Check:
    """Unreadable data is one more problem; the graph is then checked on the cached schema."""
    if project.data is None:
        project = measured(project)
        return Check(project, analyse(project))
    try:
        dataset = load_dataset(project.data)
    except (UserError, OSError) as error:
        analysis = analyse(project)
        problems = (Problem(explain(error)), *analysis.problems)
        return Check(project, replace(analysis, problems=problems))
    project = measured(project.replace(data_schema=dataset.schema))
    return Check(project, analyse(project), dataset.notes)
