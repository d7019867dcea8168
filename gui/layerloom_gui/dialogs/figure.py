"""The size, resolution and words of a figure that is to be saved, beside a preview."""

from dataclasses import asdict, replace

from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QDialog, QLabel, QLineEdit, QSpinBox, QWidget

from layerloom.figures.kinds import Chart, Tiles
from layerloom.figures.layout import LIMITS, Layout
from layerloom.runtime.base.errors import UserError
from layerloom_gui.panels.form import add_row, form_layout
from layerloom_gui.widgets import STRETCH, Complaint, button, column, label, row

_PREVIEW, _PREVIEW_DPI, _PAUSE_MILLISECONDS = QSize(560, 400), 130, 300
_NUMBERS = {
    "width": ("Width", " mm", "A journal's column is about 85 mm wide, and its page 180."),
    "height": ("Height", " mm", "With the title and the legend."),
    "font_size": ("Font size", " pt", "Journals usually ask for 7 to 9 points."),
    "dpi": ("Resolution", " dpi", "Of a PNG, and of the images within a PDF or an SVG."),
}
_WORDS = {"title": "Title", "caption": "Caption", "x_label": "Label across", "y_label": "Label up"}


class FigureDialog(QDialog):
    chosen = Signal(str, object)  # a suffix and a Layout

    def __init__(self, parent: QWidget, figure: Chart | Tiles) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("Save the figure")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._figure, rows = figure, form_layout()
        self._later = QTimer(self, singleShot=True, interval=_PAUSE_MILLISECONDS)
        self._later.timeout.connect(self._show_preview)
        self.numbers: dict[str, QSpinBox] = {}
        self.words: dict[str, QLineEdit] = {}
        for name, (text, unit, help) in _NUMBERS.items():
            box = self.numbers[name] = QSpinBox(suffix=unit)
            box.setRange(*LIMITS[name])
            box.setValue(round(asdict(Layout())[name]))
            box.valueChanged.connect(lambda: self._later.start())
            add_row(rows, text, box, help)
        own = [figure.title, figure.caption]
        own += [figure.x.label, figure.y.label] if isinstance(figure, Chart) else []
        for (name, text), words in zip(_WORDS.items(), own, strict=False):
            line = self.words[name] = QLineEdit(words, cursorPosition=0)
            line.setMinimumWidth(200)
            line.textChanged.connect(lambda: self._later.start())
            add_row(rows, text, line, "Empty it to leave it out.")
        self.preview, self.complaint = QLabel(alignment=Qt.AlignmentFlag.AlignCenter), Complaint()
        self.preview.setFixedSize(_PREVIEW)
        saves = [
            button(f"{kind}…", lambda kind=kind: self._choose(kind), style)  # type: ignore[misc]
            for kind, style in (("PNG", ""), ("SVG", ""), ("PDF", "primary"))
        ]
        buttons = row(button("Close", self.reject), STRETCH, *saves)
        self.outcome = label(wrap=True)
        side = column(rows, self.complaint, STRETCH, self.outcome, buttons)
        self.setLayout(row(self.preview, side, margin=16))
        self._later.start(0)
        self._later.setInterval(_PAUSE_MILLISECONDS)

    def _layout(self) -> Layout | None:
        values = {name: box.value() for name, box in self.numbers.items()}
        words = {name: line.text() for name, line in self.words.items()}
        try:
            chosen = Layout(**values, **words)  # type: ignore[arg-type]
        except UserError as error:
            self.complaint.say(str(error))
            return None
        self.complaint.hide()
        return chosen

    def _show_preview(self) -> None:
        from layerloom.figures.drawing import drawn

        if chosen := self._layout():
            picture, sharpness = QPixmap(), self.devicePixelRatioF()
            dpi = min(_PREVIEW_DPI * sharpness * Layout.width / chosen.width, 600)
            picture.loadFromData(drawn(self._figure, "png", replace(chosen, dpi=max(dpi, 50))))
            picture = picture.scaled(
                _PREVIEW * sharpness,
                Qt.AspectRatioMode.KeepAspectRatio,
                Qt.TransformationMode.SmoothTransformation,
            )
            picture.setDevicePixelRatio(sharpness)
            self.preview.setPixmap(picture)

    def _choose(self, kind: str) -> None:
        if chosen := self._layout():
            self.chosen.emit(f".{kind.lower()}", chosen)
