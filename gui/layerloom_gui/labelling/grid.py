"""Any number of images in a grid. Only those on screen are ever drawn."""

import numpy as np
from PySide6.QtCore import (
    QAbstractListModel,
    QModelIndex,
    QPersistentModelIndex,
    QPoint,
    QRect,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QKeyEvent, QPainter
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from layerloom.figures.pixels import CLASS_COLOURS
from layerloom.runtime.model.source import Array
from layerloom.workflows.labelling.labels import Labelling
from layerloom.workflows.labelling.suggestions import Suggestions
from layerloom_gui import theme
from layerloom_gui.labelling.thumbnails import Thumbnails
from layerloom_gui.widgets import tooltip

Index = QModelIndex | QPersistentModelIndex

_PICTURE, _MARGIN, _LINE, _STRIPE = 120, 6, 17, 4


class Images(QAbstractListModel):
    def __init__(self, work: Labelling) -> None:
        super().__init__()
        self.work, self.thumbnails = work, Thumbnails(self, work)
        self.rows: Array = np.zeros(0, int)  # the images on show, in order
        self.suggestions: Suggestions | None = None

    def show_rows(self, rows: Array) -> None:
        self.beginResetModel()
        self.rows = rows
        self.endResetModel()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.rows)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        row, roles = self.rows[index.row()], Qt.ItemDataRole
        if role == roles.AccessibleTextRole:
            return ", ".join(filter(None, (self.work.names[row], *self.captions(row))))
        return tooltip(self.work.names[row]) if role == roles.ToolTipRole else None

    def captions(self, row: int) -> tuple[str, str]:
        """The label, and any suggestion that differs from it."""
        work, code = self.work, self.work.codes[row]
        if work.is_excluded[row]:
            return "excluded", ""
        label = (
            "no label" if code < 0 else work.classes[code] + (" ✎" if work.is_changed[row] else "")
        )
        suggested = self.suggestions.classes[row] if self.suggestions else code
        return label, "" if suggested == code else f"{work.classes[suggested]}?"


class Grid(QListView):
    pressed_key = Signal(object)  # a key that the view itself has no use for

    def __init__(self, images: Images) -> None:
        super().__init__()
        self.images = images
        self.setAccessibleName("The images")
        self.setModel(images)
        self.setItemDelegate(_Tile(self, images))
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setUniformItemSizes(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setSelectionRectVisible(True)
        images.thumbnails.arrived.connect(self.viewport().update)

    @property
    def places(self) -> list[int]:
        """Of the selected images, in the grid."""
        selection = self.selectionModel().selection()
        spans = map(selection.at, range(selection.count()))
        return sorted({n for each in spans for n in range(each.top(), each.bottom() + 1)})

    @property
    def chosen(self) -> list[int]:
        return [int(self.images.rows[each]) for each in self.places]

    def go_to(self, place: int) -> None:
        if count := len(self.images.rows):
            self.setCurrentIndex(self.images.index(min(place, count - 1)))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        keys = Qt.Key
        actions = keys.Key_Return, keys.Key_Enter, keys.Key_Delete, keys.Key_Backspace
        if event.key() in actions or keys.Key_1 <= event.key() <= keys.Key_9:
            self.pressed_key.emit(keys(event.key()))
        else:
            super().keyPressEvent(event)


class _Tile(QStyledItemDelegate):
    def __init__(self, grid: Grid, images: Images) -> None:
        super().__init__(grid)
        self._images = images

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(_PICTURE + 2 * _MARGIN, _PICTURE + _STRIPE + 2 * (_MARGIN + _LINE))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        images, colours = self._images, theme.colours
        row = int(images.rows[index.row()])
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            tint = QColor(colours.accent)
            painter.setPen(tint)
            tint.setAlpha(70)
            painter.setBrush(tint)
            painter.drawRect(option.rect.adjusted(1, 1, -2, -2))
        area = option.rect.adjusted(_MARGIN, _MARGIN, -_MARGIN, 0)
        area.setHeight(_PICTURE)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.setOpacity(0.3 if images.work.is_excluded[row] else 1)
        image = images.thumbnails.image(row)
        fitted = QRect(
            QPoint(), image.size().scaled(area.size(), Qt.AspectRatioMode.KeepAspectRatio)
        )
        fitted.moveCenter(area.center())
        painter.drawImage(fitted, image)
        painter.setOpacity(1)
        area.setRect(area.x(), area.bottom() + 1, area.width(), _STRIPE)
        if (code := images.work.codes[row]) >= 0 and not images.work.is_excluded[row]:
            painter.fillRect(area, QColor(CLASS_COLOURS[code % len(CLASS_COLOURS)]))
        for text, colour in zip(images.captions(row), (colours.text, colours.muted), strict=True):
            area.setRect(area.x(), area.bottom() + 1, area.width(), _LINE)
            painter.setPen(QColor(colour))
            elided = option.fontMetrics.elidedText(text, Qt.TextElideMode.ElideMiddle, area.width())
            painter.drawText(area, Qt.AlignmentFlag.AlignCenter, elided)
        painter.restore()
