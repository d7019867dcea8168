"""The views, results and settings that the command palette finds by their usual names."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QPushButton, QScrollArea, QTabWidget, QWidget

from layerloom.inspection.views import VIEWS
from layerloom.results.topics import TOPICS
from layerloom_gui.picker import Choice
from layerloom_gui.workspace import Workspace


def places(workspace: Workspace) -> Iterator[Choice]:
    results = workspace.results
    shown = {n: card.accessibleName() for n, card in results.cards.items() if not card.isHidden()}
    for name, title in (shown | {name: each.title for name, each in TOPICS.items()}).items():
        words = TOPICS[name].synonyms if name in TOPICS else ""
        yield Choice(title, partial(_show_result, workspace, name), "result", synonyms=words)
    for view in (VIEWS[name] for name in workspace.board.offered):
        yield Choice(view.title, partial(workspace.board.choose, view.name, True), "live view")
    workspace.data.prepare()
    panels = {"training": workspace.recipe, "data": workspace.data.options}
    for subject, panel in panels.items():
        for control in _settings(panel):
            run = partial(_show_setting, workspace, panel, control)
            yield Choice(control.accessibleName(), run, f"{subject} setting")


def _settings(panel: QScrollArea) -> list[QWidget]:
    content = panel.widget()
    inner = content.findChildren(QWidget) if content else []
    return [each for each in inner if each.property("is_setting") and not each.isHidden()]


def _show_result(workspace: Workspace, name: str) -> None:
    workspace.bring_up(workspace.results)
    workspace.results.reveal(name)


def _show_setting(workspace: Workspace, panel: QWidget, control: QWidget) -> None:
    """Opens each tab and fold that it lies in."""
    workspace.bring_up(panel if panel is workspace.recipe else workspace.data)
    within: list[QWidget] = [control]
    while (parent := within[-1].parentWidget()) and within[-1] is not panel:
        within.append(parent)
    for each in within:
        if isinstance(each, QTabWidget):
            each.setCurrentIndex(max(map(each.indexOf, within)))
        for fold in each.children():
            if isinstance(fold, QPushButton) and fold.objectName() == "fold":
                fold.setChecked(True)
    QApplication.processEvents()  # What was hidden has no place until it is laid out.
    for area in (each for each in within if isinstance(each, QScrollArea)):
        area.ensureWidgetVisible(control)
    QTimer.singleShot(0, control, getattr(control, "control", control).setFocus)
