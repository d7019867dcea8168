"""Predictions drawn over their data: masks on images, and colours on a graph."""

from typing import Any

import numpy as np

from layerloom.figures.kinds import (
    MUTED,
    STRONG,
    Axis,
    Chart,
    Picture,
    Series,
    Tiles,
    scatter,
)
from layerloom.inspection.probed_network import ProbedNetwork, array
from layerloom.runtime.model.source import Array
from layerloom.scoring.pictures import in_rows
from layerloom.scoring.target import Target
from layerloom.training.monitor import Watch

_MASKS = 4
_MOST_NODES = 150
_LEVELS = 4


def masks(probed: ProbedNetwork, watch: Watch) -> Tiles:
    groups = drawn_answers(probed, probed.session.targets[0], probed.rows(watch.sample, _MASKS))
    return in_rows("Overlays", "", groups)


def drawn_answers(probed: ProbedNetwork, target: Target[Any], rows: Array) -> list[list[Picture]]:
    """For each row: its image, the truth and the prediction."""
    inputs, truth = probed.inputs(rows), probed.dataset.fields[target.output.field][rows]
    results = probed.predict(inputs)[probed.signature.outputs.index(target.output)]
    return list(map(target.overlays, array(inputs[0]), array(results), truth))


def graph(probed: ProbedNetwork, watch: Watch) -> Chart:
    output, row = probed.signature.outputs[0], probed.row(watch.sample)
    of_nodes = bool(probed.signature.shared)
    if probed.memory.get(graph, (None,))[0] != row:
        first, *_, edges, index = probed.inputs([row])
        centre = int(index[0]) if of_nodes else None
        probed.memory[graph] = row, *_laid_out(array(edges), len(first), centre)
    _, nodes, places, links = probed.memory[graph]
    rows = nodes if of_nodes else np.full(len(nodes), row)
    of_links = output.layout == "links"  # The nodes are coloured by their scores for one question.
    answers = probed.predict(probed.inputs(rows if of_nodes and not of_links else [row]))[0]
    if output.classes:
        names, chosen = output.classes, np.resize(array(output.decide(answers)), len(nodes))
        truth = probed.dataset.fields[output.field][rows]
        wrong = [scatter("wrong", places[(truth >= 0) & (truth != chosen)], STRONG, "rings")]
    elif output.label_names:  # by the likeliest
        names, wrong = list(output.label_names), []
        chosen = np.resize(array(answers.argmax(1)), len(nodes))
    else:
        values = np.resize(array(answers[0, nodes] if of_links else answers[:, 0]), len(nodes))
        levels = np.unique(np.quantile(values, np.linspace(0, 1, _LEVELS + 1))[1:])
        names, chosen, wrong = [f"≤ {e:.3g}" for e in levels], np.searchsorted(levels, values), []
    series = [scatter(n, places[chosen == i], i) for i, n in enumerate(names[:100])]
    caption = (f"{len(nodes)} nodes around " if of_nodes else "") + probed.describe(row)
    if of_links and (asked := probed.dataset.sample_names):
        caption, wrong = f"scores for {asked[row]}", [scatter("asked", places[:1], STRONG, "rings")]
    axis = Axis(limits=(-1.06, 1.06), hidden=True)
    return Chart("Graph by prediction", caption, axis, axis, [links, *series, *wrong])


def _laid_out(edges: Array, count: int, centre: int | None) -> tuple[Array, Array, Series]:
    """The nodes nearest the centre, or the first ones; their places; the edges between them."""
    import networkx

    nodes = np.arange(min(count, _MOST_NODES)) if centre is None else np.array([centre])
    while centre is not None and len(nodes) < _MOST_NODES:
        further = np.setdiff1d(edges[1, np.isin(edges[0], nodes)], nodes)
        if not len(further):
            break
        nodes = np.append(nodes, further)[:_MOST_NODES]
    drawn = networkx.Graph()
    drawn.add_nodes_from(nodes.tolist())
    drawn.add_edges_from(edges[:, np.isin(edges, nodes).all(axis=0)].T.tolist())
    found = networkx.spring_layout(drawn, seed=0, iterations=80)
    ends = np.array([found[end] for edge in drawn.edges for end in edge]).reshape(-1, 2)
    places = np.array([found[node] for node in nodes.tolist()])
    return nodes, places, Series("edge", ends[:, 0], ends[:, 1], "links", MUTED, legend="")
