"""The messages that a graph layer passes, seen by listening to its gathering and aggregating."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor, nn

from layerloom.analysis.places import Place
from layerloom.figures.explanations.messages import Messages, Node
from layerloom.figures.kinds import format_number
from layerloom.inspection.probed_network import ProbedNetwork, array
from layerloom.inspection.views import passing_messages
from layerloom.runtime.model.source import Array
from layerloom.training.monitor import Watch

_MOST_NODES, _UNITS_SHOWN = 48, 12
_SUMMARIES: dict[str, Any] = {"aggregate": "sum", "aggregate_mean": "mean", "aggregate_max": "max"}
_ONLY_ADDING = ("gcn", "sage", "gat", "aggregate")


class _Call(NamedTuple):
    function: str
    given: Tensor
    nodes: Tensor  # one for each edge
    result: Tensor


def messages(probed: ProbedNetwork, watch: Watch) -> Messages:
    layers, row = passing_messages(probed.structure), probed.row(watch.sample)
    place, batch = probed.selected(watch.node, layers), probed.session.batch(np.array([row]))
    calls, result = _calls_up_to(probed, place, probed.signature.inputs_in(batch))
    last = next(each for each in reversed(calls) if each.function in _SUMMARIES)
    edges, targets = array(batch["edges"]), array(last.nodes)
    # A layer may add an edge from each node to itself.
    sources = np.append(edges[0], targets[edges.shape[1] :])
    passed, shares = array(last.given[:, :_UNITS_SHOWN]), _shares(last, calls, sources)
    of_nodes = probed.signature.graph == "nodes"
    centre = int(batch["index"][0]) if of_nodes else 0
    if probed.memory.get(messages, (None,))[0] != row:
        probed.memory[messages] = row, *_around(edges, centre)
    _, places, links = probed.memory[messages]
    # Where a batch holds only some of a large graph, its nodes have other numbers.
    is_whole = of_nodes and len(result) == probed.session.batching.count
    names = probed.dataset.sample_names if is_whole else None
    answers = _answers(probed, np.array(list(places))) if is_whole else {}

    def name_of(key: int) -> str:
        return f"node {names[key] if names else key + 1}"

    nodes = {}
    for key, at in places.items():
        heard, (about, colour) = targets == key, answers.get(key, ("", 0))
        nodes[key] = Node(
            name=name_of(key),
            about=about,
            colour=colour,
            place=at,
            senders=sources[heard],
            sender_names=[name_of(e) if e != key else "itself" for e in sources[heard].tolist()],
            messages=passed[heard],
            shares=shares[heard],
            reach=_reach(edges, key, layers.index(place) + 1),
            result=array(result[key]),
        )
    only_adds = place.step.node.type in _ONLY_ADDING and result.shape == last.result.shape
    summary = _SUMMARIES[last.function]
    layer = probed.submodule(place) if place.step.plan.parameters else nn.Module()
    found = (array(each) for name, each in layer.named_parameters() if name.endswith("bias"))
    biases = next(found, np.zeros(result.shape[1]))
    sample = f"around {name_of(centre)}" if is_whole else probed.describe(row)
    return Messages(place.name, sample, nodes, links, summary, only_adds, biases)


def _calls_up_to(
    probed: ProbedNetwork, place: Place, inputs: list[Tensor]
) -> tuple[list[_Call], Tensor]:
    """In the order in which they end, so a mean comes after the sums that it is made of."""
    earlier: list[_Call] = []
    with _listening(probed.session.network.namespace) as calls:

        def stop(value: Tensor) -> Tensor:
            earlier[:] = calls
            return value

        result = probed.trace(inputs, {place.path: stop})[place.path]
    return earlier, result


@contextmanager
def _listening(namespace: dict[str, Any]) -> Iterator[list[_Call]]:
    calls: list[_Call] = []
    functions = {name: namespace[name] for name in ("gather", *_SUMMARIES) if name in namespace}

    def heard(name: str) -> Callable[..., Tensor]:
        def call(given: Tensor, nodes: Tensor, *others: int) -> Tensor:
            calls.append(_Call(name, given, nodes, functions[name](given, nodes, *others)))
            return calls[-1].result

        return call

    namespace.update({name: heard(name) for name in functions})
    try:
        yield calls
    finally:
        namespace.update(functions)


def _shares(last: _Call, calls: list[_Call], sources: Array) -> Array:
    """What each sender's values were multiplied by, if that is all that happened to them."""
    passed = array(last.given[:, :_UNITS_SHOWN])
    gathered = [each for each in calls if each.function == "gather"][-1]
    if gathered.result.shape == last.given.shape and np.array_equal(array(gathered.nodes), sources):
        sent = array(gathered.result[:, :_UNITS_SHOWN])
        shares = np.divide(passed, sent, out=np.full_like(passed, np.nan), where=sent != 0)
        if np.nanmin(shares, initial=0) >= 0 and np.nanmax(shares, initial=0) <= 1 + 1e-5:
            return shares
    return np.full_like(passed, np.nan)


def _reach(edges: Array, node: int, layers: int) -> list[Array]:
    reach = [np.array([node])]
    for _ in range(layers):
        reach.append(np.union1d(reach[-1], edges[0, np.isin(edges[1], reach[-1])]))
    return [each[each != node] for each in reach[1:]]


def _around(edges: Array, centre: int) -> tuple[dict[int, tuple[float, float]], Array]:
    """The places of the nodes nearest the centre, and the edges between them."""
    import networkx

    nodes = np.array([centre])
    while len(nodes) < _MOST_NODES:
        if not len(further := np.setdiff1d(edges[:, np.isin(edges, nodes).any(0)], nodes)):
            break
        nodes = np.append(nodes, further)[:_MOST_NODES]
    drawn = networkx.Graph()
    drawn.add_nodes_from(nodes.tolist())
    drawn.add_edges_from(edges[:, np.isin(edges, nodes).all(0)].T.tolist())
    places = networkx.kamada_kawai_layout(drawn) if len(nodes) > 1 else {centre: (0, 0)}
    return {e: (places[e][0], places[e][1]) for e in drawn}, np.array(drawn.edges).reshape(-1, 2)


def _answers(probed: ProbedNetwork, rows: Array) -> dict[int, tuple[str, int]]:
    """For each node, its label and prediction in words, and a colour for the prediction."""
    output, answers = probed.signature.outputs[0], probed.predict(probed.inputs(rows))[0]
    truths, found = probed.dataset.fields[output.field][rows], {}
    chosen = array(output.decide(answers) if output.classes else answers[:, 0])
    for row, truth, answer in zip(rows.tolist(), truths, chosen.tolist(), strict=True):
        if output.classes:
            label = output.classes[truth] if truth >= 0 else "unknown"
            found[row] = f"label {label}, predicted {output.classes[answer]}", answer
        else:
            found[row] = f"value {format_number(truth[0])}, predicted {format_number(answer)}", 0
    return found
