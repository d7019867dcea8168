"""The layers, by family, to drag onto the canvas."""

from PySide6.QtCore import QMimeData, QPoint, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QDrag, QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem, QWidget

from layerloom.layers.base import Family, Layer
from layerloom_gui import theme
from layerloom_gui.canvas.node_item import HEIGHT, WIDTH
from layerloom_gui.canvas.view import LAYER_MIME
from layerloom_gui.state.editor import Editor
from layerloom_gui.widgets import LineEdit, column, tooltip

_KEY = Qt.ItemDataRole.UserRole


class Palette(QWidget):
    chosen = Signal(str)

    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor = editor
        self.search = LineEdit(placeholderText="Find a layer", clearButtonEnabled=True)
        self.search.setAccessibleName("Find a layer")
        self.tree = _Tree(editor)
        self.entries: dict[str, QTreeWidgetItem] = {}
        self.setLayout(column(self.search, self.tree, margin=8))
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._choose_found)
        self.tree.itemActivated.connect(self._choose)
        editor.changed.connect(self._list_layers)

    def _list_layers(self) -> None:
        layers = self._editor.layers
        if layers.keys() == self.entries.keys():
            return
        self.tree.clear()
        self.entries = {}
        for family in Family:
            if members := [layer for layer in layers.values() if layer.family is family]:
                group = QTreeWidgetItem(self.tree, [family.value])
                group.setFlags(Qt.ItemFlag.ItemIsEnabled)
                group.setForeground(0, QColor(theme.colours.muted))
                group.setFont(0, theme.font(11, bold=True))
                group.setExpanded(True)
                self.entries |= {layer.key: _entry(group, layer) for layer in members}
        self.search.setText("")

    def _filter(self, text: str) -> None:
        wanted, layers = text.strip().lower(), self._editor.layers
        titles = {key: layer.title.lower() for key, layer in layers.items()}
        shown = [
            key for key in layers if wanted in f"{titles[key]} {layers[key].family.value.lower()}"
        ]
        families = {layers[key].family for key in shown}
        for key, entry in self.entries.items():
            entry.setHidden(key not in shown)
            if group := entry.parent():
                group.setHidden(layers[key].family not in families)
        # The title that the text starts, and the shortest of those, is the likeliest.
        shown.sort(key=lambda key: (not titles[key].startswith(wanted), len(titles[key])))
        self.tree.clearSelection()
        if wanted and shown:
            self.tree.setCurrentItem(self.entries[shown[0]])

    def _choose_found(self) -> None:
        for entry in self.tree.selectedItems():
            self._choose(entry)
        self.search.setText("")

    def _choose(self, entry: QTreeWidgetItem) -> None:
        if key := entry.data(0, _KEY):
            self.chosen.emit(key)


class _Tree(QTreeWidget):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor = editor
        self.setAccessibleName("Layers")
        self.setHeaderHidden(True)
        self.setRootIsDecorated(False)
        self.setItemsExpandable(False)
        self.setIndentation(0)
        self.setDragEnabled(True)

    def startDrag(self, actions: Qt.DropAction) -> None:
        layer = self._editor.layers[self.selectedItems()[0].data(0, _KEY)]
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
