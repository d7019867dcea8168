"""Measurements that every run takes, watched or not: for its history and for diagnosis."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median
from typing import Any

import torch

from layerloom.analysis.places import Place
from layerloom.runs.findings import Finding
from layerloom.runs.history import Scores
from layerloom.training.diagnosis import Signs, diagnose
from layerloom.training.probes import survey
from layerloom.training.probes.subject import Subject
from layerloom.training.recording import Recorder
from layerloom.training.traits import RECURRENT

# Checkups come often at first, when most changes, and then so as to take this share of the time.
_SHARE, _FIRST_GAP = 0.02, 16
_FEWEST = 8  # in any run
_GROWTH = 12  # The gap is at least this part of the steps so far: a million have about a hundred.
# What a checkup and a step cost besides their arithmetic, in multiply-adds on a CPU.
_CHECKUP_OVERHEAD, _STEP_OVERHEAD = 15_000_000, 1_000_000
_ACCELERATION = 100  # of the arithmetic on a GPU


class Checkups:
    def __init__(
        self, subject: Subject, recorder: Recorder, steps: int, guessing_loss: float
    ) -> None:
        self._subject, self._recorder = subject, recorder
        self._weights = [each for each in subject.module.parameters() if each.requires_grad]
        self._first = self.due = recorder.steps
        self._usual_gap = max(1, min(_affordable_gap(subject), steps // _FEWEST))
        self.signs = Signs(guessing_loss)

    @property
    def memory(self) -> list[Any]:
        """For a checkpoint. The other signs are measured afresh at the next checkup."""
        signs = self.signs
        return [self.due, signs.loss, signs.updates, signs.best, signs.latest]

    def recall(self, memory: list[Any]) -> None:
        signs = self.signs
        self.due, signs.loss, signs.updates, best, latest = memory
        signs.best, signs.latest = best and tuple(best), latest and tuple(latest)

    @contextmanager
    def around_step(self) -> Iterator[None]:
        layers, recorder = self._subject.layers, self._recorder
        self.examine()
        before = [[each.detach().clone() for each in layer] for layer in layers.values()]
        yield
        with torch.no_grad():
            moves = list(map(torch._foreach_sub, layers.values(), before))
        sizes = survey.root_mean_squares(moves), survey.root_mean_squares(before)
        # A layer whose weights are all zero has no ratio, however its biases move.
        ratios = {
            place: move / size
            for place, layer, move, size in zip(layers, before, *sizes, strict=True)
            if layer[0].any()
        }
        recorder.add("updates", _named(ratios))
        self.signs.updates.append(median(ratios.values() or [0]))
        done = self.due - self._first
        self.due += max(min(max(_FIRST_GAP, done), self._usual_gap), done // _GROWTH)

    def examine(self) -> None:
        subject, signs, recorder = self._subject, self.signs, self._recorder
        signs.first_loss, signs.loss = recorder.first_loss, recorder.take_recent_loss(signs.loss)
        gradients = survey.weight_gradients(subject)
        sizes = survey.root_mean_squares(list(gradients.values()))
        if all(map(math.isfinite, sizes)):  # or else the run is about to fail, and say why
            signs.gradients = dict(zip(gradients, sizes, strict=True))
            recorder.add("gradients", _named(signs.gradients))
        if subject.traits.term_count > 1:
            recorder.add("terms", _named(survey.loss_terms(subject)))
        subject.path.add(self._weights)
        signs.is_stalled = signs.has_had_time and signs.is_near_guessing
        signs.idle = survey.idle_shares(subject) if signs.is_stalled else {}
        if signs.is_stalled and (recurrent := subject.traits.of_kind(*RECURRENT)):
            reaching = survey.time_gradients(subject, recurrent)
            signs.memory = {p: float(each[0] / each.max()) for p, each in reaching.items()}

    def note_epoch(self, losses: dict[str, float], *, is_best: bool) -> None:
        if "validation" in losses:
            self.signs.latest = self._recorder.epochs, losses["validation"], losses["train"]
            self.signs.best = self.signs.latest if is_best else self.signs.best

    def findings(self) -> list[Finding]:
        return diagnose(self.signs, self._subject.traits) if self.signs.gradients else []


def _affordable_gap(subject: Subject) -> int:
    """In steps. It is reckoned and not timed, so that a run's history never depends on a clock."""
    speed = 1 if subject.session.device.type == "cpu" else _ACCELERATION
    work = sum(place.step.plan.multiply_adds for place in subject.traits.learning) / speed
    step = work * subject.recipe.batch_for(len(subject.dataset.splits.train)) + _STEP_OVERHEAD
    checkup = work * len(subject.for_gradients[-1]) + _CHECKUP_OVERHEAD
    return round(checkup / step / _SHARE)


def _named(values: dict[Place, float]) -> Scores:
    """By the names that the user gave, which need not differ."""
    names = [place.name for place in values]
    if len(set(names)) < len(names):
        names = [f"{place.name} ({place.path})" for place in values]
    return dict(zip(names, values.values(), strict=True))
