"""Scoring a run as it goes, and keeping its best weights."""

import math
import time
from contextlib import nullcontext
from dataclasses import dataclass

from torch import Tensor

from layerloom.runs.folder import Run
from layerloom.runs.history import Scores, score_named
from layerloom.runtime.fit.averaging import Average
from layerloom.runtime.fit.schedules import Schedule
from layerloom.runtime.fit.splits import epoch_order
from layerloom.runtime.model.calling import save_weights
from layerloom.training.checkpoints import REST_PER_SECOND_WRITING
from layerloom.training.objective_scorer import scorer_for
from layerloom.training.ranks import Ranks
from layerloom.training.recording import Recorder
from layerloom.training.session import Session

_SAVE_SECONDS = 5.0
_TRAINING_ROWS_SCORED, _FEWEST_SCORED = 1000, 64
_SCORING_WORK, _COSTLY_SAMPLE = 2 * 10**10, 10**6  # multiply-adds
_MOST_IDLE_VALIDATIONS = 25  # in a run where they decide nothing


@dataclass(frozen=True)
class Best:
    epoch: float
    scores: Scores
    weights: dict[str, Tensor]


def _rows_scored(session: Session) -> int:
    """Of the training split. A large network would spend a quarter of its time on them all."""
    work = 1 if session.keeps_front else max(1, session.network.analysis.multiply_adds)
    affordable = _SCORING_WORK // work
    if work >= _COSTLY_SAMPLE:
        affordable = min(affordable, len(session.dataset.splits.train) // 8)
    return min(_TRAINING_ROWS_SCORED, max(_FEWEST_SCORED, affordable))


class Validator:
    def __init__(
        self, session: Session, run: Run, recorder: Recorder, schedule: Schedule, ranks: Ranks
    ) -> None:
        self._session, self._run, self._recorder = session, run, recorder
        self._schedule, self._ranks, self._scorer = schedule, ranks, scorer_for(session)
        splits, visits = session.dataset.splits, session.batching.visits
        self._rows = {"train": epoch_order(visits(splits.train), 0, 0)}
        if len(splits.validation):
            self._rows["train"] = self._rows["train"][: _rows_scored(session)]
            self._rows["validation"] = visits(splits.validation)
        self._saved: Best | None = None
        self._next_save = 0.0
        self.best: Best | None = None
        self.average = Average(session.module) if session.keeps == "average" else None

    def guessing_loss(self) -> float:
        """Of the same answer for every sample. Drawn losses have none."""
        if not self._session.targets:
            return math.nan
        constants = [each.constant() for each in self._session.targets]
        return self._scorer.evaluate(self._rows["train"], constants, detailed=False).loss

    def is_due(self, epoch: int) -> bool:
        recipe = self._session.network.project.recipe
        decides = recipe.patience != "off" or recipe.schedule == "plateau"
        if self._session.keeps == "best epoch" or (decides and self._session.has_best_epoch):
            return True
        return epoch % math.ceil(recipe.epochs / _MOST_IDLE_VALIDATIONS) == 0

    def validate(self) -> tuple[Scores, dict[str, float], bool]:
        """The scores that decide, the loss of each part, and whether these weights are kept."""
        with self.average.applied() if self.average else nullcontext():
            return self._validate()

    def _validate(self) -> tuple[Scores, dict[str, float], bool]:
        self._recorder.collect(everything=True)
        losses = {}
        for part, rows in self._rows.items():
            scores = self._ranks.first_scores(self._scorer.evaluate(rows, detailed=False).scores())
            self._recorder.add(part, scores)
            losses[part] = scores["loss"]
        is_best = self._session.has_best_epoch and self._improves(scores)
        if self._session.keeps != "best epoch":
            is_best = math.isfinite(scores["loss"])
        elif is_best:
            self._recorder.add("best", {})
        if is_best:
            self.keep(scores)
        return scores, losses, is_best

    def inherit(self, best: Best) -> None:
        self.best = best
        self._improves(best.scores)

    def keep(self, scores: Scores) -> None:
        weights = {name: each.clone() for name, each in self._session.module.state_dict().items()}
        self.best = Best(self._recorder.epochs, scores, weights)

    def save(self, *, now: bool) -> None:
        is_due = now or time.perf_counter() >= self._next_save
        if is_due and self.best and self.best is not self._saved and self._ranks.rank == 0:
            began = time.perf_counter()
            save_weights(self.best.weights, self._run.weights_path)
            rest = max(_SAVE_SECONDS, REST_PER_SECOND_WRITING * (time.perf_counter() - began))
            self._saved, self._next_save = self.best, time.perf_counter() + rest

    def _improves(self, scores: Scores) -> bool:
        best_by = self._session.network.project.recipe.best_by
        wanted = score_named(scores, best_by.replace(" ", "_"))
        return self._schedule.improves(scores["loss"], wanted or 0.0)
