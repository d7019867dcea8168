"""The results, trying a model, and the list of runs."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QInputDialog, QMessageBox

from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.workflows.starting import new_project
from layerloom_gui import theme
from tests.gui.plots import assert_on_screen, click_at
from tests.gui.test_views import begin, drawn
from tests.gui.user import CONTROL, NO_KEYS, drop, near
from tests.helpers import chain, conv, data_at, linear, read_csv, with_recipe, write_csv


def results_of(user):
    user.train()
    user.show_tab("Results")
    panel = user.workspace.results
    user.wait_until(lambda: panel.shelf.cards and panel.answer.remark.isHidden())
    for card in panel.shelf.cards:
        panel.shelf.reveal(card)
        assert_on_screen(drawn(user, card))
    return panel


def trial_of(user):
    user.show_tab("Try")
    panel = user.workspace.trial
    user.wait_until(panel.shelf.isVisible)
    return panel


def test_two_classes_have_curves_cells_that_open_and_a_threshold(user):
    begin(user, "tabular-mlp", epochs=1)
    panel, training = results_of(user), user.window.training
    names = "scores confusion classes roc precision-recall calibration threshold worst importance"
    assert list(panel.cards)[:9] == names.split()
    confusion = panel.cards["confusion"]
    panel.shelf.reveal(confusion)
    click_at(user, confusion, 1, 1)
    user.wait_until(lambda: "cell" in panel.cards)
    cell, count = panel.cards["cell"], confusion.figure.heat.values[1, 1]
    assert cell.table.topLevelItemCount() == min(count, 50) and cell.figure.title.endswith(
        "correctly"
    )

    panel.shelf.reveal(panel.cards["threshold"])
    click_at(user, panel.cards["threshold"], 0.98, 0.5)
    user.wait_until(lambda: confusion.figure.heat.values[1, 1] < count)
    assert training.run.report().threshold == pytest.approx(0.98, abs=0.011)
    user.press("Reset", panel)
    user.wait_until(lambda: confusion.figure.heat.values[1, 1] == count)
    user.press("Best", panel)
    user.wait_until(lambda: training.report.threshold)

    table = panel.cards["worst"].table
    table.itemActivated.emit(table.topLevelItem(0), 0)
    wanted = f"sample {table.topLevelItem(0).text(0)} ("
    user.wait_until(lambda: wanted in user.board["feature-maps"].legend.text())


def test_a_mistake_shows_its_date_as_a_date(user, tmp_path):
    days = np.datetime64("2023-09-20") + np.random.default_rng(0).integers(0, 400, 60)
    rows = [[str(day), n % 7 * 1.5, n * 0.37] for n, day in enumerate(days)]
    path = write_csv(tmp_path / "t.csv", [["sown", "dose", "crop"], *rows])
    begin(user, new_project("tabular-mlp", path, ["crop"]), epochs=1)
    worst = results_of(user).cards["worst"].figure
    for sample, cells in zip(worst.samples, worst.rows, strict=True):
        assert cells[worst.header.index("input")].startswith(f"sown {days[sample]}, dose ")


def test_predictions_are_shown_under_their_headings(xor, tmp_path):
    xor.set_epochs(1)
    xor.train()
    xor.press("Predict", xor.window.toolbar)
    dialog = xor.dialog()
    rows = [["x1", "x2", "a long remark " * 3, "another " * 5], [0.12345, 77, "", ""]]
    dialog.input.setText(str(write_csv(tmp_path / "new.csv", rows)))
    xor.click(dialog.start)
    xor.wait_until(dialog.details.isVisible)
    header, cells = dialog.details.toPlainText().splitlines()[-2:]
    assert header.index("x2") == cells.index("77")
    assert dialog.details.horizontalScrollBar().value() > 0  # as far as the answers
    dialog.close()


def test_a_regressions_results_and_a_typed_row_that_agrees_with_predict(
    user, plants_csv, tmp_path, cli
):
    begin(user, new_project("tabular-mlp", plants_csv, ["weight"]), epochs=5)
    assert {"predicted", "residuals"} <= results_of(user).cards.keys()
    panel = trial_of(user)
    card, fields = drawn(user, panel.cards[0]), panel.entry.fields
    user.type_into(fields["height"], "tall", enter=False)
    user.wait_until(lambda: "'tall' in the column 'height' is not a number" in card.message.text())
    user.type_into(fields["height"], "1777", enter=False)
    user.choose(fields["soil"], "sand")
    typed = {
        name: f.text() if hasattr(f, "text") else f.currentText() for name, f in fields.items()
    }
    cli(
        "predict",
        user.window.training.run.folder,
        write_csv(tmp_path / "1.csv", [typed, typed.values()]),
        "--out",
        "p.csv",
    )
    expected = f"{float(read_csv('p.csv')[0]['prediction']):,.0f}"
    user.wait_until(lambda: card.figure and card.figure.rows[0][1] == expected)
    drop(panel, plants_csv)
    user.wait_until(lambda: len(card.figure.rows) == 90)


def test_draw_or_drop_an_image(user, pictures, tmp_path):
    project = chain(
        Project(data=data_at(pictures)), conv(4), "relu", "max_pool", "flatten", linear()
    )
    begin(user, project, epochs=8)
    assert "grad-cam" in results_of(user).cards
    panel = trial_of(user)
    for x in (66, 72, 96, 102):
        user.drag(QPoint(x, 8), QPoint(x, 160), widget=panel.entry.pad)
    user.wait_until(lambda: not panel.is_busy)
    assert "trousers" in panel.cards[0].figure.title
    for card in panel.cards:
        assert_on_screen(drawn(user, card))
    drop(panel, next((pictures / "boot").iterdir()))
    user.wait_until(lambda: "boot" in panel.cards[0].figure.title)
    user.drag(QPoint(30, 8), QPoint(30, 160), widget=panel.entry.pad)
    user.press("Clear", panel)
    user.wait_until(lambda: not panel.is_busy)
    assert panel.cards[0].figure is None
    user.press("Predict to CSV…")
    dialog = user.dialog()
    assert not dialog.keeps_columns.isVisible()  # Images have no columns to repeat.
    dialog.input.setText(str(pictures))
    dialog.pictures.setChecked(True)
    assert dialog.arguments(tmp_path / "out")[-2:] == ["--images", str(tmp_path / "out-2")]
    user.press("Close", dialog)


def test_type_a_sentence(user):
    begin(user, "text-lstm", epochs=1)
    user.train()
    panel = trial_of(user)
    QTest.keyClicks(panel.entry.box, 'the film, "good"')
    assert drawn(user, panel.cards[0]).figure.title.startswith("opinion: ")


def test_runs_sort_overlay_differ_restore_rename_and_go(user, monkeypatch):
    begin(user, "xor", epochs=10)
    first, training, panel = user.editor.project, user.window.training, user.workspace.runs
    user.train()
    user.editor.apply("", edits.dissolve(first, "tanh1"))
    user.train()
    user.show_tab("Runs")
    runs = panel.list

    def names():
        return [runs.topLevelItem(n).text(0) for n in range(runs.topLevelItemCount())]

    def select(name, keys=NO_KEYS):
        place = runs.visualItemRect(runs.topLevelItem(names().index(name))).center()
        user.click(runs.viewport(), QPoint(20, place.y()), keys)

    assert names() == ["run-2", "run-1"]
    user.click(runs.header().viewport(), QPoint(runs.header().sectionViewportPosition(2) + 12, 8))
    assert names() == ["run-1", "run-2"]  # by loss
    select("run-1", CONTROL)
    user.wait_until(lambda: panel.loss.figure and len(panel.loss.figure.series) == 2)
    assert all(near(drawn(user, panel.loss).plot, colour).sum() > 20 for colour in theme.SERIES[:2])
    assert "Tanh" in next(row for row in panel.differences.figure.rows if row[0] == "tanh1")

    select("run-1")
    user.press("Restore to the canvas")
    assert user.editor.project.graph == first.graph
    user.press("Show", panel)
    assert training.run.folder.name == "run-1"
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("with tanh", True))
    user.press("Rename…")
    assert names() == ["with tanh", "run-2"] and training.run.folder.name == "with tanh"
    user.press("Delete…")
    assert len(names()) == 2
    user.answers = [QMessageBox.StandardButton.Yes]
    user.press("Delete…")
    assert names() == ["run-2"] == [training.run.folder.name]


def test_several_labels_have_a_row_each_and_can_be_tried(user, tmp_path):
    names, values = (
        np.array(["cold", "wet", "windy"]),
        np.random.default_rng(0).normal(size=(300, 3)),
    )
    rows = ([*row.round(3), ";".join(names[row > 0]) or "calm"] for row in values)
    table = write_csv(tmp_path / "t.csv", [["a", "b", "c", "tags"], *rows])
    data = data_at(table, targets=("tags",), roles={"tags": "labels"})
    project = chain(Project(data=data), linear(32), "relu", linear())
    begin(user, with_recipe(project, learning_rate=0.03), epochs=10)
    cards = results_of(user).cards
    assert [row[0] for row in cards["scores"].figure.rows] == ["loss", "F1", "macro F1", "accuracy"]
    assert [row[0] for row in cards["classes"].figure.rows] == ["calm", *names]
    panel = trial_of(user)
    for field, text in zip(panel.entry.fields.values(), ["-2", "2", "2"], strict=True):
        field.clear()
        QTest.keyClicks(field, text)
    user.wait_until(lambda: getattr(panel.cards[0].figure, "title", "") == "tags: wet, windy")
    assert_on_screen(drawn(user, panel.cards[0]))
