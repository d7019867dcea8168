"""Colours and the style sheet. Unless the user chooses, the theme follows the system's."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cache
from string import Template
from typing import Literal

from PySide6.QtCore import QObject, QSettings, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QPalette
from PySide6.QtWidgets import QApplication

import layerloom_resources
from layerloom.figures.pixels import CLASS_COLOURS
from layerloom.layers.base import Family

Choice = Literal["system", "light", "dark"]


@dataclass(frozen=True)
class Colours:
    window: str
    canvas: str
    raised: str
    border: str
    wire: str
    text: str
    muted: str
    accent: str
    error: str
    warning: str
    code_style: str


DARK = Colours(
    window="#22252c", canvas="#17191e", raised="#2f333d", border="#3d424e", wire="#8790a3",
    text="#e6e8ee", muted="#9ba3b4", accent="#4c80f0", error="#ff7570", warning="#f0b849",
    code_style="github-dark",
)  # fmt: skip
LIGHT = Colours(
    window="#eef0f4", canvas="#f9fafc", raised="#ffffff", border="#cdd2dc", wire="#7c8598",
    text="#1d212a", muted="#5e6677", accent="#3468dd", error="#c9302a", warning="#9a6700",
    code_style="default",
)  # fmt: skip
PAPER = replace(LIGHT, canvas="#ffffff", border="#9aa2b1", wire="#4a5263", muted="#3f4655")

NOTE_HUE = "#e8b53e"
GRADIENT_HUE = "#14b887"
FAMILY_HUES = {
    Family.TERMINAL: "#8f9bb3",
    Family.DENSE: "#5b9bf5",
    Family.CONVOLUTION: "#a983f2",
    Family.POOLING: "#35b8c4",
    Family.ACTIVATION: "#f09a4d",
    Family.SEQUENCE: "#e2607a",
    Family.GRAPH: "#8fbf4d",
    Family.BLOCK: "#7d84ee",
    Family.NORMALISATION: "#5cbf78",
    Family.REGULARISATION: "#e879b0",
    Family.SHAPE: "#c4b454",
    Family.OBJECTIVE: "#b08968",
    Family.MERGE: "#d98672",
}
SERIES = CLASS_COLOURS

colours = DARK
zoom = 1.0  # of type and lines, for a projector


class _Changes(QObject):
    happened = Signal()


class _Follower(QObject):
    """It dies with its owner, and so does its connection."""

    def __init__(self, owner: QObject, restyle: Callable[[], object]) -> None:
        super().__init__(owner)
        self._restyle = restyle

    def restyle(self) -> None:
        self._restyle()


_changes = _Changes()
_following: dict[str, QColor] = {}


def start(application: QApplication) -> None:
    application.setStyle("Fusion")
    application.styleHints().colorSchemeChanged.connect(refresh)
    _apply(_wanted())


def chosen() -> str:
    return str(QSettings().value("theme", "system"))


def choose(choice: Choice) -> None:
    QSettings().setValue("theme", choice)
    refresh()


def refresh() -> None:
    if (wanted := _wanted()) != colours:
        _apply(wanted)


def is_zoomed() -> bool:
    return zoom > 1


def set_zoom(wanted: float) -> None:
    global zoom
    usual = QApplication.font()
    usual.setPointSizeF(usual.pointSizeF() * wanted / zoom)
    zoom = wanted
    QApplication.setFont(usual)
    _apply(colours)


def zoomed(pixels: int) -> int:
    return round(pixels * zoom)


def follow(owner: QObject, restyle: Callable[[], object]) -> None:
    """For colours that are not read at each paint: `restyle` runs now and at each change."""
    _changes.happened.connect(_Follower(owner, restyle).restyle)
    restyle()


def token_of(colour: str) -> str:
    """The name of this colour in the theme, or else the colour itself."""
    return next((name for name, each in vars(colours).items() if each == colour), colour)


def following(token: str) -> QColor:
    """One object for each name, which changes with the theme."""
    return _following.setdefault(token, QColor(getattr(colours, token, token)))


@contextmanager
def using(other: Colours) -> Iterator[None]:
    """Paint in other colours for a moment."""
    global colours
    before, colours = colours, other
    try:
        yield
    finally:
        colours = before


def _wanted() -> Colours:
    is_light = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Light
    return {"light": LIGHT, "dark": DARK}.get(chosen(), LIGHT if is_light else DARK)


def _apply(wanted: Colours) -> None:
    global colours
    colours, application = wanted, QApplication.instance()
    assert isinstance(application, QApplication)
    for token, shared in _following.items():
        shared.setRgba(QColor(getattr(colours, token, token)).rgba())
    role = QPalette.ColorRole
    palette = QPalette(QColor(colours.raised), QColor(colours.window))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(each, QColor(colours.text))
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(colours.wire))
    for each, colour in {
        role.Base: colours.canvas,
        role.AlternateBase: colours.window,
        role.Highlight: colours.accent,
        role.Accent: colours.accent,
        role.Link: colours.accent,
        role.HighlightedText: "white",
        role.PlaceholderText: colours.muted,
    }.items():
        palette.setColor(each, QColor(colour))
    application.setPalette(palette)
    folder = layerloom_resources.FOLDER
    sheet = Template((folder / "window.qss").read_text(encoding="utf-8"))
    application.setStyleSheet(sheet.substitute(asdict(colours), folder=folder.as_posix()))
    _changes.happened.emit()


@cache
def font(pixels: int, *, bold: bool = False) -> QFont:
    result = QFont(QApplication.font())
    result.setPixelSize(pixels)
    result.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    return result


def code_font() -> QFont:
    result = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    result.setPixelSize(12)
    return result


def translucent(colour: str, alpha: float) -> QColor:
    result = QColor(colour)
    result.setAlphaF(alpha)
    return result


def blend(first: str, second: str, share: float) -> QColor:
    """`share` of the way from the first colour to the second."""
    a, b = QColor(first), QColor(second)
    pairs = ((a.red(), b.red()), (a.green(), b.green()), (a.blue(), b.blue()))
    red, green, blue = (round(start + (end - start) * share) for start, end in pairs)
    return QColor(red, green, blue)
