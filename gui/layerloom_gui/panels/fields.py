"""One editing widget for each kind of setting."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QSpinBox, QWidget

from layerloom.project.schema import format_shape
from layerloom.project.settings import Setting
from layerloom_gui.choosing import choose_file, typed_path
from layerloom_gui.widgets import LineEdit, is_window_key, row, tool

MIXED = object()  # stands for the differing values of several nodes
_LEAST_COMBO_WIDTH = 120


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

    def minimumSizeHint(self) -> QSize:
        """Qt would make room for the whole of a placeholder, and so widen the panel."""
        return super().minimumSizeHint().boundedTo(QSize(_LEAST_COMBO_WIDTH, 1000))

    def offer(self, options: Sequence[tuple[str, object]], current: object) -> None:
        if [(self.itemText(n), self.itemData(n)) for n in range(self.count())] != list(options):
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

    def append(self, widget: QWidget) -> None:
        self._row.setSpacing(4)
        self._row.addWidget(widget)

    def set_editable(self, editable: bool) -> None:
        for each in (self.control, *self.findChildren(QCheckBox)):
            each.setEnabled(editable)

    def _send(self, value: object) -> None:
        self.edited.emit(value)


class _Flag(Field):
    def __init__(self, setting: Setting) -> None:
        self._box = QCheckBox()
        super().__init__(setting, self._box)
        self._box.clicked.connect(self._send)

    def show_value(self, value: Any) -> None:
        self._box.setChecked(value is True)
        if value is MIXED:
            self._box.setCheckState(Qt.CheckState.PartiallyChecked)
        self._box.setTristate(value is MIXED)


class _Choice(Field):
    def __init__(self, setting: Setting, options: Sequence[tuple[str, object]]) -> None:
        self._combo, self._options = Combo(), options
        super().__init__(setting, self._combo)
        self._combo.activated.connect(lambda: self.edited.emit(self._combo.currentData()))

    def show_value(self, value: Any) -> None:
        self._combo.setPlaceholderText("mixed" if value is MIXED else "")
        self._combo.offer(self._options, None if value is MIXED else value)


class _Integer(Field):
    """A spin box, and a tick box if a word such as "auto" may stand in for the number."""

    def __init__(self, setting: Setting) -> None:
        self._spin = _Spin()
        self._spin.setRange(int(setting.low), int(setting.high))
        self._spin.setMinimumWidth(56)  # or room for a million would widen the panel
        self._spin.setKeyboardTracking(False)
        self._spin.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        if isinstance(setting.default, int):
            self._spin.setValue(setting.default)
        super().__init__(setting, self._spin)
        self._spin.valueChanged.connect(self._send)
        self.word = QCheckBox(setting.words[0]) if setting.words else None
        if self.word:
            self.word.setAccessibleName(f"{setting.label}: {setting.words[0]}")
            self._row.addWidget(self.word)
            self.word.clicked.connect(
                lambda on: self.edited.emit(
                    setting.words[0] if on else max(self._spin.value(), int(setting.low))
                )
            )

    def show_value(self, value: Any) -> None:
        is_word = value in self.setting.words
        self._spin.blockSignals(True)
        # A spin box can show a word only at its minimum, so that is put one below the range.
        self._spin.setMinimum(int(self.setting.low) - (value is MIXED))
        self._spin.setSpecialValueText("mixed" if value is MIXED else "")
        if value is MIXED:
            self._spin.setValue(self._spin.minimum())
        elif isinstance(value, int) and self.setting.low <= value <= self.setting.high:
            self._spin.setValue(value)
        self._spin.blockSignals(False)
        self._spin.setVisible(not is_word)
        if self.word:
            self.word.setChecked(is_word)


class _Text(Field):
    def __init__(self, setting: Setting) -> None:
        self._line = LineEdit()
        super().__init__(setting, self._line)
        self._line.editingFinished.connect(self._commit)

    def show_value(self, value: Any) -> None:
        text = f"{value:.10g}" if isinstance(value, float) else str(value)
        text = format_shape(value) if isinstance(value, list | tuple) else text
        self._line.setText("" if value is MIXED else text)
        self._line.setPlaceholderText("mixed" if value is MIXED else "")

    def _commit(self) -> None:
        if (text := self._line.take_typed()) is not None:
            self._send(text)


class _Typed(_Text):
    """A number such as 1e-4, or a shape such as 16×7×7."""

    def _send(self, value: object) -> None:
        self.edited.emit(self.setting.read(str(value)))


class _PythonFile(_Text):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._row.addWidget(tool("folder-open-outline", "Choose the file", self._browse))

    def _browse(self) -> None:
        if path := choose_file(self, "Choose a Python file", "Python (*.py)"):
            self._send(path)

    def _send(self, value: object) -> None:
        self.edited.emit(str(typed_path(str(value))) if value else "")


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
