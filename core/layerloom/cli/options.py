"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.files import ADD_FORCE

ProjectPath = Annotated[Path, typer.Argument(metavar="PROJECT", help="A .layerloom file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
Force = Annotated[bool, typer.Option("--force", help="Replace what is there, if nothing reads it.")]
RunPath = Annotated[Path, typer.Argument(metavar="RUN", help="The folder that train wrote.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")]
Epochs = Annotated[int | None, typer.Option(min=1, help="Run exactly this many.")]


def _consent(given: bool) -> None:
    from layerloom.project.user_code import CONSENT

    CONSENT.to_everything = given


# It takes effect as it is read, so a command need only list it.
AllowPython = Annotated[
    bool,
    typer.Option("--allow-python", callback=_consent, help="Let Custom nodes run their files."),
]


def refuse_to_replace(path: Path, force: bool, *sources: Path, is_project: bool = False) -> None:
    """`sources` are what the command reads, which even `force` does not replace."""
    from layerloom.workflows.overwriting import Guard

    if path.is_dir():
        raise UserError(f"{path} is a folder. Give the name of a file.")
    Guard(*sources).require_safe(path, is_project=is_project, thorough=force)
    if path.exists() and not force:
        raise UserError(f"{path} already exists. {ADD_FORCE}")
