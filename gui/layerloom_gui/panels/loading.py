"""How far the data is read, with a way to stop."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QWidget

from layerloom_gui.state.data import DataState
from layerloom_gui.widgets import button, label, row

_POLL_MILLISECONDS = 100
_STEPS = 1000


class LoadProgress(QWidget):
    def __init__(self, data: DataState) -> None:
        super().__init__()
        self._data = data
        self._text, self._bar = label(style="muted"), QProgressBar(textVisible=False)
        self._bar.setFixedWidth(140)
        self._bar.setAccessibleName("How much of the data is read")
        cancel = button("Cancel", data.give_up)
        cancel.setStyleSheet("padding: 0 8px;")
        self.setLayout(row(self._text, self._bar, cancel))
        self._timer = QTimer(self, interval=_POLL_MILLISECONDS)
        self._timer.timeout.connect(self._show_load)
        data.changed.connect(self._follow)
        self.hide()

    def _follow(self) -> None:
        # It appears at the first tick, so a quick load does not flash.
        if self._data.load:
            self._timer.start()
        else:
            self._timer.stop()
            self.hide()

    def _show_load(self) -> None:
        if load := self._data.load:
            self._text.setText(f"{load.doing}…")
            self._bar.setRange(0, 0 if load.share is None else _STEPS)
            self._bar.setValue(round((load.share or 0) * _STEPS))
            self.show()
