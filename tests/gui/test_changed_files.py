"""The Data page follows its files when other programs change them."""

import numpy as np
from PIL import Image
from PySide6.QtWidgets import QWidget

from tests.gui.test_data import start
from tests.gui.user import text_in
from tests.helpers import plants, write_csv, write_pngs


def come_back(user):
    """From another program's window."""
    user.qtbot.addWidget(other := QWidget())
    other.show()
    other.activateWindow()
    user.wait_until(lambda: not user.window.isActiveWindow())
    other.close()
    user.focused()


def shows(user, text):
    user.wait_until(lambda: text in text_in(user.workspace.data) and not user.window.data.loading)


def test_an_edited_table_is_read_again_and_an_untouched_one_is_not(user, tmp_path):
    start(user, path := write_csv(tmp_path / "t.csv", plants()[:51]))
    before = user.window.data.dataset
    (tmp_path / "unrelated.txt").write_text("beside it")
    user.window.data.watch.look(30)
    assert not user.window.data.loading and user.window.data.dataset is before
    write_csv(path, plants()[:41])
    come_back(user)
    shows(user, "40 samples")
    assert not user.editor.undoable
    path.unlink()
    come_back(user)
    shows(user, "Choose it again")
    write_csv(path, plants()[:46])
    come_back(user)
    shows(user, "45 samples")


def test_images_that_are_added_or_replaced_show_when_the_tab_does(user, tmp_path):
    images = np.random.default_rng(0).integers(0, 200, (20, 8, 8), np.uint8)
    start(user, folder := write_pngs(tmp_path / "set", images, np.arange(20) % 2))
    user.show_tab("Live")
    first = min(folder.rglob("*.png"))
    Image.fromarray(images[0].T).save(first.with_name("new.png"))
    user.show_tab("Data")
    shows(user, "21 samples")
    user.show_tab("Live")
    first.write_text("no picture")
    user.show_tab("Data")
    shows(user, "20 samples")


def test_train_brings_the_tab_up_to_date(user, tmp_path):
    start(user, path := write_csv(tmp_path / "t.csv", plants()[:51]))
    user.set_epochs(1)
    write_csv(path, plants()[:41])
    user.press("Train")
    user.wait_until(lambda: user.window.training.report and not user.window.training.active)
    assert sum(count for _, count in user.editor.project.data_schema.samples) == 40
