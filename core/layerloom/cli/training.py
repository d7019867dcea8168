"""The commands that train."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from layerloom.cli import output
from layerloom.cli.options import (
    AllowPython,
    AsJson,
    Device,
    Epochs,
    Force,
    ProjectPath,
    RunPath,
    refuse_to_replace,
)
from layerloom.cli.torchrun import is_first_process, is_under_torchrun
from layerloom.runtime.base.errors import UserError

if TYPE_CHECKING:
    from layerloom.figures.kinds import Chart
    from layerloom.project.document import Project
    from layerloom.runs.folder import Report, Run
    from layerloom.training.monitor import Monitor


def train(
    path: ProjectPath,
    out: Annotated[
        Path | None, typer.Option(metavar="RUN", help="[default: PROJECT's .runs folder]")
    ] = None,
    epochs: Epochs = None,
    batch_size: Annotated[int | None, typer.Option(min=1, help="Samples in each step.")] = None,
    learning_rate: Annotated[float | None, typer.Option(help="At its highest.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="For weights and sample order.")] = None,
    variant: Annotated[str | None, typer.Option(metavar="NAME", help="One of a lesson's.")] = None,
    start_from: Annotated[
        Path | None,
        typer.Option(
            metavar="RUN", help="Or a safetensors file. Every layer that fits takes its weights."
        ),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the run in --out, or the latest.")
    ] = False,
    device: Device = "auto",
    as_json: AsJson = False,
    _allow_python: AllowPython = False,
) -> None:
    """Train a project. Ctrl+C stops and keeps the best weights so far; --resume goes on."""
    from layerloom.project.edits import as_variant
    from layerloom.runs.folder import Run, all_runs, runs_folder
    from layerloom.storage.project_file import load_project

    project = load_project(path)
    if start_from:
        project = project.replace(start_from=str(start_from.resolve()))
    given = {
        "epochs": epochs,
        "patience": "off" if epochs else None,
        "batch_size": batch_size,
        "learning_rate": learning_rate,
        "seed": seed,
    }
    try:
        project = as_variant(project, variant) if variant else project
        changes = {name: value for name, value in given.items() if value is not None}
        project = project.replace(recipe=project.recipe.changed(**changes))
        if resume and not out:
            out = next((each.folder for each in all_runs(runs_folder(path))), None)
        with run_folder(out, runs_folder(path)) as folder:
            run = Run(folder)
            if resume and is_first_process():
                _prepare_to_resume(
                    run, project, given | {"title": variant, "start_from": start_from}
                )
            _train(project, run, device, resume=resume)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    if is_first_process():
        _print_run(run, as_json)


def run_folder(out: Path | None, runs: Path) -> AbstractContextManager[Path]:
    """Under torchrun, only the first process writes the run."""
    from layerloom.runs.claims import reserved
    from layerloom.workflows.overwriting import require_outside_runs

    require_outside_runs(out.resolve().parent if out else runs)
    return nullcontext(out or runs) if out or not is_first_process() else reserved(runs)


def _prepare_to_resume(run: "Run", project: "Project", given: Mapping[str, object]) -> None:
    """`given` has the options by the names that a project or its recipe has for them."""
    if not run.exists:
        output.note(f"There is nothing to resume, so {run.folder} starts from the beginning.")
        return
    began, asked = (dict(each) | dict(each.recipe) for each in (run.project(), project))
    for name, option in given.items():
        if option is not None and name != "patience" and asked[name] != began[name]:
            raise UserError(
                f"{run.folder} began with {name.replace('_', ' ')} {began[name]!r}, and a resumed "
                "run keeps its settings. Choose another with --out, or use layerloom continue."
            )
    is_done = run.report().status == "finished"
    output.note(f"{run.folder} has already finished." if is_done else f"Resuming {run.folder}.")


def _train(
    project: "Project",
    run: "Run",
    device: str,
    earlier: "Run | None" = None,
    *,
    resume: bool = False,
) -> None:
    from layerloom.cli.working import on_worker

    def job(monitor: "Monitor") -> None:
        from layerloom.training.ranks import ALONE, Ranks
        from layerloom.workflows import distributing, resuming, training

        def lead(ranks: Ranks) -> None:
            if resume:
                resuming.finish(run, project, device, monitor, ranks)
            else:
                training.train(project, run.folder, device, monitor, earlier, ranks)

        if is_under_torchrun():
            distributing.take_part(project, device, monitor, lead)
        else:
            lead(ALONE)

    epochs = (run.project() if resume and run.exists else project).recipe.epochs
    on_worker(job, epochs)


def continue_run(
    path: RunPath,
    epochs: Annotated[int, typer.Option(min=1, help="How many more.")],
    out: Annotated[
        Path | None, typer.Option(metavar="RUN", help="[default: a new folder beside it]")
    ] = None,
    learning_rate: Annotated[float | None, typer.Option(help="At its highest.")] = None,
    device: Device = "auto",
    as_json: AsJson = False,
    _allow_python: AllowPython = False,
) -> None:
    """Train a run for more epochs, from its last weights, as a new run."""
    from layerloom.runs.folder import Run

    earlier = Run.open(path.resolve())
    project = earlier.extended(epochs, learning_rate)
    with run_folder(out, earlier.folder.parent) as folder:
        _train(project, run := Run(folder), device, earlier)
    if is_first_process():
        _print_run(run, as_json)


def fine_tune(
    path: RunPath,
    out: Annotated[
        Path | None, typer.Option(metavar="RUN", help="[default: a new folder beside it]")
    ] = None,
    epochs: Epochs = None,
    device: Device = "auto",
    as_json: AsJson = False,
    _allow_python: AllowPython = False,
) -> None:
    """Let a run's frozen, pretrained layers learn too, at a lower rate, as a new run."""
    from layerloom.runs.folder import Run
    from layerloom.workflows.fine_tuning import fine_tuning

    earlier = Run.open(path.resolve())
    project = fine_tuning(earlier.project(), earlier.folder)
    if epochs:
        project = project.replace(recipe=project.recipe.changed(epochs=epochs, patience="off"))
    with run_folder(out, earlier.folder.parent) as folder:
        _train(project, run := Run(folder), device)
    if is_first_process():
        _print_run(run, as_json)


