"""A seeded user who edits, undoes, saves and reopens at random, inside blocks too."""

from random import Random

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication

from layerloom.analysis.analyse import analyse
from layerloom.storage.project_file import load_project
from tests.gui.user import CONTROL, NO_KEYS, RIGHT

LAYERS = ["fc 5", "relu", "add", "split", "conv 4", "lstm", "block", "drop"]
KEYS = [
    "Del", "Ctrl+Del", "Ctrl+B", "Ctrl+D", "Ctrl+C", "Ctrl+X", "Ctrl+V", "Ctrl+G", "Ctrl+G",
    "Ctrl+Shift+G", "Ctrl+L", "Ctrl+.", "Shift+Right", "Ctrl+Up", "Alt+Up", "Shift+W",
    "Ctrl+Z", "Ctrl+Z", "Ctrl+Z", "Ctrl+Y", "Ctrl+Y",
]  # fmt: skip


def act(user, random):
    editor = user.editor
    user.canvas.fit()
    one, other = random.choices(sorted(editor.nodes) or [None], k=2)
    blocks = sorted(i for i, node in editor.nodes.items() if node.type.startswith("block:"))
    here, there = (QPoint(random.randrange(60, 700), random.randrange(60, 240)) for _ in range(2))
    moves = [lambda: user.write(f"\t{random.choice(LAYERS)}\n")]
    if one:
        moves += [
            lambda: user.select(one, random.choice([CONTROL, NO_KEYS])),
            lambda: user.wire(one, other),
            lambda: user.drag(user.body(one), there),
            lambda: user.drag(here, there),
            lambda: user.drag(here, there, RIGHT, keys=CONTROL),
            lambda: (user.select(one), user.write("s"), user.picker() and user.write("tanh\n")),
            lambda: (user.select(one), user.keys("F2"), user.write("q\n")),
            *[lambda: (user.select(one), user.keys(random.choice(KEYS)))] * 3,
            *[lambda: user.keys(random.choice(KEYS))] * 3,
        ]
    if blocks:
        moves += [lambda: user.double_click(user.body(random.choice(blocks)))] * 2
    user.canvas.setFocus()
    random.choice(moves)()
    if user.picker():
        user.keys("Esc")


def assert_scene_matches_document(user):
    """Worked out afresh from the project, not from what the editor holds."""
    project, scene = user.editor.project, user.canvas.diagram
    graph, analysis = project.graph, analyse(project)
    for node_id in user.editor.entered:
        graph = project.blocks[graph.by_id()[node_id].type.removeprefix("block:")].graph
        analysis = analysis and analysis.insides.get(node_id)
    assert {i: (item.face.node, item.x(), item.y()) for i, item in scene.nodes.items()} == {
        node.id: (node, node.x, node.y) for node in graph.nodes
    }
    assert set(scene.wires) == set(graph.wires)
    # Each node has a thumbnail, a wire may have a casing, and the scene has two layers.
    casings = sum(bool(item.childItems()) for item in scene.wires.values())
    assert len(scene.items()) == 2 * len(graph.nodes) + len(graph.wires) + casings + 2
    plans = {i: step.plan for i, step in analysis.steps.items()} if analysis else {}
    assert {i: item.face.plan for i, item in scene.nodes.items() if item.face.plan} == plans
    assert {i for i, item in scene.nodes.items() if item.selected} == user.editor.selection - {
        *graph.wires
    }
    for wire, item in scene.wires.items():
        start, end = (item.path().pointAtPercent(share).toPoint() for share in (0, 1))
        assert scene.nodes[wire.source].area.adjusted(0, 0, 1, 0).contains(start)
        assert scene.nodes[wire.target].area.adjusted(-1, 0, 0, 0).contains(end)


@pytest.mark.parametrize("seed", range(2))
def test_the_scene_follows_undo_restores_and_files_keep_their_bytes(user, tmp_path, seed):
    random, editor, path = Random(seed), user.editor, tmp_path / "session.layerloom"
    QApplication.clipboard().clear()
    user.open_template("resnet18")
    user.will_pick(path)
    edits_inside = 0
    for _ in range(2):
        start = editor.project
        for _ in range(45):
            before = editor.project
            act(user, random)
            assert_scene_matches_document(user)
            edits_inside += bool(editor.entered) and editor.project != before
            if random.random() < 0.05:
                user.keys("Ctrl+S")
                assert load_project(path) == editor.project
        end, steps = editor.project, len(editor.undoable)
        for keys, expected in (("Ctrl+Z", start), ("Ctrl+Y", end)):
            for _ in range(steps):
                user.keys(keys)
                assert_scene_matches_document(user)
            assert editor.project == expected
        user.keys("Ctrl+S")
        saved = path.read_bytes()
        user.keys("Ctrl+O")
        user.settle()
        assert_scene_matches_document(user)
        path.unlink()
        user.keys("Ctrl+S")
        assert (editor.project, path.read_bytes()) == (end, saved)
    assert edits_inside > 5
