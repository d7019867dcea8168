"""Reading a plot back off the screen, and pointing at it."""

import numpy as np
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QColor, QMouseEvent
from PySide6.QtWidgets import QApplication

from layerloom.figures.kinds import Chart, Passage, Table, Tiles
from layerloom.figures.legend import colour_of
from layerloom.figures.pixels import Sheet, paint
from layerloom.figures.scales import cell_centres, scales
from layerloom_gui import theme
from tests.gui.user import NO_KEYS, pixels, shades


def position_of(plot, x, y):
    """Where these values of the axes are on the widget."""
    if isinstance(plot.figure, Chart):
        x, y = (float(s.place(v)) for s, v in zip(scales(plot.figure), (x, y), strict=True))
    return plot.box.mapViewToScene(QPointF(x, y))


def assert_on_screen(card):
    """The figure's own numbers say where which colours must be."""
    figure = card.figure
    if not isinstance(figure, Chart | Tiles):
        content = {Table: "table", Passage: "passage"}.get(type(figure), "diagram")
        assert getattr(card, content).isVisible() and shades(getattr(card, content)) > 20
        return
    plot, screen = card.plot, pixels(card.plot)

    def around(x, y, reach=1):
        place = position_of(plot, x, y).toPoint()
        assert plot.rect().contains(place), card.title
        top, left = max(place.y() - reach, 0), max(place.x() - reach, 0)
        return screen[top : place.y() + reach + 1, left : place.x() + reach + 1].reshape(-1, 3)

    def share_matching(picture, xs, ys):
        ground = np.array(QColor(theme.colours.canvas).getRgb()[:3])
        colours = ground + (picture[..., :3] - ground) * (picture[..., 3:] / 255)
        cells = np.random.default_rng(0).integers(0, picture.shape[:2], (60, 2))
        misses = [np.abs(around(xs[c], ys[r]) - colours[r, c]).sum(1).min() for r, c in cells]
        assert np.ptp(colours.reshape(-1, 3), axis=0).max() > 40, card.title
        return np.mean(np.array(misses) < 40)

    if isinstance(figure, Tiles):
        sheet = Sheet(figure, plot.box.width(), plot.box.height()).paint()
        assert share_matching(sheet, *(np.arange(n) + 0.5 for n in sheet.shape[1::-1])) > 0.7, (
            card.title
        )
        return
    if figure.heat:
        counts = paint(figure.heat).shape[1::-1]
        places = (
            cell_centres(s.low, s.high, n) for s, n in zip(scales(figure), counts, strict=True)
        )
        assert share_matching(paint(figure.heat), *places) > 0.6, card.title
    # One series may cover another, so any of their colours will do.
    inks = (colour_of(s.colour, theme.colours.muted, theme.colours.text) for s in figure.series)
    inks, found = np.array([QColor(each).getRgb()[:3] for each in inks]), []
    for series in (each for each in figure.series if each.style not in ("faint", "links", "rings")):
        # A bar far shorter than the longest has no pixel.
        lengths = np.abs(
            {"bars": series.x, "columns": series.y}.get(series.style, np.ones(len(series.x)))
        )
        for x, y, length in list(zip(series.x, series.y, lengths, strict=True))[
            :: len(lengths) // 12 + 1
        ]:
            if length > 0.02 * lengths.max():
                found.append(np.abs(around(x, y, 3)[:, None] - inks).sum(2).min() < 220)
    assert np.mean(found) > 0.7 if found else figure.heat, figure.title


def hover(plot, x, y):
    place = position_of(plot, x, y)
    none = Qt.MouseButton.NoButton
    QApplication.sendEvent(
        plot.viewport(), QMouseEvent(QEvent.Type.MouseMove, place, place, none, none, NO_KEYS)
    )


def click_at(user, card, x, y):
    user.click(card.plot.viewport(), position_of(card.plot, x, y).toPoint())


def place_on(card, area):
    """Where the middle of this area of the card's diagram is on the widget."""
    return card.diagram.sheet.placing.map(QPointF(*area.centre)).toPoint()
