"""Scores and times as people read them, the same in the window and on the command line."""

import math
from collections.abc import Mapping

from layerloom.runs.folder import Report, Run
from layerloom.runs.history import leading_metric
from layerloom.runtime.base.errors import UserError, counted
from layerloom.scoring.kinds import metric_named
from layerloom.training.monitor import Progress

_KEPT = {
    "last epoch": " Kept the last weights; no validation loss chose them.",
    "average": " Kept an average of the last steps' weights; no validation loss chose them.",
}


def metric_label(name: str) -> str:
    output, label = name.rpartition(".")[0], metric_named(name).label
    return f"{label} of {output}" if output else label


def format_score(name: str, value: float | None, digits: int = 4) -> str:
    if value is None:
        return "not a number"
    if metric_named(name).is_percent:
        return f"{value:.1%}"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.{digits}g}"


def format_setting(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def headline(report: Report) -> str:
    if report.status == "running":
        return "Another process is training this run."
    if report.status == "interrupted":
        return f"This run was interrupted after {counted(report.epochs, 'epoch')}. It can resume."
    if not report.metrics:
        return report.message or "This run did not finish."
    score, guessed = leading_scores(report)
    return f"{score}; always guessing {report.baseline} gives {guessed}."


def leading_scores(report: Report) -> tuple[str, str]:
    """Such as "Test accuracy 91.0%", and the baseline's number."""
    part = scored_part(report)
    name = leading_metric(list(report.metrics[part]))
    ours, guessed = (format_score(name, report.metrics[each][name]) for each in (part, "baseline"))
    part = "Out-of-fold" if part == "cross-validation" else part.capitalize()  # It is shorter.
    return f"{part} {metric_label(name)} {ours}", guessed


def run_title(run: Run) -> str:
    try:
        report, title = run.report(), run.project().title
    except (UserError, OSError):
        return run.folder.name
    outcome = leading_scores(report)[0] if report.metrics else headline(report)
    return f"{run.folder.name}, {report.started:%d %b %H:%M}: {title}. {outcome}"


def format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.2g} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"


def describe_progress(progress: Progress, fold: tuple[int, int] | None = None) -> str:
    parts = ["Fold {} of {}".format(*fold)] if fold else []
    parts += [f"Epoch {progress.epoch} of {progress.epochs}"]
    if speed := progress.samples_per_second:
        parts.append(f"{speed:,.0f} samples/s" if speed >= 10 else f"{speed:.2g} samples/s")
    if progress.seconds_left is not None:
        parts.append(f"{format_duration(math.ceil(progress.seconds_left))} left")
    return " · ".join(parts)


def effort(report: Report) -> str:
    best = ""
    if report.best_epoch is not None:
        best = _KEPT.get(report.kept) or f" Kept the weights of epoch {report.best_epoch:.4g}."
    if report.threshold is not None:
        best += f" The decision threshold is {report.threshold:.3g}."
    best += f" {report.start}" if report.start else ""
    length = counted(report.epochs, "epoch")
    if report.continues:
        length = f"Continued {report.continues} to epoch {report.epochs:,}"
    return (
        f"{length} in {format_duration(round(report.seconds, 1))} on "
        f"{report.plan.device} ({report.samples_per_second:,.0f} samples/s).{best}"
    )


def comparison_table(reports: dict[str, Report | None]) -> list[list[str]]:
    """A header, then each variant's scores on its last split. A run that failed has no report."""
    scored = {name: r.metrics[scored_part(r)] for name, r in reports.items() if r and r.metrics}
    names = list(next(iter(scored.values()), {}))
    rows = (
        [
            variant,
            *(
                format_score(n, scored[variant].get(n)) if variant in scored else "failed"
                for n in names
            ),
        ]
        for variant in reports
    )
    return [["", *map(metric_label, names)], *rows]


def scored_part(report: Report) -> str:
    return [part for part in report.metrics if part != "baseline"][-1]


def score_table(
    report: Report,
    intervals: Mapping[str, tuple[float, float]] | None = None,
    rivals: Mapping[str, Mapping[str, float | None]] | None = None,
) -> list[list[str]]:
    """A header, then one row for each metric. The intervals are those of the last split."""
    parts = {**report.metrics, **(rivals or {})}
    names = list(next(iter(parts.values()), {}))
    columns = [["", *map(metric_label, names)]]
    for part, scores in parts.items():
        columns.append([part, *(format_score(n, scores[n]) if n in scores else "–" for n in names)])
    if intervals:
        spans = (" – ".join(format_score(n, end) for end in intervals.get(n, ())) for n in names)
        columns.insert(len(report.metrics), ["95% interval", *spans])
    return list(map(list, zip(*columns, strict=True)))
