"""Choose the data, see how it was read, and change that."""

from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any, get_args

from PySide6.QtCore import Qt
from PySide6.QtGui import QCursor, QShowEvent
from PySide6.QtWidgets import QLayout, QMenu, QPushButton, QWidget

from layerloom.data.dataset import Dataset
from layerloom.data.origins import BUNDLED, describe_origin
from layerloom.project.data_settings import (
    BundledOrigin,
    ColumnRole,
    DataSettings,
    FileOrigin,
    GeneratedOrigin,
    Origin,
)
from layerloom.project.settings import Settings
from layerloom.runtime.errors import counted
from layerloom.workflows.fitting import data_at, file_origin
from layerloom_gui.choosing import choose_folder, choose_table
from layerloom_gui.panels.fields import Combo
from layerloom_gui.panels.form import Form, add_row, form_layout
from layerloom_gui.panels.preview import Preview
from layerloom_gui.panels.sketch import TypedShape
from layerloom_gui.state.data import DataState
from layerloom_gui.state.editor import Editor
from layerloom_gui.widgets import STRETCH, Scroller, button, column, label, row

_SIDE_WIDTH = 304
_OF_FILES = ("classify", "regress", "forecast", "reconstruct", "generate")
_TASKS = {
    **dict.fromkeys(("table", "series"), _OF_FILES),
    "recordings": ("classify", "regress", "reconstruct"),
    "text": ("generate",),
    "graph": ("classify", "regress"),
    "images": ("classify", "reconstruct"),
}


