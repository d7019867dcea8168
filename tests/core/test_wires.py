"""What a wire shows is what the next layer gets, and old drawings compute what they did."""

import json
import math
from itertools import pairwise
from random import Random

import pytest
import torch
import torch.nn.functional as F

from layerloom.analysis.analyse import analyse
from layerloom.layers import LAYERS
from layerloom.project import edits, fragments
from layerloom.project.document import Project
from layerloom.project.graph import ENTRY, EXIT, Block, Graph, Node, Wire
from layerloom.project.schema import DataField, Schema
from layerloom.project.variants import Variant
from layerloom.storage import library
from layerloom.storage.copied_nodes import read_fragment
from layerloom.storage.project_file import load_project, save_project
from layerloom.training.network import build_network
from tests.core.random_graphs import INNER_LAYERS, finish, random_settings
from tests.helpers import add, chain, conv, linear, sketch

# Ways to a wire that shows given values. A Slice of everything leaves its tensor turned round.
ROUTES = "sequence", "turned", "grid"
NEEDS_NO_MATRIX = {
    "restore_level",
    "embedding",
    "vote",
    "ensemble",
    "repeat",
    "polynomial",
    "rbf",
    "periodic",
}
NEEDS_NO_MATRIX |= {"time_embedding", "random_view", "partners", "pixel_shuffle"}
BY_AXIS = {
    "flatten": lambda x: x.flatten(1),
    "reshape": lambda x: x.reshape(len(x), 2, -1),
    "permute": lambda x: x.mT,
    "matmul": torch.matmul,
    "add": torch.add,
    "multiply": torch.mul,
    "subtract": torch.sub,
    "divide": torch.div,
}


def wired(layer, values, routes):
    """The layer, fed by wires that show these values, and its id."""
    fields = [
        DataField(
            name=f"x{n}",
            role="input",
            shape=value.shape[1:],
            layout="grid" if route == "grid" else "steps",
        )
        for n, (value, route) in enumerate(zip(values, routes, strict=True))
    ]
    target = sketch((1,)).data_schema.fields[1]
    project, sources = Project(data_schema=Schema(fields=(*fields, target))), []
    for field, route in zip(fields, routes, strict=True):
        project, last = add(project, ("input", {"field": field.name, "scaling": "none"}))
        if route == "turned":
            project, last = add(project, ("slice", {"count": field.shape[1]}), last)
        assert shown(project, last) == [field.shape]
        sources.append(last)
    return add(project, layer, *sources)


def shown(project, node_id):
    outputs = analyse(project).steps[node_id].outputs.values()
    return [tuple(map(int, str(each).split("×"))) for each in outputs]


def result(layer, values, routes):
    """What each of the layer's wires shows, read through a Flatten; None if it has a problem."""
    project, node_id = wired(layer, values, routes)
    if node_id not in analyse(project).steps:
        return None
    project = finish(project)
    torch.manual_seed(0)
    network = build_network(project)
    network.module.eval()
    found = network.tap(list(values))
    readers = [wire.target for wire in project.graph.wires if wire.source == node_id]
    shapes = shown(project, node_id)
    return [found[each].view(-1, *shape) for each, shape in zip(readers, shapes, strict=True)]


def matrices(*shapes):
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(2, *shape, generator=generator) for shape in shapes]


