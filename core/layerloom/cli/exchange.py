"""The commands that take models out and bring them in."""

from pathlib import Path
from typing import Annotated

import typer

from layerloom.cli import output
from layerloom.cli.options import Force, refuse_to_replace
from layerloom.exchange.formats import Format


def export(
    source: Annotated[
        Path, typer.Argument(metavar="RUN", help="A run, or a project for its untrained network.")
    ],
    format: Annotated[Format, typer.Option(help="python writes a folder, the others a file.")],
    out: Annotated[Path, typer.Option(help="Where to write it.")],
    force: Force = False,
) -> None:
    """Export a model, and check that the export predicts the same."""
    refuse_to_replace(out, force)
    from layerloom.workflows.exporting import export_path

    difference = export_path(source, format, out)
    agreement = f"to within {difference:.0e}" if difference else "exactly"
    if source.is_file():
        output.note("The weights are untrained, since this is a project and not a run.")
    print(f"Wrote {out}. Loaded back, it agrees with the network {agreement}.")
