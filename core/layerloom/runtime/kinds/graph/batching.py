"""Batches of a graph's nodes or links, or of whole graphs. All bring `edges` and an `index`."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from ...model.batching import Batching, Fields
from ...model.signature import Signature
from ...model.source import Array

ROWS = "rows of the data"  # in a batch of graphs, for what is known of them beside their tensors
_EDGES = "is 2 x edges: each one's source and target, and both ways if undirected", {1: "edges"}


class _OfGraphs(Batching):
    by_rows = False

    def __init__(self, signature: Signature, fields: Fields) -> None:
        super().__init__(signature, fields)
        self.nodes = next(name for name in fields if f"{name}.edges" in fields)
        self.edges = fields[f"{self.nodes}.edges"]

    def taken(self, samples: Array, **rows: Array | None) -> dict[str, Array]:
        """The inputs, given which rows to take of the `nodes` and the `edges`; None is all."""
        found = {}
        for each in self.signature.inputs:
            values, own = self.fields[each.field], rows.get(each.layout, samples)
            found[each.name] = values if own is None else values.take(own, axis=0)
        return found

    def layout_of(self, field: str) -> str:
        return next((each.layout for each in self.signature.inputs if each.field == field), "")


class NodeBatching(_OfGraphs):
    """Every batch has the whole graph."""

    companions: ClassVar = {
        "edges": _EDGES,
        "index": ("lists the nodes to answer for", {0: "answers"}),
    }

    @staticmethod
    def example_companions(rows: int) -> list[Array]:
        return [_triangles(rows), np.arange(rows)[::3]]

    def __init__(self, signature: Signature, fields: Fields) -> None:
        super().__init__(signature, fields)
        self.count = len(fields[self.nodes])

    def inputs(self, samples: Array) -> dict[str, Array]:
        whole = self.taken(samples, nodes=None, edges=None)
        return whole | {"edges": self.edges, "index": samples}

    def rows_of(self, field: str, samples: Array) -> Array:
        return np.arange(self.edges.shape[1]) if self.layout_of(field) == "edges" else samples

    def per_sample(self, values: Array, batch: Mapping[str, Any]) -> Array:
        return np.asarray(values.take(batch["index"].tolist(), axis=0))


class NeighbourhoodBatching(NodeBatching):
    """For a large graph, each node brings a tree of some neighbours, and of some of theirs.

    Trees share no nodes and never change, so a node has the same answer in any batch.
    """

    repeats_shapes = False
    most_samples = 1024

    def __init__(self, signature: Signature, fields: Fields) -> None:
        super().__init__(signature, fields)
        self._starts = np.searchsorted(self.edges[1], np.arange(self.count + 1))

    def inputs(self, samples: Array) -> dict[str, Array]:
        nodes, edges, parents, done = [samples], [], [], 0
        for most in self.fields[f"{self.nodes}.sampled"]:
            starts = self._starts[nodes[-1]]
            degrees = self._starts[nodes[-1] + 1] - starts
            counts = degrees.clip(max=most)
            owners = np.repeat(np.arange(len(counts)), counts)
            turns = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
            # Evenly spaced among all its neighbours.
            edges.append(starts[owners] + (2 * turns + 1) * degrees[owners] // (2 * counts[owners]))
            parents.append(owners + done)
            done += len(counts)
            nodes.append(self.edges[0][edges[-1]])
        rows, targets = np.concatenate(nodes), np.concatenate(parents)
        return self.taken(samples, nodes=rows, edges=np.concatenate(edges)) | {
            "edges": np.stack([np.arange(len(samples), len(rows)), targets]),
            "index": np.arange(len(samples)),
        }


class GraphBatching(_OfGraphs):
    """Several graphs are one graph whose parts do not touch."""

    repeats_shapes, sizes_vary = False, True
    most_samples = 512
    companions: ClassVar = {
        "edges": _EDGES,
        "index": ("gives each node's graph, counted from 0 and in order", {0: "nodes"}),
    }

    @staticmethod
    def example_companions(rows: int) -> list[Array]:
        return [_triangles(rows), np.arange(rows) // 3]

    def __init__(self, signature: Signature, fields: Fields) -> None:
        super().__init__(signature, fields)
        members = fields[f"{self.nodes}.members"]
        self.count = int(members[-1]) + 1
        firsts = np.searchsorted(members, np.arange(self.count + 1))
        self._starts = {"nodes": firsts, "edges": np.searchsorted(self.edges[0], firsts)}

    def inputs(self, samples: Array) -> dict[str, Array]:
        nodes, sizes = spans(self._starts["nodes"], samples)
        edges, counts = spans(self._starts["edges"], samples)
        shifts = np.repeat(sizes.cumsum() - self._starts["nodes"][samples + 1], counts)
        return self.taken(samples, nodes=nodes, edges=edges) | {
            "edges": self.edges.take(edges, axis=1) + shifts,
            "index": np.repeat(np.arange(len(samples)), sizes),
        }

    def batch(self, samples: Array) -> dict[str, Array]:
        return super().batch(samples) | {ROWS: samples}

    def rows_of(self, field: str, samples: Array) -> Array:
        starts = self._starts.get(self.layout_of(field))
        return samples if starts is None else spans(starts, np.sort(samples))[0]

    def per_sample(self, values: Array, batch: Mapping[str, Any]) -> Array:
        """The sum over each graph's nodes."""
        firsts = np.unique(batch["index"].tolist(), return_index=True)[1]
        return np.add.reduceat(values, firsts)


BATCHINGS: dict[str, type[Batching]] = {
    "nodes": NodeBatching,
    "neighbourhoods": NeighbourhoodBatching,
    "graphs": GraphBatching,
}


def _triangles(count: int) -> Array:
    nodes = np.arange(count)
    return np.stack([nodes, nodes - nodes % 3 + (nodes + 1) % 3])


def spans(starts: Array, owners: Array) -> tuple[Array, Array]:
    """The rows of these owners, whose own begin at `starts`, and how many each has."""
    ends = starts[owners + 1]
    sizes = ends - starts[owners]
    return np.arange(sizes.sum()) + np.repeat(ends - sizes.cumsum(), sizes), sizes
