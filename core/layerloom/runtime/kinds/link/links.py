"""Links as questions: from this node, by this relation, to which node?

A link is head, relation and tail, as numbers. Each is asked from both ends: relation `r + count`
is `r` backwards. An undirected graph has only relation 0, which is its own reverse.
"""

import base64
import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ...base.errors import Caution, UserError, counted
from ...model.source import TEST, TRAIN, VALIDATION, Array, Labels, Source
from ..graph.batching import spans
from ..graph.graphs import GraphRules
from ..table.cells import Cells
from ..table.spelling import label_key, places
from ..table.table import Table


@dataclass(frozen=True, eq=False)
class KnownGraph:
    """What a model is about, and carries with it."""

    nodes: list[str]
    relations: list[str]
    links: Array  # those of the training file
    trains: Array  # for each, whether it was learned from, and so carries messages
    features: Array  # of the nodes, if they have any

    def packed(self) -> str:
        arrays = {"links": self.links.astype(np.int32), "trains": self.trains}
        np.savez_compressed(file := io.BytesIO(), features=self.features, **arrays)  # type: ignore[arg-type]
        return base64.b64encode(file.getvalue()).decode("ascii")

    @classmethod
    def unpacked(cls, nodes: list[str], relations: list[str], packed: str) -> "KnownGraph":
        arrays = np.load(io.BytesIO(base64.b64decode(packed)), allow_pickle=False)
        links = arrays["links"].astype(np.int64)
        return cls(nodes, relations, links, arrays["trains"], arrays["features"])

    def both_ways(self, links: Array) -> Array:
        return np.concatenate([links, links[:, ::-1] + [0, len(self.relations), 0]])

    @cached_property
    def messages(self) -> Array:
        return self.both_ways(self.links[self.trains])

    @cached_property
    def sides(self) -> Array:
        """Where no head is ever a tail, as with users and films: 1 for heads and -1 for tails."""
        sides = np.zeros(len(self.nodes), np.int8)
        if _has_two_sides(self.links):
            sides[self.links[:, 0]], sides[self.links[:, 2]] = 1, -1
        return sides

    def question(self, head: int, relation: int) -> str:
        if not (count := len(self.relations)):
            return f"{self.nodes[head]} – ?"
        parts = [self.nodes[head], self.relations[relation % count], "?"]
        return " · ".join(parts if relation < count else parts[::-1])


def _has_two_sides(links: Array) -> bool:
    return not np.isin(links[:, 0], links[:, 2]).any()


def on_own_side(sides: Array, asking: Array) -> Array:
    """For each asking node, which nodes cannot be the answer."""
    return np.asarray(sides[asking, None] * sides > 0)


class Tails:
    """Finds the links that answer a question."""

    def __init__(self, links: Array) -> None:
        self._order = np.argsort(keys := self._keys(links), kind="stable")
        self._asked, firsts = np.unique(keys[self._order], return_index=True)
        self._starts = np.append(firsts, [len(links)] * 2)  # The last has no links.

    @staticmethod
    def _keys(links: Array) -> Array:
        return np.asarray(links[:, 0] << 32 | links[:, 1])

    def of(self, questions: Array) -> tuple[Array, Array]:
        """In pairs: the row of a question, and that of a link which answers it."""
        keys, count = self._keys(questions), len(self._asked)
        found = np.searchsorted(self._asked, keys)
        rows, sizes = spans(
            self._starts, np.where(self._asked[found % count] == keys, found, count)
        )
        return np.repeat(np.arange(len(questions)), sizes), self._order[rows]


class Asking(Source):
    def __init__(self, path: Path, graph: KnownGraph, questions: Array) -> None:
        super().__init__(path, len(questions))
        self.graph, self.questions = graph, questions

    @cached_property
    def names(self) -> list[str]:
        return [self.graph.question(*each) for each in self.questions[:, :2].tolist()]


class Links(Asking):
    """The training data. It splits itself, since its graph must lack the held-out links."""

    def __init__(
        self,
        edges: Table,
        rules: GraphRules,
        names: tuple[list[str], list[str]],
        features: Array,
        shares: dict[str, Any],
    ) -> None:
        """`names` are those of the nodes and of the relations."""
        notes, self.edge_table = edges.notes, edges
        is_directed = bool(names[1]) and not rules.symmetric
        links, given = _distinct(numbered(edges, rules, *names), edges, is_directed, notes)
        if rules.symmetric and not _has_two_sides(links):
            links, given = np.concatenate([links, links[:, ::-1]]), np.tile(given, 2)
        own, rows = given == TRAIN, np.arange(len(links))
        forth, back = _mirrored(links)
        firsts, are_own = rows.copy(), own[forth] & own[back]
        mirrored = np.unique(forth[are_own])
        firsts[mirrored] = mirrored[_first_of_pair(links[mirrored])]
        if count := len(np.unique(forth[~own[forth] & own[back]])):
            notes.append(
                f"In the data's own split, {count:,} of the {(~own).sum():,} held-out links are "
                "the reverse of one that trains, and so are easy to find."
            )
        drawn = np.where(firsts == rows, given, -1)
        parts = _held_out(drawn, shares["validation"], shares["test"], shares["seed"])[firsts]
        graph = KnownGraph(*names, links[own], parts[own] == TRAIN, features)
        super().__init__(edges.path, graph, graph.both_ways(links))
        self.notes, self.parts = notes, np.tile(parts, 2)
        named = zip(
            (rules.source, rules.relation, rules.target), (*names, names[0]), links.T, strict=True
        )
        columns = {
            title: Cells(Labels(each, np.tile(codes, 2))) for title, each, codes in named if title
        }
        columns["split"] = Cells(Labels(["train", "validation", "test"], self.parts))
        self.table = Table(edges.path, columns, edges.reading)


