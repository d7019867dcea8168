"""Holds training back while it is paused, stepped or slowed down."""

import time
from collections.abc import Callable

from layerloom.training.monitor import Monitor

_POLL_SECONDS = 0.01


class Brake:
    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._steps_taken = 0
        self._released = 0.0
        self.seconds = 0.0  # spent waiting

    @property
    def is_on(self) -> bool:
        return self._monitor.paused or self._monitor.pace is not None

    def wait(self, meanwhile: Callable[[], None]) -> None:
        """Return when the next step may be taken."""
        started, monitor = time.perf_counter(), self._monitor
        while self._holds():
            meanwhile()
            time.sleep(_POLL_SECONDS)
        self._steps_taken = self._steps_taken + 1 if monitor.paused else monitor.steps_allowed
        self._released = time.perf_counter()
        self.seconds += self._released - started

    def _holds(self) -> bool:
        monitor, pace = self._monitor, self._monitor.pace
        if monitor.paused:
            return self._steps_taken >= monitor.steps_allowed
        is_early = pace is not None and time.perf_counter() < self._released + 1 / pace
        return is_early and not monitor.stopping
