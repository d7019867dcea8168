"""Arguments and options that several commands take."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated

import typer

from layerloom.runtime.errors import UserError
from layerloom.runtime.files import is_occupied

ProjectPath = Annotated[Path, typer.Argument(metavar="PROJECT", help="A .layerloom file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
Force = Annotated[bool, typer.Option("--force", help="Replace what is already there.")]
_AllowPython = Annotated[
    bool, typer.Option("--allow-python", help="Let Custom nodes run their files.")
]


def runs_models(command: Callable[..., None]) -> Callable[..., None]:
    """Add --allow-python to a command that may have to run the Python of a Custom node."""

    @wraps(command)
    def allowing(*, allow_python: bool, **options: object) -> None:
        from layerloom.project.user_code import CONSENT

        CONSENT.to_everything = allow_python
        command(**options)

    own = inspect.signature(command)
    flag = inspect.Parameter(
        "allow_python", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=_AllowPython
    )
    allowing.__signature__ = own.replace(parameters=[*own.parameters.values(), flag])  # type: ignore[attr-defined]
    allowing.__annotations__ = {**command.__annotations__, flag.name: _AllowPython}
    return allowing


def refuse_to_replace(path: Path, force: bool) -> None:
    if not force and is_occupied(path):
        raise UserError(
            f"{path} already exists. Choose another name, or add --force to replace it."
        )
