"""Edits that must leave the computation as it was, held to torch; and search, layout, variants."""

from itertools import combinations
from random import Random

import pytest
import torch

from layerloom.analysis import grouping, suggestions
from layerloom.analysis.analyse import analyse
from layerloom.analysis.memo import Memo
from layerloom.layers import LAYERS, block_edits
from layerloom.layers.search import search
from layerloom.layers.starter_blocks import STARTER_BLOCKS
from layerloom.project import edits, fragments, layout, lessons
from layerloom.project.graph import Wire
from layerloom.project.schema import DataField
from layerloom.project.variants import Searched
from layerloom.runtime.base.errors import UserError
from layerloom.storage.copied_nodes import read_fragment
from layerloom.training.network import build_network
from layerloom.workflows.fitting import with_data
from layerloom.workflows.templates import TEMPLATES, load_template
from tests.core.drawing import drawn
from tests.core.random_graphs import INNER_LAYERS, random_network, random_settings
from tests.core.test_blocks import IMAGENET, block, using
from tests.helpers import add, chain, conv, linear, sketch

GRID = DataField(name="x", role="input", shape=(2, 6, 6))


def computed(project):
    """Its answer with weights that depend only on their size, so that order cannot matter."""
    module = build_network(project).module.eval()
    for weights in module.parameters():
        torch.manual_seed(weights.numel())
        torch.nn.init.normal_(weights, std=0.3)
    torch.manual_seed(0)
    answer = module(torch.randn(2, *project.data_schema.fields[0].shape))
    return answer[0] if isinstance(answer, tuple) else answer


@pytest.mark.parametrize("seed", range(8))
def test_grouping_and_ungrouping_compute_the_same_or_are_refused(seed):
    random = Random(seed)
    project = random_network(random, field=GRID)
    expected, ids, made = computed(project), list(analyse(project).steps), 0
    for start, end in random.sample(list(combinations(range(len(ids)), 2)), 20):
        try:
            grouped, use = grouping.group(project, analyse(project), set(ids[start:end]))
        except UserError:
            continue
        apart, nodes = grouping.ungroup(grouped, grouped.graph.by_id()[use])
        assert set(nodes) == set(ids[start:end])
        assert set(apart.graph.wires) == set(project.graph.wires)
        if (made := made + 1) <= 3:
            for each in (grouped, apart):
                torch.testing.assert_close(computed(each), expected)
    assert made


def test_ungrouping_unrolls_repeats_with_their_settings_and_covers_no_node():
    project = using(("block:Dense", {"units": 5, "repeat": 3}))
    project = project.replace(graph=layout.tidy(project.graph))
    dense = project.blocks["Dense"]
    project = block_edits.with_block(
        project, "Dense", dense.replace(graph=layout.tidy(dense.graph))
    )
    apart, made = grouping.ungroup(project, project.graph.by_id()["n1"])
    assert len(made) == 9
    assert len({(node.x, node.y) for node in apart.graph.nodes}) == len(apart.graph.nodes)
    torch.testing.assert_close(computed(apart), computed(project))


@pytest.mark.parametrize(
    ("ids", "reason"),
    [
        ({"input1", "linear1"}, "input1 can only stand outside"),
        ({"linear1", "linear2"}, "leaves these nodes and comes back"),
        ({"softmax1"}, "part of the loss"),
    ],
)
def test_what_cannot_be_a_block_is_refused_with_the_reason(ids, reason):
    project = chain(sketch((4,)), linear(4), "relu", linear(), "softmax")
    with pytest.raises(UserError, match=reason):
        grouping.group(project, analyse(project), ids)


def test_bypassed_nodes_are_as_if_they_were_not_drawn():
    project = chain(sketch((4,)), linear(6), "tanh", "batch_norm", "relu", linear())
    bypassed = edits.change_nodes(project, {i: {"bypassed": True} for i in ("tanh1", "norm1")})
    plain = chain(sketch((4,)), linear(6), "relu", linear())
    assert build_network(bypassed).source.text == build_network(plain).source.text


def test_a_pasted_block_never_replaces_a_different_one_of_its_name():
    source, target = using("block:Dense"), using("block:Dense", Dense=block("relu"))
    fragment = read_fragment(fragments.copied(source, ["n1"]).model_dump_json())
    for _ in range(2):
        target, ids = fragments.pasted(target, fragment, 0, 0)
    assert target.blocks == {"Dense": block("relu"), "Dense 2": source.blocks["Dense"]}
    assert target.graph.by_id()[ids["n1"]].type == "block:Dense 2"


def test_renaming_a_block_or_its_setting_changes_no_result():
    project = load_template("vgg16")
    name, before = next(iter(project.blocks)), analyse(project).parameters
    project = block_edits.rename_exposed(project, name, "channels", "wide")
    project = block_edits.rename_block(project, name, "Other")
    assert analyse(project).parameters == before
    assert analyse(with_data(project, project.data, IMAGENET)).parameters == 138_357_544


