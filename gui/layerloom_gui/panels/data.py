"""Choose the data, see how it was read, and change that."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QLayout, QMenu, QPushButton, QWidget

from layerloom.data.advice.notes import Answer
from layerloom.data.builtin.downloads import DOWNLOADS
from layerloom.data.builtin.origins import BUNDLED, describe_origin, download_of
from layerloom.data.dataset import ColumnReading, Dataset
from layerloom.project.data_settings import (
    BundledOrigin,
    ColumnOptions,
    DataSettings,
    GeneratedOrigin,
    Origin,
)
from layerloom.project.typed_settings import with_typed
from layerloom.workflows.data_choices import (
    column_options,
    roles_for,
    with_column_options,
    with_role,
    with_targets,
)
from layerloom.workflows.fitting import data_at, file_origin
from layerloom_gui import theme
from layerloom_gui.choosing import choose_folder, choose_table
from layerloom_gui.dialogs.column import ColumnDialog
from layerloom_gui.panels.data_options import DataOptions
from layerloom_gui.panels.data_summary import download_title, summary
from layerloom_gui.panels.preview import Preview
from layerloom_gui.panels.questions import QuestionList
from layerloom_gui.panels.sketch import TypedShape
from layerloom_gui.state.data import DataState
from layerloom_gui.state.editor import Editor
from layerloom_gui.widgets import STRETCH, Scroller, button, column, label, row

_SIDE_WIDTH, _MARGIN = 304, 8
_LEAST_BELOW_QUESTIONS = 240
_ROLE_TITLES = {
    "embedded": "Category, embedded",
    "labels": "Several labels",
    "image": "Image file",
    "sound": "Sound file",
}


class DataPanel(QWidget):
    def __init__(self, editor: Editor, data: DataState) -> None:
        super().__init__()
        self._editor, self._data = editor, data
        self._stale, self._page = True, "Task"
        self.questions = QuestionList()
        self.summary, self.preview, self.options = Scroller(), Scroller(), Scroller()
        self._sources = row(
            button("File…", lambda: self._use_path(choose_table(self))),
            button("Folder…", lambda: self._use_path(choose_folder(self))),
            self._built_in_button(),
        )
        for side in (self.summary, self.options):
            side.setFixedWidth(_SIDE_WIDTH)
        parts = row(column(self._sources, self.summary), self.preview, self.options, spacing=12)
        parts.setStretch(1, 1)
        layout = column(self.questions, parts, margin=_MARGIN)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.questions.answered.connect(self._answer)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        data.changed.connect(self._invalidate)
        theme.follow(self, self._invalidate)

    def built_in(self) -> dict[str, Origin]:
        patterns = GeneratedOrigin.described()["pattern"].words
        offline: list[Origin] = [BundledOrigin(name=name) for name in BUNDLED]
        offline += [GeneratedOrigin.checked({"pattern": pattern}) for pattern in patterns]
        online = {download_title(name): BundledOrigin(name=name) for name in DOWNLOADS}
        return {describe_origin(origin): origin for origin in offline} | online

    def use(self, origin: Origin) -> None:
        settings = data_at(origin, self._editor.project)
        self._page = "Task"
        self._data.change(settings)

    def prepare(self) -> None:
        """Bring it up to date, which otherwise waits until it is shown."""
        if self._stale:
            self._rebuild()

    def showEvent(self, event: QShowEvent) -> None:
        self.prepare()
        self._data.watch.look()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_questions()

    def _height_of_questions(self) -> int:
        return self.questions.full_height(self.width() - 2 * _MARGIN)

    def _fit_questions(self) -> None:
        """They scroll rather than hide the data that they are about."""
        room = max(self.height() - _LEAST_BELOW_QUESTIONS - 3 * _MARGIN, self.height() // 3)
        self.questions.set_height(min(self._height_of_questions(), room))

    def _invalidate(self) -> None:
        self._stale = True
        if self.isVisible():
            self._rebuild()

    def _built_in_button(self) -> QPushButton:
        menu = QMenu(self)

        def fill() -> None:
            menu.clear()
            generated, online = QMenu("Generated", menu), QMenu("From the internet", menu)
            for title, origin in self.built_in().items():
                within = online if download_of(origin) else menu
                within = generated if isinstance(origin, GeneratedOrigin) else within
                within.addAction(title.removeprefix("Generated: "), partial(self.use, origin))
            menu.addMenu(generated)
            menu.addMenu(online)

        menu.aboutToShow.connect(fill)
        widget = QPushButton("Built in")
        widget.setMenu(menu)
        return widget

    def _use_path(self, path: Path | None) -> None:
        if path:
            self.use(file_origin(path))

    def _change(self, settings: DataSettings) -> None:
        self.setFocus()  # The options are about to be rebuilt, and the focus would stray.
        self._data.change(settings)

    def _answer(self, answer: Answer) -> None:
        if settings := self._data.settings:
            self._editor.attempt(lambda: self._change(with_typed(settings, answer.changes)))

    def _rebuild(self) -> None:
        self._stale = False
        if not (self._data.loading and self._data.dataset):
            self.questions.show_questions(self._data.questions)
        self._fit_questions()
        self._show_data()

    def _show_data(self) -> None:
        data, settings = self._data, self._data.settings
        for part in (self.questions, self.summary, self.preview, self.options):
            part.setEnabled(not data.loading)
        if data.loading:
            if not data.dataset:
                self.summary.fill(column(label("Reading the data…", "muted"), STRETCH))
                self.preview.fill(column())
                self.options.fill(column())
        elif data.attempt:
            attempt, message = data.attempt
            self.summary.fill(
                column(label(describe_origin(attempt.origin), "heading", wrap=True), STRETCH)
            )
            self._show_failure(attempt, message, button("Go back", data.give_up))
        elif settings is None:
            self._show_sketch()
        else:
            self.summary.fill(summary(self._editor, data, settings, self._answer))
            if data.dataset:
                self._show_dataset(settings, data.dataset)
            else:
                self._show_failure(settings, f"{data.error}\n\nChoose it again, or other data.")

    def _show_sketch(self) -> None:
        advice = (
            "Drop a spreadsheet, a text, or a folder of images or recordings here, or choose one."
        )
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

    def _show_dataset(self, settings: DataSettings, dataset: Dataset) -> None:
        preview = Preview(dataset, self._data.pictures)
        if preview.table:
            preview.table.column_chosen.connect(partial(self._show_column_menu, settings, dataset))
        self.preview.fill(column(preview))
        self._show_options(settings, dataset)

    def _show_failure(self, settings: DataSettings, message: str, *others: QWidget) -> None:
        is_own = settings == self._data.settings
        again = button(
            "Read again", self._data.reload if is_own else partial(self._change, settings)
        )
        if download_of(settings.origin):
            again = button("Download", partial(self._change, settings))
        layout = column(_centred(message, "error"), spacing=0)
        if self._data.columns:
            layout.addLayout(_centred("To predict another column, choose it as Target.", "muted"))
        self.preview.fill(column(layout, row(STRETCH, again, *others, STRETCH), STRETCH))
        self._show_options(settings, None)

    def _show_options(self, settings: DataSettings, dataset: Dataset | None) -> None:
        options = DataOptions(settings, dataset, self._data.columns)
        titles = [options.tabText(index) for index in range(options.count())]
        options.setCurrentIndex(titles.index(self._page) if self._page in titles else 0)
        options.currentChanged.connect(lambda index: setattr(self, "_page", titles[index]))
        options.edited.connect(self._change)
        self.options.fill(column(options))

    def _show_column_menu(
        self, settings: DataSettings, dataset: Dataset, chosen: ColumnReading, place: QPoint
    ) -> None:
        others = [each.name for each in dataset.columns if each.is_target and each is not chosen]
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

        def offer(text: str, targets: list[str]) -> None:
            menu.addAction(text, partial(self._change, with_targets(settings, targets)))

        if not chosen.is_target:
            offer("Predict this column", [chosen.name])
            if others:
                offer("Predict it as well", [*others, chosen.name])
        elif others:
            offer("Stop predicting it", others)
        menu.addSeparator()
        for role in roles_for(dataset, chosen):
            changed = with_role(settings, chosen, role)
            title = _ROLE_TITLES.get(role, role.capitalize())
            action = menu.addAction(title, partial(self._change, changed))
            action.setCheckable(True)
            action.setChecked(role == chosen.role)
        options = column_options(settings, dataset, chosen.name)
        if ColumnOptions.used_by(chosen.role) or options != ColumnOptions():
            menu.addSeparator()
            menu.addAction(
                "How it is read…", partial(self._show_reading, settings, dataset, chosen)
            )
        menu.popup(place)

    def _show_reading(
        self, settings: DataSettings, dataset: Dataset, chosen: ColumnReading
    ) -> None:
        dialog = ColumnDialog(self, chosen, column_options(settings, dataset, chosen.name))
        changed = partial(with_column_options, settings, dataset, chosen.name)
        dialog.edited.connect(lambda options: self._change(changed(options)))
        dialog.open()


def _centred(text: str, style: str) -> QLayout:
    message = label(text, style, wrap=True)
    message.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return column(message, margin=16)
