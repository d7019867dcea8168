"""The encoders of a table's columns, fitted to the training rows."""

import math
from dataclasses import replace

import numpy as np

from layerloom.data.dataset import ColumnReading
from layerloom.data.kinds.table.labels import distinct_labels, target_classes
from layerloom.data.kinds.table.numbers import some_numbers
from layerloom.data.kinds.text.fitting import fit_text, least_samples
from layerloom.project.data_settings import TextOptions
from layerloom.runtime.base.errors import Caution, UserError, counted, listed
from layerloom.runtime.kinds.table import dates
from layerloom.runtime.kinds.table.encoders import (
    ClassEncoder,
    Column,
    ColumnsEncoder,
    EmbeddedEncoder,
    LabelsEncoder,
)
from layerloom.runtime.kinds.table.spelling import fitting_marks
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.encoding import Encoder
from layerloom.runtime.model.source import Array

MAX_CATEGORIES, MAX_EMBEDDED = 1000, 1_000_000
_MEDIAN_ROWS = 100_000
_TELLING_GAPS = 0.02  # From this share on, that a value is missing may itself mean something.


def fit_inputs(
    table: Table, readings: list[ColumnReading], rows: Array, text: TextOptions
) -> dict[str, Encoder]:
    """A field for each text, one for the embedded categories, and one for the other columns."""
    inputs: dict[str, Encoder] = {
        each.name: fit_text(table, each.name, rows, text)
        for each in readings
        if each.role == "text"
    }
    embedded = [each for each in readings if each.role == "embedded"]
    if plain := [each for each in readings if each.is_feature and each not in embedded]:
        name = "columns" if "features" in inputs else "features"
        inputs[name] = ColumnsEncoder(fit_features(table, plain, rows, flags_gaps=True))
    if embedded:
        name = "embedded" if "categories" in inputs else "categories"
        inputs[name] = EmbeddedEncoder(
            [_fit_embedded(table, each.name, rows, text) for each in embedded]
        )
    return inputs


def fit_features(
    table: Table,
    readings: list[ColumnReading],
    rows: Array,
    *,
    flags_gaps: bool = False,
    trend: bool = True,
    shifts: bool = True,
    gaps: str = "the training median",
) -> list[Column]:
    require_inputs(table, readings)
    for is_number, fate in ((True, f"takes {gaps}"), (False, "counts as none of the categories")):
        alike = (each for each in readings if (each.role in ("number", "date")) == is_number)
        if missing := {each.name: each.missing for each in alike if each.missing}:
            count = counted(sum(missing.values()), "missing value")
            table.notes.append(f"{count} in {listed(list(missing), 3)}: each {fate}.")
    columns = []
    for each in readings:
        if each.role in ("category", "embedded", "labels"):
            columns.append(_fit_category(table, each.name, rows))
            continue
        is_date = each.role == "date"
        values = table.dates(each.name) if is_date else table.numbers(each.name).values
        values = values[rows[:: 1 + len(rows) // _MEDIAN_ROWS]]
        known = values[~np.isnan(values)]
        # A number that was taken as missing may mean "at least this", so it always gets the flag.
        has_many_gaps = len(known) < (1 - _TELLING_GAPS) * len(values)
        has_codes = each.missing > 0 and any(map(fitting_marks, table.syntax(each.name).missing))
        column = Column(
            each.name,
            fill=float(np.median(known)) if len(known) else 0.0,
            flags_gaps=flags_gaps and (has_many_gaps or has_codes),
        )
        if not is_date:
            columns.append(_fit_number(table, column, known, shifts))
        elif parts := ([dates.TREND] if trend else []) + _cycles(known):
            columns.append(replace(column, date_parts=parts))
    return columns


def fit_outputs(table: Table, readings: list[ColumnReading]) -> dict[str, Encoder]:
    targets = [each for each in readings if each.is_target]
    outputs: dict[str, Encoder] = {
        each.name: ClassEncoder(each.name, target_classes(table, each.name))
        for each in targets
        if each.role == "category"
    }
    for name in (each.name for each in targets if each.role == "labels"):
        outputs[name] = LabelsEncoder(
            name, target_classes(table, name), table.syntax(name).separator
        )
    if names := [each.name for each in targets if each.role == "number"]:
        fitted = (_fit_number(table, Column(n), some_numbers(table, n), True) for n in names)
        outputs[", ".join(names)] = ColumnsEncoder(
            [Column(e.name, origin=e.origin) for e in fitted]
        )
    return outputs


def require_inputs(table: Table, inputs: list[ColumnReading]) -> None:
    if not inputs:
        raise UserError(
            f"{table.path} has no column to learn from, besides the target. Its columns are "
            f"{listed(table.columns)}. To read names letter by letter, give them the role text. If "
            "the rows are steps in time, choose the task forecast. If they are pairs, such as a "
            "user and a film, choose the task link. If they label images, give the folder that "
            "holds both."
        )


def _fit_number(table: Table, column: Column, known: Array, shifts: bool) -> Column:
    if not len(known):
        return column
    low, high, origin = float(known.min()), float(known.max()), 0.0
    # 32 bits give fewer than a thousand steps across the range, and lose some.
    is_coarse = 0 < high - low < 1000 * float(np.spacing(np.float32(max(high, -low))))
    if is_coarse and (known.astype(np.float32) != known).any():
        origin = round(low, -math.ceil(math.log10(high - low)))
    if origin and not shifts:
        text = f"{column.name!r} varies too little beside its size for a network's 7 digits."
        table.notes.append(Caution(f"{text} Subtract about {low:.12g} from it."))
    units = table.numbers(column.name).units
    return replace(column, units=units, ends=[low, high], origin=origin if shifts else 0.0)


def _cycles(seconds: Array) -> list[str]:
    """Those that the dates go through more than once, and are close enough together to show."""
    moments = np.unique(seconds)
    if len(moments) < 3:
        return []
    step, span = np.median(np.diff(moments)), np.ptp(moments)
    cycles = [name for name, period in dates.PERIODS.items() if step < period / 2 < span / 3]
    # Scattered days still have their weekday, and scattered times their hour.
    is_scattered = np.diff(moments).max() > 3 * np.diff(moments).min()
    if is_scattered and span > 3 * dates.PERIODS["week"]:
        cycles += ["week", *(["day"] if len(np.unique(moments % dates.DAY)) > 2 else [])]
    return list(dict.fromkeys(cycles))


def _fit_category(table: Table, name: str, rows: Array) -> Column:
    _check_count(table, name, MAX_CATEGORIES, "Embed the column or ignore it")
    return Column(name, categories=distinct_labels(table, name, rows) or [""])


def _fit_embedded(table: Table, name: str, rows: Array, text: TextOptions) -> Column:
    _check_count(table, name, MAX_EMBEDDED, "Ignore the column")
    return Column(name, categories=distinct_labels(table, name, rows, least_samples(rows, text)))


def _check_count(table: Table, name: str, most: int, advice: str) -> None:
    is_many = len(table.labels(name).values) > most
    if is_many and (count := len(distinct_labels(table, name, slice(None)))) > most:
        raise UserError(
            f"{table.path}: {name!r} has {count:,} categories, and the limit is {most:,}. {advice}."
        )
