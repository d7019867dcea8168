"""The meeting point of the trainer and whoever watches it. It needs no torch and no Qt."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from layerloom.figures.kinds import Figure
from layerloom.figures.schematic import Explanation, Weight
from layerloom.runs.findings import Finding
from layerloom.runs.history import Record, Scores
from layerloom.runtime.model.source import Array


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
    node: str | None = None  # a path
    sample: int = 0  # counted through the whole of the data
    point: tuple[float, float] | None = None  # in the plane of the latent space
    paths: frozenset[str] = frozenset()  # of the nodes that can be seen on the canvas
    loop_step: int | None = None  # at which the nodes within Loops are seen; by default the last
    page: int = 0  # of a layer's filters
    shift: int = 0  # of the sample's image, in pixels to the right
    weights: Mapping[Weight, float] = field(default_factory=dict)  # tried in place of the real ones
    others: Mapping[str, Path] = field(default_factory=dict)  # by name, other runs' weight paths
    variant: str = ""  # the name of this run among those


@dataclass(frozen=True, eq=False)
class Overview:
    """By path: a small RGBA picture of what each node gives, and its gradient from 0 to 1."""

    thumbnails: dict[str, Array]
    gradients: dict[str, float]
    captions: dict[str, list[str]]  # for an Output, a line for each bar of its picture


@dataclass(frozen=True)
class Unavailable:
    reason: str


Reading = Figure | Explanation | Overview | Unavailable


class Monitor:
    """Each attribute has one writer and is replaced whole, so no lock is needed."""

    def __init__(self) -> None:
        # The watcher writes these.
        self.watch = Watch()
        self.frames: int | None = None  # if it counts them, each needs only one reading
        self.paused = self.stopping = False
        self.steps_allowed = 0  # each rise lets one batch through a pause
        self.pace: float | None = None  # the most steps a second
        self.learning_rate: float | None = None  # in place of the recipe's
        # Given an epoch and its scores, on the trainer's thread: whether to end the run there.
        self.is_hopeless: Callable[[float, Scores], bool] | None = None
        # The trainer writes these.
        self.notes: deque[str] = deque()  # for the user, about how the run was resumed
        self.resumed_history: int | None = None  # the bytes of it that came before `records`
        self.fold: tuple[int, int] | None = None  # its number, and how many come before the run
        self.progress: Progress | None = None
        self.readings: dict[str, Reading] = {}
        self.findings: list[Finding] = []
        self.records: deque[Record] = deque()

    def pause(self) -> None:
        self.paused = not self.stopping

    def resume(self) -> None:
        self.paused = False

    def step(self) -> None:
        """Train on one more batch, and pause."""
        self.pause()
        self.steps_allowed += 1

    def stop(self) -> None:
        self.stopping, self.paused = True, False

    def take_records(self) -> list[Record]:
        """None of a fold's, which is no part of the run."""
        if self.fold:
            return []
        return [self.records.popleft() for _ in range(len(self.records))]
