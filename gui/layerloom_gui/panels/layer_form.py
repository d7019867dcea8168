"""The settings of one or more nodes of a type. Inside a block, a number can be exposed."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from PySide6.QtWidgets import QMenu, QToolButton

from layerloom.analysis import wiring
from layerloom.layers import block_edits
from layerloom.layers.base import Layer
from layerloom.project.document import Project
from layerloom.project.settings import Setting
from layerloom_gui import theme
from layerloom_gui.panels.fields import MIXED
from layerloom_gui.panels.form import Form
from layerloom_gui.state.editor import Editor
from layerloom_gui.widgets import icon, literal, tooltip

Options = Mapping[str, Sequence[tuple[str, object]]]


class LayerForm(Form):
    def __init__(
        self, editor: Editor, layer: type[Layer], options: Options, ids: Sequence[str] = ()
    ) -> None:
        super().__init__(layer, options, last=("repeat", "shares"))
        self._editor, self._layer, self.ids = editor, layer, ids
        self._shown: dict[str, Any] = {}
        choices = {"shares": options.get("twin", ()), "becomes": options.get("state", ())}
        self._without_choice = [name for name, offered in choices.items() if len(offered) < 2]
        self.links: dict[str, QToolButton] = {}
        for name, field in self.fields.items():
            if editor.block and field.setting.kind in ("integer", "number"):
                link = self.links[name] = QToolButton()
                link.setObjectName("small")
                link.setAccessibleName(f"Expose {field.setting.label.lower()}")
                link.clicked.connect(partial(self._offer_links, field.setting))
                field.append(link)
        self.edited.connect(self._set)

    def refresh(self) -> None:
        editor = self._editor
        steps = [editor.shown_analysis.steps.get(node_id) for node_id in self.ids]
        for name, setting in self._layer.described().items():
            values = [editor.nodes[i].settings.get(name, setting.default) for i in self.ids]
            value = values[0] if all(each == values[0] for each in values) else MIXED
            if name in self.links:
                followed = value[1:] if isinstance(value, str) and value.startswith("$") else None
                self._show_link(name, followed)
                if followed:  # What this use of the block makes it.
                    value = (
                        getattr(steps[0].layer, name)
                        if steps[0]
                        else self._editor.exposed.get(followed)
                    )
            self._shown[name] = value
        self.show_values(self._shown)
        idle = [set(step.plan.idle_settings if step else ()) for step in steps]
        # A choice with nothing to choose is hidden, unless it is set.
        lone = {name for name in self._without_choice if self._shown.get(name) in ("", MIXED)}
        self.hide_settings(set.intersection(*idle) | lone)

    def _show_link(self, name: str, followed: str | None) -> None:
        self.fields[name].set_editable(followed is None)
        link, colours = self.links[name], theme.colours
        link.setIcon(icon("link-variant", colours.accent if followed else colours.muted))
        about = (
            f"Follows the block's {followed}" if followed else "Let each use of the block set this"
        )
        link.setToolTip(tooltip(about))

    def _offer_links(self, setting: Setting) -> None:
        menu, kind = QMenu(self), int if setting.kind == "integer" else float
        menu.aboutToHide.connect(menu.deleteLater)
        # A word such as "auto" is no default for a number.
        candidates = (self._shown[setting.name], setting.default, setting.low)
        value = kind(next(each for each in candidates if isinstance(each, int | float)))
        menu.addAction("Expose as a new setting", partial(self._expose, setting, value))
        for name, default in self._editor.exposed.items():
            if isinstance(default, kind):
                follow = partial(self._set, setting.name, f"${name}")
                menu.addAction(literal(f"Follow {name}"), follow)
        if not self.fields[setting.name].control.isEnabled():
            menu.addAction("Use a fixed value", partial(self._set, setting.name, value))
        link = self.links[setting.name]
        menu.popup(link.mapToGlobal(link.rect().bottomLeft()))

    def _expose(self, setting: Setting, value: float) -> None:
        editor = self._editor
        shown, link = block_edits.expose(editor.shown, editor.block or "", setting.name, value)
        editor.edit(f"expose {setting.label.lower()}", self._with(shown, setting.name, link))

    def _set(self, name: str, value: object) -> None:
        setting = self._layer.described()[name]
        changed = self._with(self._editor.shown, name, None if value == setting.default else value)
        self._editor.edit(f"change {setting.label.lower()}", changed)

    def _with(self, project: Project, name: str, value: object) -> Project:
        for node_id in self.ids:
            if node_id in self._editor.nodes:
                project = wiring.with_settings(project, node_id, {name: value})
        return project
