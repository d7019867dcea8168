"""Everything that can be said of how a finished run did."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from layerloom.figures.kinds import Figure, Table
from layerloom.inspection.probed_network import ProbedNetwork
from layerloom.inspection.probes.maps import grad_cam
from layerloom.inspection.views import VIEWS
from layerloom.results import sample_tables, trying
from layerloom.results.final_scores import final_scores, scored_parts
from layerloom.results.generated import try_sampling
from layerloom.results.importance import importance
from layerloom.results.overlays import worst_overlays
from layerloom.results.prompts import Prompt
from layerloom.results.trained import use_threshold
from layerloom.results.wording import effort, score_table
from layerloom.runs.folder import Run
from layerloom.runs.history import Scores, finite_or_none
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.model.sample_request import Request
from layerloom.runtime.model.signature import Terminal
from layerloom.runtime.model.source import Array
from layerloom.scoring.evaluation import Evaluation, intervals
from layerloom.scoring.kinds import classes
from layerloom.scoring.metrics import Ranking
from layerloom.scoring.target import Target
from layerloom.training.monitor import Watch
from layerloom.training.scorer import Scorer


class Assessment:
    def __init__(self, probed: ProbedNetwork, run: Run) -> None:
        self.probed, self.run = probed, run
        self._scorer = Scorer(probed.session)
        self.part, self._rows = list(scored_parts(probed.session).items())[-1]

    @cached_property
    def evaluation(self) -> Evaluation:
        return self._scorer.evaluate(self._rows)

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        return intervals(self.evaluation)

    @cached_property
    def classical(self) -> tuple[str, Scores]:
        """A linear model's name and scores. This imports scikit-learn, which takes a second."""
        from layerloom.results.classical import classical_models

        name, rivals = classical_models(self.probed)
        return name, self._scorer.evaluate(self._rows, rivals).scores()

    def scores(self) -> Table:
        report, (name, classical) = self.run.report(), self.classical
        if not report.metrics:  # It failed, and kept earlier weights.
            report = report.replace(metrics=self._metrics())
        header, *rows = score_table(report, self.intervals, finite_or_none(classical))
        caption = f"{effort(report)} Baseline: {report.baseline}. Classical: {name}."
        return Table("Scores", caption, header, rows)

    @torch.no_grad()
    def figures(self) -> dict[str, Figure]:
        """By name. With several Outputs, a name begins with that of its Output."""
        probed, found = self.probed, dict[str, Figure]()
        outputs = probed.signature.reported
        for index, output in outputs.items():
            for name, figure in self._of_output(probed.session.targets[index]).items():
                title = f"{figure.title}: {output.field}"
                several = {f"{output.name}.{name}": replace(figure, title=title)}
                found |= several if len(outputs) > 1 else {name: figure}
        if chart := importance(probed, self._rows):
            found["importance"] = chart
        if VIEWS["grad-cam"].suits(probed.structure):
            found["grad-cam"] = grad_cam(probed, Watch(sample=int(self._rows[0])))
        return found

    def cell(self, figure: str, truth: int, predicted: int) -> Table:
        """The samples in one cell of the confusion matrix of this name."""
        name, targets = figure.rpartition(".")[0], self.probed.session.targets
        target = next((each for each in targets if each.output.name == name), targets[0])
        output, outcome = target.output, self.evaluation.outcomes[target.output.name]
        truth, predicted = (min(each, len(output.classes) - 1) for each in (truth, predicted))
        chosen = np.flatnonzero((outcome.truth == truth) & (outcome.chosen == predicted))
        title = f"{output.classes[truth]} taken for {output.classes[predicted]}"
        title = f"{output.classes[truth]}, correctly" if truth == predicted else title
        return sample_tables.samples(self.probed, target, self.evaluation, chosen, title)

    def prompt(self) -> Prompt:
        return trying.prompt_for(self.probed)

    def try_input(self, given: Path | str | dict[str, str] | Array) -> list[Figure]:
        return trying.try_input(self.probed, given)

    def try_sampling(self, request: Request) -> list[Figure]:
        return try_sampling(self.probed, request)

    def best_threshold(self) -> float:
        return classes.best_threshold(self._tuning[1])

    def set_threshold(self, threshold: float | None) -> None:
        """Keep it in the run, for predictions and exports, and score the run with it."""
        self._yes_or_no()
        if threshold is not None and not 0 <= threshold <= 1:
            raise UserError(f"A threshold is a probability from 0 to 1, not {threshold:g}.")
        report = self.run.report()
        if report.status in ("running", "interrupted"):
            raise UserError(f"{self.run.folder} has not ended. Resume it, or let it finish.")
        use_threshold(self.probed.session.network, threshold)
        vars(self.probed.session).pop("targets", None)
        metrics = self._metrics() if report.metrics else {}
        self.run.write_report(report.replace(threshold=threshold, metrics=metrics))
        for outdated in ("evaluation", "intervals"):
            vars(self).pop(outdated, None)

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
        raise UserError("Only a model that chooses between two classes has a threshold.")

    def _of_output(self, target: Target[Any]) -> dict[str, Figure]:
        output = target.output
        found = target.figures(self.evaluation.outcomes[output.name])
        if output == classes.yes_or_no(self.probed.signature):
            (part, ranking), chosen = self._tuning, output.threshold
            chosen = 0.5 if chosen is None else chosen
            found["threshold"] = classes.thresholds(ranking, chosen, output.classes[1], part)
        if target.is_drawn and self.probed.structure.reads_images:
            found["overlays"] = worst_overlays(self.probed, target, self.evaluation)
        return found | {"worst": sample_tables.worst(self.probed, target, self.evaluation)}
