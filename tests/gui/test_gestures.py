"""Adding, rewiring and changing nodes."""

import json

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from layerloom.project.graph import Wire
from layerloom_gui.window import Window
from tests.gui.user import CONTROL, LEFT, NO_KEYS, RIGHT, User, text_in

CHAIN = ["features", "linear1", "tanh1", "linear2", "output"]
EMPTY = QPoint(600, 40)


def test_quick_add_chains_after_the_selection_and_refuses_bad_settings(xor):
    xor.select("tanh1")
    xor.write("\tdense 0\n")
    assert "units must be a whole number from 1" in text_in(xor.picker())
    xor.keys("Backspace")
    xor.write("12\n\trelu\n")
    assert xor.order() == [*CHAIN[:3], "linear3", "relu1", *CHAIN[3:]]
    assert xor.canvas.diagram.nodes["linear3"].face.shape == "12"
    assert len(xor.editor.undoable) == 2


def test_a_double_click_adds_a_layer_there_or_into_the_wire_there(xor):
    xor.double_click(EMPTY)
    xor.write("sigmoid\n")
    assert (xor.body("sigmoid1") - EMPTY).manhattanLength() <= 8
    xor.double_click(xor.between("features", "linear1"))
    xor.write("drop 0.5\n")
    assert xor.order()[:3] == ["features", "dropout1", "linear1"]


def test_a_wire_released_on_empty_canvas_offers_the_layers_that_fit(xor):
    xor.drag(xor.port("tanh1", "out"), EMPTY)
    assert {"Linear", "Dropout"} <= set(xor.offered())
    assert not {"Convolution", "Max pool", "Input", "GCN"} & set(xor.offered())
    xor.write("fc 3\n")
    assert ("tanh1", "linear3") in xor.wires()
    assert (xor.port("linear3", "in") - EMPTY).manhattanLength() <= 10


def test_a_loose_node_dropped_on_a_wire_goes_into_it_and_deleting_it_closes_the_gap(xor):
    xor.drop_layer("dropout", EMPTY)
    xor.drag(xor.body("dropout1"), xor.between("tanh1", "linear2"))
    assert xor.order() == [*CHAIN[:3], "dropout1", *CHAIN[3:]]
    xs = [xor.editor.nodes[each].x for each in xor.order()]
    assert xs == [184 * n for n in range(6)]
    xor.keys("Ctrl+Del")
    assert (xor.order(), xor.editor.selection) == (CHAIN, {"tanh1"})


def test_a_selected_wire_is_picked_up_by_its_start(xor):
    xor.click(xor.canvas.viewport(), xor.between("tanh1", "linear2"))
    xor.drag(xor.port("tanh1", "out"), xor.body("features"))
    assert {wire for wire in xor.wires() if "linear2" in wire} == {
        ("features", "linear2"),
        ("linear2", "output"),
    }


def test_a_stroke_cuts_the_wires_that_it_crosses(xor):
    down = QPoint(0, 50)
    for ends, button, keys in (
        (CHAIN[:2], RIGHT, CONTROL),
        (CHAIN[2:4], LEFT, Qt.KeyboardModifier.AltModifier),
    ):
        xor.drag(xor.between(*ends) - down, xor.between(*ends) + down, button, keys=keys)
    assert xor.wires() == {("linear1", "tanh1"), ("linear2", "output")}


def test_a_wire_says_during_the_drag_why_it_cannot_connect_or_will_not_fit(user):
    user.open_template("lenet5")
    for source, target, words in (
        ("conv2", "conv1", "conv1 already feeds conv2"),
        ("conv2", "image", "image takes no input"),
        ("conv2", "linear1", "needs a flat list of values but gets 16×10×10"),
    ):
        user.drag(user.port(source, "out"), user.body(target), release=False)
        assert words in text_in(user.canvas)
        QTest.keyClick(user.canvas, Qt.Key.Key_Escape)
        QTest.mouseRelease(user.canvas.viewport(), LEFT, NO_KEYS, user.body(target))
        assert not text_in(user.canvas)
    assert not user.editor.undoable


def test_nodes_are_copied_as_json_and_pasted_into_another_window(user, qtbot, monkeypatch):
    user.open_template("resnet18")
    user.keys("Ctrl+A")
    user.keys("Ctrl+C")
    assert json.loads(QApplication.clipboard().text())["blocks"]
    other = User(Window(), qtbot, monkeypatch)
    other.window.show()
    other.keys("Ctrl+N")
    other.keys("Ctrl+V")
    assert other.editor.analysis.parameters == user.editor.analysis.parameters
    QApplication.clipboard().setText("a shopping list")
    other.keys("Ctrl+V")
    assert "holds no nodes" in text_in(other.canvas)
    other.keys("Ctrl+Z")
    assert other.window.close()
    other.window.deleteLater()


