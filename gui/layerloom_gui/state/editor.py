"""The open project, its analysis, its undo history, the block on show and the selection."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal

from layerloom.analysis.analyse import analyse, analyse_use
from layerloom.analysis.memo import Memo
from layerloom.analysis.result import Analysis
from layerloom.layers.base import OUTERMOST, Family, Layer
from layerloom.layers.blocks import specs_of
from layerloom.layers.starter_blocks import STARTER_BLOCKS
from layerloom.project import inside
from layerloom.project.document import Project
from layerloom.project.graph import BLOCK_PREFIX, CUSTOM, ENTRY, EXIT, NOTE, Block, Node, Wire
from layerloom.runtime.base.errors import UserError, explain
from layerloom.storage.drafts import Draft
from layerloom_gui.state.library import Library

_MOST_NODES_AT_ONCE = 100
_SETTLE_MILLISECONDS = 60

Selectable = str | Wire  # a node's id, or a wire


class Moment(NamedTuple):
    """An edit's name, the project on the far side of it, and where the user was."""

    name: str
    project: Project
    entered: tuple[str, ...]
    selection: frozenset[Selectable]


class Editor(QObject):
    """`project` and `analysis` are the whole; `shown` and `shown_analysis` are what is drawn."""

    opened = Signal()
    changed = Signal()
    settled = Signal()  # after `changed`, for slow work: in a large network, once it is painted
    place_changed = Signal()  # a block was entered or left
    selection_changed = Signal()
    said = Signal(str)
    refused = Signal(str)
    search_wanted = Signal(str)  # the name of a setting that a sweep should vary

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._memo = Memo()
        self.library = Library(self)
        self.library.failed.connect(self.said)
        self.project = self._saved = Project()
        self.analysis = analyse(self.project)
        self.path: Path | None = None
        self.draft = Draft()  # where its unsaved work is kept
        self.entered: tuple[str, ...] = ()  # the ids of the block nodes that the user is inside
        self.blocks: list[str] = []  # the name of each one's block
        self.selection: frozenset[Selectable] = frozenset()
        self.undoable: list[Moment] = []
        self.redoable: list[Moment] = []
        self._look_inside(())
        self._settling = QTimer(self, singleShot=True, interval=_SETTLE_MILLISECONDS)
        self._settling.timeout.connect(self.settled)

    @property
    def modified(self) -> bool:
        return self.project != self._saved

    @property
    def block(self) -> str | None:
        """The name of the block on show."""
        return self.blocks[-1] if self.blocks else None

    @property
    def exposed(self) -> dict[str, float]:
        """The settings of the block on show, with their defaults."""
        return self.project.blocks[self.block].settings if self.block else {}

    @property
    def selected_nodes(self) -> list[Node]:
        if len(self.selection) < 2:  # the usual case, for speed
            return [self.nodes[each] for each in self.selection if isinstance(each, str)]
        return [node for node in self.nodes.values() if node.id in self.selection]

    @property
    def selected_node(self) -> Node | None:
        ids = [each for each in self.selection if isinstance(each, str)]
        return self.nodes[ids[0]] if len(ids) == 1 else None

    @property
    def selected_path(self) -> str | None:
        node = self.selected_node
        return self.path_of(node.id) if node and node.type != NOTE else None

    def path_of(self, node_id: str) -> str:
        return "/".join((*self.entered, node_id))

    def trail(self) -> list[str]:
        """A title for each block that the user is inside."""
        graphs = [inside.opened(self.project, name).graph for name in (None, *self.blocks)]
        uses = (
            graph.by_id()[node_id] for graph, node_id in zip(graphs, self.entered, strict=False)
        )
        return [f"{use.name} ({name})" for use, name in zip(uses, self.blocks, strict=True)]

    @property
    def outside_blocks(self) -> dict[str, Block]:
        """Those that can be brought into the project."""
        return STARTER_BLOCKS | self.library.blocks

    def with_library(self) -> Project:
        return self.shown.replace(blocks=self.outside_blocks | self.project.blocks)

    def addable(self) -> list[type[Layer]]:
        """Inside a block, neither the blocks around it nor the ends of the network."""
        around = {BLOCK_PREFIX + name for name in self.blocks}
        layers = (
            layer
            for key, layer in specs_of(self.with_library(), inside=bool(around)).items()
            if key in (ENTRY, EXIT) or not (key in around or (around and layer.family in OUTERMOST))
        )
        families = list(Family)
        return sorted(layers, key=lambda each: (families.index(each.family), each.key == CUSTOM))

    def preview(self, shown: Project) -> Analysis:
        """What `shown_analysis` would be after this edit."""
        project = inside.closed(self.project, self.block, shown)
        return self._within(project, analyse(project, self._memo))

    def attempt(self, action: Callable[[], object]) -> bool:
        """Do something that the user asked for, or tell them why it cannot be done."""
        try:
            action()
        except (UserError, OSError) as error:
            self.refuse(explain(error))
            return False
        return True

    def refuse(self, reason: str) -> None:
        if not reason.endswith("."):  # A setting's complaint is only a clause.
            reason = f"The {reason}."
        self.refused.emit(reason)
        self.said.emit(reason)

    def open(self, project: Project, path: Path | None, recovered: Draft | None = None) -> None:
        self.undoable, self.redoable, self._memo = [], [], Memo()
        self.path, self._saved = path, Project() if recovered else project
        self.draft.release()
        self.draft = recovered or Draft()
        self.library.reload()
        self._show(project, (), ())
        self.opened.emit()

    def mark_saved(self, path: Path) -> None:
        self.path, self._saved = path, self.project
        self.changed.emit()

    def apply(
        self, name: str, project: Project, select: Iterable[Selectable] | None = None
    ) -> None:
        """One undo step, to this whole project."""
        if project != self.project:
            self.undoable.append(self._moment(name))
            self.redoable.clear()
            self._show(project, self.entered, self.selection if select is None else select)

    def edit(self, name: str, shown: Project, select: Iterable[Selectable] | None = None) -> None:
        """One undo step, to this edited copy of `shown`."""
        self.apply(name, inside.closed(self.project, self.block, shown), select)

    def refresh(self, project: Project) -> None:
        """Take on a change that the user did not make, which is neither undone nor unsaved."""
        if not self.modified:
            self._saved = project
        self._memo = Memo()
        self._show(project, self.entered, self.selection)

    def undo(self) -> None:
        self._travel(self.undoable, self.redoable)

    def redo(self) -> None:
        self._travel(self.redoable, self.undoable)

    def select(self, items: Iterable[Selectable]) -> None:
        if (selection := frozenset(items)) != self.selection:
            self.selection = selection
            self.selection_changed.emit()

    def go_to(self, entered: Sequence[str], select: Iterable[Selectable] = ()) -> None:
        self._show(None, entered, select)

    def go_to_path(self, path: str) -> None:
        """Select the node that `path_of` names, or the innermost block that leads to it."""
        ids = [path] if path in self.project.graph.by_id() else path.split("/")
        depth = len(inside.blocks_along(self.project, ids[:-1]))
        self.go_to(ids[:depth], ids[depth : depth + 1])

    def _moment(self, name: str) -> Moment:
        return Moment(name, self.project, self.entered, self.selection)

    def _travel(self, source: list[Moment], back: list[Moment]) -> None:
        if source:
            moment = source.pop()
            undone = self._moment(moment.name)
            if moment.entered != self.entered:  # Going either way shows where the edit was made.
                undone = undone._replace(entered=moment.entered, selection=frozenset())
            back.append(undone)
            self._show(moment.project, moment.entered, moment.selection)

    def _show(
        self, project: Project | None, entered: Sequence[str], selection: Iterable[Selectable]
    ) -> None:
        """All the state is in step before any signal goes out."""
        place_before, selection_before = self.entered, self.selection
        if project:
            self.project, self.analysis = project, analyse(project, self._memo)
        self._look_inside(entered)
        self.selection = frozenset(
            each
            for each in selection
            if (each in self.nodes if isinstance(each, str) else each in self.shown.graph.wires)
        )
        if project:
            self.changed.emit()
            is_large = len(project.graph.nodes) > _MOST_NODES_AT_ONCE
            (self._settling.start if is_large else self.settled.emit)()
        if self.entered != place_before:
            self.place_changed.emit()
        if (self.entered, self.selection) != (place_before, selection_before):
            self.selection_changed.emit()

    def _look_inside(self, entered: Sequence[str]) -> None:
        self.blocks = inside.blocks_along(self.project, entered)
        self.entered = tuple(entered[: len(self.blocks)])
        self.shown = inside.opened(self.project, self.block)
        self.nodes = self.shown.graph.by_id()
        self.layers = specs_of(self.project, inside=bool(self.block))
        self.shown_analysis = self._within(self.project, self.analysis)

    def _within(self, project: Project, analysis: Analysis) -> Analysis:
        for node_id, name in zip(self.entered, self.blocks, strict=True):
            analysis = analysis.insides.get(node_id) or analyse_use(project, BLOCK_PREFIX + name)
        return analysis
