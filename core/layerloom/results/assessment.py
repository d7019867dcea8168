"""Everything that can be said of how a finished run did."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from layerloom.figures.kinds import Figure, Table
from layerloom.results import sample_tables, score_charts, trying
from layerloom.results.evaluation import final_scores, scored_parts
from layerloom.results.importance import importance
from layerloom.results.intervals import intervals
from layerloom.results.prompts import Prompt
from layerloom.results.trained import use_threshold
from layerloom.results.wording import effort, score_table
from layerloom.runs.folder import Run
from layerloom.runs.history import Scores, finite_or_none
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.model.signature import Terminal
from layerloom.runtime.model.source import Array
from layerloom.training.catalogue import VIEWS
from layerloom.training.metrics import Classified, Estimated, Ranking
from layerloom.training.monitor import Watch
from layerloom.training.probes.maps import grad_cam
from layerloom.training.probes.samples import feature_names
from layerloom.training.probes.subject import Subject
from layerloom.training.scoring import Evaluation, Scorer


class Assessment:
    def __init__(self, subject: Subject, run: Run) -> None:
        self.subject, self.run = subject, run
        self._scorer = Scorer(subject.session)
        self.part, self._rows = list(scored_parts(subject.session).items())[-1]

    @cached_property
    def evaluation(self) -> Evaluation:
        return self._scorer.evaluate(self._rows)

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        return intervals(self.evaluation)

    @cached_property
    def classical(self) -> tuple[str, Scores]:
        """A linear model's name and scores. This imports scikit-learn, which takes a second."""
        from layerloom.results.classical import classical_answer

        name, answer = classical_answer(self.subject)
        return name, self._scorer.evaluate(self._rows, answer).scores()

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
        subject, found = self.subject, dict[str, Figure]()
        outputs = subject.signature.reported.values()
        for output in outputs:
            for name, figure in self._of_output(output).items():
                title = f"{figure.title}: {output.field}"
                several = {f"{output.name}.{name}": replace(figure, title=title)}
                found |= several if len(outputs) > 1 else {name: figure}
        if chart := importance(subject, self._rows):
            found["importance"] = chart
        if VIEWS["grad-cam"].suits(subject.traits):
            found["grad-cam"] = grad_cam(subject, Watch(sample=int(self._rows[0])))
        return found

    def cell(self, figure: str, truth: int, predicted: int) -> Table:
        """The samples in one cell of the confusion matrix of this name."""
        name, outputs = figure.rpartition(".")[0], self.subject.signature.outputs
        output = next((each for each in outputs if each.name == name), outputs[0])
        outcome = self.evaluation.outcomes[output.name]
        assert isinstance(outcome, Classified)
        truth, predicted = (min(each, len(output.classes) - 1) for each in (truth, predicted))
        chosen = np.flatnonzero((outcome.truth == truth) & (outcome.chosen == predicted))
        title = f"{output.classes[truth]} taken for {output.classes[predicted]}"
        title = f"{output.classes[truth]}, correctly" if truth == predicted else title
        return sample_tables.samples(self.subject, output, self._rows, outcome, chosen, title)

    def prompt(self) -> Prompt:
        return trying.prompt_for(self.subject)

    def try_input(self, given: Path | str | dict[str, str] | Array) -> list[Figure]:
        return trying.try_input(self.subject, given)

    def best_threshold(self) -> float:
        return score_charts.best_threshold(self._tuning[1])

    def set_threshold(self, threshold: float | None) -> None:
        """Keep it in the run, for predictions and exports, and score the run with it."""
        self._yes_or_no()
        if threshold is not None and not 0 <= threshold <= 1:
            raise UserError(f"A threshold is a probability from 0 to 1, not {threshold:g}.")
        report = self.run.report()
        if report.status in ("running", "interrupted"):
            raise UserError(f"{self.run.folder} has not ended. Resume it, or let it finish.")
        use_threshold(self.subject.session.network, threshold)
        metrics = self._metrics() if report.metrics else {}
        self.run.write_report(report.replace(threshold=threshold, metrics=metrics))
        for outdated in ("evaluation", "intervals"):
            vars(self).pop(outdated, None)

    @cached_property
    def _tuning(self) -> tuple[str, Ranking]:
        """The split that a threshold is chosen on, which is never the test split."""
        output, splits = self._yes_or_no(), self.subject.dataset.splits
        part = "validation" if len(splits.validation) else "train"
        outcome = self._scorer.evaluate(getattr(splits, part)).outcomes[output.name]
        assert isinstance(outcome, Classified)
        return part, outcome.rankings[1]

    def _metrics(self) -> dict[str, dict[str, float | None]]:
        return {p: finite_or_none(s) for p, s in final_scores(self.subject.session).items()}

    def _yes_or_no(self) -> Terminal:
        if output := self.subject.signature.two_classes:
            return output
        raise UserError("Only a model that chooses between two classes has a threshold.")

    def _of_output(self, output: Terminal) -> dict[str, Figure]:
        subject, outcome = self.subject, self.evaluation.outcomes[output.name]
        classes, found = output.classes, dict[str, Figure]()
        if isinstance(outcome, Classified) and len(classes) <= score_charts.MOST_CLASSES:
            found["confusion"] = score_charts.confusion(outcome, classes)
        if isinstance(outcome, Estimated):
            if outcome.truth is not None and not subject.signature.reconstructs(output):
                found |= score_charts.against_actual(outcome, feature_names(subject, output))
        else:
            found["classes"] = score_charts.per_class(outcome.tally, classes)
        if isinstance(outcome, Classified):
            if outcome.probabilities is None:  # There are too many to keep.
                return found
            found["roc"] = score_charts.roc(outcome, classes)
            found["precision-recall"] = score_charts.precision_recall(outcome, classes)
        if output is subject.signature.two_classes:
            (part, ranking), chosen = self._tuning, output.threshold
            chosen = 0.5 if chosen is None else chosen
            found["threshold"] = score_charts.thresholds(ranking, chosen, classes[1], part)
        return found | {"worst": sample_tables.worst(subject, output, self._rows, outcome)}
