"""Choose where the next run's first weights come from."""

from pathlib import Path

import platformdirs
from PySide6.QtWidgets import QWidget

from layerloom.project.document import HUB
from layerloom.results.wording import run_title
from layerloom.runs.folder import Run
from layerloom.runtime.base.errors import UserError, explain
from layerloom_gui.choosing import choose_file
from layerloom_gui.panels.fields import Combo
from layerloom_gui.panels.form import add_row, form_layout
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.training import Training
from layerloom_gui.widgets import show_error, tooltip

_HELP = (
    "Every layer that still fits takes its weights from here, and the others start at random. To "
    "use another project's run, choose the weights.safetensors in its folder."
)


def lasting_folder(editor: Editor, run: Run) -> Path:
    """The runs of an unsaved project move or go when it is saved or closed, so this is a copy."""
    kept = platformdirs.user_data_path("Layerloom", False) / "first-weights"
    return run.folder if editor.path else run.copied_into(kept).folder


class FirstWeights(QWidget):
    def __init__(self, editor: Editor, training: Training) -> None:
        super().__init__()
        self._editor, self._training = editor, training
        self._shown: str | None = None
        self.choice = Combo()
        layout = form_layout()
        add_row(layout, "Start from", self.choice, _HELP)
        self.setLayout(layout)
        self.choice.activated.connect(self._chosen)
        editor.changed.connect(self._follow)
        training.changed.connect(self._refresh)
        self._refresh()

    def _follow(self) -> None:
        if self._editor.project.start_from != self._shown:
            self._refresh()

    def _refresh(self) -> None:
        current = self._shown = self._editor.project.start_from
        titles = {"": "Random weights"} | {
            str(r.folder): run_title(r) for r in self._training.runs()
        }
        name = current.removeprefix(HUB) if current.startswith(HUB) else Path(current).name
        titles.setdefault(current, name)
        options = [(title, path) for path, title in titles.items()]
        self.choice.offer([*options, ("A file…", None)], current)
        self.choice.setToolTip(tooltip(f"{current}\n\n{_HELP}".strip()))

    def _chosen(self) -> None:
        chosen = self.choice.currentData()
        try:
            if chosen is None:
                chosen = choose_file(self, "Choose the first weights", "Weights (*.safetensors)")
            elif Run(Path(chosen)) in self._training.runs():
                chosen = lasting_folder(self._editor, Run(Path(chosen)))
        except (UserError, OSError) as error:
            show_error(self, explain(error))
        else:
            if chosen is not None:
                project = self._editor.project.replace(start_from=str(chosen))
                self._editor.apply("change the first weights", project)
        self._refresh()
