"""One small object for each thing a drag can mean. The project changes only on release."""

from collections.abc import Callable

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainterPath, QPainterPathStroker, QPen

from layerloom.project import edits
from layerloom.project.graph import Wire
from layerloom_gui import preferences, theme
from layerloom_gui.canvas.scene import Scene

GRID = 8
ABOVE_NODES = 3
_PULL = 7  # how near, in pixels, a node is drawn into line with another


def snapped(point: QPointF) -> tuple[int, int]:
    grid = GRID if preferences.is_on("snap") else 1
    return round(point.x() / grid) * grid, round(point.y() / grid) * grid


class Gesture:
    """Points are in the scene. `cancel` undoes the drawing, and also precedes `finish`."""

    # To show beside the pointer: some text, and "error" or "warning".
    remark: tuple[str, str] = ("", "")

    def move(self, point: QPointF) -> None:
        raise NotImplementedError

    def cancel(self) -> None:
        pass

    def finish(self, point: QPointF) -> None:
        pass


class Pan(Gesture):
    def __init__(self, shift: Callable[[QPointF], None], start: QPointF) -> None:
        self._shift, self._start = shift, start

    def move(self, point: QPointF) -> None:
        self._shift(point - self._start)


class MoveNodes(Gesture):
    """They snap to the grid and into line with others. A loose node goes into a wire under it."""

    def __init__(self, scene: Scene, start: QPointF, held: str, zoom: float) -> None:
        self._scene, self._start, self._held, self._pull = scene, start, held, _PULL / zoom
        selection = scene.editor.selection | {held}
        self._origins = {i: item.place for i, item in scene.nodes.items() if i in selection}
        others = [item.place for i, item in scene.nodes.items() if i not in selection]
        self._others = others if preferences.is_on("snap") else []
        self._guides = scene.addPath(QPainterPath(), _dashed(theme.colours.accent, 1))
        self._places = self._origins
        self._wire: Wire | None = None

    def move(self, point: QPointF) -> None:
        scene, (left, top) = self._scene, self._origins[self._held]
        x, y = self._aligned(QPointF(left, top) + point - self._start)
        self._places = {i: (a + x - left, b + y - top) for i, (a, b) in self._origins.items()}
        for node_id, place in self._places.items():
            scene.nodes[node_id].put(*place)
        scene.reroute(self._origins)
        if (wire := self._wire_beneath()) != self._wire:
            self._wire = wire
            scene.colour_wires()
            if wire:
                scene.wires[wire].set_colour(theme.colours.accent, 4)

    def cancel(self) -> None:
        self._scene.removeItem(self._guides)
        self._scene.mirror()

    def finish(self, point: QPointF) -> None:
        editor = self._scene.editor
        moved = edits.move_nodes(editor.shown, self._places)
        if self._wire:
            face, node = self._scene.nodes[self._held].face, moved.graph.by_id()[self._held]
            ports = face.inputs[0].name, face.outputs[0].name
            editor.edit(f"insert {node.name}", edits.splice(moved, node, self._wire, ports))
        else:
            editor.edit("move", moved)

    def _aligned(self, corner: QPointF) -> tuple[int, int]:
        place, guides = list(snapped(corner)), QPainterPath()
        wish = corner.x(), corner.y()
        for axis in (0, 1):
            near = [each for each in self._others if abs(each[axis] - wish[axis]) <= self._pull]
            if near:
                other = min(near, key=lambda each: QLineF(QPointF(*each), corner).length())
                place[axis] = other[axis]
                guides.moveTo(*other)
                guides.lineTo(*((other[0], wish[1]), (wish[0], other[1]))[axis])
        self._guides.setPath(guides)
        return place[0], place[1]

    def _wire_beneath(self) -> Wire | None:
        item = self._scene.nodes[self._held]
        face = item.face
        if len(self._origins) > 1 or face.entering or face.leaving:
            return None
        wires = self._scene.wires_within(item.area) if face.inputs and face.outputs else []
        centre = item.area.center()
        return min(
            wires,
            key=lambda wire: QLineF(self._scene.wires[wire].area.center(), centre).length(),
            default=None,
        )


class BoxSelect(Gesture):
    def __init__(self, scene: Scene, start: QPointF) -> None:
        self._scene, self._start, self._kept = scene, start, scene.editor.selection
        pen = QPen(QColor(theme.colours.accent), 0)
        fill = theme.translucent(theme.colours.accent, 0.12)
        self._box = scene.addRect(QRectF(start, start), pen, fill)
        self._box.setZValue(ABOVE_NODES)

    def move(self, point: QPointF) -> None:
        self._box.setRect(area := QRectF(self._start, point).normalized())
        self._scene.editor.select(self._kept | {*self._scene.nodes_within(area)})

    def cancel(self) -> None:
        self._scene.removeItem(self._box)


class CutWires(Gesture):
    def __init__(self, scene: Scene, start: QPointF) -> None:
        self._scene, self._stroke = scene, QPainterPath(start)
        self._line = scene.addPath(self._stroke, _dashed(theme.colours.error, 2))
        self._line.setZValue(ABOVE_NODES)
        self._cut: set[Wire] = set()

    def move(self, point: QPointF) -> None:
        piece = QPainterPath(self._stroke.currentPosition())
        piece.lineTo(point)
        blade = QPainterPathStroker().createStroke(piece)
        for wire in self._scene.wires_within(blade.boundingRect()):
            if (item := self._scene.wires[wire]).grip(2).intersects(blade):
                self._cut.add(wire)
                item.set_colour(theme.colours.error, 3)
        self._stroke.lineTo(point)
        self._line.setPath(self._stroke)

    def cancel(self) -> None:
        self._scene.removeItem(self._line)
        self._scene.colour_wires()

    def finish(self, point: QPointF) -> None:
        editor = self._scene.editor
        editor.edit("cut wires", edits.remove(editor.shown, wires=self._cut))


def _dashed(colour: str, width: float) -> QPen:
    pen = QPen(QColor(colour), width, Qt.PenStyle.DashLine)
    pen.setCosmetic(True)
    return pen
