"""The traced step is held to the plain one."""

from random import Random

import numpy as np
import pytest
import torch

from layerloom.analysis.analyse import analyse
from layerloom.exchange.description import example_inputs
from layerloom.project import edits
from layerloom.project.recipe import Recipe
from layerloom.runs.folder import RunPlan
from layerloom.runtime.model.calling import has_bfloat16, use_channels_last
from layerloom.training.fast.fused import make_optimiser
from layerloom.training.fast.traced import Traced, TracedForAnySize
from layerloom.training.network import build_network
from layerloom.training.steps import make_step
from layerloom.workflows.sessions import open_session
from layerloom.workflows.starting import new_project
from tests.core.random_graphs import random_network
from tests.helpers import chain, conv, linear, named, sketch

OPTIMISERS = ["sgd", "adamw", "rmsprop", "adagrad", "adam"]


def stepped(project, kind, recipe, batches, products="torch"):
    """The losses, and then the weights, buffers and optimiser's state."""
    network = build_network(project)
    use_channels_last(network.module)
    optimiser = make_optimiser(network.module.parameters(), dict(recipe))
    precision = "mixed" if recipe.precision == "mixed" else "float32"
    plan = RunPlan(device="cpu", threads=1, step=kind, precision=precision, products=products)
    step = make_step(network, optimiser, plan)
    losses = []
    for index, batch in enumerate(batches):
        optimiser.rate.fill_(0.01 / (1 + index))
        losses.append(step(named(network, *batch)))
    assert not network.obstacle
    return [*losses, *network.module.state_dict().values(), *optimiser.state]


def batches_for(project):
    network = build_network(project)
    return [
        [torch.from_numpy(example_inputs(network, 8 + n)[0])[:size], (torch.arange(size) + n) % 3]
        for n, size in enumerate([8, 8, 5] * 2)
    ]


@pytest.mark.parametrize("seed", range(50))
def test_random_networks_take_the_same_steps(seed):
    random = Random(seed)
    while (project := random_network(random, size=10)).data_schema.graph_task:
        pass
    # Under SGD the weights show the gradients; the others would magnify a rounding error.
    is_rewritten = {"gru", "max_pool"} & {node.type for node in project.graph.nodes}
    name = "sgd" if is_rewritten else OPTIMISERS[seed % 5]
    recipe = Recipe(optimiser=name, clip_gradients=seed % 2, l1_penalty=0.01 * (seed % 3))
    plain, traced = (stepped(project, k, recipe, batches_for(project)) for k in ("plain", "traced"))
    tolerance = 1e-4 * bool(is_rewritten)
    torch.testing.assert_close(traced, plain, atol=tolerance, rtol=tolerance)


@pytest.mark.skipif(not has_bfloat16(torch.device("cpu")), reason="this CPU has no bfloat16")
@pytest.mark.parametrize("seed", range(15))
def test_mixed_precision_stays_near_float32_and_is_traced_alike(seed):
    random = Random(seed)
    while (project := random_network(random, size=10)).data_schema.graph_task:
        pass
    # Clipped, or a network that scales by a million would diverge in any precision.
    batches = batches_for(project)
    mixed = Recipe(optimiser="sgd", precision="mixed", clip_gradients=1)
    plain, traced = (stepped(project, kind, mixed, batches) for kind in ("plain", "traced"))
    torch.testing.assert_close(traced, plain, atol=0.02, rtol=0.02)
    (exact, *_) = stepped(project, "plain", Recipe(optimiser="sgd"), batches[:1])
    # Some releases of torch draw other random numbers for a tensor in bfloat16.
    is_random = any(each.layer.is_random for each in analyse(project).network)
    assert 0 < abs(plain[0] - exact) < (0.5 if is_random else 0.05) * exact


@pytest.mark.parametrize(
    ("shape", "layers"),
    [
        ((2, 9, 9), [conv(5), "relu", "max_pool", conv(8, bias=False), "max_pool", "flatten"]),
        (
            (2, 9, 9),
            [conv(6, groups=2), "relu", ("max_pool", {"size": 3, "padding": 1}), "flatten"],
        ),
        ((3, 8, 11), [conv(4, kernel=4, padding=0, bias=False), "max_pool", "flatten"]),
        ((1, 9, 9), [conv(4, dilation=2), "max_pool", "flatten"]),
        ((1, 6, 4), [("gru", {"units": 5})]),
        ((1, 6, 4), [("gru", {"units": 3, "layers": 2, "bidirectional": True, "dropout": 0.3})]),
        ((1, 6, 4), [("gru", {"units": 3, "gives": "every step"}), "tanh", ("gru", {"units": 2})]),
    ],
)
def test_each_rewrite_gives_the_same_gradients(shape, layers):
    project, recipe = chain(sketch(shape), *layers, linear()), Recipe(optimiser="sgd")
    plain, traced = (stepped(project, k, recipe, batches_for(project)) for k in ("plain", "traced"))
    torch.testing.assert_close(traced, plain, atol=1e-5, rtol=1e-5)


def test_pooling_a_flat_ground_gives_the_same_gradients():
    project = chain(sketch((1, 12, 12)), conv(6, kernel=5), "relu", "max_pool", "flatten", linear())
    batches, recipe = batches_for(project), Recipe(optimiser="sgd")
    for images, _ in batches:
        images[..., 3:] = 0.5
    plain, traced = (stepped(project, kind, recipe, batches) for kind in ("plain", "traced"))
    torch.testing.assert_close(traced, plain, atol=1e-5, rtol=1e-5)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")
