"""Dates in the ways people write them, and as numbers that a network can use."""

import re
from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from ...model.source import Array, Dates, Labels

DAY = 86_400
PERIODS = {"year": 365.2425 * DAY, "week": 7 * DAY, "day": DAY}
TREND = "years"

_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_NAMED = ("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y", "%d-%b-%y",
          "%d-%b-%Y", "%d. %B %Y", "%b %Y", "%B %Y", "%b-%y")  # fmt: skip
_YEAR_FIRST = r"\d{4}[-/.]\d\d?([-/.]\d\d?([ T].*)?)?"
_YEAR_LAST = r"\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)( .*)?"
_WITH_NAME = r"(\d\d?\.?[ -])?[A-Za-z]{3,9}[ -](\d\d?,? )?(\d{4}|\d\d)( .*)?"
_LIKE_A_DATE = re.compile(f"{_YEAR_FIRST}|{_YEAR_LAST}|{_WITH_NAME}")
# Forms that are rewritten as one of those above.
_OTHER_FORMS: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"^(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", ""),
    (r"^([A-Z][a-z]{2}) (\d\d?) ([\d:]{8})( [A-Z]+)? (\d{4})$", r"\2 \1 \5 \3"),  # C
    (r"^(\d\d?)/?([A-Za-z]{3})/?(\d{4}|\d\d)(?:[: ]([\d:.]+).*)?$", r"\1-\2-\3 \4"),  # SAS, logs
    (
        r"^([12]\d{3})[-_.:]?([01]\d)[-_.:]?([0-3]\d)[ T_-]"
        r"([0-2]\d)[-_.:h]?([0-5]\d)(?:[-_.:m]?([0-5]\d)s?)?Z?$",  # file names, cameras
        lambda m: "{}-{}-{} {}:{}:{}".format(*m.groups("00")),
    ),
    (r"^(\d{4})[ _-]?[Qq]([1-4])$", lambda m: f"{m[1]}-{3 * int(m[2]) - 2}"),
    (r"^[Qq]([1-4])[ /-](\d{4})$", lambda m: f"{m[2]}-{3 * int(m[1]) - 2}"),
    (r"^(\d{4}) ?[Mm]([01]?\d)$", r"\1-\2"),
    (r"^([01]?\d)/([12]\d{3})$", r"\2-\1"),
    (r"^(\d{4})[ -]([A-Za-z]{3,9})$", r"\2 \1"),
    (r"(?<=\d)(,| at| -) (?=\d\d?:\d\d)", " "),
    (r"(?<=:\d\d) (GMT|UTC)$", ""),
]


def look_like_dates(values: Sequence[str]) -> bool:
    sample = _respelled(list(values[:30]))
    return sum(bool(_LIKE_A_DATE.fullmatch(each)) for each in sample) > 0.8 * len(sample)


def read_dates(labels: Labels, day_first: bool | None) -> Dates:
    """`day_first` is used only where the dates themselves do not show their order."""
    plain, *orders = _parse(_respelled(labels.values))
    by_day, by_month = (np.where(np.isnan(each), plain, each) for each in orders)
    failures = np.isnan(by_day).sum() - np.isnan(by_month).sum()
    differing = np.flatnonzero(~np.isnan(by_day) & (by_day != by_month))
    doubt = ""
    if failures:
        day_first = bool(failures < 0)
    elif not len(differing):
        day_first = None
    elif day_first is None:
        example = labels.values[differing[0]]
        # Nobody writes the month first between full stops.
        day_first = True if example[:5].count(".") else _by_regularity(by_day, by_month)
        doubt = example if day_first is None else ""
    seconds = np.append(by_day if day_first else by_month, np.nan)[labels.codes]
    return Dates(seconds, day_first, doubt)


def expand(seconds: Array, parts: Sequence[str]) -> list[Array]:
    """A trend, and each cycle as a point on a circle, so that December is next to January."""
    features = []
    for part in parts:
        if part == TREND:
            features.append(seconds / PERIODS["year"])
        else:
            angle = 2 * np.pi * (seconds / PERIODS[part] % 1)
            features += [np.sin(angle), np.cos(angle)]
    return features


def part_names(parts: Sequence[str]) -> list[str]:
    return [
        name
        for part in parts
        for name in ([part] if part == TREND else [f"{part} sin", f"{part} cos"])
    ]


def _respelled(values: list[str]) -> list[str]:
    for form, plain in _OTHER_FORMS:
        pattern = re.compile(form)
        if any(map(pattern.search, values[:30])):
            values = [pattern.sub(plain, each).strip() for each in values]
    return values


def _by_regularity(by_day: Array, by_month: Array) -> bool | None:
    """Dates a month apart, read the wrong way round, are twelve days of each January."""
    gaps = [np.diff(np.unique(each[~np.isnan(each)])) for each in (by_day, by_month)]
    steady = [len(each) > 12 and each.max() < 1.2 * each.min() for each in gaps]
    return None if steady[0] == steady[1] else bool(steady[0])


def _parse(values: list[str]) -> list[Array]:
    """Each text read in a form that is certain, with the day first, and with the month first."""
    from .queries import connect

    def formats(days: Sequence[str]) -> list[str]:
        return [day + time for time, day in product(_TIMES, days)]

    def ordered(first: str, second: str) -> list[str]:
        return formats([mark.join([first, second, y]) for y in ("%y", "%Y") for mark in "/.-"])

    query = """
        SELECT epoch(CASE
            WHEN regexp_full_match(cell, $year_first) THEN coalesce(
                try_cast(cell AS TIMESTAMP), try_strptime(cell, $iso))
            WHEN regexp_full_match(cell, '\\d{8}') THEN try_strptime(cell, '%Y%m%d')
            WHEN regexp_full_match(cell, '\\d{6}') THEN try_strptime(cell, '%Y%m')
            WHEN regexp_full_match(cell, '\\d{4}') THEN try_strptime(cell, '%Y')
            WHEN regexp_full_match(cell, $with_name) THEN try_strptime(cell, $named) END) AS plain,
        epoch(CASE WHEN regexp_full_match(cell, $year_last) THEN try_strptime(cell, $days) END) d,
        epoch(CASE WHEN regexp_full_match(cell, $year_last) THEN try_strptime(cell, $months) END) m
        FROM texts
    """
    parameters = {
        "year_first": _YEAR_FIRST,
        "year_last": _YEAR_LAST,
        "with_name": _WITH_NAME,
        "iso": ["%Y-%m", "%Y/%m", *formats(["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"])],
        "named": formats(_NAMED),
        "days": ordered("%d", "%m"),
        "months": ordered("%m", "%d"),
    }
    with connect() as database:
        database.register("texts", {"cell": np.array([*values, ""], object)})
        found = database.execute(query, parameters).fetchnumpy()
    return [np.ma.filled(np.ma.asarray(each, float), np.nan)[:-1] for each in found.values()]
