"""The toolbar: the pages, the commonest actions, and the run's progress."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QToolBar, QToolButton, QWidget

from layerloom_gui.menus import Actions

_PICTURES = (("welcome", "open", "save"), ("undo", "redo"), ("add", "tidy", "fit"))
_BEFORE_PROGRESS, _AFTER_PROGRESS = ("train", "compare", "pause", "stop"), ("predict", "export")


class Toolbar(QToolBar):
    def __init__(self, commands: Actions, pages: QWidget, progress: QWidget) -> None:
        super().__init__("Tools")
        self.setMovable(False)
        self.setIconSize(QSize(20, 20))
        self.toggleViewAction().setVisible(False)
        for group in _PICTURES:
            self.addActions([commands[name] for name in group])
            self.addSeparator()
            if group is _PICTURES[0]:
                self.addWidget(pages)
                self.addSeparator()
        for name in (*_BEFORE_PROGRESS, *_AFTER_PROGRESS):
            if name == _AFTER_PROGRESS[0]:
                self.addWidget(progress)
            self.addAction(commands[name])
            tool = self.widgetForAction(commands[name])
            assert isinstance(tool, QToolButton)
            tool.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            tool.setObjectName("primary" if name == "train" else "")
