"""How fast a run goes and how long it has left. Time spent held by the user does not count."""

import time
from collections import deque

from layerloom.training.steering import Brake

_RECENT_SECONDS = 10.0
_FEWEST_STEPS = 4


class Pace:
    def __init__(self, brake: Brake) -> None:
        self._brake, self._started = brake, 0.0
        self._recent: deque[tuple[float, int]] = deque()  # seconds, and the samples by then
        self.samples, self.seconds = 0, 0.0
        self.first_epoch_seconds = 0.0

    def start(self) -> None:
        self._started = time.perf_counter() - self.seconds
        self._recent.append((self.seconds, self.samples))

    def note(self) -> None:
        self.seconds = time.perf_counter() - self._started - self._brake.seconds
        self._recent.append((self.seconds, self.samples))
        while len(self._recent) > 2 and self._recent[1][0] < self.seconds - _RECENT_SECONDS:
            self._recent.popleft()

    def end_epoch(self) -> None:
        self.note()
        if not self.first_epoch_seconds:
            self.first_epoch_seconds = self.seconds
            # It recorded the step and filled caches, so it says little about the others.
            self._recent = deque([(self.seconds, self.samples)])

    @property
    def samples_per_second(self) -> float:
        """Lately."""
        seconds, samples = self._recent[0]
        if self.samples == samples:
            seconds, samples = 0, 0
        return (self.samples - samples) / (self.seconds - seconds)

    def seconds_for(self, steps: int, batch: float) -> float | None:
        is_known = self.samples >= _FEWEST_STEPS * batch
        return steps * batch / self.samples_per_second if is_known else None
