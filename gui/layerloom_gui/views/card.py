"""The frame around any figure: a title, a legend, a menu, and a hint while it is empty."""

from collections.abc import Callable
from functools import cached_property, partial

from PySide6.QtCore import QRect, QSize, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QMouseEvent
from PySide6.QtWidgets import QDialog, QFrame, QMenu, QStackedLayout, QToolButton, QWidget
from superqt import QElidingLabel

from layerloom.figures.kinds import Chart, Figure, Passage, Sound, Table, Tiles
from layerloom.figures.schematic import Explanation, Schematic
from layerloom_gui import playing, theme
from layerloom_gui.views.explanation import ExplanationView
from layerloom_gui.views.figure_plot import FigurePlot
from layerloom_gui.views.legend import Legend
from layerloom_gui.views.saving import ask_and_save, lay_out_and_save, suffixes_of
from layerloom_gui.views.tables import PassageView, TableView
from layerloom_gui.widgets import column, icon, label, row

WIDTH = 256
_WIDEST = 640
_ENLARGED = QSize(1000, 600)


class Card(QFrame):
    pointed = Signal(float, float)
    released = Signal(float, float)
    sample_chosen = Signal(int)
    explored = Signal()
    weight_changed = Signal(object, float)
    moved = Signal()  # out into a window of its own or back, or it wants another width

    def __init__(self, title: str = "", hint: str = "", width: int = WIDTH) -> None:
        super().__init__()
        self.setObjectName("view")
        self.title, self.hint, self.least_width = title, hint, width
        self.figure: Figure | Schematic | None = None
        self.heading = QElidingLabel()
        self.heading.setTextFormat(Qt.TextFormat.PlainText)
        self.heading.setObjectName("heading")
        self.legend, self.message = Legend(), label(style="muted", wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._pages = QStackedLayout()
        self._header = row(self.heading, spacing=0)
        self._header.setStretch(0, 1)
        self.menu = QMenu(self)
        self.menu.addAction("Enlarge", lambda: self.enlarge())
        self._for_paper = self.menu.addAction("Save with a size and labels…", self.save_figure)
        self._saves = {
            suffix: self.menu.addAction(
                f"Save as {suffix[1:].upper()}…", partial(self._save, suffix)
            )
            for suffix in (".pdf", ".png", ".svg", ".csv")
        }
        self.menu.aboutToShow.connect(self._offer_saves)
        # A full screen has no frame to close it by.
        self._closer = self.add_tool("close", "Put back", self.enlarge)
        self._closer.hide()
        self.moved.connect(lambda: self._closer.setVisible(self.is_enlarged))
        self._more = self.add_tool("dots-vertical", "More", self._show_menu)
        self.player = self.add_tool("volume-high", "Play", self._play)
        self.trouble = label(style="warning", wrap=True)  # why a sound was not played
        layout = column(self._header, self.legend, self._pages, self.trouble, margin=8, spacing=2)
        layout.setContentsMargins(8, 6, 6, 4)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self._pages.addWidget(self.message)
        self.clear()

    # Each kind of content is built when it is first needed, since most cards never are.
    @cached_property
    def plot(self) -> FigurePlot:
        plot = FigurePlot()
        plot.hovered.connect(self._read_out)
        plot.pointed.connect(self.pointed)
        plot.released.connect(self.released)
        self._pages.addWidget(plot)
        return plot

    @cached_property
    def table(self) -> TableView:
        self._pages.addWidget(table := TableView())
        table.sample_chosen.connect(self.sample_chosen)
        table.picture_clicked.connect(self._play)
        return table

    @cached_property
    def passage(self) -> PassageView:
        self._pages.addWidget(passage := PassageView())
        return passage

    @cached_property
    def diagram(self) -> ExplanationView:
        self._pages.addWidget(diagram := ExplanationView())
        diagram.drawn.connect(self._present_diagram)
        diagram.explored.connect(self.explored)
        diagram.sheet.weight_changed.connect(self.weight_changed)
        return diagram

    @property
    def is_enlarged(self) -> bool:
        return isinstance(self.parentWidget(), _Enlargement)

    def add_tool(self, picture: str, name: str, action: Callable[[], object]) -> QToolButton:
        """In the header, before those that are already there. Without a picture, its name shows."""
        tool = tool_button(name, name, action)
        tool.setFixedHeight(18)
        tool.setStyleSheet(f"QToolButton {{ padding: 0 {1 if picture else 6}px; }}")
        if picture:
            tool.setIcon(icon(picture, theme.colours.muted))
        self._header.insertWidget(1, tool)
        return tool

    def clear(self) -> None:
        self.show_message(self.hint)

    def show_message(self, text: str) -> None:
        self.figure = None
        self.message.setText(text)
        self._present(self.title, None, self.message)

    def show_figure(self, figure: Figure | Explanation) -> None:
        if isinstance(figure, Explanation):
            if figure is not self.diagram.explanation or self.figure is None:
                self.diagram.show_explanation(figure)
            return
        if figure is self.figure:
            return
        self.figure = figure
        match figure:
            case Table():
                self.table.show_table(figure)
                self._present(figure.title, figure, self.table)
                self.least_width = min(max(self.table.natural_width() + 32, WIDTH), _WIDEST)
                self.moved.emit()
            case Passage():
                self.passage.show_passage(figure)
                self._present(figure.title, figure, self.passage)
            case Chart() | Tiles():
                self._present(figure.title, figure, self.plot)
                self.plot.show_figure(figure)

    def enlarge(self, area: QRect | None = None) -> None:
        """Or put it back. On a given area of the screen, it leaves the keys to the main window."""
        if self.is_enlarged:
            self.window().close()
        elif home := self.parentWidget():
            _Enlargement(self, home, area).show()
            self.moved.emit()

    def save_figure(self) -> None:
        if isinstance(self.figure, Chart | Tiles):
            lay_out_and_save(self, self.figure)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.enlarge()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.menu.popup(event.globalPos())

    def _present(self, title: str, figure: Figure | None, page: QWidget) -> None:
        if title != self.accessibleName():
            self.heading.setText(title)
            self.setAccessibleName(title)
        self.legend.show_figure(figure)
        self.legend.setVisible(not self.legend.is_empty)
        self._pages.setCurrentWidget(page)
        self.player.setVisible(self._sound() is not None)
        self.trouble.hide()

    def _sound(self) -> Sound | None:
        """That of a chart, or of a table's current row."""
        if isinstance(self.figure, Table) and self.figure.pictures:
            return self.figure.pictures[max(self.table.currentIndex().row(), 0)].sound
        return self.figure.sound if isinstance(self.figure, Chart) else None

    def _play(self) -> None:
        if sound := self._sound():
            self.trouble.setText(trouble := playing.play(sound))
            self.trouble.setVisible(bool(trouble))

    def _present_diagram(self) -> None:
        self.figure = schematic = self.diagram.sheet.schematic
        assert schematic
        self._present(f"{schematic.title} · {schematic.caption}", None, self.diagram)

    def _read_out(self, text: str) -> None:
        self.legend.show_read_out(text)
        self.heading.setText(text if text and self.legend.is_empty else self.accessibleName())

    def _show_menu(self) -> None:
        self.menu.popup(self._more.mapToGlobal(self._more.rect().bottomLeft()))

    def _save(self, suffix: str) -> None:
        ask_and_save(self, self.figure, suffix)

    def _offer_saves(self) -> None:
        self.menu.actions()[0].setText("Put back" if self.is_enlarged else "Enlarge")
        self._for_paper.setEnabled(isinstance(self.figure, Chart | Tiles))
        for suffix, action in self._saves.items():
            action.setEnabled(suffix in suffixes_of(self.figure))


def tool_button(text: str, hint: str, action: Callable[[], object]) -> QToolButton:
    tool = QToolButton()
    tool.setText(text)
    tool.setToolTip(hint)
    tool.clicked.connect(lambda: action())
    return tool


class _Enlargement(QDialog):
    """Holds a card in a window of its own, and gives it back on closing."""

    def __init__(self, card: Card, home: QWidget, area: QRect | None) -> None:
        super().__init__(home.window())
        self.setWindowTitle(card.title or card.accessibleName())
        self.resize(_ENLARGED.boundedTo(self.screen().availableSize() * 0.9))
        self.setLayout(column(card, margin=8))
        self._card, self._home = card, home
        if area:
            self.setGeometry(area)
            self.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)
        elif theme.is_zoomed():
            self.setWindowState(Qt.WindowState.WindowFullScreen)

    def done(self, result: int) -> None:
        self._card.setParent(self._home)
        super().done(result)
        self._card.moved.emit()
        self.deleteLater()
