from PySide6.QtCore import QPoint
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QApplication, QMessageBox

from layerloom.project import edits
from layerloom.storage import library
from layerloom_gui.canvas.overlays import Breadcrumbs
from tests.gui.user import CONTROL, text_in


def group_hidden_layer(xor):
    xor.select("linear1")
    xor.select("tanh1", CONTROL)
    xor.keys("Ctrl+G")


def test_a_block_is_made_entered_given_a_setting_repeated_and_ungrouped(xor):
    editor, inspector, before = xor.editor, xor.workspace.inspector, xor.editor.analysis.parameters
    group_hidden_layer(xor)
    assert xor.order() == ["features", "block1", "linear2", "output"]
    assert editor.analysis.parameters == before
    xor.double_click(xor.body("block1"))
    assert set(xor.canvas.diagram.nodes) == {"in", "linear1", "tanh1", "out"}
    xor.type_into(inspector.page.name, "Hidden")
    assert "block1 (Hidden)" in text_in(xor.canvas.findChild(Breadcrumbs))
    xor.select("linear1")
    assert editor.selected_path == "block1/linear1"
    assert inspector.widget().minimumSizeHint().width() <= inspector.viewport().width()
    xor.click(inspector.page.forms[0].links["units"])
    xor.pick_from_menu("Expose as a new setting")
    xor.click(xor.canvas.viewport(), QPoint(600, 20))
    xor.type_into(inspector.page.exposed[0][0], "wide")
    xor.press(editor.project.title, xor.canvas.findChild(Breadcrumbs))
    assert editor.selection == {"block1"}
    xor.type_into(inspector.page.forms[0].fields["wide"].control, "5")
    xor.type_into(inspector.page.forms[0].fields["repeat"].control, "2")
    expected = (2 * 5 + 5) + (5 * 5 + 5) + (5 * 2 + 2)
    assert editor.analysis.parameters == expected
    xor.keys("Ctrl+Shift+G")
    assert (editor.analysis.parameters, editor.project.blocks) == (expected, {})
    assert len(xor.order()) == 7


def test_a_selection_that_cannot_be_a_block_says_why(xor):
    xor.keys("Ctrl+A")
    xor.keys("Ctrl+G")
    assert "features can only stand outside a block" in text_in(xor.canvas)


def test_a_problem_inside_a_block_is_reached_fixed_and_undone_there(xor):
    group_hidden_layer(xor)
    xor.write("\n")
    xor.select("tanh1")
    xor.keys("Del")
    xor.keys("Esc")
    assert xor.editor.entered == ()
    xor.keys("F8")
    assert xor.editor.selected_path == "block1/out"
    xor.press("Connect linear1 to it")
    assert not xor.editor.analysis.errors
    xor.keys("Alt+Up")
    xor.keys("Ctrl+Z")
    assert xor.editor.entered == ("block1",) and xor.editor.analysis.errors


def test_a_block_in_the_library_serves_another_project_until_it_is_removed(xor):
    group_hidden_layer(xor)
    xor.command("my library")
    kept = xor.editor.project.blocks
    xor.answers = [QMessageBox.StandardButton.Discard]
    xor.keys("Ctrl+N")
    xor.write("\tin\n\tflat\n\tblock\n")
    assert xor.editor.project.blocks == kept and "block1" in xor.order()
    xor.keys("Ctrl+Z")
    palette = xor.workspace.layers
    palette.tree.scrollToItem(entry := palette.entries["block:Block 1"])
    assert entry.parent().text(0) == "My library"
    place = palette.tree.visualItemRect(entry).center()
    event = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, place, place)
    QApplication.sendEvent(palette.tree.viewport(), event)
    xor.pick_from_menu("Remove from my library")
    assert "block:Block 1" not in palette.entries and not library.read_library()


def test_a_damaged_library_is_reported_and_not_overwritten(xor):
    library.library_path().parent.mkdir(parents=True)
    library.library_path().write_text("[1, 2]")
    group_hidden_layer(xor)
    xor.command("my library")
    assert "is not a library of blocks" in text_in(xor.canvas)
    assert library.library_path().read_text() == "[1, 2]"


def test_variants_are_kept_renamed_used_and_removed(xor):
    editor, variants = xor.editor, xor.workspace.recipe.variants
    xor.command("keep present")
    xor.write("Bent\n")
    xor.select("tanh1")
    xor.keys("Ctrl+B")
    xor.set_epochs(3)
    xor.command("keep present")
    xor.write("bent\n")
    assert "already a variant called Bent" in text_in(xor.canvas)
    xor.type_into(variants.rows[1].name, "Straight")
    bent, straight = (edits.as_variant(editor.project, name) for name in ("Bent", "Straight"))
    assert [n.bypassed for p in (bent, straight) for n in p.graph.nodes if n.id == "tanh1"] == [
        False,
        True,
    ]
    assert "with tanh1" in text_in(variants.rows[0]) and straight.recipe.epochs == 3
    xor.press("Compare variants", xor.window.toolbar)
    xor.wait_until(lambda: not xor.window.training.active)
    scores = {
        name: run.metrics["test"]["accuracy"] for name, run in xor.window.training.compared.items()
    }
    assert scores["Bent"] > 0.95 > scores["Straight"]
    xor.press("Use its settings", variants.rows[0])
    assert (editor.project.graph, editor.project.recipe) == (bent.graph, bent.recipe)
    xor.press("Replace with present settings", variants.rows[1])
    assert text_in(variants.rows[1]) == "the present settings"
    xor.press("Remove the variant", variants.rows[0])
    assert [each.name for each in editor.project.variants] == ["Straight"]


def test_links_to_exposed_settings_survive_grouping_and_are_resolved_by_pasting_outside(user):
    user.open_template("vgg16")
    editor, before = user.editor, user.editor.analysis.parameters
    user.double_click(user.body("stage1"))
    (linked,) = (node for node in editor.nodes.values() if node.links())
    default = editor.exposed[linked.links()["channels"]]
    user.select(linked.id)
    for keys in ("Ctrl+C", "Ctrl+G", "Ctrl+Shift+G"):
        user.keys(keys)
        assert (editor.analysis.parameters, editor.analysis.problems) == (before, ())
    user.keys("Alt+Up")
    user.keys("Ctrl+V")
    assert editor.selected_node.settings["channels"] == default
