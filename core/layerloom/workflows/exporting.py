"""Export a run, or a project's network as it is before training."""

from pathlib import Path

from layerloom.data.loading import load_dataset
from layerloom.project.document import Project
from layerloom.results.trained import load_network
from layerloom.runs.folder import Run
from layerloom.storage.project_file import load_project
from layerloom.training.network import Network, build_network
from layerloom.workflows.custom_nodes import measured
from layerloom.workflows.memory import require_memory


def network_at(source: Path) -> Network:
    if source.is_dir():
        return load_network(Run.open(source))
    return untrained_network(load_project(source))


def untrained_network(project: Project) -> Network:
    dataset = load_dataset(project.data) if project.data else None
    project = project.replace(data_schema=dataset.schema) if dataset else project
    project = measured(project)
    require_memory(project, "cpu", 1)  # An export holds about as many copies of the weights.
    return build_network(project, dataset)
