"""Shows a table or a passage of text."""

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QImage, QPixmap, QTextCharFormat
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QTreeWidget, QTreeWidgetItem

from layerloom.figures.kinds import Passage, Table
from layerloom.figures.pixels import CLASS_COLOURS, paint
from layerloom.runtime.model.source import Array
from layerloom_gui import theme
from layerloom_gui.widgets import tooltip

_PICTURE, _WIDEST_COLUMN, _LONG_CELL = 40, 420, 40
_DRAWING = QSize(156, 104)
_STYLE = """
QTreeView, QPlainTextEdit, QHeaderView, QHeaderView::section { background: transparent; }
QHeaderView::section { border-right: 0; padding: 2px 4px; }
QTreeView::corner { background: transparent; border: 0; }
QTreeView::item { padding: 1px 4px; }
"""


class TableView(QTreeWidget):
    sample_chosen = Signal(int)
    picture_clicked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setStyleSheet(_STYLE)
        self.setFont(theme.font(12))
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.header().setStretchLastSection(False)
        self.setHorizontalScrollMode(QTreeWidget.ScrollMode.ScrollPerPixel)
        self._samples: list[int] = []
        self.itemClicked.connect(self._click)
        self.itemActivated.connect(self._choose)

    def show_table(self, table: Table) -> None:
        self.clear()
        self._samples = list(table.samples)
        self.setAccessibleName(table.title)
        is_sound = any(each.sound for each in table.pictures)
        size = QSize(2 * _PICTURE if is_sound else _PICTURE, _PICTURE)
        self.setIconSize(_DRAWING if any(each.is_drawing for each in table.pictures) else size)
        self.setColumnCount(len(table.header))
        self.setHeaderLabels(list(table.header))
        for index, cells in enumerate(table.rows):
            item = QTreeWidgetItem(self, list(cells))
            for column, cell in enumerate(cells):
                hint = (
                    "Double-click to follow this sample in the live views." if table.samples else ""
                )
                item.setToolTip(column, tooltip(cell if len(cell) > _LONG_CELL else hint))
            if table.pictures:
                image = to_image(paint(table.pictures[index]))
                sized = image.scaled(self.iconSize() * 2, Qt.AspectRatioMode.KeepAspectRatio)
                sized = image if table.pictures[index].is_drawing else sized
                item.setIcon(0, QIcon(QPixmap.fromImage(sized)))
            if is_sound:
                item.setToolTip(0, "Click to play")
        self._fit_columns()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.FontChange:
            self._fit_columns()

    def _fit_columns(self) -> None:
        for column in range(self.columnCount()):
            self.resizeColumnToContents(column)
            self.setColumnWidth(column, min(self.columnWidth(column), _WIDEST_COLUMN))

    def natural_width(self) -> int:
        return self.header().length()

    def _click(self, item: QTreeWidgetItem, column: int) -> None:
        if column == 0:
            self.picture_clicked.emit()

    def _choose(self, item: QTreeWidgetItem) -> None:
        if self._samples:
            self.sample_chosen.emit(self._samples[self.indexOfTopLevelItem(item)])


class PassageView(QPlainTextEdit):
    def __init__(self) -> None:
        super().__init__(readOnly=True)
        self.setStyleSheet(_STYLE)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFont(theme.code_font())

    def show_passage(self, passage: Passage) -> None:
        self.clear()
        self.setAccessibleName(passage.title)
        given, cursor = QTextCharFormat(), self.textCursor()
        given.setForeground(QColor(theme.colours.accent))
        cursor.insertText(passage.given, given)
        for text, span in passage.parts():
            style = QTextCharFormat()
            if span:
                colour = QColor(CLASS_COLOURS[span.colour % len(CLASS_COLOURS)])
                colour.setAlphaF(0.4)
                style.setBackground(colour)
            cursor.insertText(text, style)
            if span:
                style.setVerticalAlignment(QTextCharFormat.VerticalAlignment.AlignSubScript)
                cursor.insertText(f"\N{NO-BREAK SPACE}{span.label}", style)
        self.verticalScrollBar().setValue(0)


def to_image(pixels: Array) -> QImage:
    """From height × width × RGBA bytes."""
    height, width, _ = pixels.shape
    return QImage(pixels.tobytes(), width, height, 4 * width, QImage.Format.Format_RGBA8888).copy()
