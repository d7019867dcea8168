"""The results that a run keeps, so that they outlast its data. No torch."""

import json
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field, fields, is_dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from layerloom.figures.kinds import Figure
from layerloom.results.prompts import Prompt
from layerloom.results.rivals import Comparison, Stored
from layerloom.runs.folder import Report, Run
from layerloom.runtime.base.files import replacing
from layerloom.runtime.model.source import Array
from layerloom.scoring.evaluation import Evaluation

CROSS_VALIDATION = "cross-validation"  # among a report's metrics, those of the pooled folds
_FORMAT = 1
# A file may name the dataclasses of these, and nothing else.
_MODULES = ("layerloom.figures.", "layerloom.results.", "layerloom.scoring.")


@dataclass(frozen=True, eq=False)
class Results:
    figures: dict[str, Figure]
    intervals: dict[str, tuple[float, float]]
    count: int  # of the samples that were scored
    comparison: Comparison | None = None
    is_complete: bool = False  # with the rivals and the explanations, which training leaves out
    prompt: Prompt | None = None
    background: dict[str, Array] = field(default_factory=dict)  # a few training rows, by input
    columns: list[str] = field(default_factory=list)  # of the data, to group the scores by
    effects: list[str] = field(default_factory=list)  # the columns whose effect can be drawn
    given_parts: list[str] = field(default_factory=list)  # of the split, by the data itself
    folds: list[Stored] = field(default_factory=list)  # each one's scores
    pooled: Evaluation | None = None  # of all the folds' samples


def save_results(run: Run, results: Results) -> None:
    """A run that cannot be written to works them out each time."""
    with suppress(OSError):
        write(run.folder / "results.npz", results, _stamp(run.report()))


def own_results(run: Run) -> Results | None:
    """None if there are none for the run as it now is."""
    return _read(run.folder / "results.npz", _stamp(run.report()))


def folds_path(run: Run) -> Path:
    return run.folder / "cross-validation.npz"


def out_of_fold_path(run: Run) -> Path:
    return run.folder / "out-of-fold.csv"


def results_of_folds(run: Run) -> Results | None:
    """Without their file, as in a pack, only the scores in the report remain."""
    if CROSS_VALIDATION not in run.report().metrics:
        return None
    found = _read(folds_path(run), "")
    return found or Results({}, {}, sum(count for _, count in run.project().data_schema.samples))


def write(path: Path, results: Results, stamp: str = "") -> None:
    arrays: dict[str, Any] = {}
    text = json.dumps({"format": _FORMAT, "stamp": stamp, "results": _plain(results, arrays)})
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, index=np.frombuffer(text.encode(), np.uint8), **arrays)


def _read(path: Path, stamp: str) -> Results | None:
    """One that is damaged counts as absent, since the data can give it again."""
    faults = OSError, ValueError, KeyError, TypeError, AttributeError, EOFError, ImportError
    with suppress(*faults, zipfile.BadZipFile), path.open("rb") as file, np.load(file) as arrays:
        index = json.loads(arrays["index"].tobytes())
        if (index["format"], index["stamp"]) == (_FORMAT, stamp):
            results = _restored(index["results"], arrays)
            return results if isinstance(results, Results) else None
    return None


def _stamp(report: Report) -> str:
    """It changes when a run resumes or gets another threshold."""
    return f"{report.epochs_begun} {report.best_epoch} {report.threshold} {report.seconds}"


def _plain(value: Any, arrays: dict[str, Any]) -> Any:
    match value:
        case np.ndarray():
            arrays[name := f"array{len(arrays)}"] = value
            return {"array": name}
        case np.generic():
            return value.item()
        case dict():
            return {"dict": {key: _plain(each, arrays) for key, each in value.items()}}
        case tuple():
            return {"tuple": [_plain(each, arrays) for each in value]}
        case list() | range():
            return [_plain(each, arrays) for each in value]
    if is_dataclass(value):
        state = {each.name: _plain(getattr(value, each.name), arrays) for each in fields(value)}
        return {"class": [type(value).__module__, type(value).__name__], "state": state}
    return value


def _restored(value: Any, arrays: Any) -> Any:
    match value:
        case {"array": name}:
            return arrays[name]
        case {"dict": items}:
            return {key: _restored(each, arrays) for key, each in items.items()}
        case {"tuple": items}:
            return tuple(_restored(items, arrays))
        case {"class": [module, name], "state": state}:
            kind = getattr(import_module(module), name) if module.startswith(_MODULES) else None
            if not (isinstance(kind, type) and is_dataclass(kind) and kind.__module__ == module):
                raise ValueError(f"{name} is no part of a result")
            return kind(**_restored({"dict": state}, arrays))
        case list():
            return [_restored(each, arrays) for each in value]
    return value
