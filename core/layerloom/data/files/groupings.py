"""Unused columns that may tell whom or where files are from, and so which must stay together."""

from layerloom.data.advice.notes import Question, answer
from layerloom.data.dataset import ColumnReading
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.base.errors import listed
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.encoding import Targets
from layerloom.runtime.model.source import TRAIN

_FEWEST_GROUPS = 3  # one for each part of the split
_MOST_ANSWERS, _LONGEST_VALUE = 5, 24  # An id may be a long hash.


def possible_groups(
    table: Table, readings: list[ColumnReading], targets: Targets, settings: DataSettings
) -> list[str]:
    """Empty if the split is settled already."""
    is_given = (table.parts()[1] != TRAIN).any()
    if settings.split_by.method != "auto" or targets.method != "stratified" or is_given:
        return []
    unused = [each.name for each in readings if each.role == "ignore"]
    names = [n for n in unused if _FEWEST_GROUPS <= len(table.labels(n).values) <= table.count / 2]
    if not (classes := targets.classes):
        return names
    # With one value to a class, holding out a value would hold out the class.
    class_count = _count(table, classes)
    return [name for name in names if _count(table, [name, *classes]) > class_count]


def tells_target(table: Table, name: str, targets: Targets) -> bool:
    """Whether the files with one value have one answer, so that recognising the value is enough."""
    wanted = [*targets.classes, *targets.numbers, *targets.labels]
    return bool(wanted) and _count(table, [name, *wanted]) == _count(table, [name])


def ask_for_group(table: Table, names: list[str], pressing: list[str], whom: str) -> list[str]:
    """`pressing` are those that would surely flatter the scores, so that training must wait."""
    text = (
        f"Does one of these tell {whom}? If so, keep each in one part of the split, and the "
        "scores will hold for new ones."
    )
    offered = list(dict.fromkeys([*pressing, *names]))[:_MOST_ANSWERS]
    answers = [answer(with_values(table, name), f"split_by=group:{name}") for name in offered]
    no = answer("No", "split_by=stratified")
    return [Question(text, *answers, no, blocks=bool(pressing))] if names else []


def with_values(table: Table, name: str) -> str:
    values = [each[:_LONGEST_VALUE] for each in table.labels(name).values]
    return f"{name}: {listed(values, 2)}"


def _count(table: Table, columns: list[str]) -> int:
    return int(table.groups(columns, missing_apart=False).max()) + 1
