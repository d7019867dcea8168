"""Finds where a NaN came from. Losses are fetched late, so the steps before it are run again."""

import time
from array import array
from collections.abc import Callable, Iterator
from itertools import chain, count

import torch
from torch import Tensor

from layerloom.inspection.diagnosis import slower
from layerloom.inspection.probed_network import ProbedNetwork, random_state, set_random_state
from layerloom.runs.findings import Finding
from layerloom.runtime.fit.optimisers import Optimiser
from layerloom.runtime.fit.phases import Phases
from layerloom.runtime.model.calling import Batch
from layerloom.training.steps import Step

_KEEP_SECONDS = 1.0  # This decides only how far back a replay starts.


class Rewinder:
    def __init__(self, probed: ProbedNetwork, optimiser: Optimiser | Phases) -> None:
        self._probed, self._optimiser = probed, optimiser
        self._state = [*probed.module.state_dict().values(), *optimiser.state]
        self._kept: list[Tensor] = []
        self._random: list[Tensor] = []
        self._epoch = self._step = 0
        self._next = 0.0
        self.rates = array("d")  # of each step since

    @property
    def is_due(self) -> bool:
        return time.perf_counter() >= self._next

    def mark(self, epoch: int, step: int) -> None:
        """At the start of an epoch, when every loss so far is known to be finite."""
        self._kept = [each.to("cpu", copy=True) for each in self._state]
        self._random = random_state(self._probed.session.device)
        self._epoch, self._step, self.rates = epoch, step, array("d")
        self._next = time.perf_counter() + _KEEP_SECONDS

    def investigate(
        self, bad_step: int, step: Step, batches: Callable[[int], Iterator[Batch]]
    ) -> tuple[str, str]:
        """The path of the node at fault, and what it did. This leaves the last weights that gave
        a finite loss, or the earliest there are, in the module."""
        for each, kept in zip(self._state, self._kept, strict=True):
            each.copy_(kept)
        set_random_state(self._probed.session.device, self._random)
        module = self._probed.module.train()
        stream = chain.from_iterable(map(batches, count(self._epoch)))
        good = self._kept[: len(module.state_dict())]
        for number, rate in enumerate(self.rates[: bad_step - self._step], self._step + 1):
            if number == bad_step:
                good = [each.clone() for each in module.state_dict().values()]
            self._optimiser.rate.fill_(rate)
            step(next(stream))
        culprit = self._culprit(next(stream))
        module.load_state_dict(dict(zip(module.state_dict(), good, strict=True)))
        return culprit

    @torch.no_grad()
    def _culprit(self, batch: Batch) -> tuple[str, str]:
        probed, penalties = self._probed, dict[str, Tensor]()
        values = probed.trace(probed.signature.inputs_in(batch), None, penalties, batch)
        for path, place in probed.structure.places.items():
            if not all(each.isfinite().all() for each in probed.layers.get(place, [])):
                return path, f"the weights of {place.name} were the first to overflow"
            if not all(each[path].isfinite().all() for each in (values, penalties) if path in each):
                return path, f"{place.name} was the first node to give infinity or NaN"
        output = probed.structure.ends[0]
        return (
            output.path,
            f"every layer was still finite, and the loss at {output.name} overflowed",
        )


def not_a_number(
    culprit: tuple[str, str], step: int, epoch: int, rate: float, optimiser: str
) -> Finding:
    path, what = culprit
    cause = f"The learning rate of {rate:g} is probably too high."
    if step == 0:
        cause = "Nothing had been learned yet, so the data or the first weights are too large."
    return Finding(
        kind="not a number",
        node=path,
        message=f"The loss stopped being a finite number in step {step + 1:,} (epoch {epoch}): "
        f"{what}. {cause}",
        remedy=slower(rate, optimiser) if step else None,
    )
