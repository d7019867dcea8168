"""Blocks with several ports, and Loops, held to the same sums written in torch."""

from functools import partial
from random import Random

import pytest
import torch
import torch.nn.functional as F

from layerloom.analysis import grouping
from layerloom.analysis.analyse import analyse
from layerloom.analysis.costs import receptive_fields
from layerloom.exchange.description import example_inputs
from layerloom.exchange.exporting import export
from layerloom.exchange.formats import Format
from layerloom.layers.starter_blocks import STARTER_BLOCKS
from layerloom.project import edits
from layerloom.project.fragments import with_block
from layerloom.project.inside import within
from layerloom.project.recipe import Recipe
from layerloom.project.schema import DataField
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.model.calling import raw_outputs
from layerloom.storage import library
from layerloom.training.network import build_network
from tests.core.drawing import drawn, drawn_block, entry, exit_from
from tests.core.random_graphs import grouped_at_random, looped, random_network
from tests.core.test_export import assert_agrees, run_onnx, run_pt2
from tests.core.test_layers import assert_matches_torch
from tests.core.test_tokens_and_context import assert_ignores_padding, ended, two_texts
from tests.core.test_traced import stepped
from tests.helpers import sketch

RAW = "input", {"scaling": "none"}
TEXT = DataField(name="x", role="input", shape=(6,), layout="steps", vocabulary=9, padded=True)
SERIES = DataField(name="x", role="input", shape=(6, 3), layout="steps")

MIX = drawn_block(
    a=entry(),
    b=entry(),
    fc=("linear", {"units": 4}, "a"),
    less=("subtract", {}, "left=fc", "right=b"),
    small=("l1_penalty", {"weight": 0.5}, "less"),
    gap=exit_from("small"),
    mapped=exit_from("fc"),
)
CELL = drawn_block(
    item=entry("each step"),
    h=entry("a state", features=5),
    number=entry("the step number"),
    both=("concatenate", {}, "item", "h", "number"),
    fc=("linear", {"units": "auto"}, "both"),
    bend=("tanh", {}, "fc"),
    state=exit_from("bend", becomes="h"),
    before=exit_from("fc"),
)
FIELD = drawn_block(
    x=entry(),
    time=entry(),
    both=("concatenate", {}, "x", "time"),
    fc=("linear", {"units": 4}, "both"),
    out=exit_from("fc"),
)
EULER = drawn_block(
    x=entry("a state"),
    time=entry("the step number", counts="share done"),
    dt=entry("the step number", counts="share of one step"),
    speed=("block:Field", {"shares": "../field"}, "x=x", "time=time"),
    wide=("spread", {}, "dt", "like=speed"),
    move=("multiply", {}, "speed", "wide"),
    moved=("add", {}, "x", "move"),
    small=("l1_penalty", {"weight": 1.0}, "moved"),
    out=exit_from("small", becomes="x"),
)


def project_of(field=None, /, **rows):
    """These rows between an Input called `data` and an Output after the last of them."""
    project = sketch((4,))
    schema = project.data_schema.with_field(field) if field else project.data_schema
    head = {"head": ("linear", {"units": "auto"}, list(rows)[-1]), "answer": ("output", {}, "head")}
    blocks = {"Mix": MIX, "Cell": CELL, "Field": FIELD, "Euler": EULER}
    return project.replace(data_schema=schema, blocks=blocks, graph=drawn(data=RAW, **rows, **head))


def mixing():
    return project_of(
        bent=("tanh", {}, "data"),
        one=("block:Mix", {}, "a=data", "b=bent"),
        two=("block:Mix", {}, "b=one.gap", "a=one.mapped"),
        both=("concatenate", {}, "two.mapped", "two.gap"),
    )


def reading(field=SERIES, /, gives="last step", **rows):
    first = ("embedding", {"features": 3}) if field.vocabulary else ("tanh", {})
    return project_of(
        field,
        steps=(*first, "data"),
        cell=("block:Cell", {"gives": gives}, "item=steps"),
        both=("concatenate", {}, "cell.state", "cell.before"),
        **({"pool": ("global_pool", {}, "both")} if gives == "every step" else {}),
        **rows,
    )


