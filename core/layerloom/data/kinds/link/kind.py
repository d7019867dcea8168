"""The links of one graph, or a knowledge graph's triples, of which some are to be found again."""

import math
from dataclasses import replace

import numpy as np

from layerloom.data.advice.notes import Guess, answer
from layerloom.data.dataset import ColumnReading, Dataset
from layerloom.data.found import Found
from layerloom.data.kinds.base import Draft, Kind
from layerloom.data.kinds.graph.finding import FoundGraph, find_graph, stored_columns
from layerloom.data.kinds.graph.kind import asks_for_links, size_note, structure_ignored
from layerloom.data.kinds.link.doubts import questions_about
from layerloom.data.kinds.link.finding import find_links
from layerloom.data.kinds.table.fitting import fit_features
from layerloom.data.kinds.table.roles import read_columns
from layerloom.data.splitting import split
from layerloom.data.suggestions import Part, Suggestion, recipe_for
from layerloom.project.data_settings import DataSettings, Task
from layerloom.project.schema import Schema
from layerloom.runtime.base.errors import UserError, counted, listed
from layerloom.runtime.kinds.graph.graphs import GraphRules
from layerloom.runtime.kinds.link import encoders
from layerloom.runtime.kinds.link.links import Links, node_names
from layerloom.runtime.kinds.link.questions import usual_names
from layerloom.runtime.kinds.table.encoders import ColumnsEncoder
from layerloom.runtime.kinds.table.spelling import name_key, places
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.encoding import Encoder, Targets
from layerloom.runtime.model.source import Array, Source

_MOST_NODES = 200_000  # Every question scores them all.
_MOST_OFFERED = 500  # in a list to choose from
_MOST_TYPE_VALUES = 25_000_000
_LARGEST_BATCH_SCORES = 2**24


class LinkSets(Kind):
    name, rank, task, samples_are_rows = "link", 8, "link", True

    def recognises(self, found: Found) -> bool:
        settings = found.settings
        if settings.task not in ("auto", "link"):
            return False
        if graph := found.once(find_graph):
            return asks_for_links(graph, settings)
        is_open = settings.targets == settings.guessed_targets
        return (settings.task == "link" or is_open) and found.once(find_links) is not None

    def noun_for(self, schema: Schema) -> str | None:
        return "links" if schema.graph_task == "links" else None

    def read(self, found: Found) -> Draft:
        settings, graph = found.settings, found.once(find_links)
        if graph is None or graph.tables.graphs:
            raise UserError(f"To predict links, {found.path} must hold one graph.")
        if settings.split.folds != "off" or settings.split_by.method not in ("auto", "random"):
            raise UserError("Links are held out at random, or as the data says; not in other ways.")
        edges, rules = graph.tables.edges, graph.rules
        nodes, names, features = _nodes(graph, settings)
        relations = ["leads to"] if rules.directed else []
        relations = edges.cells(rules.relation).written.values if rules.relation else relations
        shares = settings.split.model_dump(include={"validation", "test", "seed"})
        source = Links(edges, rules, (nodes, relations), features, shares)
        source.notes += _notes(source, graph, settings)
        flags = np.flatnonzero(((features == 0) | (features == 1)).all(0)).tolist()
        inputs: dict[str, Encoder] = {
            "nodes": encoders.LinkedNodesEncoder(names, flags, len(nodes))
        }
        if relations:
            inputs["relation"] = encoders.RelationEncoder(relations)
        if 0 < 2 * len(relations) * len(source.graph.messages) <= _MOST_TYPE_VALUES:
            inputs["edge types"] = encoders.LinkTypesEncoder(2 * len(relations))
        outputs: dict[str, Encoder] = {
            "link": encoders.LinksEncoder(nodes, relations, source.graph.packed())
        }
        used = rules.link_columns
        source.notes += questions_about(graph, settings)
        columns = [_column(edges, name, used) for name in edges.columns]
        files = replace(rules, edge_columns=stored_columns(edges, used)).to_json()
        targets = Targets([], [], method="random")
        splits = split(source, targets, settings)
        return Draft(
            source, splits, targets, inputs, outputs, {edges: columns}, files | {"shares": shares}
        )

    def suggest(self, dataset: Dataset) -> Suggestion:
        nodes, link = dataset.schema.fields[0], dataset.schema.fields[-1]
        largest = min(1024, 2 ** int(math.log2(_LARGEST_BATCH_SCORES / link.shape[0])))
        if dataset.schema.find("relation", "input"):
            recipe = recipe_for(
                dataset, 2000, (4, 150), (min(256, largest), largest), learning_rate=0.02,
                weight_decay=0.1, best_by="mrr",
            )  # fmt: skip
            if nodes.vocabulary:
                return Suggestion("knowledge-graph", recipe=recipe)
            parts: list[Part] = [("linear", {"units": 128}), "dropout", "link_scores", "output"]
            return Suggestion(parts=parts, recipe=recipe.changed(learning_rate=0.005))
        recipe = recipe_for(dataset, 80, (3, 80), (largest, largest), learning_rate=0.003)
        parts = [("gcn", {"units": 256}), ("unit_length", {"length": "euclidean"})]
        if nodes.vocabulary:
            parts = [("lookup", {"features": 128}), ("gcn", {"units": 128}), *parts]
            recipe = recipe.changed(learning_rate=0.01)
        return Suggestion(parts=[*parts, ("link_scores", {"scale": 4.0}), "output"], recipe=recipe)

    def shown_table(self, source: Source) -> Table | None:
        assert isinstance(source, Links)
        return source.edge_table

    def tags(self, source: Source, columns: list[ColumnReading]) -> None:
        return None

    def typed_columns(self, dataset: Dataset) -> dict[str, tuple[str, list[str]]]:
        own = GraphRules.of(dataset.encoding.reading)
        link = dataset.encoding.fields["link"]
        assert isinstance(link, encoders.LinksEncoder)
        nodes = sorted(link.nodes) if len(link.nodes) <= _MOST_OFFERED else []
        usual, typed = usual_names(own), dict[str, tuple[str, list[str]]]()
        typed[usual.source] = own.source, nodes
        return typed | ({usual.relation: (own.relation, link.relations)} if own.relation else {})

    def tasks(self, dataset: Dataset) -> tuple[Task, ...]:
        return "link", "classify", "regress"

    def roles(self, column: ColumnReading) -> list[str]:
        return [column.role]

    def option_groups(self, dataset: Dataset) -> dict[str, list[str]]:
        return {"graph": ["edge_features", "neighbours", "hops"]}


