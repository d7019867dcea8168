"""The command that trains."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from layerloom.cli import output
from layerloom.cli.options import AsJson, ProjectPath
from layerloom.runtime.errors import UserError

if TYPE_CHECKING:
    from layerloom.runs.folder import Run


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
    device: Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")] = "auto",
    as_json: AsJson = False,
) -> None:
    """Train a project. Ctrl+C stops and keeps the best weights so far."""
    from layerloom.cli.progress import train_with_progress
    from layerloom.project.document import load_project
    from layerloom.project.edits import as_variant
    from layerloom.runs.folder import next_run_folder, runs_folder

    project = load_project(path)
    given = {
        "epochs": epochs,
        "patience": "off" if epochs else None,
        "batch_size": batch_size,
        "learning_rate": learning_rate,
        "seed": seed,
    }
    try:
        project = as_variant(project, variant) if variant else project
        recipe = project.recipe.changed(**{k: v for k, v in given.items() if v is not None})
        folder = out or next_run_folder(runs_folder(path))
        run = train_with_progress(project.replace(recipe=recipe), folder, device)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    if as_json:
        output.print_json({"run": str(run.folder), **run.report().model_dump(mode="json")})
    else:
        _print_run(run)
    if run.report().status == "stopped":
        raise UserError(f"Stopped early. The best weights so far are in {run.folder}.")


def _print_run(run: "Run") -> None:
    from layerloom.results.wording import effort, headline, score_table

    report = run.report()
    output.print_table(score_table(report), numbers_from=1)
    print(f"\n{headline(report)}\n{effort(report)}\nThe run is in {run.folder}.")
