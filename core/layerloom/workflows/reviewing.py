"""Looking back at a run: its results, any view of it, and its report."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from layerloom.data.loading import load_dataset
from layerloom.figures.kinds import Chart, Figure, Passage
from layerloom.figures.schematic import Explanation, Schematic
from layerloom.inspection.probed_network import ProbedNetwork
from layerloom.inspection.prober import read
from layerloom.inspection.structure import Structure
from layerloom.inspection.views import VIEWS, suitable, usual
from layerloom.inspection.weight_path import WeightPath
from layerloom.results.assessment import Assessment
from layerloom.results.history_charts import Look, history_chart
from layerloom.results.methods import methods
from layerloom.results.stored import Results
from layerloom.results.summary import INCOMPLETE, all_figures, scores_table, stored_results
from layerloom.results.trained import load_network
from layerloom.results.without_outputs import assessment_of
from layerloom.runs.curves import Curves
from layerloom.runs.fingerprint import was_trained_on
from layerloom.runs.folder import Report, Run
from layerloom.runtime.base.errors import UserError, explain, listed
from layerloom.runtime.base.files import replacing
from layerloom.training.devices import plan_run
from layerloom.training.monitor import Overview, Unavailable, Watch
from layerloom.training.session import Session

# The plots that sum over samples. Any other is taken to show single ones.
_TOTALS = (
    "scores", "folds", "confusion", "classes", "roc", "precision-recall", "calibration",
    "threshold", "importance", "effect", "steps", "ahead-table", "targets", "hits", "likeness",
)  # fmt: skip
_WITHOUT_SAMPLES = (
    "The report shows no samples. From the data it has the file's name, the names of columns, "
    "categories and classes, counts, the baseline's answer, any forecast, and the "
    "range of the columns whose effect it draws."
)
_WITH_SAMPLES = "The report shows samples of the data, with their names and values."


def reopen(run: Run) -> Assessment:
    """Make a finished run ready to be looked inside."""
    network = load_network(run)
    assert network.project.data
    dataset = load_dataset(network.project.data, run.encoding())
    if not was_trained_on(run, dataset):
        raise UserError("The data has changed since this run. Train again to see inside it.")
    session = Session(network, dataset, plan_run(network.analysis, 64, "cpu"))
    return assessment_of(ProbedNetwork(session, WeightPath.load(run.journey_path)), run)


def results_of(run: Run) -> tuple[Report, Results, str]:
    """Complete if the data allows, or else as the run stored them, with a remark that says so."""
    if (stored := stored_results(run)) and stored.is_complete:
        return run.report(), stored, ""
    try:
        assessment = reopen(run)
    except (UserError, OSError) as error:
        if not stored:
            raise
        return run.report(), stored, f"{INCOMPLETE} {explain(error)}"
    return assessment.report(), assessment.results(), ""


def look(
    run: Run,
    name: str,
    node: str | None,
    watch: Watch,
    style: Look,
    column: str = "",
) -> Figure | Schematic:
    """A live view or a plot of the results. `node` is a name, or names joined by "/"."""
    project = run.project()
    structure = Structure(project)
    if name in suitable(structure) and VIEWS[name].recorded:
        curves = Curves(run.records())
        if style.metric and style.metric not in (known := list(curves.parts.get("train", {}))):
            raise UserError(f"There is no metric {style.metric!r}. The run has {listed(known)}.")
        if chart := history_chart(name, curves, curves.epoch, style):
            return chart
        raise UserError(f"{run.folder} recorded nothing for {name!r}.")
    if name in suitable(structure):
        assessment = reopen(run)
        paths = {place.name: path for path, place in structure.places.items()}
        if node and node not in paths:
            raise UserError(f"There is no node {node!r}. The run has {listed(list(paths))}.")
        watch = replace(watch, node=paths.get(node or ""))
        if not isinstance(reading := _read(assessment.probed, name, watch), Explanation):
            return reading
        step = watch.loop_step
        return reading.draw(reading.first_step if step is None else reading.moved(0, step))
    if name in ("effect", "groups"):
        if not column:
            raise UserError(f"Say which column with --column, for the view {name}.")
        return reopen(run).effect(column) if name == "effect" else reopen(run).scores_by(column)
    if (stored := stored_results(run)) and name in stored.figures:
        return stored.figures[name]
    report, results, _ = results_of(run)
    figures = all_figures(report, results) | {
        "methods": Passage("Methods", "", "", methods(run, results))
    }
    if name not in figures:
        names = ", ".join(dict.fromkeys([*suitable(structure), *figures]))
        raise UserError(f"This run has no view {name!r}. Choose from {names}.")
    return figures[name]


def write_report(run: Run, out: Path, *, with_samples: bool = False) -> list[str]:
    """Gives notes for the user. Without its data, a page still has the network and the scores."""
    from layerloom.results.report import report_page  # It loads matplotlib.

    notes = [_WITH_SAMPLES if with_samples else _WITHOUT_SAMPLES]
    report, results, missing = run.report(), None, ""
    try:
        report, results, missing = results_of(run)
    except (UserError, OSError) as error:
        missing = f"{INCOMPLETE} {explain(error)}"
    figures = _report_figures(run, report, results, with_samples)
    # The cause names paths, so it is not put on the page.
    remarks = [INCOMPLETE, *notes] if missing else list(notes)
    notes = [missing, *notes] if missing else notes
    with replacing(out) as draft:
        draft.write_text(
            report_page(run, report, results, figures, remarks), encoding="utf-8", newline="\n"
        )
    return notes


def _report_figures(
    run: Run, report: Report, results: Results | None, with_samples: bool
) -> list[Figure]:
    figures = all_figures(report, results) if results else {"scores": scores_table(report, None)}
    if not with_samples:
        kinds = {name: name.rpartition(".")[2].rstrip("-0123456789") for name in figures}
        return [_summed(figures[name]) for name, kind in kinds.items() if kind in _TOTALS]
    shown = []
    with suppress(UserError, OSError):  # The results that the run stored still stand.
        probed = reopen(run).probed
        names = [name for name in usual(probed.structure) if VIEWS[name].group == "Predictions"]
        shown = [_read(probed, name, Watch(sample=int(probed.held_out[0]))) for name in names]
    return [*figures.values(), *(each for each in shown if not isinstance(each, Explanation))]


def _summed(figure: Figure) -> Figure:
    """Without the faint lines of single samples."""
    if not isinstance(figure, Chart) or all(each.style != "faint" for each in figure.series):
        return figure
    return replace(figure, caption="", series=[e for e in figure.series if e.style != "faint"])


def _read(probed: ProbedNetwork, name: str, watch: Watch) -> Figure | Explanation:
    reading = read(probed, name, watch)
    assert not isinstance(reading, Overview | Unavailable)
    return reading
