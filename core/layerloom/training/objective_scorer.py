"""Scores for a network without Outputs: its drawn losses, and the worth of what it makes."""

from collections.abc import Sequence

import numpy as np
import torch

from layerloom.runtime.fit.phases import validation_loss
from layerloom.runtime.fit.splits import batch_sizes, epoch_order
from layerloom.runtime.model.calling import raw_outputs
from layerloom.runtime.model.sample_request import Request
from layerloom.runtime.model.sampling import samples_for
from layerloom.runtime.model.source import Array
from layerloom.scoring.evaluation import Evaluation
from layerloom.scoring.target import Rival
from layerloom.scoring.without_targets import Overall, distances, likeness, neighbour_accuracy
from layerloom.training.scorer import Scorer
from layerloom.training.session import Session

# While training, and at its end: the most samples to compare, and the most multiply-adds for that.
_MOST_SAMPLES, _MOST_WORK = (500, 2000), (3 * 10**9, 10**11)
_FEWEST_SAMPLES, _MOST_ROWS = 32, 1000


def scorer_for(session: Session) -> "Scorer | ObjectiveScorer":
    return Scorer(session) if session.network.signature.outputs else ObjectiveScorer(session)


class ObjectiveScorer:
    def __init__(self, session: Session) -> None:
        self._session, self._signature = session, session.network.signature
        self._training_rows = epoch_order(session.dataset.splits.train, 0, 0)
        self._classes = self._known_classes()

    @property
    def baseline_name(self) -> str:
        if self._signature.sampler:
            return "random values with the data's means and spreads"
        return "with untrained weights" if self._classes is None else "by the raw inputs"

    def evaluate(
        self, rows: Array, rivals: Sequence[Rival] = (), *, detailed: bool = True
    ) -> Evaluation:
        session, rows = self._session, epoch_order(rows, 0, 0)
        scored = rows if detailed else rows[:_MOST_ROWS]
        # A loss that compares samples depends on how many a batch has.
        sizes = batch_sizes(len(scored), session.network.project.recipe.batch_for(len(scored)))
        loss = validation_loss(session.module, self._signature, session.batches.each(scored, sizes))
        some, scores = rows[: self.affordable(detailed)], {}
        if self._signature.sampler:
            scores = self.compared(self.samples(len(some)), some)
        elif self._classes is not None:
            scores = self._by_neighbours(some, detailed, raw=False)
        return Evaluation(rows, loss, {"": Overall(scores)})

    def baseline(self, rows: Array) -> dict[str, float]:
        """Empty if only the loss is scored."""
        some = epoch_order(rows, 0, 0)[: self.affordable(True)]
        if not self._signature.sampler:
            return {} if self._classes is None else self._by_neighbours(some, True, raw=True)
        known = self.real(self._training_rows[: _MOST_SAMPLES[1]])
        noise = np.random.default_rng(0).standard_normal((len(some), *known.shape[1:]), np.float32)
        return self.compared(known.mean(0) + known.std(0) * noise, some)

    def samples(self, count: int) -> Array:
        """From the same noise each time."""
        return samples_for(self._session.module, self._signature, Request(count))

    @property
    def field(self) -> Array:
        """All the real values of what is generated."""
        assert self._signature.sampler
        return self._session.dataset.fields[self._signature.sampler["field"]]

    def real(self, rows: Array) -> Array:
        return np.asarray(self.field[rows], np.float32)

    def compared(self, made: Array, rows: Array) -> dict[str, float]:
        return likeness(self.on_one_scale(made), self.on_one_scale(self.real(rows)))

    def on_one_scale(self, values: Array) -> Array:
        """As they would be written, and so that no column outweighs another."""
        assert self._signature.sampler
        if values.ndim > 2:  # Pixels share one scale.
            return values.clip(0, 255).astype(np.float32) / 255
        known = self.real(self._training_rows[:_MOST_ROWS])
        encoder = self._session.dataset.encoding.fields[self._signature.sampler["field"]]
        is_flag, spread = encoder.one_hot(), np.where(known.std(0) > 0, known.std(0), 1)
        scaled = (values - known.mean(0)) / spread
        scaled[:, is_flag] = values[:, is_flag] > 0.5
        return np.asarray(scaled)

    def affordable(self, detailed: bool) -> int:
        sampler, shape = self._signature.sampler, self._signature.inputs[0].shape
        work = self._session.network.analysis.multiply_adds * (sampler["steps"] if sampler else 1)
        work += _MOST_SAMPLES[detailed] * int(np.prod(shape))  # for the distances
        return min(max(_MOST_WORK[detailed] // work, _FEWEST_SAMPLES), _MOST_SAMPLES[detailed])

    def _known_classes(self) -> Array | None:
        """Any that the data has, to judge a code by. Training need not have seen them."""
        dataset = self._session.dataset
        if self._signature.sampler or self._signature.graph or not self._gives_code():
            return None
        for field in dataset.schema.fields:
            if field.classes and not field.shape:
                return np.asarray(dataset.fields[field.name])
        return dataset.tags.codes if dataset.tags else None

    def _gives_code(self) -> bool:
        return "forward" in vars(type(self._session.module))

    def _by_neighbours(self, rows: Array, detailed: bool, *, raw: bool) -> dict[str, float]:
        assert self._classes is not None
        known = self._training_rows[: self.affordable(detailed)]
        apart = distances(*(self.codes(each, raw=raw) for each in (rows, known)))
        apart[rows[:, None] == known] = np.inf
        return neighbour_accuracy(apart, self._classes[rows], self._classes[known])

    @torch.no_grad()
    def codes(self, rows: Array, *, raw: bool = False) -> Array:
        """What the network gives for these rows, or else their first input."""
        session, parts = self._session, []
        sizes = batch_sizes(len(rows), session.network.project.recipe.batch_for(len(rows)))
        for batch in session.batches.each(rows, sizes):
            inputs = self._signature.inputs_in(batch)
            values = inputs[0] if raw else raw_outputs(session.module.eval(), inputs)[0]
            if raw and (buffers := self._signature.inputs[0].buffers):
                values = values / session.module.get_buffer(buffers[1])
            parts.append(values.flatten(1).float().cpu().numpy())
        return np.concatenate(parts)
