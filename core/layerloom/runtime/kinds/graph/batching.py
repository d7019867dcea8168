"""Batches of a graph's nodes, or of whole graphs. Both bring the `edges` and an `index`."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from ...model.batching import Batching, Fields
from ...model.signature import Signature
from ...model.source import Array

_EDGES = "is 2 x edges: the two nodes of each edge, once in each direction", {1: "edges"}


class NodeBatching(Batching):
    """Every batch has the whole graph."""

    by_rows = False
    companions: ClassVar = {
        "edges": _EDGES,
        "index": ("lists the nodes to answer for", {0: "answers"}),
    }
    row_name, rows_in_example = "nodes", 3

    @staticmethod
    def example_companions(rows: int) -> list[Array]:
        return [_triangles(rows), np.arange(rows)[::3]]

    def inputs(self, samples: Array) -> dict[str, Array]:
        nodes = {each.name: self.fields[each.field] for each in self.signature.inputs}
        edges = self.fields[f"{self.signature.inputs[0].field}.edges"]
        return nodes | {"edges": edges, "index": samples}

    def per_sample(self, values: Array, batch: Mapping[str, Any]) -> Array:
        return np.asarray(values.take(batch["index"].tolist(), axis=0))


class GraphBatching(Batching):
    """Several graphs are one graph whose parts do not touch."""

    by_rows = repeats_shapes = False
    most_samples = 512
    companions: ClassVar = {
        "edges": _EDGES,
        "index": ("gives each node's graph, counted from 0 and in order", {0: "nodes"}),
    }
    row_name, rows_in_example = "nodes", 3

    @staticmethod
    def example_companions(rows: int) -> list[Array]:
        return [_triangles(rows), np.arange(rows) // 3]

    def __init__(self, signature: Signature, fields: Fields) -> None:
        super().__init__(signature, fields)
        nodes = signature.inputs[0].field
        self._edges, self._members = fields[f"{nodes}.edges"], fields[f"{nodes}.members"]
        self.count = int(self._members[-1]) + 1

    def inputs(self, samples: Array) -> dict[str, Array]:
        starts, ends = np.searchsorted(self._members, [samples, samples + 1])
        first_edges, last_edges = np.searchsorted(self._edges[0], [starts, ends])
        sizes = ends - starts
        shifts = np.repeat(sizes.cumsum() - ends, last_edges - first_edges)
        return super().inputs(_spans(starts, ends)) | {
            "edges": self._edges[:, _spans(first_edges, last_edges)] + shifts,
            "index": np.repeat(np.arange(len(samples)), sizes),
        }

    def rows_of(self, field: str, samples: Array) -> Array:
        of_nodes = any(each.field == field for each in self.signature.inputs)
        return np.flatnonzero(np.isin(self._members, samples)) if of_nodes else samples

    def per_sample(self, values: Array, batch: Mapping[str, Any]) -> Array:
        """The sum over each graph's nodes."""
        firsts = np.unique(batch["index"].tolist(), return_index=True)[1]
        return np.add.reduceat(values, firsts)


BATCHINGS: dict[str, type[Batching]] = {"nodes": NodeBatching, "graphs": GraphBatching}


def _triangles(count: int) -> Array:
    nodes = np.arange(count)
    return np.stack([nodes, nodes - nodes % 3 + (nodes + 1) % 3])


def _spans(starts: Array, ends: Array) -> Array:
    sizes = ends - starts
    spans: Array = np.arange(sizes.sum()) + np.repeat(ends - sizes.cumsum(), sizes)
    return spans