def find_rate(
    path: ProjectPath,
    out: Annotated[Path | None, typer.Option(help="Save the curve, as .svg or .csv.")] = None,
    device: Device = "auto",
    force: Force = False,
    as_json: AsJson = False,
    _allow_python: AllowPython = False,
) -> None:
    """Try ever higher learning rates for a few steps, and suggest one."""
    from layerloom.cli.working import on_worker
    from layerloom.figures.saving import save_figure
    from layerloom.storage.project_file import load_project

    def job(monitor: "Monitor") -> "tuple[float, Chart]":
        from layerloom.workflows import training

        found = training.find_rate(project, device, monitor)
        if monitor.stopping:
            raise UserError("Stopped before every rate had been tried.")
        return found

    project = load_project(path)
    if out:
        refuse_to_replace(out, force, path)
    rate, chart = on_worker(job)
    if out:
        save_figure(chart, out)
    if as_json:
        (curve,) = chart.series
        output.print_json(
            {"suggested": rate, "rates": curve.x.tolist(), "losses": curve.y.tolist()}
        )
    else:
        print(f"Try a learning rate of {rate:g}; the project has {project.recipe.learning_rate:g}.")


def print_findings(report: "Report") -> None:
    for finding in report.findings:
        print(f"Diagnosis: {finding}")


def _print_run(run: "Run", as_json: bool) -> None:
    from layerloom.results.wording import effort, headline, score_table

    report = run.report()
    if as_json:
        output.print_json({"run": str(run.folder), **report.model_dump(mode="json")})
    else:
        output.print_table(score_table(report), numbers_from=1)
        print(f"\n{headline(report)}\n{effort(report)}")
        print_findings(report)
        print(f"The run is in {run.folder}.")
    if report.status == "stopped":
        raise UserError(
            f"Stopped early. The best weights so far are in {run.folder}. "
            "To go on, train with --resume."
        )
