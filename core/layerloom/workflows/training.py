"""From a project to a finished run."""

import json
import math
import shutil
from contextlib import nullcontext, suppress
from datetime import datetime
from pathlib import Path

import torch

import layerloom
from layerloom.figures.kinds import Chart
from layerloom.inspection.probed_network import ProbedNetwork
from layerloom.inspection.prober import Prober
from layerloom.inspection.weight_path import WeightPath
from layerloom.project.document import Project
from layerloom.results.assessment import Assessment
from layerloom.results.calibrating import calibrate
from layerloom.results.final_scores import (
    against_baseline,
    final_scores,
    take_threshold,
    tuned_threshold,
)
from layerloom.results.without_outputs import assessment_of, objective_scores
from layerloom.runs.claims import claimed
from layerloom.runs.fingerprint import fingerprint, was_trained_on
from layerloom.runs.folder import Report, Run
from layerloom.runs.history import finite_or_none
from layerloom.runtime.base.errors import UserError, explain
from layerloom.runtime.model.calling import load_weights
from layerloom.training import rate_finder
from layerloom.training.checkpoints import Checkpoint, discard
from layerloom.training.loop import Trainer
from layerloom.training.monitor import Monitor
from layerloom.training.objective_scorer import ObjectiveScorer
from layerloom.training.ranks import ALONE, Ranks, lost_rank_explained
from layerloom.training.session import Session
from layerloom.training.validating import Best
from layerloom.workflows.sessions import memory_explained, open_session

Trained = tuple[Assessment, Prober]


def train(
    project: Project,
    folder: Path,
    device: str,
    monitor: Monitor,
    earlier: Run | None = None,
    ranks: Ranks = ALONE,
) -> Trained:
    """With an `earlier` run, go on from its last weights up to the project's number of epochs."""
    with claimed(folder, new=True):
        session = open_session(
            project,
            device,
            ranks,
            blank=earlier is not None,
            encoding=earlier.encoding() if earlier else None,
        )
        if earlier and not was_trained_on(earlier, session.dataset):
            raise UserError(f"The data has changed since {earlier.folder}, so it cannot go on.")
        report = Report(
            started=datetime.now().astimezone(),
            plan=session.plan,
            versions={"layerloom": layerloom.__version__, "torch": str(torch.__version__)},
            data=fingerprint(session.dataset),
            baseline=_baseline_name(session),
            kept=session.keeps,
            calibration={},
            weight_names=session.network.source.attributes,
            start=str(session.network.start or ""),
            continues=earlier.folder.name if earlier else "",
            first_epoch=earlier.report().epochs_begun if earlier else 0,
            rate_changes=earlier.report().rate_changes if earlier else (),
        )
        run = Run.create(folder, session.network.project, session.dataset.encoding, report)
        return carry_out(run, report, session, monitor, ranks, earlier)


