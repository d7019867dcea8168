"""A sweep's folder: its plan, its project, its trials' runs and their summary."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import Field, JsonValue

from layerloom.project.document import SUFFIX, Project
from layerloom.project.settings import Frozen
from layerloom.runs.folder import FORMAT, Run, read_stored
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.files import write_json
from layerloom.scoring.kinds import metric_named
from layerloom.storage.project_file import load_project, save_project

Method = Literal["tpe", "random", "grid", "seeds", "folds"]

_PLAN = "sweep.json"


class Plan(Frozen):
    format: int = FORMAT
    started: datetime | None = None
    method: Method
    trials: int
    prune: bool = False
    metric: str = "loss"  # the validation score that trials are chosen by
    data: str = ""  # its fingerprint
    study: str = ""  # its name in Optuna
    is_shared: bool = False  # through a storage URL, which is not kept: it may hold a password

    @property
    def is_search(self) -> bool:
        return self.method not in ("seeds", "folds")

    @property
    def minimises(self) -> bool:
        return not metric_named(self.metric).is_higher_better


class Trial(Frozen):
    number: int
    status: Literal["unfinished", "finished", "pruned", "failed"]
    values: dict[str, JsonValue]
    score: float | None = None
    metrics: dict[str, dict[str, float | None]] = Field(default_factory=dict)
    message: str = ""


class Outcome(Frozen):
    format: int = FORMAT
    trials: tuple[Trial, ...] = ()
    best: int | None = None  # a trial's number
    importances: dict[str, float] = Field(default_factory=dict)

    @property
    def best_trial(self) -> Trial | None:
        return next((each for each in self.trials if each.number == self.best), None)

    @property
    def ended(self) -> int:
        return sum(each.status != "unfinished" for each in self.trials)


@dataclass(frozen=True)
class Sweep:
    folder: Path

    @property
    def exists(self) -> bool:
        return (self.folder / _PLAN).is_file()

    @property
    def outcome_path(self) -> Path:
        return self.folder / "trials.json"

    @property
    def project_path(self) -> Path:
        return self.folder / f"project{SUFFIX}"

    def create(self, project: Project, plan: Plan) -> None:
        save_project(project, self.project_path)
        self.write_plan(plan.replace(started=datetime.now().astimezone()))

    def project(self) -> Project:
        return load_project(self.project_path)

    def plan(self) -> Plan:
        return read_stored(self.folder / _PLAN, Plan)

    def outcome(self) -> Outcome:
        return read_stored(self.outcome_path, Outcome) if self.outcome_path.exists() else Outcome()

    def write_plan(self, plan: Plan) -> None:
        write_json(self.folder / _PLAN, plan.model_dump(mode="json"))

    def write_outcome(self, outcome: Outcome) -> None:
        write_json(self.outcome_path, outcome.model_dump(mode="json"))

    def run(self, number: int) -> Run:
        return Run(self.folder / f"trial-{number}")


def all_sweeps(runs: Path) -> list[Sweep]:
    """Newest first. Those that record no time are the oldest, and go by their numbers."""

    def age(sweep: Sweep) -> tuple[float, int, str]:
        started = None
        with suppress(UserError, OSError):
            started = sweep.plan().started
        return started.timestamp() if started else 0, len(sweep.folder.name), sweep.folder.name

    return sorted((Sweep(path.parent) for path in runs.glob(f"*/{_PLAN}")), key=age, reverse=True)
