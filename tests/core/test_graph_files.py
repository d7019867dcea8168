"""One graph, saved in many ways."""

from functools import partial

import networkx
import numpy as np
import pytest
import torch

from layerloom.analysis.analyse import analyse
from layerloom.data.builtin.origins import write_built_in
from layerloom.data.loading import load_dataset
from layerloom.project.document import Project
from layerloom.project.typed_settings import with_typed
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.model.batching import batching_for
from layerloom.training.network import build_network
from layerloom.workflows.starting import new_project, suggested_project
from layerloom.workflows.templates import load_template
from tests.helpers import answered, chain, data_at, linear, write_csv

RANDOM = np.random.default_rng(0)
SIDES = {f"n{n}": "ab"[n % 2] for n in range(120)}
# Most edges stay on their side, and the others are weak.
PAIRS = sorted({(a, b) for a, b in RANDOM.integers(0, 120, (900, 2)).tolist() if a < b})
EDGES = [(f"n{a}", f"n{b}", 0.05 if (a - b) % 2 else 2.5) for a, b in PAIRS]


def as_tables(folder, edges="edges.csv", nodes="nodes.csv", header=("source", "target", "weight")):
    folder.mkdir(exist_ok=True)
    write_csv(
        folder / nodes, [["id" if nodes == "nodes.csv" else "person", "side"], *SIDES.items()]
    )
    write_csv(folder / edges, [header, *EDGES] if header else EDGES)
    return folder


def as_markup(write, path, kind=networkx.Graph):
    graph = kind()
    graph.add_nodes_from((name, {"side": side}) for name, side in SIDES.items())
    graph.add_weighted_edges_from(EDGES)
    write(graph, path)
    return path


@pytest.mark.parametrize(
    "save",
    [
        lambda to: as_tables(to, "friends.csv", "people.csv", ("one", "other", "weight")),
        lambda to: as_tables(to, "citations.csv", "licensees.csv"),
        lambda to: as_tables(to, "links.txt", "people.csv", None),
        lambda to: as_markup(networkx.write_graphml, to.with_suffix(".graphml")),
        lambda to: as_markup(networkx.write_gml, to.with_suffix(".gml")),
    ],
)
def test_every_layout_gives_the_same_graph(tmp_path, save):
    expected = load_dataset(data_at(as_tables(tmp_path / "plain")))
    found = load_dataset(settings := data_at(save(tmp_path / "other")))
    np.testing.assert_equal(found.fields, expected.fields)
    np.testing.assert_equal(
        load_dataset(settings.replace(copies="apart"), found.encoding).fields, expected.fields
    )


def test_direction_is_kept_where_the_file_or_the_user_says(tmp_path):
    said = with_typed(data_at(as_tables(tmp_path / "g")), ["graph.directed=yes"])
    marked = data_at(as_markup(networkx.write_graphml, tmp_path / "g.graphml", networkx.DiGraph))
    for fields in (load_dataset(each).fields for each in (said, marked)):
        assert list(map(tuple, fields["nodes.edges"].T.tolist())) == PAIRS
        assert fields["edge values"][:, 0] == pytest.approx([each[2] for each in EDGES])


@pytest.mark.parametrize(
    ("column", "values", "layer"),
    [
        ("weight", (0.05, 2.5), "gcn"),
        ("kind", ("foe", "friend"), "rgcn"),
        ("mood", (-1, 1), "gine"),
    ],
)
def test_only_the_edges_values_tell_the_sides_apart(cli, fit, tmp_path, column, values, layer):
    folder = as_tables(tmp_path / "g")
    rows = [[a, b, values[weight > 1]] for a, b, weight in EDGES]
    write_csv(folder / "edges.csv", [["source", "target", column], *rows])
    hints = [[n, s, (s == "a") + RANDOM.normal()] for n, s in SIDES.items()]
    write_csv(folder / "nodes.csv", [["id", "side", "hint"], *hints])
    project = new_project(None, folder, ["side"])
    assert layer in {node.type for node in project.graph.nodes} and not analyse(project).problems
    scores = fit(folder, "--target", "side", epochs=60)
    assert (scores["validation"]["accuracy"] + scores["test"]["accuracy"]) / 2 > 0.85
    assert cli("results", "run", "--json").json["classical"]


def test_bare_nodes_keep_their_answers_in_any_order(fit, predicted, tmp_path):
    folder = as_tables(tmp_path / "g")
    write_csv(folder / "nodes.csv", [["id", "side"], *list(SIDES.items())[:100]])
    assert fit(folder, epochs=40)["test"]["accuracy"] > 0.9
    before = {row["id"]: row["prediction"] for row in predicted(folder)}
    assert before.keys() == SIDES.keys()
    write_csv(folder / "nodes.csv", [["id"], *([each] for each in reversed(SIDES))])
    assert {row["id"]: row["prediction"] for row in predicted(folder)} == before


