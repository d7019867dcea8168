"""Everything that can be said of how a finished run did."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from layerloom.figures.kinds import Figure, Table
from layerloom.inspection.probed_network import ProbedNetwork, array
from layerloom.inspection.probes.maps import grad_cam
from layerloom.inspection.views import VIEWS
from layerloom.results import columns, sample_tables, trying
from layerloom.results.final_scores import (
    final_scores,
    scored_parts,
    take_threshold,
    tuned_threshold,
)
from layerloom.results.generated import try_sampling
from layerloom.results.groups import scores_by
from layerloom.results.overlays import worst_overlays
from layerloom.results.prompts import Prompt
from layerloom.results.rivals import Comparison, compare
from layerloom.results.stored import (
    CROSS_VALIDATION,
    Results,
    own_results,
    results_of_folds,
    save_results,
)
from layerloom.results.summary import with_folds
from layerloom.runs.folder import Report, Run
from layerloom.runs.history import finite_or_none
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.model.sample_request import Request
from layerloom.runtime.model.signature import Terminal
from layerloom.runtime.model.source import Array
from layerloom.scoring.evaluation import Evaluation, intervals
from layerloom.scoring.kinds import classes
from layerloom.scoring.metrics import Ranking
from layerloom.scoring.target import Scored, Target
from layerloom.training.monitor import Watch
from layerloom.training.scorer import Scorer

_EFFECTS = 3  # of the columns that matter most


class Assessment:
    def __init__(self, probed: ProbedNetwork, run: Run) -> None:
        self.probed, self.run = probed, run
        self._scorer = Scorer(probed.session)
        self.part, self._rows = list(scored_parts(probed.session).items())[-1]

    @cached_property
    def evaluation(self) -> Evaluation:
        groups, found = self.probed.dataset.groups, self._scorer.evaluate(self._rows)
        return found if groups is None else replace(found, groups=groups[found.rows])

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        return intervals(self.evaluation)

    @cached_property
    def rivals(self) -> dict[str, Evaluation]:
        """The baseline, then the simple models. This imports scikit-learn, which takes a second."""
        from layerloom.results.classical import classical_models

        guesses = [each.baseline() for each in self.probed.session.targets]
        models = {self.run.report().baseline: guesses} | classical_models(self.probed)
        return {name: self._scorer.evaluate(self._rows, each) for name, each in models.items()}

    @cached_property
    def comparison(self) -> Comparison | None:
        return compare(self.evaluation, self.rivals)

    def report(self) -> Report:
        """With scores even if the run failed, and kept earlier weights."""
        report = self.run.report()
        return report if report.metrics else report.replace(metrics=self._metrics())

    def results(self, *, complete: bool = True) -> Results:
        """What the run has stored. Whatever is missing is worked out, and stored too."""
        found = stored = own_results(self.run)
        found = found or self._first_results()
        if complete and not found.is_complete:
            figures = found.figures | self.explanations()
            found = replace(found, figures=figures, comparison=self.comparison, is_complete=True)
        if found is not stored and self.run.report().metrics:
            save_results(self.run, found)
        return with_folds(found, results_of_folds(self.run))

    def figures(self) -> dict[str, Figure]:
        """By name. With several Outputs, a name begins with that of its Output."""
        return self.plots() | self.explanations()

    def plots(self) -> dict[str, Figure]:
        """Those that are quick to make."""
        return self._named(self._of_output)

    def plots_of(self, evaluation: Evaluation) -> dict[str, Figure]:
        """Of other networks' answers for samples of the same data."""
        return self._named(partial(self._of_answers, evaluation))

    @torch.no_grad()
    def explanations(self) -> dict[str, Figure]:
        probed, found = self.probed, dict[str, Figure]()
        names = effects = columns.with_effects(probed)
        if chart := columns.importance(probed, self._rows):
            found["importance"], names = chart, [n for n in chart.y.names if n in effects]
        found |= {f"effect-{n}": self.effect(name) for n, name in enumerate(names[:_EFFECTS], 1)}
        if VIEWS["grad-cam"].suits(probed.structure):
            found["grad-cam"] = grad_cam(probed, Watch(sample=int(self._rows[0])))
        return found

    def effect(self, column: str) -> Figure:
        return columns.effect(self.probed, self._rows, column)

    def scores_by(self, column: str) -> Table:
        return scores_by(self.probed, self._shown_evaluation(), column)

    def cell(self, figure: str, truth: int, predicted: int) -> Table:
        """The samples in one cell of the confusion matrix of this name."""
        name, targets = figure.rpartition(".")[0], self.probed.session.targets
        target = next((each for each in targets if each.output.name == name), targets[0])
        evaluation = self._shown_evaluation()
        output, outcome = target.output, evaluation.outcomes[target.output.name]
        truth, predicted = (min(each, len(output.classes) - 1) for each in (truth, predicted))
        chosen = np.flatnonzero((outcome.truth == truth) & (outcome.chosen == predicted))
        title = f"{output.classes[truth]} taken for {output.classes[predicted]}"
        title = f"{output.classes[truth]}, correctly" if truth == predicted else title
        return sample_tables.samples(self.probed, target, evaluation, chosen, title)

    def prompt(self) -> Prompt:
        if (stored := own_results(self.run)) and stored.prompt:
            return stored.prompt
        return trying.prompt_for(self.probed) if len(self._rows) else Prompt("file")

    def try_input(self, given: Path | str | dict[str, str] | Array) -> list[Figure]:
        return trying.try_input(self.probed, given, self._background)

    def try_sampling(self, request: Request) -> list[Figure]:
        return try_sampling(self.probed, request)

    def best_threshold(self) -> float:
        return tuned_threshold(self.probed.session) or classes.best_threshold(self._tuning[1])

    def set_threshold(self, threshold: float | None) -> None:
        """Keep it in the run, for predictions and exports, and score the run with it."""
        if not self.probed.session.targets[0].tunes_threshold:
            self._yes_or_no()
        if threshold is not None and not 0 <= threshold <= 1:
            raise UserError(f"A threshold is a probability from 0 to 1, not {threshold:g}.")
        report = self.run.report()
        if report.status in ("running", "interrupted"):
            raise UserError(f"{self.run.folder} has not ended. Resume it, or let it finish.")
        take_threshold(self.probed.session, threshold)
        metrics = self._metrics() if report.metrics else {}
        if CROSS_VALIDATION in report.metrics:  # Its networks are gone, and had no threshold.
            del metrics["baseline"]
            metrics |= {part: report.metrics[part] for part in (CROSS_VALIDATION, "baseline")}
        self.run.write_report(report.replace(threshold=threshold, metrics=metrics))
        for outdated in ("evaluation", "intervals", "comparison"):
            vars(self).pop(outdated, None)
        self.results(complete=False)

    def _shown_evaluation(self) -> Evaluation:
        folds = results_of_folds(self.run)
        return (folds.pooled if folds else None) or self.evaluation

    def _first_results(self) -> Results:
        probed = self.probed
        names = [each.name for each in probed.dataset.columns]
        return Results(
            self.plots(),
            self.intervals,
            len(self._rows),
            prompt=trying.prompt_for(probed),
            background=columns.background(probed),
            columns=names if probed.session.targets else [],
            effects=columns.with_effects(probed),
            given_parts=probed.dataset.given_parts,
        )

    @cached_property
    def _background(self) -> dict[str, Array]:
        if stored := own_results(self.run):
            return stored.background
        return columns.background(self.probed) if len(self._rows) else {}

    @cached_property
    def _tuning(self) -> tuple[str, Ranking]:
        """The split that a threshold is chosen on, which is never the test split."""
        output, splits = self._yes_or_no(), self.probed.dataset.splits
        part = "validation" if len(splits.validation) else "train"
        outcome = self._scorer.evaluate(getattr(splits, part)).outcomes[output.name]
        return part, outcome.rankings[1]

    def _metrics(self) -> dict[str, dict[str, float | None]]:
        return {p: finite_or_none(s) for p, s in final_scores(self.probed.session).items()}

    def _yes_or_no(self) -> Terminal:
        if output := classes.yes_or_no(self.probed.signature):
            return output
        raise UserError(
            "Only a model that chooses between two classes, or finds boxes, has a threshold."
        )

    @torch.no_grad()
    def _named(self, draw: Callable[[Target[Any]], dict[str, Figure]]) -> dict[str, Figure]:
        outputs, found = self.probed.signature.reported, dict[str, Figure]()
        for index, output in outputs.items():
            for name, figure in draw(self.probed.session.targets[index]).items():
                title = f"{figure.title}: {output.field}"
                several = {f"{output.name}.{name}": replace(figure, title=title)}
                found |= several if len(outputs) > 1 else {name: figure}
        return found

    def _of_answers(self, evaluation: Evaluation, target: Target[Any]) -> dict[str, Figure]:
        found = target.figures(evaluation.outcomes[target.output.name])
        return found | {"worst": sample_tables.worst(self.probed, target, evaluation)}

    def _of_output(self, target: Target[Any]) -> dict[str, Figure]:
        probed, output = self.probed, target.output

        def predict(rows: Array) -> Array:
            return array(
                probed.predict(probed.inputs(rows))[probed.signature.outputs.index(output)]
            )

        scored = Scored(self._rows, probed.dataset.fields, predict)
        found = target.figures_with_data(self.evaluation.outcomes[output.name], scored)
        found |= self._of_answers(self.evaluation, target)
        worst = found.pop("worst")
        if output == classes.yes_or_no(self.probed.signature):
            (part, ranking), chosen = self._tuning, output.threshold
            chosen = 0.5 if chosen is None else chosen
            found["threshold"] = classes.thresholds(ranking, chosen, output.classes[1], part)
        if target.is_drawn and self.probed.structure.reads_images:
            found["overlays"] = worst_overlays(self.probed, target, self.evaluation)
        return found | {"worst": worst}
