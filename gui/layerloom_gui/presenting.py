"""Presentation mode: type and lines large enough for a projector.

Qt cannot change its scale while it runs. So the application's font grows, plots and the canvas
follow `theme.zoom`, and here grow the fonts and sizes that single widgets were given.
"""

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QApplication, QWidget

from layerloom_gui import theme
from layerloom_gui.canvas.viewport import Viewport

ZOOM = 1.5
_PALETTE_WIDTH = 280
_LOOKS_EVERY = 150  # milliseconds, for widgets that have been made since
_TALLEST_LINE, _WIDEST_PANEL = 48, 640  # Anything larger is no line or column of text.
_USUAL = "usual sizes"  # a property of each widget that has been enlarged
_LIMITS = {
    "minimumWidth": _WIDEST_PANEL,
    "maximumWidth": _WIDEST_PANEL,
    "minimumHeight": _TALLEST_LINE,
    "maximumHeight": _TALLEST_LINE,
}


class Presentation(QObject):
    def __init__(self, canvas: Viewport, palette: QWidget) -> None:
        super().__init__(canvas)
        self._canvas, self._palette = canvas, palette
        self._timer = QTimer(self, interval=_LOOKS_EVERY)
        self._timer.timeout.connect(_enlarge_all)

    def toggle(self) -> None:
        if theme.is_zoomed():
            self._timer.stop()
            theme.set_zoom(1)
            for widget in QApplication.allWidgets():
                _put_back(widget)
        else:
            theme.set_zoom(ZOOM)
            _enlarge_all()
            self._timer.start()
        self._palette.setMinimumWidth(_PALETTE_WIDTH if theme.is_zoomed() else 0)
        self._canvas.fit()


def _enlarge_all() -> None:
    for widget in QApplication.allWidgets():
        if (usual := widget.property(_USUAL)) is None:
            widget.setProperty(_USUAL, usual := _enlarge(widget))
        # A new style sheet gives each widget back the font that it was first given.
        if "type" in usual and widget.font().pixelSize() == usual["type"]:
            _set_type(widget, round(ZOOM * usual["type"]))


def _enlarge(widget: QWidget) -> dict[str, int]:
    """Gives the usual value of each size that must grow."""
    is_picture = widget.minimumSize() == widget.maximumSize()
    limits = {name: widget.property(name) for name in ([] if is_picture else _LIMITS)}
    usual = {name: size for name, size in limits.items() if 1 < size <= _LIMITS[name]}
    for name, size in usual.items():
        widget.setProperty(name, round(ZOOM * size))
    # A font in points comes from the application's, which grows by itself.
    if widget.testAttribute(Qt.WidgetAttribute.WA_SetFont) and widget.font().pixelSize() > 0:
        usual["type"] = widget.font().pixelSize()
    return usual


def _put_back(widget: QWidget) -> None:
    for name, size in (widget.property(_USUAL) or {}).items():
        if name == "type":
            _set_type(widget, size)
        elif widget.property(name) == round(ZOOM * size):  # or it has since set its own
            widget.setProperty(name, size)
    widget.setProperty(_USUAL, None)


def _set_type(widget: QWidget, pixels: int) -> None:
    font = QFont(widget.font())
    font.setPixelSize(pixels)
    widget.setFont(font)
