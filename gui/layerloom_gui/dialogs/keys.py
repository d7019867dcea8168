"""The sheet of keys and gestures."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QGridLayout, QWidget

from layerloom_gui.actions import Table, shown_keys
from layerloom_gui.widgets import STRETCH, Scroller, column, label, row

_ON_THE_CANVAS = {
    "Add a layer, or open a node": "Double-click",
    "Add a layer that fits": "Drag a wire to nowhere",
    "Insert a node": "Drop it on a wire",
    "Rewire": "Drag a wire's end",
    "Cut wires": "Ctrl+right-drag or Alt+drag",
    "Select several": "Drag a box or Shift+click",
    "Pan": "Right-, middle- or Space+drag",
    "Pan on a trackpad": "Two fingers",
    "Zoom": "Wheel or pinch",
    "Select the next node": "Arrows",
    "Select it as well": "Shift+arrows",
    "Move the selection": "Ctrl+arrows",
    "Cancel, deselect, go back": "Esc",
    "Leave the canvas": "Shift+Tab",
}
_COLUMNS = 3


class KeySheet(QDialog):
    def __init__(self, parent: QWidget, table: Table) -> None:
        super().__init__(parent)
        self.setWindowTitle("Keys and gestures")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        sections = {"On the canvas": _ON_THE_CANVAS}
        for title, actions in table.items():
            sections[title.replace("&", "")] = {
                each.text.replace("&", "").rstrip("…"): " or ".join(shown_keys(each)[:2])
                for each in actions
                if each and each.keys
            }
        grids = [QGridLayout() for _ in range(_COLUMNS)]
        for title, entries in sorted(sections.items(), key=lambda each: -len(each[1])):
            _append(min(grids, key=QGridLayout.rowCount), title, entries)
        page = Scroller()
        page.setAccessibleName(self.windowTitle())
        page.fill(row(*(column(grid, STRETCH) for grid in grids), margin=20, spacing=32))
        self.setLayout(column(page))
        if content := page.widget():
            self.resize(content.sizeHint().boundedTo(self.screen().availableSize() * 0.92))


def _append(grid: QGridLayout, title: str, entries: dict[str, str]) -> None:
    grid.setVerticalSpacing(3)
    grid.setHorizontalSpacing(16)
    heading = label(title, "heading")
    heading.setContentsMargins(0, 12 if grid.count() else 0, 0, 2)
    grid.addWidget(heading, grid.rowCount(), 0)
    for text, keys in entries.items():
        grid.addWidget(label(text), line := grid.rowCount(), 0)
        grid.addWidget(label(keys, "muted"), line, 1, Qt.AlignmentFlag.AlignRight)
