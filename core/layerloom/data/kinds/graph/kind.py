"""One graph whose nodes are the samples, or many graphs."""

from dataclasses import replace

import numpy as np

from layerloom.data.advice.notes import Guess, answer
from layerloom.data.dataset import ColumnReading, Dataset
from layerloom.data.found import Found
from layerloom.data.kinds.base import Draft, Kind
from layerloom.data.kinds.graph.finding import FoundGraph, find_graph, stored_columns
from layerloom.data.kinds.graph.networks import network_for
from layerloom.data.kinds.table.fitting import fit_features, fit_outputs
from layerloom.data.kinds.table.roles import is_constant, read_columns
from layerloom.data.kinds.table.targets import with_targets
from layerloom.data.splitting import split, with_rule
from layerloom.data.suggestions import Suggestion
from layerloom.project.data_settings import DataSettings, Task
from layerloom.project.schema import Schema
from layerloom.runtime.base.errors import UserError, counted, listed
from layerloom.runtime.kinds.graph import encoders
from layerloom.runtime.kinds.graph.graphs import GraphRules, Graphs
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.encoding import Encoder
from layerloom.runtime.model.source import Array

# A distance or a year is a number too, but more of it is no stronger tie.
WEIGHTS = ("weight", "weights", "w", "value", "strength", "count", "column 3")
_LARGEST_WHOLE = 1_000_000  # nodes and edges
_USUAL_NEIGHBOURS, _LARGEST_TREE = 10, 2000
_FEW_FEATURES = 8


class GraphSets(Kind):
    name, rank = "graph", 20

    def recognises(self, found: Found) -> bool:
        graph = found.once(find_graph)
        return graph is not None and not asks_for_links(graph, found.settings)

    def noun_for(self, schema: Schema) -> str | None:
        return "a graph" if schema.graph_task else None

    def read(self, found: Found) -> Draft:
        if not (graph := found.once(find_graph)):
            raise UserError(f"{found.path} no longer holds a graph.")
        if found.settings.task not in ("auto", "classify", "regress"):
            raise UserError(f"{found.path} holds a graph, which can be classified or regressed.")
        tables, settings = graph.tables, structure_ignored(found.settings, graph.rules)
        ends = [graph.rules.source, graph.rules.target]
        ends += [tables.edges.find("graph")] if tables.graphs and tables.edges.has("graph") else []
        of_edges = _edge_features(tables.edges, ends, found.settings)
        used = [each.name for each in of_edges]
        rules = replace(
            graph.rules,
            adds_nodes=len(attributes(graph)) <= 1 and not tables.graphs,
            neighbours=_neighbours(graph, settings),
            hops=settings.graph.hops,
            edge_features=used,
            edge_columns=stored_columns(tables.edges, [*ends, *used]),
        )
        graphs = Graphs(found.path, tables, rules)
        samples, nodes, members = graphs.table, graphs.nodes, graphs.members
        readings = with_targets(samples, read_columns(samples, settings), settings)
        of_nodes = readings if samples is nodes else read_columns(nodes, settings)
        targets = with_rule(samples, readings, settings)
        splits = split(graphs, targets, settings)
        # In one graph, training sees the features of every node through its edges.
        seen = np.ones(nodes.count, bool) if members is None else np.isin(members, splits.train)
        inputs = {"nodes": _fit_nodes(graphs, of_nodes, np.flatnonzero(seen), settings)}
        if of_edges:
            rows = np.unique(graphs.edge_rows[seen[graphs.edges[0]]])
            inputs["edge values"] = _fit_edges(graphs, of_edges, rows)
        count = graphs.edges.shape[1] // (1 if rules.directed else 2)
        graphs.notes += [size_note(nodes.count, count, graph, settings), *samples.notes]
        graphs.notes += [_sampling_note(rules)] if rules.neighbours else []
        outputs, columns = fit_outputs(samples, readings), {samples: readings, nodes: of_nodes}
        return Draft(graphs, splits, targets, inputs, outputs, columns, rules.to_json())

    def suggest(self, dataset: Dataset) -> Suggestion:
        return network_for(dataset)

    def tasks(self, dataset: Dataset) -> tuple[Task, ...]:
        is_one = dataset.schema.graph_task != "graphs"
        return ("classify", "regress", "link") if is_one else ("classify", "regress")

    def option_groups(self, dataset: Dataset) -> dict[str, list[str]]:
        idle = {"nodes": ["hops"], "graphs": ["neighbours", "hops"]}
        return {"graph": ["relation", *idle.get(dataset.schema.graph_task or "", [])]}


KIND = GraphSets()


def attributes(graph: FoundGraph) -> list[str]:
    """The columns that say something of the nodes."""
    nodes = graph.tables.nodes
    return (
        [n for n in nodes.columns if n not in (graph.rules.id, nodes.parts()[0])] if nodes else []
    )


