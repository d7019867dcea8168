"""Crashes, other processes, moved data and experiments, as the window meets them."""

import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication, QMessageBox, QToolButton

from layerloom.runs.folder import Run
from layerloom.runtime.fit.optimisers import Optimiser
from layerloom.storage.project_file import load_project, save_project
from layerloom.training.monitor import Monitor
from layerloom.workflows.packing import packed
from layerloom.workflows.starting import new_project
from layerloom.workflows.templates import load_template
from layerloom_gui.mishaps import MishapDialog, log_path
from layerloom_gui.views.more_epochs import MoreEpochs
from tests.gui.user import pixels, shades, visible
from tests.helpers import train, with_recipe
from tests.processes import Stopper, outcome

Buttons = QMessageBox.StandardButton


def opened(user, project, path):
    save_project(project, path)
    user.will_pick(path)
    user.keys("Ctrl+O")
    user.settle()
    return path


def test_unsaved_edits_and_runs_are_offered_after_a_crash(xor, tmp_path):
    xor.set_epochs(2)
    xor.train()
    draft, project = xor.editor.draft, xor.editor.project
    xor.wait_until(lambda: list(draft.folder.glob("*.layerloom")))
    xor.window.files.begin(None)
    assert xor.told == []  # Its window is still open.
    shutil.copytree(draft.folder, tmp_path / "as a crash leaves it")
    xor.answers = [Buttons.Discard]
    xor.keys("Ctrl+N")
    assert not draft.folder.exists()
    shutil.move(tmp_path / "as a crash leaves it", draft.folder)
    xor.answers = [Buttons.Open]
    xor.window.files.begin(None)
    assert xor.editor.project == project and xor.window.isWindowModified()
    assert xor.window.training.report.epochs == 2
    xor.will_pick(tmp_path / "p.layerloom")
    xor.keys("Ctrl+S")
    assert (tmp_path / "p.runs" / "run-1").exists() and not draft.folder.exists()


def test_saving_asks_before_it_replaces_another_windows_work(user, tmp_path):
    path = opened(user, load_template("xor"), tmp_path / "p.layerloom")
    save_project(theirs := with_recipe(load_template("xor"), epochs=77), path)
    user.set_epochs(5)
    user.keys("Ctrl+S")
    assert "changed by another window" in user.told[0] and load_project(path) == theirs
    user.answers = [Buttons.Yes]
    user.keys("Ctrl+S")
    user.keys("Ctrl+S")
    assert len(user.told) == 2 and load_project(path).recipe.epochs == 5


def test_a_project_is_packed_and_opened_and_moved_data_can_be_located(user, tmp_path, plants_csv):
    project = new_project("tabular-mlp", plants_csv, ["kind"])
    opened(user, project, tmp_path / "p.layerloom")
    user.command("pack")
    user.wait_until(user.dialog().start.isEnabled)
    assert "data/plants.csv" in user.dialog().details.toPlainText()
    assert user.run_dialog(tmp_path / "handout.zip").startswith("Packed 2 files")
    user.will_pick(tmp_path / "handout.zip")
    user.keys("Ctrl+O")
    user.settle()
    assert user.editor.path == tmp_path / "handout" / "p.layerloom" and user.window.data.dataset
    shutil.rmtree(tmp_path / "handout" / "data")
    user.answers = [Buttons.Yes]
    user.will_pick(plants_csv)
    user.window.files.open_path(user.editor.path)
    user.settle()
    assert "Locate it?" in user.told[0] and user.editor.project == project


@pytest.mark.parametrize("is_the_same", [True, False])
def test_runs_follow_located_data_only_if_it_is_the_same(user, tmp_path, plants_csv, is_the_same):
    project = with_recipe(new_project("tabular-mlp", plants_csv, ["kind"]), epochs=1)
    run = train(project, tmp_path / "p.runs" / "run-1")
    lines = plants_csv.read_text(encoding="utf-8").splitlines()
    (moved := tmp_path / "moved.csv").write_text(
        "\n".join(lines if is_the_same else lines[:-9]), "utf-8"
    )
    plants_csv.unlink()
    opened(user, project, tmp_path / "p.layerloom")
    user.answers = [Buttons.Yes]
    user.will_pick(moved)
    user.window.files.open_path(user.editor.path)
    user.settle()
    assert run.project().data.origin.path == str(moved if is_the_same else plants_csv)
    assert user.window.training.is_outdated != is_the_same


