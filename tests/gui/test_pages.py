"""The Data, Design and Results pages, and finding things on them."""

from layerloom_gui.panels.notes import NoteLine
from tests.gui.user import drop, visible
from tests.helpers import write_csv


def test_a_spreadsheet_goes_from_its_notes_to_an_answer_without_the_canvas(user, tmp_path):
    rows = [[n * 7 % 31 if n % 9 else "", n * 5 % 13, "ab"[n % 2]] for n in range(60)]
    drop(user.window, write_csv(tmp_path / "t.csv", [["depth below ground", "x", "y"], *rows]))
    user.wait_until(lambda: user.window.data.dataset)
    user.settle()
    assert user.workspace.data.height() > 600 and not user.canvas.isVisible()
    note = max(visible(user.workspace.data, NoteLine), key=lambda each: len(each.accessibleName()))
    closed = note.height()
    user.click(note)
    user.wait_until(lambda: note.height() > closed)
    project = user.editor.project
    user.editor.apply("shorten", project.replace(recipe=project.recipe.changed(epochs=2)))
    user.train()
    assert user.workspace.results.isVisible() and user.workspace.results.height() > 560


def test_the_palette_finds_settings_and_views_and_says_what_each_is(xor):
    xor.command("weight decay")
    xor.wait_until(xor.workspace.recipe.form.fields["weight_decay"].control.hasFocus)
    xor.command("split seed")
    xor.wait_until(lambda: xor.workspace.data.isAncestorOf(xor.focused()))
    xor.command("loss surface")
    assert xor.board["surface"].isVisible()
    xor.keys("Ctrl+K")
    xor.write("xor")
    assert {"template", "data set"} <= {each.detail for each in xor.picker().choices}
