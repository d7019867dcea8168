import shutil

import pytest
from PySide6.QtWidgets import QMenu, QMessageBox

from layerloom.storage.project_file import load_project, save_project
from layerloom.workflows.starting import new_project
from layerloom.workflows.templates import load_template
from layerloom_gui import theme
from tests.gui.user import near, shades, text_in

Button = QMessageBox.StandardButton


def test_pause_resume_and_stop(user):
    user.open_template("xor")
    user.set_epochs(100_000)
    user.press("Train")
    training, status = user.window.training, user.window.run_status
    user.wait_until(lambda: " left" in status.text.text() and user.board["loss"].plot.isVisible())
    assert user.window.status.device.currentText() == "CPU"
    user.press("Pause")
    user.qtbot.wait(400)
    paused_at = training.monitor.progress.step
    user.select("linear2")
    user.wait_until(lambda: user.board["responses"].heading.text() == "Each unit of linear2")
    user.keys("Del")  # A run has its own copy of the project.
    assert training.monitor.progress.step == paused_at
    assert status.text.text().startswith("Paused")
    user.press("Resume")
    user.wait_until(lambda: training.monitor.progress.step > paused_at)
    user.press("Stop")
    user.wait_until(lambda: not training.active)
    assert status.text.text().startswith("Stopped early. Test accuracy")
    user.show_tab("Results")
    assert "baseline" in user.workspace.results.cards["scores"].figure.header


def test_leaving_asks_about_training_and_about_unsaved_work(user, tmp_path):
    user.open_template("xor")
    user.set_epochs(100_000)
    user.press("Train")
    user.wait_until(user.board["loss"].plot.isVisible)
    assert not user.window.close()
    assert user.window.training.active
    user.answers = [Button.Yes, Button.Save]
    user.will_pick(tmp_path / "kept")
    user.keys("Ctrl+N")
    assert user.told[-1] == "Save XOR and its trained weights?"
    assert load_project(tmp_path / "kept.layerloom").recipe.epochs == 100_000
    assert (tmp_path / "kept.runs/run-1/weights.safetensors").exists()
    assert not list((tmp_path / "app-data").rglob("*.json"))
    user.keys("Ctrl+T")
    user.press("kept", user.window.welcome)
    assert user.editor.path == tmp_path / "kept.layerloom"


def test_a_run_saved_with_its_project_still_finds_the_data(user, plants_csv, tmp_path):
    user.will_pick(plants_csv)
    user.press("Start from a file…")
    user.wait_until(lambda: user.window.data.dataset)
    user.train()
    user.will_pick(tmp_path / "deep/er/p.layerloom")
    user.keys("Ctrl+S")
    assert user.window.training.run.folder == tmp_path / "deep/er/p.runs/run-1"
    assert user.window.training.run.project().data.origin.path == str(plants_csv)


def test_save_as_takes_the_run_on_show_along(user, tmp_path):
    user.open_template("xor")
    user.train()
    for name in ("first", "second"):
        user.will_pick(tmp_path / name)
        user.keys("Ctrl+Shift+S")
    weights = [
        (tmp_path / f"{n}.runs/run-1/weights.safetensors").read_bytes() for n in ("first", "second")
    ]
    assert weights[0] == weights[1]
    assert user.window.commands["predict"].isEnabled()
    menus = {each.title(): each for each in user.window.findChildren(QMenu)}
    menus["&File"].aboutToShow.emit()
    menus["Open &recent"].actions()[1].trigger()
    assert user.editor.path == tmp_path / "first.layerloom"


def test_a_lessons_variants_train_with_one_click_and_plot_together(user):
    user.open_template("optimisers")
    user.press("Compare variants")
    user.wait_until(lambda: not user.window.training.active)
    user.qtbot.wait(10)
    for colour in theme.SERIES[:4]:
        assert near(user.board["loss"].plot, colour).sum() > 20
    assert "Momentum" in user.board["loss"].legend.text()
    assert len(user.window.training.runs()) == 4
    user.show_tab("Results")
    assert user.workspace.results.cards["variants"].table.topLevelItem(2).text(0) == "RMSProp"
    user.train()
    assert "Momentum" not in user.board["loss"].legend.text()


@pytest.mark.parametrize("name", ["forecast-lstm", "text-lstm", "char-rnn", "unet", "gcn", "gin"])
def test_each_kind_of_data_has_a_preview(user, name):
    user.open_template(name)
    user.show_tab("Data")
    assert shades(user.workspace.data.preview) > 10


def test_a_truncated_file_and_a_failed_save_lose_nothing(user, tmp_path):
    user.open_template("xor")
    user.set_epochs(7)
    path = tmp_path / "cut.layerloom"
    save_project(load_template("mlp"), path)
    path.write_bytes(cut := path.read_bytes()[:900])
    user.will_pick(path)
    user.keys("Ctrl+O")
    assert "cut.layerloom is damaged at line" in user.told[-1]
    user.will_pick(path / "inside-a-file.layerloom")
    user.keys("Ctrl+S")
    assert user.told[-1].startswith("Could not save")
    assert user.editor.modified and user.editor.project.recipe.epochs == 7
    assert path.read_bytes() == cut


def test_missing_data_is_named_and_can_be_found_again(user, plants_csv, tmp_path):
    path = tmp_path / "p.layerloom"
    save_project(new_project(None, plants_csv, ["soil"]), path)
    saved = path.read_bytes()
    (tmp_path / "moved").mkdir()
    moved = shutil.move(plants_csv, tmp_path / "moved")
    user.will_pick(path)
    user.press("Open a project…")
    user.settle()
    assert str(plants_csv) in text_in(user.workspace.problems)
    assert user.canvas.diagram.nodes[user.order()[-1]].face.shape == "3"
    user.keys("Ctrl+S")
    assert path.read_bytes() == saved
    user.press("Train")
    user.wait_until(lambda: not user.window.training.active)
    assert str(plants_csv) in text_in(user.workspace.results)
    user.show_tab("Data")
    user.will_pick(moved)
    user.press("File…")
    user.settle()
    assert user.window.run_status.text.text() == ""
    assert user.editor.project.data.targets == ("soil",)
    user.train()


def test_an_export_asks_before_replacing_and_a_failure_is_shown(user, tmp_path):
    user.open_template("xor")
    (tmp_path / "m.safetensors").write_text("mine")
    user.export("safetensors", tmp_path / "m.safetensors")
    assert "already exists" in user.told[-1]
    assert (tmp_path / "m.safetensors").read_text() == "mine"
    user.answers = [Button.Yes]
    assert "is a file, but a python export is a folder" in user.export(
        "Python", tmp_path / "m.safetensors"
    )
