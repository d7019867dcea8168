"""Mirrors the graph on show by id, redrawing only what differs."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, Signal
from PySide6.QtWidgets import QGraphicsItem, QGraphicsScene

from layerloom.analysis.geometry import Point
from layerloom.analysis.routing import Router
from layerloom.project.graph import NOTE, Wire
from layerloom_gui import theme
from layerloom_gui.canvas.face import Face
from layerloom_gui.canvas.live import NO_MARK, LiveMark
from layerloom_gui.canvas.node_item import NodeItem
from layerloom_gui.canvas.note_item import NoteItem
from layerloom_gui.canvas.overview import OverviewItem
from layerloom_gui.canvas.wire_item import WireItem
from layerloom_gui.state.editor import Editor, Selectable

_EXTENT = 1_000_000


class Socket(NamedTuple):
    node: str
    port: str
    is_output: bool


class Scene(QGraphicsScene):
    redrawn = Signal()  # something changed that shows even from afar

    def __init__(self, editor: Editor) -> None:
        super().__init__(-_EXTENT, -_EXTENT, 2 * _EXTENT, 2 * _EXTENT, editor)
        # Items move often, and Qt's index is known to crash when they are removed meanwhile.
        self.setItemIndexMethod(QGraphicsScene.ItemIndexMethod.NoIndex)
        self.editor = editor
        self.nodes: dict[str, NodeItem] = {}
        self.wires: dict[Wire, WireItem] = {}
        self.bounds = QRectF()
        self._mirrored_wires: tuple[Wire, ...] = ()
        self._wired: dict[tuple[str, bool], tuple[str, ...]] = {}  # ports, by node and side
        self._router = Router()
        self.hovered: Wire | None = None
        self._marks: Mapping[str, LiveMark] = {}
        self._detail = self.addRect(QRectF())
        self._detail.setFlag(QGraphicsItem.GraphicsItemFlag.ItemHasNoContents)
        self._overview = OverviewItem(self.nodes.values(), self.wires.values())
        self._overview.hide()
        self.addItem(self._overview)
        editor.changed.connect(self.mirror)
        editor.place_changed.connect(self.mirror)
        editor.selection_changed.connect(self._show_selection)
        theme.follow(self, self._recolour)

    @property
    def is_detailed(self) -> bool:
        return self._detail.isVisible()

    def set_detailed(self, detailed: bool) -> None:
        self._detail.setVisible(detailed)
        self._overview.setVisible(not detailed)

    def mirror(self) -> None:
        wires = self.editor.shown.graph.wires
        rewired = wires is not self._mirrored_wires
        if rewired:
            self._mirror_wires(wires)
        moved, recoloured = self._mirror_nodes()
        if moved or rewired:
            layers = (item for item in self.nodes.values() if not isinstance(item, NoteItem))
            self._router = Router(item.box for item in layers)
            self.reroute(self.nodes)
            self.colour_wires()
        elif recoloured:
            self._redraw()
        self._show_marks()

    def reroute(self, node_ids: Collection[str]) -> None:
        """After these nodes have moved."""
        ends = {
            wire: (
                self.nodes[wire.source].port_place(wire.source_port, output=True),
                self.nodes[wire.target].port_place(wire.target_port, output=False),
            )
            for wire in self.wires
            if wire.source in node_ids or wire.target in node_ids
        }
        for wire, course in self._router.route(ends, self.wires).items():
            self.wires[wire].join(course)
        self.bounds = QRectF()
        for node in self.nodes.values():
            self.bounds |= node.area
        self._overview.setRect(self.bounds.adjusted(-64, -64, 64, 64))
        self._redraw()

    def show_live(self, marks: Mapping[str, LiveMark]) -> None:
        self._marks = dict(marks)
        self._show_marks()

    def hover(self, wire: Wire | None) -> None:
        """Light the whole of the wire that the pointer is over."""
        before, self.hovered = self.hovered, wire
        for each in {before, wire} if before != wire else ():
            if each and each in self.wires:
                self._colour_wire(each, self.wires[each], each in self.editor.selection)

    def colour_wires(self) -> None:
        selected = {each for each in self.editor.selection if isinstance(each, Wire)}
        for wire, item in self.wires.items():
            self._colour_wire(wire, item, bool(selected) and wire in selected)

    def _colour_wire(self, wire: Wire, item: WireItem, is_selected: bool) -> None:
        colours = theme.colours
        if is_selected:
            item.set_colour(colours.accent, 3, lit=True)
        elif self.hovered and wire == self.hovered:
            item.set_colour(colours.text, 3, lit=True)
        elif (strength := self.nodes[wire.source].mark.gradient) is not None:
            share = min(1, max(0, strength))
            tint = theme.blend(colours.border, theme.GRADIENT_HUE, share)
            item.set_colour(tint.name(), 1.5 + 2 * share)
        else:
            item.set_colour(colours.wire)

    def describe(self, wire: Wire) -> str:
        source, target = self.nodes[wire.source].face, self.nodes[wire.target].face
        ends = (
            f"{face.node.name} ({port})" if len(ports) > 1 else face.node.name
            for face, port, ports in (
                (source, wire.source_port, source.outputs),
                (target, wire.target_port, target.inputs),
            )
        )
        shapes = dict(zip((port.name for port in source.outputs), source.shapes, strict=False))
        return f"{' → '.join(ends)}\n{shapes.get(wire.source_port, '')}".strip()

    def position(self, socket: Socket) -> Point:
        return self.nodes[socket.node].port_place(socket.port, output=socket.is_output)

    def sockets(self, node_id: str) -> list[Socket]:
        face = self.nodes[node_id].face
        inputs = [Socket(node_id, port.name, is_output=False) for port in face.inputs]
        return inputs + [Socket(node_id, port.name, is_output=True) for port in face.outputs]

    def distance(self, socket: Socket, point: QPointF) -> float:
        return (QPointF(*self.position(socket)) - point).manhattanLength()

    def socket_at(self, point: QPointF, reach: float) -> Socket | None:
        nearby = [s for i in self.nodes_within(_around(point, reach)) for s in self.sockets(i)]
        nearest = min(nearby, key=lambda socket: self.distance(socket, point), default=None)
        return nearest if nearest and self.distance(nearest, point) <= reach else None

    def at(self, point: QPointF) -> Selectable | None:
        spot = _around(point, 0.1)
        if nodes := self.nodes_within(spot):
            return nodes[0]
        # Wires side by side are nearer to each other than each one's grip is wide.
        wires = self.wires_within(spot)
        exact = (each for each in wires if self.wires[each].grip(6).intersects(spot))
        return next(exact, wires[0]) if wires else None

    def nodes_within(self, area: QRectF) -> list[str]:
        """Topmost first."""
        found = [node_id for node_id, item in self.nodes.items() if area.intersects(item.area)]
        return sorted(found, key=lambda node_id: self.nodes[node_id].selected)[::-1]

    def wires_within(self, area: QRectF) -> list[Wire]:
        near = ((wire, item) for wire, item in self.wires.items() if area.intersects(item.area))
        return [wire for wire, item in near if item.grip().intersects(area)]

    def _mirror_wires(self, wires: tuple[Wire, ...]) -> None:
        self._mirrored_wires, stale = wires, dict(self.wires)
        wired: dict[tuple[str, bool], dict[str, None]] = defaultdict(dict)
        for wire in wires:
            if stale.pop(wire, None) is None and wire not in self.wires:
                self.wires[wire] = WireItem(self._detail)
            wired[wire.source, True][wire.source_port] = None
            wired[wire.target, False][wire.target_port] = None
        self._wired = {side: tuple(ports) for side, ports in wired.items()}
        for wire in stale:
            self.removeItem(self.wires.pop(wire))

    def _mirror_nodes(self) -> tuple[bool, bool]:
        """Whether any port may have moved, and whether any colour may have changed."""
        editor = self.editor
        steps, layers, wired = editor.shown_analysis.steps, editor.layers, self._wired
        problems = {each.node: each for each in reversed(editor.shown_analysis.problems)}
        moved = recoloured = False
        for node_id, item in list(self.nodes.items()):
            node = editor.nodes.get(node_id)
            if node is None or (node.type == NOTE) != (item.face.node.type == NOTE):
                self.removeItem(self.nodes.pop(node_id))
                moved = True
        for node_id, node in editor.nodes.items():
            step, layer, problem = steps.get(node_id), layers.get(node.type), problems.get(node_id)
            layer = layer and layer.with_ports_for(node.settings)
            entering, leaving = wired.get((node_id, False), ()), wired.get((node_id, True), ())
            face = Face(node, layer, step.plan if step else None, problem, entering, leaving)
            if (shown := self.nodes.get(node_id)) is None:
                kind = NoteItem if node.type == NOTE else NodeItem
                self.nodes[node_id], moved = kind(face, self._detail), True
                continue
            if (before := shown.face).plan is not face.plan or before != face:
                shown.show_face(face)
                moved |= before.layer is not layer or node.type == NOTE
                recoloured |= (before.problem, before.node.bypassed) != (problem, node.bypassed)
            if shown.place != (node.x, node.y):
                shown.put(node.x, node.y)
                moved = True
        return moved, recoloured

    def _show_marks(self) -> None:
        prefix, tinted = self.editor.path_of(""), False
        for node_id, item in self.nodes.items():
            before, mark = item.mark, self._marks.get(prefix + node_id, NO_MARK)
            if mark is not before:
                item.show_mark(mark)
                tinted |= mark.gradient != before.gradient
        if tinted:
            self.colour_wires()

    def _show_selection(self) -> None:
        selection = self.editor.selection
        for node_id, item in self.nodes.items():
            if item.selected != (node_id in selection):
                item.selected = not item.selected
                item.setZValue(2 if item.selected else 1)
                item.update()
        self.colour_wires()
        self._redraw()

    def _recolour(self) -> None:
        for item in self.nodes.values():
            item.update()
        self.colour_wires()
        self._redraw()
        self.update()

    def _redraw(self) -> None:
        self._overview.update()
        self.redrawn.emit()


def _around(point: QPointF, reach: float) -> QRectF:
    return QRectF(point.x() - reach, point.y() - reach, 2 * reach, 2 * reach)
