"""Whether a column holds numbers, and in which syntax."""

import re
from collections import Counter

import numpy as np

from layerloom.data.advice.notes import Answer, Guess, Question, answer
from layerloom.data.kinds.table.labels import are_few, are_sections
from layerloom.project.data_settings import ColumnOptions
from layerloom.runtime.base.errors import counted, listed
from layerloom.runtime.kinds.table.spelling import CLOCK, fitting_marks, number_in
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.source import Array

_FEW, _SAMPLE_ROWS = 10, 20_000
_MOST_WORDS = 5  # such as ND and BDL, for a column that has them in many cells
_STRAY_SHARE = 0.02
_OTHER_UNIT = 20  # times the size
_LIMIT = re.compile(r"[<>≤≥].*|.*\d ?\+")
_AROUND = re.compile(r"([~≈]|[a-z]{1,6}\.? )?([-+]?\d[\d.,]*?)( ?[^\d.,][^\d]{0,11})?")
_POWER = re.compile(r"(?m)^\d+E\d+$")
_MARK_NAMES = {".": "point", ",": "comma"}
# The delimiters between which a mark may as well group thousands as start the decimals.
_DOUBTFUL_BETWEEN = {".": (";",), ",": (";", "\t", "|")}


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
        elif table.reading.delimiter in _DOUBTFUL_BETWEEN[written]:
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


def may_hold_numbers(table: Table, name: str) -> bool:
    """A quick look, which spares a long column of names the parsing of every cell."""
    cells = table.cells(name)
    sample = cells.text.values[:: 1 + len(cells.text.values) // 200]
    return (
        cells.values is not None
        or any(map(_AROUND.fullmatch, sample))
        or any(map(fitting_marks, sample))
        or table.syntax(name).duration != "no"
    )


def holds_numbers(table: Table, name: str) -> bool:
    """Whether it is a column of numbers, with at most a few slips or some text around them."""
    if not may_hold_numbers(table, name) or are_sections((cells := table.cells(name)).text.values):
        return False
    values, unreadable, units = table.numbers(name)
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


def ask_if_codes(table: Table, name: str) -> tuple[Question, ...]:
    """4E11 may be a well or a clone. Programs write the number as 4E+11, or beside 4.5E11."""
    texts = "\n".join(table.cells(name).text.values[:2000])
    if "E" not in texts or re.search("[.,+-]", texts) or not (found := _POWER.search(texts)):
        return ()
    text = f"In {name!r}, is {found[0]} a number or a code? For now it is a number."
    roles = {"A number": "number", "A code": "category"}
    return (Question(text, *(answer(title, f"roles.{name}={e}") for title, e in roles.items())),)


def settle_number(table: Table, name: str, options: ColumnOptions) -> list[str]:
    """From now on each cell is a number or missing."""
    is_open = options.others == "auto"
    notes = _settle_text_around(table, name) if is_open and not options.strip else []
    as_category = answer("It is a category", f"roles.{name}=category")
    leave_out = answer("Leave the column out", f"roles.{name}=ignore")
    if words := unreadable_cells(table, name):
        cells = counted(int(table.numbers(name).unreadable.sum()), "cell")
        text = f"{name!r} has text in {cells} ({listed(words, 3)}), read as missing."
        if is_open and any(re.search(r"\d", each) for each in words):
            answers = _answers_for_text(name, _text_around(table, name))
            notes.append(Question(f"{text} Is that right?", *answers, as_category, leave_out))
        else:
            notes.append(Guess(text, as_category))
        table.restate(name, missing=[*table.syntax(name).missing, *words])
    if len(limits := _limits(table, name)):
        example = table.cells(name).texts_in(limits[:1])[0]
        text = f"{name!r} has a limit in {counted(len(limits), 'cell')}, such as {example!r}."
        notes.append(Guess(f"{text} Each is read as the limit itself.", as_category))
    units = table.numbers(name).units
    if units[1:] or (units and _bare_ones_differ(table, name)):
        bare = "" if units[1:] else " with bare numbers of another size"
        text = f"{name!r} mixes {listed(units)}{bare}, which are not converted."
        keep = answer("Read the numbers as they stand", f"columns.{name}.others=accepted")
        asked = Question(f"{text} What should be done?", leave_out, keep, blocks=True)
        notes.append(asked if is_open else text)
    return notes


def _bare_ones_differ(table: Table, name: str) -> bool:
    """As 0.45 does from 45%. Numbers of the same size have only lost their unit."""
    rows = np.flatnonzero(abs(values := table.numbers(name).values) > 0)
    rows = rows[:: 1 + len(rows) // _SAMPLE_ROWS]
    has_unit = np.array([bool(number_in(e, ".")[1]) for e in table.cells(name).texts_in(rows)])
    if has_unit.all() or not has_unit.any():
        return False
    low, high = sorted(np.median(abs(values[rows[each]])) for each in (has_unit, ~has_unit))
    return bool(high > _OTHER_UNIT * low)


def _settle_text_around(table: Table, name: str) -> list[str]:
    """The p of 12.3 p may be a footnote's mark, but the k of 5k is not, so the user must say."""
    values, unreadable, _ = table.numbers(name)
    around, count = _text_around(table, name), int(unreadable.sum())
    if not around or count <= _STRAY_SHARE * table.count:
        return []
    example = unreadable_cells(table, name)[0]
    table.restate(name, strip=around)
    text = f"{name!r} has text beside the number in {counted(count, 'cell')}, such as {example!r}."
    as_category = answer("It is a category", f"roles.{name}=category")
    if (is_all := bool(np.isnan(values).all())) and not around[1:]:
        return [Guess(f"{text} Just the number is read.", as_category)]
    answers = [*_answers_for_text(name, around)[: 1 if is_all else 2], as_category]
    answers.append(answer("Leave the column out", f"roles.{name}=ignore"))
    return [Question(f"{text} What are they?", *answers, blocks=True)]


def _answers_for_text(name: str, around: list[str]) -> list[Answer]:
    strip = answer("Read just the number", f"columns.{name}.strip={'|'.join(around)}")
    missing = answer("Those cells are missing", f"columns.{name}.others=accepted")
    return [strip, missing] if around else [missing]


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
