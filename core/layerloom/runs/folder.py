"""Creating, finding and reading run folders."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import Field, ValidationError

from layerloom.project.document import SUFFIX, Project
from layerloom.project.locks import LOCK, is_locked
from layerloom.project.settings import Frozen
from layerloom.runs.findings import Finding
from layerloom.runs.history import HistoryReader, Record
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.files import read_json, replacing, write_json
from layerloom.runtime.model.encoding import Encoding
from layerloom.scoring.calibration import Calibration
from layerloom.storage.project_file import load_project, save_project

FORMAT = 1
_REPORT = "run.json"

Stored = TypeVar("Stored", bound=Frozen)


Products = Literal["torch", "onednn"]


class RunPlan(Frozen):
    """Choices that affect the weights. They follow from project, data and machine alone."""

    device: str
    threads: int
    step: Literal["plain", "traced", "cuda-graph"]
    precision: Literal["float32", "mixed"] = "float32"
    products: Products = "torch"  # whose kernels multiply large matrices


class Report(Frozen):
    format: int = FORMAT
    # Interrupted is never stored: it is how running reads once no process holds the run.
    status: Literal["running", "interrupted", "finished", "stopped", "failed"] = "running"
    message: str = ""
    started: datetime
    plan: RunPlan
    versions: dict[str, str]
    data: str = ""  # its fingerprint
    weight_names: dict[str, str]  # node id to the prefix of its tensors in the weights file
    baseline: str  # what the baseline always guesses
    start: str = ""  # what it took from the project's first weights, in words
    continues: str = ""  # the name of the run that it goes on from
    first_epoch: int = 0
    epochs: int = 0
    epochs_begun: int = 0
    best_epoch: float | None = None
    kept: str = "best epoch"  # or the last epoch, or the average
    seconds: float = 0
    first_epoch_seconds: float = 0  # which include recording the step
    samples_per_second: float = 0
    metrics: dict[str, dict[str, float | None]] = Field(default_factory=dict)
    rate_changes: tuple[tuple[float, float], ...] = ()  # the epoch and the rate that the user set
    findings: tuple[Finding, ...] = ()
    threshold: float | None = None  # for the first Output of two classes, or for boxes
    # By the Output's name. None in a run of format 1, which also resumes without any.
    calibration: dict[str, Calibration] | None = None

    @property
    def can_resume(self) -> bool:
        """A loss that overflowed would only do so again."""
        has_overflowed = any(each.kind == "not a number" for each in self.findings)
        return self.status not in ("running", "finished") and not has_overflowed

    @property
    def last_rate(self) -> float | None:
        """The learning rate that the user last set in this run itself, if they set any."""
        own = [rate for epoch, rate in self.rate_changes if epoch >= self.first_epoch]
        return own[-1] if own else None


@dataclass(frozen=True)
class Run:
    folder: Path

    @classmethod
    def create(cls, folder: Path, project: Project, encoding: Encoding, report: Report) -> "Run":
        """In a folder that has been claimed."""
        run = cls(folder)
        run.history_path.touch()
        save_project(project, run.project_path)
        write_json(run.encoding_path, encoding.to_json())
        run.write_report(report)
        return run

    @classmethod
    def open(cls, folder: Path) -> "Run":
        if not cls(folder).exists:
            near = trained_runs(runs_folder(folder) if folder.is_file() else folder)
            hint = f" The latest run there is {near[0].folder}." if near else ""
            raise UserError(f"{folder} is not a run, which is a folder with {_REPORT} in it.{hint}")
        run = cls(folder)
        run.report()
        return run

    @property
    def exists(self) -> bool:
        return self.report_path.is_file()

    @property
    def is_being_written(self) -> bool:
        return is_locked(self.folder / LOCK)

    @property
    def weights_path(self) -> Path:
        return self.folder / "weights.safetensors"

    @property
    def last_path(self) -> Path:
        """What training for more epochs goes on from."""
        return self.folder / "last.safetensors"

    @property
    def journey_path(self) -> Path:
        return self.folder / "path.safetensors"

    @property
    def history_path(self) -> Path:
        return self.folder / "history.jsonl"

    @property
    def encoding_path(self) -> Path:
        return self.folder / "encoding.json"

    @property
    def report_path(self) -> Path:
        return self.folder / _REPORT

    @property
    def project_path(self) -> Path:
        return self.folder / f"project{SUFFIX}"

    def checkpoint_path(self, step: int) -> Path:
        return self.folder / f"checkpoint-{step:012}.safetensors"

    def checkpoint_paths(self) -> list[Path]:
        """Newest first."""
        return sorted(self.folder.glob("checkpoint-*.safetensors"), reverse=True)

    def files(self) -> list[Path]:
        """What training wrote, without anything that was put beside it since."""
        own = [self.project_path, self.report_path, self.encoding_path, self.history_path]
        own += [self.weights_path, self.last_path, self.journey_path, *self.checkpoint_paths()]
        return [path for path in own if path.exists()]

    def project(self) -> Project:
        return load_project(self.project_path)

    def encoding(self) -> Encoding:
        try:
            return Encoding.from_json(read_json(self.encoding_path))
        except (KeyError, TypeError, AttributeError) as error:
            raise UserError(f"{self.encoding_path} is damaged: {error}.") from error

    def history(self) -> list[Record]:
        return list(self.records())

    def records(self) -> Iterator[Record]:
        return HistoryReader(self.history_path).read()

    def report(self) -> Report:
        report = read_stored(self.report_path, Report)
        if report.status == "running" and not self.is_being_written:
            report = read_stored(self.report_path, Report)  # It may have ended just now.
            return report.replace(status="interrupted") if report.status == "running" else report
        return report

    def write_report(self, report: Report) -> None:
        write_json(self.report_path, report.model_dump(mode="json"))

    def extended(self, epochs: int, rate: object = None) -> Project:
        """The project that goes on from this run for so many more epochs."""
        project, report = self.project(), self.report()
        if report.status in ("running", "interrupted"):
            raise UserError(f"{self.folder} has not ended. Resume it, or let it finish.")
        if report.status == "failed":
            raise UserError(f"{self.folder} did not end well, so it cannot go on. Train afresh.")
        rate = (report.last_rate or project.recipe.learning_rate) if rate is None else rate
        total = report.epochs_begun + epochs
        recipe = project.recipe.changed(epochs=total, patience="off", learning_rate=rate)
        return project.replace(recipe=recipe)

    def delete(self) -> None:
        self.require_idle()
        shutil.rmtree(self.folder)

    def require_idle(self) -> None:
        if self.is_being_written:
            raise UserError(f"Another process is training {self.folder}.")

    def renamed(self, name: str) -> "Run":
        self.require_idle()
        if not re.fullmatch(r'[^\\/:*?"<>|.\x00-\x1f ][^\\/:*?"<>|\x00-\x1f]{0,99}(?<![. ])', name):
            raise UserError(
                f"{name!r} cannot name a run, which is a folder: use up to 100 characters, without "
                '\\ / : * ? " < > | or a dot at either end.'
            )
        folder = self.folder.with_name(name)
        if folder.exists() and not folder.samefile(self.folder):
            raise UserError(f"There is already a run called {name!r}.")
        return Run(self.folder.rename(folder))

    def copied_into(self, runs: Path) -> "Run":
        is_named = not re.fullmatch(r"run-\d+", self.folder.name)
        named = runs / self.folder.name
        folder = named if is_named and not named.exists() else next_run_folder(runs)
        with replacing(folder) as draft:
            # Not copytree: that keeps a read-only share's modes, and gives a list of errors.
            for file in filter(Path.is_file, self.folder.rglob("*")):
                if not (name := file.relative_to(self.folder)).parts[0].startswith("."):
                    (draft / name).parent.mkdir(parents=True, exist_ok=True)
                    with file.open("rb") as source, (draft / name).open("wb") as copy:
                        shutil.copyfileobj(source, copy)
            save_project(self.project(), Run(draft).project_path, home=folder)
        return Run(folder)


def read_stored(path: Path, model: type[Stored]) -> Stored:
    """One of the JSON files of a run or a sweep."""
    stored = read_json(path)
    version = stored.get("format") if isinstance(stored, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise UserError(
            f"{path} was saved by a newer Layerloom (format {version}; this one reads {FORMAT}). "
            "Update Layerloom to open it."
        )
    try:
        return model.model_validate(stored)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "its top"
        raise UserError(f"{path} is damaged at {place}: {first['msg']}.") from error


def run_with_weights(path: Path) -> Run | None:
    """The run that a path of first weights means, by its folder or by its file of best weights."""
    around = Run(path.parent)
    if path == around.weights_path and around.history_path.exists():
        return Run.open(around.folder)
    return Run.open(path) if path.is_dir() else None


def runs_folder(project_path: Path) -> Path:
    return project_path.with_suffix(".runs")


def next_run_folder(runs: Path, stem: str = "run") -> Path:
    numbers = (each.name.removeprefix(f"{stem}-") for each in runs.glob(f"{stem}-*"))
    number = max((int(each) for each in numbers if each.isdecimal()), default=0) + 1
    return runs / f"{stem}-{number}"


def all_runs(runs: Path) -> list[Run]:
    """Newest first, by the time that each records, since copying changes the times of files."""
    found = (Run(path.parent) for path in runs.glob(f"*/{_REPORT}"))
    whole = (run for run in found if run.history_path.exists())
    return sorted(whole, key=lambda run: (_started(run), run.folder.name), reverse=True)


def _started(run: Run) -> float:
    try:
        return read_stored(run.report_path, Report).started.timestamp()
    except (UserError, OSError):
        return 0  # A damaged run is still listed, last.


def trained_runs(runs: Path) -> list[Run]:
    """Those that have weights, newest first."""
    return [run for run in all_runs(runs) if run.weights_path.exists()]
