"""The command that predicts."""

from pathlib import Path
from typing import Annotated

import typer

from layerloom.cli import output
from layerloom.cli.collecting import rare_collections
from layerloom.cli.options import AllowPython, Force, RunPath
from layerloom.runtime.base.errors import counted


def predict(
    run: RunPath,
    path: Annotated[
        Path, typer.Argument(metavar="INPUT", help="A file or folder like the training data.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="Gets one row for each input.")],
    images: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Also save predicted images or masks here."),
    ] = None,
    over_time: Annotated[
        bool,
        typer.Option(
            "--over-time", help="For sound: a row for each window, with its start and end."
        ),
    ] = False,
    beam: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=64,
            help="For translation: candidates to keep; 1 is greedy.",
        ),
    ] = None,
    keep_columns: Annotated[
        bool, typer.Option("--keep-columns", help="Repeat the input's own columns.")
    ] = False,
    flag_outside: Annotated[
        bool,
        typer.Option(
            "--flag-outside", help="Name a row's values that lie beyond those of training."
        ),
    ] = False,
    force: Force = False,
    _allow_python: AllowPython = False,
) -> None:
    """Predict with a run's best weights. Only this model's predictions are replaced unasked."""
    with rare_collections():
        from layerloom.runs.folder import Run
        from layerloom.workflows.overwriting import Guard

        opened = Run.open(run)
        Guard(run, path).require_safe(*filter(None, (out, images)), thorough=force)
        from layerloom.workflows import predicting  # It loads torch.

        count, notes = predicting.predict(
            opened, path, out, images=images, force=force, over_time=over_time, beam=beam or 0,
            keeps_columns=keep_columns, flags_outside=flag_outside,
        )  # fmt: skip
    output.note(*notes)
    print(f"Wrote {counted(count, 'prediction')} to {out}.")
    if images:
        print(f"The pictures are in {images}.")
