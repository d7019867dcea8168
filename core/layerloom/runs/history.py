"""What a run recorded as it went. Live and finished runs give the views these same records."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from layerloom.runtime.base.errors import UserError

Scores = dict[str, float]


@dataclass(frozen=True)
class Record:
    """`part` says what the scores are.

    steps: the mean loss of the latest steps, and their learning rate.
    train, validation: that split's scores after an epoch.
    gradients, updates, terms: by node, from a checkup.
    best: this epoch is the best so far.
    rate: the user changed the learning rate.
    """

    part: str
    step: int
    epoch: float
    scores: Scores


def append_history(path: Path, records: Iterable[Record]) -> None:
    try:
        with path.open("a", encoding="utf-8", newline="\n") as file:
            for record in records:
                line = {**vars(record), "scores": finite_or_none(record.scores)}
                file.write(json.dumps(line, ensure_ascii=False) + "\n")
    except OSError as error:
        error.filename = str(path)  # A full disk names no file.
        raise


class HistoryReader:
    """Each reading goes on where the last ended, so it can follow a file that is growing."""

    def __init__(self, path: Path) -> None:
        self._path, self._offset = path, 0

    def read(self, end: float = math.inf) -> Iterator[Record]:
        """`end` is in bytes."""
        with self._path.open("rb") as file:
            file.seek(self._offset)
            for line in file:
                # A line without its end is being written, or a crash cut it short.
                if not line.endswith(b"\n") or self._offset >= end:
                    return
                self._offset += len(line)
                try:
                    stored = json.loads(line)
                    scores = {n: math.nan if v is None else v for n, v in stored["scores"].items()}
                    yield Record(stored["part"], stored["step"], stored["epoch"], scores)
                except (ValueError, KeyError, TypeError, AttributeError) as error:
                    raise UserError(f"{self._path} is damaged: {error}.") from error


def score_named(scores: Mapping[str, float | None], metric: str) -> float | None:
    """With several Outputs, that of the first which has it."""
    return next((v for name, v in scores.items() if name.rpartition(".")[2] == metric), None)


def leading_metric(names: list[str]) -> str:
    return next((name for name in names if name != "loss"), "loss")


def finite_or_none(scores: Scores) -> dict[str, float | None]:
    """JSON has no NaN."""
    return {name: value if math.isfinite(value) else None for name, value in scores.items()}
