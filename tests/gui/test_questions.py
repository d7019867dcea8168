"""Questions, guesses and each column's reading, on the Data page."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QComboBox, QLabel, QPushButton

from layerloom_gui import theme
from layerloom_gui.dialogs.column import ColumnDialog
from layerloom_gui.panels.questions import QuestionCard
from layerloom_gui.panels.rows_preview import RowsPreview
from tests.gui.test_data import choose, start
from tests.gui.user import drop, near, text_in, visible
from tests.helpers import write_csv

ROWS = 120


def noise(seed):
    return np.random.default_rng(seed).normal(50, 10, ROWS).round(1).tolist()


def flagged(seed):
    return [f"{value} p" if row % 3 == 0 else value for row, value in enumerate(noise(seed))]


def table(folder, **columns):
    return write_csv(folder / "t.csv", [list(columns), *zip(*columns.values(), strict=True)])


def cards(user):
    return visible(user.workspace.data, QuestionCard)


def cells(user, name):
    (preview,) = visible(user.workspace.data, RowsPreview)
    return [preview.item(row, place_of(preview, name)).text() for row in range(4)]


def place_of(preview, name):
    titles = [preview.horizontalHeaderItem(n).text() for n in range(preview.columnCount())]
    return [title.split("\n")[0] for title in titles].index(name)


def from_heading(user, name, entry):
    (preview,) = visible(user.workspace.data, RowsPreview)
    header = preview.horizontalHeader()
    left = header.sectionViewportPosition(place_of(preview, name))
    user.click(header.viewport(), QPoint(left + 20, 10))
    user.pick_from_menu(entry)
    user.settle()


def is_in_sight(widget):
    return widget.visibleRegion().boundingRect() == widget.rect()


def test_train_leads_to_a_blocking_question_and_an_answer_is_one_step(user, tmp_path):
    start(user, table(tmp_path, rate=flagged(0), size=noise(1), y=noise(2)))
    user.set_epochs(1)
    user.show_tab("Live")
    assert "'rate'" in text_in(user.workspace.problems)
    user.press("Train")
    (card,) = cards(user)
    assert not user.window.training.active and not user.told
    assert card.hasFocus() and near(card, theme.colours.error).sum() > 1000
    steps = len(user.editor.undoable)
    user.write("\t ")  # to the first answer, which reads just the number
    user.settle()
    assert not cards(user) and not user.workspace.problems.isVisible()
    assert cells(user, "rate")[0] == f"{noise(0)[0]} p → {noise(0)[0]:g}"
    assert len(user.editor.undoable) == steps + 1
    user.keys("Ctrl+Z")
    user.settle()
    user.show_tab("Live")
    user.press("Answer…")
    assert len(cards(user)) == 1
    user.press("Leave the column out")
    user.press("Train")  # while the answer is still being read
    user.wait_until(lambda: user.window.training.report and not user.window.training.active)
    assert user.window.training.project.data.roles == {"rate": "ignore"}


def test_what_to_predict_is_picked_from_a_list_and_does_not_block(user, tmp_path):
    start(user, table(tmp_path, **{f"dose {each}": noise(n) for n, each in enumerate("abcdefg")}))
    (card,) = cards(user)
    assert not user.workspace.problems.isVisible() and not near(card, theme.colours.error).any()
    (answers,) = visible(card, QComboBox)
    QTest.keyClick(answers, Qt.Key.Key_Down)
    assert answers.view().isVisible() and not user.window.data.loading
    user.choose(answers, "dose c")
    user.settle()
    assert not cards(user) and "Target dose c" in text_in(user.workspace.data)


@pytest.mark.parametrize("count", [1, 8])
def test_dropped_data_shows_its_questions_above_the_data(user, tmp_path, count):
    columns = {f"<b>r&d</b> {n}": flagged(n) for n in range(count)}
    drop(user.window, table(tmp_path, **columns, size=noise(20), y=noise(21)))
    user.wait_until(lambda: user.window.data.dataset)
    user.settle()
    asked = cards(user)
    assert len(asked) == count and all(map(is_in_sight, asked[:3]))
    assert all(map(is_in_sight, visible(asked[0], QPushButton)))
    (words,) = (each for each in visible(asked[0], QLabel) if "<b>r&d</b> 0" in each.text())
    assert words.textFormat() == Qt.TextFormat.PlainText
    assert visible(user.workspace.data, RowsPreview)[0].viewport().height() > 80
    assert user.window.size().toTuple() == (1366, 768)
    assert not user.canvas.isVisible()


def test_a_guess_is_shown_in_the_cells_and_undone_by_its_button(user, tmp_path):
    depth = [-9999 if row % 10 == 0 else value for row, value in enumerate(noise(0))]
    panel = start(user, table(tmp_path, depth=depth, size=noise(1), y=noise(2)))
    assert cells(user, "depth")[0].endswith(" → missing") and "→" not in cells(user, "depth")[1]
    user.press("It is a measurement")
    user.settle()
    assert float(cells(user, "depth")[0]) == -9999 and "missing" not in text_in(panel)


def test_how_a_column_is_read_can_be_seen_and_changed(user, tmp_path):
    days = [f"0{1 + n % 9}/0{1 + n // 9 % 8}/{2001 + n % 7}" for n in range(ROWS)]
    start(user, table(tmp_path, day=days, size=noise(1), y=noise(2)))
    for order, second in (("month first", "2002-02-01"), ("day first", "2002-01-02")):
        from_heading(user, "day", "How it is read…")
        (dialog,) = visible(user.window, ColumnDialog)
        shown = {name for name, field in dialog.form.fields.items() if field.isVisible()}
        assert shown == {"dates", "century", "missing"}
        assert order != "day first" or "with the month first" in text_in(dialog)
        user.choose(dialog.form.fields["dates"].control, order)
        user.press("OK", dialog)
        user.settle()
        assert cells(user, "day")[1] == f"02/01/2002 → {second}"
    for ending, arrow in (("Cancel", ""), ("OK", " → missing")):
        from_heading(user, "size", "How it is read…")
        dialog = QApplication.activeModalWidget()
        user.wait_until(dialog.isActiveWindow)
        user.click(line := dialog.form.fields["missing"].control)
        QTest.keyClicks(line, f"{noise(1)[0]}|refused")
        user.press(ending, dialog)
        user.settle()
        assert cells(user, "size")[0] == f"{noise(1)[0]}{arrow}"
    assert len(user.editor.undoable) == 3


def test_a_target_may_hold_several_labels(user, tmp_path):
    tags = [("red", "red;big", "big;old", "old")[n % 4] for n in range(ROWS)]
    panel = start(user, table(tmp_path, size=noise(1), label=tags))
    from_heading(user, "label", "Category")
    assert "Target label: 4 classes" in text_in(panel)
    from_heading(user, "label", "Several labels")
    assert "Target label: 3 labels" in text_in(panel) and not user.editor.analysis.errors


def test_copies_stay_together_unless_the_user_parts_them(user, tmp_path):
    a, b, y = (noise(seed)[:30] * 4 for seed in range(3))
    start(user, table(tmp_path, a=a, b=b, y=y))

    def shared():
        train, _, test = user.window.data.dataset.splits
        return set(train % 30) & set(test % 30)

    assert not shared()
    choose(user, "Split", "Copies", "split like any others")
    assert shared()
