"""A GAN from an empty canvas to a file of samples, and a file of a node's values."""

import numpy as np
from PySide6.QtCore import QPoint, QPointF
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QComboBox
from safetensors.numpy import load_file

from tests.gui.user import CONTROL, NO_KEYS, RIGHT, shades, text_in, visible
from tests.helpers import read_csv, write_csv


def wire(user, source, target, port):
    end = QPointF(*user.canvas.diagram.nodes[target].port_place(port, output=False))
    user.drag(user.port(source, "out"), user.canvas.mapFromScene(end))


def chain(user, row, *keys):
    ids = []
    for column, key in enumerate(keys):
        ids.append(user.drop_layer(key, QPoint(90 + column * 176, 50 + row * 104)))
        if column:
            wire(user, ids[-2], ids[-1], "in")
    return ids


def test_a_gan_is_drawn_trained_watched_and_sampled(user, tmp_path):
    points = np.random.default_rng(0).normal((30, -5), (2, 0.5), (600, 2)).round(3)
    user.press("Empty canvas")
    user.will_pick(write_csv(tmp_path / "points.csv", [["x", "y"], *points.tolist()]))
    user.show_tab("Data")
    user.press("File…")
    user.settle()
    combos = visible(user.workspace.data, QComboBox)
    user.choose(next(each for each in combos if each.findText("generate") >= 0), "generate")
    user.settle()
    user.show_tab("Design")

    _, *judging = chain(user, 0, "input", "linear", "leaky_relu", "linear")
    user.type_into(user.field(judging[-1], "units").control, "1")
    user.select(judging[0])
    for node_id in judging[1:]:
        user.select(node_id, CONTROL)
    user.keys("Ctrl+G")
    judge = user.editor.selected_node.id
    _, last, _ = chain(user, 2, "random", "linear", "samples")
    user.press(f"Let {last} give 2")
    twin = user.drop_layer(user.editor.nodes[judge].type, QPoint(442, 154))
    wire(user, last, twin, "in")
    user.choose(user.field(twin, "shares").control, f"those of {judge}")
    telling, fooling = (user.drop_layer("adversarial_loss", QPoint(660, y)) for y in (50, 154))
    wire(user, judge, telling, "real")
    wire(user, twin, telling, "fake")
    wire(user, twin, fooling, "real")
    user.choose(user.field(telling, "trains").control, judge)
    assert not user.editor.analysis.problems

    user.set_epochs(60)
    user.train()
    view = user.board["samples"]
    user.wait_until(lambda: view.figure)
    assert view.figure.heat and shades(view.plot) > 100
    user.show_tab("Results")
    user.wait_until(lambda: "distance to the data" in text_in(user.workspace.results))

    user.press("Predict", user.window.toolbar)  # It has nothing to predict, so this leads to Try.
    trial = user.workspace.trial
    user.wait_until(lambda: trial.cards[0].figure)
    first = trial.cards[0].figure.rows
    user.press("Draw again")
    user.wait_until(lambda: trial.cards[0].figure.rows != first)
    user.press("Save samples…")
    assert "Wrote 1,000 rows" in user.run_dialog(tmp_path / "new.csv")
    rows = [tuple(row.values()) for row in read_csv(tmp_path / "new.csv")]
    made = np.array(rows, float)
    np.testing.assert_allclose(made[:20], np.array(trial.cards[0].figure.rows, float), atol=2e-3)
    np.testing.assert_allclose((made.mean(0) - (30, -5)) / (2, 0.5), 0, atol=0.6)


def test_a_node_inside_a_block_saves_its_values_from_its_menu(xor, tmp_path):
    xor.select("linear1")
    xor.select("tanh1", CONTROL)
    xor.keys("Ctrl+G")
    xor.keys("Ctrl+K")
    xor.write("embeddings")
    assert not any("values" in each for each in xor.offered())  # There is no run yet.
    xor.keys("Esc")
    xor.set_epochs(1)
    xor.train()
    xor.double_click(xor.body("block1"))
    QTest.mouseClick(xor.canvas.viewport(), RIGHT, NO_KEYS, xor.body("tanh1"))
    xor.pick_from_menu("Save its values…")
    assert "Choose the file" in xor.run_dialog(tmp_path / "values.csv")

    points = np.array([[0.5, -1], [1, 1], [-0.25, 0]], "float32")
    source = write_csv(tmp_path / "points.csv", [["x1", "x2"], *points.tolist()])
    xor.command("embeddings")
    xor.type_into(xor.dialog().input, str(source), enter=False)
    assert "block1/tanh1 for 3 samples" in xor.run_dialog(tmp_path / "values.csv")
    rows = read_csv(tmp_path / "values.csv")
    found = [[float(cell) for name, cell in row.items() if "value" in name] for row in rows]
    weights = load_file(xor.window.training.run.weights_path)
    scaled = (points - weights["features_mean"]) / weights["features_std"]
    expected = scaled @ weights["block1.linear1.weight"].T + weights["block1.linear1.bias"]
    np.testing.assert_allclose(found, np.tanh(expected), atol=1e-5)