def asks_for_links(graph: FoundGraph, settings: DataSettings) -> bool:
    """Where nothing is known of the nodes, only links can be predicted."""
    is_bare = not (attributes(graph) or graph.tables.graphs)
    return settings.task == "link" or (settings.task == "auto" and is_bare)


def structure_ignored(settings: DataSettings, rules: GraphRules) -> DataSettings:
    structure = dict.fromkeys((rules.id, "graph", "split"), "ignore")
    changed = settings.replace(roles=settings.roles | structure)
    return changed.with_reading(stored) if (stored := settings.stored_reading) else changed


def size_note(nodes: int, edges: int, graph: FoundGraph, settings: DataSettings) -> str:
    size = f"{counted(nodes, 'node')} and {counted(edges, 'edge')}"
    if graph.rules.directed:
        return f"{size}, which lead from {graph.rules.source!r} to {graph.rules.target!r}."
    if settings.graph.directed != "auto" or graph.tables.directed is not None:
        return f"{size}, undirected."
    return Guess(f"{size}, taken as undirected.", answer("They are directed", "graph.directed=yes"))


def _neighbours(graph: FoundGraph, settings: DataSettings) -> int:
    nodes, edges, graphs, _ = graph.tables
    if graphs or not nodes or (wish := settings.graph.neighbours) == "all":
        return 0
    is_large = nodes.count + edges.count > _LARGEST_WHOLE
    count = wish if wish != "auto" else _USUAL_NEIGHBOURS if is_large else 0
    if count**settings.graph.hops > _LARGEST_TREE:
        raise UserError(
            f"{count} neighbours over {settings.graph.hops} hops are too many: a sample may have "
            f"{_LARGEST_TREE:,} nodes at its furthest."
        )
    return count


def _sampling_note(rules: GraphRules) -> str:
    text = (
        f"Each node sees up to {counted(rules.neighbours, 'neighbour')}, and as many of theirs, to "
        f"{counted(rules.hops, 'edge')} away."
    )
    return Guess(text, answer("Use the whole graph", "graph.neighbours=all"))


def _edge_features(edges: Table, ends: list[str], settings: DataSettings) -> list[ColumnReading]:
    if settings.graph.edge_features == "none" or len(edges.columns) == len(ends):
        return []
    roles = dict.fromkeys(ends, "ignore")
    readings = read_columns(edges, settings.replace(roles=roles, columns={}, reading=None))
    used = [
        each
        for each in readings
        if each.role in ("number", "category") and not is_constant(edges, each.name)
    ]
    if unused := [each.name for each in readings if each not in used and each.name not in ends]:
        edges.notes.append(f"Not used: the edges' {listed(unused)}.")
    if used:
        text = f"The edges have the features {listed([each.name for each in used])}."
        edges.notes.append(Guess(text, answer("Leave them out", "graph.edge_features=none")))
    return used


def _fit_nodes(
    graphs: Graphs, readings: list[ColumnReading], rows: Array, settings: DataSettings
) -> Encoder:
    features, wish = [each for each in readings if each.is_feature], settings.graph.node_features
    if wish == "auto" and features:
        if len(features) <= _FEW_FEATURES and graphs.members is None:
            text = (
                f"Nodes are known only by {listed([each.name for each in features], 3)}. If the "
                "target follows communities instead, learned features will find them."
            )
            learn = answer("Let each node learn its own", "graph.node_features=learned")
            graphs.notes.append(Guess(text, learn))
        return encoders.NodesEncoder(fit_features(graphs.nodes, features, rows))
    if wish == "learned" and graphs.members is not None:
        raise UserError("Features can be learned for the nodes of one graph, but not of many.")
    if wish == "degrees" or graphs.members is not None:
        graphs.notes.append("Each node is described by its number of edges.")
        return encoders.DegreesEncoder()
    text = "Each node learns its own features, which hold for this graph only."
    graphs.notes.append(Guess(text, answer("Use their degrees", "graph.node_features=degrees")))
    return encoders.NodeIdsEncoder(graphs.ids)


def _fit_edges(graphs: Graphs, readings: list[ColumnReading], rows: Array) -> Encoder:
    told = len(graphs.edge_table.notes)
    first, *others = columns = fit_features(graphs.edge_table, readings, rows)
    graphs.notes += graphs.edge_table.notes[told:]
    if not others and first.categories:
        return encoders.EdgeTypesEncoder(columns)
    is_weight = not (others or first.origin) and first.name.lower() in WEIGHTS
    if is_weight and np.nanmin(graphs.edge_table.numbers(first.name).values) >= 0:
        return encoders.EdgeWeightsEncoder(columns)
    return encoders.EdgesEncoder(columns)
