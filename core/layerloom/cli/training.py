"""The commands that train."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from layerloom.cli import output
from layerloom.cli.options import AsJson, Force, ProjectPath, refuse_to_replace
from layerloom.cli.torchrun import is_first_process, is_under_torchrun
from layerloom.runtime.errors import UserError

if TYPE_CHECKING:
    from layerloom.project.document import Project
    from layerloom.runs.folder import Report, Run
    from layerloom.training.monitor import Monitor

RunPath = Annotated[Path, typer.Argument(metavar="RUN", help="The folder that train wrote.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")]


def train(
    path: ProjectPath,
    out: Annotated[
        Path | None, typer.Option(metavar="RUN", help="[default: PROJECT's .runs folder]")
    ] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="Run exactly this many.")] = None,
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
) -> None:
    """Train a project. Ctrl+C stops and keeps the best weights so far; --resume goes on."""
    from layerloom.project.document import load_project
    from layerloom.project.edits import as_variant
    from layerloom.runs.folder import Run, all_runs, next_run_folder, runs_folder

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
        latest = all_runs(runs_folder(path))[:1] if resume and not out else []
        run = latest[0] if latest else Run(out or next_run_folder(runs_folder(path)))
        if resume and is_first_process():
            _prepare_to_resume(run, changes)
        _train(project, run, device, resume=resume)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    if is_first_process():
        _print_run(run, as_json)


def _prepare_to_resume(run: "Run", changes: Mapping[str, object]) -> None:
    if not run.exists:
        output.note(f"There is nothing to resume, so {run.folder} starts from the beginning.")
        return
    recipe = run.project().recipe
    for name, value in changes.items():
        if name != "patience" and value != getattr(recipe, name):
            raise UserError(
                f"{run.folder} began with {name.replace('_', ' ')} {getattr(recipe, name)}, and a "
                "resumed run keeps its settings. To train for longer, use layerloom continue."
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
    from layerloom.cli.progress import with_progress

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
    with_progress(job, epochs, quiet=not is_first_process())


def continue_run(
    path: RunPath,
    epochs: Annotated[int, typer.Option(min=1, help="How many more.")],
    out: Annotated[
        Path | None, typer.Option(metavar="RUN", help="[default: a new folder beside it]")
    ] = None,
    learning_rate: Annotated[float | None, typer.Option(help="At its highest.")] = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Train a run for more epochs, from its last weights, as a new run."""
    from layerloom.runs.folder import Run, next_run_folder

    earlier = Run.open(path)
    project = earlier.extended(epochs, learning_rate)
    run = Run(out or next_run_folder(path.resolve().parent))
    _train(project, run, device, earlier)
    if is_first_process():
        _print_run(run, as_json)


def find_rate(
    path: ProjectPath,
    out: Annotated[Path | None, typer.Option(help="Save the curve, as .svg or .csv.")] = None,
    device: Device = "auto",
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Try ever higher learning rates for a few steps, and suggest one."""
    from layerloom.figures.saving import save_figure
    from layerloom.project.document import load_project
    from layerloom.training.monitor import Monitor
    from layerloom.workflows.worker import Worker

    project = load_project(path)
    if out:
        refuse_to_replace(out, force)
    with closing(Worker()) as worker:
        rate, chart = worker.find_rate(project, device, Monitor()).result()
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
