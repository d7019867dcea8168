"""The commands that start a project."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from layerloom.cli import output
from layerloom.cli.checking import print_data
from layerloom.cli.options import AsJson, Force, ProjectPath, refuse_to_replace
from layerloom.runtime.base.errors import UserError, listed

Task = Literal[
    "classify",
    "regress",
    "forecast",
    "reconstruct",
    "detect",
    "generate",
    "transcribe",
    "translate",
    "tag",
    "link",
]


def templates(as_json: AsJson = False) -> None:
    """List the templates."""
    from layerloom.workflows.templates import TEMPLATES, load_template

    found = {name: load_template(name) for name in TEMPLATES}
    if as_json:
        output.print_json(
            [{"name": n, "title": p.title, "description": p.description} for n, p in found.items()]
        )
    else:
        output.print_table([[name, project.description] for name, project in found.items()])


def new(
    path: ProjectPath,
    template: Annotated[str | None, typer.Option(metavar="NAME", help="Start from this.")] = None,
    data: Annotated[
        Path | None,
        typer.Option(help="A file or a folder; or built-in data, such as iris or mnist."),
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="A column to predict, by name or number; may be repeated. [default: a guess]",
        ),
    ] = None,
    task: Annotated[Task | None, typer.Option(help="[default: follows from the target]")] = None,
    role: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=ROLE",
            help="number, category, embedded, labels, date, text, image, sound, "
            "molecule, identifier or ignore.",
        ),
    ] = None,
    sheet: Annotated[
        str | None, typer.Option(metavar="NAME", help="[default: the largest]")
    ] = None,
    split_by: Annotated[
        str | None,
        typer.Option(
            metavar="METHOD",
            help="stratified, random, scaffold, time, time:COLUMN or group:COLUMN; or "
            "test:COLUMN=A,B to name the groups that test.",
        ),
    ] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NAME=VALUE", help="Any other data setting, such as series.horizon=7."
        ),
    ] = None,
    force: Force = False,
) -> None:
    """Write a project from a template, from data, or from both."""
    from layerloom.cli.progress import showing_progress
    from layerloom.project.typed_settings import with_typed
    from layerloom.storage.project_file import save_project
    from layerloom.workflows.checking import check
    from layerloom.workflows.starting import new_project

    refuse_to_replace(path, force, is_project=True)
    typed = [
        *(f"roles.{each}" for each in role or ()),
        *([f"file.sheet={sheet}"] if sheet else []),
        *([f"split_by={split_by}"] if split_by else []),
        *(changes or ()),
    ]
    adjust = partial(with_typed, typed=typed) if typed else None
    with showing_progress():
        project = new_project(template, data, target or (), task, adjust)
    save_project(project, path)
    if data:
        print_data(check(project))
        if project.description and not template:
            print(project.description)
    print(f"Wrote {path}.")


def download(
    name: Annotated[str | None, typer.Argument(help="Without one, the sets are listed.")] = None,
) -> None:
    """Fetch a well-known data set, to use as --data NAME."""
    from layerloom.cli.progress import showing_progress
    from layerloom.data.builtin import downloads

    if name is None:
        sizes = {key: f"{each.megabytes} MB" for key, each in downloads.DOWNLOADS.items()}
        output.print_table(
            [
                [key, each.title, "downloaded" if downloads.downloaded(key) else sizes[key]]
                for key, each in downloads.DOWNLOADS.items()
            ]
        )
        return
    if name not in downloads.DOWNLOADS:
        raise UserError(
            f"There is no {name!r} to download, only {listed(list(downloads.DOWNLOADS))}."
        )
    with showing_progress():
        downloads.download(name)
    print(f"{downloads.DOWNLOADS[name].title} is in {downloads.downloaded(name)}.")
