"""A paragraph for a paper, of what a run did. No torch."""

from collections import Counter
from collections.abc import Iterator, Sequence

from layerloom.analysis.analyse import analyse
from layerloom.analysis.objectives import field_of, generator_of, phases_of
from layerloom.analysis.places import every_place
from layerloom.analysis.result import Analysis
from layerloom.layers.blocks import BlockUse
from layerloom.project.document import Project
from layerloom.project.recipe import Recipe
from layerloom.results.stored import Results
from layerloom.runs.folder import Report, Run
from layerloom.runtime.base.errors import counted
from layerloom.runtime.model.encoding import Encoding
from layerloom.scoring.calibration import FEWEST_SAMPLES

_MOST_NAMES, _MOST_LAYERS = 12, 16
_OPTIMISERS = {"adamw": "AdamW", "adam": "Adam", "sgd": "SGD", "rmsprop": "RMSprop"}
_INTERVALS = {
    "samples": "95% confidence intervals are Wilson's for shares of the samples, and otherwise "
    "bootstrap percentiles. Where samples formed three or more groups, those were resampled.",
    "blocks": "Each test window was a forecast origin, and 95% confidence intervals are "
    "percentiles of a block bootstrap.",
}
_METHODS = {
    "stratified": "at random, stratified by class",
    "random": "at random",
    "time": "in order of time",
}


def methods(run: Run, results: Results | None) -> str:
    project, report, encoding = run.project(), run.report(), run.encoding()
    analysis = analyse(project)
    sentences = [
        *_data(project, encoding, analysis),
        *_split(project, encoding, results),
        *_network(analysis, report),
        *_training(project, report),
        *_evaluation(project, report, results, is_forecast=_is_forecast(project)),
        "We used Layerloom {layerloom} with PyTorch {torch}.".format(**report.versions),
    ]
    return " ".join(sentences)


def _data(project: Project, encoding: Encoding, analysis: Analysis) -> Iterator[str]:
    bindings = [step.plan.binding for step in analysis.network if step.plan.binding]
    inputs = [each for each in bindings if not each.distribution]
    encoders = [encoding.fields[e.field.name] for e in inputs if e.field.name in encoding.fields]
    names = [name for each in encoders for name in each.column_names()]
    given = _listed([f"{each.field.name} ({each.field.describe()})" for each in inputs])
    if names:
        given = _listed(names) if len(names) <= _MOST_NAMES else counted(len(names), "column")
    fields = {each.field.name: each.field for each in bindings if each.distribution}
    wanted = _listed([f"{n} ({f.describe()})" if f.classes else n for n, f in fields.items()])
    targets = encoding.targets
    if _is_forecast(project):
        steps = counted(targets.horizon, "step")
        past = f"{targets.window} steps of {given}"
        yield f"A neural network forecast {wanted} up to {steps} ahead, from {past}."
        if known := [name for each in encoders for name in getattr(each, "known", [])]:
            yield f"It also saw {_listed(known)} for the steps that it forecast."
    elif wanted:
        yield f"A neural network predicted {wanted} from {given}."
    elif generator := generator_of({step.node.id: step for step in analysis.network}):
        by = "".join(f", given {field_of(each).name}" for each in generator.classes)
        yield f"A neural network was trained to generate {given}{by}."
    else:
        yield f"A neural network was trained on {given}."
    columns = [column for each in encoders for column in getattr(each, "columns", [])]
    fill = "the last known value" if _is_forecast(project) else "the median"
    steps_taken = {
        "values were standardised": any(each.scaling == "standard" for each in inputs),
        "values were scaled to their range": any(each.scaling == "range" for each in inputs),
        "categories were one-hot encoded": any(
            each.one_hot().any() and any(c.categories for c in columns) for each in encoders
        ),
        f"any missing number took {fill}": any(each.ends for each in columns),
    }
    if taken := [text for text, was in steps_taken.items() if was]:
        yield f"Using the training samples alone, {_listed(taken)}."
    if encoding.augmentation:
        yield "The training samples were augmented at random."


def _split(project: Project, encoding: Encoding, results: Results | None) -> Iterator[str]:
    counts, targets = project.data_schema.samples, encoding.targets
    method = targets.method if targets.classes or targets.method != "stratified" else "random"
    by = "groups of related samples" if targets.relatives else _listed(targets.by) or method
    how = _METHODS.get(method) or f"by {by}, keeping each group together"
    how += ", with equal samples kept together" if targets.copies is not None else ""
    total = f"{sum(count for _, count in counts):,} {'windows' if targets.horizon else 'samples'}"
    sizes = {"training": counts.train, "validation": counts.validation, "test": counts.test}
    parts = _listed([f"{count:,} {part}" for part, count in sizes.items() if count])
    if method == "none":
        yield f"All {total} were used for training."
    elif results and (folds := len(results.folds)):
        yield (
            f"Scores are from {folds}-fold cross-validation of the {total}, split {how}; "
            "preprocessing and training were repeated within each fold. "
            f"The final model used {parts} samples."
        )
    else:
        yield f"The {total} were divided into {parts} samples, {how}."
    if results and results.given_parts and not results.folds:
        yield f"The data itself defined the {_listed(results.given_parts)} samples."


