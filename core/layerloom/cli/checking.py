"""The command that checks a project."""

import shlex
from typing import TYPE_CHECKING, Any

from layerloom.cli import output
from layerloom.cli.options import AllowPython, AsJson, ProjectPath
from layerloom.runtime.base.errors import UserError

if TYPE_CHECKING:
    from layerloom.workflows.checking import Check


def check_project(
    path: ProjectPath,
    as_json: AsJson = False,
    _allow_python: AllowPython = False,
) -> None:
    """Show shapes, counts and problems. The exit status is 1 if there is an error."""
    from layerloom.cli.progress import showing_progress
    from layerloom.storage.project_file import load_project
    from layerloom.workflows.checking import check

    with showing_progress():
        checked = check(load_project(path))
    if as_json:
        output.print_json(_as_json(checked))
    else:
        _print(checked)
    if checked.analysis.errors:
        raise UserError(f"{path}: {' '.join(map(str, checked.analysis.errors))}")


def print_data(checked: "Check") -> None:
    schema = checked.project.data_schema
    for field in schema.fields:
        print(f"{field.role.capitalize()} {field.name!r}: {field.describe()}")
    if checked.project.data:
        print("Samples: " + ", ".join(f"{count:,} {part}" for part, count in schema.samples))
    for note in checked.notes:
        undo = [shlex.join(each.options) for each in getattr(note, "answers", ())[:1]]
        print(note, *(f"(Otherwise: {each})" for each in undo))
    for question in checked.questions:
        print(
            "Answer before training:" if question.blocks else "Question:", question.with_options()
        )


def _print(checked: "Check") -> None:
    analysis = checked.analysis
    rows = [
        [step.node.name, step.layer.title, str(step.plan.output), f"{step.plan.parameters:,}"]
        for step in analysis.network
    ]
    total = ["Total", "", "", f"{analysis.parameters:,}"]
    output.print_table([["Node", "Layer", "Shape", "Parameters"], *rows, total], numbers_from=3)
    print()
    print_data(checked)
    if names := [variant.name for variant in checked.project.variants]:
        print(f"Variants: {', '.join(names)}")
    for problem in analysis.problems:
        if problem.severity == "warning":
            print(f"Warning: {problem}")
    if not analysis.problems:
        print("No problems.")


def _as_json(checked: "Check") -> dict[str, Any]:
    analysis, nodes = checked.analysis, checked.project.graph.by_id()
    return {
        "parameters": analysis.parameters,
        "multiply_adds": analysis.multiply_adds,
        "samples": dict(checked.project.data_schema.samples),
        "nodes": [
            {
                "name": step.node.name,
                "type": step.node.type,
                "shape": step.plan.output.shown,
                "parameters": step.plan.parameters,
            }
            for step in analysis.network
        ],
        "notes": checked.notes,
        "questions": [
            {
                "text": question,
                "blocks": question.blocks,
                "answers": [
                    {"label": each.label, "options": each.options} for each in question.answers
                ],
            }
            for question in checked.questions
        ],
        "reading": checked.reading and checked.reading.to_json(),
        "variants": [variant.name for variant in checked.project.variants],
        "problems": [
            {
                "severity": problem.severity,
                "node": nodes[problem.node].name if problem.node else None,
                "message": problem.message,
                "fix": problem.fix.label if problem.fix else None,
            }
            for problem in analysis.problems
        ],
    }
