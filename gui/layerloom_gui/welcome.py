"""The first page: templates, the user's own data, and recent projects."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property, partial

from PySide6.QtCore import QEvent, QPoint, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QShowEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QGridLayout,
    QLabel,
    QLineEdit,
    QPushButton,
    QWidget,
)

from layerloom.analysis.analyse import analyse
from layerloom.analysis.result import Step
from layerloom.layers.base import Family
from layerloom.plugins import failures
from layerloom.project.document import Project
from layerloom.workflows.course import Lesson, course
from layerloom.workflows.templates import TEMPLATE_GROUPS, load_template, templates_matching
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
_START_WIDTH = 180  # Five fill a row.
_RECENT_SHOWN = 4


class Welcome(Scroller):
    def __init__(
        self, files: Files, import_model: Callable[[], None], go_back: Callable[[], None]
    ) -> None:
        super().__init__()
        self._files = files
        self.cards: dict[str, TemplateCard] = {}
        self.search = QLineEdit(placeholderText="Find a template", clearButtonEnabled=True)
        self.search.textChanged.connect(self._show_matches)
        self.search.setFixedWidth(_START_WIDTH)
        self._groups, links = self._grouped_cards()
        self._matches, self._none_found = _grid(), label("No template has those words.", "muted")
        self._none_found.hide()
        self._matched_lessons = _grid()
        found = self._none_found, self._matched_lessons, self._matches
        gallery = column(self._groups, *found, spacing=0)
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
        broken = [label(each, "warning", wrap=True) for each in failures()]
        finding = row(self.search, flowing(links))
        finding.setStretch(1, 1)
        parts = top, *broken, flowing(starts), self.recent, finding, gallery, STRETCH
        page = holding(column(*parts, spacing=12))
        page.setFixedWidth(_COLUMNS * (_CARD.width() + 16) - 16)
        self.fill(column(row(STRETCH, page, STRETCH), margin=16))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
        # Or the page would shift as a search shortens it.
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)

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

    def _grouped_cards(self) -> tuple[QWidget, list[QPushButton]]:
        """And a link to each group."""
        grids = [(title, _grid(map(self._card, names))) for title, names in TEMPLATE_GROUPS.items()]
        grids.insert(1, ("The course", self._course()))
        groups, links = column(label("With your own data", "heading"), self._jobs(), spacing=12), []
        for title, grid in grids:
            groups.addLayout(column(heading := label(title, "heading"), grid))
            links.append(button(title, partial(self._scroll_to, heading), "link"))
        return holding(groups), links

    def _jobs(self) -> QGridLayout:
        file, folder = self._files.start_from_table, self._files.start_from_folder
        return _grid(
            _wide_button(text, action)
            for text, action in (
                ("Predict or forecast a column\nA spreadsheet, with a row for each sample", file),
                ("Sort photos or sounds\nA folder that has a folder for each class", folder),
                ("Outline or count objects\nA folder of images, with masks or boxes", folder),
            )
        )

    def _card(self, name: str) -> "TemplateCard":
        card = TemplateCard(name)
        card.clicked.connect(partial(self._files.open_template, name))
        self.cards.setdefault(name, card)
        return card

    def _show_matches(self, text: str) -> None:
        for card in self.findChildren(QAbstractButton, "match"):
            card.setParent(None)
            card.deleteLater()
        names = templates_matching(text) if text.strip() else []
        lessons = _lessons_matching(text) if text.strip() else []
        for grid, found in (
            (self._matched_lessons, [self._lesson(each, "Lesson ") for each in lessons]),
            (self._matches, [self._card(name) for name in names]),
        ):
            for index, card in enumerate(found):
                card.setObjectName("match")
                grid.addWidget(card, *divmod(index, _COLUMNS))
                card.show()
        self._matched_lessons.setContentsMargins(0, 0, 0, 16 if lessons else 0)
        self._groups.setVisible(not text.strip())
        self._none_found.setVisible(bool(text.strip()) and not (names or lessons))

    def _course(self) -> QGridLayout:
        grid, rows = QGridLayout(), math.ceil(len(course()) / _COLUMNS)
        grid.setHorizontalSpacing(16)
        for index, lesson in enumerate(course()):
            grid.addWidget(self._lesson(lesson), index % rows, index // rows)
        return grid

    def _lesson(self, lesson: Lesson, prefix: str = "") -> QPushButton:
        text = f"{prefix}{course().index(lesson) + 1}.  {lesson.title}"
        return _wide_button(text, partial(self._files.open_lesson, lesson))

    def _shortened(self, name: str) -> str:
        return self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, 170)

    def _scroll_to(self, heading: QLabel) -> None:
        self.search.clear()
        QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        bar = self.verticalScrollBar()
        bar.setValue(bar.value() + heading.mapTo(self, QPoint()).y() - 16)


def _lessons_matching(text: str) -> list[Lesson]:
    """Each word of the text must start a word of its title."""
    wanted = text.casefold().split()
    return [
        lesson
        for lesson in course()
        if all(f" {word}" in f" lesson {lesson.title.casefold()}" for word in wanted)
    ]


def _grid(cards: Iterable[QWidget] = ()) -> QGridLayout:
    grid = QGridLayout()
    grid.setSpacing(16)
    grid.setAlignment(Qt.AlignmentFlag.AlignLeft)
    for index, card in enumerate(cards):
        grid.addWidget(card, *divmod(index, _COLUMNS))
    return grid


def _wide_button(text: str, action: Callable[[], None]) -> QPushButton:
    made = button(text, action)
    made.setFixedWidth(_CARD.width())
    made.setStyleSheet("text-align: left; padding: 8px 16px")
    return made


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