KIND = LinkSets()


def _column(edges: Table, name: str, used: list[str]) -> ColumnReading:
    if name in used:
        edges.restate(name, merges=False)
        return ColumnReading(name, "category")
    reason = "it gives the split" if name == edges.parts()[0] else "only links are predicted"
    return ColumnReading(name, "ignore", reason=reason)


def _nodes(graph: FoundGraph, settings: DataSettings) -> tuple[list[str], list[str], Array]:
    """Their names, those of their features, and the features."""
    table, edges, rules = graph.tables.nodes, graph.tables.edges, graph.rules
    ends = (
        name
        for end, column in enumerate((rules.source, rules.target))
        for name in node_names(edges.cells(column).written.values, rules, end)
    )
    nodes = [name for name in dict.fromkeys(ends) if name != "?"]
    if settings.graph.node_features == "degrees":
        raise UserError("To predict links, nodes need their own features or learned ones.")
    readings = read_columns(table, structure_ignored(settings, rules)) if table else []
    labels = {"label", "class", *map(name_key, settings.targets)}
    left_out = [each.name for each in readings if name_key(each.name) in labels]
    used = [each for each in readings if each.is_feature and each.name not in left_out]
    names, features = [], np.zeros((0, 0), np.float32)
    if table:
        ids = table.cells(rules.id).written.values
        if len(ids) != table.count:
            raise UserError(f"{table.path}: every row needs an id of its own.")
        others = [n for n, place in zip(nodes, places(nodes, ids), strict=True) if place < 0]
        if used and settings.graph.node_features == "auto":
            encoder = ColumnsEncoder(fit_features(table, used, np.arange(table.count)))
            names, features, others = encoder.feature_names(), encoder.encode(table), []
        nodes = [*ids, *others]
        edges.notes += table.notes
        edges.notes += [f"Not used: the nodes' {listed(left_out)}."] if left_out else []
    if len(nodes) > _MOST_NODES:
        raise UserError(
            f"{edges.path} has {len(nodes):,} nodes, and links are predicted for {_MOST_NODES:,} "
            "at most."
        )
    return nodes, names, features


def _notes(source: Links, graph: FoundGraph, settings: DataSettings) -> list[str]:
    known, rules, count = source.graph, graph.rules, source.count // 2
    notes = [size_note(len(known.nodes), count, graph, settings)]
    if rules.relation:
        notes = [
            f"{counted(count, 'triple')} of {len(known.nodes):,} entities and "
            f"{counted(len(known.relations), 'relation')}: the head is {rules.source!r}, the "
            f"relation {rules.relation!r} and the tail {rules.target!r}."
        ]
    if known.sides.any():
        ends = f"{rules.source!r} and {rules.target!r}"
        notes.append(f"No node is in both {ends}, so an answer is always from the other column.")
    if not rules.edges:
        text = f"Read as {'triples' if rules.relation else 'links'}, to predict the missing ones."
        notes.append(Guess(text, answer("It is an ordinary table", "task=classify")))
    return [*notes, "Each link makes two samples, one asked from either end."]
