"""Sharp pictures for the gallery, read from their files on another thread as they come in sight."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from layerloom.figures.kinds import Picture
from layerloom.figures.pixels import paint
from layerloom.workflows.labelling.labels import Labelling
from layerloom_gui.state.jobs import Jobs
from layerloom_gui.views.tables import to_image

_SIDE = 240  # pixels: enough for a fine screen
_MOST_KEPT, _MOST_WAITING = 800, 400  # both more than the largest screen shows


class Thumbnails(QObject):
    arrived = Signal()

    def __init__(self, parent: QObject, work: Labelling) -> None:
        super().__init__(parent)
        self._work, self._jobs = work, Jobs(self)
        self._thread = ThreadPoolExecutor(1, "layerloom-thumbnails")
        self._kept: dict[int, QImage] = {}
        self._waiting: dict[int, Future[Picture]] = {}
        self._is_closed = False

    def image(self, row: int) -> QImage:
        """Until the file has been read, the image as the network gets it."""
        if row in self._kept:
            return self._kept[row]
        if len(self._waiting) >= _MOST_WAITING:  # Most of them have been scrolled past.
            self._jobs.forget()
            self._waiting.clear()
        if row not in self._waiting and not self._is_closed:
            job = self._waiting[row] = self._thread.submit(self._work.from_file, row, _SIDE)
            self._jobs.follow(job, partial(self._keep, row), lambda message: None)
        return to_image(paint(self._work.as_read(row)))

    def close(self) -> None:
        self._is_closed = True
        self._jobs.forget()
        self._thread.shutdown()

    def _keep(self, row: int, picture: Picture) -> None:
        del self._waiting[row]
        if len(self._kept) >= _MOST_KEPT:
            del self._kept[next(iter(self._kept))]
        self._kept[row] = to_image(paint(picture))
        self.arrived.emit()
