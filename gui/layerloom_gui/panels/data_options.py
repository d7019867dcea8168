"""Every guess about the data, as a control that overrules it."""

import os
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFormLayout, QLayout, QTabWidget

from layerloom.data.dataset import Dataset, FileFacts
from layerloom.project.data_settings import DataSettings, FileOrigin, GeneratedOrigin
from layerloom.project.settings import Settings
from layerloom.runtime.kinds.table.formats.arrays import AXES
from layerloom.workflows.data_choices import (
    option_groups,
    split_rules,
    tasks_for,
    with_images,
    with_targets,
)
from layerloom_gui.choosing import choose_folder
from layerloom_gui.panels.fields import Combo
from layerloom_gui.panels.form import Form, add_row, form_layout
from layerloom_gui.widgets import STRETCH, LineEdit, Scroller, button, column, label

_ROWS = [
    ("a sample", "samples"),
    ("a whole series", "series"),
    ("a recording's step", "recordings"),
]
_COPIES = [("auto", "auto"), ("stay in one part", "together"), ("split like any others", "apart")]
_OWN_PAGES = {"images": "Images", "sound": "Sound", "augmentation": "Augment"}
_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}
_MOST_COLUMNS = 2000


class DataOptions(QTabWidget):
    edited = Signal(object)

    def __init__(self, settings: DataSettings, dataset: Dataset | None, columns: list[str]) -> None:
        """Without a `dataset`, it offers whatever might make the data readable, and `columns`."""
        super().__init__()
        self._settings, self._dataset, self._columns = settings, dataset, columns
        self.tabBar().setAccessibleName("How the data is read")
        self.setUsesScrollButtons(False)
        self.setStyleSheet("QTabBar::tab { padding: 5px 7px; }")
        pages = {"Task": self._task(), "Split": self._split()}
        for group, idle in option_groups(settings, dataset).items():
            form = self._form(group, getattr(settings, group), idle)
            pages.setdefault(_OWN_PAGES.get(group, "Task"), column()).addWidget(form)
        if isinstance(settings.origin, FileOrigin) and (page := self._file(settings.origin)):
            pages["File"] = page
        for title, layout in pages.items():
            scroller = Scroller()
            scroller.fill(column(layout, STRETCH, margin=4))
            self.addTab(scroller, title)

    def _task(self) -> QLayout:
        settings, dataset, rows = self._settings, self._dataset, form_layout()
        layout = column(rows, spacing=6)
        if columns := [each.name for each in dataset.columns] if dataset else self._columns:
            targets = [each.name for each in dataset.columns if each.is_target] if dataset else []
            names = dict.fromkeys(columns[:_MOST_COLUMNS] + targets)
            target = self._combo(
                rows, "Target", "The column that the network learns to predict.",
                [(name, name) for name in names], targets[0] if len(targets) == 1 else None,
                lambda name: with_targets(settings, [name]),
            )  # fmt: skip
            if dataset:
                named = targets or [e.name for e in dataset.schema.fields if e.role == "target"]
                target.setPlaceholderText(", ".join(named) or "the inputs")
            else:
                target.setPlaceholderText("choose a column")
            target.setCurrentIndex(target.findData(targets[0]) if len(targets) == 1 else -1)
        self._combo(
            rows, "Task", "Predict classes, numbers or later rows; redraw; or make new data.",
            [(each, each) for each in ("auto", *tasks_for(dataset))], settings.task,
            lambda task: settings.replace(task=task),
        )  # fmt: skip
        if isinstance(settings.origin, FileOrigin) and (
            not dataset or dataset.facts.rows != "auto"
        ):
            meaning = self._combo(
                rows, "Each row is", "A recording's rows share an identifier, oldest first.",
                _ROWS, dataset.facts.rows if dataset else settings.rows,
                lambda each: settings.replace(rows=each),
            )  # fmt: skip
            meaning.setPlaceholderText("auto")
        if isinstance(origin := settings.origin, GeneratedOrigin):
            layout.addWidget(self._form("origin", origin, ["pattern", *origin.idle_settings]))
        return layout

    def _split(self) -> QLayout:
        settings, dataset, rows = self._settings, self._dataset, form_layout()
        is_in_order = dataset is not None and dataset.kind.is_in_order
        if not is_in_order:
            rules = split_rules(dataset, settings.split_by)
            self._combo(
                rows, "Split", "Samples of one group stay in one part. By time, the latest test.",
                [(title, title) for title in rules],
                next(title for title, rule in rules.items() if rule == settings.split_by),
                lambda title: settings.replace(split_by=rules[title]),
            )  # fmt: skip
        if not is_in_order and settings.split_by.method != "time":
            self._combo(
                rows, "Copies", "Equal samples in training and test data flatter the score. Auto "
                "keeps them together unless chance explains them.",
                _COPIES, settings.copies, lambda copies: settings.replace(copies=copies),
            )  # fmt: skip
        idle = list(dataset.given_parts) if dataset else []
        if is_in_order or settings.split_by.method == "time":
            idle += ["seed", "folds", "fold"]
        else:
            idle.append("fold" if settings.split.folds == "off" else "test")
        return column(rows, self._form("split", settings.split, idle), spacing=6)

    def _file(self, origin: FileOrigin) -> QLayout | None:
        settings, dataset, rows = self._settings, self._dataset, form_layout()
        options, facts = settings.file, dataset.facts if dataset else FileFacts(is_text=True)

        def with_option(name: str) -> Callable[[Any], DataSettings]:
            return lambda value: settings.replace(file=options.replace(**{name: value}))

        if facts.sheets[1:]:
            self._combo(
                rows, "Sheet", "The sheet that holds the table.",
                [(each, each) for each in sorted(facts.sheets)], facts.sheets[0],
                lambda sheet: DataSettings(origin=origin, file=options.replace(sheet=sheet)),
            )  # fmt: skip
        if facts.axes:
            self._combo(
                rows, "Axes", "N is samples, C channels, T time, H and W an image's sides.",
                [(each, each) for each in AXES[len(facts.axes)]], facts.axes, with_option("axes"),
            )  # fmt: skip
        if facts.is_text or (dataset and dataset.kind.has_encoding):
            encoding = LineEdit(options.encoding, placeholderText="auto")
            encoding.returnPressed.connect(
                lambda: self.edited.emit(with_option("encoding")(encoding.text().strip()))
            )
            add_row(
                rows,
                "Encoding",
                encoding,
                "If letters look wrong, type one such as cp1251 or shift_jis, and press Enter.",
            )
        layout = column(rows, spacing=6)
        if facts.is_text or facts.sheets:
            layout.addWidget(
                self._form("file", options, [] if facts.is_text else ["delimiter", "quotes"])
            )
            if facts.is_text and dataset:
                mark = dataset.encoding.reading.delimiter
                now = f"Values are separated by {_DELIMITERS.get(mark, repr(mark))}."
                layout.insertWidget(0, label(now, "muted", wrap=True))
            if os.path.isfile(origin.path):
                layout.addWidget(
                    button("Join with images…", lambda: self._join_images(Path(origin.path)))
                )
        return layout if rows.rowCount() or layout.count() > 1 else None

    def _join_images(self, table: Path) -> None:
        if folder := choose_folder(self):
            self.edited.emit(with_images(self._settings, table, folder))

    def _combo(
        self,
        rows: QFormLayout,
        title: str,
        help: str,
        options: Sequence[tuple[str, object]],
        current: object,
        changed: Callable[[Any], DataSettings],
    ) -> Combo:
        combo = Combo()
        combo.offer(options, current)
        combo.activated.connect(lambda: self.edited.emit(changed(combo.currentData())))
        add_row(rows, title, combo, help)
        return combo

    def _form(self, part: str, values: Settings, idle: Collection[str] = ()) -> Form:
        form = Form(type(values))
        form.show_values(dict(values))
        form.hide_settings(idle)
        form.edited.connect(
            lambda name, value: self.edited.emit(
                self._settings.replace(**{part: values.changed(**{name: value})})
            )
        )
        return form
