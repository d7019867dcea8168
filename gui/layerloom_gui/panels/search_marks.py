"""On a form: a menu that marks a setting for a sweep, and a sign beside each that is marked."""

from functools import partial

from PySide6.QtCore import QObject, QPoint, Qt
from PySide6.QtWidgets import QMenu, QToolButton

from layerloom.experiments.space import knobs, mark
from layerloom_gui import theme
from layerloom_gui.panels.form import Form
from layerloom_gui.state.editor import Editor
from layerloom_gui.widgets import icon, tool, tooltip


class SearchMarks(QObject):
    def __init__(self, editor: Editor, form: Form, block: str = "", node: str = "") -> None:
        """Without a `node`, the form is that of the recipe."""
        super().__init__(form)
        self._editor, self._form, self._block, self._node = editor, form, block, node
        self._signs: dict[str, QToolButton] = {}
        for setting, caption in form.captions.items():
            caption.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
            caption.customContextMenuRequested.connect(partial(self._show_menu, setting))
        editor.changed.connect(self._refresh)
        self._refresh()

    def _searched(self) -> dict[str, str]:
        every, place = self._editor.project.search, (self._block, self._node)
        return {each.setting: each.values for each in every if (each.block, each.node) == place}

    def _refresh(self) -> None:
        searched = self._searched()
        for setting in searched.keys() & self._form.fields.keys() - self._signs.keys():
            field = self._form.fields[setting]
            title = f"{field.setting.label} is searched"
            sign = self._signs[setting] = tool("magnify", title, partial(self._search, setting))
            sign.setIcon(icon("magnify", theme.colours.accent))
            field.append(sign)
        for setting, sign in self._signs.items():
            sign.setVisible(setting in searched)
            sign.setToolTip(tooltip(f"Experiments search {searched.get(setting)}"))

    def _name_of(self, setting: str) -> str | None:
        """As a sweep knows it, if it can be searched."""
        place, every = (self._block, self._node, setting), knobs(self._editor.project).values()
        return next((k.name for k in every if (k.block, k.node, k.setting.name) == place), None)

    def _search(self, setting: str) -> None:
        if name := self._name_of(setting):
            self._editor.search_wanted.emit(name)

    def _stop_searching(self, name: str) -> None:
        self._editor.apply(f"stop searching {name}", mark(self._editor.project, name, ""))

    def _show_menu(self, setting: str, place: QPoint) -> None:
        if (name := self._name_of(setting)) is None:
            return
        menu = QMenu(self._form)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Search this setting", partial(self._search, setting))
        if setting in self._searched():
            menu.addAction("Stop searching it", partial(self._stop_searching, name))
        menu.popup(self._form.captions[setting].mapToGlobal(place))
