"""Score a project on every sample, a fold at a time, and then train it on them all."""

import csv
import pickle
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import starmap
from pathlib import Path

import numpy as np
import torch

from layerloom.data.loading import load_dataset
from layerloom.figures.kinds import Table
from layerloom.inspection.probed_network import array
from layerloom.project.data_settings import Split
from layerloom.project.document import Project
from layerloom.results.assessment import Assessment
from layerloom.results.rivals import compare, rival_scores
from layerloom.results.stored import CROSS_VALIDATION, Results, folds_path, out_of_fold_path, write
from layerloom.results.summary import why_no_folds
from layerloom.results.wording import format_score, metric_label
from layerloom.runs.folder import Run
from layerloom.runs.history import finite_or_none
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.files import as_text, replacing, writing_csv
from layerloom.scoring.evaluation import Evaluation, intervals, pooled
from layerloom.training.monitor import Monitor
from layerloom.workflows.side_processes import room_for, side_processes
from layerloom.workflows.training import Trained, train

_BATCH = 256


@dataclass(frozen=True)
class _Fold:
    ours: Evaluation
    rivals: dict[str, Evaluation]
    predictions: list[dict[str, str]]


@dataclass(frozen=True)
class _Folds:
    """Any process may score one, and leaves the result in a folder that they share."""

    project: Project
    device: str
    count: int
    scratch: Path

    def missing(self) -> list[int]:
        return [n for n in range(1, self.count + 1) if not self._result(n).exists()]

    def score_free(self, monitor: Monitor, leave: int = 0) -> None:
        """Those that no other process has taken, but for the last few."""
        for number in range(1, self.count + 1 - leave):
            try:
                (self.scratch / f"{number}.taken").mkdir()
            except FileExistsError:
                continue
            self._score(number, monitor)
            if monitor.stopping:
                raise UserError(f"Stopped in fold {number}. Nothing was kept.")

    def finish(self, monitor: Monitor) -> list[_Fold]:
        """All of them, or none if it is stopped first."""
        for number in self.missing():
            if not monitor.stopping:
                self._score(number, monitor)
        numbers = () if monitor.stopping and self.missing() else range(1, self.count + 1)
        return [pickle.loads(self._result(each).read_bytes()) for each in numbers]

    def _result(self, number: int) -> Path:
        return self.scratch / f"{number}.pickle"

    def _score(self, number: int, monitor: Monitor) -> None:
        project = _split(self.project, folds=self.count, fold=number)
        with (
            _in_fold(monitor, number, self.count),
            tempfile.TemporaryDirectory(dir=self.scratch) as folder,
        ):
            assessment, _ = train(project, Path(folder, "fold"), self.device, monitor)
            if monitor.stopping:
                return
            if assessment.part != "test":
                raise UserError(f"Fold {number} has no samples. Use fewer folds.")
            predictions = [{"fold": str(number)} | row for row in _predictions(assessment)]
            fold = _Fold(assessment.evaluation, assessment.rivals, predictions)
        with replacing(self._result(number)) as draft:
            draft.write_bytes(pickle.dumps(fold))


def cross_validate(
    project: Project,
    folder: Path,
    device: str,
    monitor: Monitor,
    count: int,
    *,
    may_fork: bool = False,
) -> Trained:
    """The run is the final model, with the scores and plots of the folds as its results."""
    _require_folds(project, count, folder)
    whole = _split(project, folds="off", test=0.0)
    room = min(room_for(whole, device), count)
    with tempfile.TemporaryDirectory() as scratch:
        folds = _Folds(project, device, count, Path(scratch))
        with side_processes(folds.score_free, room, monitor, may_fork=may_fork) as others:
            # The others take the last folds, while this process trains the final model.
            folds.score_free(monitor, leave=others.alive if may_fork else 0)
            assessment, prober = train(whole, folder, device, monitor)
            if assessment.run.report().status == "finished":
                others.wait_while(lambda: bool(folds.missing()))
                if scored := folds.finish(monitor):
                    _keep(assessment, scored)
    return assessment, prober


def _require_folds(project: Project, count: int, folder: Path) -> None:
    if project.data is None:
        raise UserError("The project has no data to train on. Choose a file or folder for it.")
    if Run(folder).exists:
        raise UserError(f"{folder} already holds a run. Choose another folder.")
    Split.checked({"folds": count})
    dataset = load_dataset(project.data)
    if reason := why_no_folds(project.replace(data_schema=dataset.schema), dataset.encoding):
        raise UserError(reason)


def _split(project: Project, **changes: object) -> Project:
    assert project.data
    return project.replace(data=project.data.replace(split=project.data.split.changed(**changes)))


@contextmanager
def _in_fold(monitor: Monitor, number: int, count: int) -> Iterator[None]:
    """A fold's curves and findings are no part of the run."""
    monitor.fold, before = (number, count), (monitor.records, monitor.findings)
    monitor.records = deque()
    try:
        yield
    finally:
        monitor.records, monitor.findings = before
        monitor.fold = None


@torch.no_grad()
def _predictions(assessment: Assessment) -> Iterator[dict[str, str]]:
    """With the columns of `predict`, where the answer is one class or one list of numbers."""
    probed, rows = assessment.probed, assessment.evaluation.rows
    dataset, output = probed.dataset, probed.signature.outputs[0]
    if len(output.shape) + bool(output.classes) != 1:
        return
    target, encoder = probed.session.targets[0], dataset.encoding.fields[output.field]
    for some in np.split(rows, range(_BATCH, len(rows), _BATCH)):
        answers = encoder.answers(output, array(probed.predict(probed.inputs(some))[0]))
        columns = {"sample": [str(row + 1) for row in some]}
        if names := dataset.sample_names:
            columns["name"] = [as_text(names[row]) for row in some]
        columns["actual"] = [as_text(target.spelled(dataset.fields[output.field][n])) for n in some]
        columns |= {"_".join(filter(None, name)): cells for name, cells in answers.items()}
        yield from (
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        )


def _keep(final: Assessment, folds: list[_Fold]) -> None:
    run, ours = final.run, pooled([each.ours for each in folds])
    alike = zip(*(each.rivals.values() for each in folds), strict=False)
    rivals = dict(zip(folds[0].rivals, map(pooled, alike), strict=False))
    scores = [finite_or_none(each.ours.scores()) for each in folds]
    figures = {
        name: replace(figure, title=f"{figure.title}, out of fold")
        for name, figure in final.plots_of(ours).items()
    }
    rows = [
        [str(number + 1), f"{len(folds[number].ours.rows):,}", *starmap(format_score, own.items())]
        for number, own in enumerate(scores)
    ]
    table = Table("Each fold", "", ["fold", "samples", *map(metric_label, scores[0])], rows)
    results = Results(
        figures | {"folds": table},
        intervals(ours),
        len(ours.rows),
        compare(ours, rivals),
        folds=scores,
        pooled=ours,
    )
    write(folds_path(run), results)
    if predictions := [row for each in folds for row in each.predictions]:
        with writing_csv(out_of_fold_path(run)) as file:
            writer = csv.DictWriter(file, max(predictions, key=len))
            writer.writeheader()
            writer.writerows(sorted(predictions, key=lambda row: int(row["sample"])))
    report = run.report()
    metrics = {part: each for part, each in report.metrics.items() if part != "baseline"}
    metrics[CROSS_VALIDATION] = finite_or_none(ours.scores())
    metrics["baseline"] = rival_scores(next(iter(rivals.values())))
    run.write_report(report.replace(metrics=metrics))