def forbid(monkeypatch, folders):
    """As an ACL does. Permissions would not stop root, as whom tests often run."""
    make = os.mkdir

    def mkdir(path, *rest, **options):
        if Path(path).parent in folders and not os.path.exists(path):
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        make(path, *rest, **options)

    monkeypatch.setattr(os, "mkdir", mkdir)


def test_what_is_handed_out_in_a_read_only_folder_goes_elsewhere(user, tmp_path, monkeypatch):
    (share := tmp_path / "share").mkdir()
    project = with_recipe(load_template("xor"), epochs=1)
    with packed(project, "p") as pack:
        pack.write(share / "handout.zip")
    opened(user, project, share / "p.layerloom")
    forbid(monkeypatch, [share])
    user.answers = [Buttons.Yes]
    user.will_pick(tmp_path / "mine")
    user.train()
    assert "read-only" in user.told[0] and (tmp_path / "mine.runs" / "run-1").exists()
    user.will_pick(tmp_path)
    user.window.files.open_path(share / "handout.zip")
    assert user.editor.path == tmp_path / "handout" / "p.layerloom"
    assert sorted(os.listdir(share)) == ["handout.zip", "p.layerloom"]


@pytest.mark.parametrize("action", ["save_as", "step", "more"])
def test_a_run_in_a_read_only_folder_goes_on_elsewhere(user, tmp_path, monkeypatch, action):
    share, project = tmp_path / "share", with_recipe(load_template("xor"), epochs=1)
    run = train(project, share / "p.runs" / "run-1")
    save_project(project, share / "p.layerloom")
    handed_out = [share, *share.rglob("*")]
    for each in handed_out:
        each.chmod(each.stat().st_mode & 0o555)
    forbid(monkeypatch, handed_out)
    user.window.files.open_path(share / "p.layerloom")
    training = user.window.training
    user.answers = [Buttons.Yes] * (action != "save_as")
    user.will_pick(tmp_path / "mine")
    user.window.commands[action].trigger()
    if action == "more":
        user.press("Train on", visible(user.window, MoreEpochs)[0])
    elif action == "step":
        training.toggle_pause()
    user.wait_until(lambda: not training.active)
    copy = Run(tmp_path / "mine.runs" / "run-1")
    assert copy.weights_path.read_bytes() == run.weights_path.read_bytes()
    assert all(each.stat().st_mode & 0o200 for each in copy.folder.rglob("*"))
    assert training.error is None and len(training.runs()) == 1 + (action != "save_as")
    assert len(user.told) == (action != "save_as") and set(share.rglob("*")) < set(handed_out)


def test_an_interrupted_run_shows_as_such_and_resumes(user, tmp_path):
    project = with_recipe(load_template("xor"), epochs=6)
    run = train(project, tmp_path / "p.runs" / "run-1", monitor=Stopper(20))
    run.write_report(run.report().replace(status="running", metrics={}))
    opened(user, project, tmp_path / "p.layerloom")
    assert "was interrupted" in user.window.run_status.text.text()
    user.press("Resume the run")
    training = user.window.training
    user.wait_until(lambda: not training.active and training.curves.epoch == 6)
    assert training.curves.counts["validation"] == 6
    assert outcome(run) == outcome(train(project, tmp_path / "whole"))


def test_a_run_that_is_written_elsewhere_is_followed(user, tmp_path):
    monitor, run, training = Monitor(), Run(tmp_path / "elsewhere"), user.window.training
    monitor.pause()
    with ThreadPoolExecutor() as other:
        other.submit(train, with_recipe(load_template("xor"), epochs=3), run.folder, "cpu", monitor)
        try:
            user.wait_until(lambda: monitor.progress)
            user.will_pick(run.folder)
            user.window.commands["open_run"].trigger()
            assert "Another process" in user.window.run_status.text.text()
            user.wait_until(lambda: monitor.step() or training.curves.epoch > 0)
        finally:
            monitor.resume()
    user.wait_until(lambda: training.report.status == "finished" and training.curves.epoch == 3)


