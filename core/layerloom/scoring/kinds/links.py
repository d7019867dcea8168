"""The node at the other end of a link, ranked among all that are not known to be linked."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from layerloom.figures.kinds import Axis, Chart, Figure, Series
from layerloom.project.schema import DataField
from layerloom.runtime.kinds.graph.batching import ROWS
from layerloom.runtime.kinds.link.encoders import LinksEncoder
from layerloom.runtime.kinds.link.questions import Questions
from layerloom.runtime.model.source import Array
from layerloom.scoring import charts
from layerloom.scoring.distributions import Distribution
from layerloom.scoring.target import Batch, Fitting, Metric, Outcome, Rival, Target, Tensor, Tried

_LOSS = '''
def link_loss(scores: Tensor, target: Tensor) -> Tensor:
    """The target is 1 for the right node, and -1 for those that are no rivals to it."""
    return F.cross_entropy(scores.masked_fill(target < 0, -torch.inf), target.argmax(dim=1))
'''
_AMONG_NODES = Distribution(
    "categorical", "cross-entropy", "link_loss({output}, {target})", "{output}", definition=_LOSS
)
_LISTED, _MOST_RANKS = 3, 50


@dataclass(frozen=True, eq=False)
class Ranked(Outcome):
    ranks: Array  # Each rival with an equal score counts as half.
    rivals: Array
    truth: Array
    chosen: Array

    @property
    def errors(self) -> Array:
        return np.asarray(self.ranks - 1)

    def scores(self, weights: Array | None = None) -> dict[str, float]:
        """AUC is the chance that the right node beats a rival for the same question."""
        ranks = self.ranks.astype(float)
        each = {
            "mrr": 1 / ranks,
            "hits_at_1": ranks <= 1,
            "hits_at_10": ranks <= 10,
            "auc": 1 - (ranks - 1) / self.rivals.clip(1),
        }
        return {name: float(np.average(values, weights=weights)) for name, values in each.items()}

    def hits(self) -> dict[str, int]:
        return {f"hits_at_{k}": int((self.ranks <= k).sum()) for k in (1, 10)}


class Links(Target[Ranked]):
    metrics: ClassVar = {
        "mrr": Metric("MRR", is_gain=True),
        "hits_at_1": Metric("Hits@1", is_share=True),
        "hits_at_10": Metric("Hits@10", is_share=True),
    }
    meaning, baseline_name, raw_kind = "a score for each node", "the most linked nodes", "classes"

    @staticmethod
    def suits(field: DataField) -> bool:
        return field.holds == "link"

    @staticmethod
    def losses(field: DataField, components: int) -> list[Distribution]:
        return [_AMONG_NODES]

    @cached_property
    def _encoder(self) -> LinksEncoder:
        encoder = self.encoding.fields[self.output.field]
        assert isinstance(encoder, LinksEncoder)
        return encoder

    def summarise(self, result: Tensor, truth: Tensor, keep: bool) -> list[Tensor]:
        right, is_rival = truth.argmax(1, keepdim=True), truth == 0
        own = result.gather(1, right)
        # Written so, a score that is no number ranks last.
        ahead, level = (is_rival & ~(result <= own)).sum(1), (is_rival & (result == own)).sum(1)
        chosen = result.masked_fill(truth < 0, -np.inf).argmax(1)
        return [1 + ahead + level / 2, is_rival.sum(1), right[:, 0], chosen]

    def outcome(self, parts: list[Array]) -> Ranked:
        return Ranked(*parts)

    def constant(self) -> Rival:
        counts = np.bincount(self.values[self.training_rows, 2], minlength=self.output.shape[0])
        return Rival(self.baseline_name, lambda batch: np.log1p(counts)[None])

    def classical(self, fitting: Fitting) -> Rival:
        from scipy import sparse

        head, relation, tail = self.values[self.training_rows].T
        count, is_typed = self.output.shape[0], bool(self._encoder.relations[1:])
        has_sides = self._encoder.graph().sides.any()
        asked = relation if is_typed else head
        shape = max(count, 2 * len(self._encoder.relations)), count
        table: Any = sparse.csr_array((np.ones(len(tail)), (asked, tail)), shape)

        def raw(batch: Batch) -> Array:
            found = table[self.values[batch[ROWS].tolist(), int(is_typed)]]
            if not is_typed:  # Neighbours in common count for less, the more others they have.
                found = found @ (table[:count] / np.log(table[:count].sum(1).clip(2))[:, None])
                found = found @ table[:count] if has_sides else found
            return np.asarray(np.log1p(found.toarray()))

        name = "the links of similar nodes" if has_sides else "Adamic and Adar's index"
        name = "each relation's commonest tails" if is_typed else name
        return Rival(name, raw, is_fitted=False)

    def figures(self, outcome: Ranked) -> dict[str, Figure]:
        tops = np.arange(1, min(_MOST_RANKS, self.output.shape[0]) + 1)
        found = np.searchsorted(np.sort(outcome.ranks), tops, "right") / len(outcome.ranks)
        x, y = (
            Axis("answers looked at", whole=True),
            Axis("links found", percent=True, limits=(0, 1)),
        )
        return {"hits": Chart("Hits@k", "", x, y, [Series("hits", tops, found, legend="")])}

    def columns(self, outcome: Ranked, samples: Array) -> dict[str, list[str]]:
        nodes = self._encoder.nodes
        return {
            "true": [nodes[each] for each in outcome.truth[samples]],
            "its rank": [f"{each:,g}" for each in outcome.ranks[samples]],
            "predicted": [nodes[each] for each in outcome.chosen[samples]],
        }

    def answer(self, tried: Tried) -> list[Figure]:
        source, names = tried.source, self._encoder.nodes
        assert isinstance(source, Questions)
        rows = np.setdiff1d(np.arange(source.count), list(source.lost))[: len(tried.values)]
        nodes, shares = np.split(source.likeliest(rows, tried.values)[:, :-1], 2, axis=1)
        found = [
            {names[int(node)]: share for node, share in zip(*each, strict=True) if node >= 0}
            for each in zip(nodes, shares, strict=True)
        ]
        if found[1:]:
            cells = [[*(f"{n} ({p:.0%})" for n, p in e.items()), *[""] * _LISTED] for e in found]
            header = ["likeliest", "second", "third"]
            return [charts.listing("missing links", tried, header, [e[:_LISTED] for e in cells])]
        note = f"Links that the model knows are left out. {tried.note}".strip()
        values = np.array(list(found[0].values()))
        bars = charts.probability_bars(tried.names[0], note, list(found[0]), values)
        # Among thousands of nodes, even the likeliest has a small share.
        return [
            replace(bars, x=replace(bars.x, limits=(0, min(1, 1.1 * values.max(initial=0.01)))))
        ]
