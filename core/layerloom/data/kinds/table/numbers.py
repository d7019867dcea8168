"""Whether a column holds numbers, and in which syntax."""

import re
from collections import Counter

import numpy as np

from layerloom.data.advice.notes import Guess, Question, answer
from layerloom.data.kinds.table.labels import are_few, are_sections
from layerloom.runtime.base.errors import counted, listed
from layerloom.runtime.kinds.table.spelling import CLOCK, fitting_marks, number_in
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.source import Array

_FEW, _SAMPLE_ROWS = 10, 20_000
_MOST_WORDS = 5  # such as ND and BDL, for a column that has them in many cells
_STRAY_SHARE = 0.02
_LIMIT = re.compile(r"[<>≤≥].*|.*\d ?\+")
_AROUND = re.compile(r"([~≈]|[a-z]{1,6}\.? )?([-+]?\d[\d.,]*?)( ?[^\d.,][^\d]{0,11})?")
_MARK_NAMES = {".": "point", ",": "comma"}


def settle_decimal_marks(table: Table, names: list[str]) -> dict[str, str]:
    """For these columns, where none is chosen. Gives a note for each that the file leaves open."""
    marks = {name: table.shown(name).decimal for name in names}
    unproved = [] if any(table.cells(name).proofs for name in names) else names
    examples = {name: each for name in unproved if (each := _marked(table, name)[:1])}
    notes: dict[str, str] = {}
    grouping = {name: mark for name in examples if (mark := _grouping_mark(table, name))}
    for name, (example,) in examples.items():
        written = "," if "," in example else "."
        groups = written in grouping.values()
        marks[name] = ".,".replace(written, "") if groups else marks[name] or "."
        other = ".,".replace(marks[name], "")
        now, otherwise = (f"{number_in(example, each)[0]:g}" for each in (marks[name], other))
        keep, change = (
            answer(f"It is {value}", f"columns.{name}.decimal={_MARK_NAMES[mark]}")
            for value, mark in ((now, marks[name]), (otherwise, other))
        )
        if groups:
            notes[name] = Guess(
                f"In {name!r}, {example} is read as {now}, to fit the others.", change
            )
        elif (written, table.reading.delimiter) in (
            (".", ";"),
            (",", ";"),
            (",", "\t"),
            (",", "|"),
        ):
            notes[name] = Question(f"In {name!r}, is {example} {now} or {otherwise}?", keep, change)
    for name, mark in marks.items():
        table.restate(name, decimal=mark)
    return notes


def settle_durations(table: Table, name: str) -> list[str]:
    """If its cells are times of day or durations, and nobody has said what 45:30 starts with."""
    texts = table.cells(name).text.values
    if sum(bool(CLOCK.fullmatch(each)) for each in texts[:30]) <= len(texts[:30]) / 2:
        return []
    clocks = list(filter(None, map(CLOCK.fullmatch, texts)))
    short = [each for each in clocks if each[2] and not any(each.groups()[3:])]
    most = max((int(each[2]) for each in short), default=0)
    has_hours = any(each[4] for each in clocks)
    now, other = ("minutes", "hours") if has_hours or 24 < most < 60 else ("hours", "minutes")
    table.restate(name, duration=now)
    text = f"{name!r} holds times of day or durations, which are read as seconds."
    if not short:
        return [text]
    keep, change = (
        answer(f"It starts with {e}", f"columns.{name}.duration={e}") for e in (now, other)
    )
    if has_hours or most <= 24:
        return [Guess(f"{text} {short[0][0]} starts with {now}.", change)]
    return [Question(f"In {name!r}, does {short[0][0]} start with {now} or {other}?", keep, change)]


def holds_numbers(table: Table, name: str) -> bool:
    """Whether it is a column of numbers, with at most a few slips or some text around them."""
    cells, (values, unreadable, units) = table.cells(name), table.numbers(name)
    if are_sections(cells.text.values):
        return False
    # A few of these are kinds: dilutions such as 1:20, ages such as <30, doses in mg and g.
    if table.syntax(name).duration != "no" and are_few(table.labels(name)):
        return False
    has_limits = len(cells.text.values) <= _FEW and len(_limits(table, name))
    if (has_limits or units[1:]) and len(cells.written.values) <= _FEW:
        return False
    known = table.count - np.isnan(values).sum()
    if unreadable.sum() <= 0.1 * known:
        return bool(known)
    if _text_around(table, name):
        return True
    is_measured = len(np.unique(some_numbers(table, name))) > 20
    return is_measured and len(unreadable_cells(table, name)) <= _MOST_WORDS


