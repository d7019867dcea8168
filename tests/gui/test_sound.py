"""Seeing and hearing clips on the Data page, among the worst mistakes and in Try."""

import miniaudio
import numpy as np
import pytest
from PySide6.QtWidgets import QListWidget

from layerloom.figures.kinds import Table
from layerloom_gui import playing
from layerloom_gui.panels.clips_preview import ChosenClip
from layerloom_gui.views.card import Card
from tests.gui.test_data import start
from tests.gui.user import drop, shades, text_in, visible
from tests.helpers import read_csv
from tests.sounds import tone, write_sound, write_tones


@pytest.fixture
def heard(monkeypatch):
    """What miniaudio's device that plays to nowhere has been given."""
    parts, stream = [], playing._stream

    def overheard(samples):
        count = yield next(inner := stream(samples))
        while True:
            parts.append(inner.send(count))
            count = yield parts[-1]

    monkeypatch.setattr(playing, "_backends", lambda: [miniaudio.Backend.NULL])
    monkeypatch.setattr(playing, "_stream", overheard)
    yield lambda: np.frombuffer(b"".join(parts), np.float32)
    playing.stop()


def test_a_clip_is_shown_and_played_or_the_lack_of_a_device_is_told(
    user, tmp_path, heard, monkeypatch
):
    panel = start(user, write_tones(tmp_path / "set"))
    user.settle()
    (grid,), (chosen,) = visible(panel, QListWidget), visible(panel, ChosenClip)
    item = next(grid.item(n) for n in range(1, grid.count()) if grid.item(n).text() == "high")
    user.click(grid.viewport(), grid.visualItemRect(item).center())
    assert shades(chosen.spectrogram) > 50 and shades(chosen.waveform) > 3
    user.press("Play", chosen)
    user.wait_until(lambda: len(heard()) > 1600)
    assert 1500 <= np.abs(np.fft.rfft(heard()[:1600])).argmax() * 5 <= 2000
    assert not heard()[1600:].any() and playing.NO_DEVICE not in text_in(panel)
    monkeypatch.setattr(playing, "_backends", lambda: [miniaudio.Backend.CUSTOM])
    user.press("Play augmented", chosen)
    assert playing.NO_DEVICE in text_in(panel)


def test_mistakes_and_tried_recordings_are_played_and_predicted_over_time(user, tmp_path, heard):
    folder = write_tones(tmp_path / "set", 40)
    for number in range(20):  # Some of these must be mistaken.
        write_sound(folder / f"{('low', 'high')[number % 2]}/x{number}.wav", tone(900 + number))
    start(user, folder)
    user.set_epochs(3)
    user.train()
    user.show_tab("Results")

    def cards():
        return {each.accessibleName(): each for each in visible(user.window, Card)}

    user.wait_until(lambda: isinstance(getattr(cards().get("Worst mistakes"), "figure", 0), Table))
    table = cards()["Worst mistakes"].table
    user.click(table.viewport(), table.visualRect(table.model().index(0, 0)).center())
    user.wait_until(lambda: heard().any())
    user.show_tab("Try")
    long = write_sound(tmp_path / "long.wav", np.append(tone(350, 0.4), tone(1800, 0.4)))
    user.wait_until(lambda: cards())
    drop(user.workspace.trial, long)
    user.wait_until(lambda: "Over time" in cards())
    assert [len(each.x) for each in cards()["Over time"].figure.series] == [4, 4]
    assert cards()["Waveform"].player.isVisible() and not cards()["Over time"].player.isVisible()
    user.press("Predict to CSV…")
    dialog = user.dialog()
    assert dialog.over_time.isVisible()
    dialog.over_time.click()
    user.type_into(dialog.input, str(long), enter=False)
    user.run_dialog(tmp_path / "out.csv")
    assert [row["start"] for row in read_csv(tmp_path / "out.csv")] == [
        "0.000",
        "0.200",
        "0.400",
        "0.600",
    ]
