"""One graph whose nodes are the samples, or many graphs."""

import numpy as np

from layerloom.data.dataset import Dataset
from layerloom.data.found import Found
from layerloom.data.kinds.base import Draft, Kind
from layerloom.data.kinds.table.fitting import fit_features, fit_outputs
from layerloom.data.kinds.table.roles import read_columns
from layerloom.data.kinds.table.targets import with_targets
from layerloom.data.splitting import split, with_rule
from layerloom.data.suggestions import Suggestion
from layerloom.project.data_settings import Task
from layerloom.runtime.base.errors import UserError, counted
from layerloom.runtime.kinds.graph.encoders import NodesEncoder
from layerloom.runtime.kinds.graph.graphs import STRUCTURE_COLUMNS, Graphs, graphs_at


class GraphSets(Kind):
    name, rank = "graph", 20

    def recognises(self, found: Found) -> bool:
        return found.once(_graphs) is not None

    def read(self, found: Found) -> Draft:
        if not (graphs := found.once(_graphs)):
            raise UserError(f"{found.path} no longer holds a graph.")
        if found.settings.task in ("reconstruct", "forecast"):
            raise UserError(f"{graphs.path} holds a graph, which can be classified or regressed.")
        samples, nodes, members = graphs.table, graphs.nodes, graphs.members
        structure = dict.fromkeys(STRUCTURE_COLUMNS, "ignore")
        settings = found.settings.replace(roles=found.settings.roles | structure)
        if stored := found.settings.stored_reading:
            settings = settings.with_reading(stored)
        readings = with_targets(samples, read_columns(samples, settings), settings)
        of_nodes = readings if samples is nodes else read_columns(nodes, settings)
        targets = with_rule(samples, readings, settings)
        splits = split(graphs, targets, settings)
        # In one graph, training sees the features of every node through its edges.
        seen = np.ones(nodes.count, bool) if members is None else np.isin(members, splits.train)
        features = fit_features(nodes, [r for r in of_nodes if r.is_feature], np.flatnonzero(seen))
        outputs, edges = fit_outputs(samples, readings), counted(graphs.edges.shape[1] // 2, "edge")
        graphs.notes += [
            f"{counted(nodes.count, 'node')} and {edges}, taken as undirected.",
            *samples.notes,
        ]
        tables = {samples: readings, nodes: of_nodes}
        return Draft(graphs, splits, targets, {"nodes": NodesEncoder(features)}, outputs, tables)

    def suggest(self, dataset: Dataset) -> Suggestion:
        return Suggestion(
            "gcn" if dataset.schema.graph_task == "nodes" else "gin", keeps_recipe=True
        )

    def tasks(self, dataset: Dataset) -> tuple[Task, ...]:
        return "classify", "regress"


KIND = GraphSets()


def _graphs(found: Found) -> Graphs | None:
    return graphs_at(found.path, found.reader)
