"""A sweep as a sentence, a table and plots."""

from collections.abc import Sequence
from statistics import fmean, stdev

import numpy as np

from layerloom.experiments.folder import Outcome, Plan, Sweep, Trial
from layerloom.experiments.planning import space_of
from layerloom.experiments.space import Span, Values
from layerloom.figures.kinds import Axis, Chart, Series, Table
from layerloom.results.wording import format_score, metric_label
from layerloom.runs.curves import Curves
from layerloom.runs.history import leading_metric
from layerloom.runtime.base.errors import counted
from layerloom.scoring.kinds import metric_named


def verdict(plan: Plan, outcome: Outcome) -> str:
    so_far = f"{outcome.ended} of {counted(plan.trials, 'trial')}."
    if best := outcome.best_trial:
        values = ", ".join(f"{name} {_text(value)}" for name, value in best.values.items())
        score = f"validation {metric_label(plan.metric)} {format_score(plan.metric, best.score)}"
        return f"{so_far} The best is trial {best.number}, with {score}: {values}."
    if plan.is_search or not (found := spreads(plan, outcome)):
        return " ".join([so_far, *[each.message for each in outcome.trials if each.message][:1]])
    part, scores = list(found.items())[-1]
    name = leading_metric(list(scores))
    mean, spread = (format_score(name, each) for each in scores[name])
    return (
        f"{so_far} {part.capitalize()} {metric_label(name)} {mean} ± {spread} (mean ± standard "
        f"deviation over {plan.method})."
    )


def spreads(plan: Plan, outcome: Outcome) -> dict[str, dict[str, tuple[float, float]]]:
    """The mean and the standard deviation of each score, by split."""
    found: dict[str, dict[str, tuple[float, float]]] = {}
    for part, name in _columns(plan, outcome.trials):
        scores = (each.metrics.get(part, {}).get(name) for each in outcome.trials)
        if len(known := [each for each in scores if each is not None]) > 1:
            found.setdefault(part, {})[name] = fmean(known), stdev(known)
    return found


def ranked(plan: Plan, outcome: Outcome) -> list[Trial]:
    if not plan.is_search:
        return list(outcome.trials)
    sign = 1 if plan.minimises else -1
    return sorted(outcome.trials, key=lambda t: (t.status != "finished", sign * (t.score or 0)))


def trial_table(plan: Plan, outcome: Outcome) -> Table:
    trials = ranked(plan, outcome)
    names = list(dict.fromkeys(name for each in trials for name in each.values))
    columns = _columns(plan, trials)
    header = ["trial", *(f"{part} {metric_label(n)}" for part, n in columns), *names, "status"]
    rows = [
        [
            str(each.number),
            *(
                format_score(name, each.metrics[part].get(name)) if part in each.metrics else ""
                for part, name in columns
            ),
            *(_text(each.values.get(name, "")) for name in names),
            f"{each.status}: {each.message}" if each.message else each.status,
        ]
        for each in trials
    ]
    return Table("Trials", "Double-click one to open its run.", header, rows)


def charts(sweep: Sweep, plan: Plan, outcome: Outcome) -> dict[str, Chart]:
    done = [each for each in outcome.trials if each.status == "finished"]
    if not done:
        return {}
    if not plan.is_search:
        runs = (sweep.run(each.number) for each in done)  # Some may be on other machines.
        return _bands([Curves(run.records()) for run in runs if run.exists], plan.method)
    scores = np.array([each.score for each in done], float)
    is_wide = plan.minimises and 0 < 10 * scores.min() < scores.max()
    up = Axis(log=bool(is_wide), percent=metric_named(plan.metric).is_percent)
    title = f"Validation {metric_label(plan.metric)}"
    numbers = np.array([each.number for each in done], float)
    best = (np.minimum if plan.minimises else np.maximum).accumulate(scores)
    lines = [
        Series("trials", numbers, scores, "points"),
        Series("best so far", numbers, best, colour=1),
    ]
    found = {"progress": Chart(title, "", Axis("trial", whole=True), up, lines)}
    if shares := outcome.importances:
        bars = Series("share", np.array([*shares.values()]), np.arange(len(shares)), "bars", 0, "")
        axes = Axis(percent=True), Axis(names=tuple(shares))
        found["importance"] = Chart("What mattered", "", *axes, [bars])
    for name, values in space_of(sweep.project(), plan).items():
        across, places = _placed(name, values, [each.values[name] for each in done])
        points = Series(name, np.array(places, float), scores, "points", legend="")
        found[f"by {name}"] = Chart(f"{title} by {name}", "", across, up, [points])
    return found


def _placed(name: str, values: Values, tried: list[object]) -> tuple[Axis, Sequence[object]]:
    if isinstance(values, Span):
        return Axis(name, log=values.log, whole=values.whole), tried
    return Axis(name, names=tuple(map(_text, values))), [values.index(each) for each in tried]


def _bands(runs: list[Curves], over: str) -> dict[str, Chart]:
    runs = [each for each in runs if "train" in each.parts]
    if not runs:
        return {}
    found = {}
    for name in dict.fromkeys(["loss", leading_metric(list(runs[0].parts["train"]))]):
        series = []
        for colour, part in enumerate(("train", "validation")):
            if traces := [run.parts[part][name] for run in runs if part in run.parts]:
                epochs = min((trace.epochs for trace in traces), key=lambda each: each[-1])
                values = np.stack([np.interp(epochs, t.epochs, t.values) for t in traces])
                mean, spread = values.mean(0), values.std(0, ddof=int(len(traces) > 1))
                outline = np.r_[epochs, epochs[::-1]], np.r_[mean - spread, (mean + spread)[::-1]]
                series.append(Series(f"{part} spread", *outline, "band", colour, legend=""))
                series.append(Series(part, epochs, mean, colour=colour))
        title = f"Mean {metric_label(name)}"
        caption = f"± one standard deviation over {len(runs)} {over}"
        up = Axis(percent=metric_named(name).is_percent)
        found[name] = Chart(title, caption, Axis("epoch"), up, series)
    return found


def _columns(plan: Plan, trials: Sequence[Trial]) -> list[tuple[str, str]]:
    """For each split: the loss, the leading metric, and the one that trials are ranked by."""
    metrics = next((each.metrics for each in trials if each.metrics), {})
    return [
        (part, name)
        for part, scores in metrics.items()
        for name in scores
        if name in ("loss", leading_metric(list(scores))) or name.rpartition(".")[2] == plan.metric
    ]


def _text(value: object) -> str:
    if isinstance(value, list):
        return "×".join(map(str, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)
