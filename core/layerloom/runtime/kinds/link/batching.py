"""Batches of questions about one graph."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from ...model.batching import Fields
from ...model.signature import Signature
from ...model.source import Array
from ..graph.batching import ROWS, NodeBatching
from .links import Tails, on_own_side

_MOST_SCORES = 2**22  # for one batch


class LinkBatching(NodeBatching):
    """A target has a value for each node: 1 for the answer, -1 for one that is no rival, or 0."""

    repeats_shapes = False  # A replay would keep its own copy of all the scores.
    companions: ClassVar = NodeBatching.companions | {
        "index": ("gives the node that each question starts from", {0: "batch"})
    }

    def __init__(self, signature: Signature, fields: Fields) -> None:
        super().__init__(signature, fields)
        self._asked, self._width = fields[f"{self.nodes}.asked"], len(fields[self.nodes])
        self.count, self.most_samples = len(self._asked), max(16, _MOST_SCORES // self._width)

    def inputs(self, samples: Array) -> dict[str, Array]:
        return super().inputs(samples) | {"index": self._asked[samples]}

    def batch(self, samples: Array) -> dict[str, Array]:
        field, each = self.signature.outputs[0].field, np.arange(len(samples))
        links, trains = self.fields[field], self.fields[f"{field}.trains"]
        target = np.zeros((len(samples), self._width), np.int8)
        asking, others = self._tails.of(links[samples])
        # Other right answers are no rivals, but training must not learn which links are held out.
        is_known = trains[others] | ~trains[samples[asking]]
        target[asking[is_known], links[others[is_known], 2]] = -1
        if (sides := self.fields[f"{self.nodes}.sides"]).any():
            target[on_own_side(sides, links[samples, 0])] = -1
        if not self._has_loops:
            target[each, links[samples, 0]] = -1
        target[each, links[samples, 2]] = 1
        targets = {output.name: target for output in self.signature.outputs}
        return self.inputs(samples) | targets | {ROWS: samples}

    def rows_of(self, field: str, samples: Array) -> Array:
        is_of_nodes = self.layout_of(field) == "nodes"
        return np.arange(self._width) if is_of_nodes else super().rows_of(field, samples)

    @cached_property
    def _tails(self) -> Tails:
        return Tails(self.fields[self.signature.outputs[0].field])

    @cached_property
    def _has_loops(self) -> bool:
        """Only triples, whose relations go one way, may lead from a node to itself."""
        return bool(self.fields[self.signature.outputs[0].field][:, 1].any())


BATCHINGS = {"links": LinkBatching}
