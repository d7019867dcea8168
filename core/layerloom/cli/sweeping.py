"""The command that searches settings, repeats seeds or cross-validates."""

from contextlib import closing
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from layerloom.cli import output
from layerloom.cli.options import AsJson, ProjectPath
from layerloom.cli.training import Device
from layerloom.runtime.errors import UserError

if TYPE_CHECKING:
    from layerloom.experiments.folder import Method, Outcome, Plan, Sweep, Trial
    from layerloom.project.document import Project


class Search(StrEnum):
    TPE = "tpe"
    RANDOM = "random"
    GRID = "grid"


def sweep(
    path: ProjectPath,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="NAME=VALUES",
            help="Search this too, as in learning_rate=0.0001..0.1 or linear1.units=16,32,64.",
        ),
    ] = None,
    method: Annotated[Search, typer.Option(help="How values are chosen.")] = Search.TPE,
    trials: Annotated[int | None, typer.Option(min=1, help="[default: 20, or the grid]")] = None,
    prune: Annotated[bool, typer.Option("--prune", help="Stop trials that fall behind.")] = False,
    seeds: Annotated[int | None, typer.Option(min=2, help="Repeat, with no search.")] = None,
    folds: Annotated[int | None, typer.Option(min=2, help="Cross-validate instead.")] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="Of each trial.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="[default: in PROJECT's .runs folder]")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the sweep in --out, or the latest.")
    ] = False,
    storage: Annotated[
        str | None, typer.Option(metavar="URL", help="An Optuna database that workers share.")
    ] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Put the best into PROJECT.")] = False,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Search settings, repeat over seeds, or cross-validate. Ctrl+C stops; --resume goes on."""
    from layerloom.experiments.folder import Sweep, all_sweeps
    from layerloom.experiments.planning import plan_sweep
    from layerloom.experiments.space import mark, with_values
    from layerloom.project.document import load_project, save_project
    from layerloom.runs.folder import next_run_folder, runs_folder

    if (seeds and folds) or ((seeds or folds) and (settings or apply or prune or trials)):
        raise typer.BadParameter("--seeds and --folds go with neither a search nor each other.")
    project, runs = load_project(path), runs_folder(path)
    latest = all_sweeps(runs)[:1] if resume and not out else []
    found = latest[0] if latest else Sweep(out or next_run_folder(runs, "sweep"))
    plan = None
    if resume and found.exists:
        if trials and found.plan().method in ("tpe", "random"):
            found.write_plan(found.plan().replace(trials=trials))
    elif (
        not storage
        and any(not each.name.startswith(".") for each in found.folder.glob("*"))
        and not resume
    ):
        raise UserError(f"{found.folder} already exists. Choose a new folder, or add --resume.")
    else:
        for name, _, values in (each.rpartition("=") for each in settings or ()):
            project = mark(project, name or values, values * bool(name) or ",")
        if epochs:
            project = project.replace(recipe=project.recipe.changed(epochs=epochs, patience="off"))
        how: Method = "seeds" if seeds else "folds" if folds else method.value
        plan = plan_sweep(project, how, seeds or folds or trials, prune)
        plan = plan.replace(is_shared=bool(storage))
    outcome, was_stopped = _run(found, (project, plan) if plan else None, device, storage)
    _print(found, outcome, as_json)
    if was_stopped:
        raise UserError(f"Stopped early. To go on, add --resume --out {found.folder}.")
    if all(each.status == "failed" for each in outcome.trials):
        raise UserError(f"Every trial failed. {outcome.trials[0].message}")
    if apply and (best := outcome.best_trial):
        save_project(with_values(load_project(path), best.values, found.project()), path)
        output.note(f"{path} now has the values of trial {best.number}.")


def _run(
    found: "Sweep", new: "tuple[Project, Plan] | None", device: str, storage: str | None
) -> "tuple[Outcome, bool]":
    from layerloom.cli.progress import stopped_by_signals, wait_for
    from layerloom.training.monitor import Monitor
    from layerloom.workflows.worker import Worker

    def job() -> "Outcome":
        from layerloom.workflows.sweeping import begin, run_trials

        if new:
            begin(found, *new)
        return run_trials(found, device, storage, monitor, _note_trial)

    monitor = Monitor()
    with closing(Worker()) as worker, stopped_by_signals(monitor):
        return wait_for(worker.submit(job), monitor.take_records), monitor.stopping


def _note_trial(trial: "Trial") -> None:
    values = ", ".join(f"{name} {value}" for name, value in trial.values.items())
    score = "" if trial.score is None else f" at {trial.score:.4g}"
    output.note(f"Trial {trial.number} ({values}): {trial.status}{score}. {trial.message}".strip())


def _print(found: "Sweep", outcome: "Outcome", as_json: bool) -> None:
    from layerloom.experiments.showing import spreads, trial_table, verdict

    plan = found.plan()
    if as_json:
        extra = {"sweep": str(found.folder), "method": plan.method, "metric": plan.metric}
        spread = {} if plan.is_search else {"spreads": spreads(outcome)}
        output.print_json(extra | outcome.model_dump(mode="json") | spread)
        return
    table = trial_table(plan, outcome)
    output.print_table([table.header, *table.rows])
    print(f"\n{verdict(plan, outcome)}")
    if shares := outcome.importances:
        print("What mattered: " + ", ".join(f"{name} {s:.0%}" for name, s in shares.items()) + ".")
    print(f"The trials are in {found.folder}.")
