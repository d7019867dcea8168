"""The commands that set an exercise and mark it."""

from pathlib import Path
from typing import Annotated

import typer

from layerloom.cli import output
from layerloom.cli.options import Force, ProjectPath, refuse_to_replace
from layerloom.runtime.base.errors import UserError


def exercise(
    path: ProjectPath,
    goal: Annotated[float, typer.Option(help="What the score must reach. 90% is 0.9.")],
    metric: Annotated[str, typer.Option(help="Such as accuracy or rmse.")] = "accuracy",
    parameters: Annotated[int | None, typer.Option(min=1, help="At most so many.")] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="At most so many.")] = None,
    layers: Annotated[str, typer.Option(help="The only ones allowed, such as Linear,ReLU.")] = "",
    lock: Annotated[
        str, typer.Option(help="Settings that must stay, such as learning_rate,linear1.units.")
    ] = "",
) -> None:
    """Make a project an exercise, to pack and hand out."""
    from layerloom.analysis.analyse import analyse
    from layerloom.project.teaching import Exercise
    from layerloom.storage.project_file import load_project, save_project
    from layerloom.workflows.exercises import rules, score_rule, with_exercise
    from layerloom.workflows.overwriting import require_outside_runs

    limits = {"parameters": parameters or "any", "epochs": epochs or "any"}
    asked = Exercise.checked(
        {"metric": metric, "goal": goal, "layers": layers, "locked": lock} | limits
    )
    require_outside_runs(path.resolve().parent)
    save_project(project := with_exercise(load_project(path), asked), path)
    assert project.exercise
    stated = [
        score_rule(project.exercise, None),
        *rules(project.exercise, project, analyse(project)),
    ]
    print(*(each.text for each in stated), f"{path} is now an exercise.", sep="\n")


def mark(
    folder: Annotated[Path, typer.Argument(help="The hand-ins: projects or packs, at any depth.")],
    exercise: Annotated[
        Path, typer.Option(metavar="PROJECT", help="The teacher's own, for its rules and data.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE.csv")] = Path("marks.csv"),
    minutes: Annotated[float, typer.Option(min=0, help="The time limit for each.")] = 5,
    force: Force = False,
) -> None:
    """Retrain each hand-in under the teacher's rules, and write a row for it."""
    from layerloom.storage.project_file import load_project
    from layerloom.workflows.marking import hand_ins, marks, write_marks

    teacher, names = load_project(exercise), hand_ins(folder, exercise)
    if out.suffix.lower() != ".csv":
        raise UserError(f"Marks are written as CSV, so name the file {out.stem}.csv.")
    refuse_to_replace(out, force, exercise)
    found = []
    for each in marks(folder, names, teacher, 60 * minutes):
        output.note(f"{each.file}: {each.outcome}. {each.reason}".strip())
        found.append(each)
    assert teacher.exercise
    write_marks(found, teacher.exercise.metric, out)
    print(f"{sum(each.outcome == 'passed' for each in found)} of {len(found)} passed. Wrote {out}.")
