"""Looking back at a run: its results, any view of it, and its report."""

from pathlib import Path

from layerloom.data.loading import load_dataset
from layerloom.figures.backpropagation import Walkthrough
from layerloom.figures.kinds import Figure, Table
from layerloom.inspection.probed_network import ProbedNetwork
from layerloom.inspection.prober import read
from layerloom.inspection.structure import Structure
from layerloom.inspection.views import VIEWS, suitable, usual
from layerloom.inspection.weight_path import WeightPath
from layerloom.results.assessment import Assessment
from layerloom.results.history_charts import Look, history_chart
from layerloom.results.report import report_page
from layerloom.results.trained import load_network
from layerloom.results.without_outputs import assessment_of
from layerloom.results.wording import effort, score_table
from layerloom.runs.curves import Curves
from layerloom.runs.fingerprint import was_trained_on
from layerloom.runs.folder import Run
from layerloom.runtime.base.errors import UserError, explain, listed
from layerloom.runtime.base.files import replacing
from layerloom.training.devices import plan_run
from layerloom.training.monitor import Overview, Unavailable, Watch
from layerloom.training.session import Session

# The plots that sum over samples. Any other is taken to show single ones.
_TOTALS = ("confusion", "classes", "roc", "precision-recall", "threshold", "importance", "likeness")
_WITHOUT_SAMPLES = (
    "The report shows no samples. From the data it has the file's name, the names of columns, "
    "categories and classes, counts, and the baseline's answer."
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


def look(
    run: Run, name: str, node: str | None, sample: int, style: Look, loop_step: int | None = None
) -> Figure:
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
    assessment = reopen(run)
    if name in suitable(structure):
        paths = {place.name: path for path, place in structure.places.items()}
        if node and node not in paths:
            raise UserError(f"There is no node {node!r}. The run has {listed(list(paths))}.")
        watch = Watch(node=paths.get(node or ""), sample=sample, loop_step=loop_step)
        return _figure(assessment.probed, name, watch)
    figures = assessment.figures()
    if name not in figures:
        names = ", ".join(dict.fromkeys([*suitable(structure), *figures]))
        raise UserError(f"This run has no view {name!r}. Choose from {names}.")
    return figures[name]


def write_report(run: Run, out: Path, *, with_samples: bool = False) -> list[str]:
    """Gives notes for the user. Without its data, a page still has the network and the scores."""
    notes = [_WITH_SAMPLES if with_samples else _WITHOUT_SAMPLES]
    try:
        figures = _report_figures(reopen(run), with_samples)
        remarks = list(notes)
    except (UserError, OSError) as error:
        header, *rows = score_table(run.report())
        figures = [Table("Scores", effort(run.report()), header, rows)]
        # The cause names paths, so it is not put on the page.
        remarks = ["Some plots are left out, since the data could not be read.", _WITHOUT_SAMPLES]
        notes = [f"Some plots are left out. {explain(error)}", _WITHOUT_SAMPLES]
    with replacing(out) as draft:
        draft.write_text(report_page(run, figures, remarks), encoding="utf-8", newline="\n")
    return notes


def _report_figures(assessment: Assessment, with_samples: bool) -> list[Figure]:
    figures, probed = assessment.figures(), assessment.probed
    if not with_samples:
        totals = (each for name, each in figures.items() if name.rpartition(".")[2] in _TOTALS)
        return [assessment.scores(), *totals]
    names = [name for name in usual(probed.structure) if VIEWS[name].group == "Predictions"]
    shown = [_figure(probed, name, Watch(sample=int(probed.held_out[0]))) for name in names]
    return [assessment.scores(), *figures.values(), *shown]


def _figure(probed: ProbedNetwork, name: str, watch: Watch) -> Figure:
    reading = read(probed, name, watch)
    assert not isinstance(reading, Overview | Unavailable)
    return reading.transcript() if isinstance(reading, Walkthrough) else reading
