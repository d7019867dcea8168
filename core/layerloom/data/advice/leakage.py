"""Columns that give the target away. A model that reads them scores well and is of no use."""

from dataclasses import replace

import numpy as np

from layerloom.data.dataset import ColumnReading
from layerloom.runtime.base.errors import Caution, listed
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.source import Array, Labels

_FEWEST_ROWS, _MOST_ROWS = 30, 2000
_MOST_COLUMNS = 150  # for a search among sums
_ROUNDING = 0.002  # of the target's spread
_MOST_TERMS = 12


def without_leaks(
    table: Table, readings: list[ColumnReading], kept: set[str]
) -> list[ColumnReading]:
    """Copies of a target, and columns that add up to it, are ignored unless they are all there is.

    The user has asked for the columns in `kept`, so these are only pointed out.
    """
    rows = np.random.default_rng(0).permutation(min(table.count, 50 * _MOST_ROWS))[:_MOST_ROWS]
    rows = rows * (table.count // min(table.count, 50 * _MOST_ROWS))
    for target in [each for each in readings if each.is_target and len(rows) >= _FEWEST_ROWS]:
        features = [each for each in readings if each.is_feature]
        search = _copies_of_classes if target.role == "category" else _copies_of_numbers
        for names, reason, is_certain in search(table, features, target.name, rows):
            others = [each for each in readings if each.is_input and each.name not in names]
            if is_certain and others and not kept.intersection(names):
                readings = [
                    replace(each, role="ignore", reason=reason, gives_away=True)
                    if each.name in names
                    else each
                    for each in readings
                ]
            elif others:
                table.notes.append(
                    Caution(
                        f"Check {listed(names)}: {reason}. Ignore it if it is known only later."
                    )
                )
    return readings


Leak = tuple[list[str], str, bool]  # the columns, why, and whether chance is ruled out


def _copies_of_classes(
    table: Table, features: list[ColumnReading], target: str, rows: Array
) -> list[Leak]:
    classes, leaks = _codes(table.labels(target).take(rows)), []
    rows, classes = rows[classes >= 0], classes[classes >= 0]
    count = len(np.unique(classes))
    for each in features if count > 1 and np.sort(np.bincount(classes))[-2] >= 5 else ():
        if each.role == "number":
            values = np.nan_to_num(table.numbers(each.name).values[rows], nan=-np.inf)
        else:
            values = _codes(table.labels(each.name).take(rows))
        order = np.argsort(values, kind="stable")
        steps, changes = values[order][1:] != values[order][:-1], np.diff(classes[order]) != 0
        if (changes & ~steps).any():
            continue
        if steps.sum() + 1 == count:
            leaks.append(([each.name], f"it gives {target!r} away, under other names", True))
        elif changes.sum() + 1 == count or steps.sum() < len(rows) / 10:
            leaks.append(([each.name], f"it alone tells {target!r} without error", False))
    return leaks


def _copies_of_numbers(
    table: Table, features: list[ColumnReading], target: str, rows: Array
) -> list[Leak]:
    wanted = table.numbers(target).values[rows].astype(float)
    rows, wanted = rows[~np.isnan(wanted)], wanted[~np.isnan(wanted)]
    columns = {
        each.name: table.numbers(each.name).values[rows].astype(float)
        for each in features
        if each.role == "number" and len(np.unique(wanted)) > 2
    }
    leaks = []
    for name, values in list(columns.items()):
        if _rises_with(values, wanted) or _rises_with(-values, wanted):
            leaks.append(
                (
                    [name],
                    f"it gives {target!r} away, on another scale",
                    _is_rescaled(values, wanted),
                )
            )
            del columns[name]
    columns = {n: v for n, v in columns.items() if np.isnan(v).mean() < 0.1 and np.nanstd(v)}
    while 1 < len(columns) <= _MOST_COLUMNS and (weights := _exact_fit(columns, wanted)):
        is_sum = all(abs(abs(weight) - 1) < 0.01 for weight in weights.values())
        terms = " ".join(f"{'+' if w > 0 else '−'} {n}" for n, w in weights.items())
        how = f"{terms.removeprefix('+ ')} equals" if is_sum else "a weighted sum gives exactly"
        leaks.append((list(weights), f"{how} {target!r}", is_sum))
        columns = {name: values for name, values in columns.items() if name not in weights}
    return leaks


def _codes(labels: Labels) -> Array:
    used, codes = np.unique(labels.codes, return_inverse=True)
    return Labels([labels.values[c] if c >= 0 else "" for c in used], codes).merged_codes()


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
    matrix, wanted = (
        matrix[whole] - matrix[whole].mean(axis=0),
        wanted[whole] - wanted[whole].mean(),
    )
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
