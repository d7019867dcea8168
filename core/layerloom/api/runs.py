"""Train projects, and use their runs."""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import pandas

from layerloom.api import projects
from layerloom.api.answers import read_answers
from layerloom.api.notebook import card
from layerloom.api.sources import Place, Source, as_file
from layerloom.api.torch_state import left_as_it_was
from layerloom.cli.training import run_folder
from layerloom.cli.working import on_worker
from layerloom.figures.pages import to_html
from layerloom.results.history_charts import Look, history_chart
from layerloom.results.summary import answer, scores_table, stored_results
from layerloom.results.trained import load_network
from layerloom.results.wording import headline
from layerloom.runs import folder
from layerloom.runs.curves import Curves
from layerloom.training.monitor import Monitor
from layerloom.workflows import predicting, training

if TYPE_CHECKING:
    from torch import nn


class Run:
    """A trained network in its folder. Get one from `train` or `load`."""

    def __init__(self, stored: folder.Run) -> None:
        self._run = stored

    @property
    def folder(self) -> Path:
        return self._run.folder

    @property
    def metrics(self) -> dict[str, dict[str, float | None]]:
        """By part and score, as in `metrics["test"]["accuracy"]`."""
        return self._run.report().metrics

    def module(self) -> "nn.Module":
        """With its weights, in evaluation mode. It takes encoded inputs, as an export does."""
        with left_as_it_was():
            return load_network(self._run).module

    def predict(self, source: Source) -> pandas.DataFrame:
        """The columns of `layerloom predict`. Its notes on the input come as warnings."""
        with TemporaryDirectory() as scratch, left_as_it_was():
            path = as_file(source, Path(scratch), self._run.encoding())
            _, notes = predicting.predict(self._run, path, out := Path(scratch, "answers.csv"))
            answers = read_answers(out, predicting.signature_of(self._run))
        for note in notes:
            warnings.warn(note, stacklevel=2)
        is_for_rows = "after" not in answers and "after_row" not in answers
        if isinstance(source, pandas.DataFrame | pandas.Series) and is_for_rows:
            answers.index = source.index if len(answers) == len(source) else answers.index
        return answers

    def __repr__(self) -> str:
        return "\n".join([f"Run {str(self.folder)!r}", *self._sentences()])

    def _repr_html_(self) -> str:
        report, curves = self._run.report(), Curves(self._run.records())
        scores = scores_table(report, stored_results(self._run)) if report.metrics else None
        figures = scores, history_chart("loss", curves, curves.epoch or 1, Look())
        return card(self.folder.name, self._sentences(), (to_html(e) for e in figures if e))

    def _sentences(self) -> list[str]:
        report = self._run.report()
        said = answer(report, stored_results(self._run)) if report.metrics else [headline(report)]
        return [*said, *map(str, report.findings)]


def train(
    project: projects.Project | Place,
    out: Place | None = None,
    epochs: int | None = None,
    *,
    device: str = "auto",
    **recipe: object,
) -> Run:
    """As `layerloom train`. `recipe` changes any other setting, such as `learning_rate=0.01`."""
    project = project if isinstance(project, projects.Project) else projects.open(project)
    changes = recipe if epochs is None else {"epochs": epochs, "patience": "off"} | recipe
    wanted = project.document.replace(recipe=project.document.recipe.changed(**changes))
    runs = folder.runs_folder(project.path or Path("layerloom"))
    with run_folder(Path(out) if out else None, runs) as place, left_as_it_was():

        def job(monitor: Monitor) -> None:
            assessment, _ = training.train(wanted, place, device, monitor)
            if project.scratch:  # Its data will not last.
                assessment.results()

        on_worker(job, wanted.recipe.epochs)
    return load(place)


def load(run: Place) -> Run:
    """A run's folder. Predicting needs none of its training data."""
    return Run(folder.Run.open(Path(run).resolve()))
