"""Taking up a run where it was stopped or killed."""

import os
from pathlib import Path

from layerloom.project.document import Project
from layerloom.runs.claims import claimed
from layerloom.runs.fingerprint import was_trained_on
from layerloom.runs.folder import Run
from layerloom.runs.relocating import lost_data
from layerloom.runtime.base.errors import UserError
from layerloom.storage.project_file import save_project
from layerloom.training.checkpoints import latest_checkpoint
from layerloom.training.devices import choose_device, is_usable
from layerloom.training.monitor import Monitor
from layerloom.training.ranks import ALONE, Ranks
from layerloom.workflows.sessions import open_session
from layerloom.workflows.training import Trained, carry_out, train


def finish(run: Run, project: Project, device: str, monitor: Monitor, ranks: Ranks = ALONE) -> None:
    """However far the run had come. `project` is trained only if it had not begun."""
    if not run.exists:
        train(project, run.folder, device, monitor, ranks=ranks)
    elif run.report().status != "finished":
        resume(run, project, device, monitor, ranks)


def resume(
    run: Run, present: Project | None, device: str, monitor: Monitor, ranks: Ranks = ALONE
) -> Trained:
    """The run keeps its own settings. The `present` project may know where its data has gone."""
    with claimed(run.folder, new=False):
        report, stored = run.report(), run.project()
        if report.status == "finished":
            raise UserError(f"{run.folder} has finished. To train it further, continue it.")
        project, plan = with_data_found(stored, present), report.plan
        has_moved = not is_usable(plan.device) or (
            device != "auto" and choose_device(device) != plan.device
        )
        checkpoint, notes = latest_checkpoint(run)
        if report.continues and not checkpoint:
            raise UserError(f"{run.folder} never got going. Continue {report.continues} again.")
        session = open_session(
            project,
            device,
            ranks,
            None if has_moved else plan,
            blank=bool(checkpoint),
            encoding=run.encoding(),
        )
        if not was_trained_on(run, session.dataset):
            raise UserError(
                f"The data has changed since {run.folder} began, so it cannot resume. Put the "
                "earlier data back, or train afresh."
            )
        if has_moved:
            notes.append(f"The run began on {plan.device}, and goes on on {session.plan.device}.")
        if project != stored:
            save_project(project, run.project_path)
        _cut_history(run.history_path, checkpoint.state["history"] if checkpoint else 0)
        run.last_path.unlink(missing_ok=True)
        report = report.replace(
            status="running", message="", plan=session.plan, metrics={}, findings=(), threshold=None
        )
        run.write_report(report)
        monitor.notes.extend(notes)
        return carry_out(run, report, session, monitor, ranks, None, checkpoint, resumes=True)


def with_data_found(project: Project, present: Project | None) -> Project:
    """If the data has gone from its place, it is looked for where the present project has it."""
    if (data := project.data) and lost_data(project) and present and present.data:
        return project.replace(data=data.replace(origin=present.data.origin))
    return project


def _cut_history(path: Path, length: int) -> None:
    """What came after the checkpoint will be recorded again."""
    with path.open("a+b") as file:
        if file.seek(0, os.SEEK_END) < length:  # A power cut lost its end.
            file.seek(0)
            length = file.read().rfind(b"\n") + 1
        file.truncate(length)