def sampling(steps=3):
    return project_of(
        start=("constant", {"value": 0.0, "features": 1}, "data"),
        field=("block:Field", {}, "x=data", "time=start"),
        walk=("block:Euler", {"steps": steps}, "field"),
    )


def test_a_block_takes_and_gives_by_name_and_its_penalties_count():
    model, x = build_network(mixing()).module, torch.randn(5, 4)
    first = model.one.fc(x)
    gaps = first - x.tanh(), model.two.fc(first) - (first - x.tanh())
    answer = model.head(torch.cat([model.two.fc(first), gaps[1]], 1))
    torch.testing.assert_close(model(x), (answer, sum(0.5 * each.abs().mean() for each in gaps)))


def test_the_wires_of_each_use_follow_a_port_that_is_renamed_or_removed():
    project = within("Mix", partial(edits.rename, node_id="a", name="the signal"), mixing())
    assert not analyse(project).problems
    assert "the_signal: Tensor, b: Tensor" in build_network(project).source.text
    project = within("Mix", partial(edits.remove, ids=["mapped"]), project)
    leaving = [(w.source, w.source_port) for w in project.graph.wires if w.source in ("one", "two")]
    assert leaving == [("one", "out"), ("two", "out")]


def test_a_repeated_block_gets_its_further_inputs_each_time_with_their_own_masks():
    layer = drawn_block(
        x=entry(),
        memory=entry(),
        look=("cross_attention", {"heads": 2}, "x", "context=memory"),
        own=("attention", {"heads": 2}, "look"),
        out=exit_from("own"),
    )
    project = two_texts().replace(blocks={"Decoder": layer})
    use = drawn(
        embedding1=("note", {}),
        embedding2=("note", {}),
        use=("block:Decoder", {"repeat": 2}, "x=embedding1", "memory=embedding2"),
    )
    project = edits.with_parts(
        edits.add_node(project, use.nodes[-1]), wires=project.graph.wires + use.wires
    )
    project = ended(project, "use", "global_pool")
    assert_ignores_padding(build_network(project).module.eval())
    apart, _ = grouping.ungroup(project, use.nodes[-1])
    texts = torch.tensor([[1, 2, 0, 0, 0]]), torch.tensor([[3, 4, 5, 0, 0, 0, 0]])
    assert torch.equal(*(build_network(each).module(*texts) for each in (project, apart)))


def test_the_receptive_field_follows_each_port():
    down = drawn_block(
        x=entry(),
        conv=("conv", {"channels": 2}, "x"),
        pool=("max_pool", {}, "conv"),
        skip=exit_from("conv"),
        small=exit_from("pool"),
    )
    project = project_of(
        DataField(name="x", role="input", shape=(1, 16, 16)),
        down=("block:Down", {}, "data"),
        near=("conv", {"channels": 2}, "down.skip"),
        far=("conv", {"channels": 2}, "down.small"),
        flat=("flatten", {}, "far"),
    ).replace(blocks={"Down": down})
    fields = receptive_fields(analyse(project))
    assert [str(fields[each]) for each in ("near", "far")] == ["5×5", "8×8"]


@pytest.mark.parametrize("seed", range(12))
def test_any_selection_groups_and_ungroups_without_changing_the_result(seed):
    random = Random(seed)
    project = random_network(random, size=10)
    grouped = grouped_at_random(random, grouped_at_random(random, project))
    assert_matches_torch(grouped)
    apart = grouped
    while use := next((n for n in apart.graph.nodes if n.type.startswith("block:")), None):
        apart, _ = grouping.ungroup(apart, use)
    results = []
    for network in map(build_network, (project, grouped, apart)):
        for weights in network.module.parameters():  # so that their order cannot matter
            torch.manual_seed(weights.numel())
            torch.nn.init.normal_(weights, std=0.3)
        inputs = list(map(torch.from_numpy, example_inputs(network, 2)))
        results.append(raw_outputs(network.module.eval(), inputs))
    torch.testing.assert_close(results[1:], [results[0]] * 2)


@pytest.mark.parametrize("seed", range(12))
def test_a_random_loop_that_checks_trains(seed):
    assert_matches_torch(looped(Random(seed)))


