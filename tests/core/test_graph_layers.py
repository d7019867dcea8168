"""The graph layers, held to torch_geometric in values and gradients."""

import pytest
import torch
import torch_geometric.nn as gnn

from layerloom.analysis.analyse import analyse
from layerloom.exchange.exporting import export
from layerloom.exchange.formats import Format
from layerloom.project.schema import DataField
from layerloom.training.network import build_network
from tests.core.test_export import assert_agrees, run_onnx, run_pt2
from tests.helpers import add, linear, sketch

pytestmark = pytest.mark.usefixtures("onnx_operators_read_once")

# Directed, with a loop, a repeated edge and a lone node; the graphs have 4, 2 and 1 nodes.
EDGES = torch.tensor([[0, 0, 0, 1, 2, 2, 3, 4], [1, 1, 2, 2, 2, 3, 0, 5]])
INDEX = torch.tensor([0, 0, 0, 0, 1, 1, 2])


def inputs_of(edge_width):
    project = sketch((1,))
    schema = project.data_schema
    for name, width, layout in ("x", 3, "nodes"), ("e", edge_width, "edges"):
        schema = schema.with_field(
            DataField(name=name, role="input", shape=(width,), layout=layout)
        )
    project, nodes = add(project.replace(data_schema=schema), ("input", {"scaling": "none"}))
    project, edges = add(project, ("input", {"field": "e", "scaling": "none"}))
    return project, nodes, edges


def finished(project, last):
    is_pooled = not analyse(project).steps[last].plan.output.per_node
    for layer in *([] if is_pooled else ["graph_pool"]), linear(), "output":
        project, last = add(project, layer, last)
    return build_network(project)


def mlp():
    return gnn.MLP([3, 4, 4], norm=None)


@pytest.mark.parametrize(
    ("key", "settings", "edge_width", "make"),
    [
        ("gcn", {}, 0, lambda: gnn.GCNConv(3, 4)),
        ("gcn", {}, 1, lambda: gnn.GCNConv(3, 4)),
        ("sage", {}, 0, lambda: gnn.SAGEConv(3, 4)),
        ("gat", {"heads": 2}, 0, lambda: gnn.GATConv(3, 4, heads=2)),
        ("gin", {}, 0, lambda: gnn.GINConv(mlp())),
        ("gine", {}, 2, lambda: gnn.GINEConv(mlp(), edge_dim=2)),
        ("rgcn", {"bases": 2}, 3, lambda: gnn.RGCNConv(3, 4, 3, num_bases=2)),
    ],
)
def test_a_convolution_agrees_with_torch_geometric(key, settings, edge_width, make):
    project, nodes, edges = inputs_of(edge_width or 1)
    sources = [nodes, edges] if edge_width else [nodes]
    project, last = add(project, (key, settings | {"units": 4}), *sources)
    ours, theirs = finished(project, last).module.get_submodule(last), make()
    for weight in ours.parameters():
        torch.nn.init.normal_(weight)
    assert not theirs.load_state_dict(ours.state_dict(), strict=False).unexpected_keys
    x, types = torch.randn(7, 3, requires_grad=True), torch.tensor([0, 0, 1, 1, 2, 0, 1, 2])
    given = torch.eye(3)[types] if key == "rgcn" else torch.rand(8, edge_width) + 0.1
    own, their = (
        ([given], [types if key == "rgcn" else given.squeeze(1)]) if edge_width else ([], [])
    )
    assert_same(ours(x, EDGES, *own), theirs(x, EDGES, *their), x, ours, theirs)


def assert_same(found, expected, x, ours, theirs):
    direction = torch.randn_like(expected)
    sides = (
        [result, *torch.autograd.grad(result, [x, *module.parameters()], direction)]
        for result, module in ((found, ours), (expected, theirs))
    )
    torch.testing.assert_close(*sides, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("summary", ["sum", "mean", "max"])
def test_pools_and_messages_agree_with_torch_geometric(summary):
    project, nodes, _ = inputs_of(1)
    project, messages = add(project, "gather", nodes)
    project, received = add(project, ("aggregate", {"summary": summary}), messages, nodes)
    project, pooled = add(project, ("graph_pool", {"summary": summary}), nodes)
    project, other = add(project, "graph_pool", received)
    network, none = finished(*add(project, "add", pooled, other)), torch.nn.Identity()
    x = torch.randn(7, 3, requires_grad=True)
    found = network.tap([x, EDGES, INDEX])
    assert_same(found[received], gnn.SimpleConv(summary)(x, EDGES), x, none, none)
    pool = getattr(gnn, f"global_{summary.replace('sum', 'add')}_pool")
    assert_same(found[pooled], pool(x, INDEX), x, none, none)


def test_attention_pooling_agrees_with_torch_geometric():
    project, nodes, _ = inputs_of(1)
    project, last = add(project, "attention_pool", nodes)
    ours = finished(project, last).module.get_submodule(last)
    theirs = gnn.AttentionalAggregation(torch.nn.Linear(3, 1, bias=False))
    theirs.load_state_dict(ours.state_dict())
    x = torch.randn(7, 3, requires_grad=True)
    assert_same(ours(x, INDEX), theirs(x, INDEX), x, ours, theirs)


def test_nodes_and_edges_are_not_mixed_up():
    project, nodes, edges = inputs_of(3)
    for layer, sources, message in [
        ("add", (nodes, edges), "not over the same items"),
        ("gcn", (edges,), "needs the nodes of a graph but gets edges×3"),
        ("gcn", (nodes, edges), "needs one weight for each edge"),
        ("gine", (nodes, nodes), "needs values for each edge of a graph but gets nodes×3"),
        ("output", (edges,), "Aggregate brings them to the nodes"),
    ]:
        problems = analyse(add(project, layer, *sources)[0]).problems
        assert any(message in each.message for each in problems), layer


@pytest.mark.parametrize(("format", "run"), [(Format.ONNX, run_onnx), (Format.PT2, run_pt2)])
def test_layers_with_edge_features_are_exported_for_any_graph(tmp_path, format, run):
    project, last, edges = inputs_of(1)
    project, weights = add(project, "sigmoid", edges)
    for layer in "gcn", "gine", "rgcn":
        project, last = add(project, layer, last, weights)
    project, last = add(project, "degree_scale", last)
    project, messages = add(project, "gather", last)
    project, last = add(project, ("aggregate", {"loops": True}), messages, last)
    network = finished(*add(project, "attention_pool", last))
    export(network, format, path := tmp_path / f"m{format.suffix}")
    assert_agrees(network, run, path, torch.randn(7, 3), torch.rand(8, 1), EDGES, INDEX)
    assert_agrees(network, run, path, torch.randn(1, 3), torch.rand(0, 1), EDGES[:, :0], INDEX[:1])
