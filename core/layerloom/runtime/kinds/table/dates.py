"""Dates in the ways people write them, and as numbers that a network can use."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from functools import cache

import numpy as np

from ...model.source import Array

DAY = 86_400
PERIODS = {"year": 365.2425 * DAY, "week": 7 * DAY, "day": DAY}
TREND = "years"

_EPOCH, _DAYS_TO_1970 = date(1970, 1, 1), 25_569
_MONTHS = "january february march april may june july august september october november december"
_Y, _YY, _M, _D = r"(?P<y>\d{4})", r"(?P<y>\d{4}|\d\d)", r"(?P<m>\d\d?)", r"(?P<d>\d\d?)"
_NAME, _NTH = r"(?P<name>[a-z]{3,9})\.?", r"(?:st|nd|rd|th|\.)?"
EITHER_WAY = rf"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.]{_YY}"
_DAYS = [
    re.compile(rf"(?i)(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{form}")
    for form in (
        *(rf"{_Y}[-/._:]{_M}[-/._:]{_D}", rf"{_Y}(?:[-/]| ?M){_M}", rf"{_M}/{_Y}", EITHER_WAY),
        *(rf"{_Y}(?:(?P<m>\d\d)(?P<d>\d\d)?)?", rf"{_Y}[ -]{_NAME}(?:[ -]{_D})?"),
        *(rf"(?:{_D}{_NTH}[-/ ]?)?{_NAME}[-/ ]?{_YY}", rf"{_NAME}[-/ ]{_D}{_NTH},?[-/ ]{_YY}"),
        *(rf"{_Y}[ _-]?Q(?P<q>[1-4])", rf"Q(?P<q>[1-4])[ /-]{_Y}"),
        rf"{_Y}[ -]?W(?P<week>\d\d?)(?:-(?P<d>[1-7]))?",
    )
]
# The time is taken as it is written, whatever its zone. C writes the year after it.
_WITH_TIME = re.compile(
    r"(?i)(.{6,}?)(?:,| at| -)?[ T_:-](?=\d\d?:|\d\d[-_.h]?\d\d[-_.m]?\d\d|(?<=[T_])\d\d)"
    r"(\d\d?)[-_.:h]?([0-5]\d)(?:[-_.:m]?([0-5]\d(?:\.\d+)?)s?)?(?: ?([ap])\.?m\.?)?"
    r"(?: ?(?:[A-Z]{1,4}|(?:(?:GMT|UTC)[+-]\d\d?|[+-]\d\d)(?::?\d\d)?))?( \d{4})?"
)
_ISO_LINES = re.compile(r"(?:\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d++)?)?)?\n)++", re.ASCII)


def is_day_first(texts: list[str], both: Array, stored: bool | None) -> bool | None:
    """As stored, unless the dates prove the other order. None if it matters and nothing tells."""
    if failures := np.isnan(both[0]).sum() - np.isnan(both[1]).sum():
        return bool(failures < 0)
    if stored is not None or not len(differing := np.flatnonzero(abs(both[0] - both[1]) > 0)):
        return bool(stored)
    return "." in texts[differing[0]][:5] or None  # Nobody writes the month first between points.


def both_ways(texts: list[str], century: int) -> Array:
    """Seconds since 1970 with the day first, and with the month first."""
    if _ISO_LINES.fullmatch("\n".join([*texts, ""])):
        with suppress(ValueError):
            return np.tile(np.array(texts, "M8[us]").astype(float) / 1e6, (2, 1))

    @cache
    def days(text: str) -> tuple[float, float]:
        found = next((each.groupdict() for form in _DAYS if (each := form.fullmatch(text))), {})
        return _day(found, century, "first", "second"), _day(found, century, "second", "first")

    def seconds(text: str) -> tuple[float, float, float]:
        if re.fullmatch(r"\d{5}(\.\d+)?", text):  # as a spreadsheet counts days
            return (serial := float(text) - _DAYS_TO_1970), serial, 0
        if not (found := _WITH_TIME.fullmatch(text)):
            return *days(text), 0
        day, hours, minutes, rest, half, year = found.groups("")
        hour = int(hours) % 12 + 12 * (half.lower() == "p") if half else int(hours)
        return *days(day + year), hour * 3600 + int(minutes) * 60 + float(rest or 0)

    parts = np.array(list(map(seconds, texts)), float).reshape(-1, 3).T
    return np.asarray(parts[:2] * DAY + parts[2])


def expand(seconds: Array, parts: Sequence[str]) -> list[Array]:
    """A trend, and each cycle as a point on a circle, so that December is next to January."""
    features = [seconds / PERIODS["year"]] if TREND in parts else []
    for angle in (2 * np.pi * (seconds / PERIODS[part] % 1) for part in parts if part != TREND):
        features += [np.sin(angle), np.cos(angle)]
    return features


def _day(found: dict[str, str], century: int, day: str, month: str) -> float:
    try:
        year = int(found["y"]) if found["y"][2:] else century + (int(found["y"]) - century) % 100
        if week := found.get("week"):
            return (date.fromisocalendar(year, int(week), int(found["d"] or 1)) - _EPOCH).days
        number = int(found.get("m") or found.get(month) or 3 * int(found.get("q", 1)) - 2)
        if name := found.get("name"):
            number = [each.startswith(name.lower()) for each in _MONTHS.split()].index(True) + 1
        return (date(year, number, int(found.get("d") or found.get(day, "1"))) - _EPOCH).days
    except (KeyError, ValueError):
        return np.nan
