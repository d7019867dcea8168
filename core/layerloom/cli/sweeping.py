"""The command that searches settings, repeats seeds or cross-validates."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from layerloom.cli import output
from layerloom.cli.options import AllowPython, AsJson, Device, ProjectPath
from layerloom.runtime.base.errors import UserError

if TYPE_CHECKING:
    from layerloom.experiments.folder import Method, Outcome, Plan, Sweep, Trial
    from layerloom.project.document import Project
    from layerloom.training.monitor import Monitor

Search = Literal["tpe", "random", "grid"]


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
    method: Annotated[Search | None, typer.Option(help="[default: tpe]")] = None,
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
    _allow_python: AllowPython = False,
) -> None:
    """Search settings, repeat over seeds, or cross-validate. Ctrl+C stops; --resume goes on."""
    from layerloom.experiments.folder import Sweep, all_sweeps
    from layerloom.experiments.planning import plan_sweep
    from layerloom.experiments.space import with_values
    from layerloom.runs.claims import reserved
    from layerloom.runs.folder import runs_folder
    from layerloom.storage.project_file import load_project, save_project
    from layerloom.workflows.overwriting import require_outside_runs

    repeats = seeds or folds
    if (seeds and folds) or (repeats and (settings or method or apply or prune or trials)):
        raise typer.BadParameter("--seeds and --folds go with neither a search nor each other.")
    how: Method | None = "seeds" if seeds else "folds" if folds else method
    project, runs, plan = load_project(path), runs_folder(path), None
    if resume and not out:
        out = next((each.folder for each in all_sweeps(runs)), None)
    if resume and out and (found := Sweep(out)).exists:
        began, swept = found.plan(), found.project()
        is_same = how in (None, began.method) and repeats in (None, began.trials)
        if not is_same or prune > began.prune or _with_options(swept, settings, epochs) != swept:
            raise UserError(
                f"{out} began with other options, and a resumed sweep keeps its own. Leave them "
                "out, or choose another sweep with --out."
            )
        if trials and began.method in ("tpe", "random"):
            found.write_plan(began.replace(trials=trials))
    elif out and not (storage or resume) and any(out.glob("[!.]*")):
        raise UserError(f"{out} already exists. Choose a new folder, or add --resume.")
    else:
        project = _with_options(project, settings, epochs)
        plan = plan_sweep(project, how or "tpe", repeats or trials, prune)
    require_outside_runs(out or runs)
    if apply:
        require_outside_runs(path.resolve().parent)
    with nullcontext(out) if out else reserved(runs, "sweep") as folder:
        outcome, was_stopped = _run(found := Sweep(folder), project, plan, device, storage)
    _print(found, outcome, as_json)
    if was_stopped:
        raise UserError(f"Stopped early. To go on, add --resume --out {found.folder}.")
    if all(each.status == "failed" for each in outcome.trials):
        raise UserError(f"Every trial failed. {outcome.trials[0].message}")
    if apply and (best := outcome.best_trial):
        save_project(with_values(load_project(path), best.values, found.project()), path)
        output.note(f"{path} now has the values of trial {best.number}.")


def _with_options(project: "Project", settings: list[str] | None, epochs: int | None) -> "Project":
    from layerloom.experiments.space import mark

    for setting in settings or ():
        name, _, values = setting.rpartition("=")
        if not (name and values.strip()):
            raise UserError(f"--set {setting} needs a list or a range, as in epochs=5,10.")
        project = mark(project, name, values)
    if epochs:
        project = project.replace(recipe=project.recipe.changed(epochs=epochs, patience="off"))
    return project


def _run(
    found: "Sweep", project: "Project", new: "Plan | None", device: str, storage: str | None
) -> "tuple[Outcome, bool]":
    """The outcome, and whether the sweep was stopped."""
    from layerloom.cli.working import on_worker

    def job(monitor: "Monitor") -> "tuple[Outcome, bool]":
        from layerloom.workflows.sweeping import run_trials

        outcome = run_trials(found, project, new, device, storage, monitor, _note_trial)
        return outcome, monitor.stopping

    return on_worker(job)


def _note_trial(trial: "Trial") -> None:
    values = ", ".join(f"{name} {value}" for name, value in trial.values.items())
    score = "" if trial.score is None else f" at {trial.score:.4g}"
    output.note(f"Trial {trial.number} ({values}): {trial.status}{score}. {trial.message}".strip())


def _print(found: "Sweep", outcome: "Outcome", as_json: bool) -> None:
    from layerloom.experiments.showing import spreads, trial_table, verdict

    plan = found.plan()
    if as_json:
        extra = {"sweep": str(found.folder), "method": plan.method, "metric": plan.metric}
        spread = {} if plan.is_search else {"spreads": spreads(plan, outcome)}
        output.print_json(extra | outcome.model_dump(mode="json") | spread)
        return
    table = trial_table(plan, outcome)
    output.print_table([table.header, *table.rows])
    print(f"\n{verdict(plan, outcome)}")
    if shares := outcome.importances:
        print("What mattered: " + ", ".join(f"{name} {s:.0%}" for name, s in shares.items()) + ".")
    print(f"The trials are in {found.folder}.")
