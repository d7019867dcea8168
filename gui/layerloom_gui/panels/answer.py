"""The top of the Results page: what the run comes to, and what to do with that."""

import shutil

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QApplication, QDialog, QPlainTextEdit, QWidget

from layerloom.results.methods import methods
from layerloom.results.stored import Results, out_of_fold_path
from layerloom.results.summary import FEW_SAMPLES, answer, why_no_folds
from layerloom.runs.folder import Report, Run
from layerloom.runtime.base.errors import UserError, explain
from layerloom.runtime.base.files import replacing
from layerloom_gui import theme
from layerloom_gui.choosing import choose_destination, last_folder
from layerloom_gui.overwriting import may_write
from layerloom_gui.panels.fields import Combo
from layerloom_gui.widgets import STRETCH, button, column, label, row, show_error, tooltip

_LIST_WIDTH, _MOST_COLUMNS = 168, 2000


class AnswerBar(QWidget):
    folds_wanted = Signal()
    report_wanted = Signal()
    effect_wanted = Signal(str)
    groups_wanted = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._shown: tuple[Run, Results | None] | None = None
        self.text, self.remark = label(wrap=True), label(style="muted", wrap=True)
        self.text.setFont(theme.font(15))
        self.folds = button("Cross-validate", self.folds_wanted.emit)
        self.folds.setToolTip(
            tooltip("Test on every sample, in five folds, and train a final model on them all.")
        )
        self._why_folds = label("So few test samples give a rough score.", "muted")
        self._predictions = button("Out-of-fold predictions…", self._save_predictions)
        self.effects, self.groups = _column_list("Effect of…"), _column_list("Scores by…")
        self.effects.textActivated.connect(self.effect_wanted)
        self.groups.textActivated.connect(self.groups_wanted)
        actions = row(
            self.folds, self._why_folds, self._predictions, STRETCH, self.effects, self.groups,
            button("Methods…", self.show_methods), button("Report…", self.report_wanted.emit),
        )  # fmt: skip
        layout = column(self.text, self.remark, actions, spacing=6)
        layout.setContentsMargins(16, 12, 16, 0)
        self.setLayout(layout)

    def show_run(self, run: Run, report: Report, results: Results | None) -> None:
        self._shown = run, results
        self.text.setText("\n".join(answer(report, results)))
        try:
            is_rough = bool(results and results.count < FEW_SAMPLES and not results.folds)
            is_rough = is_rough and not why_no_folds(run.project(), run.encoding())
        except (UserError, OSError):
            is_rough = False
        self.folds.setVisible(is_rough)
        self._why_folds.setVisible(is_rough)
        self._predictions.setVisible(out_of_fold_path(run).exists())
        lists = (results.effects, results.columns) if results else ([], [])
        for combo, names in zip((self.effects, self.groups), lists, strict=True):
            combo.offer([(name, name) for name in names[:_MOST_COLUMNS]], None)
            combo.setVisible(bool(names))

    def say(self, remark: str) -> None:
        self.remark.setText(remark)
        self.remark.setVisible(bool(remark))

    def show_methods(self) -> None:
        try:
            if self._shown:
                MethodsDialog(self, methods(*self._shown)).open()
        except (UserError, OSError) as error:
            show_error(self, explain(error))

    def _save_predictions(self) -> None:
        assert self._shown
        source = out_of_fold_path(self._shown[0])
        path = choose_destination(self, "Save the predictions", last_folder() / source.name)
        if path and may_write(self, path):
            try:
                with replacing(path) as draft:
                    shutil.copyfile(source, draft)
            except (UserError, OSError) as error:
                show_error(self, explain(error))


class MethodsDialog(QDialog):
    def __init__(self, parent: QWidget, paragraph: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("Methods")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.text = QPlainTextEdit(readOnly=True)
        self.text.setPlainText(paragraph)
        self.text.setAccessibleName("The methods paragraph")
        copy = button("Copy", lambda: QApplication.clipboard().setText(paragraph), "primary")
        buttons = row(STRETCH, button("Close", self.reject), copy)
        self.setLayout(column(self.text, buttons, margin=16))
        self.resize(680, 380)


def _column_list(name: str) -> Combo:
    combo = Combo()
    combo.setPlaceholderText(name)
    combo.setAccessibleName(name)
    combo.setFixedWidth(_LIST_WIDTH)
    combo.activated.connect(lambda: combo.setCurrentIndex(-1), Qt.ConnectionType.QueuedConnection)
    return combo
