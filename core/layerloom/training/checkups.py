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
from layerloom.training.probes.subject import Subject
from layerloom.training.probes.survey import idle_shares, root_mean_squares, survey, time_gradients
from layerloom.training.recording import Recorder
from layerloom.training.traits import RECURRENT

# The gap between checkups grows with the run, so a million steps have only some 130.
_LEAST_GAP, _GROWTH, _FEWEST = 16, 12, 10
_STEPS_WORTH = 6  # The steps between two do at least this many times the work of one.


class Checkups:
    def __init__(
        self, subject: Subject, recorder: Recorder, steps: int, guessing_loss: float
    ) -> None:
        self._subject, self._recorder = subject, recorder
        self._weights = [each for each in subject.module.parameters() if each.requires_grad]
        self._first = self.due = recorder.steps
        # A frozen part costs a step little, but a checkup runs all of the network.
        learning = sum(place.step.plan.multiply_adds for place in subject.traits.learning)
        step = learning * subject.recipe.batch_for(len(subject.dataset.splits.train))
        checkup = subject.traits.analysis.multiply_adds * len(subject.trained_on[-1])
        self._least_gap = max(
            1, min(_LEAST_GAP, steps // _FEWEST), _STEPS_WORTH * checkup // max(1, step)
        )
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
        # A layer whose weights are all zero has no ratio, however its biases move.
        sizes = zip(
            layers, root_mean_squares(moves), root_mean_squares(before), before, strict=True
        )
        ratios = {place: move / size for place, move, size, layer in sizes if layer[0].any()}
        recorder.add("updates", _named(ratios))
        self.signs.updates.append(median(ratios.values() or [0]))
        self.due += max(self._least_gap, (self.due - self._first) // _GROWTH)

    def examine(self) -> None:
        subject, signs, recorder = self._subject, self.signs, self._recorder
        found = survey(subject)
        sizes = root_mean_squares(list(found.weight_gradients.values()))
        if all(map(math.isfinite, sizes)):  # or else the run is about to fail, and say why
            signs.gradients = dict(zip(found.weight_gradients, sizes, strict=True))
            signs.idle = idle_shares(subject, found.values)
            recorder.add("gradients", _named(signs.gradients))
        if len(found.terms) > 1:
            terms = {subject.traits.places[path]: term.item() for path, term in found.terms.items()}
            recorder.add("terms", _named(terms))
        subject.path.add(self._weights)
        signs.first_loss, signs.loss = recorder.first_loss, recorder.take_recent_loss(signs.loss)
        if signs.is_stalled and (recurrent := subject.traits.of_kind(*RECURRENT)):
            reaching = time_gradients(subject, recurrent)
            signs.memory = {p: float(each[0] / each.max()) for p, each in reaching.items()}

    def note_epoch(self, losses: dict[str, float], *, is_best: bool) -> None:
        if "validation" in losses:
            self.signs.latest = self._recorder.epochs, losses["validation"], losses["train"]
            self.signs.best = self.signs.latest if is_best else self.signs.best

    def findings(self) -> list[Finding]:
        return diagnose(self.signs, self._subject.traits) if self.signs.gradients else []


def _named(values: dict[Place, float]) -> Scores:
    """By the names that the user gave, which need not differ."""
    names = [place.name for place in values]
    if len(set(names)) < len(names):
        names = [f"{place.name} ({place.path})" for place in values]
    return dict(zip(names, values.values(), strict=True))
