"""A form built from the settings that a class declares."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFormLayout, QLabel, QPushButton, QWidget

from layerloom.project.settings import Settings
from layerloom.runtime.base.errors import UserError
from layerloom_gui import theme
from layerloom_gui.panels.fields import Field, make_field
from layerloom_gui.widgets import Complaint, column, holding, icon, label, tooltip

_LABEL_WIDTH = 104


def form_layout() -> QFormLayout:
    layout = QFormLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setHorizontalSpacing(6)
    layout.setVerticalSpacing(4)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    return layout


def add_row(layout: QFormLayout, text: str, control: QWidget, help: str) -> QLabel:
    caption = label(text)
    caption.setMinimumWidth(_LABEL_WIDTH)
    control.setAccessibleName(text)
    control.setProperty("is_setting", True)  # The command palette finds it by its name.
    for widget in (caption, control):
        widget.setToolTip(tooltip(help))
    layout.addRow(caption, control)
    return caption


class Form(QWidget):
    """`edited` gives a setting's name and its new value, which has been checked."""

    edited = Signal(str, object)

    def __init__(
        self,
        kind: type[Settings],
        options: Mapping[str, Sequence[tuple[str, object]]] | None = None,
        last: Collection[str] = (),
    ) -> None:
        """`options` lists the choices for each kind of setting that depends on the data, and
        `last` names the settings that come after the others."""
        super().__init__()
        self._kind = kind
        self._values: Mapping[str, Any] = {}
        self._fold: QWidget | None = None
        self.fields: dict[str, Field] = {}
        self.captions: dict[str, QLabel] = {}
        self.complaint = Complaint()
        usual, advanced = self._layouts = form_layout(), form_layout()
        for name, setting in sorted(kind.described().items(), key=lambda e: e[0] in last):
            field = self.fields[name] = make_field(setting, (options or {}).get(setting.kind, ()))
            field.edited.connect(partial(self._check, name))
            rows = advanced if setting.advanced else usual
            self.captions[name] = add_row(rows, setting.label, field, setting.help)
        layout = column(usual, self.complaint, spacing=4)
        if advanced.rowCount():
            layout.addWidget(fold := _folded(holding(advanced)))
            self._fold = fold
        self.setLayout(layout)

    def show_values(self, values: Mapping[str, Any]) -> None:
        self._values = values
        self.complaint.hide()
        for name, field in self.fields.items():
            field.show_value(values.get(name, field.setting.default))

    def controls(self) -> list[QWidget]:
        """Those that can take the keyboard now."""
        inner = (each for field in self.fields.values() for each in field.findChildren(QWidget))
        return [each for each in inner if each.isVisibleTo(self) and each.isEnabled()]

    def hide_settings(self, idle: Collection[str]) -> None:
        """Those that would have no effect."""
        for name, field in self.fields.items():
            self._layouts[field.setting.advanced].setRowVisible(field, name not in idle)
        if self._fold:
            advanced = {name for name, field in self.fields.items() if field.setting.advanced}
            self._fold.setVisible(not advanced <= set(idle))

    def _check(self, name: str, value: object) -> None:
        try:
            checked = getattr(self._kind.checked({name: value}), name)
        except UserError as error:
            self.show_values(self._values)
            self.complaint.say(f"The {error}.")
        else:
            self.complaint.hide()
            self.edited.emit(name, checked)


def _folded(content: QWidget) -> QWidget:
    toggle = QPushButton("Advanced", autoDefault=False)
    toggle.setObjectName("fold")
    toggle.setCheckable(True)

    def show(is_open: bool) -> None:
        toggle.setIcon(icon("chevron-down" if is_open else "chevron-right", theme.colours.muted))
        content.setVisible(is_open)

    fold = holding(column(toggle, content, spacing=2))
    toggle.toggled.connect(show)
    show(False)
    return fold
