"""Dragging a wire from a port."""

from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import QPointF

from layerloom.analysis import wiring
from layerloom.analysis.routing import loose_course
from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.project.graph import Wire
from layerloom.runtime.base.errors import UserError
from layerloom_gui import theme
from layerloom_gui.canvas.gestures import ABOVE_NODES, Gesture
from layerloom_gui.canvas.scene import Scene, Socket
from layerloom_gui.canvas.wire_item import WireItem


class _Outcome(NamedTuple):
    project: Project | None  # None if the wire is refused
    remark: str


def wire_between(one: Socket, other: Socket) -> Wire:
    source, target = (one, other) if one.is_output else (other, one)
    return Wire(
        source=source.node, source_port=source.port, target=target.node, target_port=target.port
    )


class DragWire(Gesture):
    """From an input that has a wire, it picks up that wire's end; of several, the selected one."""

    def __init__(
        self, scene: Scene, socket: Socket, reach: float, offer: Callable[[Socket, QPointF], None]
    ) -> None:
        """`offer` is called when a new wire is released on empty canvas."""
        self._scene, self._anchor, self._reach, self._offer = scene, socket, reach, offer
        self._base, selection = scene.editor.shown, scene.editor.selection
        self._outcomes: dict[Socket, _Outcome] = {}
        self._lifted: Wire | None = None
        for wire in sorted(self._base.graph.wires, key=selection.__contains__):
            ends = (
                Socket(wire.source, wire.source_port, is_output=True),
                Socket(wire.target, wire.target_port, is_output=False),
            )
            # An output keeps its wires and starts another, unless one of them is selected.
            if socket == ends[1] or (socket == ends[0] and wire in selection):
                self._lifted, self._anchor = wire, ends[socket.is_output]
        if self._lifted:
            self._base = edits.remove(self._base, wires=[self._lifted])
            scene.wires[self._lifted].hide()
        self._item = WireItem()
        self._item.setZValue(ABOVE_NODES)
        scene.addItem(self._item)

    def move(self, point: QPointF) -> None:
        scene, colours = self._scene, theme.colours
        other, outcome = self._aim(point)
        ends = scene.position(self._anchor), scene.position(other) if other else point.toTuple()
        self._item.join(loose_course(*(ends if self._anchor.is_output else ends[::-1])))
        severity = (
            "" if not (outcome and outcome.remark) else "warning" if outcome.project else "error"
        )
        self._item.set_colour(getattr(colours, severity or "accent"))
        self.remark = outcome.remark if outcome else "", severity

    def cancel(self) -> None:
        self._scene.removeItem(self._item)
        if item := self._scene.wires.get(self._lifted) if self._lifted else None:
            item.show()

    def finish(self, point: QPointF) -> None:
        editor, (other, outcome) = self._scene.editor, self._aim(point)
        if outcome and outcome.project is None:
            editor.said.emit(outcome.remark)
        elif outcome and outcome.project and other:
            if wire_between(self._anchor, other) not in editor.shown.graph.wires:
                editor.edit("connect", outcome.project)
        elif self._lifted:
            editor.edit("remove wire", self._base)
        elif not isinstance(self._scene.at(point), str):
            self._offer(self._anchor, point)

    def _aim(self, point: QPointF) -> tuple[Socket | None, _Outcome | None]:
        """Anywhere on a node counts as its nearest port of the right side."""
        scene, anchor = self._scene, self._anchor
        near = scene.socket_at(point, self._reach)
        node_id = near.node if near else scene.at(point)
        if near == anchor or not isinstance(node_id, str) or not scene.sockets(node_id):
            return None, None
        fitting = [each for each in scene.sockets(node_id) if each.is_output != anchor.is_output]
        if not fitting:
            lacks = "takes no input" if anchor.is_output else "gives nothing to pass on"
            return None, _Outcome(None, f"{scene.editor.nodes[node_id].name} {lacks}.")
        other = min(fitting, key=lambda socket: scene.distance(socket, point))
        if other not in self._outcomes:
            self._outcomes[other] = self._try(wire_between(anchor, other))
        return other, self._outcomes[other]

    def _try(self, wire: Wire) -> _Outcome:
        try:
            project = wiring.connect(self._base, wire)
        except UserError as error:
            return _Outcome(None, str(error))
        # A shape that does not fit is allowed, since the problem then comes with its fix.
        analysis = self._scene.editor.preview(project)
        problems = (each for each in analysis.problems if each.node == wire.target)
        has_all_wires = wiring.is_fully_wired(project, wire.target)
        fails = has_all_wires and wire.target not in analysis.steps
        return _Outcome(project, next((each.message for each in problems if fails), ""))
