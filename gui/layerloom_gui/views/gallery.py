"""Cards in rows that fill the width, and scroll up and down."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QScrollArea

from layerloom.figures.kinds import Table
from layerloom_gui.views.card import Card
from layerloom_gui.views.shelf import GAP, Shelf

_LEAST_HEIGHT, _MOST_HEIGHT = 256, 400
_AROUND_TABLE = 104  # its title, caption and header
_MOST_STRETCH = 1.6  # or a card that is alone in its row would be as wide as the page


class Gallery(Shelf):
    def __init__(self) -> None:
        super().__init__()
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)

    def wheelEvent(self, event: QWheelEvent) -> None:
        QScrollArea.wheelEvent(self, event)

    def _arrange(self) -> None:
        room, rows = self.viewport().size(), list[list[Card]]()
        for card in (each for each in self.cards if not each.is_enlarged):
            if not rows or _length([*rows[-1], card]) > room.width() - GAP:
                rows.append([])
            rows[-1].append(card)
        pitch, top = room.height() - GAP, GAP
        if rows[1:]:
            pitch = min(max(pitch // 2, _LEAST_HEIGHT), _MOST_HEIGHT)
        for cards in rows:
            stretch = (room.width() - GAP) / _length(cards)
            stretch = min(stretch, _MOST_STRETCH) if rows[1:] else stretch
            height = min(pitch, max(_height(card, pitch) for card in cards))
            self._place(cards, top, height, stretch)
            top += height
        self._body.resize(room.width(), top)
        self.sight_changed.emit()


def _height(card: Card, pitch: int) -> int:
    """A short table needs less than a plot."""
    if not isinstance(card.figure, Table):
        return pitch
    return _AROUND_TABLE + card.table.sizeHintForRow(0) * len(card.figure.rows)


def _length(cards: list[Card]) -> int:
    return sum(card.least_width + GAP for card in cards)
