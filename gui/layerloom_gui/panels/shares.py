"""How the samples divide among the parts of a split, or among the classes."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from layerloom_gui import theme
from layerloom_gui.widgets import tooltip

_HEIGHT = 18
_MOST_NAMED = 40


class ShareBar(QWidget):
    def __init__(self, title: str, counts: Sequence[tuple[str, int]], hues: Sequence[str]) -> None:
        super().__init__()
        self._counts, self._hues = [each for each in counts if each[1]], hues
        total = sum(count for _, count in counts)
        lines = [f"{name}: {count:,} ({count / total:.1%})" for name, count in counts[:_MOST_NAMED]]
        self.setToolTip(
            tooltip("\n".join([title, *lines, *(["…"] if len(counts) > len(lines) else [])]))
        )
        self.setAccessibleName(title)
        self.setAccessibleDescription(", ".join(lines))
        self.setFixedHeight(_HEIGHT)

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        painter.setFont(theme.font(10))
        total, left = sum(count for _, count in self._counts), 0.0
        for index, (name, count) in enumerate(self._counts):
            width = self.width() * count / total
            box, left = QRectF(left, 0, max(1, width - 1), _HEIGHT), left + width
            painter.fillRect(box, theme.translucent(self._hues[index % len(self._hues)], 0.45))
            painter.setPen(QColor(theme.colours.text))
            fits = (
                text
                for text in (f"{name}: {count:,}", name, f"{count:,}")
                if painter.fontMetrics().horizontalAdvance(text) < width - 4
            )
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, next(fits, ""))
