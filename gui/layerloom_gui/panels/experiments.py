"""Searches, repeats and folds: set one up, watch its trials, and take the best."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QEvent, QTimer
from PySide6.QtWidgets import QCheckBox, QSpinBox, QWidget

from layerloom.experiments import showing
from layerloom.experiments.folder import Outcome, Plan, Sweep, all_sweeps
from layerloom.experiments.planning import USUAL_TRIALS, plan_sweep
from layerloom.experiments.space import with_values
from layerloom.figures.kinds import Figure
from layerloom.project.document import Project
from layerloom.runs.folder import Run, next_run_folder, runs_folder
from layerloom.runtime.base.errors import UserError, explain
from layerloom.workflows.custom_nodes import python_of
from layerloom_gui.files import Files
from layerloom_gui.panels.fields import Combo
from layerloom_gui.panels.searched import SearchedList
from layerloom_gui.state.custom_code import ask_to_run
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.training import Training
from layerloom_gui.views.card import Card
from layerloom_gui.views.shelf import Shelf
from layerloom_gui.widgets import (
    STRETCH,
    button,
    column,
    commit_typing,
    holding,
    label,
    restyle,
    row,
)

_METHODS = {
    "Search with TPE": "tpe",
    "Search at random": "random",
    "Search the whole grid": "grid",
    "Repeat over seeds": "seeds",
    "Repeat over folds": "folds",
}
_HINT = (
    "Add settings to search, here or by right-clicking their names, or choose to repeat the "
    "project as it is. Then press Start."
)
_USUAL_REPEATS, _POLL_MILLISECONDS, _SIDE_WIDTH = 5, 1000, 360


class ExperimentsPanel(QWidget):
    def __init__(
        self, editor: Editor, training: Training, files: Files, show: Callable[[Run], None]
    ) -> None:
        super().__init__()
        self._editor, self._training, self._show_run = editor, training, show
        self._sweeping, self._files = training.sweeping, files
        self._shown: tuple[Sweep, Plan, Outcome] | None = None
        self._complaint = ""
        self.is_ready: Callable[[Callable[[], object]], bool] = lambda again: True
        self.searched, self.method, self.sweeps = SearchedList(editor), Combo(), Combo()
        self.method.offer(list(_METHODS.items()), "tpe")
        self.method.setAccessibleName("Kind of experiment")
        self.method.setToolTip("TPE learns from earlier trials where to look next.")
        self.sweeps.setAccessibleName("Experiment on show")
        self.sweeps.setMinimumContentsLength(9)
        self.count = QSpinBox(minimum=2, maximum=100_000, value=USUAL_TRIALS)
        self.count.setAccessibleName("How many trials")
        self.prune = QCheckBox("Stop trials that fall behind")
        self.buttons = {
            "start": button("Start", lambda: self._attempt(self._start), "primary"),
            "stop": button("Stop the sweep", self._sweeping.stop),
            "resume": button("Go on", lambda: self._attempt(self._resume)),
            "apply": button("Apply the best", lambda: self._attempt(self._apply)),
        }
        self.verdict, self.shelf = label(wrap=True), Shelf()
        self.cards: dict[str, Card] = {}
        start, stop, resume, apply = self.buttons.values()
        choices, go = row(self.method, self.count), row(self.prune, STRETCH, start, stop)
        side = holding(column(choices, self.searched, go, margin=8, spacing=6))
        side.setFixedWidth(_SIDE_WIDTH)
        top = row(self.sweeps, self.verdict, resume, apply)
        top.setContentsMargins(8, 8, 8, 0)
        top.setStretchFactor(self.verdict, 1)
        self.setLayout(row(side, column(top, self.shelf, spacing=0), spacing=0))
        self._timer = QTimer(self, interval=_POLL_MILLISECONDS)
        self._timer.timeout.connect(self._refresh)
        self.method.activated.connect(self._method_chosen)
        self.sweeps.activated.connect(self._refresh)
        self._sweeping.changed.connect(self._refresh)
        editor.opened.connect(self._forget)
        editor.changed.connect(self._forget_complaint)
        self._method_chosen()

    def search(self, name: str) -> None:
        if not self.searched.isEnabled():
            self.method.setCurrentIndex(0)
            self._method_chosen()
        self.searched.add(name)

    def showEvent(self, event: QEvent) -> None:
        self._timer.start()  # Any process may be writing a sweep.
        self._refresh()

    def hideEvent(self, event: QEvent) -> None:
        self._timer.stop()

    def _method_chosen(self) -> None:
        method = self.method.currentData()
        is_search = method not in ("seeds", "folds")
        suffix = " trials" if is_search else f" {method}"
        if suffix != self.count.suffix():
            self.count.setSuffix(suffix)
            self.count.setValue(USUAL_TRIALS if is_search else _USUAL_REPEATS)
        self.count.setVisible(method != "grid")
        self.searched.setEnabled(is_search)
        self.prune.setEnabled(is_search)

    def _attempt(self, action: Callable[[], None]) -> None:
        self._complaint = ""
        try:
            action()
        except (UserError, OSError) as error:
            self._complaint = explain(error)
        self._refresh()

    def _start(self) -> None:
        commit_typing()
        project, method, count = self._editor.project, self.method.currentData(), self.count.value()
        plan = plan_sweep(
            project, method, None if method == "grid" else count, self.prune.isChecked()
        )
        self._editor.analysis.require_clean()
        if not self.is_ready(lambda: self._attempt(self._start)):
            return
        options = [
            f"--method={method}",
            f"--trials={plan.trials}",
            *(["--prune"] if plan.prune else []),
        ]
        options = options if plan.is_search else [f"--{method}={count}"]
        if self._files.can_keep_runs() and (path := self._files.saved_path()):
            self._launch(path, Sweep(next_run_folder(runs_folder(path), "sweep")), project, options)

    def _resume(self) -> None:
        assert self._shown and self._editor.path
        sweep = self._shown[0]
        self._launch(self._editor.path, sweep, sweep.project(), ["--resume"])

    def _launch(self, path: Path, sweep: Sweep, project: Project, options: list[str]) -> None:
        if ask_to_run(self, python := python_of(project)):
            self.sweeps.offer([(sweep.folder.name, str(sweep.folder))], str(sweep.folder))
            options = [*options, f"--device={self._training.devices.chosen}"]
            self._sweeping.start(path, sweep, options, allow_python=bool(python))

    def _apply(self) -> None:
        assert self._shown
        best = self._shown[2].best_trial
        assert best
        project = with_values(self._editor.project, best.values, self._shown[0].project())
        self._editor.apply(f"apply trial {best.number}", project)
        self._editor.said.emit(
            f"The project has the values of trial {best.number}. Undo goes back."
        )

    def _forget(self) -> None:
        self.sweeps.clear()
        self._sweeping.error = ""
        self._refresh()

    def _forget_complaint(self) -> None:
        self._complaint = ""

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        sweeping, error = self._sweeping, self._complaint or self._sweeping.error
        try:
            self._show(self._chosen())
        except (UserError, OSError) as failure:
            self._show(None)
            error = explain(failure)
        is_active, can_resume, has_best = bool(sweeping.sweep), False, False
        text = "Preparing…" if is_active else _HINT
        if self._shown:
            sweep, plan, outcome = self._shown
            text, has_best = showing.verdict(plan, outcome), bool(outcome.best_trial)
            text = ("In progress: " if sweep == sweeping.sweep else "") + text
            can_resume = outcome.ended < plan.trials and not (is_active or plan.is_shared)
        self.verdict.setText(error or ("Stopping…" if is_active and sweeping.is_stopping else text))
        restyle(self.verdict, "error" if error else "" if self._shown else "muted")
        wanted = {
            "start": not is_active,
            "stop": is_active,
            "resume": can_resume,
            "apply": has_best,
        }
        for name, each in self.buttons.items():
            each.setVisible(wanted[name])

    def _chosen(self) -> Sweep | None:
        path, active = self._editor.path, self._sweeping.sweep
        sweeps = [*([active] if active else []), *(all_sweeps(runs_folder(path)) if path else [])]
        names = {str(each.folder): each.folder.name for each in sweeps if each}
        current = self.sweeps.currentData()
        current = current if current in names else next(iter(names), None)
        if not self.sweeps.view().isVisible():
            self.sweeps.offer([(name, folder) for folder, name in names.items()], current)
        self.sweeps.setVisible(bool(names))
        return sweep if current and (sweep := Sweep(Path(current))).exists else None

    def _show(self, sweep: Sweep | None) -> None:
        shown = (sweep, sweep.plan(), sweep.outcome()) if sweep else None
        if shown == self._shown:
            return
        self._shown, figures = shown, dict[str, Figure]()
        if shown and shown[2].trials:
            figures = {"trials": showing.trial_table(*shown[1:]), **showing.charts(*shown)}
        for name, figure in figures.items():
            if name not in self.cards:
                self.cards[name] = self.shelf.adopt(Card(width=420 if name == "trials" else 260))
                if name == "trials":
                    self.cards[name].table.itemActivated.connect(
                        lambda item: self._open(item.text(0))
                    )
            self.cards[name].show_figure(figure)
        self.shelf.show_cards([self.cards[name] for name in figures])

    def _open(self, number: str) -> None:
        if self._shown:
            folder = self._shown[0].run(int(number)).folder
            self._attempt(lambda: self._show_run(Run.open(folder)))
