"""The command that labels images."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from layerloom.cli import output
from layerloom.cli.options import AsJson, Force, ProjectPath, refuse_to_replace
from layerloom.runtime.base.errors import UserError, counted

if TYPE_CHECKING:
    from layerloom.project.document import Project
    from layerloom.workflows.labelling.labels import Labelling

Files = list[str] | None


def label(
    path: ProjectPath,
    labels: Annotated[Files, typer.Option("--set", metavar="FILE=CLASS", help="Label it.")] = None,
    exclude: Annotated[Files, typer.Option(metavar="FILE", help="Leave it out.")] = None,
    include: Annotated[Files, typer.Option(metavar="FILE", help="Take it back in.")] = None,
    suspects: Annotated[int, typer.Option(min=0, help="List so many likely wrong labels.")] = 0,
    suggest: Annotated[
        int, typer.Option(min=0, help="List so many unlabelled images, the least certain first.")
    ] = 0,
    out: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Save all labels.")] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Label, relabel or exclude images. The project keeps the changes, and no file is moved."""
    from layerloom.data.loading import load_dataset
    from layerloom.storage.project_file import load_project, save_project
    from layerloom.workflows.labelling.labels import Labelling
    from layerloom.workflows.overwriting import require_outside_runs

    project = load_project(path)
    if not project.data:
        raise UserError(f"{path} has no data to label.")
    if out:
        refuse_to_replace(out, force, path)
    work = Labelling(project.data, load_dataset(project.data))
    pairs = [each.rpartition("=") for each in labels or ()]
    if not all(name for name, _, _ in pairs):
        raise UserError(f"Give --set as FILE=CLASS, such as {work.names[0]}=cat.")
    work.label([work.row_of(name) for name, _, _ in pairs], (each for _, _, each in pairs))
    work.exclude(list(map(work.row_of, exclude or ())))
    work.exclude(list(map(work.row_of, include or ())), is_excluded=False)
    if work.can_undo:
        require_outside_runs(path.resolve().parent)
        save_project(_with_labels(project, work), path)
    if out:
        output.note(f"Wrote {counted(work.save_sheet(out), 'label')} to {out}.")
    lists = _suggested(work, suspects, suggest) if suspects or suggest else {}
    counts = {name: int((work.taught == n).sum()) for n, name in enumerate(work.classes)}
    others = {"unlabelled": int((work.codes < 0).sum()), "excluded": int(work.is_excluded.sum())}
    if as_json:
        output.print_json({"classes": counts, **others, **lists})
        return
    print("; ".join(f"{name}: {n:,}" for name, n in (*counts.items(), *others.items())))
    for title, rows in lists.items():
        print(f"\n{title.capitalize()}{':' if rows else ': none.'}")
        for each in rows:
            said = f" is labelled {each['label']}, and" if each["label"] else ""
            print(f"  {each['file']}{said} looks like {each['suggestion']}")


def _with_labels(project: "Project", work: "Labelling") -> "Project":
    from layerloom.data.dataset import pinned
    from layerloom.data.loading import load_dataset
    from layerloom.workflows.fitting import with_data
    from layerloom.workflows.starting import suggested_project

    if work.gains_target:
        output.note("The images now have classes, so the project gets a network for them.")
        return suggested_project(work.settings).replace(title=project.title)
    dataset = load_dataset(work.settings)
    return with_data(project, pinned(work.settings, dataset), dataset.schema)


def _suggested(
    work: "Labelling", suspects: int, unlabelled: int
) -> dict[str, list[dict[str, str]]]:
    import numpy as np

    from layerloom.workflows.labelling.features import frozen_features
    from layerloom.workflows.labelling.suggestions import suggest

    if not (found := suggest(frozen_features(work.settings, work.dataset), work.taught)):
        raise UserError("Suggestions need a label for at least one image of each of two classes.")
    open_ones = np.flatnonzero(work.is_open)
    lists = {"suspects": found.suspects()[:suspects]} if suspects else {}
    lists |= {"suggestions": found.uncertain(open_ones)[:unlabelled]} if unlabelled else {}
    names = [*work.classes, ""]
    return {
        title: [
            {
                "file": work.names[n],
                "label": names[work.codes[n]],
                "suggestion": names[found.classes[n]],
            }
            for n in rows
        ]
        for title, rows in lists.items()
    }
