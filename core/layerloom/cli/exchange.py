"""The commands that take models out and bring them in."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from layerloom.cli import output
from layerloom.cli.collecting import rare_collections
from layerloom.cli.options import AllowPython, Force, ProjectPath, refuse_to_replace
from layerloom.exchange.formats import OPSETS, USUAL_OPSET, Format, Options, Quantised
from layerloom.runtime.base.errors import UserError, counted
from layerloom.runtime.base.files import ADD_FORCE, is_occupied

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
    int8: Annotated[
        bool, typer.Option("--int8", help="For onnx: 8-bit weights, compared with the original.")
    ] = False,
    samples: Annotated[
        bool, typer.Option("--samples", help="For report: also show samples of the data.")
    ] = False,
    force: Force = False,
    _allow_python: AllowPython = False,
) -> None:
    """Export a model, and check that the export predicts the same."""
    if (opset or int8) and format is not Format.ONNX:
        raise typer.BadParameter("it is for onnx only.", param_hint="--int8" if int8 else "--opset")
    if fixed_batch and not format.is_traced:
        raise typer.BadParameter("it is for onnx and pt2 only.", param_hint="--fixed-batch")
    if samples and format is not Format.REPORT:
        raise typer.BadParameter("it is for report only.", param_hint="--samples")
    if out.exists() and out.is_dir() != (format is Format.PYTHON):
        made, found = ("file", "folder") if out.is_dir() else ("folder", "file")
        raise UserError(f"{out} is a {found}, but a {format} export is a {made}.")
    from layerloom.workflows.overwriting import require_outside_runs

    require_outside_runs(out)
    if format is not Format.PYTHON:
        refuse_to_replace(out, force, source)
    if format is Format.REPORT:
        _write_report(source, out, samples)
        return
    options = Options(opset or USUAL_OPSET, fixed_batch, int8)
    approve = partial(_approve_in_folder, source, out, force)
    with rare_collections():
        from layerloom.cli.progress import showing_progress
        from layerloom.exchange import exporting
        from layerloom.workflows.exporting import network_at

        with showing_progress():
            network = network_at(source)
            exported = exporting.export(network, format, out, options, approve)
    agreement = _agreement(exported.difference)
    proof = f"run on {exported.checked_on}, it agrees with the network {agreement}"
    if exported.quantised:
        print(f"Wrote {out} in int8. {_in_brief(exported.quantised)}")
        _print_versions(exported.quantised)
        print(f"The float32 file was checked first: {proof}.")
    else:
        print(f"Wrote {out}. Loaded back and {proof}.")
    if not network.trained:
        state = "those that training starts from" if network.start else "untrained"
        print(f"The weights are {state}, since this is a project and not a run.")
    for line in exported.notes:
        print(line)


def _in_brief(quantised: Quantised) -> str:
    from layerloom.results.wording import format_score, metric_label

    before, after = quantised.versions
    said = (
        f"It has {after.size / before.size:.0%} of the original's size, and takes "
        f"{after.seconds / before.seconds:.0%} of its time."
    )
    for name in list(before.scores)[:1]:
        ours, theirs = (format_score(name, each.scores[name]) for each in (after, before))
        said += f" Its {quantised.scored_on} {metric_label(name)} is {ours} against {theirs}."
    return said


def _print_versions(quantised: Quantised) -> None:
    from layerloom.results.wording import format_score, metric_label

    versions = quantised.versions
    rows = [
        ["", *(each.name for each in versions)],
        ["size", *(f"{each.size / 1000:,.0f} kB" for each in versions)],
        [
            f"time for {quantised.timed_on}",
            *(f"{each.seconds * 1000:,.3f} ms" for each in versions),
        ],
    ]
    for name in versions[0].scores:
        scores = (format_score(name, each.scores[name]) for each in versions)
        rows.append([f"{quantised.scored_on} {metric_label(name)}", *scores])
    output.print_table(rows, numbers_from=1)
    print(
        f"On training samples, the answers of the two differ by up to {quantised.difference:.2g}."
    )


def _approve_in_folder(source: Path, folder: Path, force: bool, files: list[Path]) -> None:
    """An export to a folder is about to write these files."""
    from layerloom.workflows.overwriting import Guard

    Guard(source).require_safe(*files)
    replaced = [file.relative_to(folder) for file in files if file.exists()]
    names = _named_briefly(replaced) or "none of its files"
    if is_occupied(folder) and not force:
        raise UserError(f"{folder} already exists. The export would replace {names}. {ADD_FORCE}")
    if replaced:
        output.note(f"Replaced in {folder}: {names}.")


def _named_briefly(files: list[Path]) -> str:
    """Those of a subfolder are counted."""
    inner = Counter(file.parts[0] for file in files if file.parts[1:])
    counts = (f"{counted(count, 'file')} in {name}/" for name, count in inner.items())
    return ", ".join([*(file.name for file in files if not file.parts[1:]), *counts])


def _write_report(source: Path, out: Path, samples: bool) -> None:
    from layerloom.runs.folder import Run

    run = Run.open(source)
    from layerloom.workflows.reviewing import write_report

    notes = write_report(run, out, with_samples=samples)
    print(f"Wrote {out}.", *notes, sep="\n")


def import_model(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            help='file.py:ClassName, "file.py:ClassName(10, hidden=32)", file.onnx, '
            "a text encoder's folder, or a pretrained network such as resnet18 or minilm.",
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
    refuse_to_replace(path, force, is_project=True)
    from layerloom.cli.progress import showing_progress
    from layerloom.project.schema import parse_shape
    from layerloom.workflows import importing

    shapes = [parse_shape(each) for each in input_shape or ()]
    request = importing.Request(source, shapes, weights, task, partial, data, target or ())
    with showing_progress():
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
