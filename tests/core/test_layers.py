"""Every layer's shape rule, parameter count and source, held to real torch."""

from random import Random

import pytest
import torch
import torch.nn.functional as F

from layerloom.analysis.analyse import analyse
from layerloom.analysis.places import every_place
from layerloom.exchange.description import example_inputs
from layerloom.layers import LAYERS
from layerloom.layers.reference import layer_reference
from layerloom.layers.search import search
from layerloom.project.recipe import Recipe
from layerloom.project.schema import DataField
from layerloom.runtime.model.calling import loss_of, raw_outputs, use_channels_last
from layerloom.training.fast.fused import make_optimiser
from layerloom.training.network import build_network
from tests.core.random_graphs import INNER_LAYERS, add_random, finish, random_network, start
from tests.helpers import ROOT, add, chain, conv, linear, sketch


def assert_matches_torch(project):
    network = build_network(project)
    module, steps = network.module, network.analysis.steps
    use_channels_last(module)
    inputs = list(map(torch.from_numpy, example_inputs(network, 2)))
    places = {place.path: place for place in every_place(network.analysis)}
    for node_id, value in network.tap(inputs).items():
        given = places[node_id].step.plan.output
        assert value.shape == (6 if given.per_node else 2, *given.shape), node_id
    for node_id, name in network.source.attributes.items():
        count = sum(each.numel() for each in module.get_submodule(name).parameters())
        assert count == steps[node_id].plan.parameters, node_id
    assert sum(each.numel() for each in module.parameters()) == network.analysis.parameters
    loss = loss_of(module, raw_outputs(module, inputs), [torch.tensor([0, 1])])
    make_optimiser(module.parameters(), dict(Recipe())).minimise(loss)
    assert loss.isfinite()
    # forward shares variables and nests calls, while the tapped variant does neither.
    module.eval()
    last = network.analysis.network[-1].wires[0].source
    assert torch.equal(raw_outputs(module, inputs)[0], network.tap(inputs)[last])


@pytest.mark.parametrize("key", INNER_LAYERS)
def test_a_layer_that_checks_agrees_with_torch(key):
    random, checked = Random(key), 0
    for _ in range(600):
        project, node_id = add_random(random, start(random, key), key)
        analysis = analyse(project)
        if node_id in analysis.steps:
            assert_matches_torch(finish(project))
            checked += 1
        else:
            assert [problem.node for problem in analysis.problems if problem.node] == [node_id]
        if checked == 25:
            break
    assert checked >= 3


@pytest.mark.parametrize("seed", range(60))
def test_a_random_graph_that_checks_trains(seed):
    assert_matches_torch(random_network(Random(seed), size=12))


@pytest.mark.parametrize("seed", range(60))
def test_padding_never_affects_a_result(seed):
    text = DataField(name="x", role="input", shape=(9,), layout="steps", vocabulary=9, padded=True)
    model = build_network(random_network(Random(seed), size=10, field=text)).module.eval()
    texts = [torch.tensor(tokens) for tokens in ([3, 8, 2, 5], [7], [2, 2, 4, 6, 1, 3, 5])]
    together = model.predict(torch.stack([F.pad(each, (0, 9 - len(each))) for each in texts]))
    alone = torch.cat([model.predict(each[None]) for each in texts])
    torch.testing.assert_close(together, alone, atol=1e-5, rtol=0)


@pytest.mark.parametrize("key", ["rnn", "lstm", "gru"])
def test_a_masked_bidirectional_stack_matches_torchs_packed_one(key):
    text = DataField(name="x", role="input", shape=(5,), layout="steps", vocabulary=9, padded=True)
    project = sketch((1,))
    project = project.replace(data_schema=project.data_schema.with_field(text))
    layer = key, {"units": 3, "layers": 2, "bidirectional": True}
    network = build_network(chain(project, "embedding", layer, linear()))
    reference = getattr(torch.nn, key.upper())(32, 3, 2, batch_first=True, bidirectional=True)
    ours = network.module.get_submodule(f"{key}1").parameters()
    reference.load_state_dict(dict(zip(reference.state_dict(), ours, strict=True)))
    found = network.tap([torch.tensor([[1, 2, 3, 4, 5], [6, 7, 0, 0, 0]])])
    packed = torch.nn.utils.rnn.pack_padded_sequence(found["embedding1"], [5, 2], batch_first=True)
    state = reference(packed)[1]
    hidden = state[0] if key == "lstm" else state
    torch.testing.assert_close(found[f"{key}1"], torch.cat([hidden[-2], hidden[-1]], 1))


@pytest.mark.parametrize("key", ["attention", "transformer"])
def test_a_causal_layer_cannot_see_later_steps(key):
    network = build_network(chain(sketch((4, 6)), (key, {"causal": True}), "flatten", linear()))
    network.module.eval()
    first = torch.randn(1, 4, 6)
    second = torch.cat([first[..., :3], torch.randn(1, 4, 3)], 2)
    change = (network.tap([first])[f"{key}1"] - network.tap([second])[f"{key}1"]).abs().amax((0, 2))
    assert (change > 1e-6).tolist() == [False] * 3 + [True] * 3


def test_a_first_state_starts_the_recurrence():
    project, first = add(sketch((2, 5)), "input")
    project, state = add(add(project, "global_pool", first)[0], linear(3), "global_pool1")
    project, last = add(project, ("lstm", {"units": 3}), first, state)
    network = build_network(add(project, "output", last)[0])
    x = torch.randn(4, 2, 5)
    hidden = network.module.linear1(x.mean(2))[None]
    expected = network.module.lstm1(x.mT, (hidden, torch.zeros_like(hidden)))[0][:, -1]
    torch.testing.assert_close(network.module(x), expected)


