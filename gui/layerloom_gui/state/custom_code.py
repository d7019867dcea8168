"""Ask before a project's Python runs, and keep its Custom nodes measured."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from PySide6.QtCore import QFileSystemWatcher, QObject, QSettings, QTimer
from PySide6.QtWidgets import QMessageBox, QWidget

from layerloom.project.document import Project
from layerloom.project.user_code import CONSENT, UserCode
from layerloom.workflows.custom_nodes import custom_nodes, is_measured, measured, python_of
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.jobs import Jobs
from layerloom_gui.widgets import ask

Buttons = QMessageBox.StandardButton

_ALLOWED = "allowed_python"
_SETTLE_MILLISECONDS = 100  # An editor may save a file in several steps.


def ask_to_run(parent: QWidget, codes: Iterable[UserCode]) -> bool:
    """Whether the user allows all of them. A yes holds until a file's contents change."""
    for code in (each for each in codes if not CONSENT.covers(each)):
        others = sorted(code.files.keys() - {code.path.name})
        question = (
            f"A Custom node runs Python that is new or has changed:\n\n{code.path}"
            + (f"\nwith {', '.join(others)}" if others else "")
            + "\n\nIt can do anything that you can on this computer. Run it?"
        )
        texts = (f"# {name}\n{text.decode(errors='replace')}" for name, text in code.files.items())
        if ask(parent, question, Buttons.Yes | Buttons.No, "\n".join(texts)) != Buttons.Yes:
            return False
        CONSENT.digests.add(code.digest)
        QSettings().setValue(_ALLOWED, " ".join(_remembered() | {code.digest}))
    return True


def _remembered() -> set[str]:
    return set(str(QSettings().value(_ALLOWED, "")).split())


class CustomCode(QObject):
    def __init__(self, window: QWidget, editor: Editor) -> None:
        super().__init__(window)
        self._window, self._editor = window, editor
        CONSENT.digests = _remembered()
        self._refused: set[str] = set()
        self._busy = False
        self._retries = False  # once for each project, as a missing package may be there by now
        self._then: Callable[[], object] | None = None
        self._pool, self._jobs = ThreadPoolExecutor(1, "layerloom-custom"), Jobs(self)
        self._watcher = QFileSystemWatcher(self)
        self._timer = QTimer(self, singleShot=True, interval=_SETTLE_MILLISECONDS)
        self._timer.timeout.connect(self._look)
        self._watcher.fileChanged.connect(self._look_soon)
        self._watcher.directoryChanged.connect(self._look_soon)
        editor.changed.connect(self._look_soon)
        editor.opened.connect(self._opened)

    def is_ready(self, then: Callable[[], object]) -> bool:
        """Whether the project may run now. If it only needs measuring, `then` follows that."""
        project = self._editor.project
        if not self._ask(python_of(project)):
            self._editor.said.emit("The network cannot run without its Custom nodes.")
        elif is_measured(project):
            return True
        else:
            self._then = then
            self._look()
        return False

    def close(self) -> None:
        self._timer.stop()
        self._busy = True
        self._jobs.forget()
        self._pool.shutdown()

    def _opened(self) -> None:
        self._refused, self._then, self._retries = set(), None, True

    def _look_soon(self) -> None:
        if custom_nodes(self._editor.project):
            self._timer.start()

    def _look(self) -> None:
        if self._busy:
            return
        codes = python_of(self._editor.project)
        self._watch(codes)
        unwanted = any(not CONSENT.covers(c) and c.digest in self._refused for c in codes)
        retries, self._retries = self._retries, False
        is_done = is_measured(self._editor.project, without_failures=retries)
        if is_done or unwanted or not self._ask(codes):
            return
        project, self._busy = self._editor.project, True
        self._editor.said.emit("Measuring the Custom nodes…")
        job = self._pool.submit(measured, project)
        self._jobs.follow(job, lambda found: self._measured(project, found), self._failed)

    def _ask(self, codes: list[UserCode]) -> bool:
        was_busy, self._busy = self._busy, True  # The timer goes on while the question is open.
        if not (allowed := ask_to_run(self._window, codes)):
            self._refused.update(each.digest for each in codes)
        self._busy = was_busy
        return allowed

    def _watch(self, codes: list[UserCode]) -> None:
        # Folders too, since a file that is replaced drops out of the watch.
        files = [code.path.parent / name for code in codes for name in code.files]
        wanted = {str(each) for file in files for each in (file, file.parent)}
        if new := wanted - {*self._watcher.files(), *self._watcher.directories()}:
            self._watcher.addPaths(list(new))

    def _measured(self, before: Project, found: Project) -> None:
        self._busy = False
        self._editor.said.emit("")
        if self._editor.project is before:
            self._editor.refresh(found)
        if not is_measured(self._editor.project):
            self._timer.start()
        elif then := self._then:
            self._then = None
            then()

    def _failed(self, message: str) -> None:
        self._busy, self._then = False, None
        self._editor.said.emit(message)
