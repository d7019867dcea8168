"""The meeting point of the trainer and whoever watches it. It needs no torch and no Qt."""

import threading
from collections import deque
from dataclasses import dataclass

from layerloom.runs.history import Record
from layerloom.runtime.source import Array


@dataclass(frozen=True)
class Progress:
    step: int
    steps: int
    epoch: int
    epochs: int
    samples_per_second: float
    seconds_left: float | None


@dataclass(frozen=True)
class Watch:
    """What is on screen. Nothing else is measured."""

    probes: frozenset[str] = frozenset()
    node: str | None = None
    sample: int = 0


@dataclass(frozen=True, eq=False)
class Gradients:
    layers: list[str]
    sizes: Array


@dataclass(frozen=True, eq=False)
class FeatureMaps:
    node_name: str
    shape: tuple[int, ...]
    maps: Array  # maps × height × width; a flat layer gives one map of samples × units
    sample_name: str


@dataclass(frozen=True, eq=False)
class Reconstructions:
    """Samples × channels × height × width, or samples × features."""

    originals: Array
    results: Array


@dataclass(frozen=True)
class Unavailable:
    reason: str


Reading = Gradients | FeatureMaps | Reconstructions | Unavailable


class Monitor:
    """Each attribute has one writer and is replaced whole, so no lock is needed."""

    def __init__(self) -> None:
        self.watch = Watch()
        self.progress: Progress | None = None
        self.readings: dict[str, Reading] = {}
        self.records: deque[Record] = deque()
        self.stopping = False
        self._going = threading.Event()
        self._going.set()

    @property
    def paused(self) -> bool:
        return not self._going.is_set()

    def pause(self) -> None:
        if not self.stopping:
            self._going.clear()

    def resume(self) -> None:
        self._going.set()

    def stop(self) -> None:
        self.stopping = True
        self._going.set()

    def wait(self, seconds: float) -> None:
        self._going.wait(seconds)

    def take_records(self) -> list[Record]:
        return [self.records.popleft() for _ in range(len(self.records))]
