"""The loss and metrics of a network on some rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import torch
from torch import Tensor

from layerloom.data.classes import is_imbalanced
from layerloom.runs.history import Scores
from layerloom.runtime.fit.splits import batch_sizes
from layerloom.runtime.model.calling import Batch, decoded, loss_of
from layerloom.runtime.model.signature import Terminal
from layerloom.runtime.model.source import Array
from layerloom.scoring.metrics import Classified, Estimated, Outcome, Segmented
from layerloom.training.fast.traced import Traced
from layerloom.training.frozen_layers import KnownRows, outputs_for
from layerloom.training.session import Session

# Gives raw outputs for a batch in place of the network, as a baseline does.
Answer = Callable[[Batch], Sequence[Tensor]]

# Values in the widest layer for one batch: within the cache on a CPU, enough to fill a GPU.
_BATCH_VALUES = {"cpu": 1_500_000, "cuda": 50_000_000, "mps": 10_000_000}
_BATCH_WORK, _FEWEST = 400_000_000, 64  # multiply-adds, and samples
_MOST_VALUES_KEPT = 50_000_000


@dataclass(frozen=True, eq=False)
class Evaluation:
    rows: Array
    loss: float
    outcomes: dict[str, Outcome]  # by the Output's name
    imbalanced: frozenset[str]

    def scores(self, weights: Array | None = None) -> Scores:
        """The loss, then the metric to lead with, then the others."""
        scores = {"loss": self.loss}
        for output, outcome in self.outcomes.items():
            found = outcome.scores(weights)
            if output in self.imbalanced:
                found = {"balanced_accuracy": found["balanced_accuracy"]} | found
            prefix = f"{output}." if len(self.outcomes) > 1 else ""
            scores |= {prefix + name: value for name, value in found.items()}
        return scores


class Scorer:
    def __init__(self, session: Session) -> None:
        self._session = session
        dataset, signature = session.dataset, session.network.signature
        widest = max(step.plan.output.size for step in session.network.analysis.network)
        size = max(1, _BATCH_VALUES[session.device.type] // widest)
        if session.device.type == "cpu":
            # A recurrent layer works on far more values than it gives.
            size = min(
                size, max(_FEWEST, _BATCH_WORK // (1 + session.network.analysis.multiply_adds))
            )
        self._size = min(size, session.batching.most_samples)
        labelled = (each for each in signature.outputs if each.classes and not each.shape)
        self._imbalanced = frozenset(
            each.name
            for each in labelled
            if is_imbalanced(np.bincount(dataset.fields[each.field][dataset.splits.train]))
        )
        self._counts: dict[bool, list[int]] = {}  # of each output's parts, by whether detailed
        self._traced = None
        if session.plan.step == "traced":
            self._traced = Traced(
                lambda batch: self._measure(batch, signature.reported), session.network
            )

    @torch.no_grad()
    def evaluate(
        self, rows: Array, answer: Answer | None = None, *, detailed: bool = True
    ) -> Evaluation:
        """Only a detailed one keeps the predictions, which AUC and the result plots need."""
        session = self._session
        signature = session.network.signature
        session.module.eval()
        sizes = batch_sizes(len(rows), len(rows) if signature.shared else self._size)
        # A threshold is chosen for the network's probabilities, and means nothing for another's.
        reported = (signature.with_threshold(None) if answer else signature).reported
        measured = [
            self._traced(batch)
            if self._traced and not (answer or detailed or isinstance(batch, KnownRows))
            else self._measure(batch, reported, answer, len(rows) * detailed)
            for batch in session.batches.each(rows, sizes)
        ]
        losses, *parts = (torch.cat(each).cpu().numpy() for each in zip(*measured, strict=True))
        remaining = iter(parts)
        outcomes = {
            output.name: _outcome(output, list(islice(remaining, count)))
            for output, count in zip(reported.values(), self._counts[detailed], strict=True)
        }
        return Evaluation(
            rows, float(losses.astype(float) @ sizes / len(rows)), outcomes, self._imbalanced
        )

    def _measure(
        self,
        batch: Batch,
        reported: dict[int, Terminal],
        answer: Answer | None = None,
        rows_kept: int = 0,
    ) -> tuple[Tensor, ...]:
        """The loss, then what is summarised for each output."""
        network, module = self._session.network, self._session.module
        raw = answer(batch) if answer else outputs_for(network, batch)
        targets = network.signature.targets_in(batch)
        loss, results = loss_of(module, raw, targets), decoded(module, raw)
        parts = [
            _summarised(
                output,
                results[index],
                targets[index],
                0 < results[index][0].numel() * rows_kept <= _MOST_VALUES_KEPT,
            )
            for index, output in reported.items()
        ]
        self._counts[bool(rows_kept)] = list(map(len, parts))
        return loss[None], *chain.from_iterable(parts)


def _summarised(output: Terminal, result: Tensor, target: Tensor, keep: bool) -> list[Tensor]:
    """What the scores need of each sample, so that little leaves the device."""
    if not output.classes:
        result = result[:, : output.shape[0]]
        error = (result - target).flatten(1)
        values = [target, result] if keep and len(output.shape) == 1 else []
        return [error.square().mean(1), error.abs().mean(1), *values]
    chosen = output.decide(result)
    if not output.shape:
        return [target, chosen, *[result] * keep]
    truth, chosen = target.flatten(1).long(), chosen.flatten(1)
    ones = torch.ones_like(truth, dtype=torch.int32)
    empty = ones.new_zeros(len(truth), len(output.classes))
    counted = (truth, ones), (chosen, ones), (truth, (truth == chosen).int())
    return [torch.stack([empty.scatter_add(1, labels, each) for labels, each in counted], 1)]


def _outcome(output: Terminal, parts: list[Array]) -> Outcome:
    first, *others = parts
    if not output.classes:
        truth, predicted = others[1:] or (None, None)
        return Estimated(first, others[0], truth, predicted)
    if output.shape:
        return Segmented(first)
    probabilities = others[1] if others[1:] else None
    return Classified(first.astype(np.int64), others[0], len(output.classes), probabilities)