def test_duplicate_keeps_inner_wires_and_cut_closes_the_gap(xor):
    xor.select("linear1")
    xor.select("tanh1", CONTROL)
    xor.keys("Ctrl+D")
    assert xor.editor.selection == {"linear3", "tanh2"} and ("linear3", "tanh2") in xor.wires()
    assert xor.editor.nodes["linear3"].settings == xor.editor.nodes["linear1"].settings
    assert xor.editor.nodes["linear3"].y > xor.editor.nodes["linear1"].y
    xor.select("tanh1")
    xor.keys("Ctrl+X")
    assert ("linear1", "linear2") in xor.wires()
    xor.keys("Ctrl+V")
    assert xor.editor.selected_node.type == "tanh"


def test_a_bypassed_layer_leaves_the_model_and_a_fix_still_finds_its_wire(xor):
    xor.select("tanh1")
    xor.keys("Ctrl+B")
    assert "tanh1" not in xor.order() and "no activation" in text_in(xor.workspace.problems)
    xor.keys("Ctrl+.")
    xor.keys("Ctrl+B")
    assert xor.order() == [*CHAIN[:3], "relu1", *CHAIN[3:]]


def test_a_swap_from_the_context_menu_keeps_the_wires(xor):
    before = xor.wires()
    QTest.mouseClick(xor.canvas.viewport(), RIGHT, NO_KEYS, xor.body("tanh1"))
    xor.pick_from_menu("Swap for another layer…")
    assert "Input" not in xor.offered()
    xor.write("leaky .2\n")
    node = xor.editor.nodes["tanh1"]
    assert (node.type, node.name, node.settings) == ("leaky_relu", "leaky_relu1", {"slope": 0.2})
    assert xor.wires() == before


def test_names_and_notes_are_typed_in_place(xor):
    xor.select("tanh1")
    xor.keys("F2")
    xor.write("bend\n")
    xor.keys("F2")
    xor.write("never")
    xor.keys("Esc")
    assert xor.editor.nodes["tanh1"].name == "bend"
    xor.write("nWatch this\n")
    assert xor.editor.selected_node.settings == {"text": "Watch this"}
    xor.double_click(xor.body("note") - QPoint(0, 16))
    xor.write("Mine\n")
    assert xor.canvas.diagram.nodes["note"].face.description == "Mine"


def test_one_edit_sets_several_nodes_in_one_undo_step(user):
    user.open_template("lenet5")
    start = user.editor.project
    for node_id in ("conv1", "relu1", "conv2"):
        user.select(node_id, CONTROL)
    fields = user.workspace.inspector.page.forms[0].fields
    assert (fields["channels"].control.text(), fields["kernel"].control.text()) == ("mixed", "5")
    user.type_into(fields["channels"].control, "8")
    assert [user.editor.nodes[each].settings["channels"] for each in ("conv1", "conv2")] == [8, 8]
    user.keys("Ctrl+Z")
    assert user.editor.project == start


def test_a_moved_node_snaps_into_line_unless_snapping_is_off(xor):
    def moved():
        xor.drag(xor.body("tanh1"), xor.body("linear1") + QPoint(3, -85))
        node = xor.editor.nodes["tanh1"]
        xor.keys("Ctrl+Z")
        return node.x, node.y % 8

    assert moved() == (184, 0)
    xor.command("snap")
    assert 186 <= moved()[0] <= 188


def test_tidying_puts_a_scattered_network_in_order(xor):
    xor.drag(xor.body("features"), EMPTY)
    xor.keys("Ctrl+L")
    places = [(xor.editor.nodes[each].x, xor.editor.nodes[each].y) for each in CHAIN]
    assert places == [(places[0][0] + 184 * n, places[0][1]) for n in range(5)]


def test_a_skip_connection_is_wired_with_the_keyboard_alone(user):
    user.keys("Ctrl+N")
    user.write("\tin\n\tconv 1\n\trelu\n")
    user.keys("Left")
    user.keys("Left")
    assert user.editor.selection == {"input1"}
    user.keys("Right")
    user.keys("Shift+Right")
    user.write("\tadd\n")
    user.keys("Ctrl+F")
    user.write("input\nwadd\n")
    assert {a for a, b in user.wires() if b == "add1"} == {"input1", "conv1", "relu1"}
    user.keys("Ctrl+Down")
    assert user.editor.nodes["add1"].y % 112 == (user.editor.nodes["conv1"].y + 8) % 112
    user.keys("Shift+W")
    assert Wire(source="relu1", target="add1") not in user.editor.project.graph.wires


def test_lenet5_goes_from_an_empty_canvas_to_training_in_under_120_keystrokes(user):
    user.keys("Ctrl+N")
    for layer in (
        "input", "conv 6 5", "relu", "pool", "conv 16 5 1 0", "relu", "pool", "flat",
        "fc 120", "relu", "fc 84", "relu", "fc auto", "out",
    ):  # fmt: skip
        user.write(f"\t{layer}\n")
    user.command("fash")
    user.keys("F5")
    user.wait_until(lambda: user.window.training.monitor.progress)
    assert user.editor.analysis.parameters == 61_706 and not user.editor.analysis.problems
    assert user.keystrokes < 120, user.keystrokes
