"""The frame that every live view has: a title, a caption, and a hint while it is empty."""

from typing import ClassVar

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QSizePolicy, QStackedLayout

from layerloom.project.document import Project
from layerloom.runs.history import Record
from layerloom.training.monitor import Reading
from layerloom_gui import theme
from layerloom_gui.widgets import column, label, row


class View(QFrame):
    title: ClassVar[str]
    hint: ClassVar[str]
    probe: ClassVar[str | None] = None  # the probe whose readings it shows, if any

    def __init__(self, plot: pg.PlotWidget) -> None:
        super().__init__()
        self.setObjectName("view")
        self.setAccessibleName(self.title)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.plot = plot
        self.heading = label(self.title, "heading")
        self.caption = label(style="muted", wrap=True)
        self.caption.setFont(theme.font(11))
        self.message = label(self.hint, "muted", wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._pages = QStackedLayout()
        self._pages.addWidget(self.message)
        self._pages.addWidget(plot)
        self.header = row(self.heading, spacing=0)
        self.header.setStretch(0, 1)
        layout = column(self.header, self.caption, self._pages, margin=8, spacing=2)
        layout.setStretch(2, 1)
        self.setLayout(layout)

    def begin(self, project: Project | None, variant: str = "") -> None:
        """Another run is on show. The curves of earlier variants stay until `clear`."""
        self.clear()

    def clear(self) -> None:
        self.show_message(self.hint)

    def show_message(self, text: str) -> None:
        self.message.setText(text)
        self.caption.setText("")
        self._pages.setCurrentWidget(self.message)

    def show_plot(self, caption: str) -> None:
        if caption != self.caption.text():
            self.caption.setText(caption)
        self._pages.setCurrentWidget(self.plot)

    def add_records(self, records: list[Record]) -> None:
        pass

    def show_reading(self, reading: Reading) -> None:
        pass
