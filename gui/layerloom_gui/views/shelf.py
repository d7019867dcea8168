"""Cards side by side, in as many rows as there is height for. What does not fit scrolls."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QRect, Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication, QFrame, QScrollArea, QWidget

from layerloom_gui.views.card import Card

GAP, _ROW_HEIGHT = 8, 220


class Shelf(QScrollArea):
    sight_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._body = QWidget()
        self.setWidget(self._body)
        self.cards: list[Card] = []
        self.horizontalScrollBar().valueChanged.connect(self.sight_changed)

    def adopt(self, card: Card) -> Card:
        card.setParent(self._body)
        card.hide()
        card.moved.connect(self._arrange)
        return card

    def show_cards(self, cards: Sequence[Card]) -> None:
        """Each must have been adopted. Others are put away."""
        earlier, self.cards = self.cards, list(cards)
        for card in earlier:
            if card not in cards:
                if card.is_enlarged:
                    card.enlarge()
                card.hide()
        self._arrange()

    def reveal(self, card: Card) -> None:
        self.ensureWidgetVisible(card, GAP, 0)

    def can_see(self, card: Card) -> bool:
        sight = QRect(-self._body.pos(), self.viewport().size())
        return card.isVisible() and (card.is_enlarged or card.geometry().intersects(sight))

    def showEvent(self, event: QEvent) -> None:
        self.sight_changed.emit()

    def hideEvent(self, event: QEvent) -> None:
        self.sight_changed.emit()

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._arrange()
        return super().viewportEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        QApplication.sendEvent(self.horizontalScrollBar(), event)

    def _arrange(self) -> None:
        cards, room = [card for card in self.cards if not card.is_enlarged], self.viewport().size()
        needed = sum(card.least_width + GAP for card in cards)
        # Another row is used when one is too narrow, or would make the cards very tall.
        wanted = max(-(-needed // max(1, room.width())), min(len(cards) // 2, room.height() // 300))
        count = max(1, min(wanted, room.height() // _ROW_HEIGHT))
        size = -(-len(cards) // count) or 1
        rows = [cards[start : start + size] for start in range(0, len(cards), size)]
        lengths = [sum(card.least_width + GAP for card in each) for each in rows]
        width = max([room.width(), *(length + GAP for length in lengths)])
        pitch = (room.height() - GAP) // max(1, len(rows))
        self._body.resize(width, room.height())
        for number, (each, length) in enumerate(zip(rows, lengths, strict=True)):
            self._place(each, GAP + number * pitch, pitch, (width - GAP) / length)
        self.sight_changed.emit()

    def _place(self, cards: list[Card], top: int, pitch: int, stretch: float) -> None:
        left = float(GAP)
        for card in cards:
            step = (card.least_width + GAP) * stretch
            card.setGeometry(round(left), top, round(step) - GAP, pitch - GAP)
            card.show()
            left += step
