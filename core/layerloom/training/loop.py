"""The training loop. Clocks decide only when it reports, never what it computes."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from itertools import islice

from torch import Tensor

from layerloom.inspection.checkups import Checkups
from layerloom.inspection.nan_origin import Rewinder, not_a_number
from layerloom.inspection.probed_network import ProbedNetwork, random_state, set_random_state
from layerloom.inspection.prober import Prober
from layerloom.runs.folder import Run
from layerloom.runs.history import Scores
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.fit.like_lengths import LikeLengths
from layerloom.runtime.fit.schedules import Schedule
from layerloom.runtime.fit.splits import batch_sizes, epoch_order
from layerloom.runtime.model.calling import Batch
from layerloom.training.checkpoints import Checkpoint, Checkpoints, in_order, numbered
from layerloom.training.monitor import Monitor, Progress
from layerloom.training.pace import Pace
from layerloom.training.ranks import ALONE, Ranks
from layerloom.training.recording import NotFinite, Recorder
from layerloom.training.steering import Brake
from layerloom.training.steps import optimiser_for
from layerloom.training.validating import Best, Validator

_REPORT_SECONDS = 0.1


class Trainer:
    def __init__(
        self,
        probed: ProbedNetwork,
        run: Run,
        monitor: Monitor,
        first_epoch: int = 0,
        ranks: Ranks = ALONE,
    ) -> None:
        """To continue a run, give its length."""
        self._probed, self._run, self._monitor = probed, run, monitor
        self._session = session = probed.session
        self._ranks, self._checkpoints = ranks, Checkpoints(run)
        self._recipe, self._splits = probed.recipe, session.dataset.splits
        count = len(session.batching.visits(self._splits.train, 0))
        self._sizes = batch_sizes(count, self._recipe.batch_for(count))
        self._lengths = None
        if self._recipe.by_length:
            data = session.network.signature, session.dataset.encoding, session.dataset.fields
            self._lengths = LikeLengths(*data, self._splits.train)
        self._first_epoch, self._first_step = first_epoch, first_epoch * len(self._sizes)
        self._total_steps = self._recipe.epochs * len(self._sizes) - self._first_step
        self._schedule = Schedule(dict(self._recipe), self._total_steps)
        self._brake = Brake(monitor)
        work = session.network.analysis.multiply_adds * self._sizes[0]
        self.recorder = Recorder(run, monitor, len(self._sizes), work)
        self.recorder.steps = self._resumed_step = self._first_step
        self._validator = Validator(session, run, self.recorder, self._schedule, ranks)
        guessed = self._validator.guessing_loss()
        self._checkups = Checkups(probed, self.recorder, self._total_steps, guessed)
        self._optimiser = optimiser_for(session.network)
        probed.optimiser_state = self._optimiser.state
        self._rewinder = Rewinder(probed, self._optimiser)
        self._next_report, self._validated, self._is_cut_short = 0.0, -1, False
        self.prober, self.pace = Prober(probed, monitor), Pace(self._brake)
        self.after_checkpoint: Callable[[], None] = lambda: None

    @property
    def best(self) -> Best | None:
        return self._validator.best

    @property
    def epochs(self) -> float:
        return self.recorder.epochs

    @property
    def finished(self) -> bool:
        is_hopeless = self._schedule.out_of_patience and not self._is_cut_short
        return self._steps == self._total_steps or is_hopeless

    @property
    def _averaged(self) -> list[Tensor]:
        return self._validator.average.state if self._validator.average else []

    @property
    def _steps(self) -> int:
        return self.recorder.steps - self._first_step

    def checkpoint(self) -> Checkpoint:
        """Between two steps. The place in the data follows from the number of steps."""
        self.recorder.collect()
        self.recorder.publish()
        learner, best = self._learner(), self.best
        state = {
            "history": self._run.history_path.stat().st_size,
            "recorder": self.recorder.memory,
            "schedule": self._schedule.memory,
            "checkups": self._checkups.memory,
            "best": best and [best.epoch, best.scores],
            "effort": [self._validated, self.pace.samples, self.pace.seconds],
        }
        groups = {**learner.groups, "best": best.weights if best else {}}
        return Checkpoint(groups, learner.state | state)

    def restore(self, checkpoint: Checkpoint) -> None:
        self._restore_learner(checkpoint)
        state = checkpoint.state
        self.recorder.recall(state["recorder"])
        self._schedule.recall(state["schedule"])
        self._checkups.recall(state["checkups"])
        if best := state["best"]:
            self._validator.best = Best(best[0], best[1], dict(checkpoint.groups["best"]))
        self._validated, self.pace.samples, self.pace.seconds = state["effort"]
        self._resumed_step = self.recorder.steps

    def take_over(self, best: Best, last: Checkpoint | None) -> None:
        """Go on from an earlier run, whose best weights are in the module."""
        self._validator.inherit(best)
        if last:
            self._restore_learner(last)
        self._write_checkpoint()  # so that it can resume without that run

    def fit(self) -> None:
        """Train, leaving the best weights in the module and in the run, however it ends."""
        self._step = self._ranks.step(self._session, self._optimiser)
        self.pace.start()
        try:
            self._loop()
            if self.best and self._ranks.rank == 0:
                is_averaged = self._validator.average is not None
                last = self._learner(with_weights=self.best.epoch != self.epochs or is_averaged)
                last.write(self._run.last_path)
        except NotFinite as error:
            raise self._explained(error.step) from None
        finally:
            self._probed.upcoming, self._probed.rate = None, self._schedule.peak
            self._probed.version += 1
            if self.best:
                self._session.module.load_state_dict(self.best.weights)
                self._validator.save(now=True)

    def _learner(self, *, with_weights: bool = True) -> Checkpoint:
        """What the next step depends on."""
        groups = {
            "weights": self._session.module.state_dict() if with_weights else {},
            "optimiser": numbered(self._optimiser.state),
            "average": numbered(self._averaged),
            "random": numbered(random_state(self._session.device)),
        }
        return Checkpoint(groups, {"device": self._session.device.type})

    def _restore_learner(self, checkpoint: Checkpoint) -> None:
        """In place, since a captured step holds these very tensors."""
        groups, device = checkpoint.groups, self._session.device
        if "weights" in groups:
            self._session.module.load_state_dict(groups["weights"])
        for each, kept in zip(self._optimiser.state, in_order(groups["optimiser"]), strict=True):
            each.copy_(kept)
        for each, kept in zip(self._averaged, in_order(groups.get("average", {})), strict=False):
            each.copy_(kept)
        if checkpoint.state["device"] == device.type:
            set_random_state(device, in_order(groups["random"]))

    def _loop(self) -> None:
        recorder, checkups, monitor = self.recorder, self._checkups, self._monitor
        ranks, is_stopped = self._ranks, False
        for epoch in range(int(self.epochs), self._recipe.epochs):
            if is_stopped or self.finished:
                break
            if ranks.any(self._rewinder.is_due):
                self._rewinder.mark(epoch, recorder.steps)
            self._session.module.train()
            for batch in self._batches(epoch):
                if ranks.any(time.perf_counter() >= self._next_report):
                    self._attend(batch)
                    if is_stopped := ranks.any(monitor.stopping):
                        break
                    if self._checkpoints.is_due(at_epoch_end=False):
                        self._write_checkpoint()
                self._optimiser.rate.fill_(rate := self._schedule.rate(self._steps))
                self._rewinder.rates.append(rate)
                with checkups.around_step() if recorder.steps == checkups.due else nullcontext():
                    recorder.add_step(self._step(batch), rate)
                if average := self._validator.average:
                    average.update(recorder.steps)
                self.pace.samples += self._sizes[(recorder.steps - 1) % len(self._sizes)]
            if is_stopped:
                self._is_cut_short = True
                self._write_checkpoint()  # first: a resumed run must not know of these scores
                self._validate()
            elif is_stopped := self._end_epoch():
                self._validate()  # A long run does not score every epoch.
        self._note_progress()
        checkups.examine()
        self._report()

    def _end_epoch(self) -> bool:
        """Whether to stop here."""
        self.recorder.collect()
        is_due = self.finished or self._validator.is_due(int(self.epochs))
        scores, judge = self._validate() if is_due else {}, self._monitor.is_hopeless
        self.pace.end_epoch()
        is_hopeless = bool(is_due and judge and judge(self.epochs, scores))
        stops = self._ranks.any(self._monitor.stopping or is_hopeless)
        if (stops or self._checkpoints.is_due(at_epoch_end=True)) and not self.finished:
            self._write_checkpoint()
        return stops

    def _batches(self, epoch: int) -> Iterator[Batch]:
        seeds = self._recipe.seed, epoch
        rows = epoch_order(self._session.batching.visits(self._splits.train, *seeds), *seeds)
        rows = self._lengths.order(rows, self._sizes, *seeds) if self._lengths else rows
        batches = self._ranks.batches(self._session, rows, self._sizes, seeds)
        batches = self._lengths.trimmed(batches, rows, self._sizes) if self._lengths else batches
        return islice(batches, max(0, self._resumed_step - epoch * len(self._sizes)), None)

    def _write_checkpoint(self) -> None:
        if self._ranks.rank == 0:
            self._checkpoints.write(self.recorder.steps, self.checkpoint())
            self.after_checkpoint()

    def _validate(self) -> Scores:
        if self._validated == self._steps:
            return {}
        self._validated = self._steps
        scores, losses, is_best = self._validator.validate()
        self._checkups.note_epoch(scores, losses, is_best=is_best)
        self._note_progress()
        return scores

    def _note_progress(self) -> None:
        signs = self._checkups.signs
        signs.steps, signs.progress = self._steps, self._steps / self._total_steps
        signs.learning_rate = self._schedule.peak

    def _attend(self, upcoming: Batch) -> None:
        """Everything that waits for the device or for the user, a few times a second."""
        self._probed.upcoming = upcoming
        self._probed.version += 1
        self._take_rate()
        self._report()
        self._validator.save(now=False)
        self.prober.serve(hurried=True)
        self._brake.wait(self._while_held)
        self._take_rate()
        self._session.module.train()
        self._next_report = 0 if self._brake.is_on else time.perf_counter() + _REPORT_SECONDS

    def _while_held(self) -> None:
        if self._take_rate():
            self._probed.version += 1
            self._report()
        self.prober.serve(hurried=not self._monitor.paused)

    def _take_rate(self) -> bool:
        """Whether the user has changed it."""
        wish = self._monitor.learning_rate or self._schedule.peak
        if changed := wish != self._schedule.peak:
            self._schedule.peak = wish
            self.recorder.add_rate_change(wish)
        self._probed.rate = self._schedule.rate(self._steps)
        return changed

    def _report(self) -> None:
        self.recorder.collect(everything=self._brake.is_on)
        self.recorder.publish()
        self.pace.note()
        steps, to_come = self._steps, self._total_steps - self._steps
        left = self.pace.seconds_for(to_come, sum(self._sizes) / len(self._sizes))
        if left is not None and (limit := self._monitor.pace):
            left = max(left, to_come / limit)
        if self._session.keeps_front and not self.pace.first_epoch_seconds:
            left = None
        self._monitor.findings = self._checkups.findings()
        self._monitor.progress = Progress(
            step=steps,
            steps=self._total_steps,
            epoch=max(math.ceil(self.epochs), self._first_epoch + 1),
            epochs=self._recipe.epochs,
            samples_per_second=self.pace.samples_per_second,
            seconds_left=left,
        )

    def _explained(self, bad_step: int) -> UserError:
        culprit = self._rewinder.investigate(bad_step, self._step, self._batches)
        self.recorder.steps = bad_step
        self.recorder.publish()
        if self.best is None:
            self._validator.keep({})
        epoch, rate = int(self.epochs) + 1, self._schedule.peak
        finding = not_a_number(culprit, bad_step, epoch, rate, self._recipe.optimiser)
        exploding = [f for f in self._checkups.findings() if f.kind == "exploding gradients"]
        self._monitor.findings = [finding, *exploding]
        return UserError(str(finding))
