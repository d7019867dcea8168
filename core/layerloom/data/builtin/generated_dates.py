"""Dates as people write them, to be translated into year-month-day."""

import csv
import datetime
from pathlib import Path

from numpy.random import Generator

from layerloom.project.data_settings import GeneratedOrigin

# fmt: off
_MONTHS = (
    "January", "February", "March", "April", "May", "June", "July", "August", "September",
    "October", "November", "December",
)
# fmt: on
_STYLES = (
    "{day} {month} {year}",
    "{month} {day}, {year}",
    "{short} {day} {year}",
    "{year} {short} {day}",
)
_FIRST, _DAYS = datetime.date(1950, 1, 1), 36_500


def write_dates(origin: GeneratedOrigin, random: Generator, folder: Path) -> Path:
    rows = [("written", "date")]
    for _ in range(origin.samples):
        date = _FIRST + datetime.timedelta(int(random.integers(_DAYS)))
        month, style = _MONTHS[date.month - 1], str(random.choice(_STYLES))
        written = style.format(day=date.day, month=month, short=month[:3], year=date.year)
        rows.append((written, date.isoformat()))
    with (folder / "data.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return folder / "data.csv"
