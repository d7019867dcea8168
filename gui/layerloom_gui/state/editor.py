"""The open project, its analysis, its undo history and the selection."""

from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from layerloom.analysis.analyse import analyse
from layerloom.layers.blocks import layers_of
from layerloom.project.document import Project
from layerloom.project.graph import Node, Wire

Selectable = str | Wire  # a node's id, or a wire


class Editor(QObject):
    opened = Signal()
    changed = Signal()
    selection_changed = Signal()
    said = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.project = self._saved = Project()
        self.analysis = analyse(self.project)
        self.layers = layers_of(self.project)
        self.path: Path | None = None
        self.selection: frozenset[Selectable] = frozenset()
        # Each entry names an edit and holds the project on the far side of it.
        self.undoable: list[tuple[str, Project]] = []
        self.redoable: list[tuple[str, Project]] = []

    @property
    def modified(self) -> bool:
        return self.project != self._saved

    @property
    def selected_node(self) -> Node | None:
        ids = [each for each in self.selection if isinstance(each, str)]
        return self.project.graph.by_id()[ids[0]] if len(ids) == 1 else None

    def open(self, project: Project, path: Path | None) -> None:
        self.select([])
        self.undoable, self.redoable = [], []
        self.path, self._saved = path, project
        self._show(project)
        self.opened.emit()

    def mark_saved(self, path: Path) -> None:
        self.path, self._saved = path, self.project
        self.changed.emit()

    def apply(self, name: str, project: Project) -> None:
        if project != self.project:
            self.undoable.append((name, self.project))
            self.redoable.clear()
            self._show(project)

    def refresh(self, project: Project) -> None:
        """Take on a change that the user did not make, which is neither undone nor unsaved."""
        if not self.modified:
            self._saved = project
        self._show(project)

    def undo(self) -> None:
        self._travel(self.undoable, self.redoable)

    def redo(self) -> None:
        self._travel(self.redoable, self.undoable)

    def select(self, items: Iterable[Selectable]) -> None:
        if (selection := frozenset(items)) != self.selection:
            self.selection = selection
            self.selection_changed.emit()

    def _travel(self, source: list[tuple[str, Project]], back: list[tuple[str, Project]]) -> None:
        if source:
            name, project = source.pop()
            back.append((name, self.project))
            self._show(project)

    def _show(self, project: Project) -> None:
        self.select(self.selection & {*project.graph.by_id(), *project.graph.wires})
        self.project, self.analysis, self.layers = project, analyse(project), layers_of(project)
        self.changed.emit()
