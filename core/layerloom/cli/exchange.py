"""The commands that take models out and bring them in."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from layerloom.cli import output
from layerloom.cli.options import AllowPython, Force, ProjectPath, refuse_to_replace
from layerloom.exchange.formats import OPSETS, USUAL_OPSET, Format, Options
from layerloom.runtime.base.errors import UserError, counted

Task = Literal["classify", "regress", "reconstruct"]


def export(
    source: Annotated[
        Path, typer.Argument(metavar="RUN", help="A run, or a project for its untrained network.")
    ],
    format: Annotated[Format, typer.Option(help="python writes a folder, the others a file.")],
    out: Annotated[Path, typer.Option(help="Where to write it.")],
    opset: Annotated[
        int | None,
        typer.Option(min=OPSETS[0], max=OPSETS[-1], help=f"For onnx. [default: {USUAL_OPSET}]"),
    ] = None,
    fixed_batch: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="For onnx and pt2: fix every size, and the batch at N."
        ),
    ] = None,
    force: Force = False,
    _allow_python: AllowPython = False,
) -> None:
    """Export a model, and check that the export predicts the same."""
    if opset and format is not Format.ONNX:
        raise typer.BadParameter("it is for onnx only.", param_hint="--opset")
    if fixed_batch and not format.is_traced:
        raise typer.BadParameter("it is for onnx and pt2 only.", param_hint="--fixed-batch")
    refuse_to_replace(out, force)
    if out.exists() and out.is_dir() != (format is Format.PYTHON):
        made, found = ("file", "folder") if out.is_dir() else ("folder", "file")
        raise UserError(f"{out} is a {found}, but a {format} export is a {made}.")
    if format is Format.REPORT:
        _write_report(source, out)
        return
    from layerloom.exchange import exporting
    from layerloom.workflows.exporting import network_at

    network = network_at(source)
    exported = exporting.export(network, format, out, Options(opset or USUAL_OPSET, fixed_batch))
    print(
        f"Wrote {out}. Loaded back and run on {exported.checked_on}, it agrees with the network "
        f"{_agreement(exported.difference)}."
    )
    if not network.trained:
        state = "those that training starts from" if network.start else "untrained"
        print(f"The weights are {state}, since this is a project and not a run.")
    for line in exported.notes:
        print(line)


def _write_report(source: Path, out: Path) -> None:
    from layerloom.runs.folder import Run

    run = Run.open(source)
    from layerloom.workflows.reviewing import write_report

    write_report(run, out)
    print(f"Wrote {out}.")


def import_model(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            help='file.py:ClassName, "file.py:ClassName(10, hidden=32)", file.onnx, or the '
            "pretrained resnet18 or resnet50.",
        ),
    ],
    path: ProjectPath,
    input_shape: Annotated[
        list[str] | None,
        typer.Option(
            metavar="3,32,32", help="Of one sample; once for each input. [default: a guess]"
        ),
    ] = None,
    weights: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="safetensors, or a class's saved state_dict."),
    ] = None,
    task: Annotated[
        Task | None, typer.Option(help="[default: follows from the last layer]")
    ] = None,
    data: Annotated[Path | None, typer.Option(help="Data to train it on.")] = None,
    target: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column of that data to predict.")
    ] = None,
    partial: Annotated[
        bool,
        typer.Option("--partial", help="Leave empty Custom nodes for what cannot be converted."),
    ] = False,
    force: Force = False,
) -> None:
    """Make a project of an existing model. This runs the class in a Python file."""
    if target and not data:
        raise typer.BadParameter("it needs --data.", param_hint="--target")
    refuse_to_replace(path, force)
    from layerloom.project.schema import parse_shape
    from layerloom.workflows import importing

    shapes = [parse_shape(each) for each in input_shape or ()]
    request = importing.Request(source, shapes, weights, task, partial, data, target or ())
    imported = importing.import_model(request, path)
    project = imported.project
    nodes, blocks = counted(len(project.graph.nodes), "node"), counted(len(project.blocks), "block")
    said = f"Wrote {path}, with {nodes} and {blocks}."
    if imported.difference is not None:
        said += f" On random samples it agrees with the original {_agreement(imported.difference)}."
    print(said)
    if imported.weights:
        print(f"It starts from the weights in {Path(project.start_from).name}.")
    output.note(*imported.notes, *(f"Not converted: {gap}." for gap in imported.gaps))


def _agreement(difference: float) -> str:
    return f"to within {difference:.1e}" if difference else "exactly"
