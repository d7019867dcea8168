"""A figure's caption and colour key. It stands above the plot, where it covers nothing."""

from PySide6.QtCore import QEvent, QSize
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from layerloom.figures.kinds import Figure
from layerloom.figures.legend import Entry, legend
from layerloom_gui import theme
from layerloom_gui.widgets import tooltip

_LINE, _GAP, _MOST_LINES = 14, 8, 3


class Legend(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._figure: Figure | None = None
        self._entries: list[Entry] = []
        self._runs: list[tuple[int, int, str, str | None]] = []  # x, line, text, colour
        self._lines = 1
        self.read_out = ""
        self.setFont(theme.font(11))
        theme.follow(self, lambda: self.show_figure(self._figure))

    @property
    def is_empty(self) -> bool:
        return not self._entries

    def text(self) -> str:
        return "  ".join("".join(text for text, _ in entry) for entry in self._entries)

    def show_figure(self, figure: Figure | None) -> None:
        is_new = not (figure and self._figure and figure.title == self._figure.title)
        self._figure = figure
        entries = list(legend(figure, theme.colours.muted, theme.colours.text)) if figure else []
        if entries != self._entries:
            self._entries = entries
            self._arrange(may_shrink=is_new)

    def show_read_out(self, text: str) -> None:
        """In place of the key, until it is empty again."""
        self.read_out = text
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(0, self._lines * theme.zoomed(_LINE))

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self._arrange(may_shrink=True)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.FontChange:
            self._arrange(may_shrink=True)
            self.updateGeometry()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            runs = [(0, 0, self.read_out, theme.colours.text)] if self.read_out else self._runs
            for x, line, text, colour in runs:
                painter.setPen(QColor(colour or theme.colours.muted))
                painter.drawText(x, theme.zoomed((line + 1) * _LINE - 3), text)

    def _arrange(self, *, may_shrink: bool) -> None:
        """Numbers that change in length must not make the plot below jump up and down."""
        width_of, x, line = self.fontMetrics().horizontalAdvance, 0, 0
        self._runs = []
        for entry in self._entries:
            is_prose = len(entry) == 1 and width_of(entry[0][0]) > self.width()
            for part in [[(word, None)] for word in entry[0][0].split()] if is_prose else [entry]:
                widths = [width_of(text) for text, _ in part]
                if x and x + sum(widths) > self.width():
                    x, line = 0, line + 1
                for (text, colour), width in zip(part, widths, strict=True):
                    self._runs.append((x, line, text, colour))
                    x += width
                x += width_of(" ") if is_prose else 0
            x += _GAP
        lines = min(max(line + 1, 1 if may_shrink else self._lines), _MOST_LINES)
        self.setToolTip(tooltip(self.text()) if line >= lines else "")
        if lines != self._lines:
            self._lines = lines
            self.updateGeometry()
        self.update()
