"""A sweep's Optuna study: which trial comes next, and what came of each."""

import json
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import product
from random import Random
from typing import Any

import optuna
from filelock import BaseFileLock
from optuna import samplers
from optuna.exceptions import StorageInternalError
from optuna.storages import BaseStorage, JournalStorage
from optuna.storages.journal import JournalFileBackend
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy.exc import SQLAlchemyError

from layerloom.experiments.folder import Outcome, Plan, Sweep, Trial
from layerloom.experiments.space import Span, Values
from layerloom.project.locks import LOCK, lock_at, try_lock
from layerloom.runs.folder import Report
from layerloom.runtime.base.errors import UserError

_STATUS = {
    TrialState.COMPLETE: "finished",
    TrialState.PRUNED: "pruned",
    TrialState.FAIL: "failed",
}
_RANDOM_FIRST, _UNPRUNED_FIRST = 6, 4  # trials
_STAGES, _SAFE_STAGES = 10, 3  # A trial is judged at each tenth of its epochs, but not at once.


class Claim:
    """A trial that this process holds."""

    def __init__(self, trial: optuna.Trial, values: dict[str, Any], lock: BaseFileLock) -> None:
        self.trial, self.values, self.lock = trial, values, lock
        self.number, self.is_pruned = _number(trial), False
        self._stage = max(trial.study.trials[trial.number].intermediate_values, default=0)

    def should_prune(self, progress: float, score: float) -> bool:
        if self._stage < (stage := int(progress * _STAGES)) < _STAGES:
            self._stage = stage
            self.trial.report(score, stage)
            self.is_pruned = self.trial.should_prune()
        return self.is_pruned


class Study:
    def __init__(
        self, sweep: Sweep, plan: Plan, space: Mapping[str, Values], shared: BaseStorage | None
    ) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._sweep, self._plan, self._space = sweep, plan, space
        self._turn = lock_at(sweep.folder / LOCK)  # among the workers that share this folder
        self._storage = shared or _journal(sweep)
        self._study = optuna.create_study(
            storage=self._storage,
            study_name=plan.study,
            load_if_exists=True,
            direction="minimize" if plan.minimises else "maximize",
            pruner=optuna.pruners.MedianPruner(_UNPRUNED_FIRST, _SAFE_STAGES),
        )

    def next_trial(self, last: int) -> Claim | None:
        """One that a worker of this folder left unfinished, or else a new one up to the `last`."""
        with self._turn:
            study_id = self._storage.get_study_id_from_name(self._plan.study)
            for each in self._study.get_trials(states=[TrialState.RUNNING]):
                is_ours = not self._plan.is_shared or self._sweep.run(_number(each)).folder.exists()
                if is_ours and (lock := self._lock(_number(each))):
                    find = self._storage.get_trial_id_from_study_id_trial_number
                    return self._claim(optuna.Trial(self._study, find(study_id, each.number)), lock)
            if len(self._study.trials) >= last:
                return None
            number = _number(trial := self._study.ask())
            if number > self._plan.trials:  # A worker elsewhere asked at the same moment.
                trial.set_user_attr("surplus", True)
                self._study.tell(trial, state=TrialState.FAIL)
                return None
            if not (lock := self._lock(number)):
                raise UserError(f"Another process is training {self._sweep.run(number).folder}.")
            return self._claim(trial, lock)

    @property
    def is_busy(self) -> bool:
        return bool(self._study.get_trials(deepcopy=False, states=[TrialState.RUNNING]))

    def finish(self, claim: Claim, report: Report, score: float) -> None:
        if claim.is_pruned:
            self._study.tell(claim.trial, state=TrialState.PRUNED)
        else:
            # A search never sees the test scores, so that they cannot sway the choice.
            hidden = ("test", "baseline") if self._plan.is_search else ("baseline",)
            shown = {part: each for part, each in report.metrics.items() if part not in hidden}
            claim.trial.set_user_attr("metrics", shown)
            self._study.tell(claim.trial, score)

    def fail(self, claim: Claim, message: str) -> None:
        claim.trial.set_user_attr("message", message)
        self._study.tell(claim.trial, state=TrialState.FAIL)

    def publish(self) -> Outcome:
        """Write the summary, which a window can read without Optuna."""
        with self._turn:
            trials = [each for each in self._study.trials if "surplus" not in each.user_attrs]
            outcome = Outcome(trials=tuple(map(self._summary, trials)))
            if self._plan.is_search and any(each.status == "finished" for each in outcome.trials):
                best = _number(self._study.best_trial)
                outcome = outcome.replace(best=best, importances=self._importances())
            self._sweep.write_outcome(outcome)
            return outcome

    def _lock(self, number: int) -> BaseFileLock | None:
        return try_lock(self._sweep.folder / f".trial-{number}{LOCK}")

    def _claim(self, trial: optuna.Trial, lock: BaseFileLock) -> Claim:
        """A trial that has its values already gives them again."""
        self._sweep.run(_number(trial)).folder.mkdir(exist_ok=True)
        self._study.sampler = self._sampler(trial.number)
        for name, values in self._space.items():
            if not isinstance(values, Span):
                trial.suggest_categorical(name, list(map(json.dumps, values)))
            elif values.whole:
                trial.suggest_int(name, int(values.low), int(values.high), log=values.log)
            else:
                trial.suggest_float(name, values.low, values.high, log=values.log)
        return Claim(trial, _values(trial.params), lock)

    def _sampler(self, index: int) -> samplers.BaseSampler:
        """Seeded by the trial, so that a resumed sweep or a second worker repeats no draws."""
        if self._plan.method == "tpe":
            return samplers.TPESampler(n_startup_trials=_RANDOM_FIRST, seed=index)
        if self._plan.method == "random":
            return samplers.RandomSampler(index)
        points = list(product(*(v for v in self._space.values() if isinstance(v, list))))
        if self._plan.trials < len(points):
            Random(0).shuffle(points)  # or the first setting would hardly vary
        return _Point(dict(zip(self._space, points[index], strict=True)))

    def _summary(self, trial: FrozenTrial) -> Trial:
        return Trial.model_validate(
            {
                "number": _number(trial),
                "status": _STATUS.get(trial.state, "unfinished"),
                "values": _values(trial.params),
                "score": trial.value,
                "metrics": trial.user_attrs.get("metrics", {}),
                "message": trial.user_attrs.get("message", ""),
            }
        )

    def _importances(self) -> dict[str, float]:
        """Empty while there are too few trials to tell."""
        with warnings.catch_warnings(action="ignore"), suppress(ValueError, RuntimeError):
            evaluator = optuna.importance.PedAnovaImportanceEvaluator()
            if len(self._space) > 1 and self._study.get_trials(states=[TrialState.COMPLETE])[3:]:
                found = optuna.importance.get_param_importances(self._study, evaluator=evaluator)
                return {name: float(share) for name, share in found.items() if share >= 0}
        return {}


