"""Tables: plain, with text, as a series in time, or as the nodes of graphs."""

from collections import Counter
from dataclasses import replace

import numpy as np

from layerloom.data.assembly import assemble, split
from layerloom.data.classes import target_classes
from layerloom.data.columns import fit_column, read_columns
from layerloom.data.dataset import ColumnReading, Dataset
from layerloom.project.data_settings import ColumnRole, DataSettings, TextOptions
from layerloom.runtime import encoders
from layerloom.runtime.encoders import ClassEncoder, Column, ColumnsEncoder, Encoder, TextEncoder
from layerloom.runtime.errors import UserError, counted, listed
from layerloom.runtime.graphs import STRUCTURE_COLUMNS, Graphs
from layerloom.runtime.sampling import Targets
from layerloom.runtime.source import Array
from layerloom.runtime.tables import Table
from layerloom.runtime.texts import tokenise

_PREVIEW_ROWS = 100
_MOST_TOKENS = 20_000
_USUAL_TARGETS = ("label", "class", "target", "y")


def from_table(table: Table, settings: DataSettings) -> Dataset:
    readings = read_columns(table, settings)
    targets = _targets(readings)
    splits = split(table, targets, settings)
    inputs: dict[str, Encoder] = {
        each.name: _fit_text(table, each.name, splits.train, settings.text)
        for each in readings
        if each.role == "text"
    }
    features = [each for each in readings if each.is_feature]
    if features or not inputs:
        name = "columns" if "features" in inputs else "features"
        inputs[name] = ColumnsEncoder(_fit_features(table, features, splits.train))
    outputs = _fit_targets(table, readings, splits.train)
    _note_ignored(table, readings)
    return assemble(
        "table", table, splits, targets, inputs, outputs, readings, table.head(_PREVIEW_ROWS)
    )


def from_series(table: Table, settings: DataSettings) -> Dataset:
    readings = read_columns(table, settings)
    window, horizon = settings.series.window, settings.series.horizon
    targets = replace(_targets(readings), window=window, horizon=horizon)
    splits = split(table, targets, settings)
    seen = np.arange(splits.train[-1] + window)
    # A target's own past is an input too.
    past = _fit_features(table, [r for r in readings if r.is_feature or r.is_target], seen)
    future = [column for column in past if column.name in targets.numbers]
    inputs: dict[str, Encoder] = {"past": encoders.WindowEncoder(past, window)}
    outputs: dict[str, Encoder] = {
        ", ".join(targets.numbers): encoders.FutureEncoder(future, window, horizon)
    }
    _note_ignored(table, readings)
    table.notes.append("The rows are taken as equal steps in time, oldest first.")
    return assemble(
        "series", table, splits, targets, inputs, outputs, readings, table.head(_PREVIEW_ROWS)
    )


def from_graphs(graphs: Graphs, settings: DataSettings) -> Dataset:
    if settings.task in ("reconstruct", "forecast"):
        raise UserError(f"{graphs.path} holds a graph, which can be classified or regressed.")
    samples, nodes = graphs.samples, graphs.nodes
    structure: dict[str, ColumnRole] = dict.fromkeys(STRUCTURE_COLUMNS, "ignore")
    usual = tuple(name for name in samples.columns if name.lower() in _USUAL_TARGETS)[:1]
    settings = settings.replace(roles=settings.roles | structure, targets=settings.targets or usual)
    readings = read_columns(samples, settings)
    of_nodes = (
        readings if samples is nodes else read_columns(nodes, settings.replace(task="reconstruct"))
    )
    targets = _targets(readings)
    splits = split(graphs, targets, settings)
    members = graphs.members
    # In one graph, training sees the features of every node through its edges.
    seen = (
        np.arange(nodes.count)
        if members is None
        else np.flatnonzero(np.isin(members, splits.train))
    )
    features = _fit_features(nodes, [each for each in of_nodes if each.is_feature], seen)
    outputs = _fit_targets(samples, readings, splits.train)
    edges = counted(graphs.edges.shape[1] // 2, "edge")
    graphs.notes += [
        f"{counted(nodes.count, 'node')} and {edges}, taken as undirected.",
        *nodes.notes,
    ]
    inputs: dict[str, Encoder] = {"nodes": encoders.NodesEncoder(features)}
    return assemble(
        "graph", graphs, splits, targets, inputs, outputs, readings, samples.head(_PREVIEW_ROWS)
    )


def _targets(readings: list[ColumnReading]) -> Targets:
    chosen = [each for each in readings if each.is_target]
    classes, numbers = (
        [c.name for c in chosen if c.role == role] for role in ("category", "number")
    )
    return Targets(classes, numbers)


def _fit_features(table: Table, readings: list[ColumnReading], rows: Array) -> list[Column]:
    if not readings:
        raise UserError(
            f"{table.path} has no column to learn from, besides the target. Its columns are "
            f"{listed(table.columns)}."
        )
    if gaps := sum(each.missing for each in readings):
        table.notes.append(
            f"{counted(gaps, 'missing value')}: a number takes the training median, and a "
            "category counts as none of them."
        )
    return [fit_column(table, each, rows) for each in readings]


def _fit_targets(table: Table, readings: list[ColumnReading], rows: Array) -> dict[str, Encoder]:
    targets = _targets(readings)
    outputs: dict[str, Encoder] = {
        n: ClassEncoder(n, target_classes(table, n)) for n in targets.classes
    }
    if numbers := [fit_column(table, r, rows) for r in readings if r.name in targets.numbers]:
        outputs[", ".join(targets.numbers)] = ColumnsEncoder(numbers)
    return outputs


def _fit_text(table: Table, name: str, rows: Array, options: TextOptions) -> TextEncoder:
    labels = table.labels(name)
    texts = [
        tokenise(labels.values[code], options.unit) for code in labels.codes[rows] if code >= 0
    ]
    counts = Counter(token for text in texts for token in text).most_common(_MOST_TOKENS)
    # Words seen once are left unknown, so that training learns what to do with unknown words.
    vocabulary = [token for token, count in counts if count > 1 or options.unit == "character"]
    lengths = np.array([len(text) for text in texts] or [1])
    length = int(np.quantile(lengths, 0.99)) if options.length == "auto" else options.length
    if cut := int((lengths > length).sum()):
        table.notes.append(
            f"{name!r}: {counted(cut, 'training text')} cut to {length} {options.unit}s."
        )
    return TextEncoder(name, options.unit, vocabulary, max(1, length))


def _note_ignored(table: Table, readings: list[ColumnReading]) -> None:
    table.notes += (f"{each.name!r} is ignored: {each.reason}." for each in readings if each.reason)
