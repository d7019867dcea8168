"""The window without its menus: the state, the pages, and the commands that span them."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtWidgets import QMainWindow, QMessageBox, QStackedWidget

import layerloom
from layerloom.analysis.places import every_place
from layerloom.data.builtin.generated import points_of
from layerloom.exchange.formats import Format
from layerloom.layers.terminals import Output
from layerloom.project.data_settings import FileOrigin, GeneratedOrigin, Point
from layerloom.results.summary import why_no_folds
from layerloom.runs.folder import Run
from layerloom.workflows.custom_nodes import python_of_run
from layerloom.workflows.generating import makes_samples
from layerloom.workflows.labelling.labels import can_label
from layerloom_gui.dialogs.diagram import save_diagram
from layerloom_gui.dialogs.export import ExportDialog
from layerloom_gui.dialogs.importing import ImportDialog
from layerloom_gui.dialogs.node_values import NodeValuesDialog
from layerloom_gui.dialogs.packing import PackDialog
from layerloom_gui.dialogs.points import PointsDialog
from layerloom_gui.dialogs.predict import PredictDialog
from layerloom_gui.dialogs.teaching import ExerciseDialog, MarkDialog
from layerloom_gui.files import Files
from layerloom_gui.labelling.dialog import LabelDialog
from layerloom_gui.state.custom_code import CustomCode, ask_to_run
from layerloom_gui.state.data import DataState, Load
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.training import Training
from layerloom_gui.welcome import Welcome
from layerloom_gui.widgets import ask, commit_typing, show_error
from layerloom_gui.workspace import Workspace

_PATIENCE_SECONDS = 0.2
_FOLDS = 5


class Workbench(QMainWindow):
    changed = Signal()  # in a way that may alter which commands apply

    def __init__(self) -> None:
        super().__init__()
        self.editor = Editor(self)
        self.data, self.training = DataState(self.editor), Training(self.editor)
        self.files = Files(self, self.editor, self.data, self.training)
        self.custom_code = CustomCode(self, self.editor)
        self.has_project = self.has_models = self._has_unsaved_runs = False
        self.welcome = Welcome(self.files, self.import_model, self.toggle_welcome)
        self.workspace = Workspace(self.editor, self.data, self.training, self.files, self.predict)
        self.workspace.board.controls.is_ready = self._can_start
        self.workspace.experiments.is_ready = self._can_sweep
        self.workspace.board.controls.can_keep_runs = self.files.can_keep_runs
        self.workspace.results.answer.folds_wanted.connect(self.cross_validate)
        self.workspace.results.answer.report_wanted.connect(self.export_report)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(self.workspace)
        self.setCentralWidget(self._pages)
        self._waiting: Callable[[], object] | None = None  # until the data is read
        self._has_waited = False
        self._awaits_results = False  # as a user does who began a run away from the canvas
        self.editor.opened.connect(self._opened)
        self.editor.changed.connect(self._refresh)
        self.editor.selection_changed.connect(self._refresh)
        self.training.changed.connect(self._run_changed)
        self.editor.changed.connect(self.training.forget_error)
        self.data.changed.connect(self._refresh)
        self.data.changed.connect(self._go_on_if_waiting, Qt.ConnectionType.QueuedConnection)
        self.training.noted.connect(partial(show_error, self), Qt.ConnectionType.QueuedConnection)
        self.data.runs_followed.connect(self._show_run_again)
        self.data.asked.connect(self._ask_to_download, Qt.ConnectionType.QueuedConnection)
        self.data.labelling_wanted.connect(self.label_images)
        self.workspace.results.relabelling_wanted.connect(self.label_images)
        self.data.refused.connect(self._data_refused)
        self.files.started_from_data.connect(self._show_new_data)

    @property
    def is_editing(self) -> bool:
        return self._pages.currentWidget() is self.workspace

    def toggle_welcome(self) -> None:
        self.welcome.offer_way_back(self.editor.project.title)
        self._pages.setCurrentWidget(self.welcome if self.is_editing else self.workspace)
        self._refresh()

    def train(self, *, variants: bool = False, folds: int = 0) -> None:
        commit_typing()
        workspace, again = self.workspace, partial(self.train, variants=variants, folds=folds)
        if not self._data_is_ready(again):
            return
        if self.editor.project.data is None:
            workspace.bring_up(workspace.data)
            show_error(self, "There is no data to train on. Choose some on the Data page.")
        elif self._network_is_sound("train", again) and self.files.can_keep_runs():
            self._awaits_results = bool(folds) or workspace.currentWidget() is not workspace.design
            workspace.bring_up(workspace.board)
            if folds:
                self.training.cross_validate(folds)
            else:
                self.training.start(variants=variants)

    def cross_validate(self) -> None:
        dataset = self.data.dataset
        if reason := why_no_folds(self.editor.project, dataset.encoding) if dataset else "":
            show_error(self, reason)
        else:
            self.train(folds=_FOLDS)

    def export_report(self) -> None:
        dialog = ExportDialog(self, self.editor.project, self._models(), self.files.stem)
        dialog.format.setCurrentIndex(dialog.format.findData(Format.REPORT.value))
        dialog.open()

    def enqueue(self) -> None:
        commit_typing()
        if (
            self._data_is_ready(self.enqueue)
            and self._network_is_sound("train", self.enqueue)
            and self.files.can_keep_runs()
        ):
            self.training.enqueue()

    def resume(self) -> None:
        project = self.training.project
        assert project
        if ask_to_run(self, python_of_run(project)) and self.files.can_keep_runs():
            self.workspace.bring_up(self.workspace.board)
            self.training.resume()

    def export(self) -> None:
        commit_typing()
        runs = self._models()
        if runs or self._network_is_sound("be exported", self.export):
            ExportDialog(self, self.editor.project, runs, self.files.stem).open()

    def predict(self) -> None:
        shown = self.training.project if self.training.run else None
        if shown and makes_samples(shown) and all(n.type != Output.key for n in shown.graph.nodes):
            self.workspace.bring_up(self.workspace.trial)
            self.editor.said.emit("This model predicts nothing. It makes new samples, here in Try.")
        else:
            PredictDialog(self, self._models(), self.files.stem).open()

    @property
    def can_save_values(self) -> bool:
        node = self.editor.selected_node
        step = self.editor.shown_analysis.steps.get(node.id) if node and self.has_models else None
        return bool(step and step.layer.outputs)

    def save_values(self) -> None:
        """Those of the selected node."""
        names = {place.path: place.name for place in every_place(self.editor.analysis)}
        if name := names.get(self.editor.selected_path or ""):
            NodeValuesDialog(self, self._models(), name, self.files.stem).open()
        else:
            show_error(self, "This node leads to no Output or loss, so no run computes it.")

    def label_images(self, only: Sequence[str] = ()) -> None:
        """`only` names some to show first."""
        if self.data.loading:
            self._waiting = partial(self.label_images, only)
        elif can_label(self.data.settings, self.data.dataset):
            worker, stem = self.training.worker, self.files.stem
            LabelDialog(self, self.editor, self.data, worker, stem, only).open()
        else:
            show_error(self, "Only image files with one class each, or none yet, can be labelled.")

    def pack(self) -> None:
        if path := self.files.saved_path():
            PackDialog(self, path, self._models()).open()

    @property
    def plane(self) -> GeneratedOrigin | None:
        """The project's data, if its points can be drawn."""
        origin = self.editor.project.data.origin if self.editor.project.data else None
        return origin if isinstance(origin, GeneratedOrigin) and origin.is_in_plane else None

    def draw_points(self) -> None:
        settings, origin = self.editor.project.data, self.plane
        assert settings and origin

        def train_on(points: tuple[Point, ...]) -> None:
            self.data.change(settings.replace(origin=origin.replace(points=points)))
            self.train()

        dialog = PointsDialog(self, points_of(origin))
        dialog.chosen.connect(train_on)
        dialog.open()

    def set_exercise(self) -> None:
        ExerciseDialog(self, self.editor).open()

    def mark(self) -> None:
        if path := self.files.saved_path():
            MarkDialog(self, path).open()

    def save_picture(self) -> None:
        save_diagram(self, self.workspace.canvas.diagram, self.files.stem)

    def import_model(self, file: Path | None = None) -> None:
        dialog = ImportDialog(self, file)
        dialog.imported.connect(self.files.open_path)
        dialog.open()

    def about(self) -> None:
        QMessageBox.about(
            self,
            "About Layerloom",
            f"Layerloom {layerloom.__version__}, under the MIT licence.\n\n"
            "Built on PyTorch, Qt (LGPL) and pyqtgraph. The sample images are from Zalando's "
            "Fashion-MNIST (MIT licence).",
        )

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow():
            self.editor.library.reload()
            self.data.watch.look()
        super().changeEvent(event)

    def shut_down(self) -> None:
        if self.has_project:
            self.workspace.save_layout()
        self._waiting = None
        self.hide()
        self.training.close()
        self.data.close()
        self.custom_code.close()

    def _models(self) -> list[Run]:
        """The run on show comes first. It may be a sweep's trial, or have been opened by itself."""
        shown = self.training.run
        first = [shown] if shown and shown.weights_path.exists() else []
        return list(dict.fromkeys([*first, *self.training.runs()]))

    def _is_ready(self, again: Callable[[], object]) -> bool:
        """`again` is called if the answer waits for Python to be measured, or for a download."""
        return self.custom_code.is_ready(again) and self.data.has_first_weights(again)

    def _ask_to_download(self, load: Load, question: str) -> None:
        buttons = QMessageBox.StandardButton
        load.may_download = ask(self, question, buttons.Yes | buttons.No) == buttons.Yes

    def _can_start(self, again: Callable[[], object]) -> bool:
        return self._data_is_ready(again) and self._is_ready(again)

    def _can_sweep(self, again: Callable[[], object]) -> bool:
        return self._data_is_ready(again) and self.data.has_first_weights(again)

    def _data_is_ready(self, again: Callable[[], object]) -> bool:
        """`again` is called once any data is read. A question that stops training is shown."""
        data = self.data
        if not self._has_waited:  # or a file that keeps growing would never be trained on
            data.watch.look(_PATIENCE_SECONDS)
        # A template's own data raises no questions, so its run need not wait for the Data page.
        is_built_in = data.settings and not isinstance(data.settings.origin, FileOrigin)
        if data.loading and (data.dataset or not is_built_in):
            self._waiting = again
            return False
        if blocking := [each for each in data.questions if each.blocks]:
            self.workspace.show_question(blocking[0])
            self.editor.said.emit("Answer the question on the Data page, then train.")
        return not blocking

    def _network_is_sound(self, verb: str, again: Callable[[], None]) -> bool:
        if not self._is_ready(again):
            return False
        errors = self.editor.analysis.errors
        if errors and errors[0].path:
            self.workspace.bring_up(self.workspace.canvas)
            self.workspace.canvas.reveal(errors[0].path)
        if errors:
            show_error(self, f"The network cannot {verb} yet. {errors[0]}")
        return not errors

    def _data_refused(self, reason: str) -> None:
        self._waiting = None
        if self.data.attempt and self.data.attempt[1] == reason:
            self.workspace.bring_up(self.workspace.data)  # which gives the reason
        else:
            show_error(self, reason)

    def _go_on_if_waiting(self) -> None:
        if self._waiting and not self.data.loading:
            again, self._waiting, self._has_waited = self._waiting, None, True
            try:
                again()
            finally:
                self._has_waited = False

    def _opened(self) -> None:
        self.has_project, self._waiting = True, None
        self._pages.setCurrentWidget(self.workspace)
        workspace = self.workspace
        workspace.outcomes.setCurrentWidget(workspace.results)
        workspace.bring_up(workspace.canvas)
        workspace.canvas.setFocus()
        self._refresh()

    def _show_new_data(self) -> None:
        self.workspace.bring_up(self.workspace.data)

    def _show_run_again(self) -> None:
        if self.training.run:
            self.training.show_run(self.training.run)

    def _run_changed(self) -> None:
        if self.training.error and not self.training.run:
            self.workspace.bring_up(self.workspace.results)  # There it is shown in full.
        if self._awaits_results and not self.training.active and self.training.run:
            self._awaits_results = False
            if self.workspace.currentWidget() is self.workspace.design:
                self.workspace.bring_up(self.workspace.results)
        self.has_models = bool(self._models())
        self._has_unsaved_runs = self.training.has_unsaved_runs
        self._refresh()

    def _refresh(self) -> None:
        editor = self.editor
        name = editor.path.name if editor.path else editor.project.title
        self.setWindowTitle(f"{name}[*] – Layerloom" if self.has_project else "Layerloom[*]")
        if (modified := editor.modified or self._has_unsaved_runs) != self.isWindowModified():
            self.setWindowModified(modified)  # This waits for the window system.
        self.changed.emit()
