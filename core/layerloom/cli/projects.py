"""The commands that make and check projects."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from layerloom.cli import output
from layerloom.cli.options import AsJson, Force, ProjectPath, refuse_to_replace
from layerloom.runtime.errors import UserError


class Task(StrEnum):
    CLASSIFY = "classify"
    REGRESS = "regress"
    FORECAST = "forecast"
    RECONSTRUCT = "reconstruct"
    GENERATE = "generate"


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

    refuse_to_replace(path, force)
    project = new_project(template, data, target or (), task.value if task else None)
    save_project(project, path)
    if data:
        output.print_data(check(project))
        if project.data and project.data.targets and not target:
            print("The target is a guess; --target chooses another.")
    print(f"Wrote {path}.")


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
