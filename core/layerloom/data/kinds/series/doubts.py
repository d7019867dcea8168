"""Tables whose rows need not be steps in time, or not from the oldest on."""

import re

from layerloom.data.advice.notes import Question, answer
from layerloom.data.dataset import ColumnReading
from layerloom.data.kinds.series.clocks import steady_directions
from layerloom.data.kinds.series.time_columns import is_named_as_time
from layerloom.data.kinds.table.numbers import holds_numbers
from layerloom.runtime.base.errors import listed
from layerloom.runtime.kinds.table.table import Table

_YEAR_OR_HOUR = re.compile(r"\b(1[89]|20)\d\d\b|\d:\d\d")


def ask_if_in_order(table: Table, columns: list[ColumnReading]) -> Question | None:
    """Towns come in any order. Ids that repeat without a time may be users beside their films."""
    if any(each.role == "date" for each in columns):
        return None
    (values,) = (each.name for each in columns if each.is_input)
    others = [each for each in columns if each.name != values]
    has_time = any(is_named_as_time(each.name) for each in others)
    names = [each.name for each in others if _names_rows(table, each.name)]
    ids = [each.name for each in others if each.repeats and not has_time]
    if not (beside := list(dict.fromkeys(names + ids))):
        return None
    answers = [answer("Yes, oldest first: forecast it", "task=forecast")]
    answers += [answer(f"No, learn it from the letters of {n!r}", f"roles.{n}=text") for n in names]
    answers += [answer(f"No, learn it for each {n!r}", f"roles.{n}=category") for n in ids]
    if ids and not (table.numbers(values).values % 1 > 0).any():
        answers.append(answer("No, they are pairs, as of a user and a film", "task=link"))
    text = (
        f"Beside {listed(beside, 3)}, there is no column to learn {values!r} from. Are the rows "
        "steps in time? If they label images, give the folder that holds both."
    )
    return Question(text, *answers, blocks=True)


def ask_for_order(table: Table, columns: list[ColumnReading], by: list[str]) -> Question | None:
    """For a table without a known time, but with a column that may be one."""
    others = [e for e in columns if not (e.is_target or e.name in (*by, *table.added))]
    numeric = [each.name for each in others if holds_numbers(table, each.name)]
    as_it_is = answer("Yes, the first row is the oldest", "split_by=time")
    if falling := [name for name, way in steady_directions(table, numeric, by).items() if way < 0]:
        text = f"{listed(falling, 3)} falls steadily, as a time does if the newest row is first."
        answers = (answer(f"No, {n!r} is the time", f"split_by=time:{n}") for n in falling)
        return Question(f"{text} Is the first row the oldest?", *answers, as_it_is, blocks=True)
    unused = (each.name for each in others if each.role in ("identifier", "ignore"))
    if not (unread := [name for name in unused if _may_be_time(table, name, name in numeric)]):
        return None
    text = (
        f"{listed(unread, 3)} gives no order in time. Is the first row the oldest? If not, write "
        "the times as 2026-01-31 13:00, or sort the rows."
    )
    return Question(text, as_it_is, blocks=True)


def _may_be_time(table: Table, name: str, is_numeric: bool) -> bool:
    cells = table.labels(name).values[:30]
    is_spelled_so = not is_numeric and all(map(_YEAR_OR_HOUR.search, cells))
    return bool(cells[1:]) and (is_named_as_time(name) or is_spelled_so)


def _names_rows(table: Table, name: str) -> bool:
    is_text = len(table.labels(name).values) > 1 and not holds_numbers(table, name)
    return is_text and not (is_named_as_time(name) or name in (*table.added, table.parts()[0]))
