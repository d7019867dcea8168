"""The table of actions as menus and shortcuts, and as choices for the command palette."""

from functools import partial

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from layerloom.layers.base import Family
from layerloom.layers.search import Match
from layerloom_gui.actions import Action, action_table, shown_keys
from layerloom_gui.canvas import adding
from layerloom_gui.dialogs.keys import KeySheet
from layerloom_gui.finding import places
from layerloom_gui.picker import Choice, Picker, among
from layerloom_gui.preferences import recent_files
from layerloom_gui.widgets import icon, literal
from layerloom_gui.workbench import Workbench

_FOR_NODES = (
    "enter", "rename", "swap", "bypass", "wire", None, "cut", "copy", "duplicate", "delete",
    "dissolve", None, "group", "ungroup", "keep_block", None, "save_values",
)  # fmt: skip
# Like those that edit the network, these turn to the page that shows what they do.
_FOR_DESIGN = {
    "fit", "frame", "zoom_in", "zoom_out", "show_palette", "show_side", "show_below", "step",
}  # fmt: skip
_FOR_WIRES = ("add", "delete")
_FOR_NOTHING = (None, "note", "paste", "select_all", None, "tidy", "fit", "leave")


class Actions:
    def __init__(self, window: Workbench) -> None:
        self._window = window
        self._made: dict[str, tuple[Action, QAction]] = {}
        self.table = action_table(window, self.show_palette, self.show_keys)
        editing = filter(None, (*self.table["&Edit"], *self.table["&Node"]))
        self._of_design = {each.name for each in editing} - {"undo", "redo"} | _FOR_DESIGN
        menus: dict[str, QMenu] = {}
        for title, actions in self.table.items():
            menu = menus[title] = window.menuBar().addMenu(title)
            menu.aboutToShow.connect(self.refresh)
            for action in actions:
                if action:
                    self._made[action.name] = action, self._make(action, menu)
                else:
                    menu.addSeparator()
        self._add_recent_menu(menus["&File"])
        window.workspace.canvas.menu_wanted.connect(self._show_canvas_menu)

    def __getitem__(self, name: str) -> QAction:
        return self._made[name][1]

    def refresh(self) -> None:
        window, is_editing = self._window, self._window.is_editing
        for action, made in self._made.values():
            made.setEnabled(bool((action.on_welcome or is_editing) and action.enabled()))
            if action.checked:
                made.setChecked(action.checked())
        for name, history in (("undo", window.editor.undoable), ("redo", window.editor.redoable)):
            step = literal(history[-1].name) if history else ""
            self[name].setText(f"{self._made[name][0].text} {step}".strip())
        paused = window.training.active and window.training.monitor.paused
        if (text := "&Resume" if paused else "&Pause") != self["pause"].text():
            self["pause"].setText(text)
            self["pause"].setIcon(icon("play-pause" if paused else "pause"))

    def show_palette(self) -> None:
        """Every action that applies now, the templates, the built-in data, views and settings."""
        window = self._window
        self.refresh()
        choices = [
            Choice(
                made.iconText(),
                made.trigger,
                "".join(shown_keys(action)[:1]),
                synonyms=action.synonyms,
            )
            for action, made in self._made.values()
            if made.isEnabled() and action.name != "commands"
        ]
        data = window.workspace.data
        for title, origin in data.built_in().items() if window.is_editing else ():
            choices.append(Choice(f"Use the data: {title}", partial(data.use, origin), "data set"))
        for name in window.welcome.cards:
            run = partial(window.files.open_template, name)
            choices.append(Choice(f"Open the template {name}", run, "template"))
        choices += places(window.workspace) if window.is_editing else ()
        picker = Picker(
            window, "Find a command, a view or a setting", among(choices), window.editor.attempt
        )
        picker.pop_up(window.mapToGlobal(QPoint((window.width() - picker.width()) // 2, 72)))

    def show_keys(self) -> None:
        KeySheet(self._window, self.table).show()

    def _add_recent_menu(self, file_menu: QMenu) -> None:
        menu = QMenu("Open &recent", self._window)
        following = file_menu.actions().index(self["open"]) + 1
        file_menu.insertMenu(file_menu.actions()[following], menu)

        def fill() -> None:
            menu.clear()
            for path in recent_files():
                menu.addAction(literal(str(path)), partial(self._window.files.open_path, path))
            menu.setEnabled(not menu.isEmpty())

        file_menu.aboutToShow.connect(fill)

    def _make(self, action: Action, menu: QMenu) -> QAction:
        made = menu.addAction(action.text)
        made.setShortcuts(QKeySequence.listFromString(action.keys) if action.keys else [])
        made.setIconVisibleInMenu(False)
        made.setCheckable(action.checked is not None)
        made.triggered.connect(partial(self._run, action))
        if action.picture:
            made.setIcon(icon(action.picture, "white" if action.name == "train" else None))
            made.setToolTip(" · ".join([made.iconText(), *shown_keys(action)[:1]]))
        if action.on_canvas:
            made.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
            self._window.workspace.canvas.addAction(made)
        return made

    def _run(self, action: Action, _checked: bool = False) -> None:
        if action.name in self._of_design:
            self._window.workspace.bring_up(self._window.workspace.canvas)
        self._window.editor.attempt(action.run)
        self.refresh()

    def _show_canvas_menu(self, point: QPointF) -> None:
        editor, canvas = self._window.editor, self._window.workspace.canvas
        menu = QMenu(canvas)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        hit = canvas.diagram.at(point)
        if hit not in editor.selection:
            editor.select([hit] if hit else [])
        for family in Family if hit is None else ():
            if layers := [layer for layer in editor.addable() if layer.family is family]:
                submenu = menu.addMenu(family.value)
                for layer in layers:
                    add = partial(adding.add_at, editor, Match(layer), point)
                    submenu.addAction(literal(layer.title), add)
        for name in (_FOR_NODES if isinstance(hit, str) else _FOR_WIRES) if hit else _FOR_NOTHING:
            if name is None:
                menu.addSeparator()
            elif self[name].isEnabled():
                menu.addAction(self[name])
        canvas.pop_up(menu, point)
