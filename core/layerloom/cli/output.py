"""What the commands print. Results go to stdout; progress and remarks go to stderr."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from layerloom.workflows.checking import Check


def note(*lines: str) -> None:
    for line in lines:
        print(line, file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(rows: Sequence[Sequence[str]], numbers_from: int | None = None) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.rjust(width) if index >= (numbers_from or len(row)) else cell.ljust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        print("  ".join(cells).rstrip())


def print_data(checked: Check) -> None:
    schema = checked.project.data_schema
    for field in schema.fields:
        print(f"{field.role.capitalize()} {field.name!r}: {field.describe()}")
    if checked.project.data:
        print("Samples: " + ", ".join(f"{count:,} {part}" for part, count in schema.samples))
    for line in checked.notes:
        print(line)


def print_check(checked: Check) -> None:
    analysis = checked.analysis
    rows = [
        [step.node.name, step.layer.title, str(step.plan.output), f"{step.plan.parameters:,}"]
        for step in analysis.network
    ]
    total = ["Total", "", "", f"{analysis.parameters:,}"]
    print_table([["Node", "Layer", "Shape", "Parameters"], *rows, total], numbers_from=3)
    print()
    print_data(checked)
    if names := [variant.name for variant in checked.project.variants]:
        print(f"Variants: {', '.join(names)}")
    for problem in analysis.problems:
        if problem.severity == "warning":
            print(f"Warning: {problem}")
    if not analysis.problems:
        print("No problems.")


def check_as_json(checked: Check) -> dict[str, Any]:
    analysis, nodes = checked.analysis, checked.project.graph.by_id()
    return {
        "parameters": analysis.parameters,
        "multiply_adds": analysis.multiply_adds,
        "samples": dict(checked.project.data_schema.samples),
        "nodes": [
            {
                "name": step.node.name,
                "type": step.node.type,
                "shape": step.plan.output.shape,
                "parameters": step.plan.parameters,
            }
            for step in analysis.network
        ],
        "notes": checked.notes,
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


def print_diagnosis(found: dict[str, Any]) -> None:
    from layerloom.workflows.system_libraries import install_advice

    devices = [[f"device {name}", description] for name, description in found["devices"].items()]
    print_table([["system", found["system"]], *found["versions"].items(), *devices])
    if found["why_no_gpu"]:
        print(f"\nNo GPU is in use: {found['why_no_gpu']}")
    if found["missing_packages"]:
        print(f"\n{install_advice(found['missing_packages'])}")
