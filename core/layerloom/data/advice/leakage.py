"""Columns that give the target away. A model that reads them scores well and is of no use."""

from dataclasses import dataclass, replace

import numpy as np

from layerloom.data.advice.notes import Guess, Question, answer
from layerloom.data.dataset import ColumnReading
from layerloom.data.kinds.table.numbers import holds_numbers
from layerloom.runtime.base.errors import Caution, listed
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.source import Array

_FEWEST_ROWS, _MOST_ROWS = 30, 2000
_MOST_COLUMNS = 150  # for a search among sums
_ROUNDING = 0.002  # of the target's spread
_MOST_TERMS = 12
# The share of the target's variance, or of a constant guess's errors, that a column accounts for.
_NEARLY_EQUAL, _NEARLY_RESCALED, _NEARLY_TELLS, _SOME_SIGNAL = 0.7, 0.97, 0.85, 0.1
_MOST_ASKED = 3  # More such columns are measurements of one thing, as along a spectrum.


@dataclass(frozen=True)
class Leak:
    columns: list[str]
    reason: str
    is_copy: bool = False  # beyond any doubt
    is_sum: bool = False


def without_leaks(
    table: Table, readings: list[ColumnReading], chosen: set[str]
) -> list[ColumnReading]:
    """Copies and parts of a target are left out, and near copies asked about, unless `chosen`."""
    rows = np.random.default_rng(0).permutation(min(table.count, 50 * _MOST_ROWS))[:_MOST_ROWS]
    rows = rows * (table.count // min(table.count, 50 * _MOST_ROWS))
    for target in [each for each in readings if each.is_target and len(rows) >= _FEWEST_ROWS]:
        features = [each for each in readings if each.is_feature]
        search = _of_numbers if target.role == "number" else _of_classes
        for leak in search(table, features, target.name, rows):
            suspects = [each for each in features if each.name in leak.columns]
            others = [each for each in readings if each.is_input and each not in suspects]
            is_sure, names = leak.is_copy or leak.is_sum, listed(leak.columns)
            if not others or chosen.intersection(leak.columns):
                if others and is_sure:
                    table.notes.append(Caution(f"Check {names}: {leak.reason}."))
                continue
            them = "them" if leak.columns[1:] else "it"
            use = answer(f"Use {them}", *(f"roles.{each.name}={each.role}" for each in suspects))
            drop = answer(f"Leave {them} out", *(f"roles.{each.name}=ignore" for each in suspects))
            ask = f"Will you know {them} before you know {target.name!r}? If not, this is leakage."
            if leak.is_copy:
                table.notes.append(Guess(f"Not used: {names}, since {leak.reason}.", use))
            elif leak.is_sum:
                # Left out, they might leave nothing to learn from; used, they might give it away.
                blocks = not _tell_something(table, others, target.name, rows)
                text = f"Not used for now: {names}, since {leak.reason}. {ask}"
                table.notes.append(Question(text, drop, use, blocks=blocks))
            else:
                table.notes.append(Question(f"Check {names}: {leak.reason}. {ask}", drop, use))
            if is_sure:
                readings = [replace(e, role="ignore") if e in suspects else e for e in readings]
    return readings


def _of_classes(
    table: Table, features: list[ColumnReading], target: str, rows: Array
) -> list[Leak]:
    rows = rows[table.labels(target).codes[rows] >= 0]
    classes = np.unique(table.labels(target).codes[rows], return_inverse=True)[1]
    sizes, leaks = np.bincount(classes), []
    for each in features if len(sizes) > 1 and np.sort(sizes)[-2] >= 5 else ():
        if each.role == "number":
            values = np.nan_to_num(table.numbers(each.name).values[rows], nan=-np.inf)
        else:
            values = table.labels(each.name).codes[rows]
        order = np.argsort(values, kind="stable")
        steps, changes = values[order][1:] != values[order][:-1], np.diff(classes[order]) != 0
        is_pure, count = not (changes & ~steps).any(), steps.sum() + 1
        if is_pure and count == len(sizes):
            leaks.append(Leak([each.name], f"it gives {target!r} away, under other names", True))
        elif is_pure and (changes.sum() + 1 == len(sizes) or count <= len(rows) / 10):
            leaks.append(Leak([each.name], f"it alone tells {target!r} without error"))
        elif count <= min(3 * len(sizes), len(rows) / 10) and len(sizes) <= _MOST_ROWS / 10:
            pairs = np.zeros((count, len(sizes)))
            np.add.at(pairs, (np.append(0, steps.cumsum()), classes[order]), 1)
            right = pairs.max(axis=1).sum()
            if (right - sizes.max()) / (len(rows) - sizes.max()) > _NEARLY_TELLS:
                reason = f"it alone tells {target!r} in {right / len(rows):.0%} of the rows"
                leaks.append(Leak([each.name], reason))
    # Classes that are numbers may be a total, or one of several columns that hold a single 1.
    if len(sizes) > 1 and holds_numbers(table, target):
        told = {name for each in leaks for name in each.columns}
        numeric = [
            each.name for each in features if each.role == "number" and each.name not in told
        ]
        leaks += _sums(table, numeric, target, rows)
    return _fewest(leaks)


def _of_numbers(
    table: Table, features: list[ColumnReading], target: str, rows: Array
) -> list[Leak]:
    rows = rows[~np.isnan(table.numbers(target).values[rows])]
    wanted = table.numbers(target).values[rows].astype(float)
    numeric = [
        each.name for each in features if each.role == "number" and len(np.unique(wanted)) > 2
    ]
    columns, leaks, near = {n: table.numbers(n).values[rows].astype(float) for n in numeric}, [], []
    for name, values in list(columns.items()):
        if _rises_with(values, wanted) or _rises_with(-values, wanted):
            reason = f"it gives {target!r} away, on another scale"
            leaks.append(Leak([name], reason, _is_rescaled(values, wanted)))
            del columns[name]
        elif _is_near(values, wanted):
            reason = f"it nearly equals {target!r}, like a prediction of it or a second outcome"
            near.append(Leak([name], reason))
    leaks += _sums(table, list(columns), target, rows)
    return _fewest(
        leaks + [each for each in near if not any(each.columns[0] in e.columns for e in leaks)]
    )


def _sums(table: Table, names: list[str], target: str, rows: Array) -> list[Leak]:
    rows, leaks = rows[~np.isnan(table.numbers(target).values[rows])], []
    if len(rows) < _FEWEST_ROWS or len(names) > 2 * _MOST_COLUMNS:
        return []
    wanted = table.numbers(target).values[rows].astype(float)
    columns = {name: table.numbers(name).values[rows].astype(float) for name in names}
    columns = {n: v for n, v in columns.items() if np.isnan(v).mean() < 0.1 and np.nanstd(v)}
    while 1 < len(columns) <= _MOST_COLUMNS and (weights := _exact_fit(columns, wanted)):
        is_sum = all(abs(abs(weight) - 1) < 0.01 for weight in weights.values())
        terms = " ".join(f"{'+' if w > 0 else '−'} {n}" for n, w in weights.items())
        rest = wanted - sum(weight * columns[name] for name, weight in weights.items())
        verb = "equals" if abs(np.nanmean(rest)) < 0.01 * wanted.std() else "and a constant give"
        how = f"{terms.removeprefix('+ ')} {verb}" if is_sum else "a weighted sum gives exactly"
        leaks.append(Leak(list(weights), f"{how} {target!r}", is_sum=is_sum))
        columns = {name: values for name, values in columns.items() if name not in weights}
    return leaks


def _fewest(leaks: list[Leak]) -> list[Leak]:
    sure = [each for each in leaks if each.is_copy or each.is_sum]
    return sure + [each for each in leaks if each not in sure][:_MOST_ASKED]


def _is_near(values: Array, wanted: Array) -> bool:
    values, wanted = values[~np.isnan(values)], wanted[~np.isnan(values)]
    if len(values) < _FEWEST_ROWS or not (values.std() and wanted.std()):
        return False
    as_it_is = 1 - np.mean((values - wanted) ** 2) / wanted.var()
    return bool(
        as_it_is > _NEARLY_EQUAL or np.corrcoef(values, wanted)[0, 1] ** 2 > _NEARLY_RESCALED
    )


def _tell_something(table: Table, inputs: list[ColumnReading], target: str, rows: Array) -> bool:
    """Whether any of the columns goes with the target more closely than chance would have it."""
    wanted = table.numbers(target).values[rows].astype(float)
    for name in (each.name for each in inputs if each.role == "number"):
        values = table.numbers(name).values[rows].astype(float)
        known = ~np.isnan(values + wanted)
        if known.sum() >= _FEWEST_ROWS and values[known].std() and wanted[known].std():
            share = np.corrcoef(values[known], wanted[known])[0, 1] ** 2
            if share > max(_SOME_SIGNAL, 12 / known.sum()):
                return True
    return False


def _rises_with(values: Array, wanted: Array) -> bool:
    known = ~np.isnan(values)
    order = np.lexsort((values[known], wanted[known]))
    steps, target_steps = np.diff(values[known][order]), np.diff(wanted[known][order])
    is_fine = known.sum() >= _FEWEST_ROWS and (steps > 0).sum() >= max(
        2, 0.5 * (target_steps > 0).sum()
    )
    return bool(is_fine and (steps >= 0).all() and not steps[target_steps == 0].any())


def _is_rescaled(values: Array, wanted: Array) -> bool:
    """By a change of units or a logarithm. Other columns, such as the year, may rise by chance."""
    values, wanted = values[~np.isnan(values)], wanted[~np.isnan(values)]
    pairs = [(values, wanted)]
    for one, other in ((values, wanted), (wanted, values)):
        pairs += [(np.log(one + shift), other) for shift in (0, 1) if one.min() + shift > 0]
    return any(abs(np.corrcoef(*pair)[0, 1]) > 1 - _ROUNDING**2 * 10 for pair in pairs)


def _exact_fit(columns: dict[str, Array], wanted: Array) -> dict[str, float]:
    """The weights of the fewest columns that add up to the target, if any do."""
    matrix = np.column_stack(list(columns.values()))
    whole = ~np.isnan(matrix).any(axis=1)
    if whole.sum() < max(_FEWEST_ROWS, 2 * len(columns)):
        return {}
    matrix = matrix[whole] - matrix[whole].mean(axis=0)
    wanted = wanted[whole] - wanted[whole].mean()
    scales = np.maximum(matrix.std(axis=0), 1e-30)

    def fit(chosen: list[int]) -> Array | None:
        scaled = matrix[:, chosen] / scales[chosen]
        weights: Array = np.linalg.lstsq(scaled, wanted)[0]
        return weights if (scaled @ weights - wanted).std() <= _ROUNDING * wanted.std() else None

    chosen = list(range(len(columns)))
    if not wanted.std() or (weights := fit(chosen)) is None:
        return {}
    for index in np.argsort(np.abs(weights)).tolist():
        fewer = [each for each in chosen if each != index]
        if fewer and (found := fit(fewer)) is not None:
            chosen, weights = fewer, found
    names = [list(columns)[index] for index in chosen]
    return (
        dict(zip(names, weights / scales[chosen], strict=True)) if len(names) <= _MOST_TERMS else {}
    )
