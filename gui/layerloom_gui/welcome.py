"""The first page: templates, the user's own data, and recent projects."""

import math
from collections.abc import Callable
from functools import cached_property, partial

from PySide6.QtCore import QPoint, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QShowEvent
from PySide6.QtWidgets import QAbstractButton, QApplication, QGridLayout, QLabel, QWidget

from layerloom.analysis.analyse import analyse
from layerloom.analysis.result import Step
from layerloom.layers.base import Family
from layerloom.project.document import Project
from layerloom.workflows.course import course
from layerloom.workflows.templates import TEMPLATE_GROUPS, TEMPLATES, load_template
from layerloom_gui import theme
from layerloom_gui.files import Files
from layerloom_gui.panels.questions import flowing
from layerloom_gui.preferences import recent_files
from layerloom_gui.widgets import (
    STRETCH,
    Scroller,
    button,
    column,
    holding,
    icon,
    label,
    literal,
    row,
    tooltip,
)

_CARD = QSize(296, 176)
_COLUMNS = 3
_START_WIDTH = 179  # Five fill a row.
_RECENT_SHOWN = 4


class Welcome(Scroller):
    def __init__(
        self, files: Files, import_model: Callable[[], None], go_back: Callable[[], None]
    ) -> None:
        super().__init__()
        self._files = files
        self.cards = {name: TemplateCard(name) for name in TEMPLATES}
        gallery, links = column(spacing=12), []
        for title, names in TEMPLATE_GROUPS.items():
            grid = QGridLayout()
            grid.setSpacing(16)
            for index, name in enumerate(names):
                self.cards[name].clicked.connect(partial(files.open_template, name))
                grid.addWidget(self.cards[name], *divmod(index, _COLUMNS))
            gallery.addLayout(column(heading := label(title, "heading"), grid))
            links.append(button(title, partial(self._scroll_to, heading), "link"))
            if gallery.count() == 1:
                gallery.addLayout(column(heading := label("The course", "heading"), self._course()))
                links.append(button("The course", partial(self._scroll_to, heading), "link"))
        starts = []
        for text, picture, action in (
            ("Start from a file…", "table", files.start_from_table),
            ("Start from a folder…", "folder-outline", files.start_from_folder),
            ("Empty canvas", "plus", files.new),
            ("Open a project…", "folder-open-outline", files.open),
            ("Import a model…", "import", import_model),
        ):
            starts.append(start := button(f" {text}", action))
            start.setMinimumWidth(_START_WIDTH)
            start.setIcon(icon(picture))
        self.recent = Scroller()
        self.recent.setFixedHeight(36)
        self._way_back = button("", go_back)
        self._way_back.hide()
        top = row(_masthead(), self._way_back)
        top.setStretch(0, 1)
        page = holding(
            column(top, flowing(starts), self.recent, flowing(links), gallery, spacing=12)
        )
        page.setFixedWidth(_COLUMNS * (_CARD.width() + 16) - 16)
        self.fill(column(STRETCH, row(STRETCH, page, STRETCH), STRETCH, margin=16))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)

    def offer_way_back(self, title: str) -> None:
        self._way_back.setText(f"Back to {literal(self._shortened(title))}")
        self._way_back.show()

    def showEvent(self, event: QShowEvent) -> None:
        paths = recent_files()[:_RECENT_SHOWN]
        line = row(label("Recent", "muted"))
        for path in paths:
            link = button(self._shortened(path.stem), partial(self._files.open_path, path))
            line.addWidget(link)
            link.setToolTip(tooltip(str(path)))
        line.addStretch(1)
        self.recent.fill(line)
        self.recent.setVisible(bool(paths))
        self.setFocus()  # A button that took it would scroll the page to itself.

    def _course(self) -> QGridLayout:
        grid, rows = QGridLayout(), math.ceil(len(course()) / _COLUMNS)
        grid.setHorizontalSpacing(16)
        for index, lesson in enumerate(course()):
            start = button(
                f"{index + 1}.  {lesson.title}", partial(self._files.open_lesson, lesson)
            )
            start.setStyleSheet("text-align: left; padding: 8px 16px")
            grid.addWidget(start, index % rows, index // rows)
        return grid

    def _shortened(self, name: str) -> str:
        return self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, 170)

    def _scroll_to(self, heading: QLabel) -> None:
        bar = self.verticalScrollBar()
        bar.setValue(bar.value() + heading.mapTo(self, QPoint()).y() - 16)


def _masthead() -> QWidget:
    logo = QLabel()
    logo.setPixmap(QApplication.windowIcon().pixmap(56, 56))
    name = label("Layerloom")
    name.setFont(theme.font(28, bold=True))
    motto = label("Pick a template or drop your data here, then press Train.", "muted")
    return holding(row(logo, column(name, motto, spacing=0), STRETCH, spacing=16))


class TemplateCard(QAbstractButton):
    """Its picture is the network's own layers, each as tall as its output is large."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name
        self.setText(name)
        self.setFixedSize(_CARD)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)

    @cached_property
    def _project(self) -> Project:
        """Most cards are out of sight at first, so this waits until one is painted."""
        project = load_template(self._name)
        self.setAccessibleName(project.title)
        self.setAccessibleDescription(project.description)
        return project

    @cached_property
    def _steps(self) -> list[Step]:
        return analyse(self._project).network

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, width = theme.colours, self.width()
        keyboard = self.window().testAttribute(Qt.WidgetAttribute.WA_KeyboardFocusChange)
        lit = self.underMouse() or (self.hasFocus() and keyboard)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(
                QPen(QColor(colours.accent if lit else colours.border), 1.5 if lit else 1)
            )
            painter.setBrush(QColor(colours.raised))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(1, 1, -1, -1), 8, 8)
            self._paint_layers(painter, QRectF(16, 16, width - 32, 64))
            painter.setPen(QColor(colours.text))
            painter.setFont(theme.font(14, bold=True))
            painter.drawText(QRectF(16, 94, width - 32, 20), self._project.title)
            painter.setPen(QColor(colours.muted))
            painter.setFont(theme.font(12))
            painter.drawText(QRectF(16, 118, width - 32, 60), self._project.description)

    def _paint_layers(self, painter: QPainter, area: QRectF) -> None:
        steps = self._steps
        largest = max(step.plan.output.size for step in steps)
        widths = [5 if step.layer.family is Family.ACTIVATION else 14 for step in steps]
        left, squeeze = area.left(), min(1, area.width() / (sum(widths) + 7 * len(widths)))
        painter.setPen(Qt.PenStyle.NoPen)
        for step, width in zip(steps, widths, strict=True):
            height = max(8, area.height() * (step.plan.output.size / largest) ** 0.33)
            painter.setBrush(QColor(theme.FAMILY_HUES[step.layer.family]))
            painter.drawRoundedRect(
                QRectF(left, area.center().y() - height / 2, squeeze * width, height), 3, 3
            )
            left += squeeze * (width + 7)