def settle_number(table: Table, name: str, is_chosen: bool) -> list[str]:
    """From now on each cell is a number or missing. If the role `is_chosen`, nothing is asked."""
    notes: list[str] = []
    others = [
        answer(f"{title}", f"roles.{name}={role}")
        for title, role in (("It is a category", "category"), ("Leave the column out", "ignore"))
    ]
    count, around = int(table.numbers(name).unreadable.sum()), _text_around(table, name)
    is_all = bool(around) and np.isnan(table.numbers(name).values).all()
    if around and (is_all or (count > _STRAY_SHARE * table.count and not is_chosen)):
        example = unreadable_cells(table, name)[0]
        table.restate(name, strip=[*table.syntax(name).strip, *around])
        text = (
            f"{name!r} has text beside the number in {counted(count, 'cell')}, such as {example!r}."
        )
        strip = answer("Read just the number", f"columns.{name}.strip={'|'.join(around)}")
        drop = answer("Those cells are missing", f"roles.{name}=number")
        if is_all and not around[1:]:
            notes.append(Guess(f"{text} Just the number is read.", *others[:1]))
        elif not is_chosen:
            notes.append(
                Question(
                    f"{text} What are they?",
                    strip,
                    *([] if is_all else [drop]),
                    *others,
                    blocks=True,
                )
            )
    if words := unreadable_cells(table, name):
        cells = counted(int(table.numbers(name).unreadable.sum()), "cell")
        text = f"{name!r} has text in {cells} ({listed(words, 3)}), read as missing."
        answers = [answer("They are missing", f"roles.{name}=number"), *others]
        if around := _text_around(table, name):
            answers.insert(
                1, answer("Read just the number", f"columns.{name}.strip={'|'.join(around)}")
            )
        is_open = not is_chosen and any(re.search(r"\d", each) for each in words)
        notes.append(
            Question(f"{text} Is that right?", *answers) if is_open else Guess(text, *others[:1])
        )
        table.restate(name, missing=[*table.syntax(name).missing, *words])
    if len(limits := _limits(table, name)):
        example = table.cells(name).texts_in(limits[:1])[0]
        text = f"{name!r} has a limit in {counted(len(limits), 'cell')}, such as {example!r}."
        notes.append(Guess(f"{text} Each is read as the limit itself.", *others[:1]))
    if len(units := table.numbers(name).units) > 1:
        text = f"{name!r} mixes {listed(units)}, which are not converted."
        keep = answer("Read the numbers as they stand", f"roles.{name}=number")
        notes.append(
            text
            if is_chosen
            else Question(f"{text} Convert them, or choose.", keep, others[1], blocks=True)
        )
    return notes


def some_numbers(table: Table, name: str) -> Array:
    """All the known values of a short column, and an even sample of a long one's."""
    values = table.numbers(name).values
    values = values[~np.isnan(values)] if np.isnan(values).any() else values
    return values.take(np.linspace(0, len(values) - 1, min(len(values), _SAMPLE_ROWS)).astype(int))


def unreadable_cells(table: Table, name: str) -> list[str]:
    rows = np.flatnonzero(table.numbers(name).unreadable)
    return table.cells(name).take(rows).written.values if len(rows) else []


def _limits(table: Table, name: str) -> Array:
    """The rows that give a limit, such as <0.05 or 90+, in place of a number."""
    cells = table.cells(name)
    texts = cells.text.values if re.search("[<>≤≥+]", "".join(cells.text.values)) else []
    if not (limits := list(filter(_LIMIT.fullmatch, texts))):
        return np.zeros(0, int)
    return np.flatnonzero(cells.holding(limits) & ~np.isnan(table.numbers(name).values))


def _text_around(table: Table, name: str) -> list[str]:
    """The few texts that stand beside numbers, if they explain every cell that has a digit."""
    texts = table.cells(name).text.values
    if not table.numbers(name).unreadable.any() or len(table.cells(name).written.values) <= _FEW:
        return []
    around: Counter[str] = Counter()
    for cell in (each for each in unreadable_cells(table, name) if re.search(r"\d", each)):
        if not (found := _AROUND.fullmatch(cell)) or not fitting_marks(found[2]) or len(around) > 4:
            return []
        around.update(filter(None, (each.strip() for each in found.groups("")[::2])))
    # Codes such as 12A and site 12 are no numbers, unless plain ones stand beside them.
    is_spaced = all(each[0].isdigit() for each in texts[:30]) and any(
        " " in each or "." in each for each in texts[:30]
    )
    is_mixed = np.isnan(table.numbers(name).values).mean() < 0.8
    return sorted(around) if (is_spaced or is_mixed) and "|" not in "".join(around) else []


def _marked(table: Table, name: str) -> list[str]:
    texts = table.cells(name).text.values[:2000]
    return [
        each for each in texts if ("." in each or "," in each) and len(fitting_marks(each)) == 2
    ]


def _grouping_mark(table: Table, name: str) -> str:
    """1.250 beside 950 and 875 is a thousand and more. As a decimal it would be far below them."""
    marked = _marked(table, name)
    mark = "," if "," in marked[0] else "."
    whole = [
        int(each)
        for each in table.cells(name).text.values[:2000]
        if each.isdecimal() and len(each) < 9
    ]
    decimals = [number_in(each, mark)[0] for each in marked]
    is_below = len(whole) > 1 and max(whole) < 1000 and np.median(whole) > 3 * np.median(decimals)
    return mark if is_below else ""
