"""The canvas widget: the pickers, keys and drops that act on the diagram."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import QEvent, QPoint, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QDragEnterEvent, QDragMoveEvent, QDropEvent, QKeyEvent, QPainter
from PySide6.QtWidgets import QMenu

from layerloom.layers.search import Match
from layerloom.project.graph import NOTE, Wire
from layerloom_gui import theme
from layerloom_gui.canvas import adding, commands, searches
from layerloom_gui.canvas.live import LiveMark
from layerloom_gui.canvas.minimap import Minimap
from layerloom_gui.canvas.navigation import ARROWS, Walker
from layerloom_gui.canvas.overlays import Breadcrumbs, draw_hint
from layerloom_gui.canvas.pointer import PointerView
from layerloom_gui.canvas.scene import Scene, Socket
from layerloom_gui.canvas.typing_in_place import InPlaceEditor
from layerloom_gui.picker import Picker, Source
from layerloom_gui.state.editor import Editor

LAYER_MIME = "application/x-layerloom-layer"
_ADD_PROMPT = "Add a layer, such as conv 32 3 or dense 128"


class Canvas(PointerView):
    settings_wanted = Signal()

    def __init__(self, editor: Editor) -> None:
        super().__init__(Scene(editor))
        self.setAccessibleName("Network canvas")
        self.setAcceptDrops(True)
        self.minimap = Minimap(self)
        Breadcrumbs(self, editor)
        self._place: tuple[str, ...] = ()
        self._views: dict[tuple[str, ...], tuple[QPointF, float]] = {}  # of the places above
        self._walker = Walker(editor)
        editor.changed.connect(self._project_changed)
        editor.opened.connect(self.fit)
        editor.place_changed.connect(self._place_changed)
        editor.selection_changed.connect(self._describe)
        editor.refused.connect(self.remark.say)
        self.double_clicked.connect(self._double_clicked)
        self.wire_released.connect(self._offer_layers)

    def show_live(self, marks: Mapping[str, LiveMark]) -> None:
        """By path. They replace all earlier marks."""
        self.diagram.show_live(marks)

    def visible_paths(self) -> list[str]:
        """The nodes that are in view and near enough to show a thumbnail."""
        if not (self.isVisible() and self.diagram.is_detailed):
            return []
        ids = self.diagram.nodes_within(self.shown_area)
        return [self.editor.path_of(i) for i in ids if self.editor.nodes[i].type != NOTE]

    def reveal(self, path: str) -> None:
        self.editor.go_to_path(path)
        self.show_selection(readable=True)

    def show_selection(self, *, readable: bool = False) -> None:
        if self.editor.selected_nodes:
            self.bring_into_view(self._selected_area(), readable=readable)

    def frame_selection(self) -> None:
        if self.editor.selected_nodes:
            self.frame(self._selected_area())
        else:
            self.fit()

    def tidy(self) -> None:
        commands.tidy(self.editor, self.width() / self.height())
        self.fit()

    def add_next(self, match: Match, spot: QPointF | None = None) -> None:
        adding.add_next(self.editor, match, spot or self._spot(), self.shown_area)
        self.keep_in_view()
        self.show_selection()

    def add_note(self) -> None:
        adding.add_note(self.editor, self._spot())
        self.rename()

    def paste(self) -> None:
        commands.paste(self.editor, self._spot())
        self.show_selection()

    def duplicate(self) -> None:
        commands.duplicate(self.editor)
        self.show_selection()

    def ungroup(self) -> None:
        commands.ungroup(self.editor)
        self.show_selection()

    def pop_up(self, menu: QMenu, point: QPointF) -> None:
        """What is chosen from the menu goes to this point, wherever the pointer is by then."""
        place = self.mapFromScene(point)
        menu.aboutToHide.connect(partial(setattr, self, "pointer", place))
        menu.popup(self.mapToGlobal(place))

    def quick_add(self) -> None:
        add = partial(self.add_next, spot=self._spot())
        self._pick(_ADD_PROMPT, searches.layer_source(self.editor.addable(), add))

    def swap(self) -> None:
        nodes = commands.selected_layers(self.editor)
        self._pick("Swap for another layer", searches.swap_source(self.editor, nodes))

    def wire_to(self) -> None:
        if node := self.editor.selected_node:
            self._pick(f"Wire {node.name} to", searches.target_source(self.editor, node))

    def find_node(self) -> None:
        self._pick("Find a node by name or type", searches.node_source(self.editor, self.reveal))

    def rename(self) -> None:
        if node := self.editor.selected_node:
            self.show_selection(readable=True)
            InPlaceEditor(self, node)

    def open_selected(self) -> None:
        """A block's inside, a note's text, or a layer's settings."""
        node = self.editor.selected_node
        if commands.selected_block(self.editor):
            commands.enter_block(self.editor)
        elif node and node.type == NOTE:
            self.rename()
        else:
            self.settings_wanted.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, editor = Qt.Key(event.key()), self.editor
        if key in ARROWS:
            if node := self._walker.press(key, event.modifiers()):
                self.bring_into_view(self.diagram.nodes[node.id].area)
        elif key != Qt.Key.Key_Escape:
            super().keyPressEvent(event)
        elif self.cancel_gesture():
            return
        elif editor.selection:
            editor.select([])
        elif editor.entered:
            commands.leave_block(editor)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        self.dragMoveEvent(event)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        """Anything but a layer is left to the window."""
        event.setAccepted(self._layer_in(event) is not None)
        self.diagram.colour_wires()
        if event.isAccepted() and (
            wire := self._wire_at(self.mapToScene(event.position().toPoint()))
        ):
            self.diagram.wires[wire].set_colour(theme.colours.accent, 4)

    def dragLeaveEvent(self, event: QEvent) -> None:
        self.diagram.colour_wires()

    def dropEvent(self, event: QDropEvent) -> None:
        if match := self._layer_in(event):
            point = self.mapToScene(event.position().toPoint())
            self._add_at(point, match)
            event.acceptProposedAction()
            self.setFocus()

    def drawForeground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        if not self.diagram.nodes:
            painter.resetTransform()
            draw_hint(painter, self.viewport().rect())

    def _spot(self) -> QPointF:
        """Under the pointer, or else near the top left corner of the view."""
        if self.pointer and self.viewport().rect().contains(self.pointer) and self.diagram.nodes:
            return self.mapToScene(self.pointer)
        return self.mapToScene(QPoint(40, 32 + self.top_inset))

    def _selected_area(self) -> QRectF:
        area = QRectF()
        for node in self.editor.selected_nodes:
            area |= self.diagram.nodes[node.id].area
        return area

    def _wire_at(self, point: QPointF) -> Wire | None:
        hit = self.diagram.at(point)
        return hit if isinstance(hit, Wire) else None

    def _add_at(self, point: QPointF, match: Match) -> None:
        adding.add_at(self.editor, match, point, wire := self._wire_at(point))
        if wire:
            self.keep_in_view()

    def _layer_in(self, event: QDropEvent) -> Match | None:
        key = bytes(event.mimeData().data(LAYER_MIME).data()).decode(errors="replace")
        return next((Match(layer) for layer in self.editor.addable() if layer.key == key), None)

    def _pick(self, prompt: str, source: Source, point: QPointF | None = None) -> None:
        if point is None and self.editor.selected_nodes:
            point = self._selected_area().bottomLeft() + QPointF(0, 12)
        place = self.mapFromScene(self._spot() if point is None else point)
        if not self.rect().contains(place):
            place = self.rect().center()
        self.setFocus()
        picker = Picker(self, prompt, source, self.editor.attempt)
        place.setX(max(0, min(place.x(), self.width() - picker.width() - 8)))
        picker.pop_up(self.mapToGlobal(place))

    def _double_clicked(self, point: QPointF) -> None:
        if isinstance(self.diagram.at(point), str):
            self.open_selected()
        else:
            source = searches.layer_source(self.editor.addable(), partial(self._add_at, point))
            self._pick(_ADD_PROMPT, source, point)

    def _offer_layers(self, socket: Socket, point: QPointF) -> None:
        add = partial(adding.add_to_socket, self.editor, socket=socket, end=point)
        source = searches.layer_source(searches.layers_for(self.editor, socket), add)
        self._pick("Add a layer that fits this wire", source, point)

    def _project_changed(self) -> None:
        self.keeps_fit = self.keeps_fit and not self.editor.undoable

    def _place_changed(self) -> None:
        """A block is fitted to the view, and the way back shows what it showed before."""
        entered = self.editor.entered
        if not self.keeps_fit:
            self._views[self._place] = self.shown_area.center(), self.zoom
        view = self._views.pop(entered, None)
        self._views = {p: each for p, each in self._views.items() if p == entered[: len(p)]}
        self._place, self.top_inset = entered, 40 if entered else 0
        if view:
            self.look_at(*view)
        else:
            self.fit()

    def _describe(self) -> None:
        """For a screen reader."""
        node = self.editor.selected_node
        self.setAccessibleDescription(self.diagram.nodes[node.id].face.tip if node else "")
