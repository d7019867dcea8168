"""What a run recorded as it went. Live and finished runs give the views these same records."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

Scores = dict[str, float]


@dataclass(frozen=True)
class Record:
    """`part` is "steps" for the mean loss of the latest steps, or a split scored after an epoch."""

    part: str
    step: int
    epoch: float
    scores: Scores


def append_history(path: Path, records: Iterable[Record]) -> None:
    with path.open("a", encoding="utf-8", newline="\n") as file:
        for record in records:
            line = {**vars(record), "scores": finite_or_none(record.scores)}
            file.write(json.dumps(line, ensure_ascii=False) + "\n")


def read_history(path: Path) -> list[Record]:
    records = []
    # What follows the last line break is a write that a crash cut short.
    for line in path.read_bytes().split(b"\n")[:-1]:
        stored = json.loads(line)
        scores = {name: math.nan if v is None else v for name, v in stored["scores"].items()}
        records.append(Record(**{**stored, "scores": scores}))
    return records


def finite_or_none(scores: Scores) -> dict[str, float | None]:
    """JSON has no NaN."""
    return {name: value if math.isfinite(value) else None for name, value in scores.items()}