@pytest.mark.parametrize("key", BY_AXIS)
@pytest.mark.parametrize("shape", [(4, 4), (6, 4)])
def test_layers_that_work_by_axis_take_them_as_shown(key, shape):
    reference, count = BY_AXIS[key], sum(port.wires_needed for port in LAYERS[key].inputs)
    values = matrices(shape, shape[::-1] if key == "matmul" else shape)[:count]
    layer = key, {"shape": [2, math.prod(shape) // 2]} if key == "reshape" else {}
    for routes in {(a, b)[:count] for a in ROUTES for b in ROUTES}:
        torch.testing.assert_close(result(layer, values, routes), [reference(*values)])


@pytest.mark.parametrize("key", [key for key in INNER_LAYERS if key not in BY_AXIS])
def test_other_layers_work_on_a_sequences_features_and_leave_its_steps_first(key):
    """The reference is the same layer on plain channels × length, which test_layers.py holds."""
    random, checked, spec = Random(key), 0, LAYERS[key]
    count = sum(port.wires_needed for port in spec.inputs)
    for shape in [(4, 4), (6, 4)] * 20:
        layer, values = (key, random_settings(random, key)), matrices(*[shape] * count)
        found = result(layer, values, ["sequence"] * count)
        if found is None:
            continue
        for first in ROUTES[:2]:  # The first input names the axes of any others.
            for other in (ROUTES[:2] if spec.separate_inputs else ROUTES) if count > 1 else ():
                routes = [first] + [other] * (count - 1)
                torch.testing.assert_close(result(layer, values, routes), found)
        torch.testing.assert_close(result(layer, values, ["turned"] * count), found)
        if key in ("linear", "layer_norm", "rms_norm"):  # These treat each step as a sample.
            steps = [result(layer, [each], ["grid"])[0] for each in values[0].unbind(1)]
            expected = [torch.stack(steps, 1)]
        else:
            expected = result(layer, [each.mT for each in values], ["grid"] * count)
            if spec.arrangement != "steps" and key not in ("as_channels", "patches", "spectrogram"):
                expected = [each.mT if each.dim() == 3 else each for each in expected]
        torch.testing.assert_close(found, expected, atol=1e-5, rtol=1e-4)
        if (checked := checked + 1) == 2:
            break
    assert bool(checked) != (key in NEEDS_NO_MATRIX or spec.family.name == "GRAPH")


@pytest.mark.parametrize("steps", [16, 28])
def test_attention_drawn_from_parts_is_torchs(steps):
    project, first = add(sketch((8, steps)), ("input", {"scaling": "none"}))
    project, first = add(project, "as_sequence", first)
    for _ in "qkv":
        project, _ = add(project, linear(16), first)
    project, last = add(project, "permute", "linear2")
    project, last = add(project, "matmul", "linear1", last)
    project, last = add(project, ("scale", {"factor": 0.25}), last)
    project, last = add(project, "softmax", last)
    project, last = add(project, "matmul", last, "linear3")
    found = build_network(finish(project)).tap(matrices((8, steps)))
    expected = F.scaled_dot_product_attention(*(found[f"linear{n}"] for n in (1, 2, 3)))
    torch.testing.assert_close(found[last], expected)


@pytest.mark.parametrize("key", ["add", "concatenate"])
@pytest.mark.parametrize("routes", [("sequence", "grid"), ("grid", "turned")])
def test_a_merge_of_wires_that_show_other_shapes_says_so_and_offers_the_turn(key, routes):
    project, node_id = wired(key, matrices((6, 4), (4, 6)), routes)
    (problem,) = (each for each in analyse(project).problems if each.node == node_id)
    assert problem.message.index("6×4") < problem.message.index("4×6")
    assert node_id in analyse(problem.fix.apply(project)).steps


def reopened(project, folder):
    """As if it had been saved in format 1."""
    path = folder / "old.layerloom"
    path.write_text(json.dumps({"format": 1, **project.model_dump(mode="json")}))
    opened = load_project(path)
    save_project(opened, path)
    assert load_project(path) == opened
    return opened


def series(shape=(4, 4)):
    field = DataField(name="x", role="input", shape=shape, layout="steps")
    project = sketch(shape)
    return project.replace(data_schema=project.data_schema.with_field(field))


def tapped(project, x):
    found = build_network(project).tap([x])
    return found["input1"], found


@pytest.mark.parametrize(
    ("key", "sources", "then"),
    [
        ("matmul", ("input1", "permute1"), lambda x: x.mT @ x.mT),
        ("matmul", ("input1", "slice1"), lambda x: x.mT @ x.mT),
        ("add", ("input1", "permute1"), lambda x: 2 * x),
        ("multiply", ("permute1", "input1"), lambda x: x.mT**2),
        ("concatenate", ("input1", "permute1"), lambda x: torch.cat([x.mT, x.mT], 1)),
        ("spread", ("permute1", "input1"), lambda x: x.mT),
        ("softmax", ("input1",), lambda x: x.softmax(2).mT),
        ("permute", ("slice1",), lambda x: x),
    ],
)
def test_an_old_project_computes_what_it_did(tmp_path, key, sources, then):
    project, first = add(series(), "input")
    project, _ = add(project, "permute", first)
    project, _ = add(project, ("slice", {"count": 4}), first)
    project, last = add(project, key, *sources)
    for layer in "flatten", linear(), "output":
        project, last = add(project, layer, last)
    x, found = tapped(reopened(project, tmp_path), *matrices((4, 4)))
    torch.testing.assert_close(found["flatten1"], then(x).flatten(1))


def test_an_old_custom_node_still_gets_channels_first(tmp_path):
    measured = {"digest": "", "call": "Own()", "given": [4, 6], "gives": [3, 6]}
    own = "custom", {"file": str(tmp_path / "own.py"), "class_name": "Own", "measured": [measured]}
    project = chain(series((6, 4)), "softmax", own, "flatten", linear())
    assert "is not measured yet for 6×4" in analyse(project).errors[0].message
    opened = reopened(project, tmp_path)
    assert [shown(opened, each) for each in ("custom1", "channels1")] == [[(6, 3)], [(3, 6)]]


def block_of(*types):
    nodes = [Node(id=each, type=each, name=each) for each in (ENTRY, *types, EXIT)]
    wires = [Wire(source=a.id, target=b.id) for a, b in pairwise(nodes)]
    return Block(graph=Graph(nodes=nodes, wires=wires))


def test_an_old_block_is_copied_for_a_use_that_turned_its_input(tmp_path):
    project = chain(series(), "softmax", "flatten", linear())
    project, other = add(project, "flatten", "input1")
    project, joined = add(project, "concatenate", "flatten1", other)
    project = edits.connect(project, Wire(source=joined, target="linear1"))
    uses = {each: {"type": "block:Flat"} for each in ("flatten1", other)}
    project = edits.change_nodes(project, uses).replace(blocks={"Flat": block_of("flatten")})
    opened = reopened(project, tmp_path)
    x, found = tapped(opened, *matrices((4, 4)))
    torch.testing.assert_close(found[joined], torch.cat([x.softmax(2).mT, x], 1).flatten(1))
    assert list(opened.blocks) == ["Flat", "Flat 2"]


def test_an_old_block_turns_what_only_its_later_repeats_did(tmp_path):
    project = chain(sketch((4, 4)), "tanh", "flatten", linear())
    use = {"tanh1": {"type": "block:Turn", "settings": {"repeat": 2}}}
    blocks = {"Turn": block_of("permute", "as_sequence", "softmax")}
    project = edits.change_nodes(project, use).replace(blocks=blocks)
    x, found = tapped(reopened(project, tmp_path), *matrices((4, 4)))
    torch.testing.assert_close(found["flatten1"], x.softmax(2).mT.softmax(2).mT.flatten(1))


@pytest.mark.parametrize("drawn", ["softmax", "tanh"])
def test_old_variants_compute_what_they_did(tmp_path, drawn):
    node = f"{drawn}1"
    then = {"softmax": lambda x: x.softmax(2).mT, "tanh": torch.tanh, "none": lambda x: x}
    variants = [Variant(name=each, types={node: each}) for each in ("softmax", "tanh")]
    variants.append(Variant(name="none", without=(node,)))
    project = chain(series(), drawn, "flatten", linear()).replace(variants=tuple(variants))
    opened = reopened(project, tmp_path)
    for name, each in [(drawn, opened), *((n, edits.as_variant(opened, n)) for n in then)]:
        x, found = tapped(each, *matrices((4, 4)))
        torch.testing.assert_close(found["flatten1"], then[name](x).flatten(1))


def test_an_old_project_that_turned_nothing_opens_unchanged(tmp_path):
    for project in (
        chain(series(), conv(3), "relu", "global_pool", linear()),
        chain(sketch((2, 9)), conv(3), "flatten", linear()),
    ):
        assert reopened(project, tmp_path) == project


def test_an_old_library_and_clipboard_are_upgraded_once(tmp_path, monkeypatch):
    monkeypatch.setattr(library, "library_path", lambda: tmp_path / "blocks.json")
    old = fragments.Fragment(layerloom_nodes=1, blocks={"Shares": block_of("softmax", "flatten")})
    library.library_path().write_text(old.model_dump_json())
    blocks = library.read_library()
    library.keep_block(blocks, "Shares")
    assert library.read_library() == blocks == read_fragment(old.model_dump_json()).blocks
    project = chain(series(), "flatten", linear()).replace(blocks=blocks)
    project = edits.change_nodes(project, {"flatten1": {"type": "block:Shares"}})
    x, found = tapped(project, *matrices((4, 4)))
    torch.testing.assert_close(found["flatten1"], x.softmax(2).mT.flatten(1))
