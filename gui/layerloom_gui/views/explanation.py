"""Shows an explanation at one of its steps, and moves through them by buttons and the pointer."""

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QTransform
from PySide6.QtWidgets import QInputDialog, QToolTip, QWidget

from layerloom.figures.schematic import (
    HEIGHT,
    WIDTH,
    Explanation,
    Handle,
    Schematic,
)
from layerloom_gui.views.shapes import draw_shape
from layerloom_gui.widgets import STRETCH, button, column, row, tooltip

_PLAY_MILLISECONDS = 450
_PIXELS_PER_UNIT = 60  # when a weight is dragged
_LARGEST_WEIGHT = 1e6


class ExplanationView(QWidget):
    drawn = Signal()
    explored = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.explanation: Explanation | None = None
        self.step, self._subject = 0, (0, "")
        self.sheet = Sheet()
        self.back = button("‹ Back", lambda: self.move_by(-1))
        self.next = button("Next ›", lambda: self.move_by(1))
        self.play = button("Play", self._play_or_stop)
        self._player = QTimer(self, interval=_PLAY_MILLISECONDS)
        self._player.timeout.connect(lambda: self.move_by(1))
        self.buttons = row(self.back, self.play, self.next, STRETCH, spacing=4)
        self.setLayout(column(self.sheet, self.buttons, spacing=2))
        self.sheet.step_chosen.connect(self._explore)

    def show_explanation(self, explanation: Explanation) -> None:
        """A newer reading of the same layer stays at the same step."""
        subject = explanation.steps, explanation.draw(0).title
        step = self.step if subject == self._subject else explanation.first_step
        self.explanation, self._subject = explanation, subject
        self.go_to(step)

    def go_to(self, step: int) -> None:
        assert self.explanation
        self.step, self.sheet.schematic = step, self.explanation.draw(step)
        self.sheet.update()
        self.drawn.emit()

    def move_by(self, count: int) -> None:
        if self.explanation and self.isVisible():
            self._explore(self.explanation.moved(self.step, count))

    def _explore(self, step: int) -> None:
        if step != self.step:
            self.go_to(step)
            self.explored.emit()

    def _play_or_stop(self) -> None:
        self._player.stop() if self._player.isActive() else self._player.start()
        self.play.setText("Stop" if self._player.isActive() else "Play")


class Sheet(QWidget):
    step_chosen = Signal(int)
    weight_changed = Signal(object, float)

    def __init__(self) -> None:
        super().__init__()
        self.schematic: Schematic | None = None
        self._dragged: tuple[Handle, float] | None = None  # and the height that it was taken at
        self.setMouseTracking(True)
        self.setSizePolicy(self.sizePolicy().Policy.Expanding, self.sizePolicy().Policy.Expanding)

    @property
    def placing(self) -> QTransform:
        """From the schematic's units to the widget's."""
        scale = min(self.width() / WIDTH, self.height() / HEIGHT) or 1
        left, top = (self.width() - scale * WIDTH) / 2, (self.height() - scale * HEIGHT) / 2
        return QTransform(scale, 0, 0, scale, left, top)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setTransform(self.placing, combine=True)
            for shape in self.schematic.shapes if self.schematic else ():
                draw_shape(painter, shape)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            event.ignore()
        elif handle := self._handle_at(event):
            self._dragged = handle, event.position().y()
        else:
            self._point(event, clicks=True)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._dragged:
            handle, height = self._dragged
            value = handle.value + (height - event.position().y()) / _PIXELS_PER_UNIT
            self.weight_changed.emit(handle.weight, round(value, 2))
        elif self._handle_at(event):
            self.setCursor(Qt.CursorShape.SizeVerCursor)
            self._tell(event, "Drag it up or down, or double-click to type it.")
        else:
            self._point(event, clicks=False)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._dragged = None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if not (handle := self._handle_at(event)):
            event.ignore()
            return
        limits = -_LARGEST_WEIGHT, _LARGEST_WEIGHT
        value, accepted = QInputDialog.getDouble(self, "Weight", "Try:", handle.value, *limits, 3)
        if accepted:
            self.weight_changed.emit(handle.weight, value)

    def _at(self, event: QMouseEvent) -> tuple[float, float]:
        point = self.placing.inverted()[0].map(event.position())
        return point.x(), point.y()

    def _handle_at(self, event: QMouseEvent) -> Handle | None:
        handles = self.schematic.handles if self.schematic else []
        return next((each for each in handles if each.area.holds(*self._at(event))), None)

    def _point(self, event: QMouseEvent, *, clicks: bool) -> None:
        at, spots = self._at(event), self.schematic.spots if self.schematic else []
        spot = next((each for each in spots if each.area.holds(*at)), None)
        self.setCursor(Qt.CursorShape.PointingHandCursor if spot else Qt.CursorShape.ArrowCursor)
        self._tell(event, spot.tip if spot else "")
        if spot and (clicks or spot.hovers):
            self.step_chosen.emit(spot.step_at(*at))

    def _tell(self, event: QMouseEvent, text: str) -> None:
        QToolTip.showText(event.globalPosition().toPoint(), tooltip(text), self)
