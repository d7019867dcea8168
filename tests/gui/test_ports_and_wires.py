"""Ports and Loops drawn with the mouse and keys, and wires that can be told apart."""

from itertools import combinations, pairwise

import pytest
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

from layerloom.project import edits
from layerloom.project.graph import Wire
from layerloom.results import diagram
from layerloom_gui import theme
from tests.core.drawing import drawn
from tests.gui.user import CONTROL, near, text_in
from tests.helpers import sketch, with_recipe


def place_of(user, node_id, port, *, output):
    item = user.canvas.diagram.nodes[node_id]
    return user.canvas.mapFromScene(QPointF(*item.port_place(port, output=output)))


def test_a_block_gets_a_second_output_whose_wires_follow_its_name(xor):
    editor, inspector = xor.editor, xor.workspace.inspector
    xor.select("linear1")
    xor.select("tanh1", CONTROL)
    xor.keys("Ctrl+G")
    xor.write("\n")
    xor.press("Add an output")
    xor.type_into(inspector.page.name, "before")
    xor.command("fit")
    xor.wire("linear1", "out1")
    xor.keys("Alt+Up")
    assert list(editor.analysis.steps["block1"].outputs) == ["out", "before"]
    start = place_of(xor, "block1", "before", output=True)
    xor.drag(start, xor.port("linear2", "in"))
    assert Wire(source="block1", source_port="before", target="linear2") in editor.shown.graph.wires
    xor.double_click(xor.body("block1"))
    xor.select("out")
    xor.keys("Del")
    assert (
        not editor.analysis.errors and editor.analysis.steps["linear2"].wires[0].source == "block1"
    )
    xor.select("out1")
    xor.keys("Del")
    assert "out1" in editor.nodes


def test_a_loop_from_the_palette_is_given_a_state_trained_and_watched_at_a_step(user):
    user.open_template("forecast-lstm")
    editor, board = user.editor, user.board
    editor.apply("shorten", with_recipe(editor.project, epochs=1))
    user.select("lstm1")
    user.command("swap")
    user.write("loop\n")
    assert not editor.analysis.errors and not board.loop_step.isVisible()
    user.double_click(user.body(editor.selected_node.id))
    user.choose(user.field("out", "becomes").control, "no state")
    assert editor.analysis.errors
    user.choose(user.field("out", "becomes").control, "h")
    user.select("tanh")
    board.choose("feature-maps", True)
    user.train()
    readings = lambda: user.window.training.monitor.readings  # noqa: E731
    user.wait_until(lambda: "tanh" in getattr(readings().get("feature-maps"), "title", ""))
    last = readings()["feature-maps"].series[0].y
    QTest.keyClick(board.loop_step.slider, Qt.Key.Key_Home)
    assert "1 of 30" in text_in(board.loop_step)
    user.wait_until(lambda: (readings()["feature-maps"].series[0].y != last).any())


@pytest.fixture
def tangle(user):
    """A row of layers in which each feeds all the later merges."""
    rows = {"data": ("input", {}), "n0": ("linear", {"units": 4}, "data")}
    rows |= {f"n{i}": ("add", {}, "data", *(f"n{j}" for j in range(i))) for i in range(1, 5)}
    project = sketch((4,)).replace(graph=drawn(**rows))
    places = {name: (184 * number, 0) for number, name in enumerate(rows)}
    user.editor.open(edits.move_nodes(project, places), None)
    user.settle()
    return user


def test_no_two_detours_share_a_track_or_run_through_a_node(tangle):
    scene = tangle.canvas.diagram
    courses = [item.course for item in scene.wires.values() if item.is_detour]
    assert len(courses) == 10
    # The first and last stretches are at ports, where wires really meet.
    stretches = [(n, *ends) for n, each in enumerate(courses) for ends in pairwise(each[1:-1])]
    for (one, a, b), (other, c, d) in combinations(stretches, 2):
        for along, across in ((0, 1), (1, 0)):
            side_by_side = a[across] == b[across] and c[across] == d[across]
            if one != other and side_by_side and abs(a[across] - c[across]) < 5:
                (_, end), (start, _) = sorted(
                    sorted((p[along], q[along])) for p, q in ((a, b), (c, d))
                )
                assert end < start
    for item in (each for each in scene.wires.values() if each.is_detour):
        bodies = (node.area.adjusted(2, 2, -2, -2) for node in scene.nodes.values())
        assert not any(item.grip(1).intersects(body) for body in bodies)


def test_the_report_draws_each_wire_along_its_course_on_the_canvas(tangle):
    paper = Figure()
    diagram._draw(tangle.editor.analysis, paper)
    arrows = [each for each in paper.axes[0].patches if isinstance(each, FancyArrowPatch)]
    printed = [set(map(tuple, each._path_original.vertices)) for each in arrows]
    courses = [set(item.course) for item in tangle.canvas.diagram.wires.values()]
    assert len(printed) == len(courses) == 15
    assert all(any(course <= points for points in printed) for course in courses)


def test_a_detour_to_a_lower_port_does_not_cross_the_wire_above_it(user):
    user.open_template("diffusion")
    wires = user.canvas.diagram.wires
    first, second = (item for wire, item in wires.items() if wire.target == "loss")
    assert first.is_detour != second.is_detour and not first.grip(2).intersects(second.grip(2))


def test_the_pointer_lights_the_whole_of_one_wire(tangle):
    canvas, wire = tangle.canvas, Wire(source="data", target="n4")
    _, _, (left, lane), (right, _), *_ = canvas.diagram.wires[wire].course
    ends = [canvas.mapFromScene(QPointF(x, lane)) for x in (left + 20, right - 20)]

    def lit():
        found = near(canvas.viewport(), theme.colours.text)
        return [found[p.y() - 1 : p.y() + 2, p.x()].any() for p in ends]

    assert lit() == [False, False]
    QTest.mouseMove(canvas.viewport(), ends[0])
    assert canvas.diagram.hovered == wire and lit() == [True, True]
    QTest.mouseMove(canvas.viewport(), tangle.body("n2"))
    assert lit() == [False, False]