def by_hand(cell, steps):
    states, befores = [steps.new_zeros(len(steps), 5)], []
    for t in range(steps.shape[1]):
        number = torch.full((len(steps), 1), float(t))
        befores.append(cell.fc(torch.cat([steps[:, t], states[-1], number], 1)))
        states.append(befores[-1].tanh())
    return torch.cat([torch.stack(states[1:], 1), torch.stack(befores, 1)], 2)


@pytest.mark.parametrize("gives", ["last step", "every step"])
def test_a_loop_carries_its_state_along_a_sequence(gives):
    network, x = build_network(reading(gives=gives)), torch.randn(2, 6, 3)
    model = network.module
    expected = by_hand(model.cell, x.tanh())
    summary = expected[:, -1] if gives == "last step" else expected.mean(1)
    torch.testing.assert_close(model(x), model.head(summary))
    assert "for t, item_t in enumerate(item.unbind(1)):" in network.source.text
    for at, step in ((None, 5), (2, 2), (99, 5)):
        values = network.namespace["taps"](model, x, _at=at)
        seen = values[network.source.tapped_nodes.index("cell/bend")]
        torch.testing.assert_close(seen, expected[:, step, :5])


@pytest.mark.parametrize("gives", ["last step", "every step"])
def test_a_loop_stops_at_the_end_of_each_text(gives):
    model = build_network(reading(TEXT, gives)).module
    texts = [torch.tensor(tokens) for tokens in ([3, 8, 2, 5], [7], [2, 2, 4, 6, 1, 3])]
    together = model(torch.stack([F.pad(each, (0, 6 - len(each))) for each in texts]))
    alone = [by_hand(model.cell, model.steps(each[None])) for each in texts]
    summaries = [each[:, -1] if gives == "last step" else each.mean(1) for each in alone]
    torch.testing.assert_close(together, model.head(torch.cat(summaries)))


def test_a_loop_of_fixed_count_uses_the_weights_of_a_block_outside_it():
    network, x = build_network(sampling(steps=4)), torch.randn(5, 4)
    model, penalty = network.module, 0
    at = model.field(x, torch.zeros(5, 1))
    for t in range(4):
        at = at + model.field(at, torch.full((5, 1), t / 4)) / 4
        penalty += at.abs().mean() / 4
    torch.testing.assert_close(model(x), (model.head(at), penalty))
    terms = []
    network.namespace["taps"](model, x, _penalty=lambda _, term: terms.append(term))
    torch.testing.assert_close(sum(terms), penalty)
    assert network.analysis.parameters == sum(each.numel() for each in model.parameters()) == 39


def test_a_use_that_shares_weights_keeps_them_when_it_is_grouped_and_ungrouped():
    project = project_of(
        one=("block:Mix", {}, "a=data", "b=data"),
        two=("block:Mix", {"shares": "one"}, "a=one.gap", "b=one.mapped"),
        both=("add", {}, "two.gap", "two.mapped"),
    )
    grouped, use = grouping.group(project, analyse(project), {"two", "both"})
    apart, _ = grouping.ungroup(grouped, grouped.graph.by_id()[use])
    x = torch.randn(3, 4)
    results = [build_network(each).module(x) for each in (project, grouped, apart)]
    torch.testing.assert_close(results[1:], [results[0]] * 2)
    with pytest.raises(UserError, match="shares its weights"):
        grouping.ungroup(grouped, grouped.graph.by_id()["one"])


def changed(project, block, node_id, **settings):
    return within(block, partial(edits.set_settings, node_id=node_id, changes=settings), project)


@pytest.mark.parametrize(
    ("project", "words", "is_fixable"),
    [
        (changed(reading(), "Cell", "fc", units=7), "becomes a state of 5 but gets 7", True),
        (changed(sampling(), "Euler", "out", becomes=None), "no Block output becomes it", True),
        (changed(reading(), "Cell", "before", becomes="h"), "both state and before", False),
        (changed(reading(), "Cell", "before", becomes="item"), "block does not have", True),
        (changed(reading(), "Cell", "number", counts="share done"), "must count from 0", False),
        (reading(DataField(name="x", role="input", shape=(4,))), "to step along", True),
        (edits.set_settings(reading(), "cell", {"repeat": 2}), "steps and no repeats", True),
        (edits.set_settings(mixing(), "one", {"repeat": 2}), "has 2 outputs", True),
        (edits.dissolve(sampling(), "field"), "holds speed, which shares weights", False),
        (
            within("Cell", partial(edits.change_nodes, changes={"bend": {"type": "batch_norm"}}),
                   reading(TEXT)),
            "would count the padding",
            False,
        ),
    ],
)  # fmt: skip
def test_a_loop_or_port_that_cannot_work_says_why(project, words, is_fixable):
    (problem,) = analyse(project).errors
    assert words in problem.message
    assert bool(problem.fix) == is_fixable
    if problem.fix:
        assert not analyse(problem.fix.apply(project)).errors


