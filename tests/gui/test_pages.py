"""The Data, Design and Results pages, and finding things on them."""

from PySide6.QtWidgets import QApplication

from layerloom.workflows.starting import new_project
from layerloom_gui.dialogs.figure import FigureDialog
from layerloom_gui.panels.notes import NoteLine
from tests.gui.test_views import begin
from tests.gui.user import drop, text_in, visible
from tests.helpers import write_csv


def test_a_spreadsheet_goes_from_its_notes_to_an_answer_without_the_canvas(user, tmp_path):
    rows = [[n * 7 % 31 if n % 9 else "", n * 5 % 13, "ab"[n % 2]] for n in range(60)]
    drop(user.window, write_csv(tmp_path / "t.csv", [["depth below ground", "x", "y"], *rows]))
    user.wait_until(lambda: user.window.data.dataset)
    user.settle()
    assert user.workspace.data.height() > 600 and not user.canvas.isVisible()
    note = max(visible(user.workspace.data, NoteLine), key=lambda each: len(each.accessibleName()))
    whole = note.height()
    user.click(note)
    user.wait_until(lambda: note.height() < whole)
    project = user.editor.project
    user.editor.apply("shorten", project.replace(recipe=project.recipe.changed(epochs=2)))
    user.train()
    assert user.workspace.results.isVisible() and user.workspace.results.height() > 560


def test_one_button_cross_validates_and_the_results_outlast_the_data(user, plants_csv, tmp_path):
    begin(user, new_project("tabular-mlp", plants_csv, ["kind"]), epochs=1)
    user.train()
    user.show_tab("Results")
    training, panel = user.window.training, user.workspace.results
    user.press("Cross-validate")
    user.wait_until(lambda: not training.active and panel.isVisible() and "folds" in panel.cards)
    assert "strongest simple rival" in panel.answer.text.text() and not training.is_outdated
    user.wait_until(panel.answer.remark.isHidden)
    user.choose(panel.answer.groups, "soil")
    user.wait_until(lambda: "groups" in panel.cards)
    assert sum(int(row[1]) for row in panel.cards["groups"].figure.rows) == 90
    plants_csv.unlink()
    training.show_run(training.run)
    assert panel.cards["confusion"].figure.heat.values.sum() == 90
    panel.cards["confusion"].save_figure()
    (dialog,) = visible(user.window, FigureDialog)
    dialog.words["title"].setText("Figure 1")
    user.will_pick(tmp_path / "f.svg")
    user.press("SVG…", dialog)
    assert ">Figure 1<" in (tmp_path / "f.svg").read_text(encoding="utf-8")
    assert f"Saved {tmp_path / 'f.svg'}." in text_in(dialog)
    dialog.close()
    user.command("methods")
    user.press("Copy")
    assert "5-fold cross-validation of the 90 samples" in QApplication.clipboard().text()
    user.press("Close")
    user.show_tab("Try")
    user.wait_until(lambda: user.workspace.trial.cards[0].figure)


def test_another_projects_results_open_on_its_run(xor):
    xor.show_tab("Try")
    begin(xor, "tabular-mlp")
    assert xor.workspace.outcomes.currentWidget() is xor.workspace.results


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
