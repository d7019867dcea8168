"""Turns the steps' losses into records, and writes the history."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from layerloom.runs.folder import Run
from layerloom.runs.history import Record, Scores, append_history
from layerloom.training.monitor import Monitor

# A point is the mean of several steps, but of few enough that a slow run's curve keeps moving.
_POINTS_PER_EPOCH, _MOST_STEPS, _MOST_WORK = 25, 200, 500_000_000


class NotFinite(Exception):
    def __init__(self, step: int) -> None:
        self.step = step  # how many steps came before it


class Recorder:
    def __init__(self, run: Run, monitor: Monitor, steps_per_epoch: int, step_work: int) -> None:
        self._run, self._monitor, self._steps_per_epoch = run, monitor, steps_per_epoch
        even = math.ceil(steps_per_epoch / _POINTS_PER_EPOCH)
        self._group = max(1, min(even, _MOST_STEPS, _MOST_WORK // max(1, step_work)))
        self._losses: list[Tensor] = []
        self._rates: list[float] = []
        self._unreported = np.empty(0)
        self._records: list[Record] = []
        self._recent_total, self._recent_count = 0.0, 0
        self.first_loss = math.nan
        self.rate_changes: list[tuple[float, float]] = []
        self.steps = 0

    @property
    def epochs(self) -> float:
        return self.steps / self._steps_per_epoch

    @property
    def memory(self) -> list[Any]:
        """For a checkpoint, once everything has been collected and published."""
        pending = [self._unreported.tolist(), self._rates, self._recent_total, self._recent_count]
        return [self.steps, self.first_loss, self.rate_changes, *pending]

    def recall(self, memory: list[Any]) -> None:
        self.steps, self.first_loss, changes, losses, self._rates, *recent = memory
        self._recent_total, self._recent_count = recent
        self.rate_changes, self._unreported = [(e, rate) for e, rate in changes], np.array(losses)

    def add_step(self, loss: Tensor, rate: float) -> None:
        self._losses.append(loss)
        self._rates.append(rate)
        self.steps += 1

    def add(self, part: str, scores: Scores) -> None:
        self._records.append(Record(part, self.steps, self.epochs, scores))

    def add_rate_change(self, rate: float) -> None:
        self.add("rate", {"learning_rate": rate})
        self.rate_changes.append((self.epochs, rate))

    def take_recent_loss(self, otherwise: float) -> float:
        """The mean over the steps since it was last taken, if there were any."""
        self.collect()
        total, count = self._recent_total, self._recent_count
        self._recent_total, self._recent_count = 0.0, 0
        return total / count if count else otherwise

    def collect(self, *, everything: bool = False) -> None:
        """This waits for the device."""
        if self._losses:
            fetched = torch.stack(self._losses).cpu().numpy().astype(float)
            self._losses.clear()
            if not (finite := np.isfinite(fetched)).all():
                raise NotFinite(self.steps - len(fetched) + int(finite.argmin()))
            self._unreported = np.concatenate([self._unreported, fetched])
            self._recent_total += float(fetched.sum())
            self._recent_count += len(fetched)
            self.first_loss = float(fetched[0]) if math.isnan(self.first_loss) else self.first_loss
        while len(self._unreported) >= (1 if everything else self._group):
            losses = self._unreported[: self._group]
            self._unreported = self._unreported[self._group :]
            scores = {
                "loss": float(losses.sum()) / len(losses),
                "rate": self._rates[len(losses) - 1],
            }
            del self._rates[: len(losses)]
            step = self.steps - len(self._unreported)
            self._records.append(Record("steps", step, step / self._steps_per_epoch, scores))

    def publish(self) -> None:
        records, self._records = self._records, []
        if records:
            append_history(self._run.history_path, records)
            self._monitor.records.extend(records)
