"""A GAN from an empty canvas to a file of samples."""

import numpy as np
from PySide6.QtCore import QPoint, QPointF
from PySide6.QtWidgets import QComboBox

from tests.gui.user import CONTROL, shades, text_in, visible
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

    user.show_tab("Try")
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