def test_an_error_in_the_worker_gives_a_log_to_copy(xor, monkeypatch):
    xor.set_epochs(1)
    with monkeypatch.context() as patch:
        patch.setattr(Optimiser, "minimise", lambda *_: 1 / 0)
        xor.press("Train")
        xor.wait_until(lambda: xor.window.findChild(MishapDialog))
    xor.press("Copy the log")
    assert "ZeroDivisionError" in QApplication.clipboard().text()
    assert "ZeroDivisionError" in log_path().read_text(encoding="utf-8")
    xor.press("Close")
    xor.train()


def test_runs_queue_while_the_project_is_edited(xor):
    training = xor.window.training
    xor.set_epochs(1)
    xor.keys("F7")
    for epochs in (2, 3):
        xor.set_epochs(epochs)
        xor.keys("Ctrl+Shift+R")
    assert "2 runs queued" in xor.window.run_status.text.text()
    xor.keys("F6")
    xor.wait_until(lambda: not training.active)
    assert [run.report().epochs for run in training.runs()] == [3, 2, 1]


def test_repeats_are_drawn_with_a_band(user, cli, tmp_path):
    opened(user, with_recipe(load_template("xor"), epochs=4), tmp_path / "p.layerloom")
    cli("sweep", "p.layerloom", "--seeds", 3)
    user.show_tab("Experiments")
    panel = user.workspace.experiments
    assert "±" in panel.verdict.text()
    card = panel.cards["loss"]
    with_band = pixels(card)
    lines = [each for each in card.figure.series if each.style != "band"]
    card.show_figure(replace(card.figure, series=lines))
    assert (pixels(card) != with_band).any(axis=2).mean() > 0.03


def test_a_setting_is_marked_for_a_search_where_it_is_edited(xor):
    def choose_for(field, text):
        caption = field.parentWidget().captions[field.setting.name]
        caption.customContextMenuRequested.emit(QPoint())
        xor.pick_from_menu(text)

    units = xor.field("linear1", "units")
    choose_for(units, "Search this setting")
    assert xor.workspace.experiments.isVisible()
    xor.write("3, 5\n")
    assert [(s.node, s.setting, s.values) for s in xor.editor.project.search] == [
        ("linear1", "units", "3, 5")
    ]
    assert not visible(xor.field("linear2", "units"), QToolButton)
    (sign,) = visible(units := xor.field("linear1", "units"), QToolButton)
    assert "3, 5" in sign.toolTip()
    choose_for(units, "Stop searching it")
    assert not (xor.editor.project.search or sign.isVisible())


def test_a_search_from_the_window_and_its_best_applied(user, tmp_path):
    poor = with_recipe(load_template("xor"), epochs=3, learning_rate=1e-6)
    opened(user, poor, tmp_path / "p.layerloom")
    user.show_tab("Experiments")
    panel = user.workspace.experiments
    user.choose(panel.method, "Search the whole grid")
    panel.searched.adder.setFocus()
    user.choose(panel.searched.adder, "learning_rate")
    user.type_into(panel.searched.fields["learning_rate"], "5..1")
    assert "up to a larger one" in panel.searched.complaint.text()
    user.type_into(panel.searched.fields["learning_rate"], "1e-6, 0.03")
    user.press("Start")
    user.wait_until(panel.buttons["start"].isVisible)
    assert panel.verdict.text().startswith("2 of 2 trials"), panel.verdict.text()
    assert shades(panel.cards["progress"]) > 10
    user.press("Apply the best")
    assert user.editor.project.recipe.learning_rate == 0.03
    table = panel.cards["trials"].table
    table.itemActivated.emit(table.topLevelItem(0), 0)
    assert user.window.training.project.recipe.learning_rate == 0.03
    user.press("Export", user.window.toolbar)  # The trial on show can be taken away.
    assert user.dialog().model.currentData() == str(user.window.training.run.folder)
    user.press("Close", user.dialog())
