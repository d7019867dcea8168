"""The commands that put a project into one file, and take it out again."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from layerloom.cli import output
from layerloom.cli.options import Force, ProjectPath, refuse_to_replace
from layerloom.runtime.base.errors import counted


def pack(
    path: ProjectPath,
    out: Annotated[Path | None, typer.Option(help="[default: PROJECT's name with .zip]")] = None,
    run: Annotated[
        Path | None, typer.Option("--run", metavar="RUN", help="A run to include.")
    ] = None,
    only_list: Annotated[
        bool, typer.Option("--list", help="Name every file that would go in, and write nothing.")
    ] = False,
    force: Force = False,
) -> None:
    """Put a project, the files that it reads and optionally a run into one zip."""
    from layerloom.cli.progress import showing_progress
    from layerloom.runs.folder import Run
    from layerloom.storage.project_file import load_project
    from layerloom.workflows.packing import packed

    out = out or path.with_suffix(".zip")
    if not only_list:
        refuse_to_replace(out, force, path, *filter(None, [run]))
    included = Run.open(run) if run else None
    with ExitStack() as stack:
        with showing_progress():
            pack = stack.enter_context(packed(load_project(path), path.stem, included))
        if only_list:
            print(*pack.notes, *pack.listing(whole=True), sep="\n")
            return
        output.note(*pack.notes, *pack.listing())
        count = pack.write(out)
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
