"""Costs and curves against torch, warnings about designs, and fixes."""

from random import Random

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from layerloom.analysis import costs, grouping
from layerloom.analysis.analyse import analyse
from layerloom.layers import LAYERS
from layerloom.project import edits
from layerloom.project.graph import Block, Wire
from layerloom.project.inside import within
from layerloom.runtime.base.errors import UserError
from layerloom.training.network import build_network
from layerloom.workflows.templates import load_template
from tests.core.random_graphs import INNER_LAYERS, random_network, random_settings
from tests.core.test_blocks import block, line, using
from tests.helpers import add, chain, conv, linear, sketch

COPIES = ("output", {"target": "x"})


def skip(*branch):
    project, first = add(sketch((4, 8, 8)), "input")
    last = first
    for layer in branch:
        project, last = add(project, layer, last)
    project, last = add(project, "add", last, first)
    for layer in ("global_pool", linear(), "output"):
        project, last = add(project, layer, last)
    return project


@pytest.mark.parametrize(
    "layers",
    [
        [conv(2, 5), "average_pool", conv(2, 3, dilation=2)],
        [conv(2, 3, stride=2), "tanh", conv(2, 4), ("average_pool", {"size": 3, "stride": 1})],
        [("block:Stage", {"repeat": 2}), conv(1)],
    ],
)
def test_the_receptive_field_is_the_patch_that_a_gradient_reaches(layers):
    project = sketch((1, 64, 64)).replace(
        blocks={"Stage": block(conv(2), "average_pool")},
        graph=line("input", *layers, "flatten", linear(), "output"),
    )
    network, last = build_network(project), f"n{len(layers)}"
    image = torch.rand(1, 1, 64, 64, requires_grad=True)
    maps = network.tap([image])[last]
    maps[0, 0, maps.shape[2] // 2, maps.shape[3] // 2].backward()
    rows = image.grad[0, 0].nonzero()[:, 0]
    side = int(rows.max() - rows.min() + 1)
    assert str(costs.receptive_fields(network.analysis)[last]) == f"{side}×{side}"


@pytest.mark.parametrize("name", ["lenet5", "resnet18"])
def test_flops_and_memory_agree_with_what_torch_counts_and_keeps(name):
    project = load_template(name)
    network, kept = build_network(project), {}
    memory = costs.training_memory(project, network.analysis)
    weights = {each.data_ptr() for each in network.module.parameters()}

    def keep(tensor):
        if tensor.data_ptr() not in weights:
            kept[tensor.data_ptr()] = tensor
        return tensor

    images = torch.rand(2, *project.data_schema.fields[0].shape)
    hooks = torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor)
    with FlopCounterMode(display=False) as counter, hooks:
        network.module(images)
    assert sum(map(costs.flops, network.analysis.network)) == counter.get_total_flops() / 2
    assert memory.weights == sum(each.nbytes for each in network.module.parameters())
    measured = sum(each.nbytes for each in kept.values()) / 2 * memory.batch
    assert measured <= memory.activations <= 2 * measured


@pytest.mark.parametrize(
    "key", [k for k in INNER_LAYERS if LAYERS[k].checked({}).curve(0) is not None]
)
def test_the_plotted_curve_is_what_the_layer_computes(key):
    network = build_network(chain(sketch((9,)), key, linear()))
    xs = torch.linspace(-4, 4, 9)
    step = network.analysis.network[1]
    plotted = torch.tensor([float(step.layer.curve(float(x))) for x in xs])
    torch.testing.assert_close(plotted, network.tap([xs[None]])[step.node.id][0])


@pytest.mark.parametrize(
    ("project", "severity", "words", "label"),
    [
        (chain(sketch((1, 8, 8)), linear()), "error", "64 values", "Insert Flatten"),
        (chain(sketch((5,)), linear(7)), "error", "needs 3", "Let linear1 give 3"),
        (skip(conv(8)), "error", "8 and 4 channels", "Insert Convolution"),
        (skip(conv(4, stride=2)), "error", "4×4×4", "Insert Resize"),
        (chain(sketch((1, 1, 1)), "max_pool", "flatten", linear()), "error", "1, less", "Remove"),
        (edits.remove(chain(sketch((5,)), linear(3)), ["output1"]), "error", "no Output", "Add"),
        (chain(sketch((5,)), linear(7), "dropout", linear()), "warning", "no activation", "ReLU"),
        (chain(sketch((5,)), linear(), "relu"), "warning", "limits them", "Remove relu1"),
        (chain(sketch((5,), (1,)), linear(), "relu"), "warning", "no gradient", "Remove relu1"),
        (add(load_template("xor"), "relu", "tanh1")[0], "warning", "no Output", "the branch"),
        (chain(sketch((5,)), linear(9), "relu", linear(), COPIES), "warning", "copy", "noise"),
        (using("block:B", "relu", B=block(linear(3), linear(3))), "warning", "inside", "ReLU"),
        (using("block:B", B=block("reshape")), "error", "inside", None),
    ],
)
def test_only_the_cause_is_marked_and_its_fix_leaves_no_problem(project, severity, words, label):
    (problem,) = analyse(project).problems
    assert problem.severity == severity and words in problem.message
    if label:
        assert label in problem.fix.label
        assert analyse(problem.fix.apply(project)).problems == ()
    else:
        assert (problem.path, problem.fix) == ("n1/n1", None)


@pytest.mark.parametrize("cure", [linear(2), "gaussian_noise", "l1_penalty"])
def test_an_autoencoder_that_is_narrow_noisy_or_penalised_gets_no_warning(cure):
    project = chain(sketch((5,)), linear(9), "tanh", cure, "tanh", linear(), COPIES)
    assert analyse(project).problems == ()


def test_a_skip_in_a_block_is_matched_on_the_skip_and_for_every_use():
    inside = line("block_input", linear("$units"), "add", "block_output")
    inside = inside.replace(wires=(Wire(source="n0", target="n2"), *inside.wires))
    uses = [("block:Skip", {"units": units}) for units in (6, 9)]
    project = using(*uses, "tanh", Skip=Block(settings={"units": 4}, graph=inside))
    (problem,) = analyse(project).problems
    assert problem.fix.label == "Insert Linear after n0"
    assert analyse(problem.fix.apply(project)).problems == ()


def broken(random, project):
    """One random change of a setting, a layer, a wire or a bypass."""
    node = random.choice([each for each in project.graph.nodes if each.type in INNER_LAYERS])
    key = random.choice([node.type, random.choice(INNER_LAYERS)])
    retyped = {node.id: {"type": key, "settings": random_settings(random, key)}}
    return random.choice(
        [
            edits.change_nodes(project, retyped),
            edits.change_nodes(project, {node.id: {"bypassed": True}}),
            edits.remove(project, wires=[random.choice(project.graph.wires)]),
        ]
    )


@pytest.mark.parametrize("seed", range(6))
def test_every_fix_offered_for_a_broken_network_removes_its_problem_even_in_a_block(seed):
    random, tried = Random(seed), 0
    for _ in range(6):
        sound = random_network(random)
        ids = list(analyse(sound).steps)
        try:
            grouped = grouping.group(sound, analyse(sound), set(ids[2:-1]))[0]
        except UserError:
            grouped = None
        for _ in range(12):
            project = broken(random, broken(random, sound))
            if grouped and random.random() < 0.5:
                project = within("Block 1", lambda inside: broken(random, inside), grouped)
            for problem in (each for each in analyse(project).problems if each.fix):
                after = analyse(problem.fix.apply(project)).problems
                assert problem.message not in [each.message for each in after]
                tried += 1
    assert tried > 10