@pytest.mark.parametrize("key", INNER_LAYERS)
def test_each_offered_fix_removes_its_problem(key):
    random = Random(key)
    for _ in range(40):
        project = start(random)
        project, _ = add_random(random, project, random.choice(["conv", "linear", "max_pool"]))
        project, node_id = add_random(random, project, key)
        for problem in analyse(project).problems:
            if problem.node == node_id and problem.fix:
                after = analyse(problem.fix.apply(project)).problems
                assert problem.message not in [each.message for each in after]


@pytest.mark.parametrize(("kernel", "stride"), [(3, 1), (4, 1), (3, 2), (4, 2), (2, 3)])
@pytest.mark.parametrize("size", [7, 8])
@pytest.mark.filterwarnings("ignore:Using padding=")
def test_same_padding_divides_the_size_by_the_stride(size, kernel, stride):
    project = chain(sketch((1, size, size)), conv(2, kernel, stride=stride), "flatten", linear())
    network = build_network(project)
    inputs = torch.randn(1, 1, size, size)
    found = network.tap([inputs])["conv1"]
    assert found.shape[-1] == -(-size // stride)
    weight, bias = network.module.conv1.parameters()
    if stride == 1:
        assert torch.allclose(found, F.conv2d(inputs, weight, bias, padding="same"), atol=1e-6)


def test_a_residual_branch_computes_what_is_drawn():
    project, first = add(sketch((4,)), ("input", {"scaling": "none"}))
    project, inner = add(project, linear(4), first)
    project, bent = add(project, "relu", inner)
    project, merged = add(project, "add", first, bent)
    project, joined = add(project, "concatenate", merged, inner)
    project, last = add(project, linear(), joined)
    model = build_network(add(project, "output", last)[0]).module
    x = torch.randn(5, 4)
    hidden = model.linear1(x)
    assert torch.equal(model(x), model.linear2(torch.cat([x + hidden.relu(), hidden], 1)))


@pytest.mark.parametrize(("classes", "activation"), [(3, "softmax"), (2, "sigmoid")])
def test_an_activation_drawn_before_the_output_is_applied_once(classes, activation):
    model = build_network(chain(sketch((4,), classes), linear(), activation)).module
    x, labels = torch.randn(6, 4), torch.tensor([0, 1] * 3)
    scores = model.linear1(x)
    expected = (
        scores.softmax(1)
        if classes == 3
        else torch.cat([1 - scores.sigmoid(), scores.sigmoid()], 1)
    )
    assert torch.allclose(model.predict(x), expected, atol=1e-6)
    assert torch.allclose(
        model.loss(model(x), labels), F.nll_loss(expected.log(), labels), atol=1e-6
    )


@pytest.mark.parametrize("layer", LAYERS.values())
def test_a_layer_explains_itself(layer):
    assert layer.explanation().endswith(".")
    assert layer.formula
    assert all(each.help for each in layer.described().values())
    assert layer.described().keys() == layer.model_fields.keys() - {"measured"}


def test_the_layer_reference_is_current():
    assert (ROOT / "docs" / "layers.md").read_text(encoding="utf-8") == layer_reference()


@pytest.mark.parametrize("classes", [0, 3])
def test_each_member_of_an_ensemble_learns_as_if_alone(classes):
    project = sketch((4,), classes or (2,))
    layers = ("ensemble", {"members": 5}), linear(6), "relu", linear(), "vote"
    model = build_network(chain(project, *layers)).module
    x, y = torch.randn(8, 4), torch.arange(8) % 3 if classes else torch.randn(8, 2)
    weights = [each.chunk(5) for each in model.parameters()]
    answers = [
        F.linear(F.linear(x, w1, b1).relu(), w2, b2)
        for w1, b1, w2, b2 in zip(*weights, strict=True)
    ]
    criterion = F.cross_entropy if classes else F.mse_loss
    losses = (
        loss_of(model, raw_outputs(model, [x]), [y]),
        sum(criterion(each, y) for each in answers) / 5,
    )
    ours, theirs = ([each, *torch.autograd.grad(each, model.parameters())] for each in losses)
    torch.testing.assert_close(ours, theirs)
    mean = sum(each.softmax(1) if classes else each for each in answers) / 5
    torch.testing.assert_close(model.eval().predict(x), mean)
    expected = F.nll_loss(mean.log(), y) if classes else F.mse_loss(mean, y)
    torch.testing.assert_close(loss_of(model, raw_outputs(model, [x]), [y]), expected)


def test_members_that_give_one_logit_for_two_classes_learn_as_if_alone():
    layers = ("ensemble", {"members": 5}), linear(1), "vote"
    network = build_network(chain(sketch((4,), 2), *layers))
    model, x, y = network.module, torch.randn(8, 4), torch.arange(8) % 2
    logits = F.linear(x, model.linear1.weight, model.linear1.bias)
    alone = F.binary_cross_entropy_with_logits(logits, y[:, None].float().expand(-1, 5))
    torch.testing.assert_close(loss_of(model, raw_outputs(model, [x]), [y]), alone)
    torch.testing.assert_close(model.eval().predict(x)[:, 1], logits.sigmoid().mean(1))


@pytest.mark.parametrize("query", ["link scores TransE", "link scores scoring=transe"])
def test_a_choice_with_capitals_can_be_typed(query):
    assert search(query, LAYERS.values())[0].settings == {"scoring": "TransE"}
