"""The open project's runs: beside its file, or in its draft until it has one."""

import shutil
from pathlib import Path

from layerloom.runs.folder import Run, all_runs, runs_folder, trained_runs
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.shown_run import ShownRun


class KeptRuns(ShownRun):
    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self._home = self._runs_folder  # where the runs were before any Save as
        editor.opened.connect(self._show_latest_run)

    @property
    def has_unsaved_runs(self) -> bool:
        return bool(trained_runs(self._editor.draft.runs))

    @property
    def _runs_folder(self) -> Path:
        return runs_folder(self._editor.path) if self._editor.path else self._editor.draft.runs

    def runs(self) -> list[Run]:
        return trained_runs(self._runs_folder)

    def every_run(self) -> list[Run]:
        return all_runs(self._runs_folder)

    def rename(self, run: Run, name: str) -> None:
        renamed = run.renamed(name)
        self.run = renamed if run == self.run else self.run
        self.changed.emit()

    def delete(self, run: Run) -> None:
        run.delete()
        if run == self.run:
            self.show_run(next(iter(self.runs()), None))
        self.changed.emit()

    def keep_runs(self) -> None:
        """Bring the run on show, and any that had no home, to where the project is now saved."""
        if self._editor.path is None:
            return
        folder, unsaved = self._runs_folder, trained_runs(self._editor.draft.runs)[::-1]
        try:
            for run in unsaved:
                copy = run.copied_into(folder)
                self.run = copy if run == self.run else self.run
                # At once, so that it is not copied twice if a later one fails.
                shutil.rmtree(run.folder, ignore_errors=True)
            if self.run and self.run.folder.parent == self._home != folder:
                self.run = self.run.copied_into(folder)
            self._home = folder
            self.discard_unsaved_runs()
        finally:
            self.changed.emit()

    def discard_unsaved_runs(self) -> None:
        shutil.rmtree(self._editor.draft.runs, ignore_errors=True)

    def _show_latest_run(self) -> None:
        self._home = self._runs_folder
        has_begun = (
            run
            for run in self.every_run()
            if run.weights_path.exists() or run.is_being_written or run.checkpoint_paths()
        )
        self.show_run(next(has_begun, None))
