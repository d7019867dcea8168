"""Cards in rows that fill the width, and scroll up and down."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QScrollArea

from layerloom_gui.views.card import Card
from layerloom_gui.views.shelf import GAP, Shelf

_LEAST_HEIGHT, _MOST_HEIGHT = 256, 400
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
        pitch = min(max((room.height() - GAP) // 2, _LEAST_HEIGHT), _MOST_HEIGHT)
        self._body.resize(room.width(), GAP + pitch * len(rows))
        for number, cards in enumerate(rows):
            stretch = min((room.width() - GAP) / _length(cards), _MOST_STRETCH)
            self._place(cards, GAP + number * pitch, pitch, stretch)
        self.sight_changed.emit()


def _length(cards: list[Card]) -> int:
    return sum(card.least_width + GAP for card in cards)
