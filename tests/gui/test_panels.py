import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QApplication,
    QComboBox,
    QLabel,
    QListWidget,
    QPlainTextEdit,
    QTableWidget,
)

from layerloom.layers import LAYERS
from layerloom_gui import theme
from layerloom_gui.panels.sketch import TypedShape
from tests.gui.user import near, shades, text_in, visible


def test_every_layer_has_a_form_that_fits_the_inspector(user):
    user.press("Empty canvas")
    inspector = user.workspace.inspector
    for key, layer in LAYERS.items():
        user.drop_layer(key, QPoint(200, 100))
        QApplication.processEvents()
        assert inspector.page.forms[0].fields.keys() == layer.described().keys()
        assert inspector.widget().minimumSizeHint().width() <= inspector.viewport().width(), key


def test_the_code_follows_edits_and_marks_the_selected_node(user):
    user.open_template("xor")
    user.type_into(user.field("linear1", "units").control, "21")
    user.type_into(user.workspace.inspector.page.name, "hidden layer")
    user.show_tab("Code")
    code = user.workspace.code
    assert "self.hidden_layer = nn.Linear(2, 21)" in code.toPlainText()
    assert ["hidden_layer" in mark.cursor.block().text() for mark in code.extraSelections()] == [
        True
    ] * 2
    user.keys("Ctrl+Z")
    assert "self.linear1 = nn.Linear(2, 21)" in code.toPlainText()


@pytest.mark.parametrize("setting", ["epochs", "learning_rate"])
def test_undo_works_while_the_edited_field_still_has_the_focus(user, setting):
    user.open_template("xor")
    user.show_tab("Training")
    user.type_into(user.workspace.recipe.form.fields[setting].control, "2")
    assert user.editor.modified
    user.keys("Ctrl+Z")
    assert not user.editor.modified


def test_a_bad_value_is_refused_and_one_still_being_typed_counts(user):
    user.open_template("xor")
    user.show_tab("Training")
    form = user.workspace.recipe.form
    user.type_into(form.fields["learning_rate"].control, "fast")
    assert "must be a number from 1e-09 to 100, not 'fast'" in text_in(form)
    assert not user.editor.modified
    user.type_into(form.fields["learning_rate"].control, "2,5e-2")
    user.type_into(form.fields["epochs"].control, "3", enter=False)
    user.train()
    assert user.window.training.report.epochs == 3
    assert user.window.training.run.project().recipe.learning_rate == 0.025


def test_a_network_is_sketched_and_exported_from_typed_shapes(user, tmp_path):
    user.press("Empty canvas")
    user.draw("input", "linear", "output")
    user.select("input1")
    user.type_into(visible(user.workspace.inspector, TypedShape)[0].line, "20")
    user.show_tab("Data")
    user.type_into(visible(user.workspace.data, TypedShape)[1].line, "64 classes")
    assert user.editor.analysis.problems == ()
    user.press("Train")
    assert "no data" in user.told[-1]
    assert "agrees" in user.export("Python", tmp_path / "sketch")
    assert "nn.Linear(20, 64)" in (tmp_path / "sketch/model.py").read_text(encoding="utf-8")


def test_a_table_is_previewed_and_its_target_and_roles_can_be_changed(user, plants_csv):
    user.will_pick(plants_csv)
    user.press("Start from a file…")
    user.wait_until(lambda: visible(user.workspace.data, QTableWidget))
    (table,) = visible(user.workspace.data, QTableWidget)
    assert (table.rowCount(), table.item(1, 4).text()) == (90, "moss")
    assert "Target kind: 3 classes" in text_in(user.workspace.data)
    header = table.horizontalHeader()
    user.click(header.viewport(), QPoint(header.sectionViewportPosition(2) + 20, 10))
    menu = QApplication.activePopupWidget()
    (ignore,) = (action for action in menu.actions() if action.text() == "Ignore")
    QTest.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(ignore).center())
    user.settle()
    assert user.canvas.diagram.nodes[user.order()[0]].face.shape == "3"
    user.choose(visible(user.workspace.data, QComboBox)[0], "weight")
    user.settle()
    assert user.canvas.diagram.nodes[user.order()[-1]].face.description == "weight · squared error"
    user.keys("Ctrl+Z")
    user.settle()
    assert "Target kind: 3 classes" in text_in(user.workspace.data)