@pytest.mark.parametrize("name", ["g.gml", "g.graphml"])
def test_a_damaged_file_is_named(tmp_path, name):
    write = networkx.write_gml if name == "g.gml" else networkx.write_graphml
    path = as_markup(write, tmp_path / name)
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(UserError, match=f"{name} is damaged"):
        load_dataset(data_at(path))


def test_a_gcn_drawn_from_parts_computes_what_the_layer_does():
    dataset = load_dataset(load_template("gcn").data)
    whole, parts = (build_network(load_template(n), dataset) for n in ("gcn", "gcn-from-parts"))
    pairs = [
        (whole.module.get_parameter(f"gcn{n}.{a}"), parts.module.get_parameter(f"linear{n}.{b}"))
        for n in (1, 2)
        for a, b in (("lin.weight", "weight"), ("bias", "bias"))
    ]
    for first, second in pairs:
        second.data = torch.nn.init.normal_(first).detach().clone()
    inputs = batching_for(whole.signature, dataset.fields).inputs(dataset.splits.train).values()
    results = [each.module.eval()(*map(torch.from_numpy, inputs)) for each in (whole, parts)]
    sides = (
        [result, *torch.autograd.grad(result.square().mean(), weights)]
        for result, weights in zip(results, zip(*pairs, strict=True), strict=True)
    )
    torch.testing.assert_close(*sides, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("directed", ["yes", "no"])
def test_with_enough_neighbours_a_sample_answers_as_the_whole_graph_does(tmp_path, directed):
    settings = with_typed(data_at(as_tables(tmp_path / "g")), [f"graph.directed={directed}"])
    answers = {}
    for neighbours in "all", 40, 3:
        project = suggested_project(with_typed(settings, [f"graph.neighbours={neighbours}"]))
        dataset = load_dataset(project.data)
        drawn = chain(Project(data=project.data), "lookup", "sage", "relu", "sage", linear())
        network = build_network(drawn, dataset)
        batching = batching_for(network.signature, dataset.fields)
        batches = [batching.inputs(rows).values() for rows in (np.arange(120), np.array([7]))]
        answers[neighbours], alone = (network.module(*map(torch.tensor, e)) for e in batches)
        torch.testing.assert_close(alone[0], answers[neighbours][7])
    torch.testing.assert_close(answers[40], answers["all"])
    assert len(batching.inputs(np.array([7]))["input1"]) <= 1 + 3 + 9


def test_a_template_for_whole_graphs_trains_on_sampled_neighbours(fit, predicted, tmp_path):
    folder = write_built_in(load_template("graphsage").data.origin, tmp_path)
    options = "--template", "graphsage", "--target", "topic", "--set", "graph.neighbours=4"
    assert fit(folder, *options, epochs=60)["test"]["accuracy"] > 0.7
    assert len(predicted(folder)) == 400


def test_two_tables_of_numbers_are_asked_about(tmp_path):
    write_csv(tmp_path / "people.csv", [["person", "side"], *enumerate(SIDES.values())])
    write_csv(tmp_path / "calls.csv", [["caller", "callee"], *PAIRS])
    (question,) = load_dataset(settings := data_at(tmp_path)).questions
    dataset = load_dataset(answered(settings, question, "Yes"))
    assert question.blocks and not dataset.questions
    assert [(a, b) for a, b in dataset.fields["nodes.edges"].T.tolist() if a < b] == PAIRS


def test_many_graphs_may_number_their_nodes_anew_and_list_them_in_any_order(tmp_path):
    def saved(folder, name, order):
        folder.mkdir()
        sizes = {f"g{number}": 3 + number % 4 for number in range(30)}
        nodes = [(g, name(g, n), n % 3 / 2) for g, size in sizes.items() for n in range(size)]
        edges = [(g, name(g, 0), name(g, n)) for g, size in sizes.items() for n in range(1, size)]
        write_csv(folder / "graphs.csv", [["id", "label"], *((g, n % 2) for g, n in sizes.items())])
        write_csv(folder / "nodes.csv", [["graph", "id", "charge"], *order(nodes)])
        write_csv(folder / "edges.csv", [["graph", "source", "target"], *edges])
        return data_at(folder)

    expected = load_dataset(saved(tmp_path / "plain", lambda g, n: f"{g}-{n}", list))
    settings = saved(tmp_path / "anew", lambda g, n: n, partial(sorted, key=lambda row: row[1]))
    found = load_dataset(settings)
    np.testing.assert_equal(found.fields, expected.fields)
    again = load_dataset(settings.replace(copies="apart"), found.encoding)
    np.testing.assert_equal(again.fields, expected.fields)
