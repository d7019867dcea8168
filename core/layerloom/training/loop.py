"""The training loop. Clocks decide only when it reports, never what it computes."""

import math
import time
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from layerloom.runs.folder import Run
from layerloom.runs.history import Record, append_history
from layerloom.runtime.errors import UserError
from layerloom.runtime.models import save_weights
from layerloom.runtime.optimisers import Optimiser
from layerloom.runtime.sampling import batch_sizes, epoch_order
from layerloom.runtime.schedules import Schedule
from layerloom.training.monitor import Monitor, Progress
from layerloom.training.probes import Prober
from layerloom.training.scoring import Scorer
from layerloom.training.session import Session
from layerloom.training.steps import make_step

_REPORT_SECONDS = 0.05
_SAVE_SECONDS = 5.0
_POINTS_PER_EPOCH = 25
_TRAINING_ROWS_SCORED = 1000


@dataclass(frozen=True)
class Best:
    epoch: float
    weights: dict[str, Tensor]


class Trainer:
    def __init__(self, session: Session, run: Run, monitor: Monitor) -> None:
        self._session, self._run, self._monitor = session, run, monitor
        self._recipe = session.network.project.recipe
        self._splits = session.dataset.splits
        count = len(self._splits.train)
        self._sizes = batch_sizes(count, self._recipe.batch_for(count))
        self._total_steps = self._recipe.epochs * len(self._sizes)
        self._schedule = Schedule(dict(self._recipe), self._total_steps)
        self._scored_rows = epoch_order(self._splits.train, 0, 0)
        if len(self._splits.validation):
            self._scored_rows = self._scored_rows[:_TRAINING_ROWS_SCORED]
        self._scorer = Scorer(session)
        self._losses: list[Tensor] = []
        self._unreported = np.empty(0)
        self._records: list[Record] = []
        self._saved: Best | None = None
        self._started = self._next_report = self._next_save = 0.0
        self.prober = Prober(session, monitor)
        self.best: Best | None = None
        self.steps = self.samples = 0
        self.seconds = 0.0

    @property
    def epochs(self) -> float:
        return self.steps / len(self._sizes)

    @property
    def finished(self) -> bool:
        return self.steps == self._total_steps or self._schedule.out_of_patience

    def fit(self) -> None:
        """Train, leaving the best weights in the module and in the run, however it ends."""
        self._started = time.perf_counter()
        try:
            self._loop()
        finally:
            if self.best:
                self._session.module.load_state_dict(self.best.weights)
                self._save()

    def _loop(self) -> None:
        session, recipe = self._session, self._recipe
        optimiser = Optimiser(session.module.parameters(), dict(recipe))
        step = make_step(session.network, optimiser, session.plan)
        for epoch in range(recipe.epochs):
            session.module.train()
            rows = epoch_order(self._splits.train, recipe.seed, epoch)
            for batch in session.batches.each(rows, self._sizes):
                optimiser.rate.fill_(self._schedule.rate(self.steps))
                self._losses.append(step(batch))
                self.steps += 1
                self.samples += batch[-1].shape[0]
                if time.perf_counter() >= self._next_report:
                    self._attend()
                    if self._monitor.stopping:
                        break
            self._validate()
            if self._monitor.stopping or self._schedule.out_of_patience:
                break
        self._report()

    def _validate(self) -> None:
        self._collect_losses(everything=True)
        parts = {"train": self._scored_rows, "validation": self._splits.validation}
        for part, rows in parts.items():
            if len(rows):
                scores = self._scorer.evaluate(rows, detailed=False).scores()
                self._records.append(Record(part, self.steps, self.epochs, scores))
        if self._schedule.improves(self._records[-1].scores["loss"]):
            state = self._session.module.state_dict()
            self.best = Best(self.epochs, {name: t.clone() for name, t in state.items()})

    def _attend(self) -> None:
        """Everything that waits for the device or for the user, a few times a second."""
        self._report()
        if time.perf_counter() >= self._next_save:
            self._save()
        self.prober.serve(weights_changed=True)
        if self._monitor.paused:
            paused_at = time.perf_counter()
            self.prober.serve_afresh()
            while self._monitor.paused:
                self._monitor.wait(_REPORT_SECONDS)
                self.prober.serve(weights_changed=False)
            self._started += time.perf_counter() - paused_at
        self._session.module.train()
        self._next_report = time.perf_counter() + _REPORT_SECONDS

    def _collect_losses(self, *, everything: bool) -> None:
        if self._losses:
            fetched = torch.stack(self._losses).cpu().numpy()
            self._unreported = np.concatenate([self._unreported, fetched])
            self._losses.clear()
        if not np.isfinite(self._unreported).all():
            raise UserError(
                f"The loss stopped being a finite number in epoch {math.ceil(self.epochs)}. The "
                f"learning rate of {self._recipe.learning_rate:g} is probably too high: try "
                f"{self._recipe.learning_rate / 10:g}."
            )
        group = math.ceil(len(self._sizes) / _POINTS_PER_EPOCH)
        while len(self._unreported) >= (1 if everything else group):
            losses, self._unreported = self._unreported[:group], self._unreported[group:]
            step = self.steps - len(self._unreported)
            scores = {"loss": float(losses.sum()) / len(losses)}
            self._records.append(Record("steps", step, step / len(self._sizes), scores))

    def _report(self) -> None:
        self._collect_losses(everything=False)
        records, self._records = self._records, []
        if records:
            append_history(self._run.history_path, records)
            self._monitor.records.extend(records)
        self.seconds = time.perf_counter() - self._started
        left = self.seconds * (self._total_steps / self.steps - 1) if self.steps > 3 else None
        self._monitor.progress = Progress(
            step=self.steps,
            steps=self._total_steps,
            epoch=math.ceil(self.epochs),
            epochs=self._recipe.epochs,
            samples_per_second=self.samples / self.seconds,
            seconds_left=left,
        )

    def _save(self) -> None:
        if self.best and self.best is not self._saved:
            save_weights(self.best.weights, self._run.weights_path)
            self._saved, self._next_save = self.best, time.perf_counter() + _SAVE_SECONDS
