"""Where predictions may be written, and the CSV that takes them."""

import csv
import io
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..base.errors import UserError
from ..base.files import ADD_FORCE, is_occupied, require_unread, writing_csv

# These vary by input.
_KEYS = ("file", "id", "after", "after_row", "from_row", "at_row", "start", "end")
_LONGEST_HEADER = 10**7  # characters

Columns = dict[str, list[str]]


def check_destinations(out: Path, images: Path | None, *, draws: bool) -> None:
    if out.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise UserError(f"Predictions are written as CSV, so name the file {out.stem}.csv.")
    if images and not draws:
        raise UserError("This model does not predict images, so there are none to save.")
    if images and is_occupied(images):
        raise UserError(f"{images} is not empty. Choose a new folder for the images.")


@contextmanager
def writing_predictions(
    out: Path, inputs: Sequence[Path], *, force: bool
) -> Iterator[Callable[[Columns], int]]:
    """Yield a function that adds rows and counts them. `inputs` are the files being predicted."""
    require_unread([out], inputs, "the input itself")
    has_header = False

    def write(columns: Columns) -> int:
        nonlocal has_header
        if not has_header:
            if not (force or _is_replaceable(out, list(columns))):
                raise UserError(
                    f"{out} already exists and does not hold predictions of this model. {ADD_FORCE}"
                )
            writer.writerow(columns)
            has_header = True
        rows = list(zip(*columns.values(), strict=True))
        text = "".join(map("".join, columns.values()))
        if len(columns) < 2 or any(mark in text for mark in ',"\r\n'):
            writer.writerows(rows)
        else:  # The same, but several times as fast.
            file.write("\r\n".join([*map(",".join, rows), ""]))
        return len(rows)

    with writing_csv(out) as file:
        writer = csv.writer(file)
        yield write


def _is_replaceable(path: Path, header: list[str]) -> bool:
    if not path.is_file() or not os.path.getsize(path):
        return True
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        start = io.StringIO(file.read(_LONGEST_HEADER), newline="")
    try:
        found = next(csv.reader(start), [])
    except csv.Error:
        return False
    return [n for n in found if n not in _KEYS] == [n for n in header if n not in _KEYS]
