"""Presentation mode enlarges type, lines and views, and leaves no trace."""

import pytest
from PySide6.QtWidgets import QLabel, QWidget

from layerloom_gui import theme
from tests.gui.user import near, visible


@pytest.fixture(autouse=True)
def _usual_size(application):
    yield
    theme.set_zoom(1)


def sizes(window):
    return {
        each: (each.fontMetrics().height(), each.minimumWidth(), each.maximumHeight())
        for each in visible(window, QWidget)
    }


def test_one_key_enlarges_all_type_and_lines_and_puts_them_back(xor):
    xor.set_epochs(3)
    xor.train()
    card = next(each for each in xor.board.shelf.cards if each.kind.name == "loss")
    before, margin, zoom = sizes(xor.window), card.plot.box.geometry().left(), xor.canvas.zoom
    thin = near(card.plot, theme.SERIES[0]).sum()
    xor.window.resize(1920, 1080)
    xor.keys("F11")
    xor.settle()
    during = sizes(xor.window)
    assert all(during[each][0] >= 1.35 * before[each][0] for each in during.keys() & before)
    assert card.plot.box.geometry().left() >= 1.4 * margin and xor.canvas.zoom > 1.2 * zoom
    assert near(card.plot, theme.SERIES[0]).sum() > 2 * thin
    (late := QLabel("made later", xor.window)).setFont(theme.font(12))
    xor.wait_until(lambda: late.font().pixelSize() == 18)
    card.enlarge()
    assert card.window().isFullScreen()
    card.enlarge()
    xor.window.activateWindow()
    xor.wait_until(xor.window.isActiveWindow)
    xor.keys("F11")
    xor.window.resize(1366, 768)
    xor.settle()
    after = sizes(xor.window)
    assert [each for each in after.keys() & before if after[each] != before[each]] == []