def all_in_one():
    """A Loop along padded texts, a block with two outputs, and a Loop that borrows weights."""
    return reading(
        TEXT,
        code=("linear", {"units": 4}, "both"),
        mix=("block:Mix", {}, "a=code", "b=code"),
        start=("constant", {"features": 1}, "mix.mapped"),
        field=("block:Field", {}, "x=mix.gap", "time=start"),
        walk=("block:Euler", {"steps": 2}, "field"),
    )


def test_loops_take_the_same_steps_when_traced():
    project = all_in_one()
    texts = torch.tensor([[3, 2, 8, 1, 4, 4], [7, 2, 0, 0, 0, 0], [5, 0, 0, 0, 0, 0]])
    batches = [[texts.roll(n, 0), torch.arange(3)] for n in range(4)]
    plain, traced = (stepped(project, kind, Recipe(), batches) for kind in ("plain", "traced"))
    torch.testing.assert_close(traced, plain, atol=0, rtol=0)


@pytest.mark.usefixtures("onnx_operators_read_once")
@pytest.mark.parametrize(("format", "run"), [(Format.ONNX, run_onnx), (Format.PT2, run_pt2)])
def test_loops_are_exported_for_one_length_and_still_stop_at_the_padding(tmp_path, format, run):
    network, path = build_network(all_in_one()), tmp_path / f"m{format.suffix}"
    assert any("The length is fixed at 6" in note for note in export(network, format, path).notes)
    assert_agrees(network, run, path, torch.tensor([[3, 2, 8, 1, 4, 4], [7, 2, 0, 0, 0, 0]]))


@pytest.fixture
def through_library(tmp_path, monkeypatch):
    """Keeps one block of a project, and gives what a project without blocks then takes from it."""
    monkeypatch.setattr(library, "library_path", lambda: tmp_path / "blocks.json")

    def fetch(project, name, present=None):
        library.keep_block(project.blocks, name)
        other = project.replace(blocks=present or {})
        return with_block(other, library.read_library(), f"block:{name}")[0]

    return fetch


@pytest.mark.parametrize(("project", "name"), [(mixing, "Mix"), (reading, "Cell")])
def test_ports_and_loops_compute_the_same_from_the_library(through_library, project, name):
    first, second = build_network(project()), build_network(through_library(project(), name))
    x = torch.from_numpy(example_inputs(first, 4)[0])
    torch.testing.assert_close(second.module(x), first.module(x))


def test_a_loop_from_the_library_without_the_weights_that_it_borrowed_gets_its_own(through_library):
    alone = project_of(walk=("block:Euler", {"steps": 3}, "data"))
    project = through_library(alone, "Euler", present={"Field": MIX})
    assert set(project.blocks) == {"Field", "Field 2", "Euler"}
    model, x = build_network(project).module, torch.randn(5, 4)
    at = x
    for t in range(3):
        at = at + model.walk.speed(at, torch.full((5, 1), t / 3)) / 3
    torch.testing.assert_close(model(x)[0], model.head(at))


@pytest.mark.parametrize("name", ["enumerate", "int"])
def test_an_input_may_have_a_name_that_watching_a_loop_needs(name):
    project = sketch((1,)).replace(blocks=STARTER_BLOCKS)
    graph = drawn(
        **{name: RAW},
        loop=("block:Loop", {}, f"x={name}"),
        scores=("linear", {"units": "auto"}, "loop"),
        end=("output", {}, "scores"),
    )
    network = build_network(
        project.replace(graph=graph, data_schema=project.data_schema.with_field(SERIES))
    )
    x = torch.randn(2, 6, 3)
    assert torch.equal(network.tap([x])["scores"], network.module(x))
