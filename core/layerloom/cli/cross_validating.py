"""The command that cross-validates."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from layerloom.cli.collecting import rare_collections
from layerloom.cli.options import AllowPython, AsJson, Device, Epochs, ProjectPath
from layerloom.cli.reviewing import print_results
from layerloom.cli.training import run_folder
from layerloom.runtime.base.errors import UserError

if TYPE_CHECKING:
    from layerloom.training.monitor import Monitor


def cross_validate(
    path: ProjectPath,
    folds: Annotated[int, typer.Option(min=2, max=100, help="How many parts to test on.")] = 5,
    out: Annotated[
        Path | None, typer.Option(metavar="RUN", help="[default: PROJECT's .runs folder]")
    ] = None,
    epochs: Epochs = None,
    device: Device = "auto",
    as_json: AsJson = False,
    _allow_python: AllowPython = False,
) -> None:
    """Score a project on every sample, a fold at a time, and train a final model on them all."""
    from layerloom.cli.working import on_worker
    from layerloom.results.stored import CROSS_VALIDATION, out_of_fold_path
    from layerloom.runs.folder import Run, runs_folder
    from layerloom.storage.project_file import load_project

    def job(monitor: "Monitor") -> None:
        with rare_collections():
            import layerloom.results.classical  # noqa: F401  Forks then have scikit-learn too.
            from layerloom.workflows.cross_validating import cross_validate

        cross_validate(project, run.folder, device, monitor, folds, may_fork=True)[0].results()

    project = load_project(path)
    if epochs:
        project = project.replace(recipe=project.recipe.changed(epochs=epochs, patience="off"))
    with run_folder(out, runs_folder(path)) as folder:
        run = Run(folder)
        on_worker(job)
    if CROSS_VALIDATION not in run.report().metrics:
        raise UserError(f"Stopped early. {folder} holds the final model so far, without the folds.")
    print_results(run, as_json)
    if not as_json:
        print(f"The final model is in {folder}.")
        if out_of_fold_path(run).exists():
            print(f"Each sample's prediction from its fold is in {out_of_fold_path(run)}.")
