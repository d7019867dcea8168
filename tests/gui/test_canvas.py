from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from layerloom.project.graph import Wire
from layerloom_gui import theme
from tests.gui.user import CONTROL, LEFT, NO_KEYS, near, text_in


def test_a_box_selects_and_a_drag_moves_the_selection_in_one_undo_step(xor):
    start = xor.editor.project
    xor.drag(xor.body("features") - QPoint(90, 50), xor.body("linear1"))
    assert xor.editor.selection == {"features", "linear1"}
    xor.drag(xor.body("linear1"), xor.body("linear1") + QPoint(40, -24) * xor.canvas.zoom)
    places = {node.id: (node.x, node.y) for node in xor.editor.project.graph.nodes}
    assert [places[n] for n in ("features", "linear1", "tanh1")] == [
        (40, -24),
        (224, -24),
        (368, 0),
    ]
    moved = xor.editor.project
    xor.keys("Ctrl+Z")
    assert xor.editor.project == start
    xor.keys("Ctrl+Shift+Z")
    assert xor.editor.project == moved


def test_escape_cancels_a_drag(xor):
    start = xor.body("tanh1")
    xor.drag(start, start + QPoint(50, 50), release=False)
    assert xor.body("tanh1") != start
    QTest.keyClick(xor.canvas, Qt.Key.Key_Escape)
    QTest.mouseRelease(xor.canvas.viewport(), LEFT, NO_KEYS, start + QPoint(50, 50))
    assert (xor.body("tanh1"), xor.editor.undoable) == (start, [])


def test_nodes_and_wires_are_selected_and_deleted(xor):
    xor.click(xor.canvas.viewport(), (xor.port("features", "out") + xor.port("linear1", "in")) / 2)
    assert xor.editor.selection == {Wire(source="features", target="linear1")}
    xor.select("output", CONTROL)
    xor.keys("Del")
    assert xor.wires() == {("linear1", "tanh1"), ("tanh1", "linear2")}
    assert "output" not in xor.canvas.diagram.nodes


def test_a_wire_is_picked_up_by_its_end(xor):
    xor.drag(xor.port("tanh1", "in"), xor.body("linear2"))
    assert xor.wires() == {("features", "linear1"), ("linear1", "linear2"), ("linear2", "output")}
    xor.drag(xor.port("linear2", "in"), QPoint(20, 20))
    assert xor.wires() == {("features", "linear1"), ("linear2", "output")}
    xor.drag(xor.port("tanh1", "in"), xor.port("linear1", "out"))
    assert ("linear1", "tanh1") in xor.wires()


def test_a_wire_that_would_make_a_loop_is_refused_with_the_reason(xor):
    xor.wire("linear2", "linear1")
    assert xor.editor.undoable == []
    assert "linear1 already feeds linear2" in xor.window.status.currentMessage()


def test_branches_merge_and_a_second_output_port_can_be_wired(user):
    user.press("Empty canvas")
    user.draw("input", "conv")
    split, merge = (
        user.drop_layer("split", QPoint(480, 50)),
        user.drop_layer("concatenate", QPoint(300, 200)),
    )
    user.wire("conv1", split)
    user.wire(split, merge, "rest")
    user.wire("input1", merge)
    assert user.canvas.diagram.nodes[merge].face.description == "15 + 1"


def test_a_problem_is_marked_on_its_node_and_fixed_in_one_click(user):
    user.open_template("mlp")
    assert not near(user.canvas, theme.colours.error).any()
    user.select("flatten1")
    user.keys("Del")
    user.wire("image", "linear1")
    ys, xs = near(user.canvas, theme.colours.error).nonzero()
    centre = user.body("linear1")
    assert abs(xs.mean() - centre.x()) < 30 and abs(ys.mean() - centre.y()) < 30
    assert "linear1 needs a flat list of values but gets 1×28×28" in text_in(
        user.workspace.problems
    )
    user.press("Train")
    assert "linear1 needs" in user.told[-1] and not user.window.training.active
    user.press("Insert Flatten after image")
    assert user.editor.analysis.parameters == 235_146
    assert not user.workspace.problems.isVisible()


def test_typing_in_the_palette_chains_layers(user):
    user.press("Empty canvas")
    for text in ("input", "conv", "relu"):
        user.type_into(user.workspace.layers.search, text)
    assert user.wires() == {("input1", "conv1"), ("conv1", "relu1")}
    user.keys("Ctrl+Z")
    assert user.wires() == {("input1", "conv1")}


def test_a_layer_goes_into_the_chain_and_a_gap_can_be_closed(xor):
    xor.select("linear1")
    xor.type_into(xor.workspace.layers.search, "dropout")
    xor.drop_layer("relu", (xor.port("features", "out") + xor.port("linear1", "in")) / 2)
    order = [step.node.id for step in xor.editor.analysis.network]
    assert order == ["features", "relu1", "linear1", "dropout1", "tanh1", "linear2", "output"]
    xor.keys("Del")
    xor.press("Connect features to it")
    assert xor.editor.analysis.problems == ()


def test_a_skip_connection_goes_round_the_nodes_between(user):
    user.press("Empty canvas")
    user.draw("input", "conv", "relu", "add")
    user.wire("input1", "add1")
    user.press("Insert Convolution after input1")
    scene = user.canvas.diagram
    assert scene.nodes["conv2"].y() > scene.nodes["input1"].y()
    user.keys("Ctrl+Z")
    skip = scene.wires[Wire(source="input1", target="add1")]
    assert not any(skip.grip().intersects(scene.nodes[each].area) for each in ("conv1", "relu1"))
