"""A lone column of numbers whose rows need not be steps in time."""

from layerloom.data.advice.notes import Question, answer
from layerloom.data.dataset import ColumnReading
from layerloom.data.kinds.series.time_columns import is_named_as_time
from layerloom.data.kinds.table.numbers import holds_numbers
from layerloom.runtime.base.errors import listed
from layerloom.runtime.kinds.table.table import Table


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


def _names_rows(table: Table, name: str) -> bool:
    is_text = len(table.labels(name).values) > 1 and not holds_numbers(table, name)
    return is_text and not (is_named_as_time(name) or name in (*table.added, table.parts()[0]))
