"""The layers, by family, to drag onto the canvas."""

from functools import cache, partial

from PySide6.QtCore import QMimeData, QPoint, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QDrag, QIcon, QKeyEvent, QPainter, QPixmap
from PySide6.QtWidgets import QMenu, QTreeWidget, QTreeWidgetItem, QWidget

from layerloom.analysis.geometry import HEIGHT, WIDTH
from layerloom.layers import block_edits
from layerloom.layers.base import Family, Layer
from layerloom.layers.search import Match, search
from layerloom.project.graph import BLOCK_PREFIX
from layerloom_gui import theme
from layerloom_gui.canvas import commands
from layerloom_gui.canvas.view import LAYER_MIME
from layerloom_gui.state.editor import Editor
from layerloom_gui.widgets import LineEdit, column, tooltip

_KEY = Qt.ItemDataRole.UserRole
_LIBRARY = "My library"


class Palette(QWidget):
    chosen = Signal(object)  # a Match

    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor = editor
        self.search = LineEdit(placeholderText="Find a layer", clearButtonEnabled=True)
        self.search.setAccessibleName("Find a layer")
        self.tree = _Tree()
        self.entries: dict[str, QTreeWidgetItem] = {}
        self._groups: dict[type[Layer], str] = {}
        self._matches: dict[str, Match] = {}
        self.setFocusProxy(self.search)
        self.setLayout(column(self.search, self.tree, margin=8))
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._choose_found)
        self.tree.itemActivated.connect(self._choose)
        self.tree.customContextMenuRequested.connect(self._show_menu)
        editor.changed.connect(self._list_layers)
        editor.place_changed.connect(self._list_layers)
        editor.library.changed.connect(self._list_layers)
        theme.follow(self, self._fill)
        self._list_layers()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Down and self.search.hasFocus():
            self.tree.setFocus()
        else:
            super().keyPressEvent(event)

    def _list_layers(self) -> None:
        editor = self._editor
        kept = {BLOCK_PREFIX + name for name in editor.library.blocks}
        groups = {
            layer: layer.family.value
            if layer.key in editor.layers
            else (_LIBRARY if layer.key in kept else Family.SEQUENCE.value)  # as a Loop is
            for layer in editor.addable()
        }
        if groups != self._groups:
            self._groups = groups
            self._fill()

    def _fill(self) -> None:
        scrolled = self.tree.verticalScrollBar().value()
        self.tree.clear()
        self.entries, self.tree.layers = {}, {layer.key: layer for layer in self._groups}
        for title in (*(family.value for family in Family), _LIBRARY):
            if members := [layer for layer, group in self._groups.items() if group == title]:
                group = QTreeWidgetItem(self.tree, [title])
                group.setFlags(Qt.ItemFlag.ItemIsEnabled)
                group.setForeground(0, QColor(theme.colours.muted))
                group.setFont(0, theme.font(theme.zoomed(11), bold=True))
                group.setExpanded(True)
                self.entries |= {layer.key: _entry(group, layer) for layer in members}
        self._filter(self.search.text())
        self.tree.verticalScrollBar().setValue(scrolled)

    def _filter(self, text: str) -> None:
        self._matches = {match.layer.key: match for match in search(text, self._groups)}
        groups = {self._groups[match.layer] for match in self._matches.values()}
        for key, entry in self.entries.items():
            entry.setHidden(key not in self._matches)
            if group := entry.parent():
                group.setHidden(group.text(0) not in groups)
        self.tree.clearSelection()
        if text.strip() and self._matches:
            self.tree.setCurrentItem(self.entries[next(iter(self._matches))])

    def _choose_found(self) -> None:
        for entry in self.tree.selectedItems():
            self._choose(entry)

    def _choose(self, entry: QTreeWidgetItem) -> None:
        if (match := self._matches.get(entry.data(0, _KEY))) and match.complaint:
            self._editor.refuse(f"{match.layer.title}: {match.complaint}.")
        elif match:
            self.search.setText("")
            self.chosen.emit(match)

    def _show_menu(self, place: QPoint) -> None:
        editor, entry = self._editor, self.tree.itemAt(place)
        key = str(entry.data(0, _KEY)) if entry else ""
        name = key.removeprefix(BLOCK_PREFIX)
        if name == key or name not in editor.project.blocks | editor.library.blocks:
            return
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

        def remove() -> None:
            editor.apply(f"remove {name}", block_edits.remove_block(editor.project, name))

        for text, applies, action in (
            ("Keep in my library", editor.project, partial(commands.keep_in_library, editor, name)),
            ("Remove from this project", editor.project, remove),
            ("Remove from my library", editor.library, partial(editor.library.forget, name)),
        ):
            if name in applies.blocks:
                menu.addAction(text, partial(editor.attempt, action))
        menu.popup(self.tree.viewport().mapToGlobal(place))


class _Tree(QTreeWidget):
    def __init__(self) -> None:
        super().__init__()
        self.layers: dict[str, type[Layer]] = {}
        self.setAccessibleName("Layers")
        self.setHeaderHidden(True)
        self.setRootIsDecorated(False)
        self.setItemsExpandable(False)
        self.setIndentation(0)
        self.setDragEnabled(True)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)

    def startDrag(self, actions: Qt.DropAction) -> None:
        layer = self.layers[self.selectedItems()[0].data(0, _KEY)]
        content = QMimeData()
        content.setData(LAYER_MIME, layer.key.encode())
        drag = QDrag(self)
        drag.setMimeData(content)
        drag.setPixmap(_tile(layer.family, WIDTH, HEIGHT, layer.title))
        drag.setHotSpot(QPoint(WIDTH // 2, HEIGHT // 2))
        drag.exec(Qt.DropAction.CopyAction)


def _entry(group: QTreeWidgetItem, layer: type[Layer]) -> QTreeWidgetItem:
    entry = QTreeWidgetItem(group, [layer.title])
    entry.setData(0, _KEY, layer.key)
    entry.setIcon(0, _swatch(layer.family))
    entry.setToolTip(0, tooltip(layer.explanation()))
    return entry


@cache
def _swatch(family: Family) -> QIcon:
    return QIcon(_tile(family, 12, 12))


def _tile(family: Family, width: int, height: int, text: str = "") -> QPixmap:
    pixmap = QPixmap(2 * width, 2 * height)
    pixmap.setDevicePixelRatio(2)
    pixmap.fill(Qt.GlobalColor.transparent)
    area = QRectF(1, 1, width - 2, height - 2)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(theme.FAMILY_HUES[family]))
        painter.drawRoundedRect(area, 3, 3)
        painter.setPen(QColor(theme.DARK.canvas))
        painter.setFont(theme.font(12, bold=True))
        painter.drawText(area, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, text)
    return pixmap
