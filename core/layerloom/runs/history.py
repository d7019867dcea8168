"""What a run recorded as it went. Live and finished runs give the views these same records."""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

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
    with path.open("a", encoding="utf-8", newline="\n") as file:
        for record in records:
            line = {**vars(record), "scores": finite_or_none(record.scores)}
            file.write(json.dumps(line, ensure_ascii=False) + "\n")


def read_history(path: Path) -> Iterator[Record]:
    with path.open("rb") as file:
        for line in file:
            if line.endswith(b"\n"):  # or it is a write that a crash cut short
                stored = json.loads(line)
                scores = {n: math.nan if v is None else v for n, v in stored["scores"].items()}
                yield Record(stored["part"], stored["step"], stored["epoch"], scores)


def leading_metric(names: list[str]) -> str:
    return next((name for name in names if name != "loss"), "loss")


def finite_or_none(scores: Scores) -> dict[str, float | None]:
    """JSON has no NaN."""
    return {name: value if math.isfinite(value) else None for name, value in scores.items()}