def _network(analysis: Analysis, report: Report) -> Iterator[str]:
    steps = [each.step for each in every_place(analysis) if not each.step.plan.binding]
    steps = [each for each in steps if not isinstance(each.layer, BlockUse) and each.layer.outputs]
    size = counted(analysis.parameters, "parameter")
    if len(steps) <= _MOST_LAYERS:
        layers = [_named(step.layer.title, step.plan.summary) for step in steps]
        yield f"The network had {size} and these layers: {', '.join(layers)}."
    else:
        kinds = Counter(each.layer.title for each in steps).most_common()
        counts = _listed([f"{count} {title}" for title, count in kinds])
        yield f"The network had {size}, in {counts} layers."
    if report.start:
        yield report.start


def _training(project: Project, report: Report) -> Iterator[str]:
    recipe, has_validation = project.recipe, bool(project.data_schema.samples.validation)
    bindings = (step.plan.binding for step in analyse(project).network if step.plan.binding)
    losses = dict.fromkeys(
        f"{'class-weighted ' if each.balanced else ''}{each.distribution.loss_name}"
        for each in bindings
        if each.distribution
    )
    details = [
        f"learning rate {recipe.learning_rate:g}",
        f"{recipe.schedule} schedule",
        f"weight decay {recipe.weight_decay:g}",
        f"batch size {recipe.batch_for(project.data_schema.samples.train)}",
        f"seed {recipe.seed}",
    ]
    if "adam" in recipe.optimiser and recipe.adam_momentum != Recipe().adam_momentum:
        details.append(f"β₁ {recipe.adam_momentum:g}")
    details += [f"L1 penalty {recipe.l1_penalty:g}"] if recipe.l1_penalty else []
    details += [f"gradients clipped at {recipe.clip_gradients:g}"] if recipe.clip_gradients else []
    details += [f"rate set to {rate:g} at epoch {at:.3g}" for at, rate in report.rate_changes]
    on = f" on the {_listed(list(losses))} loss" if losses else ""
    yield (
        f"It was trained{on} for {counted(report.epochs, 'epoch')} with "
        f"{_OPTIMISERS.get(recipe.optimiser, recipe.optimiser.title())} ({', '.join(details)})."
    )
    if recipe.patience != "off" and report.status == "finished" and report.epochs < recipe.epochs:
        yield f"Training stopped early, after {counted(recipe.patience, 'epoch')} without a gain."
    yield from _phases(analyse(project))
    if report.kept == "average":
        yield "A running average of the weights, over about the last tenth of the steps, was kept."
    elif report.kept == "last epoch":
        yield "The weights of the last epoch were kept."
    elif has_validation:
        has_classes = any(each.classes or each.label_names for each in project.data_schema.fields)
        score = recipe.best_by if has_classes and losses else "loss"
        yield f"The weights of the epoch with the best validation {score} were kept."


def _phases(analysis: Analysis) -> Iterator[str]:
    phases, turns = phases_of({step.node.id: step for step in analysis.network}), []
    for phase in phases:
        others = "the other weights" if phases[1:] else "the weights"
        weights = analysis.steps[phase.trains].node.name if phase.trains else others
        losses = _listed([_named(each.layer.title, each.plan.summary) for each in phase.ends])
        rate = f" at {phase.rate:g} times the rate" if phase.rate != 1 else ""
        turns.append(f"{weights} by {losses}{rate}")
    if turns:
        yield f"Each step updated {', and then '.join(turns)}."


def _evaluation(
    project: Project, report: Report, results: Results | None, *, is_forecast: bool
) -> Iterator[str]:
    samples, calibrations = project.data_schema.samples, (report.calibration or {}).values()
    if any(each.temperature != 1 for each in calibrations):
        yield "Probabilities were calibrated by temperature scaling on the validation samples."
    if any(each.margins for each in calibrations):
        source = "validation" if samples.validation >= FEWEST_SAMPLES else "training and validation"
        errors = f"the errors on the {source} samples"
        if is_forecast:
            errors += ", for each step ahead and relative to the window's mean absolute change"
        if is_forecast and samples.validation >= FEWEST_SAMPLES:
            errors += ", and were widened where they did not also cover the training samples"
        yield f"90% prediction intervals are conformal, from {errors}."
    if report.threshold is not None and not (results and results.folds):
        yield f"The decision threshold was {report.threshold:.3g}."
    if results and results.intervals:
        yield _INTERVALS["blocks" if is_forecast else "samples"]
    if results and results.comparison:
        rivals = [each.replace(", fitted", " fitted") for each in results.comparison.scores]
        yield (
            f"The network was compared with {_listed(rivals)} on the same samples, and with the "
            "strongest of these by a paired bootstrap."
        )


def _is_forecast(project: Project) -> bool:
    return any(
        (each.role, each.holds) == ("target", "series") for each in project.data_schema.fields
    )


def _named(title: str, summary: str) -> str:
    return summary if summary.startswith(title) else f"{title} ({summary})" if summary else title


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
