"""What the commands print. Results go to stdout; progress and remarks go to stderr."""

import json
import sys
from collections.abc import Sequence


def note(*lines: str) -> None:
    for line in lines:
        print(line, file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(rows: Sequence[Sequence[str]], numbers_from: int | None = None) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.rjust(width) if index >= (numbers_from or len(row)) else cell.ljust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        print("  ".join(cells).rstrip())
