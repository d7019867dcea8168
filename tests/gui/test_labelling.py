"""Labelling in the gallery, by mouse and keys."""

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from layerloom.workflows.labelling import features
from layerloom.workflows.labelling.suggestions import normalised
from layerloom_gui.labelling import dialog
from layerloom_gui.labelling.dialog import LabelDialog
from tests.gui.test_views import begin
from tests.helpers import with_recipe


@pytest.fixture(autouse=True)
def _pixels_as_features(monkeypatch):
    def pixels(settings, dataset):
        return normalised(np.float32(dataset.fields["image"]).reshape(-1, 28 * 28))

    monkeypatch.setattr(features, "frozen_features", pixels)
    monkeypatch.setattr(dialog, "needs_download", lambda name: False)


def gallery_of(user, folder):
    user.window.files.start_from(folder)
    user.settle()
    user.press("Label images…", user.window.workspace.data)
    return user.window.findChild(LabelDialog)


def click(user, gallery, place, modifier=Qt.KeyboardModifier.NoModifier):
    centre = gallery.grid.visualRect(gallery.images.index(place)).center()
    user.qtbot.mouseClick(gallery.grid.viewport(), Qt.MouseButton.LeftButton, modifier, centre)


def test_keys_relabel_and_exclude_and_the_project_can_undo(user, pictures):
    gallery = gallery_of(user, pictures)
    names, before = gallery.work.names, user.editor.project
    click(user, gallery, 1)
    click(user, gallery, 2, Qt.KeyboardModifier.ShiftModifier)
    for key in (Qt.Key.Key_2, Qt.Key.Key_Delete, Qt.Key.Key_3):
        user.qtbot.keyClick(gallery.grid, key)
    user.press("Undo", gallery)
    user.press("Done", gallery)
    user.settle()
    data = user.editor.project.data
    assert data.labels == {"label": {names[1]: "shirt", names[2]: "shirt"}}
    assert data.excluded == (names[3],) and user.window.data.dataset.class_name(1) == "shirt"
    while user.editor.undoable:
        user.editor.undo()
    assert user.editor.project == before


def test_the_gallery_shows_the_files_and_not_what_the_network_gets(user, tmp_path):
    (folder := tmp_path / "wide").mkdir()
    for number in range(12):
        stripes = np.tile(np.uint8([0, 255 - number]), (100, 100))
        Image.fromarray(stripes).save(folder / f"{number}.png")
    gallery = gallery_of(user, folder)
    assert gallery.work.as_read(0).values.shape == (64, 64)
    user.wait_until(lambda: gallery.images.thumbnails.image(0).size().toTuple() == (200, 100))
    user.press("Done", gallery)


def test_the_worst_mistakes_open_in_the_gallery(user, pictures):
    begin(user, "regression", epochs=1)  # Its worst mistakes have no images to relabel.
    user.train()
    user.workspace.bring_up(user.workspace.results)
    user.wait_until(lambda: "worst" in user.workspace.results.cards)
    user.answers = [QMessageBox.StandardButton.Discard]
    for each in sorted((pictures / "boot").iterdir())[::3]:
        each.rename(pictures / "shirt" / each.name)
    user.window.files.start_from(pictures)
    user.settle()
    project, results = user.editor.project, user.workspace.results
    user.editor.apply("shorten", with_recipe(project, epochs=1))
    user.train()
    user.workspace.bring_up(results)
    user.wait_until(lambda: "worst" in results.cards)
    results.reveal("worst")
    user.press("Relabel…", results.cards["worst"])
    gallery, worst = user.window.findChild(LabelDialog), results.cards["worst"].figure
    assert gallery.images.rows.tolist() == list(worst.samples) != []
    user.press("Done", gallery)


def test_suggestions_are_no_labels_until_they_are_accepted(user, pictures, tmp_path):
    (flat := tmp_path / "flat").mkdir()
    truth = [each.parent.name for each in sorted(pictures.glob("*/*.png"), key=lambda e: e.name)]
    for each in list(pictures.glob("*/*.png")):
        each.rename(flat / each.name)
    gallery = gallery_of(user, flat)
    for place in range(12):
        click(user, gallery, place)
        user.qtbot.keyClicks(gallery.new_class, truth[place])
        user.qtbot.keyClick(gallery.new_class, Qt.Key.Key_Return)
    user.press("Suggest labels", gallery)
    user.wait_until(lambda: gallery.images.suggestions)
    assert len(gallery.work.settings.labels["label"]) == 12
    assert (np.diff(gallery.images.suggestions.lead[gallery.images.rows[:108]]) >= 0).all()
    gallery.work.label([0], [wrong := next(each for each in truth if each != truth[0])])
    gallery.grid.selectAll()
    user.qtbot.keyClick(gallery.grid, Qt.Key.Key_Return)
    user.press("Done", gallery)
    user.settle()
    dataset = user.window.data.dataset
    assert dataset.class_name(0) == wrong  # Accepting them all overrules no label.
    assert np.mean([dataset.class_name(row) == each for row, each in enumerate(truth)]) > 0.85
    assert not user.editor.analysis.errors and not user.editor.analysis.reconstructs


def test_relabelling_says_why_it_cannot_be_done(xor):
    xor.workspace.results.relabelling_wanted.emit(["a.png"])
    assert "one class each" in xor.told[-1]
