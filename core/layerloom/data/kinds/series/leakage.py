"""Inputs of a forecast that hold the target's future."""

import numpy as np

from layerloom.data.advice.notes import Question, answer
from layerloom.data.dataset import ColumnReading
from layerloom.data.kinds.table.choices import chosen_roles
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.base.errors import counted
from layerloom.runtime.kinds.series.windows import Series
from layerloom.runtime.model.source import Array

_ROWS, _FEWEST_ROWS, _MOST_COLUMNS, _LONGEST_LEAD = 2000, 20, 50, 30
_ALIKE = 0.999  # correlation


def ask_if_future(
    series: Series, readings: list[ColumnReading], known: list[str], settings: DataSettings
) -> list[str]:
    """Such as tomorrow's price in today's row, or the target in other units, known ahead."""
    table, chosen = series.steps, chosen_roles(series.steps.columns, settings)
    numeric = [each for each in readings if each.role == "number"]
    target = next(each.name for each in numeric if each.is_target)
    inputs = [each.name for each in numeric if not (each.is_target or each.name in chosen)]

    def changes(name: str) -> Array:
        """Any two trends are alike, so it is their steps that are compared."""
        steps = np.diff(table.numbers(name).values[series.rows[:_ROWS]])
        return np.where(np.diff(series.stretches[:_ROWS]) == 0, steps, np.nan)

    wanted, questions = changes(target), list[str]()
    for name in inputs[:_MOST_COLUMNS]:
        own, leads = changes(name), range(0 if name in known else 1, _LONGEST_LEAD + 1)
        for lead in (each for each in leads if _are_alike(own, wanted[each:])):
            when = f"from {counted(lead, 'step')} later" if lead else "and is known ahead"
            text = f"{name!r} mirrors {target!r} {when}. Will you really have it when you forecast?"
            others = [f"series.known={'|'.join(e for e in known if e != name)}"] if known else []
            drop = answer("Leave it out", f"roles.{name}=ignore", *others)
            questions.append(Question(text, drop, answer("It is known", f"roles.{name}=number")))
            break
    return questions


def _are_alike(first: Array, second: Array) -> bool:
    pair = np.stack([first[: len(second)], second])
    pair = pair[:, np.isfinite(pair).all(axis=0)]
    varies = pair.shape[1] >= _FEWEST_ROWS and np.ptp(pair, axis=1).all()
    return bool(varies and abs(np.corrcoef(pair)[0, 1]) > _ALIKE)
