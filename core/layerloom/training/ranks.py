"""The processes that share a run. Under torchrun each takes a slice of every batch."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from layerloom.runs.folder import RunPlan
from layerloom.runs.history import Scores
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.fit.optimisers import Optimiser
from layerloom.runtime.fit.phases import Phases
from layerloom.runtime.model.calling import Batch, batch_loss, in_precision
from layerloom.runtime.model.source import Array
from layerloom.training.custom_package import custom_classes
from layerloom.training.devices import choose_device
from layerloom.training.session import Session
from layerloom.training.steps import Step, make_step

_LOST_PEER = ("Connection closed", "Connection reset", "Broken pipe", "NCCL", "Timed out")


class Ranks:
    """One process on its own."""

    rank, count = 0, 1

    def plan(self, plan: RunPlan) -> RunPlan:
        return plan

    def step(self, session: Session, optimiser: Optimiser | Phases) -> Step:
        return make_step(session.network, optimiser, session.plan)

    def batches(
        self, session: Session, rows: Array, sizes: Sequence[int], seeds: Sequence[int]
    ) -> Iterator[Batch]:
        return session.batches.each(rows, sizes, seeds)

    def any(self, wish: bool) -> bool:
        """Whether any process wishes it. All must ask at the same point."""
        return wish

    def first_scores(self, scores: Scores) -> Scores:
        """Those of rank 0, so that all make the same decisions."""
        return scores

    def first_bytes(self, content: bytes) -> bytes:
        return content


class SeveralRanks(Ranks):
    def __init__(self, device: str) -> None:
        """Join the processes that torchrun started."""
        if device == "mps":
            raise UserError("Under torchrun, the device must be cpu or cuda.")
        on_gpus = device.startswith("cuda")
        self.device = choose_device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if on_gpus else "cpu")
        has_nccl = on_gpus and distributed.is_nccl_available()
        distributed.init_process_group("cpu:gloo,cuda:nccl" if has_nccl else "gloo")
        self.rank, self.count = distributed.get_rank(), distributed.get_world_size()
        self._share = 1.0  # of the batch that was last given out

    def leave(self) -> None:
        self.any(False)  # a barrier that needs no GPU
        distributed.destroy_process_group()

    def plan(self, plan: RunPlan) -> RunPlan:
        return plan.replace(device=self.device, step="plain")

    def step(self, session: Session, optimiser: Optimiser | Phases) -> Step:
        if isinstance(optimiser, Phases):
            return partial(self._phased_step, optimiser, session.plan.precision)
        # Only a user's own module can use other weights from one step to the next.
        varies = bool(custom_classes(session.network.analysis))
        shared = DistributedDataParallel(
            _Loss(session), find_unused_parameters=varies, static_graph=not varies
        )

        def step(batch: Batch) -> Tensor:
            part: Tensor = shared(batch) * self._share
            optimiser.minimise(part * self.count)  # The gradients are averaged over the ranks.
            distributed.all_reduce(loss := part.detach().clone())
            return loss

        return step

    def _phased_step(self, phases: Phases, precision: str, batch: Batch) -> Tensor:
        """DistributedDataParallel expects one backward pass over all the weights."""
        loss = phases.step(batch, precision, self._pool)
        self._pool([loss])
        return loss

    def _pool(self, tensors: list[Tensor]) -> None:
        """Each becomes its mean over the whole batch."""
        joined = torch.cat([each.flatten() for each in tensors]) * self._share
        distributed.all_reduce(joined)
        for each, part in zip(tensors, joined.split([t.numel() for t in tensors]), strict=True):
            each.copy_(part.view(each.shape))

    def batches(
        self, session: Session, rows: Array, sizes: Sequence[int], seeds: Sequence[int]
    ) -> Iterator[Batch]:
        # Batch norm needs two samples, so every rank takes all of a batch too small to cut.
        parts = [
            whole if len(whole) < 2 * self.count else whole[self.rank :: self.count]
            for whole in np.split(rows, np.cumsum(sizes)[:-1])
        ]
        seeds, lengths = (*seeds, self.rank), list(map(len, parts))
        for number, batch in enumerate(session.batches.each(np.concatenate(parts), lengths, seeds)):
            is_cut = lengths[number] < sizes[number]
            self._share = lengths[number] / sizes[number] if is_cut else 1 / self.count
            # Ranks drop different units, and a checkpoint needs no random state of theirs.
            torch.manual_seed(np.random.SeedSequence([*seeds, number, 1]).generate_state(1)[0])
            yield batch

    def any(self, wish: bool) -> bool:
        distributed.all_reduce(votes := torch.tensor(int(wish)))
        return bool(votes)

    def first_scores(self, scores: Scores) -> Scores:
        distributed.broadcast(values := torch.tensor([*scores.values()], dtype=torch.float64), 0)
        return dict(zip(scores, values.tolist(), strict=True))

    def first_bytes(self, content: bytes) -> bytes:
        """torch's own way to send an object would unpickle it."""
        distributed.broadcast(length := torch.tensor(len(content)), 0)
        buffer = bytearray(int(length) if self.rank else content)
        if buffer:
            distributed.broadcast(torch.frombuffer(buffer, dtype=torch.uint8), 0)
        return bytes(buffer)


ALONE = Ranks()


@contextmanager
def lost_rank_explained() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not any(words in str(error) for words in _LOST_PEER):
            raise
        raise UserError("Another process of this run has ended or cannot be reached.") from error


class _Loss(nn.Module):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.network, self._signature = session.module, session.network.signature
        self._precision, self._device = session.plan.precision, session.device

    def forward(self, batch: Batch) -> Tensor:
        with in_precision(self._precision, self._device):
            return batch_loss(self.network, self._signature, batch).float()
