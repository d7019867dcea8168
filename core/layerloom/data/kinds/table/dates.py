"""Whether a column holds dates, which way round they are, and in which century."""

import re
from collections.abc import Collection
from datetime import date

import numpy as np

from layerloom.data.advice.notes import Guess, Question, answer
from layerloom.runtime.base.errors import counted, listed
from layerloom.runtime.kinds.table.dates import both_ways
from layerloom.runtime.kinds.table.spelling import fitting_marks, has_value, name_key
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.reading import Syntax
from layerloom.runtime.model.source import Array

_SLIPS = 0.02  # of the dates that show their order
_YEARS_AHEAD = 10  # A later year of two digits is taken to lie a century earlier.


def holds_dates(table: Table, name: str) -> bool:
    sample = list(filter(has_value, table.cells(name).text.values[:30]))
    spelled = [each for each in sample if not fitting_marks(each)]
    if not _may_be_compact(table, name) and _readable(spelled).sum() <= 0.8 * len(sample):
        return False
    cells = table.cells(name).texts_in(np.arange(0, table.count, 1 + table.count // 1000))
    filled = list(filter(has_value, cells))
    return bool(filled and _readable(filled).mean() > 0.9)


def settle_date(table: Table, name: str, chosen: Collection[str], gives_order: bool) -> list[str]:
    """`chosen` are the parts of its syntax that the user has set."""
    labels, notes = table.labels(name), list[str]()
    texts = labels.values
    if "century" not in chosen:
        notes += _settle_century(table, name, texts[:: 1 + len(texts) // 2000])
    by_day, by_month = both = table.both_ways(name)
    failures = np.isnan(by_day).sum() - np.isnan(by_month).sum()
    differing = np.flatnonzero(abs(by_day - by_month) > 0)
    if failures:
        table.restate(name, day_first=bool(failures < 0))
    elif len(differing) and "day_first" not in chosen:
        example = texts[differing[0]]
        # Dates a month apart, read the wrong way round, are twelve days of each January.
        signs = [(_is_steady(each), _is_sorted(each)) for each in both]
        day_first = "." in example[:5] or signs[0] > signs[1]
        table.restate(name, day_first=day_first)
        now, other = ("day", "month") if day_first else ("month", "day")
        keep, change = (
            answer(f"The {e} is first", f"columns.{name}.dates={e} first") for e in (now, other)
        )
        if day_first or signs[0] != signs[1]:
            notes.append(Guess(f"In {name!r}, {example} is read with the {now} first.", change))
        else:
            text = f"In {name!r}, {example} could have the day or the month first. Which is it?"
            notes.append(Question(text, change, keep, blocks=gives_order and not signs[0][1]))
    notes += [] if "day_first" in chosen else _ask_if_mixed(table, name)
    seconds = by_day if table.syntax(name).day_first else by_month
    if words := [texts[each] for each in np.flatnonzero(np.isnan(seconds))]:
        cells = counted(int(labels.spread(np.isnan(seconds), False).sum()), "cell")
        notes.append(f"{name!r} has text in {cells} ({listed(words, 3)}), read as missing.")
        table.restate(name, missing=[*table.syntax(name).missing, *words])
    return notes


def _ask_if_mixed(table: Table, name: str) -> list[str]:
    """Files that were joined may have both orders, and then no 01/02/2026 can be trusted."""
    labels, (by_day, by_month) = table.labels(name), table.both_ways(name)
    proofs = np.isnan(by_month) & ~np.isnan(by_day), np.isnan(by_day) & ~np.isnan(by_month)
    fewer, more = sorted(int(labels.spread(each, False).sum()) for each in proofs)
    if fewer <= _SLIPS * more:
        return []
    examples = listed([labels.values[each.argmax()] for each in proofs])
    first = "day" if table.syntax(name).day_first else "month"
    keep = answer(f"Read all with the {first} first", f"columns.{name}.dates={first} first")
    text = f"{name!r} mixes dates with the day first and the month first, as in {examples}."
    leave_out = answer("Leave the column out", f"roles.{name}=ignore")
    return [Question(f"{text} What should be done?", leave_out, keep, blocks=True)]


def _settle_century(table: Table, name: str, texts: list[str]) -> list[str]:
    """The years are taken to run on without a break, and to end no later than soon."""
    early, late = (np.fmax(*both_ways(texts, century)) for century in (1900, 2000))
    if not len(short := np.flatnonzero(late > early)):
        return []
    digits = np.unique(early[short].astype("M8[s]").astype("M8[Y]").astype(int) + 70)
    breaks, soon = np.diff(digits, append=digits[0] + 100), date.today().year + _YEARS_AHEAD
    last, spare = date.today().year % 100, 0
    if breaks.max() > _YEARS_AHEAD:
        last, spare = int(digits[breaks.argmax()]), int(breaks.max()) // 2
    century = soon - (soon - last) % 100 - 99 + spare
    table.restate(name, century=century)
    years = century + (digits - century) % 100
    usual = Syntax().century
    if (years == usual + (digits - usual) % 100).all():
        return []
    undo = answer("They are a century later", f"columns.{name}.century={century + 100}")
    text = f"In {name!r}, years of two digits are read as {years.min()} to {years.max()}."
    return [Guess(text, undo)]


def _readable(texts: list[str]) -> Array:
    return np.asarray(~np.isnan(both_ways(texts, Syntax().century)).all(axis=0))


def _may_be_compact(table: Table, name: str) -> bool:
    """Such as 20260131 or 202601, or 46053 from a spreadsheet."""
    if not re.search(r"(?i)date|yyyymm|^(day|month)$", name):
        return False
    values = table.numbers(name).values
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    is_serial = 15_000 < low <= high < 60_000 and re.search(r"(?i)\bdate\b", name_key(name))
    return bool(is_serial) or any(1800 * size < low <= high < 2200 * size for size in (100, 10_000))


def _is_steady(seconds: Array) -> bool:
    steps = np.diff(np.unique(seconds[~np.isnan(seconds)]))
    return bool(len(steps) > 12 and steps.max() < 1.2 * steps.min())


def _is_sorted(seconds: Array) -> bool:
    steps = np.diff(seconds[~np.isnan(seconds)])
    return bool((steps >= 0).all() or (steps <= 0).all())
