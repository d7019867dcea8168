"""Tables whose rows are samples, or the nodes of graphs."""

from dataclasses import replace

import numpy as np

from layerloom.data.advice.leakage import without_leaks
from layerloom.data.assembly import Draft
from layerloom.data.dataset import ColumnReading
from layerloom.data.kinds.table.fitting import fit_features, fit_inputs, fit_outputs, require_inputs
from layerloom.data.kinds.table.roles import chosen_roles, infer_roles, is_constant
from layerloom.data.kinds.table.targets import with_targets
from layerloom.data.splitting import split, targets_of, with_rule
from layerloom.project.data_settings import ColumnRole, DataSettings
from layerloom.runtime.base.errors import UserError, counted
from layerloom.runtime.kinds.graph.graphs import STRUCTURE_COLUMNS, Graphs
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.encoders import Encoder, NodesEncoder


def from_table(table: Table, readings: list[ColumnReading], settings: DataSettings) -> Draft:
    readings = worth_reading(table, readings, settings)
    require_inputs(table, [each for each in readings if each.is_input])
    targets = with_rule(targets_of(readings), table, readings, settings)
    splits = split(table, targets, settings)
    inputs = fit_inputs(table, readings, splits.train, settings.text)
    outputs = fit_outputs(table, readings)
    return Draft("table", table, splits, targets, inputs, outputs, table, readings, "samples")


def worth_reading(
    table: Table, readings: list[ColumnReading], settings: DataSettings
) -> list[ColumnReading]:
    """Without constants and giveaways; and with short texts, if there is nothing else to read."""
    chosen = set(chosen_roles(table, settings))
    constant = {r.name for r in readings if r.is_feature and is_constant(table, r.name)} - chosen
    if any(each.is_input or each.is_prose for each in readings if each.name not in constant):
        readings = [
            replace(each, role="ignore", reason="it never varies")
            if each.name in constant
            else each
            for each in readings
        ]
    readings = without_leaks(table, readings, chosen)
    prose = [each.name for each in readings if each.is_prose]
    if prose and not any(each.is_input for each in readings):
        return [ColumnReading(r.name, "text") if r.name == prose[0] else r for r in readings]
    return readings


def from_graphs(graphs: Graphs, settings: DataSettings) -> Draft:
    if settings.task in ("reconstruct", "forecast"):
        raise UserError(f"{graphs.path} holds a graph, which can be classified or regressed.")
    samples, nodes, members = graphs.samples, graphs.nodes, graphs.members
    structure: dict[str, ColumnRole] = dict.fromkeys(STRUCTURE_COLUMNS, "ignore")
    settings = settings.replace(roles=settings.roles | structure)
    readings = with_targets(samples, infer_roles(samples, settings), settings)
    of_nodes = readings if samples is nodes else infer_roles(nodes, settings)
    targets = with_rule(targets_of(readings), samples, readings, settings)
    splits = split(graphs, targets, settings)
    # In one graph, training sees the features of every node through its edges.
    seen = np.ones(nodes.count, bool) if members is None else np.isin(members, splits.train)
    features = fit_features(nodes, [r for r in of_nodes if r.is_feature], np.flatnonzero(seen))
    outputs = fit_outputs(samples, readings)
    edges = counted(graphs.edges.shape[1] // 2, "edge")
    graphs.notes += [
        f"{counted(nodes.count, 'node')} and {edges}, taken as undirected.",
        *nodes.notes,
        *samples.notes,
    ]
    inputs: dict[str, Encoder] = {"nodes": NodesEncoder(features)}
    return Draft("graph", graphs, splits, targets, inputs, outputs, samples, readings)
