"""The first rows of a table as they were read, under each column's role and distribution."""

from itertools import zip_longest

from PySide6.QtCore import QPoint, QRect, QSize, Qt, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableWidget, QTableWidgetItem

from layerloom.data.dataset import ColumnReading, Dataset
from layerloom_gui import theme
from layerloom_gui.widgets import tooltip

_COLUMNS = 200
_HEADING_MARGINS = 24
_BARS_HEIGHT, _BARS_WIDTH = 18, 64


class _Header(QHeaderView):
    def __init__(self, columns: list[ColumnReading]) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._columns = columns
        self.setSectionsClickable(True)
        self.setDefaultAlignment(Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignTop)

    def sizeHint(self) -> QSize:
        return super().sizeHint() + QSize(0, _BARS_HEIGHT + 2)

    def paintSection(self, painter: QPainter, rect: QRect, index: int) -> None:
        painter.save()
        super().paintSection(painter, rect, index)
        painter.restore()
        column = self._columns[index]
        if not column.bars:
            return
        pitch = min(min(_BARS_WIDTH, rect.width() - 12) // len(column.bars), 12)
        left = rect.center().x() - pitch * len(column.bars) // 2
        hue = theme.colours.accent if column.is_target else theme.colours.wire
        for number, count in enumerate(column.bars):
            height = max(bool(count), round(_BARS_HEIGHT * count / max(column.bars)))
            bar = QRect(
                left + number * pitch, rect.bottom() - 2 - height, max(1, pitch - 1), height
            )
            painter.fillRect(bar, theme.translucent(hue, 0.9))


class RowsPreview(QTableWidget):
    column_chosen = Signal(object, QPoint)

    def __init__(self, dataset: Dataset) -> None:
        # Targets come first, wherever they are among many columns.
        order = sorted(range(len(dataset.columns)), key=lambda n: not dataset.columns[n].is_target)
        order = sorted(order[:_COLUMNS])
        self._columns = [dataset.columns[index] for index in order]
        super().__init__(len(dataset.first_rows), len(order))
        self.setHorizontalHeader(header := _Header(self._columns))
        self.setAccessibleName("First rows of the data")
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setTabKeyNavigation(False)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(22)
        header.setMaximumSectionSize(max(220, 800 // len(order)))
        header.setResizeContentsPrecision(12)
        for place, index in enumerate(order):
            self._fill(place, [cells[index] for cells in dataset.first_rows])
        self.resizeColumnsToContents()
        for place in [n for n, each in enumerate(self._columns) if each.is_target][::-1]:
            header.moveSection(header.visualIndex(place), 0)
        header.sectionClicked.connect(self._choose)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(lambda: self._choose(max(0, self.currentColumn())))
        self.cellActivated.connect(lambda _, place: self._choose(place))

    def _fill(self, place: int, cells: list[str]) -> None:
        column = self._columns[place]
        role = "ignored" if column.role == "ignore" else column.role
        room = self.horizontalHeader().maximumSectionSize() - _HEADING_MARGINS
        name = self.fontMetrics().elidedText(column.name, Qt.TextElideMode.ElideRight, room)
        title = QTableWidgetItem(f"{name}\n{'target: ' if column.is_target else ''}{role} ▾")
        facts = [
            column.summary,
            f"{column.missing:,} missing" if column.missing else "",
            column.reason,
        ]
        about = "; ".join(filter(None, facts))
        lines = [column.name, about, column.spelling, "Click to change how it is used and read."]
        title.setToolTip(tooltip("\n".join(filter(None, lines))))
        self.setHorizontalHeaderItem(place, title)
        for number, (cell, meaning) in enumerate(zip_longest(cells, column.meanings)):
            item = QTableWidgetItem(f"{cell[:300]} → {meaning[:300]}" if meaning else cell[:300])
            if column.is_target:
                item.setBackground(theme.translucent(theme.colours.accent, 0.22))
            elif not column.is_input:
                item.setForeground(theme.translucent(theme.colours.muted, 0.6))
            self.setItem(number, place, item)

    def _choose(self, place: int) -> None:
        header = self.horizontalHeader()
        corner = QPoint(max(0, header.sectionViewportPosition(place)), header.height())
        self.column_chosen.emit(self._columns[place], header.mapToGlobal(corner))
