import pytest
import torch

from layerloom.analysis.analyse import analyse
from layerloom.data.loading import load_dataset
from layerloom.project import edits
from layerloom.project.graph import Block, Graph, Node, Wire
from layerloom.project.schema import DataField, Schema
from layerloom.training.frozen_layers import cut_at_front
from layerloom.training.network import build_network
from layerloom.workflows.fitting import with_data
from layerloom.workflows.templates import load_template
from tests.helpers import data_at, linear, sketch

IMAGENET = Schema(
    fields=(
        DataField(name="image", role="input", shape=(3, 224, 224)),
        DataField(name="label", role="target", classes=tuple(map(str, range(1000)))),
    )
)


def line(*layers):
    pairs = [each if isinstance(each, tuple) else (each, {}) for each in layers]
    nodes = [Node(id=f"n{i}", type=t, name=f"n{i}", settings=s) for i, (t, s) in enumerate(pairs)]
    wires = [Wire(source=f"n{i}", target=f"n{i + 1}") for i in range(len(nodes) - 1)]
    return Graph(nodes=tuple(nodes), wires=tuple(wires))


def block(*layers, **settings):
    return Block(settings=settings, graph=line("block_input", *layers, "block_output"))


def using(*layers, **blocks):
    blocks = {"Dense": block(linear("$units"), "batch_norm", "tanh", units=4), **blocks}
    return sketch((4,)).replace(blocks=blocks, graph=line("input", *layers, linear(), "output"))


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("alexnet", 61_100_840),
        ("vgg16", 138_357_544),
        ("resnet18", 11_689_512),
        ("googlenet", 13_004_888),
    ],
)
def test_large_images_give_the_published_sizes_and_small_ones_shrink_again(name, parameters):
    small = load_template(name)
    large = with_data(small, small.data, IMAGENET)
    assert analyse(large).parameters == parameters
    with torch.device("meta"):
        module = build_network(large).module
        assert sum(each.numel() for each in module.parameters()) == parameters
        scores = module.predict(torch.zeros(2, 3, 224, 224))
    assert (scores[0] if isinstance(scores, tuple) else scores).shape == (2, 1000)
    assert (
        analyse(with_data(large, small.data, small.data_schema)).parameters
        == analyse(small).parameters
    )


def test_nested_repeated_blocks_compute_what_the_same_layers_in_a_row_do():
    pair = block(("block:Dense", {"units": "$width", "repeat": 2}), "relu", width=5)
    nested = build_network(
        using(("block:Pair", {"width": 6, "repeat": 3}), "block:Dense", Pair=pair)
    )
    six = [linear(6), "batch_norm", "tanh"]
    flat = build_network(using(*(six * 2 + ["relu"]) * 3, linear(4), "batch_norm", "tanh"))
    x = torch.randn(8, 4)
    assert torch.equal(nested.module(x), flat.module(x))
    assert nested.analysis.parameters == flat.analysis.parameters
    assert nested.source.text.count("class Dense") == 1
    assert "def __init__(self, width_in: int, units: int)" in nested.source.text
    assert "for _ in range(2)" in nested.source.text


def test_shared_weights_are_one_module_and_must_fit():
    project = using("block:Dense", ("block:Dense", {"shares": "n1"}))
    network = build_network(project)
    x, model = torch.randn(8, 4), network.module
    assert torch.equal(model(x), model.n3(model.n1(model.n1(x))))
    assert network.analysis.parameters == sum(each.numel() for each in model.parameters()) == 43
    (problem,) = analyse(edits.set_settings(project, "n2", {"units": 9})).problems
    assert problem.message == "n2 cannot share the weights of n1: their settings or inputs differ."


def test_a_frozen_block_keeps_its_weights_and_statistics():
    model = build_network(using(("block:Dense", {"frozen": True}), "block:Dense")).module
    model(torch.randn(8, 4) + 3)
    assert not any(each.requires_grad for each in model.n1.parameters())
    assert all(each.requires_grad for each in model.n2.parameters())
    assert not model.n1.n2.running_mean.any() and model.n2.n2.running_mean.any()


@pytest.mark.parametrize(
    ("inside", "words"),
    [
        (["conv"], "n1 has a problem inside: n1 works on images"),
        (["block:Odd"], "makes a block contain itself: Odd → Odd"),
        ([linear("$nothing")], "not '$nothing'"),
    ],
)
def test_a_problem_inside_a_block_is_shown_on_its_use(inside, words):
    (problem,) = analyse(using("block:Odd", Odd=block(*inside))).problems
    assert problem.node == "n1"
    assert words in problem.message


@pytest.mark.parametrize("is_frozen", [False, True])
def test_a_use_that_shares_weights_learns_as_their_owner_does(plants_csv, is_frozen):
    uses = ("block:Dense", {"frozen": is_frozen}), ("block:Dense", {"frozen": True, "shares": "n2"})
    front = ("linear", {"units": 4, "frozen": True})
    project = using(front, *uses, "add", Dense=block(linear(4), "tanh"))
    wires = [each for each in project.graph.wires if each.target not in ("n3", "n4")]
    wires += [Wire(source=a, target=b) for a, b in [("n1", "n3"), ("n2", "n4"), ("n3", "n4")]]
    project = project.replace(graph=project.graph.replace(wires=tuple(wires)))
    dataset = load_dataset(settings := data_at(plants_csv))
    network = build_network(project := with_data(project, settings, dataset.schema), dataset)
    run_once = [step.node.id for step in cut_at_front(network, dataset).front]
    assert ("n3" in run_once) == is_frozen
    told = [each for each in network.analysis.problems if "which are not frozen" in each.message]
    assert len(told) == (not is_frozen)
    assert not any(analyse(each.fix.apply(project)).problems for each in told)
