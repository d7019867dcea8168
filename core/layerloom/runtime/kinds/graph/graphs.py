"""A graph, or many, from a table of edges and one of nodes."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...base.errors import UserError, counted
from ...model.reading import Reading, Syntax
from ...model.source import Array, Labels, Source
from ..table.cells import Cells
from ..table.formats.typed import joined
from ..table.spelling import places
from ..table.table import Table

ENDS = ("source", "target")


@dataclass(frozen=True)
class GraphRules:
    """Which files and columns are what. It is stored in the reading."""

    nodes: str = "nodes.csv"
    edges: str = "edges.csv"
    id: str = "id"
    source: str = "source"
    target: str = "target"
    relation: str = ""  # for links
    end_kinds: list[str] = field(default_factory=list)  # for links between two kinds of node
    directed: bool = False
    symmetric: bool = False  # whether each of the relations holds both ways
    neighbours: int = 0  # that are sampled for each node, unless the graph is used whole
    hops: int = 2  # how far from a node they are sampled
    adds_nodes: bool = False  # whether an edge may name a node that the nodes' table lacks
    edge_features: list[str] = field(default_factory=list)
    edge_columns: dict[str, dict[str, Any]] = field(default_factory=dict)  # each one's Syntax

    @classmethod
    def of(cls, reading: Reading) -> "GraphRules":
        return cls(**reading.files.get("graph", {}))

    def to_json(self) -> dict[str, Any]:
        return {"graph": asdict(self)}

    @property
    def link_columns(self) -> list[str]:
        return [name for name in (self.source, self.relation, self.target) if name]

    @property
    def edge_syntaxes(self) -> dict[str, Syntax]:
        stored = self.edge_columns or {self.source: {}, self.target: {}}
        return {name: Syntax(**each) for name, each in stored.items()}


class GraphTables(NamedTuple):
    nodes: Table | None
    edges: Table
    graphs: Table | None = None
    directed: bool | None = None  # if the file says


class Graphs(Source):
    """A sample is a row of `graphs` if there is that table, and otherwise a row of `nodes`."""

    def __init__(self, path: Path, tables: GraphTables, rules: GraphRules) -> None:
        nodes, edges, graphs, _ = tables
        if nodes is None:
            raise UserError(f"{path} has edges, but no table of nodes.")
        nodes = _with_other_ends(nodes, edges, rules) if rules.adds_nodes else nodes
        self.members: Array | None = None
        if graphs:
            nodes, self.members = _by_graph(nodes, graphs)
        self.nodes, self.table, self.edge_table = nodes, graphs or nodes, edges
        super().__init__(path, self.table.count)
        self.notes, self.ids = nodes.notes, nodes.cells(rules.id).written.values
        self.notes += edges.notes
        source, target = (self._nodes_at(end, rules.id) for end in (rules.source, rules.target))
        kinds = edges.digests(rules.edge_features) if rules.edge_features else None
        # Each edge once, sorted by source; and with features, its row in the table.
        # Where neighbours are sampled, they are looked up by their target.
        self.rules, turn = rules, -1 if rules.neighbours else 1
        first, second = (source, target)[::turn]
        pairs, self.edge_rows = _distinct(first, second, nodes.count, kinds, rules.directed)
        self.edges = pairs[::turn]
        self.keys["id"] = graphs.cells("id").written.values if graphs else self.ids
        if self.members is not None and (self.members[source] != self.members[target]).any():
            raise UserError(f"{edges.path} has an edge between two different graphs.")

    def _nodes_at(self, end: str, id: str) -> Array:
        """Ids may start again in each graph, if the edges say which graph they are in."""
        edges, nodes = self.edge_table, self.nodes
        if self.members is None or len(self.ids) == nodes.count or not edges.has("graph"):
            return rows_named(edges, end, nodes, id)
        owned = zip(self.members.tolist(), nodes.cells(id).written.texts(), strict=True)
        if len(rows := {key: row for row, key in enumerate(owned)}) < nodes.count:
            raise UserError(f"{nodes.path}: within a graph, every row needs an id of its own.")
        graphs = rows_named(edges, "graph", self.table, "id").tolist()
        named = zip(graphs, edges.cells(end).written.texts(), strict=True)
        return _all_found(np.array([rows.get(key, -1) for key in named], int), edges, end, nodes)


def _by_graph(nodes: Table, graphs: Table) -> tuple[Table, Array]:
    """The nodes in the order of their graphs, and each one's graph."""
    members = rows_named(nodes, "graph", graphs, "id")
    if len(empty := np.setdiff1d(np.arange(graphs.count), members)):
        raise UserError(f"{graphs.path}, row {empty[0] + 1} of the data: that graph has no nodes.")
    order = np.argsort(members, kind="stable")
    return nodes.take(order), members[order]


def _distinct(
    source: Array, target: Array, count: int, kinds: Array | None, directed: bool
) -> tuple[Array, Array]:
    """Edges between the same nodes are one, unless they differ in their `kinds`."""
    pairs, rows = source * count + target, np.zeros(0, np.int64)
    if not directed:
        pairs = np.append(pairs, target * count + source)
    if kinds is None:
        pairs.sort()
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    else:
        kinds = np.resize(np.unique(kinds, return_inverse=True)[1], len(pairs))
        order = np.lexsort((kinds, pairs))
        order = order[(np.diff(pairs[order], prepend=-1) | np.diff(kinds[order], prepend=-1)) != 0]
        pairs, rows = pairs[order], order % len(source)
    edges = np.empty((2, len(pairs)), np.int64)
    np.divmod(pairs, count, out=(edges[0], edges[1]))
    return edges, rows


def rows_named(table: Table, column: str, owner: Table, id: str) -> Array:
    """For each row of `table`, the row of `owner` whose id it gives in `column`."""
    ids, cells = owner.cells(id).written, table.cells(column).written
    if len(ids.values) != owner.count:
        raise UserError(f"{owner.path}: every row needs an id of its own.")
    return _all_found(cells.spread(places(cells.values, ids.values), -1), table, column, owner)


def _all_found(rows: Array, table: Table, column: str, owner: Table) -> Array:
    if (rows < 0).any():
        raise UserError(
            f"{table.path}, row {rows.argmin() + 1} of the data: its {column} is not an id in "
            f"{owner.path.name}."
        )
    return rows


def _with_other_ends(nodes: Table, edges: Table, rules: GraphRules) -> Table:
    """A row that is otherwise empty for each node that only the edges name."""
    ends = [name for e in (rules.source, rules.target) for name in edges.cells(e).written.values]
    found = places(ends := list(dict.fromkeys(ends)), nodes.cells(rules.id).written.values)
    if not (others := [name for name, place in zip(ends, found, strict=True) if place < 0]):
        return nodes
    more = dict.fromkeys(nodes.columns, Cells(Labels([], np.full(len(others), -1))))
    more[nodes.find(rules.id)] = Cells.of(others)
    columns = {name: joined([nodes.cells(name), each]) for name, each in more.items()}
    table = Table(nodes.path, columns, nodes.reading)
    table.notes = [*nodes.notes, f"Added {counted(len(others), 'node')} that only the edges name."]
    return table
