"""The program and its list of commands."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

import layerloom
from layerloom.cli import (
    checking,
    cross_validating,
    doctor,
    exchange,
    labelling,
    output,
    packing,
    predicting,
    projects,
    reviewing,
    sampling,
    sweeping,
    teaching,
    training,
)
from layerloom.cli.torchrun import exit_at_once, is_under_torchrun
from layerloom.runtime.base.errors import UserError, explain

app = typer.Typer(
    name="layerloom",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def main() -> None:
    atexit.register(_skip_the_last_collection)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A pipe on Windows cannot take every character.
    try:
        _run()
    except SystemExit as end:
        if is_under_torchrun():
            exit_at_once(int(end.code or 0))
        raise


def _skip_the_last_collection() -> None:
    """Collecting torch's objects would delay the exit by half a second."""
    if "triton" not in sys.modules:  # It would list all that is left as leaks. Exporters load it.
        gc.freeze()


def _run() -> None:
    try:
        # On Windows, data[1].csv would be taken for a pattern that matches data1.csv.
        app(prog_name="layerloom", windows_expand_args=False)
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
app.command("check")(checking.check_project)
app.command()(projects.download)
app.command()(labelling.label)
app.command()(training.train)
app.command("continue")(training.continue_run)
app.command("fine-tune")(training.fine_tune)
app.command("cross-validate")(cross_validating.cross_validate)
app.command("find-rate")(training.find_rate)
app.command()(sweeping.sweep)
app.command()(reviewing.results)
app.command()(reviewing.view)
app.command()(reviewing.threshold)
app.command()(reviewing.runs)
app.command()(reviewing.compare)
app.command()(predicting.predict)
app.command()(sampling.sample)
app.command()(sampling.embed)
app.command()(exchange.export)
app.command("import")(exchange.import_model)
app.command()(packing.pack)
app.command()(packing.unpack)
app.command()(teaching.exercise)
app.command()(teaching.mark)
app.command()(doctor.doctor)
