import pytest

from layerloom.analysis import wiring
from layerloom.analysis.analyse import analyse
from layerloom.project import edits
from layerloom.project.graph import Node, Wire
from layerloom.runtime.base.errors import UserError
from layerloom.workflows.templates import TEMPLATES, load_template
from tests.helpers import add, chain, conv, linear, sketch, with_recipe


def only_problem(project):
    (problem,) = analyse(project).problems
    return problem


def fixed(project):
    for _ in range(3):
        if problems := analyse(project).problems:
            project = problems[0].fix.apply(project)
    return project


@pytest.mark.parametrize(
    ("name", "parameters"), [("mlp", 235_146), ("lenet5", 61_706), ("small-cnn", 421_642)]
)
def test_templates_have_their_known_sizes(name, parameters):
    assert analyse(load_template(name)).parameters == parameters


@pytest.mark.parametrize("name", TEMPLATES)
def test_templates_have_no_problems_but_the_one_that_a_lesson_is_about(name):
    copying = ["just copy" in each.message for each in analyse(load_template(name)).problems]
    assert copying == [True] * (name == "overcomplete-autoencoder")


def test_a_cycle_is_named_all_the_way_round_and_the_newest_wire_is_blamed():
    project, first = add(sketch((4,)), "input")
    project, hidden = add(project, linear(4), first)
    project, merged = add(project, "add", first, hidden)
    project, last = add(project, linear(), merged)
    sound = add(project, "output", last)[0]
    wire = Wire(source=last, target=merged)
    problem = only_problem(edits.connect(sound, wire, merges=True))
    assert problem.node == "add1"
    assert "add1 → linear2 → add1" in problem.message
    assert fixed(edits.connect(sound, wire, merges=True)) == sound
    with pytest.raises(UserError, match="add1 already feeds linear2"):
        wiring.connect(sound, wire)


def test_a_missing_wire_marks_only_the_node_that_lacks_it():
    project = load_template("lenet5")
    problem = only_problem(edits.remove(project, wires=[Wire(source="pool1", target="conv2")]))
    assert (problem.node, problem.severity) == ("conv2", "error")
    assert problem.message.startswith("conv2 has no wire into it")


def test_a_mismatch_shows_the_arithmetic_and_its_cause():
    project, first = add(sketch((4, 7, 7)), "input")
    project, pool = add(project, "max_pool", first)
    project, up = add(project, "upsample", pool)
    project, merged = add(project, "concatenate", up, first)
    project, last = add(project, "global_pool", merged)
    project, last = add(project, linear(), last)
    project = add(project, "output", last)[0]
    assert only_problem(project).message == (
        "concat1 cannot join 4×6×6 (from up1) with 4×7×7 (from input1). "
        "Before that, pool1 rounded 7 ÷ 2 to 3, and 3 × 2 = 6."
    )
    assert analyse(fixed(project)).steps["concat1"].plan.output.shape == (8, 7, 7)


@pytest.mark.parametrize(
    ("project", "node", "words"),
    [
        (chain(sketch((1, 8, 8)), linear()), "linear1", "64 values once flattened"),
        (chain(sketch((5,)), linear(7), "dropout"), "output1", "needs 3 for the 3 classes"),
        (chain(sketch((1, 8, 8)), conv(4)), "output1", "gets 4×8×8"),
        (chain(sketch((1, 1, 1)), "max_pool", "flatten", linear()), "pool1", "height is 1"),
        (
            chain(sketch((1, 4, 4)), conv(2, 5, padding=0), "flatten", linear()),
            "conv1",
            "less than 5",
        ),
        (chain(sketch((5,)), linear(), "relu"), "output1", "unbounded"),
        (chain(sketch((5,)), linear(), ("output", {"target": "z"})), "output1", "no field 'z'"),
        (
            chain(sketch((5,)), linear(), ("output", {"distribution": "gaussian"})),
            "output1",
            "3 classes",
        ),
        (
            chain(sketch((5,)), linear(0), linear()),
            "linear1",
            "from 1 to 1,000,000 or 'auto', not 0",
        ),
        (chain(sketch((5,)), ("linear", {"size": 3}), linear()), "linear1", "no setting 'size'"),
        (chain(sketch((1, 6, 6), (1, 5, 5)), conv(1)), "output1", "needs 1×5×5"),
        (chain(sketch((9,), (1, 5, 5)), linear(7)), "output1", "needs 1×5×5"),
        (
            chain(sketch((9,)), linear(7), ("reshape", {"shape": [2, 4]}), "flatten", linear()),
            "reshape1",
            "holds 8",
        ),
        (
            with_recipe(chain(sketch((5,)), linear(), "batch_norm"), batch_size=1),
            "norm1",
            "holds 1",
        ),
    ],
)
def test_a_problem_names_its_node_and_its_fixes_lead_to_a_sound_network(project, node, words):
    problem = only_problem(project)
    assert problem.node == node
    assert problem.message.startswith(node)
    assert words in problem.message
    assert analyse(fixed(project)).problems == ()


def test_a_loose_node_is_only_a_warning_and_is_not_counted():
    project = load_template("xor")
    for loose in (add(project, "conv")[0], add(project, linear(50), "tanh1")[0]):
        assert only_problem(loose).severity == "warning"
        assert analyse(loose).parameters == analyse(project).parameters


def test_an_unknown_layer_is_a_problem_and_not_a_crash():
    project = load_template("xor")
    nodes = tuple(n.replace(type="warp") if n.id == "tanh1" else n for n in project.graph.nodes)
    problem = only_problem(project.replace(graph=project.graph.replace(nodes=nodes)))
    assert problem.node == "tanh1"
    assert "'warp'" in problem.message


def test_a_network_without_weights_or_with_too_many_is_refused():
    assert "nothing to learn" in only_problem(chain(sketch((3,)))).message
    huge = chain(sketch((100_000,)), linear(100_000), linear())
    assert "10,000,100,000 parameters" in only_problem(huge).message


def test_a_long_chain_needs_no_recursion():
    project = sketch((3,))
    types = ["input", "linear", *["relu"] * 3000, "linear", "output"]
    nodes = [Node(id=str(i), type=each, name=each) for i, each in enumerate(types)]
    nodes[-2] = nodes[-2].replace(settings={"units": "auto"})
    wires = tuple(Wire(source=str(i), target=str(i + 1)) for i in range(len(nodes) - 1))
    graph = project.graph.replace(nodes=tuple(nodes), wires=wires)
    assert analyse(project.replace(graph=graph)).problems == ()
