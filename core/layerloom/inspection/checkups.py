"""Measurements that every run takes, watched or not: for its history and for diagnosis."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median
from typing import Any

import torch

from layerloom.analysis.places import Place
from layerloom.inspection import measurements
from layerloom.inspection.diagnosis import Signs, diagnose
from layerloom.inspection.probed_network import ProbedNetwork
from layerloom.inspection.structure import RECURRENT
from layerloom.runs.findings import Finding
from layerloom.runs.history import Scores
from layerloom.training.recording import Recorder

# Checkups come often at first, when most changes, and then so as to take this share of the time.
_SHARE, _FIRST_GAP = 0.02, 16
_FEWEST = 8  # in any run
_GROWTH = 12  # The gap is at least this part of the steps so far: a million have about a hundred.
# What a checkup and a step cost besides their arithmetic, in multiply-adds on a CPU.
_CHECKUP_OVERHEAD, _STEP_OVERHEAD = 15_000_000, 1_000_000
_ACCELERATION = 100  # of the arithmetic on a GPU


class Checkups:
    def __init__(
        self, probed: ProbedNetwork, recorder: Recorder, steps: int, guessing_loss: float
    ) -> None:
        self._probed, self._recorder = probed, recorder
        self._weights = [each for each in probed.module.parameters() if each.requires_grad]
        self._first = self.due = recorder.steps
        self._usual_gap = max(1, min(_affordable_gap(probed), steps // _FEWEST))
        if sum(each.numel() for each in self._weights) <= 2:  # whose exact path can be drawn
            self._usual_gap = 1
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
        layers, recorder = self._probed.layers, self._recorder
        self.examine()
        before = [[each.detach().clone() for each in layer] for layer in layers.values()]
        yield
        with torch.no_grad():
            moves = [
                list(map(torch.sub, *pair)) for pair in zip(layers.values(), before, strict=True)
            ]
        sizes = measurements.root_mean_squares(moves), measurements.root_mean_squares(before)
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
        probed, signs, recorder = self._probed, self.signs, self._recorder
        signs.first_loss, signs.loss = recorder.first_loss, recorder.take_recent_loss(signs.loss)
        gradients = measurements.weight_gradients(probed)
        sizes = measurements.root_mean_squares(list(gradients.values()))
        if all(map(math.isfinite, sizes)):  # or else the run is about to fail, and say why
            signs.gradients = dict(zip(gradients, sizes, strict=True))
            recorder.add("gradients", _named(signs.gradients))
        if probed.structure.term_count > 1:
            recorder.add("terms", _named(measurements.loss_terms(probed)))
        probed.path.add(self._weights)
        signs.is_stalled = signs.has_had_time and signs.is_near_guessing
        signs.idle = measurements.idle_shares(probed) if signs.is_stalled else {}
        if signs.is_stalled and (recurrent := probed.structure.of_kind(*RECURRENT)):
            reaching = measurements.time_gradients(probed, recurrent)
            signs.memory = {p: float(each[0] / each.max()) for p, each in reaching.items()}

    def note_epoch(self, scores: Scores, losses: dict[str, float], *, is_best: bool) -> None:
        self.signs.scores = scores
        if "validation" in losses:
            self.signs.latest = self._recorder.epochs, losses["validation"], losses["train"]
            self.signs.best = self.signs.latest if is_best else self.signs.best

    def findings(self) -> list[Finding]:
        return diagnose(self.signs, self._probed.structure) if self.signs.gradients else []


def _affordable_gap(probed: ProbedNetwork) -> int:
    """In steps. It is reckoned and not timed, so that a run's history never depends on a clock."""
    speed = 1 if probed.session.device.type == "cpu" else _ACCELERATION
    work = sum(place.step.plan.multiply_adds for place in probed.structure.learning) / speed
    step = work * probed.recipe.batch_for(len(probed.dataset.splits.train)) + _STEP_OVERHEAD
    checkup = work * probed.session.size_of(probed.for_gradients) + _CHECKUP_OVERHEAD
    return round(checkup / step / _SHARE)


def _named(values: dict[Place, float]) -> Scores:
    """By the names that the user gave, which need not differ."""
    names = [place.name for place in values]
    if len(set(names)) < len(names):
        names = [f"{place.name} ({place.path})" for place in values]
    return dict(zip(names, values.values(), strict=True))
