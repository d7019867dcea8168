"""The layers, by family, to drag onto the canvas."""

from PySide6.QtCore import QMimeData, QPoint, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QDrag, QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem, QWidget

from layerloom.layers import LAYERS
from layerloom.layers.base import Family, Layer
from layerloom_gui import theme
from layerloom_gui.canvas.node_item import HEIGHT, WIDTH
from layerloom_gui.canvas.view import LAYER_MIME
from layerloom_gui.widgets import LineEdit, column, tooltip

_KEY = Qt.ItemDataRole.UserRole


class Palette(QWidget):
    chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.search = LineEdit(placeholderText="Find a layer", clearButtonEnabled=True)
        self.search.setAccessibleName("Find a layer")
        self.tree = _Tree()
        self.entries: dict[str, QTreeWidgetItem] = {}
        for family in Family:
            group = QTreeWidgetItem(self.tree, [family.value])
            group.setFlags(Qt.ItemFlag.ItemIsEnabled)
            group.setForeground(0, QColor(theme.colours.muted))
            group.setFont(0, theme.font(11, bold=True))
            group.setExpanded(True)
            for layer in LAYERS.values():
                if layer.family is family:
                    self.entries[layer.key] = _entry(group, layer)
        self.setLayout(column(self.search, self.tree, margin=8))
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._choose_found)
        self.tree.itemActivated.connect(self._choose)

    def _filter(self, text: str) -> None:
        wanted = text.strip().lower()
        shown = [
            key
            for key, layer in LAYERS.items()
            if wanted in f"{layer.title} {layer.family.value}".lower()
        ]
        for key, entry in self.entries.items():
            entry.setHidden(key not in shown)
            if group := entry.parent():
                group.setHidden(not any(LAYERS[k].family is LAYERS[key].family for k in shown))
        # The title that the text starts, and the shortest of those, is the likeliest.
        titles = {key: LAYERS[key].title.lower() for key in shown}
        shown.sort(key=lambda key: (not titles[key].startswith(wanted), len(titles[key])))
        self.tree.clearSelection()
        if wanted and shown:
            self.tree.setCurrentItem(self.entries[shown[0]])

    def _choose_found(self) -> None:
        for entry in self.tree.selectedItems():
            self._choose(entry)
        self.search.clear()

    def _choose(self, entry: QTreeWidgetItem) -> None:
        if key := entry.data(0, _KEY):
            self.chosen.emit(key)


class _Tree(QTreeWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Layers")
        self.setHeaderHidden(True)
        self.setRootIsDecorated(False)
        self.setItemsExpandable(False)
        self.setIndentation(0)
        self.setDragEnabled(True)

    def startDrag(self, actions: Qt.DropAction) -> None:
        layer = LAYERS[self.selectedItems()[0].data(0, _KEY)]
        content = QMimeData()
        content.setData(LAYER_MIME, layer.key.encode())
        drag = QDrag(self)
        drag.setMimeData(content)
        drag.setPixmap(_tile(layer, WIDTH, HEIGHT, layer.title))
        drag.setHotSpot(QPoint(WIDTH // 2, HEIGHT // 2))
        drag.exec(Qt.DropAction.CopyAction)


def _entry(group: QTreeWidgetItem, layer: type[Layer]) -> QTreeWidgetItem:
    entry = QTreeWidgetItem(group, [layer.title])
    entry.setData(0, _KEY, layer.key)
    entry.setIcon(0, QIcon(_tile(layer, 12, 12)))
    entry.setToolTip(0, tooltip(layer.explanation()))
    return entry


def _tile(layer: type[Layer], width: int, height: int, text: str = "") -> QPixmap:
    pixmap = QPixmap(2 * width, 2 * height)
    pixmap.setDevicePixelRatio(2)
    pixmap.fill(Qt.GlobalColor.transparent)
    area = QRectF(1, 1, width - 2, height - 2)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(theme.FAMILY_HUES[layer.family]))
        painter.drawRoundedRect(area, 3, 3)
        painter.setPen(QColor(theme.DARK.canvas))
        painter.setFont(theme.font(12, bold=True))
        painter.drawText(area, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, text)
    return pixmap
