"""What the data holds, what was done to it, and what could spoil a result."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QLayout

from layerloom.data.advice.notes import Answer
from layerloom.data.builtin.downloads import DOWNLOADS, downloaded
from layerloom.data.builtin.origins import describe_origin, real_set
from layerloom.data.dataset import Dataset
from layerloom.project.data_settings import BundledOrigin, DataSettings
from layerloom.runtime.base.errors import counted
from layerloom.workflows.fitting import data_at, with_balanced_classes
from layerloom.workflows.labelling.labels import can_label
from layerloom_gui import theme
from layerloom_gui.panels.notes import note_list
from layerloom_gui.panels.shares import ShareBar
from layerloom_gui.state.data import DataState
from layerloom_gui.state.editor import Editor
from layerloom_gui.widgets import STRETCH, button, column, label, row, tooltip


def download_title(name: str) -> str:
    size = "" if downloaded(name) else f" (download {DOWNLOADS[name].megabytes} MB)"
    return DOWNLOADS[name].title + size


def summary(
    editor: Editor, data: DataState, settings: DataSettings, choose: Callable[[Answer], None]
) -> QLayout:
    layout = column(label(describe_origin(settings.origin), "heading", wrap=True), spacing=4)
    if dataset := data.dataset:
        _add_contents(layout, dataset)
        if can_label(settings, dataset):
            gallery = button("Label images…", partial(data.labelling_wanted.emit, ()))
            gallery.setToolTip("See them all, put labels right, or label them from nothing.")
            layout.addLayout(row(gallery, STRETCH))
        if dataset.is_imbalanced and with_balanced_classes(editor.project) != editor.project:
            weigh = button("Weigh the classes equally", partial(_weigh, editor, data))
            layout.addLayout(row(weigh, STRETCH))
        layout.addLayout(note_list(dataset.notes, choose))
        if not data.is_suggested:
            suggest = button("Suggest a network", partial(data.change, settings, suggest=True))
            suggest.setToolTip(
                tooltip("Replace the network and recipe with ones that suit this data.")
            )
            layout.insertLayout(1 if not editor.project.graph.nodes else -1, row(suggest, STRETCH))
    if name := real_set(settings.origin):
        real = data_at(BundledOrigin(name=name), editor.project)
        layout.addLayout(
            row(button(f"Use {download_title(name)}", partial(data.change, real)), STRETCH)
        )
    layout.addStretch(1)
    return layout


def _add_contents(layout: QLayout, dataset: Dataset) -> None:
    schema = dataset.schema
    total = counted(sum(count for _, count in schema.samples), "sample")
    lines = [f"{each.role.capitalize()} {each.name}: {each.describe()}" for each in schema.fields]
    layout.addWidget(label("\n".join([total, *lines]), wrap=True))
    hues = [theme.colours.wire, theme.NOTE_HUE, theme.GRADIENT_HUE]
    layout.addWidget(ShareBar("The split", list(schema.samples), hues))
    for field in (each for each in schema.fields if each.classes and not each.shape):
        counts = dataset.class_counts(field.name).tolist()
        shares = list(zip(field.classes, counts, strict=True))
        layout.addWidget(ShareBar(f"Training samples of each {field.name}", shares, theme.SERIES))


def _weigh(editor: Editor, data: DataState) -> None:
    editor.apply("weigh the classes", with_balanced_classes(editor.project))
    data.changed.emit()
