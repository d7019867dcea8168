"""The program and its list of commands."""

import io
import sys
from typing import Annotated

import typer

import layerloom
from layerloom.cli import (
    exchange,
    output,
    packing,
    predicting,
    projects,
    reviewing,
    sweeping,
    training,
)
from layerloom.cli.options import AsJson, runs_models
from layerloom.cli.torchrun import exit_at_once, is_under_torchrun
from layerloom.runtime.errors import UserError, explain

app = typer.Typer(
    name="layerloom",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A pipe on Windows cannot take every character.
    try:
        _run()
    except SystemExit as end:
        if is_under_torchrun():
            exit_at_once(int(end.code or 0))
        raise


def _run() -> None:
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


app.command()(projects.templates)
app.command()(projects.new)
app.command("check")(runs_models(projects.check_project))
app.command()(projects.download)
app.command()(runs_models(training.train))
app.command("continue")(runs_models(training.continue_run))
app.command("find-rate")(runs_models(training.find_rate))
app.command()(runs_models(sweeping.sweep))
app.command()(runs_models(reviewing.results))
app.command()(runs_models(reviewing.view))
app.command()(runs_models(reviewing.threshold))
app.command()(reviewing.runs)
app.command()(reviewing.compare)
app.command()(runs_models(predicting.predict))
app.command()(runs_models(exchange.export))
app.command("import")(exchange.import_model)
app.command()(packing.pack)
app.command()(packing.unpack)


@app.command()
def doctor(as_json: AsJson = False) -> None:
    """Show versions, devices, why a GPU is not in use, and missing system libraries."""
    from layerloom.workflows.doctor import diagnose

    (output.print_json if as_json else output.print_diagnosis)(diagnose())
