"""What a run's results come to: the answer in words, and the table of scores. No torch."""

import statistics
from dataclasses import replace

from layerloom.analysis.analyse import analyse
from layerloom.analysis.objectives import outputs_of
from layerloom.figures.kinds import Figure, Table
from layerloom.project.document import Project
from layerloom.results.rivals import Comparison
from layerloom.results.stored import CROSS_VALIDATION, Results, own_results, results_of_folds
from layerloom.results.wording import effort, format_score, metric_label, score_table, scored_part
from layerloom.runs.folder import Report, Run
from layerloom.runs.history import leading_metric
from layerloom.runtime.base.errors import counted
from layerloom.runtime.model.encoding import Encoding
from layerloom.scoring.kinds import metric_named

FEW_SAMPLES = 1000  # With fewer to test on, cross-validation is worth its time.
INCOMPLETE = "Some plots are left out, and the simple models, since they need the data as it was."
_SAMPLES = {
    "test": "{} that it never saw",
    CROSS_VALIDATION: "{}, each scored by a network that never saw it",
    "validation": "{}, which also chose its weights, so new ones may score worse",
    "train": "the {} that it trained on, which says nothing about new ones",
}
_LEAST_COVERAGE = 0.85


def stored_results(run: Run) -> Results | None:
    """The run's own; if it was cross-validated, with the scores and plots of the folds."""
    own, folds = own_results(run), results_of_folds(run)
    return with_folds(own, folds) if own else folds


def with_folds(own: Results, folds: Results | None) -> Results:
    if not folds:
        return own
    return replace(
        own,
        figures=folds.figures | {n: f for n, f in own.figures.items() if n not in folds.figures},
        intervals=folds.intervals,
        count=folds.count,
        comparison=folds.comparison,
        folds=folds.folds,
    )


def all_figures(report: Report, results: Results) -> dict[str, Figure]:
    return {"scores": scores_table(report, results)} | results.figures


def scores_table(report: Report, results: Results | None) -> Table:
    rivals = results.comparison.scores if results and results.comparison else {}
    names = {name: name.partition(", fitted")[0].removeprefix("a ") for name in list(rivals)[1:]}
    further = {short: rivals[name] for name, short in names.items()}
    header, *rows = score_table(report, results.intervals if results else None, further)
    if results and results.folds:
        place = header.index(CROSS_VALIDATION)
        header.insert(place + 1, "deviation")
        for row, name in zip(rows, next(iter(report.metrics.values())), strict=True):
            values = [each for fold in results.folds if (each := fold.get(name)) is not None]
            row.insert(
                place + 1, f"± {format_score(name, statistics.stdev(values))}" if values[1:] else ""
            )
    remarks = [f"Baseline: {report.baseline}.", effort(report)]
    remarks += [f"{name[0].upper()}{name[1:]}." for name in names if ", fitted" in name]
    return Table("Scores", " ".join(remarks), header, rows)


def answer(report: Report, results: Results | None) -> list[str]:
    """Two or three sentences."""
    part = scored_part(report)
    scores, intervals = report.metrics[part], results.intervals if results else {}
    name = leading_metric(list(scores))
    first = f"The network's {metric_label(name)} is {format_score(name, scores[name])}"
    if name in intervals:
        first += " (95% interval {} to {})".format(
            *(format_score(name, e) for e in intervals[name])
        )
    if results:
        first += f" on {_SAMPLES[part].format(counted(results.count, 'sample'))}"
    if results and results.comparison:
        second = _against(results.comparison)
    else:
        guessed = format_score(name, report.metrics["baseline"].get(name))
        second = f"The baseline, {report.baseline}, gives {guessed}."
    sentences = [f"{first}.", second]
    if (coverage := scores.get("coverage")) is not None:
        fault = ", so they are too narrow" if coverage < _LEAST_COVERAGE else ""
        sentences.append(f"Its 90% intervals held {coverage:.0%} of the true values{fault}.")
    return sentences


def why_no_folds(project: Project, encoding: Encoding) -> str:
    """Empty if it can be cross-validated."""
    if encoding.targets.window or encoding.targets.method == "time":
        return "These samples are in order of time, and folds would train on the future."
    if encoding.targets.method == "none":
        return "There are too few samples to make folds of."
    analysis = analyse(project)
    if not (analysis.errors or outputs_of(analysis.steps)):  # Training names any error.
        return "A network without an Output has no scores to cross-validate."
    return ""


def _against(found: Comparison) -> str:
    metric, name = found.metric, found.strongest.partition(", fitted")[0]
    score = format_score(metric, found.scores[found.strongest][metric])
    rival = f"the strongest simple rival, {name} ({score})"
    if not found.lead:
        return f"That is the same as {rival}."
    is_percent = metric_named(metric).is_percent

    def amount(value: float) -> str:
        text = f"{100 * value:z.1f}" if is_percent else format_score(metric, value, digits=3)
        return text.replace("-", "−")

    side, sign = ("better", 1) if found.lead > 0 else ("worse", -1)
    by = f"by {amount(abs(found.lead))}{' points' if is_percent else ''}"
    if found.interval:
        by += " (95% interval {} to {})".format(
            *map(amount, sorted(sign * e for e in found.interval))
        )
    doubt = ", a difference that could be chance" if found.verdict == "unclear" else ""
    return f"That is {side} than {rival}, {by}{doubt}."
