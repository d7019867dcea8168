"""The window's side of the overwrite guard, of a full disk, and of downloads."""

import errno
import os
import shutil

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QMessageBox

from layerloom.runs.folder import all_runs
from layerloom.storage.project_file import load_project, save_project
from layerloom.workflows.pretrained import pretrained_network
from layerloom.workflows.starting import new_project
from layerloom_gui.views.saving import ask_and_save
from tests.helpers import data_at, train, with_recipe

Buttons = QMessageBox.StandardButton


@pytest.fixture
def run(user, tmp_path, plants_csv):
    project = with_recipe(new_project("tabular-mlp", plants_csv, ["kind"]), epochs=1)
    save_project(project, tmp_path / "p.layerloom")
    run = train(project, tmp_path / "p.runs" / "run-1")
    user.window.files.open_path(tmp_path / "p.layerloom")
    user.settle()
    return run


def test_no_dialog_replaces_the_data_or_writes_into_a_run(user, run, plants_csv):
    before, user.answers = plants_csv.read_bytes(), [Buttons.Yes]
    assert "project's data" in user.export("safetensors", plants_csv)
    assert "into the run" in user.export("safetensors", run.weights_path)
    user.wait_until(lambda: user.board["loss"].figure)
    user.will_pick(plants_csv)
    ask_and_save(user.board["loss"], user.board["loss"].figure, ".csv")
    assert "project's data" in user.told[-1] and plants_csv.read_bytes() == before
    user.will_pick(run.folder / "diagram.svg")
    user.window.save_picture()
    user.will_pick(run.project_path)
    user.window.files.save_as()
    assert ["into the run" in each for each in user.told] == [False, True, True]


def test_a_runs_own_project_is_saved_elsewhere(user, run, tmp_path):
    user.window.files.open_path(run.project_path)
    user.settle()
    user.set_epochs(7)
    user.answers = [Buttons.Yes]
    user.will_pick(tmp_path / "mine")
    user.keys("Ctrl+S")
    assert run.project().recipe.epochs == 1
    assert load_project(tmp_path / "mine.layerloom").recipe.epochs == 7


def test_an_export_to_a_folder_asks_with_the_files_that_it_would_replace(user, run, tmp_path):
    (tmp_path / "m").mkdir()
    (script := tmp_path / "m" / "train.py").write_text("mine")
    assert user.export("Python", script.parent) == "Nothing was written."
    assert "would replace train.py." in user.told[0] and script.read_text() == "mine"
    user.answers = [Buttons.Yes]
    assert user.export("Python", script.parent).startswith("Wrote")
    assert script.read_text() != "mine"


def test_a_report_has_samples_once_they_are_ticked(user, run, tmp_path):
    user.press("Export", user.window.toolbar)
    user.choose(user.dialog().format, "Report")
    assert not user.dialog().samples.isChecked()
    user.click(user.dialog().samples, QPoint(6, 6))
    assert "shows samples" in user.run_dialog(tmp_path / "r.html")
    assert "Worst mistakes" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_first_save_to_a_full_disk_leaves_whole_runs_and_can_be_repeated(
    xor, tmp_path, monkeypatch
):
    xor.set_epochs(1)
    xor.train()
    xor.train()
    copy, runs = shutil.copyfileobj, tmp_path / "p.runs"

    def copy_until_full(source, target):
        if (runs / "run-1").exists() and "weights" in source.name:
            raise OSError(errno.ENOSPC, "No space left on device")
        copy(source, target)

    xor.will_pick(tmp_path / "p.layerloom")
    with monkeypatch.context() as full:
        full.setattr(shutil, "copyfileobj", copy_until_full)
        xor.keys("Ctrl+S")
    assert f"{runs / 'run-2'}: No space left on device." in xor.told[0]
    assert os.listdir(runs) == ["run-1"] and xor.window.isWindowModified()
    xor.keys("Ctrl+S")
    assert [each.report().status for each in all_runs(runs)] == ["finished"] * 2


def test_a_download_is_asked_for_once_and_can_be_declined(user, photos, hub):
    user.answers = [Buttons.No]
    user.window.files.start_from(photos)
    user.settle()
    assert len(user.told) == 1 and "88 MB" in user.told[0] and not hub.requests
    assert "small CNN" in user.editor.project.description


def test_a_download_shows_progress_and_can_be_cancelled(user, photos, hub):
    hub.stalls, user.answers, data = "halfway", [Buttons.Yes], user.window.data
    user.window.files.start_from(photos)
    user.wait_until(lambda: "(88 MB)" in data.load.doing and data.load.share)
    user.qtbot.wait(150)
    user.press("Cancel", user.window.status)
    assert not data.loading and not user.window.has_project


def test_training_asks_before_it_fetches_a_projects_first_weights(user, photos, hub):
    user.editor.open(pretrained_network("resnet18").replace(data=data_at(photos)), None)
    user.settle()
    user.answers = [Buttons.No]
    user.press("Train")
    user.settle()
    assert len(user.told) == 1 and "47 MB" in user.told[0]
    assert not hub.requests and not user.window.training.active
    user.answers = [Buttons.Yes]
    user.press("Train")
    user.wait_until(lambda: user.window.training.error)
    assert "safetensors" in user.window.training.error, "it went on, with what the server sent"
