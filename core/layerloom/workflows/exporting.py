"""Export a run, or a project's untrained network."""

from pathlib import Path

from layerloom.data.loading import load_dataset
from layerloom.exchange.exporting import export
from layerloom.exchange.formats import Format
from layerloom.project.document import load_project
from layerloom.results.trained import load_network
from layerloom.runs.folder import Run
from layerloom.training.network import build_network


def export_path(source: Path, format: Format, out: Path) -> float:
    if source.is_dir():
        return export(load_network(Run.open(source)), format, out)
    project = load_project(source)
    network = build_network(project, load_dataset(project.data) if project.data else None)
    return export(network, format, out)
