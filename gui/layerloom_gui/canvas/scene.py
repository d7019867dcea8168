"""Mirrors the project by id, redrawing only what differs."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtWidgets import QGraphicsScene

from layerloom.analysis.result import Problem
from layerloom.analysis.wiring import ports
from layerloom.layers.base import Family
from layerloom.project.graph import NOTE, Node, Wire
from layerloom_gui import theme
from layerloom_gui.canvas.node_item import WIDTH, Face, NodeItem
from layerloom_gui.canvas.note_item import NoteItem
from layerloom_gui.canvas.wire_item import WireItem
from layerloom_gui.state.editor import Editor, Selectable

_EXTENT = 200_000


@dataclass(frozen=True)
class Socket:
    node: str
    port: str
    is_output: bool


class Scene(QGraphicsScene):
    def __init__(self, editor: Editor) -> None:
        super().__init__(-_EXTENT, -_EXTENT, 2 * _EXTENT, 2 * _EXTENT, editor)
        # Items move often, and Qt's index is known to crash when they are removed meanwhile.
        self.setItemIndexMethod(QGraphicsScene.ItemIndexMethod.NoIndex)
        self.editor = editor
        self.nodes: dict[str, NodeItem] = {}
        self.wires: dict[Wire, WireItem] = {}
        editor.changed.connect(self.mirror)
        editor.selection_changed.connect(self._show_selection)

    def mirror(self) -> None:
        graph = self.editor.project.graph
        kinds = {(node.id, node.type == NOTE) for node in graph.nodes}
        for node_id, item in list(self.nodes.items()):
            if (node_id, isinstance(item, NoteItem)) not in kinds:
                self.removeItem(self.nodes.pop(node_id))
        for wire in self.wires.keys() - set(graph.wires):
            self.removeItem(self.wires.pop(wire))
        problems = {problem.node: problem for problem in reversed(self.editor.analysis.problems)}
        changed = {
            node.id for node in graph.nodes if self._mirror_node(node, problems.get(node.id))
        }
        for wire in graph.wires:
            if wire not in self.wires:
                self.wires[wire] = WireItem(wire)
                self.addItem(self.wires[wire])
                changed.add(wire.target)
        self.reroute(changed)

    def reroute(self, node_ids: Collection[str]) -> None:
        for wire, item in self.wires.items() if node_ids else ():
            # A long wire may have to go round any node.
            is_long = item.boundingRect().width() > WIDTH
            if is_long or wire.source in node_ids or wire.target in node_ids:
                start = self.position(Socket(wire.source, wire.source_port, is_output=True))
                end = self.position(Socket(wire.target, wire.target_port, is_output=False))
                item.join(start, end)
                if end.x() - start.x() > WIDTH:
                    crossed = (e.node_id for e in item.collidingItems() if isinstance(e, NodeItem))
                    if set(crossed) - {wire.source, wire.target}:
                        item.join(start, end, around=True)

    def position(self, socket: Socket) -> QPointF:
        return self.nodes[socket.node].port_position(socket.port, output=socket.is_output)

    def sockets(self, node_id: str) -> list[Socket]:
        face = self.nodes[node_id].face
        inputs = [Socket(node_id, port.name, is_output=False) for port in face.inputs]
        return inputs + [Socket(node_id, port.name, is_output=True) for port in face.outputs]

    def distance(self, socket: Socket, point: QPointF) -> float:
        return (self.position(socket) - point).manhattanLength()

    def socket_at(self, point: QPointF, reach: float) -> Socket | None:
        around = QRectF(point.x() - reach, point.y() - reach, 2 * reach, 2 * reach)
        nearby = [s for i in self.within(around) if isinstance(i, str) for s in self.sockets(i)]
        nearest = min(nearby, key=lambda socket: self.distance(socket, point), default=None)
        return nearest if nearest and self.distance(nearest, point) <= reach else None

    def at(self, point: QPointF) -> Selectable | None:
        return next(iter(self.within(QRectF(point, point + QPointF(0.1, 0.1)))), None)

    def within(self, area: QRectF) -> list[Selectable]:
        """Topmost first."""
        found: list[Selectable] = []
        for item in self.items(area):
            if isinstance(item, NodeItem):
                found.append(item.node_id)
            elif isinstance(item, WireItem) and item.wire:
                found.append(item.wire)
        return found

    def _mirror_node(self, node: Node, problem: Problem | None) -> bool:
        """Whether its wires may need to move."""
        face, place = self._face(node, problem), QPointF(node.x, node.y)
        item = self.nodes.get(node.id)
        if item is None:
            item = self.nodes[node.id] = (NoteItem if node.type == NOTE else NodeItem)(
                node.id, face
            )
            self.addItem(item)
        elif item.face != face:
            item.show_face(face)
        elif item.pos() == place:
            return False
        item.setPos(place)
        return True

    def _face(self, node: Node, problem: Problem | None) -> Face:
        layer, step = self.editor.layers.get(node.type), self.editor.analysis.steps.get(node.id)
        inputs, outputs = ports(self.editor.project, node)
        title = layer.title if layer else str(node.settings.get("text", node.type))
        shape = ", ".join(map(str, step.outputs.values())) or str(step.plan.output) if step else ""
        facts = f"\nGives {shape}\n{step.plan.parameters:,} parameters" if step else ""
        return Face(
            name=node.name,
            hue=theme.FAMILY_HUES[layer.family if layer else Family.TERMINAL],
            description=step.plan.summary or title if step else title,
            shape=shape,
            parameters=step.plan.parameters if step else 0,
            inputs=tuple(inputs),
            outputs=tuple(outputs),
            severity=problem.severity if problem else None,
            tip=str(problem) if problem else f"{node.name}: {title}{facts}" * (node.type != NOTE),
            wired=not problem
            or any(w.target == node.id for w in self.editor.project.graph.wires)
            or not inputs,
            selected=node.id in self.editor.selection,
        )

    def _show_selection(self) -> None:
        selection = self.editor.selection
        for node_id, node in self.nodes.items():
            if node.face.selected != (node_id in selection):
                node.show_face(replace(node.face, selected=node_id in selection))
        for wire, item in self.wires.items():
            if wire in selection:
                item.set_colour(theme.colours.accent, 3)
            else:
                item.set_colour(theme.colours.wire)
