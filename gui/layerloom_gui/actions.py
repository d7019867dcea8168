"""The one table of actions that feeds the menus, the toolbar and the shortcuts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from layerloom_gui.canvas import commands
from layerloom_gui.widgets import icon

if TYPE_CHECKING:
    from layerloom_gui.window import Window


@dataclass(frozen=True)
class Action:
    name: str
    text: str
    run: Callable[[], object]
    keys: str = ""  # alternatives are separated by "; "
    picture: str = ""
    enabled: Callable[[], object] = lambda: True
    on_welcome: bool = False


def action_table(window: Window) -> dict[str, list[Action | None]]:
    """Each menu's actions; None is a separator."""
    editor, files, training = window.editor, window.files, window.training
    canvas = window.workspace.canvas

    def steerable() -> bool:
        return training.active and not training.monitor.stopping

    # fmt: off
    return {
        "&File": [
            Action("welcome", "&Templates", window.toggle_welcome, "Ctrl+T", "home-outline",
                   lambda: window.has_project, on_welcome=True),
            Action("new", "&New", files.new, "Ctrl+N", on_welcome=True),
            Action("open", "&Open…", files.open, "Ctrl+O", "folder-open-outline", on_welcome=True),
            None,
            Action("save", "&Save", files.save, "Ctrl+S", "content-save-outline"),
            Action("save_as", "Save &as…", files.save_as, "Ctrl+Shift+S"),
            Action("export", "&Export…", window.export, "Ctrl+E", "export-variant"),
            None,
            Action("quit", "&Quit", window.close, "Ctrl+Q", on_welcome=True),
        ],
        "&Edit": [
            Action("undo", "&Undo", editor.undo, "Ctrl+Z", "undo", lambda: editor.undoable),
            Action("redo", "&Redo", editor.redo, "Ctrl+Shift+Z; Ctrl+Y", "redo",
                   lambda: editor.redoable),
            None,
            Action("find", "&Find a layer", window.workspace.layers.search.setFocus, "Ctrl+F"),
            Action("select_all", "Select &all", lambda: commands.select_all(editor), "Ctrl+A"),
            Action("delete", "&Delete", lambda: commands.delete_selection(editor), "Del; Backspace",
                   enabled=lambda: editor.selection),
        ],
        "&View": [
            Action("fit", "&Fit the network", canvas.fit, "Ctrl+0", "fit-to-screen-outline"),
            Action("zoom_in", "Zoom &in", lambda: canvas.zoom_by(1.25), "Ctrl++; Ctrl+="),
            Action("zoom_out", "Zoom &out", lambda: canvas.zoom_by(0.8), "Ctrl+-"),
        ],
        "&Run": [
            Action("train", "&Train", window.train, "F5; Ctrl+R", "play",
                   lambda: not training.active),
            Action("compare", "&Compare variants", lambda: window.train(variants=True), "Ctrl+F5",
                   "chart-multiple", lambda: not training.active),
            Action("pause", "&Pause", training.toggle_pause, "F6", "pause", steerable),
            Action("stop", "&Stop", training.stop, "Shift+F5", "stop", steerable),
            None,
            Action("predict", "P&redict…", window.predict, "Ctrl+P", "table-arrow-right",
                   lambda: window.has_runs),
        ],
        "&Help": [Action("about", "&About Layerloom", window.about, on_welcome=True)],
    }
    # fmt: on


class Actions:
    def __init__(self, window: Window) -> None:
        self._window = window
        self._made: dict[str, tuple[Action, QAction]] = {}
        self.menus: dict[str, QMenu] = {}
        for title, actions in action_table(window).items():
            menu = self.menus[title] = window.menuBar().addMenu(title)
            for action in actions:
                if action:
                    self._made[action.name] = action, _make(action, menu)
                else:
                    menu.addSeparator()

    def __getitem__(self, name: str) -> QAction:
        return self._made[name][1]

    def refresh(self) -> None:
        window = self._window
        for action, made in self._made.values():
            made.setEnabled(bool(action.enabled()) and (action.on_welcome or window.is_editing))
        for name, history in (("undo", window.editor.undoable), ("redo", window.editor.redoable)):
            self[name].setText(f"{self._made[name][0].text} {history[-1][0] if history else ''}")
        paused = window.training.active and window.training.monitor.paused
        self["pause"].setText("&Resume" if paused else "&Pause")
        self["pause"].setIcon(icon("play-pause" if paused else "pause"))


def _make(action: Action, menu: QMenu) -> QAction:
    made = menu.addAction(action.text)
    made.setShortcuts(QKeySequence.listFromString(action.keys) if action.keys else [])
    made.setIconVisibleInMenu(False)
    made.triggered.connect(lambda: action.run())
    if action.picture:
        made.setIcon(icon(action.picture, "white" if action.name == "train" else None))
    return made
