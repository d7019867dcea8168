"""Translating and tagging in the window."""

from PySide6.QtTest import QTest

from layerloom.figures.pixels import CLASS_COLOURS
from tests.core.test_tagging import sentences, write_conll
from tests.core.test_translating import spoken, words
from tests.gui.test_data import choose, start
from tests.gui.test_results import results_of, trial_of
from tests.gui.test_views import drawn
from tests.helpers import write_csv


def test_pairs_are_translated_and_try_shows_a_beam(user, tmp_path):
    pairs = [("word", "sounds"), *((each, spoken(each)) for each in words(80))]
    user.window.files.start_from(write_csv(tmp_path / "pairs.csv", pairs))
    user.settle()
    choose(user, "Task", "Task", "translate")
    user.set_epochs(1)
    assert list(results_of(user).cards) == ["scores", "lengths", "worst"]
    QTest.keyClicks((panel := trial_of(user)).entry.box, "box")
    assert [row[0] for row in drawn(user, panel.cards[0]).figure.rows[:2]] == ["greedy", "beam 1"]


def test_tags_are_coloured(user, tmp_path):
    start(user, write_conll(tmp_path / "names.conll", sentences(60)))
    user.set_epochs(12)
    results_of(user)
    QTest.keyClicks((panel := trial_of(user)).entry.box, "we met Abba Fade")
    user.wait_until(lambda: str(drawn(user, panel.cards[0]).figure) == "we met [Abba Fade: person]")
    cursor = panel.cards[0].passage.document().find("Fade")
    assert cursor.charFormat().background().color().name() == CLASS_COLOURS[0]
