"""One editing widget for each kind of setting."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QSpinBox, QWidget

from layerloom.project.schema import format_shape, parse_shape
from layerloom.project.settings import Setting
from layerloom.runtime.errors import UserError
from layerloom_gui.choosing import choose_file, last_folder
from layerloom_gui.widgets import LineEdit, button, is_window_key, row


class _Spin(QSpinBox):
    def event(self, event: QEvent) -> bool:
        is_settled = is_window_key(event) and self.cleanText() == str(self.value())
        return False if is_settled else super().event(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # Scrolling a panel must not change what passes under the pointer.


class Combo(QComboBox):
    def __init__(self) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(6)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def offer(self, options: Sequence[tuple[str, object]], current: object) -> None:
        self.clear()
        for text, value in options:
            self.addItem(text, value)
        self.setCurrentIndex(self.findData(current))


class Field(QWidget):
    """`edited` carries the user's value unchecked: text that is no number goes out as text."""

    edited = Signal(object)

    def __init__(self, setting: Setting, control: QWidget) -> None:
        super().__init__()
        self.setting, self.control = setting, control
        control.setAccessibleName(setting.label)
        self.setFocusProxy(control)
        self._row = row(control)
        self._row.setStretch(0, 1)
        self.setLayout(self._row)

    def show_value(self, value: Any) -> None:
        raise NotImplementedError

    def _send(self, value: object) -> None:
        self.edited.emit(value)


class _Flag(Field):
    def __init__(self, setting: Setting) -> None:
        self._box = QCheckBox()
        super().__init__(setting, self._box)
        self._box.clicked.connect(self._send)

    def show_value(self, value: Any) -> None:
        self._box.setChecked(value is True)


class _Choice(Field):
    def __init__(self, setting: Setting, options: Sequence[tuple[str, object]]) -> None:
        self._combo, self._options = Combo(), options
        super().__init__(setting, self._combo)
        self._combo.activated.connect(lambda: self.edited.emit(self._combo.currentData()))

    def show_value(self, value: Any) -> None:
        self._combo.offer(self._options, value)


class _Integer(Field):
    """A spin box, and a tick box if a word such as "auto" may stand in for the number."""

    def __init__(self, setting: Setting) -> None:
        self._spin = _Spin()
        self._spin.setRange(int(setting.low), int(setting.high))
        self._spin.setKeyboardTracking(False)
        self._spin.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        if isinstance(setting.default, int):
            self._spin.setValue(setting.default)
        super().__init__(setting, self._spin)
        self._spin.valueChanged.connect(self._send)
        self.word = QCheckBox(setting.words[0]) if setting.words else None
        if self.word:
            self._row.addWidget(self.word)
            self.word.clicked.connect(
                lambda on: self.edited.emit(setting.words[0] if on else self._spin.value())
            )

    def show_value(self, value: Any) -> None:
        is_word = value in self.setting.words
        self._spin.blockSignals(True)
        if isinstance(value, int) and self.setting.low <= value <= self.setting.high:
            self._spin.setValue(value)
        self._spin.blockSignals(False)
        self._spin.setVisible(not is_word)
        if self.word:
            self.word.setChecked(is_word)


class _Typed(Field):
    """A number such as 1e-4, or a shape such as 16×7×7."""

    def __init__(self, setting: Setting) -> None:
        self._line = LineEdit()
        super().__init__(setting, self._line)
        self._line.editingFinished.connect(self._commit)

    def show_value(self, value: Any) -> None:
        text = f"{value:.10g}" if isinstance(value, float) else str(value)
        self._line.setText(format_shape(value) if isinstance(value, list | tuple) else text)

    def _commit(self) -> None:
        if not self._line.isModified():
            return
        self._line.setModified(False)
        text = self._line.text().strip().lower()
        try:
            is_shape = self.setting.kind == "shape"
            value: object = parse_shape(text) if is_shape else float(text.replace(",", "."))
        except (ValueError, UserError):
            value = text
        self.edited.emit(value)


class _Text(Field):
    def __init__(self, setting: Setting) -> None:
        self._line = LineEdit()
        super().__init__(setting, self._line)
        self._line.editingFinished.connect(self._commit)

    def show_value(self, value: Any) -> None:
        self._line.setText(str(value))

    def _commit(self) -> None:
        if self._line.isModified():
            self._line.setModified(False)
            self._send(self._line.text().strip())


class _PythonFile(_Text):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._row.addWidget(button("…", self._browse))

    def _browse(self) -> None:
        if path := choose_file(self, "Choose a Python file", "Python (*.py)"):
            self._send(path)

    def _send(self, value: object) -> None:
        self.edited.emit(str(last_folder() / Path(str(value)).expanduser()) if value else "")


def make_field(setting: Setting, options: Sequence[tuple[str, object]] = ()) -> Field:
    match setting.kind:
        case "flag":
            return _Flag(setting)
        case "integer":
            return _Integer(setting)
        case "text":
            return _Text(setting)
        case "python file":
            return _PythonFile(setting)
        case "number" | "shape":
            return _Typed(setting)
        case _:
            return _Choice(setting, options or [(word, word) for word in setting.words])
