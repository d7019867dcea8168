"""Select images, and press a key to label, relabel or exclude them."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import repeat
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QColor, QIcon, QKeySequence, QPixmap, QShortcut
from PySide6.QtWidgets import QDialog, QLayout, QLineEdit, QWidget

from layerloom.data.pretrained import PRETRAINED, download_question, needs_download
from layerloom.figures.pixels import CLASS_COLOURS
from layerloom.runtime.base.errors import UserError, counted, explain
from layerloom.runtime.model.source import Array
from layerloom.workflows.labelling.labels import Labelling
from layerloom.workflows.labelling.suggestions import Suggestions
from layerloom.workflows.worker import Worker
from layerloom_gui.choosing import choose_destination
from layerloom_gui.labelling.grid import Grid, Images
from layerloom_gui.labelling.suggesting import Suggesting
from layerloom_gui.overwriting import may_write
from layerloom_gui.panels.fields import Combo
from layerloom_gui.state.data import DataState
from layerloom_gui.state.editor import Editor
from layerloom_gui.widgets import (
    STRETCH,
    Scroller,
    button,
    column,
    confirm,
    holding,
    label,
    row,
    show_error,
)

_SIDE_WIDTH, _KEYS, _MOST_BUTTONS = 232, 9, 100
_KEEP_MILLISECONDS, _PROGRESS_MILLISECONDS = 10_000, 200
_BY_NAME, _UNCERTAIN, _WRONG = "By name", "Least certain first", "Likely wrong labels"
_ALL, _UNLABELLED, _CHANGED, _EXCLUDED, _GIVEN = range(-5, 0)  # beside the classes' numbers
_HELP = "Select images, and press a class's number. Enter accepts suggestions, and Delete excludes."


class LabelDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        editor: Editor,
        data: DataState,
        worker: Worker,
        stem: Path,
        only: Sequence[str] = (),
    ) -> None:
        """`only` names some images to show first, such as a run's worst mistakes."""
        super().__init__(parent)
        assert data.settings and data.dataset
        self.setWindowTitle("Label images")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(parent.window().size() * 0.92)
        self._editor, self._data, self._stem = editor, data, stem
        self.work = work = Labelling(data.settings, data.dataset)
        self._first_settings, known = data.settings, set(work.names)
        self._given = np.array([work.row_of(name) for name in only if name in known], int)
        self.images, self.suggesting = Images(work), Suggesting(self, work, worker)
        self.grid, self._classes = Grid(self.images), Scroller()
        self.status = label("", "muted", wrap=True)
        self.new_class = QLineEdit(placeholderText="Type a class, and press Enter")
        self.new_class.setAccessibleName("Class for the selected images")
        self.new_class.returnPressed.connect(self._label_as_typed)
        self.setLayout(column(self._filters(), self._middle(), self._buttons(), margin=12))
        # The project takes the labels now and then, so that its autosave holds them.
        self._keeper = QTimer(self, singleShot=True, interval=_KEEP_MILLISECONDS)
        self._keeper.timeout.connect(self._keep)
        self._ticker = QTimer(self, interval=_PROGRESS_MILLISECONDS)
        self._ticker.timeout.connect(self._show_state)
        self.grid.pressed_key.connect(self._act_on)
        self.suggesting.suggested.connect(self._take_suggestions)
        self.suggesting.failed.connect(partial(show_error, self))
        QShortcut(QKeySequence.StandardKey.Undo, self, partial(self._change, work.undo))
        QShortcut(QKeySequence.StandardKey.Redo, self, partial(self._change, work.redo))
        self._offer_classes()
        self.of_class.setCurrentIndex(self.of_class.findData(_GIVEN if len(self._given) else _ALL))
        self._filter()
        self.grid.setFocus()

    def done(self, result: int) -> None:
        """However it is closed, the labels are kept. The project's Undo takes them back."""
        self._keeper.stop()
        self.suggesting.close()
        self.images.thumbnails.close()
        if self.work.can_undo or self._editor.project.data != self._first_settings:
            self._keep()  # first, in case the data cannot be read with them
            self._data.change(self.work.settings, suggest=self.work.gains_target)
        super().done(result)

    def _filters(self) -> QLayout:
        combos = [Combo() for _ in range(4)]
        self.of_class, self.of_part, self.suggested_as, self.order = combos
        parts = "training", "validation", "test"
        self.of_part.offer([("All splits", _ALL), *zip(parts, range(3), strict=True)], _ALL)
        self.order.offer([(each, each) for each in (_BY_NAME, _UNCERTAIN, _WRONG)], _BY_NAME)
        for combo, name in zip(combos, ("Class", "Split", "Suggestion", "Order"), strict=True):
            combo.setAccessibleName(name)
            combo.setMinimumContentsLength(17)
            combo.setCurrentIndex(0)
            combo.activated.connect(self._filter_chosen)
        self.suggester = button("Suggest labels", self._toggle_suggestions)
        self.suggester.setToolTip("A pretrained network looks at each image once.")
        return row(*combos, STRETCH, self.suggester)

    def _middle(self) -> QLayout:
        self.accepter = button("Accept suggestions", self._accept)
        side = column(self._classes, self.new_class, self.accepter)
        side.addWidget(button("Exclude or take back", self._exclude))
        (panel := holding(side)).setFixedWidth(_SIDE_WIDTH)
        return row(self.grid, panel)

    def _buttons(self) -> QLayout:
        self.undoer = button("Undo", partial(self._change, self.work.undo))
        self.redoer = button("Redo", partial(self._change, self.work.redo))
        save, done = button("Save as a sheet…", self._save), button("Done", self.accept, "primary")
        layout = row(self.status, self.undoer, self.redoer, save, done)
        layout.setStretch(0, 1)
        return layout

    def _offer_classes(self) -> None:
        work = self.work
        numbered = [(name, number) for number, name in enumerate(work.classes)]
        kinds = [("All images", _ALL), ("Without a label", _UNLABELLED)]
        kinds += [("Labelled here", _CHANGED), ("Excluded", _EXCLUDED)]
        kinds += [("From the results", _GIVEN)] if len(self._given) else []
        looks = [("Any suggestion", _ALL), *((f"Looks like {name}", n) for name, n in numbered)]
        for combo, options in ((self.of_class, kinds + numbered), (self.suggested_as, looks)):
            combo.offer(options, _ALL if combo.currentData() is None else combo.currentData())
        counts, buttons = np.bincount(work.taught + 1, minlength=len(numbered) + 1)[1:], []
        for name, number in numbered[:_MOST_BUTTONS]:
            key = f"{number + 1}  " if number < _KEYS else ""
            made = button(f"{key}{name} ({counts[number]:,})", partial(self._label, name))
            (swatch := QPixmap(12, 12)).fill(QColor(CLASS_COLOURS[number % len(CLASS_COLOURS)]))
            made.setIcon(QIcon(swatch))
            made.setStyleSheet("text-align: left")
            buttons.append(made)
        hint = (
            [] if buttons else [label("Select an image, and type its class.", "muted", wrap=True)]
        )
        self._classes.fill(column(label("Classes", "heading"), *buttons, *hint, STRETCH, spacing=4))

    def _shown_rows(self) -> Array:
        work, found, wanted = self.work, self.images.suggestions, self.of_class.currentData()
        is_open = work.is_open
        masks = {_UNLABELLED: is_open, _CHANGED: work.is_changed, _EXCLUDED: work.is_excluded}
        is_shown = masks.get(wanted, (work.taught == wanted) | (wanted in (_ALL, _GIVEN)))
        if (part := self.of_part.currentData()) != _ALL:
            is_shown = is_shown & (work.parts == part)
        if found and (suggested := self.suggested_as.currentData()) != _ALL:
            is_shown = is_shown & (found.classes == suggested)
        rows = self._given if wanted == _GIVEN else np.arange(len(work.names))
        if found and self.order.currentData() == _WRONG:
            suspects = found.suspects()
            rows = suspects[np.isin(suspects, rows)]
        elif found and self.order.currentData() == _UNCERTAIN:
            rows = found.uncertain(rows)
            rows = rows[np.argsort(~is_open[rows], kind="stable")]  # Those to be labelled lead.
        return np.asarray(rows[is_shown[rows]])

    def _filter(self, place: int = 0) -> None:
        self.images.show_rows(self._shown_rows())
        self.grid.go_to(place)
        self._show_state()

    def _filter_chosen(self) -> None:
        needs_them = self.order.currentData() != _BY_NAME or self.suggested_as.currentData() != _ALL
        if needs_them and self.suggesting.features is None and not self.suggesting.load:
            self._toggle_suggestions()
        self._filter()
        self.grid.setFocus()

    def _show_state(self) -> None:
        work, load = self.work, self.suggesting.load
        has_features = self.suggesting.features is not None
        shown = f"{len(self.images.rows):,} of {counted(len(work.names), 'image')}"
        waiting = f"; {count:,} without a label" if (count := work.is_open.sum()) else ""
        text = f"{shown}{waiting}. {_HELP}"
        if load:
            text = load.doing + ("…" if load.share is None else f": {load.share:.0%}")
        else:
            self._ticker.stop()
        if has_features and not self.images.suggestions:
            text = "Suggestions appear once two classes have an image each."
        self.status.setText(text)
        self.suggester.setText("Stop looking" if load else "Suggest labels")
        self.suggester.setVisible(not has_features)
        self.accepter.setEnabled(bool(self.images.suggestions))
        self.undoer.setEnabled(work.can_undo)
        self.redoer.setEnabled(work.can_redo)

    def _toggle_suggestions(self) -> None:
        model = PRETRAINED["dinov2"]
        if self.suggesting.load:
            self.suggesting.cancel()
        elif not needs_download(model.start_from) or confirm(self, download_question(model)):
            self.suggesting.begin()
            self._ticker.start()
        self._show_state()
        self.grid.setFocus()

    def _take_suggestions(self, found: Suggestions | None) -> None:
        """The order stays while several images are selected, or a key would hit the wrong ones."""
        is_first, self.images.suggestions = not self.images.suggestions, found
        if is_first and found and self.order.currentData() == _BY_NAME and not self.work.had_target:
            self.order.setCurrentIndex(self.order.findData(_UNCERTAIN))
        chosen, rows = self.grid.chosen, self._shown_rows()
        if chosen[1:] or np.array_equal(rows, self.images.rows):
            self.grid.viewport().update()
        else:
            # The image that the user is looking at stays where it is.
            place = self.grid.places[0] if chosen and not is_first else 0
            kept = [] if is_first else chosen
            self.images.show_rows(
                np.insert(rows[~np.isin(rows, kept)], min(place, max(0, len(rows) - 1)), kept)
            )
            self.grid.go_to(place)
        self._show_state()

    def _act_on(self, key: Qt.Key) -> None:
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._accept()
        elif key in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self._exclude()
        elif (number := key - Qt.Key.Key_1) < len(self.work.classes):
            self._label(self.work.classes[number])

    def _label(self, name: str) -> None:
        self._change(partial(self.work.label, self.grid.chosen, repeat(name)), moves_on=True)

    def _label_as_typed(self) -> None:
        if name := self.new_class.text().strip():
            self.new_class.clear()
            self._label(name)

    def _accept(self) -> None:
        if found := self.images.suggestions:
            self._change(partial(self.work.accept, self.grid.chosen, found.classes), moves_on=True)

    def _exclude(self) -> None:
        rows = self.grid.chosen
        is_wanted = not self.work.is_excluded[rows].all()
        self._change(partial(self.work.exclude, rows, is_excluded=is_wanted), moves_on=True)

    def _change(self, edit: Callable[[], None], *, moves_on: bool = False) -> None:
        """Then the next image is selected, wherever it now stands."""
        places, before = self.grid.places or [0], self.images.rows
        edit()
        self._offer_classes()
        rows = self._shown_rows()
        following = before[places[-1] + 1 :][:1] if moves_on else before[places[0] :][:1]
        found = np.flatnonzero(np.isin(rows, following))
        self._filter(int(found[0]) if len(found) else places[0])
        self.suggesting.refresh()
        self.grid.setFocus()
        if not self._keeper.isActive():
            self._keeper.start()

    def _keep(self) -> None:
        self._editor.apply("label images", self._editor.project.replace(data=self.work.settings))

    def _save(self) -> None:
        suggestion = self._stem.with_name(f"{self._stem.name}-labels.csv")
        path = choose_destination(self, "Save the labels", suggestion, "Tables (*.csv)")
        if path and may_write(self, path):
            try:
                self.status.setText(f"Saved {counted(self.work.save_sheet(path), 'label')}.")
            except (UserError, OSError) as error:
                show_error(self, explain(error))