@pytest.mark.parametrize("seed", range(5))
def test_analysis_with_a_memo_equals_analysis_without(seed):
    random, memo = Random(seed), Memo()
    project = random_network(random)
    for _ in range(25):
        node = random.choice([n for n in project.graph.nodes if n.type in INNER_LAYERS])
        changed = edits.set_settings(project, node.id, random_settings(random, node.type))
        changed = edits.rename(changed, node.id, f"name{random.randrange(99)}")
        quick, fresh = analyse(changed, memo), analyse(changed)
        assert (repr(quick.steps), quick.problems) == (repr(fresh.steps), fresh.problems)
        project = project if analyse(changed).errors else changed


@pytest.mark.parametrize(
    ("text", "key", "settings"),
    [
        ("dense", "linear", {}),
        ("fc 128", "linear", {"units": 128}),
        ("linear auto", "linear", {"units": "auto"}),
        ("Conv2d 32 3", "conv", {"channels": 32, "kernel": 3}),
        ("conv 8 stride = 2 same", "conv", {"channels": 8, "stride": 2, "padding": "same"}),
        ("max pool 3 2", "max_pool", {"size": 3, "stride": 2}),
        ("global max", "global_pool", {"summary": "max"}),
        ("drop .5", "dropout", {"rate": 0.5}),
        ("bn", "batch_norm", {}),
        ("lstm 64 bi", "lstm", {"units": 64, "bidirectional": True}),
        ("reshape 16x7x7", "reshape", {"shape": (16, 7, 7)}),
        ("in", "input", {}),
    ],
)
def test_a_search_finds_the_layer_and_reads_its_settings(text, key, settings):
    best = search(text, LAYERS.values())[0]
    assert (best.layer.key, best.settings, best.complaint) == (key, settings, "")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("conv 0", "from 1 to"),
        ("relu 3", "0 numbers"),
        ("fc z=1", "no setting"),
        ("fc 1e999", "inf"),
    ],
)
def test_a_search_says_why_settings_do_not_suit(text, words):
    assert words in search(text, LAYERS.values())[0].complaint


def test_every_layer_is_found_by_its_own_title():
    for layer in LAYERS.values():
        assert search(layer.title, LAYERS.values())[0].layer is layer


@pytest.mark.parametrize("shape", [(5,), (3, 8, 8)])
def test_the_layers_offered_for_a_wire_are_those_that_then_check(shape):
    project, first = add(sketch(shape), "input")
    single = [
        LAYERS[key] for key in INNER_LAYERS if sum(p.wires_needed for p in LAYERS[key].inputs) == 1
    ]
    offered = suggestions.fitting_after(project, analyse(project).steps[first], "out", single)
    for layer in single:
        grown, node_id = add(project, layer.key, first)
        problems = [p.message for p in analyse(grown).errors if p.node == node_id]
        assert (layer in offered) == all("from the target" in each for each in problems), layer.key


def test_a_swap_keeps_the_width_and_a_name_that_the_user_gave():
    project = edits.rename(chain(sketch((1, 8, 8)), conv(7), "flatten", linear()), "conv1", "mine")
    node = suggestions.swap(project, project.graph.nodes[1], LAYERS["linear"], {}).graph.nodes[1]
    assert (node.type, node.name, node.settings) == ("linear", "mine", {"units": 7})


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_tidy_layout_covers_no_node_and_runs_from_left_to_right_in_each_row(name):
    project = load_template(name)
    for graph in (project.graph, *(each.graph for each in project.blocks.values())):
        nodes = layout.tidy(graph).by_id()
        assert len({(node.x, node.y) for node in nodes.values()}) == len(nodes)
        ends = [(nodes[wire.source], nodes[wire.target]) for wire in graph.wires]
        assert all(a.x < b.x or a.y < b.y for a, b in ends)


def test_a_graph_with_loops_can_be_tidied():
    project = load_template("xor")
    for source, target in (("linear2", "linear1"), ("tanh1", "linear1"), ("tanh1", "tanh1")):
        project = edits.connect(project, Wire(source=source, target=target), merges=True)
    assert len({(node.x, node.y) for node in layout.tidy(project.graph).nodes}) == 6


@pytest.mark.parametrize("name", [each for each in TEMPLATES if load_template(each).variants])
def test_using_one_variant_leaves_what_every_variant_trains(name):
    project = load_template(name)
    trained = [edits.as_variant(project, each.name) for each in project.variants]
    for index in reversed(range(len(trained))):
        project = lessons.adopt_variant(project, index)
        assert (project.graph, project.recipe) == (trained[index].graph, trained[index].recipe)
        assert [edits.as_variant(project, each.name) for each in project.variants] == trained


def test_what_a_sweep_varies_follows_a_new_name():
    project = sketch((6, 3)).replace(
        blocks=STARTER_BLOCKS,
        graph=drawn(loop=("block:Loop", {})),
        search=(
            Searched(node="loop", setting="units", values="8, 16"),
            Searched(block="Loop", node="linear", setting="bias", values="true, false"),
        ),
    )
    project = block_edits.rename_exposed(project, "Loop", "units", "size")
    project = block_edits.rename_block(project, "Loop", "Cell")
    assert [(each.block, each.setting) for each in project.search] == [
        ("", "size"),
        ("Cell", "bias"),
    ]
