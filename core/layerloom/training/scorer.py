"""The loss and metrics of a network on some rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

import torch
from torch import Tensor

from layerloom.runtime.fit.splits import batch_sizes
from layerloom.runtime.model.calling import Batch, decoded, loss_of
from layerloom.runtime.model.source import Array
from layerloom.scoring.evaluation import Evaluation
from layerloom.scoring.target import Rival, Target
from layerloom.training.corruption import Corruption
from layerloom.training.fast.kernels import multiplying_with
from layerloom.training.fast.traced import traced
from layerloom.training.frozen_layers import KnownRows, outputs_for
from layerloom.training.session import Session
from layerloom.training.whole_images import WholeImages

# Values in the widest layer for one batch: within the cache on a CPU, enough to fill a GPU.
_BATCH_VALUES = {"cpu": 1_500_000, "cuda": 50_000_000, "mps": 10_000_000}
_BATCH_WORK, _FEWEST = 400_000_000, 64  # multiply-adds, and samples
_MOST_VALUES_KEPT = 50_000_000


class Scorer:
    def __init__(self, session: Session) -> None:
        self._session = session
        widest = max(step.plan.output.size for step in session.network.analysis.network)
        size = max(1, _BATCH_VALUES[session.device.type] // widest)
        if session.device.type == "cpu":
            # A recurrent layer works on far more values than it gives.
            size = min(
                size, max(_FEWEST, _BATCH_WORK // (1 + session.network.analysis.multiply_adds))
            )
        self._size = min(size, session.batching.most_samples)
        self._counts: dict[bool, list[int]] = {}  # of each output's parts, by whether detailed
        self._corruption = Corruption.of(session.network)
        self._traced = None
        if session.plan.step == "traced":
            measure = partial(self._measure, targets=session.targets)
            self._traced = traced(measure, session.network, session.plan.products)

    @torch.no_grad()
    def evaluate(
        self, rows: Array, rivals: Sequence[Rival] = (), *, detailed: bool = True
    ) -> Evaluation:
        """`rivals`, one for each Output, answer in place of the network.

        Only a detailed evaluation keeps the predictions, which AUC and the result plots need.
        """
        session = self._session
        if detailed and session.batching.in_patches:
            return WholeImages(session).evaluate(rows, rivals)
        signature, targets = session.network.signature, session.targets
        session.module.eval()
        size = min(len(rows), session.batching.most_samples) if signature.shared else self._size
        sizes = batch_sizes(len(rows), size)
        if rivals:  # A threshold is chosen for one model's probabilities.
            targets = [
                replace(target, output=replace(target.output, threshold=rival.threshold))
                for target, rival in zip(targets, rivals, strict=True)
            ]
        batches = session.batches.each(rows, sizes)
        with multiplying_with(session.plan.products if session.plan.step == "plain" else "torch"):
            measured = [
                self._traced(batch)
                if self._traced and not (rivals or detailed or isinstance(batch, KnownRows))
                else self._measure(batch, targets, rivals, len(rows) if detailed else 0)
                for batch in (self._corruption.each(batches) if self._corruption else batches)
            ]
        losses, *parts = (torch.cat(each).cpu().numpy() for each in zip(*measured, strict=True))
        remaining = iter(parts)
        outcomes = {
            targets[index].output.name: session.targets[index].outcome(
                list(islice(remaining, count))
            )
            for index, count in zip(signature.reported, self._counts[detailed], strict=True)
        }
        return Evaluation(rows, float(losses.astype(float) @ sizes / len(rows)), outcomes)

    def _measure(
        self,
        batch: Batch,
        targets: Sequence[Target[Any]],
        rivals: Sequence[Rival] = (),
        rows_kept: int = 0,
    ) -> tuple[Tensor, ...]:
        """The loss, then what is summarised for each output, so that little leaves the device."""
        network = self._session.network
        raw = self._answered(batch, rivals) if rivals else outputs_for(network, batch)
        truths, results = network.signature.targets_in(batch), decoded(network.module, raw)
        parts = []
        for n, truth in zip(network.signature.reported, truths, strict=True):
            target, result = targets[n], results[n]
            fits = target.is_written or result[0].numel() * rows_kept <= _MOST_VALUES_KEPT
            result = target.finished(result, batch) if rows_kept and not rivals else result
            parts.append(target.summarise(result, truth, bool(rows_kept) and fits))
        self._counts[bool(rows_kept)] = list(map(len, parts))
        return loss_of(network.module, raw, truths)[None], *chain.from_iterable(parts)

    def _answered(self, batch: Batch, rivals: Sequence[Rival]) -> tuple[Tensor, ...]:
        device, size = self._session.device, self._session.size_of(batch)
        raw = (torch.tensor(each.raw(batch), dtype=torch.float32, device=device) for each in rivals)
        penalty = (
            [torch.zeros((), device=device)] if self._session.network.signature.penalised else []
        )
        return *(each.expand(size, *each.shape[1:]) for each in raw), *penalty