def independent_trials(plan: Plan) -> int:
    """How many of the first trials go the same way whatever came of the others."""
    most = _UNPRUNED_FIRST if plan.prune else _RANDOM_FIRST if plan.method == "tpe" else plan.trials
    return min(most, plan.trials)


class _Point(samplers.RandomSampler):
    """One point of a grid. Optuna's own grid has a random order, and needs `Study.optimize`."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        super().__init__()
        self._values = values

    def sample_independent(self, study: object, trial: object, name: str, _: object) -> str:
        return json.dumps(self._values[name])


def _number(trial: optuna.Trial | FrozenTrial) -> int:
    """Trials count from 1, as runs do."""
    return trial.number + 1


def _values(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Choices are stored as JSON, and drawn fractions keep four digits."""

    def value(stored: str | float) -> Any:
        if isinstance(stored, str):
            return json.loads(stored)
        return stored if isinstance(stored, int) else float(f"{stored:.4g}")

    return {name: value(each) for name, each in parameters.items()}


def _journal(sweep: Sweep) -> BaseStorage:
    # Optuna's own lock outlives a killed process.
    lock: Any = lock_at(sweep.folder / f".study{LOCK}")
    path = sweep.folder / "study.log"
    with lock:
        if path.exists() and not (content := path.read_bytes()).endswith(b"\n"):
            with path.open("r+b") as file:  # a write that a crash or a full disk cut short
                file.truncate(content.rfind(b"\n") + 1)
    try:
        return JournalStorage(JournalFileBackend(str(path), lock))
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged: {error}.") from error


@contextmanager
def storage_explained() -> Iterator[None]:
    """For a database that goes away while the sweep runs."""
    try:
        yield
    except (SQLAlchemyError, StorageInternalError) as error:
        raise UserError(
            f"The storage cannot be reached: {_cause(error)}. Once it can, add --resume."
        ) from error


def shared_storage(url: str) -> BaseStorage:
    try:
        return optuna.storages.RDBStorage(url)
    except (SQLAlchemyError, ImportError, RuntimeError, ValueError) as error:
        raise UserError(f"The storage cannot be opened: {_cause(error)}") from error


def _cause(error: Exception) -> str:
    return str(error.__cause__ or error).partition("\n")[0]
