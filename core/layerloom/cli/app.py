"""The commands and their options."""

import io
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import layerloom
from layerloom.cli import output
from layerloom.exchange.formats import Format
from layerloom.runtime.errors import UserError, counted, explain
from layerloom.runtime.files import is_occupied

app = typer.Typer(
    name="layerloom",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

ProjectPath = Annotated[Path, typer.Argument(metavar="PROJECT", help="A .layerloom file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
Force = Annotated[bool, typer.Option("--force", help="Replace what is already there.")]


class Task(StrEnum):
    CLASSIFY = "classify"
    REGRESS = "regress"
    FORECAST = "forecast"
    RECONSTRUCT = "reconstruct"
    GENERATE = "generate"


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A pipe on Windows cannot take every character.
    try:
        app(prog_name="layerloom")
    except (UserError, OSError) as error:
        output.note(explain(error))
        sys.exit(1)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(layerloom.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Build, train and export neural networks.

    Without a command, `layerloom [PROJECT]` opens the window.
    """


@app.command()
def templates(as_json: AsJson = False) -> None:
    """List the templates."""
    from layerloom.workflows.starting import TEMPLATES, load_template

    found = {name: load_template(name) for name in TEMPLATES}
    if as_json:
        output.print_json(
            [{"name": n, "title": p.title, "description": p.description} for n, p in found.items()]
        )
    else:
        output.print_table([[name, project.description] for name, project in found.items()])


@app.command()
def new(
    path: ProjectPath,
    template: Annotated[str | None, typer.Option(metavar="NAME", help="Start from this.")] = None,
    data: Annotated[
        Path | None,
        typer.Option(help="A table, a text, or a folder of images, IDX or graph files."),
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="A column to predict, by name or number; may be repeated. [default: the last]",
        ),
    ] = None,
    task: Annotated[Task | None, typer.Option(help="[default: follows from the target]")] = None,
    force: Force = False,
) -> None:
    """Write a project from a template, from data, or from both."""
    from layerloom.project.document import save_project
    from layerloom.workflows.checking import check
    from layerloom.workflows.starting import new_project

    _refuse_to_replace(path, force)
    project = new_project(template, data, target or (), task.value if task else None)
    save_project(project, path)
    if data:
        output.print_data(check(project))
        if project.data and project.data.targets and not target:
            print("The target is a guess; --target chooses another.")
    print(f"Wrote {path}.")


@app.command("check")
def check_project(path: ProjectPath, as_json: AsJson = False) -> None:
    """Show shapes, counts and problems. The exit status is 1 if there is an error."""
    from layerloom.project.document import load_project
    from layerloom.workflows.checking import check

    checked = check(load_project(path))
    if as_json:
        output.print_json(output.check_as_json(checked))
    else:
        output.print_check(checked)
    if checked.analysis.errors:
        raise UserError(f"{path}: {' '.join(map(str, checked.analysis.errors))}")


@app.command()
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
    from layerloom.cli.training import train_with_progress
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
        output.print_run(run)
    if run.report().status == "stopped":
        raise UserError(f"Stopped early. The best weights so far are in {run.folder}.")


@app.command()
def predict(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The folder that train wrote.")],
    path: Annotated[
        Path, typer.Argument(metavar="INPUT", help="A file or folder like the training data.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="Gets one row for each input.")],
    images: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Also save predicted images or masks here."),
    ] = None,
    force: Force = False,
) -> None:
    """Predict with a run's best weights. Only earlier predictions are replaced without --force."""
    from layerloom.runs.folder import Run

    opened = Run.open(run)
    from layerloom.results import trained

    count, notes = trained.predict(opened, path, out, images, force)
    output.note(*notes)
    print(f"Wrote {counted(count, 'prediction')} to {out}.")


@app.command()
def export(
    source: Annotated[
        Path, typer.Argument(metavar="RUN", help="A run, or a project for its untrained network.")
    ],
    format: Annotated[Format, typer.Option(help="python writes a folder, the others a file.")],
    out: Annotated[Path, typer.Option(help="Where to write it.")],
    force: Force = False,
) -> None:
    """Export a model, and check that the export predicts the same."""
    _refuse_to_replace(out, force)
    from layerloom.workflows.exporting import export_path

    difference = export_path(source, format, out)
    agreement = f"to within {difference:.0e}" if difference else "exactly"
    if source.is_file():
        output.note("The weights are untrained, since this is a project and not a run.")
    print(f"Wrote {out}. Loaded back, it agrees with the network {agreement}.")


@app.command()
def doctor(as_json: AsJson = False) -> None:
    """Show versions, devices, why a GPU is not in use, and missing system libraries."""
    from layerloom.workflows.doctor import diagnose

    (output.print_json if as_json else output.print_diagnosis)(diagnose())


def _refuse_to_replace(path: Path, force: bool) -> None:
    if not force and is_occupied(path):
        raise UserError(
            f"{path} already exists. Choose another name, or add --force to replace it."
        )
