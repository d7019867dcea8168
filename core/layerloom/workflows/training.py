"""From a project to a finished run."""

import math
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import torch

import layerloom
from layerloom.data.loading import load_dataset
from layerloom.figures.kinds import Chart
from layerloom.project.document import Project
from layerloom.results.assessment import Assessment
from layerloom.results.evaluation import against_baseline, final_scores
from layerloom.results.guessing import constant_answer, trivial_name
from layerloom.runs.folder import Report, Run
from layerloom.runs.history import finite_or_none
from layerloom.runtime.batching import take_inputs
from layerloom.runtime.errors import UserError, explain
from layerloom.runtime.files import is_occupied
from layerloom.runtime.models import load_weights
from layerloom.training import rate_finder
from layerloom.training.devices import choose_device, plan_run
from layerloom.training.loop import Best, Trainer
from layerloom.training.monitor import Monitor
from layerloom.training.network import build_network
from layerloom.training.probes.prober import Prober
from layerloom.training.probes.subject import Subject
from layerloom.training.session import Session
from layerloom.training.weight_path import WeightPath
from layerloom.workflows.custom_nodes import measured


def train(
    project: Project, folder: Path, device: str, monitor: Monitor, earlier: Run | None = None
) -> tuple[Assessment, Prober]:
    """With an `earlier` run, go on from its last weights up to the project's number of epochs."""
    if is_occupied(folder):
        raise UserError(f"{folder} already exists. Choose a new folder for the run.")
    session = _session(project, device, continues=earlier is not None)
    first_epoch, best = _take_over(session, earlier) if earlier else (0, None)
    report = Report(
        started=datetime.now().astimezone(),
        plan=session.plan,
        versions={"layerloom": layerloom.__version__, "torch": str(torch.__version__)},
        baseline=trivial_name(session),
        weight_names=session.network.source.attributes,
        start=str(session.network.start or ""),
        continues=earlier.folder.name if earlier else "",
        first_epoch=first_epoch,
        rate_changes=earlier.report().rate_changes if earlier else (),
    )
    subject = Subject(session, WeightPath.load(earlier.journey_path) if earlier else None)
    run = Run.create(folder, session.network.project, session.dataset.encoding, report)
    trainer = None
    try:
        if earlier:
            shutil.copyfile(earlier.history_path, run.history_path)
        with _memory_explained(session.network.project):
            trainer = Trainer(subject, run, monitor, constant_answer(session), first_epoch, best)
            trainer.fit()
            if trainer.best is None:
                raise UserError("The validation loss was never a finite number.")
            scores = final_scores(session)
            subject.path.save(run.journey_path)
    except (UserError, OSError) as error:
        kept = f" The last good weights are in {folder}." * run.weights_path.exists()
        report = report.replace(status="failed", message=explain(error))
        raise UserError(report.message + kept) from error
    except BaseException as error:
        report = report.replace(status="failed", message=f"An unexpected error: {error!r}")
        raise
    else:
        if trainer.finished:
            verdict = against_baseline(scores, report.baseline, subject.traits)
            monitor.findings = monitor.findings + verdict
        report = report.replace(
            status="finished" if trainer.finished else "stopped",
            metrics={part: finite_or_none(each) for part, each in scores.items()},
        )
    finally:
        run.write_report(_with_effort(report, trainer, monitor) if trainer else report)
    trainer.prober.serve()
    return Assessment(subject, run), trainer.prober


def find_rate(project: Project, device: str, monitor: Monitor) -> tuple[float, Chart]:
    session = _session(project, device)
    with _memory_explained(session.network.project):
        return rate_finder.find_rate(session, monitor)


def _session(project: Project, device: str, *, continues: bool = False) -> Session:
    if project.data is None:
        raise UserError("The project has no data to train on. Choose a file or folder for it.")
    device = choose_device(device)
    dataset = load_dataset(project.data)
    batch = dataset.splits.train[: project.recipe.batch_for(len(dataset.splits.train))]
    project = project.replace(data_schema=dataset.schema)
    with _memory_explained(project):
        network = build_network(
            project if continues else measured(project), dataset, blank=continues
        )
        # For graphs, the network works on nodes and not on samples.
        rows = len(take_inputs(network.signature, dataset.fields, batch)[0])
        return Session(network, dataset, plan_run(network.analysis, rows, device))


def _take_over(session: Session, earlier: Run) -> tuple[int, Best]:
    """Load the earlier run's last weights, and return its epochs and its best."""
    if session.dataset.encoding != earlier.encoding():
        raise UserError(f"The data has changed since {earlier.folder}, so it cannot go on.")
    load_weights(session.module, earlier.weights_path)
    weights = {name: each.clone() for name, each in session.module.state_dict().items()}
    if earlier.last_weights_path.exists():
        load_weights(session.module, earlier.last_weights_path)
    report = earlier.report()
    kept = next(iter(report.metrics.values()))
    scores = {name: math.nan if value is None else value for name, value in kept.items()}
    return report.epochs_begun, Best(report.best_epoch or 0, scores, weights)


def _with_effort(report: Report, trainer: Trainer, monitor: Monitor) -> Report:
    return report.replace(
        epochs=int(trainer.epochs),
        epochs_begun=math.ceil(trainer.epochs),
        best_epoch=trainer.best.epoch if trainer.best else None,
        seconds=trainer.seconds,
        samples_per_second=trainer.samples / trainer.seconds if trainer.seconds else 0.0,
        rate_changes=(*report.rate_changes, *trainer.recorder.rate_changes),
        findings=tuple(monitor.findings),
    )


@contextmanager
def _memory_explained(project: Project) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not any(words in str(error) for words in ("out of memory", "allocate memory")):
            raise
        size = project.recipe.batch_for(project.data_schema.samples.train)
        smaller = f"a batch size of {size // 4}, or " if size >= 8 else ""
        raise UserError(f"The device ran out of memory. Try {smaller}smaller layers.") from error
