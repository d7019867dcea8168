"""From a project to a finished run."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import torch

import layerloom
from layerloom.data.loading import load_dataset
from layerloom.project.document import Project
from layerloom.results.evaluation import baseline_name, final_scores
from layerloom.results.trained import load_network
from layerloom.runs.folder import Report, Run
from layerloom.runs.history import finite_or_none
from layerloom.runtime.batching import take_inputs
from layerloom.runtime.errors import UserError, explain
from layerloom.runtime.files import is_occupied
from layerloom.training.devices import choose_device, plan_run
from layerloom.training.loop import Trainer
from layerloom.training.monitor import Monitor
from layerloom.training.network import build_network
from layerloom.training.probes import Prober
from layerloom.training.session import Session


def train(project: Project, folder: Path, device: str, monitor: Monitor) -> tuple[Run, Prober]:
    if project.data is None:
        raise UserError("The project has no data to train on. Choose a file or folder for it.")
    if is_occupied(folder):
        raise UserError(f"{folder} already exists. Choose a new folder for the run.")
    device = choose_device(device)
    dataset = load_dataset(project.data)
    batch_size = project.recipe.batch_for(len(dataset.splits.train))
    with _memory_explained(batch_size):
        network = build_network(project, dataset)
        # For graphs, the network works on nodes and not on samples.
        rows = len(
            take_inputs(network.signature, dataset.fields, dataset.splits.train[:batch_size])[0]
        )
        session = Session(network, dataset, plan_run(network.analysis, rows, device))
    report = Report(
        started=datetime.now().astimezone(),
        plan=session.plan,
        versions={"layerloom": layerloom.__version__, "torch": str(torch.__version__)},
        baseline=baseline_name(session),
        weight_names=network.source.attributes,
    )
    run = Run.create(folder, network.project, dataset.encoding, report)
    trainer = Trainer(session, run, monitor)
    try:
        with _memory_explained(batch_size):
            trainer.fit()
            if trainer.best is None:
                raise UserError("The validation loss was never a finite number.")
            scores = final_scores(session)
    except (UserError, OSError) as error:
        kept = f" The best weights so far are in {folder}." if trainer.best else ""
        report = report.replace(status="failed", message=explain(error))
        raise UserError(report.message + kept) from error
    except BaseException as error:
        report = report.replace(status="failed", message=f"An unexpected error: {error!r}")
        raise
    else:
        report = report.replace(
            status="finished" if trainer.finished else "stopped",
            metrics={part: finite_or_none(each) for part, each in scores.items()},
        )
    finally:
        report = report.replace(
            epochs=int(trainer.epochs),
            best_epoch=trainer.best.epoch if trainer.best else None,
            seconds=trainer.seconds,
            samples_per_second=trainer.samples / trainer.seconds if trainer.seconds else 0.0,
        )
        run.write_report(report)
    trainer.prober.serve_afresh()
    return run, trainer.prober


def reopen(run: Run, monitor: Monitor) -> Prober:
    """Make a finished run ready to be looked inside."""
    network = load_network(run)
    assert network.project.data
    dataset = load_dataset(network.project.data)
    if dataset.encoding != network.encoding:
        raise UserError("The data has changed since this run. Train again to see inside it.")
    return Prober(Session(network, dataset, plan_run(network.analysis, 1, "cpu")), monitor)


@contextmanager
def _memory_explained(batch_size: int) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not any(words in str(error) for words in ("out of memory", "allocate memory")):
            raise
        smaller = f"a batch size of {batch_size // 4}, or " if batch_size >= 8 else ""
        raise UserError(f"The device ran out of memory. Try {smaller}smaller layers.") from error