@pytest.mark.parametrize("kind", ["plain", "traced"])
@pytest.mark.parametrize(
    "layers",
    [
        [linear(9), "relu", linear(700), "flatten"],
        [("gru", {"units": 7, "bidirectional": True})],
        [("attention", {"heads": 2, "frozen": True}), ("attention", {"heads": 4}), "global_pool"],
    ],
)
def test_products_through_onednn_give_the_same_gradients(monkeypatch, kind, layers):
    from layerloom.training.fast import products

    used, original = [], products._linear
    monkeypatch.setattr(products, "_LEAST_WORK", 1)
    monkeypatch.setattr(products, "_linear", lambda *given: used.append(1) or original(*given))
    steps = "gru", {"units": 8, "gives": "every step"}
    project, recipe = chain(sketch((1, 6, 8)), steps, *layers, linear()), Recipe(optimiser="sgd")
    usual = stepped(project, "plain", recipe, batches_for(project))
    assert not used
    found = stepped(project, kind, recipe, batches_for(project), "onednn")
    assert used
    torch.testing.assert_close(found, usual, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("template", ["gcn", "gat", "graphsage"])
@pytest.mark.parametrize("drops", [False, True])
def test_sparse_node_features_give_the_same_gradients(tmp_path, template, drops):
    random = np.random.default_rng(0)
    x, edges = random.random((300, 400)) < 0.02, random.integers(300, size=(2, 900))
    np.savez(tmp_path / "g.npz", x=x, edge_index=edges, y=np.arange(300) % 3)
    project = new_project(template, tmp_path / "g.npz")
    project = project if drops else edits.dissolve(project, "dropout1")
    graph = [torch.from_numpy(x).float(), torch.from_numpy(edges)]
    batches = [[*graph, rows, rows % 3] for rows in torch.arange(300).view(3, 100)]
    plain, traced = (
        stepped(project, k, Recipe(optimiser="sgd"), batches) for k in ("plain", "traced")
    )
    torch.testing.assert_close(traced, plain, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[x > 0].sum(),
        lambda x: x * 2 if x.sum() > 0 else -x,
        lambda x: x[: int(x.argmax())].sum(),
    ],
)
def test_work_that_depends_on_the_values_is_not_replayed(function):
    network = build_network(chain(sketch((4,)), linear()))
    traced = Traced(lambda batch: (function(batch["x"]),), network)
    for x in torch.tensor([[1.0, 2, -1, 0], [-3, -2, 0.5, -1]]):
        assert torch.equal(traced({"x": x})[0], function(x))
    assert "depends on the values" in network.obstacle


@pytest.mark.parametrize("template", ["gin", "molecules"])
def test_graphs_of_any_size_take_the_same_steps(template):
    project, ends = new_project(template, None), []
    for kind in ("plain", "traced"):
        session = open_session(project, "cpu")
        network, rows = session.network, session.dataset.splits.train[:74]
        optimiser = make_optimiser(network.module.parameters(), dict(project.recipe))
        optimiser.rate.fill_(0.01)
        step, passes = make_step(network, optimiser, session.plan.replace(step=kind)), []
        network.module.register_forward_hook(lambda *_, passes=passes: passes.append(1))
        orders = (np.random.default_rng(epoch).permutation(rows) for epoch in range(5))
        losses = [step(b) for each in orders for b in session.batches.each(each, [16] * 4 + [10])]
        ends.append([*losses, *network.module.state_dict().values(), *optimiser.state])
    assert len(passes) == 6  # Three batches of each of the two sizes are recorded.
    torch.testing.assert_close(*ends, atol=0, rtol=0)


@pytest.mark.parametrize(
    ("function", "obstacle"),
    [
        (lambda x, n: x.new_zeros(len(x), 2) + torch.arange(len(x))[:, None] + x, ""),
        (lambda x, n: x.sum(0).repeat(n[-1].item() + 1), ""),
        (lambda x, n: x * 2 if n.sum() > 2 else -x, ""),
        (lambda x, n: x.new_ones(len(x) + len(n)), "several sizes"),
        (lambda x, n: sum(row for row in x), "depend on the sizes"),
        (lambda x, n: x[x > 0], "depends on the values"),
    ],
)
def test_a_replay_for_any_size_follows_the_sizes_and_what_python_read(function, obstacle):
    network, random = build_network(chain(sketch((4,)), linear())), Random(0)
    traced = TracedForAnySize(lambda batch: (function(**batch),), network)
    for rows in [5, 9, 7, *(random.randrange(12) for _ in range(40))]:
        x, n = torch.randn(rows, 2), torch.tensor([0, 1, 1 if rows > 4 else random.randrange(4)])
        if rows or not obstacle:
            assert torch.equal(traced({"x": x, "n": n})[0], function(x, n))
    assert obstacle in network.obstacle


def test_a_total_that_starts_from_zeros_starts_afresh_each_time():
    def total(batch):
        result = torch.zeros(2, 2)
        result[0].add_(batch["x"] + torch.tensor([1.0, 2.0]).mul_(2))
        return (result,)

    traced = Traced(total, build_network(chain(sketch((4,)), linear())))
    answers = [traced({"x": torch.full((2,), float(n))})[0] for n in range(3)]
    assert [each.tolist() for each in answers] == [[[2 + n, 4 + n], [0, 0]] for n in range(3)]
