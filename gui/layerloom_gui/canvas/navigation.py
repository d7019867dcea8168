"""Moving the selection with the arrow keys."""

from PySide6.QtCore import Qt

from layerloom.project.graph import Node
from layerloom_gui.canvas import commands
from layerloom_gui.canvas.gestures import GRID
from layerloom_gui.state.editor import Editor

ARROWS = {
    Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1), Qt.Key.Key_Down: (0, 1),
}  # fmt: skip


class Walker:
    """An arrow selects the next node, with Shift as well; with Ctrl it moves the selection."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._reached = ""

    def press(self, arrow: Qt.Key, keys: Qt.KeyboardModifier) -> Node | None:
        """The node that it reaches."""
        editor, (across, down) = self._editor, ARROWS[arrow]
        if keys & Qt.KeyboardModifier.ControlModifier:
            commands.nudge(editor, across * GRID, down * GRID)
            return None
        start = min(editor.selected_nodes, key=lambda node: node.id != self._reached, default=None)
        if node := _neighbour(editor, start, across, down):
            self._reached = node.id
            kept = editor.selection if keys & Qt.KeyboardModifier.ShiftModifier else ()
            editor.select({node.id, *kept})
        return node


def _neighbour(editor: Editor, start: Node | None, across: int, down: int) -> Node | None:
    """Left and right follow the wires where they can; otherwise, the nearest node that way."""
    nodes, wires = editor.nodes, editor.shown.graph.wires
    if start is None:
        return min(nodes.values(), key=lambda node: (node.y, node.x), default=None)

    def cost(node: Node) -> int:
        x, y = abs(node.x - start.x), abs(node.y - start.y)
        return x + 3 * y if across else 2 * x + y

    onward = [nodes[w.target] for w in wires if across > 0 and w.source == start.id]
    back = [nodes[w.source] for w in wires if across < 0 and w.target == start.id]
    ahead = [n for n in nodes.values() if (n.x - start.x) * across + (n.y - start.y) * down > 0]
    return min(onward or back or ahead, key=cost, default=None)
