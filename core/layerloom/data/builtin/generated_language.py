"""Dates to be translated into year-month-day, and sentences whose names are to be found."""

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
_SYLLABLES = (
    "an", "bel", "cor", "da", "el", "fi", "gor", "ha", "is", "lo", "mar", "ni", "os", "ru",
)  # fmt: skip
_OPENINGS = ("Yesterday", "At last", "Then", "On Monday", "Of course")
_CLAUSES = (
    "person flew to place",
    "we met person in place",
    "person wrote to person",
    "it rained in place",
    "the train from place to place was late",
    "nobody had heard from person",
)


def write_names(origin: GeneratedOrigin, random: Generator, folder: Path) -> Path:
    """Names hardly recur, so only the words around one say whether it is a person or a place."""
    lines = []
    for _ in range(origin.samples):
        for word in f"{random.choice(_OPENINGS)} {random.choice(_CLAUSES)} .".split():
            if word not in ("person", "place"):
                lines.append(f"{word}\tO")
                continue
            for letter in "BI"[: random.integers(1, 3)]:
                lines.append(f"{''.join(random.choice(_SYLLABLES, 3)).title()}\t{letter}-{word}")
        lines.append("")
    (folder / "data.conll").write_text("\n".join(lines), encoding="utf-8")
    return folder / "data.conll"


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