def node_names(written: list[str], rules: GraphRules, end: int) -> list[str]:
    """At the source (0) or the target (1). A node of two kinds has its kind in its name."""
    if not rules.end_kinds:
        return written
    whole = ("?", *(f"{kind} " for kind in rules.end_kinds))
    return [n if n.startswith(whole) else f"{rules.end_kinds[end]} {label_key(n)}" for n in written]


def numbered(table: Table, rules: GraphRules, nodes: list[str], relations: list[str]) -> Array:
    """Each row's link, with -1 for a name that is absent and -2 for one that is not known."""
    links = np.zeros((table.count, 3), np.int64)
    columns = (rules.source, nodes), (rules.relation, relations), (rules.target, nodes)
    for place, (column, known) in enumerate(columns):
        if column and table.has(column):
            cells = table.cells(column).written
            names = cells.values if place == 1 else node_names(cells.values, rules, place // 2)
            found = zip(cells.values, places(names, known), strict=True)
            codes = [code if code >= 0 or name == "?" else -2 for name, code in found]
            links[:, place] = cells.spread(codes, -1)
        elif column:
            links[:, place] = -1
    return links


def _distinct(
    links: Array, edges: Table, is_directed: bool, notes: list[str]
) -> tuple[Array, Array]:
    """Each link once, with its part. One that is given in two parts trains."""
    parts = edges.parts()[1]
    is_whole = (links >= 0).all(1) & (parts >= 0)
    is_loop = is_whole & (links[:, 0] == links[:, 2]) & (not is_directed)
    if not (is_directed or _has_two_sides(links[is_whole])):
        links[:, ::2] = np.sort(links[:, ::2], axis=1)
    rows = np.flatnonzero(is_whole & ~is_loop)
    rows = rows[np.argsort(parts[rows], kind="stable")]
    links, firsts = np.unique(links[rows], axis=0, return_index=True)
    if lacking := np.flatnonzero(~is_whole).tolist():
        first = edges.file_rows[lacking[0]] + 1
        text = f"Left out {counted(len(lacking), 'row')} with an empty cell or an unknown name"
        notes.append(Caution(f"{text}, from row {first} on."))
    if loops := int(is_loop.sum()):
        notes.append(f"Left out {counted(loops, 'link')} from a node to itself.")
    if repeats := len(rows) - len(links):
        notes.append(f"Left out {counted(repeats, 'repeat')} of a link.")
    if np.count_nonzero(parts[rows[firsts]] == TRAIN) < 3:
        raise UserError(f"{edges.path} has too few links to learn from.")
    return links, parts[rows[firsts]]


def _mirrored(links: Array) -> tuple[Array, Array]:
    """In pairs: links that give each other away, and so must share a part.

    They are reverses in one relation, or in two that mostly go together, as parent and child do.
    """
    forth, back = Tails(links[:, [0, 2]]).of(links[:, [2, 0]])
    relations, others, sizes = links[forth, 1], links[back, 1], np.bincount(links[:, 1])
    _, pairings, counts = np.unique(relations << 32 | others, False, True, True)
    are_inverses = counts[pairings] > np.maximum(sizes[relations], sizes[others]) / 2
    kept = ((relations == others) | are_inverses) & (forth != back)
    return forth[kept], back[kept]


def _first_of_pair(links: Array) -> Array:
    """For each link, the first one between the same two nodes."""
    ends = np.sort(links[:, ::2], axis=1)
    keys = ends[:, 0] << 32 | ends[:, 1]
    _, firsts, pairs = np.unique(keys, return_index=True, return_inverse=True)
    return np.asarray(firsts[pairs])


def _held_out(given: Array, validation: float, test: float, seed: int) -> Array:
    pool = np.random.default_rng(seed).permutation(np.flatnonzero(given == TRAIN))
    parts, start = given.copy(), 0
    for part, share in (TEST, test), (VALIDATION, validation):
        if share and part not in given:
            parts[pool[start : (start := start + max(1, int(share * len(pool))))]] = part
    return parts
