"""The commands that put a project into one file, and take it out again."""

from pathlib import Path
from typing import Annotated

import typer

from layerloom.cli.options import Force, ProjectPath, refuse_to_replace
from layerloom.runtime.base.errors import counted


def pack(
    path: ProjectPath,
    out: Annotated[Path | None, typer.Option(help="[default: PROJECT's name with .zip]")] = None,
    run: Annotated[
        Path | None, typer.Option("--run", metavar="RUN", help="A run to include.")
    ] = None,
    force: Force = False,
) -> None:
    """Put a project, its data and optionally a run into one zip."""
    from layerloom.project.document import load_project
    from layerloom.runs.folder import Run
    from layerloom.workflows import packing

    refuse_to_replace(out := out or path.with_suffix(".zip"), force)
    count = packing.pack(load_project(path), path.stem, out, Run.open(run) if run else None)
    print(f"Packed {counted(count, 'file')} into {out} ({out.stat().st_size / 1e6:,.1f} MB).")


def unpack(
    archive: Annotated[Path, typer.Argument(metavar="ZIP", help="A packed project.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="[default: ZIP's name without .zip]")
    ] = None,
) -> None:
    """Take a packed project out into a new folder."""
    from layerloom.workflows import packing

    print(f"The project is {packing.unpack(archive, out or archive.with_suffix(''))}.")