def carry_out(
    run: Run,
    report: Report,
    session: Session,
    monitor: Monitor,
    ranks: Ranks,
    earlier: Run | None,
    checkpoint: Checkpoint | None = None,
    *,
    resumes: bool = False,
) -> Trained:
    """Train a claimed run, and leave a true report however that ends."""
    probed = ProbedNetwork(session, WeightPath.load((earlier or run).journey_path))
    trainer = None
    try:
        if earlier:
            shutil.copyfile(earlier.history_path, run.history_path)
        if resumes:
            monitor.resumed_history = run.history_path.stat().st_size
        with memory_explained(session.network.project), lost_rank_explained():
            made = Trainer(probed, run, monitor, report.first_epoch, ranks)
            if earlier:
                made.take_over(*_end_of(earlier, session))
            if checkpoint:
                made.restore(checkpoint)
            trainer = made
            trainer.after_checkpoint = lambda: run.write_report(
                _with_effort(report, session, made, monitor)
            )
            if ranks.count > 1:
                _brief(ranks, session, report, trainer.checkpoint())
            trainer.fit()
            if trainer.best is None:
                raise UserError("The validation loss was never a finite number.")
            if report.calibration is not None:
                report = report.replace(calibration=calibrate(session))
            if (threshold := tuned_threshold(session)) is not None:
                take_threshold(session, threshold)
                report = report.replace(threshold=threshold)
            assessment = assessment_of(probed, run)
            if session.targets:
                scores = final_scores(session, assessment.evaluation)
            else:
                scores = objective_scores(session)
            probed.path.save(run.journey_path)
    except (UserError, OSError) as error:
        kept = f" The last good weights are in {run.folder}." if run.weights_path.exists() else ""
        report = report.replace(status="failed", message=explain(error))
        raise UserError(report.message + kept) from error
    except BaseException as error:
        report = report.replace(status="failed", message=f"An unexpected error: {error!r}")
        raise
    else:
        if trainer.finished and session.targets:
            verdict = against_baseline(scores, report.baseline, probed.structure)
            monitor.findings = monitor.findings + verdict
        report = report.replace(
            status="finished" if trainer.finished else "stopped",
            metrics={part: finite_or_none(each) for part, each in scores.items()},
        )
    finally:
        # On a full disk this fails too. The run then reads as interrupted, and can resume.
        with suppress(OSError) if report.status == "failed" else nullcontext():
            run.write_report(_with_effort(report, session, trainer, monitor) if trainer else report)
    trainer.after_checkpoint = lambda: None  # or a cycle would keep the network in memory
    if trainer.finished:
        discard(run.checkpoint_paths())
    trainer.prober.serve()
    assessment.results(complete=False)
    return assessment, trainer.prober


def find_rate(project: Project, device: str, monitor: Monitor) -> tuple[float, Chart]:
    session = open_session(project, device)
    with memory_explained(session.network.project):
        return rate_finder.find_rate(session, monitor)


def _baseline_name(session: Session) -> str:
    return (session.targets[0] if session.targets else ObjectiveScorer(session)).baseline_name


def _brief(ranks: Ranks, session: Session, report: Report, checkpoint: Checkpoint) -> None:
    """Tell the other processes what to train, and from where."""
    told = {
        "project": session.network.project.model_dump(mode="json"),
        "encoding": session.dataset.encoding.to_json(),
        "data": report.data,
    }
    ranks.first_bytes(json.dumps(told | {"first_epoch": report.first_epoch}).encode())
    ranks.first_bytes(checkpoint.to_bytes())


def _end_of(earlier: Run, session: Session) -> tuple[Best, Checkpoint | None]:
    """Load its best weights. Without its last state, training goes on from those."""
    load_weights(session.module, earlier.weights_path)
    weights = {name: each.clone() for name, each in session.module.state_dict().items()}
    last, path = None, earlier.last_path
    if path.exists() and not (last := Checkpoint.from_bytes(path.read_bytes())):
        raise UserError(f"{path} is damaged. Delete it to go on from the best weights.")
    report = earlier.report()
    kept = next(iter(report.metrics.values()))
    scores = {name: math.nan if value is None else value for name, value in kept.items()}
    return Best(report.best_epoch or 0, scores, weights), last


def _with_effort(report: Report, session: Session, trainer: Trainer, monitor: Monitor) -> Report:
    pace = trainer.pace
    return report.replace(
        plan=report.plan.replace(step="plain") if session.network.obstacle else report.plan,
        epochs=int(trainer.epochs),
        epochs_begun=math.ceil(trainer.epochs),
        best_epoch=trainer.best.epoch if trainer.best else None,
        seconds=pace.seconds,
        first_epoch_seconds=report.first_epoch_seconds or pace.first_epoch_seconds,
        samples_per_second=pace.samples / pace.seconds if pace.seconds else 0.0,
        rate_changes=tuple(dict.fromkeys([*report.rate_changes, *trainer.recorder.rate_changes])),
        findings=tuple(monitor.findings),
    )