class DataPanel(QWidget):
    def __init__(self, editor: Editor, data: DataState) -> None:
        super().__init__()
        self._editor, self._data = editor, data
        self._stale, self._guessed = True, False
        self.summary, self.preview, self.options = Scroller(), Scroller(), Scroller()
        sources = row(
            button("File…", lambda: self._use_path(choose_table(self))),
            button("Folder…", lambda: self._use_path(choose_folder(self))),
            self._built_in_button(),
        )
        for side in (self.summary, self.options):
            side.setFixedWidth(_SIDE_WIDTH)
        layout = row(
            column(sources, self.summary), self.preview, self.options, margin=8, spacing=12
        )
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        data.changed.connect(self._invalidate)
        editor.opened.connect(partial(self.mark_target, guessed=False))

    def mark_target(self, *, guessed: bool) -> None:
        self._guessed = guessed

    def built_in(self) -> dict[str, Origin]:
        origins: list[Origin] = [BundledOrigin(name=name) for name in BUNDLED]
        patterns = GeneratedOrigin.described()["pattern"].words
        origins += [GeneratedOrigin.checked({"pattern": pattern}) for pattern in patterns]
        return {describe_origin(origin): origin for origin in origins}

    def showEvent(self, event: QShowEvent) -> None:
        if self._stale:
            self._rebuild()

    def _invalidate(self) -> None:
        self._stale = True
        if self.isVisible():
            self._rebuild()

    def _built_in_button(self) -> QPushButton:
        menu = QMenu(self)
        for title, origin in self.built_in().items():
            menu.addAction(title, partial(self.use, origin))
        widget = QPushButton("Built in")
        widget.setMenu(menu)
        return widget

    def _use_path(self, path: Path | None) -> None:
        if path:
            self.use(file_origin(path))

    def use(self, origin: Origin) -> None:
        settings = data_at(origin, self._editor.project)
        self._guessed = isinstance(origin, FileOrigin) and not settings.targets
        self._data.change(settings)

    def _change(self, **changes: Any) -> None:
        self.setFocus()  # The options are about to be rebuilt, and the focus would stray.
        if settings := self._data.settings:
            self._data.change(settings.replace(**changes))

    def _rebuild(self) -> None:
        self._stale = False
        data, settings = self._data, self._data.settings
        self.options.setEnabled(not data.loading)
        if data.loading:
            self.summary.fill(column(label("Reading the data…", "muted"), STRETCH))
            self.preview.fill(column())
        elif settings is None:
            self._show_sketch()
        else:
            self.summary.fill(self._summary(settings))
            self.preview.fill(self._preview(data.dataset))
            self.options.fill(self._options(settings, data.dataset))

    def _show_sketch(self) -> None:
        advice = "Choose a CSV table, a text, or a folder of images, IDX files or graphs."
        self.summary.fill(
            column(label("No data yet", "heading"), label(advice, "muted", wrap=True), STRETCH)
        )
        self.preview.fill(_centred("A preview of the data appears here.", "muted"))
        shapes = (
            TypedShape(self._editor, field, f"{field.role.capitalize()} shape")
            for field in self._editor.project.data_schema.fields
        )
        note = "Until there is data, the network is checked and exported with these shapes."
        self.options.fill(column(*shapes, label(note, "muted", wrap=True), STRETCH))

    def _summary(self, settings: DataSettings) -> QLayout:
        layout = column(label(describe_origin(settings.origin), "heading", wrap=True), spacing=4)
        if dataset := self._data.dataset:
            schema = dataset.schema
            lines = [f"{f.role.capitalize()} {f.name}: {f.describe()}" for f in schema.fields]
            lines.append(", ".join(f"{count:,} {part}" for part, count in schema.samples))
            total = counted(sum(count for _, count in schema.samples), "sample")
            layout.addWidget(label("\n".join([total, *lines]), wrap=True))
            guess = "The target is a guess. Check Predict, on the right."
            for note in [guess] * (self._guessed and bool(dataset.columns)) + dataset.notes:
                layout.addWidget(label(note, "warning", wrap=True))
        layout.addStretch(1)
        return layout

    def _preview(self, dataset: Dataset | None) -> QLayout:
        if dataset is None:
            layout = _centred(f"{self._data.error}\n\nChoose it again, or other data.", "error")
            layout.addItem(row(STRETCH, button("Read again", self._data.reload), STRETCH))
            return layout
        preview = Preview(dataset)
        preview.column_clicked.connect(self._show_column_menu)
        return column(preview)

    def _options(self, settings: DataSettings, dataset: Dataset | None) -> QLayout:
        choices = form_layout()
        layout = column(choices, spacing=6)
        if dataset and dataset.columns:
            targets = [each.name for each in dataset.columns if each.is_target]
            target = Combo()
            target.setPlaceholderText(", ".join(targets) or "the inputs")
            names = [(each.name, each.name) for each in dataset.columns]
            target.offer(names, targets[0] if len(targets) == 1 else None)
            target.activated.connect(lambda: self._predict([target.currentData()]))
            add_row(choices, "Predict", target, "The column that the network learns to predict.")
        if dataset:
            tasks = ["auto", *_TASKS[dataset.kind]]
            task = Combo()
            task.offer([(each, each) for each in tasks], settings.task)
            task.activated.connect(lambda: self._change(task=task.currentData()))
            add_row(
                choices,
                "Task",
                task,
                "Predict classes, numbers or later rows; redraw the input; or continue a text.",
            )
        if isinstance(origin := settings.origin, GeneratedOrigin):
            layout.addWidget(self._form("origin", origin, ["pattern", *origin.idle_settings]))
        kind = dataset.kind if dataset else None
        if kind == "images":
            layout.addWidget(self._form("images", settings.images))
        if kind == "series":
            layout.addWidget(self._form("series", settings.series))
        if dataset and dataset.schema.fields[0].vocabulary:
            layout.addWidget(self._form("text", settings.text, ["unit"] * (kind == "text")))
        idle = (dataset.given_parts if dataset else []) + ["seed"] * (kind in ("series", "text"))
        layout.addWidget(self._form("split", settings.split, idle))
        layout.addStretch(1)
        return layout

    def _form(self, part: str, values: Settings, idle: Collection[str] = ()) -> Form:
        form = Form(type(values))
        form.show_values(dict(values))
        form.hide_settings(idle)
        form.edited.connect(lambda name, v: self._change(**{part: values.changed(**{name: v})}))
        return form

    def _predict(self, targets: list[str]) -> None:
        self._guessed = False
        settings = self._data.settings
        task = "forecast" if settings and settings.task == "forecast" else "auto"
        self._change(targets=tuple(targets), task=task)

    def _show_column_menu(self, index: int) -> None:
        dataset, settings = self._data.dataset, self._data.settings
        if not (dataset and settings):
            return
        chosen = dataset.columns[index]
        others = [each.name for each in dataset.columns if each.is_target and each is not chosen]
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if not chosen.is_target:
            menu.addAction("Predict this column", partial(self._predict, [chosen.name]))
            if others:
                menu.addAction("Predict it as well", partial(self._predict, [*others, chosen.name]))
            menu.addSeparator()
        elif others:
            menu.addAction("Stop predicting it", partial(self._predict, others))
        for role in get_args(ColumnRole):
            if (role in ("text", "ignore") and chosen.is_target) or (
                role == "text" and dataset.kind != "table"
            ):
                continue
            roles = {**settings.roles, chosen.name: role}
            task = "auto" if chosen.is_target else settings.task
            action = menu.addAction(
                role.capitalize(), partial(self._change, roles=roles, task=task)
            )
            action.setCheckable(True)
            action.setChecked(role == chosen.role)
        menu.popup(QCursor.pos())


def _centred(text: str, style: str) -> QLayout:
    message = label(text, style, wrap=True)
    message.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return column(message, margin=16)
