"""The commands that make new data, and that save a node's values."""

from pathlib import Path
from typing import Annotated

import typer

from layerloom.cli import output
from layerloom.cli.options import AllowPython, Force, RunPath, refuse_to_replace
from layerloom.runtime.base.errors import counted

_MOST_SAMPLES = 10_000_000


def sample(
    run: RunPath,
    out: Annotated[
        Path, typer.Option(help="A CSV file for rows, a new folder for images, or a text file.")
    ],
    count: Annotated[
        int, typer.Option(min=1, max=_MOST_SAMPLES, help="Of rows, images or characters.")
    ] = 100,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same samples.")] = 0,
    prompt: Annotated[str, typer.Option(help="The start of a text.")] = "",
    temperature: Annotated[
        float | None,
        typer.Option(help="Lower is more typical, higher more varied. [default: 1; text 0.8]"),
    ] = None,
    class_name: Annotated[
        str | None, typer.Option("--class", help="Make only this class. [default: as in training]")
    ] = None,
    walk: Annotated[bool, typer.Option("--walk", help="Go from one code to another.")] = False,
    force: Force = False,
    _allow_python: AllowPython = False,
) -> None:
    """Make new rows, images or text with a generative run."""
    from layerloom.runs.folder import Run
    from layerloom.workflows.overwriting import Guard

    opened = Run.open(run)
    if out.is_dir():
        Guard(run).require_safe(out)
    else:
        refuse_to_replace(out, force, run)
    from layerloom.results.trained import load_network
    from layerloom.runtime.model.sample_request import Request
    from layerloom.runtime.model.sampling import sample_file

    network = load_network(opened)
    request = Request(count, seed, temperature, prompt, class_name, walk)
    made = sample_file(network.module, network.signature, opened.encoding(), request, out)
    print(f"Wrote {made} to {out}.")


def embed(
    run: RunPath,
    path: Annotated[
        Path, typer.Argument(metavar="INPUT", help="A file or folder like the training data.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="Gets one row for each input.")],
    node: Annotated[
        str | None,
        typer.Option(help="A name; in a block, block/name. [default: the network's code]"),
    ] = None,
    force: Force = False,
    _allow_python: AllowPython = False,
) -> None:
    """Save what one node gives for each sample of a file, such as its embedding."""
    from layerloom.runs.folder import Run
    from layerloom.workflows.overwriting import Guard

    opened = Run.open(run)
    Guard(run, path).require_safe(out, thorough=force)
    from layerloom.results.node_values import save_values
    from layerloom.results.trained import load_network

    name, count, notes = save_values(load_network(opened), node, path, out, force)
    output.note(*notes)
    print(f"Wrote the values of {name} for {counted(count, 'sample')} to {out}.")