def test_a_second_target_gets_its_own_output_and_takes_it_away_again(user, plants_csv):
    def choose_for_column(index, text):
        (table,) = visible(user.workspace.data, QTableWidget)
        header = table.horizontalHeader()
        user.click(header.viewport(), QPoint(header.sectionViewportPosition(index) + 20, 10))
        menu = QApplication.activePopupWidget()
        (action,) = (each for each in menu.actions() if each.text() == text)
        QTest.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(action).center())
        user.settle()
        return [
            step.plan.binding.field.name
            for step in user.editor.analysis.network
            if step.node.type == "output"
        ]

    user.will_pick(plants_csv)
    user.press("Start from a file…")
    user.wait_until(lambda: visible(user.workspace.data, QTableWidget))
    assert sorted(choose_for_column(2, "Predict it as well")) == ["kind", "soil"]
    assert choose_for_column(2, "Stop predicting it") == ["kind"]
    assert user.editor.analysis.problems == ()


def test_a_blocks_settings_are_edited_and_it_can_be_used_again(user):
    user.open_template("vgg16")
    before = user.editor.analysis.parameters
    user.type_into(user.field("stage1", "repeat").control, "3")
    assert user.editor.analysis.parameters == before + 16 * 16 * 9 + 16
    user.type_into(user.workspace.layers.search, "conv relu")
    assert user.canvas.diagram.nodes[user.editor.selected_node.id].face.shape == "64×28×28"


def test_a_note_is_edited_and_undone(user):
    user.open_template("xor")
    user.select("note")
    (text,) = visible(user.workspace.inspector, QPlainTextEdit)
    user.type_into(text, "Mine", enter=False)
    user.select("tanh1")
    assert user.canvas.diagram.nodes["note"].face.description == "Mine"
    user.keys("Ctrl+Z")
    assert not user.editor.modified


def test_data_that_cannot_be_read_changes_nothing(user, tmp_path):
    user.open_template("xor")
    user.show_tab("Data")
    (tmp_path / "empty.csv").touch()
    user.will_pick(tmp_path / "empty.csv")
    user.press("File…")
    user.settle()
    assert "empty.csv is empty" in user.told[-1]
    assert not user.editor.modified
    for colour in theme.SERIES[:2]:
        assert near(user.workspace.data.preview, colour).sum() > 500  # both classes' points


def test_images_are_previewed_with_their_classes(user):
    user.open_template("lenet5")
    user.show_tab("Data")
    (grid,) = visible(user.workspace.data, QListWidget)
    assert "Sneaker" in {grid.item(index).text() for index in range(grid.count())}
    assert shades(grid) > 200


@pytest.mark.parametrize("tab", ["Live", "Data", "Results"])
def test_names_are_never_read_as_markup(user, tab):
    user.open_template("xor")
    user.select("linear1")
    user.type_into(user.workspace.inspector.page.name, "<b>bold</b>")
    user.set_epochs(1)
    user.train()
    user.drag(user.port("linear1", "in"), QPoint(20, 20))
    user.show_tab(tab)
    user.show_tab("Design")
    assert "<b>bold</b> has no wire" in text_in(user.workspace.problems)
    assert "&lt;b&gt;" in user.tip_of("linear1")
    marked_up = [each for each in user.window.findChildren(QLabel) if "<b>" in each.text()]
    assert {each.textFormat() for each in marked_up} == {Qt.TextFormat.PlainText}
