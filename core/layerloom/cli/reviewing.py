"""The commands that look back at runs."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from layerloom.cli import output
from layerloom.cli.collecting import rare_collections
from layerloom.cli.options import (
    AllowPython,
    AsJson,
    Force,
    ProjectPath,
    RunPath,
    refuse_to_replace,
)
from layerloom.cli.training import print_findings
from layerloom.runtime.base.errors import UserError

if TYPE_CHECKING:
    from layerloom.figures.kinds import Figure
    from layerloom.figures.schematic import Schematic
    from layerloom.runs.folder import Run


def results(
    path: RunPath,
    as_json: AsJson = False,
    _allow_python: AllowPython = False,
) -> None:
    """Show a run's scores with intervals, whether it beats simple models, and what went wrong."""
    with rare_collections():
        from layerloom.runs.folder import Run

        print_results(Run.open(path), as_json)


def print_results(run: "Run", as_json: bool) -> None:
    from layerloom.results.methods import methods
    from layerloom.results.summary import all_figures, answer, stored_results

    report, found = run.report(), stored_results(run)
    if not (found and found.is_complete):  # Only then is torch needed.
        from layerloom.workflows.reviewing import results_of

        report, found, remark = results_of(run)
        output.note(*filter(None, [remark]))
    sentences, compared = answer(report, found), found.comparison
    if as_json:
        stored = report.model_dump(
            mode="json", include={"metrics", "findings", "threshold", "calibration"}
        )
        stored |= {"baseline": report.baseline, "intervals": found.intervals, "folds": found.folds}
        stored |= {"answer": " ".join(sentences), "methods": methods(run, found)}
        if compared:
            stored["metrics"]["classical"] = compared.scores[compared.classical]
            stored |= {"classical": compared.classical, "rivals": compared.scores}
            names = "metric", "strongest", "lead", "interval", "verdict"
            stored["comparison"] = {name: getattr(compared, name) for name in names}
        output.print_json(stored)
        return
    print(*sentences, sep="\n", end="\n\n")
    figures = all_figures(report, found)
    for name in (
        each for each in figures if each.endswith(("scores", "folds", "classes", "table"))
    ):
        _print(figures[name])
        print()
    print_findings(report)
    print(f"`layerloom view` draws {', '.join(figures)}, and gives the methods.")


def view(
    path: RunPath,
    name: Annotated[str, typer.Argument(metavar="VIEW", help="Such as loss, filters or roc.")],
    out: Annotated[
        Path | None,
        typer.Option(help="A .pdf, .svg, .png or .csv file. [default: print the numbers]"),
    ] = None,
    node: Annotated[str | None, typer.Option(help="A name; in a block, block/name.")] = None,
    sample: Annotated[int, typer.Option(min=1, help="Counted through all of the data.")] = 1,
    step: Annotated[
        int | None, typer.Option(min=1, help="Of a view that explains, or of a Loop.")
    ] = None,
    shift: Annotated[int, typer.Option(help="Move the image right by so many pixels.")] = 0,
    page: Annotated[int, typer.Option(min=1, help="Of the filters in top-patches.")] = 1,
    beside: Annotated[
        list[Path] | None, typer.Option(metavar="RUN", help="Adds its path to the view surface.")
    ] = None,
    log: Annotated[bool, typer.Option("--log", help="Put a curve on a log scale.")] = False,
    metric: Annotated[str, typer.Option(help="For the view score, such as mae.")] = "",
    column: Annotated[str, typer.Option(help="For the views effect and groups.")] = "",
    width: Annotated[float, typer.Option(help="Of the drawing, in millimetres.")] = 125,
    height: Annotated[float, typer.Option(help="Likewise.")] = 85,
    dpi: Annotated[float, typer.Option(help="Dots an inch, of a PNG or of any images.")] = 300,
    font_size: Annotated[float, typer.Option(help="In points.")] = 8,
    title: Annotated[str | None, typer.Option(help="In place of its own; '' for none.")] = None,
    caption: Annotated[str | None, typer.Option(help="Likewise.")] = None,
    x_label: Annotated[str | None, typer.Option(help="Likewise.")] = None,
    y_label: Annotated[str | None, typer.Option(help="Likewise.")] = None,
    force: Force = False,
    _allow_python: AllowPython = False,
) -> None:
    """Draw any live view or result plot of a run, with its best weights."""
    from layerloom.figures.layout import Layout
    from layerloom.runs.folder import Run

    run = Run.open(path)
    layout = Layout(width, height, dpi, font_size, title, caption, x_label, y_label)
    if out:
        refuse_to_replace(out, force, path)
    from layerloom.figures.saving import save_figure
    from layerloom.results.history_charts import Look
    from layerloom.training.monitor import Watch
    from layerloom.workflows.reviewing import look

    others = {each.name: Run.open(each).journey_path for each in beside or ()}
    watch = Watch(sample=sample - 1, shift=shift, page=page - 1, others=others)
    watch = replace(watch, loop_step=step and step - 1, variant=path.name if others else "")
    figure = look(run, name, node, watch, Look(log=log, metric=metric), column)
    if out:
        save_figure(figure, out, layout)
        print(f"Wrote {out}.")
    else:
        _print(figure)


def threshold(
    path: RunPath,
    value: Annotated[
        str, typer.Argument(help="A probability, best (on validation), or off.")
    ] = "best",
    _allow_python: AllowPython = False,
) -> None:
    """Set the probability from which a run answers with the second of two classes, or a box."""
    from layerloom.runs.folder import Run

    run = Run.open(path)
    try:
        chosen = None if value in ("best", "off") else float(value)
    except ValueError:
        raise UserError(f"Give a probability, best or off, not {value!r}.") from None
    from layerloom.results.wording import headline
    from layerloom.workflows.reviewing import reopen

    assessment = reopen(run)
    chosen = assessment.best_threshold() if value == "best" else chosen
    assessment.set_threshold(chosen)
    shown = 0.5 if chosen is None else chosen
    print(f"Predictions and exports now use a threshold of {shown:.4g}. {headline(run.report())}")


def runs(path: ProjectPath, as_json: AsJson = False) -> None:
    """List a project's runs, newest first."""
    from layerloom.results.comparing import SUMMARY_HEADER, summarise
    from layerloom.runs.folder import all_runs, runs_folder
    from layerloom.storage.project_file import load_project

    load_project(path)
    found = list(map(summarise, all_runs(runs_folder(path))))
    if as_json:
        output.print_json(
            [vars(e) | {"started": e.started and e.started.isoformat()} for e in found]
        )
    else:
        output.print_table([SUMMARY_HEADER, *(each.cells() for each in found)])


def compare(first: RunPath, second: RunPath) -> None:
    """Show what differs between two runs' networks, data and settings."""
    from layerloom.results.comparing import differences
    from layerloom.runs.folder import Run

    _print(differences(Run.open(first), Run.open(second)))


def _print(figure: "Figure | Schematic") -> None:
    from layerloom.figures.kinds import Passage
    from layerloom.figures.saving import rows_of

    if isinstance(figure, Passage):
        print(figure)
        return
    output.print_table([list(map(str, row)) for row in rows_of(figure)])
    if figure.caption:
        print(figure.caption)
