"""Moving the selection with the arrow keys."""

from layerloom.project.graph import Node
from layerloom_gui.state.editor import Editor


def neighbour(editor: Editor, start: Node | None, across: int, down: int) -> Node | None:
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
