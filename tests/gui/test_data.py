"""The Data page: overruling guesses, previews, and cancelling."""

import threading

import numpy as np
from PySide6.QtWidgets import QComboBox, QLineEdit, QListWidget, QTabWidget

from layerloom.data import loading
from layerloom.runtime.base.progress import report
from layerloom_gui import theme
from layerloom_gui.panels.rows_preview import RowsPreview
from layerloom_gui.panels.shares import ShareBar
from tests.core.test_tables import write_xlsx
from tests.gui.user import near, pixels, text_in, visible
from tests.helpers import plants, write_csv, write_pngs


def start(user, path):
    user.will_pick(path)
    user.press("Start from a folder…" if path.is_dir() else "Start from a file…")
    user.wait_until(lambda: user.window.data.dataset)
    return user.workspace.data


def control(user, page, name, kind=QComboBox):
    (tabs,) = visible(user.workspace.data, QTabWidget)
    index = [tabs.tabText(n) for n in range(tabs.count())].index(page)
    user.click(tabs.tabBar(), tabs.tabBar().tabRect(index).center())
    (found,) = (each for each in visible(tabs, kind) if each.accessibleName() == name)
    return found


def choose(user, page, name, text):
    user.choose(control(user, page, name), text)
    user.settle()


def types(user):
    return {node.type for node in user.editor.project.graph.nodes}


def test_distributions_and_balance_are_shown_and_classes_can_be_weighed(user, tmp_path):
    header, *rows = plants()
    rows += [row for row in rows if row[4] == "fern"] * 3
    panel = start(user, write_csv(tmp_path / "t.csv", [header, *rows]))
    (table,) = visible(panel, RowsPreview)
    assert near(table.horizontalHeader(), theme.colours.accent).sum() > 50
    split, classes = visible(panel, ShareBar)
    assert split.accessibleDescription().startswith("train: 126 (70.0%)")
    line = pixels(classes)[1]
    assert 0.64 < (line == line[2]).all(axis=1).mean() < 0.69  # two thirds are ferns
    user.press("Weigh the classes equally")
    assert user.editor.project.graph.nodes[-1].settings["balance"]


def test_the_sheet_and_the_split_can_be_chosen(user, tmp_path):
    other = [["a", "b", "dose"], *([n % 7, n % 5, n * 1.5] for n in range(30))]
    panel = start(user, write_xlsx(tmp_path / "t.xlsx", Plants=plants(), Other=other))
    choose(user, "Split", "Split", "by group: soil")
    assert "each of its 3 groups stays together" in text_in(panel)
    choose(user, "File", "Sheet", "Other")
    assert "Target dose: 1 number" in text_in(panel)
    assert not user.editor.analysis.problems


def test_a_suggested_network_follows_the_task_and_an_edited_one_stays(user, plants_csv):
    start(user, plants_csv)
    choose(user, "Task", "Target", "weight")
    choose(user, "Task", "Task", "forecast")
    assert "linear_forecast" in types(user)
    user.set_epochs(3)
    user.show_tab("Data")
    choose(user, "Task", "Task", "regress")
    assert "linear_forecast" in types(user) and user.editor.project.recipe.epochs == 3
    user.press("Suggest a network")
    user.settle()
    assert "linear_forecast" not in types(user) and not user.editor.analysis.problems
    user.keys("Ctrl+Z")
    assert "linear_forecast" in types(user)


def test_augmentation_is_previewed_beside_each_image(user, tmp_path):
    ramps = np.tile(np.linspace(0, 255, 16).astype(np.uint8), (30, 16, 1))
    panel = start(user, write_pngs(tmp_path / "set", ramps, np.arange(30) % 2))
    choose(user, "Augment", "Flip", "horizontal")
    (grid,) = visible(panel, QListWidget)
    icons = (grid.item(n).icon().pixmap(128, 64).toImage() for n in range(grid.count()))
    ends = {tuple(each.pixelColor(x, 9).red() for x in (1, 62, 65, 126)) for each in icons}
    assert ends == {(0, 255, 0, 255), (0, 255, 255, 0)}


def test_a_file_that_is_refused_can_be_read_with_other_settings(user, tmp_path):
    text = "\n".join(",".join(map(str, row)) for row in plants())
    (tmp_path / "t.csv").write_bytes(text.encode("utf-32"))
    user.will_pick(tmp_path / "t.csv")
    user.press("Start from a file…")
    user.wait_until(lambda: "not a table" in text_in(user.workspace.data))
    assert not user.told
    user.type_into(control(user, "File", "Encoding", QLineEdit), "utf-32")
    user.settle()
    assert "Target kind: 3 classes" in text_in(user.workspace.data)
    assert "output" in types(user)


def test_another_target_can_be_chosen_when_a_table_is_refused(user, tmp_path):
    header, *rows = plants()
    rows = [["" if index % 9 else "wilted", *row] for index, row in enumerate(rows)]
    user.will_pick(write_csv(tmp_path / "t.csv", [["label", *header], *rows]))
    user.press("Start from a file…")
    user.wait_until(lambda: "nothing to predict" in text_in(user.workspace.data))
    choose(user, "Task", "Target", "kind")
    assert "Target kind: 3 classes" in text_in(user.workspace.data)
    assert "output" in types(user)


def test_a_long_load_shows_its_progress_and_can_be_cancelled(user, plants_csv, monkeypatch):
    stopped = threading.Event()

    def endless(path, settings):
        try:
            while not stopped.wait(0.01):
                report("Decoding the images", 0.4)
        finally:
            stopped.set()

    user.open_template("xor")
    user.show_tab("Data")
    monkeypatch.setattr(loading, "_guessed", endless)
    user.will_pick(plants_csv)
    user.press("File…")
    try:
        user.wait_until(lambda: "Decoding the images…" in text_in(user.window.status))
        user.press("Cancel", user.window.status)
        assert stopped.wait(10) and not user.editor.modified
    finally:
        stopped.set()
    assert "Generated: xor" in text_in(user.workspace.data)
