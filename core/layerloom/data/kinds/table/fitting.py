"""The encoders of a table's columns, fitted to the training rows."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from layerloom.data.classes import distinct_labels, target_classes
from layerloom.data.dataset import ColumnReading
from layerloom.data.kinds.table.roles import holds_sequences, some_numbers, unreadable_words
from layerloom.project.data_settings import TextOptions
from layerloom.runtime.base.errors import Caution, UserError, counted, listed
from layerloom.runtime.kinds.table import dates
from layerloom.runtime.kinds.table.encoders import Column
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.kinds.text.tokens import tokenise
from layerloom.runtime.model.encoders import (
    ClassEncoder,
    ColumnsEncoder,
    EmbeddedEncoder,
    Encoder,
    TextEncoder,
)
from layerloom.runtime.model.source import Array

MAX_CATEGORIES, MAX_EMBEDDED = 1000, 1_000_000
_MOST_TOKENS = 20_000
_MEDIAN_ROWS = 100_000
_TELLING_GAPS = 0.02  # From this share on, that a value is missing may itself mean something.


def fit_inputs(
    table: Table, readings: list[ColumnReading], rows: Array, text: TextOptions
) -> dict[str, Encoder]:
    """A field for each text, one for the embedded categories, and one for the other columns."""
    inputs: dict[str, Encoder] = {
        each.name: _fit_text(table, each.name, rows, text)
        for each in readings
        if each.role == "text"
    }
    embedded = [each for each in readings if each.role == "embedded"]
    if plain := [each for each in readings if each.is_feature and each not in embedded]:
        name = "columns" if "features" in inputs else "features"
        inputs[name] = ColumnsEncoder(fit_features(table, plain, rows, flags_gaps=True))
    if embedded:
        name = "embedded" if "categories" in inputs else "categories"
        inputs[name] = EmbeddedEncoder([_fit_embedded(table, each.name, rows) for each in embedded])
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
    if missing := sum(each.missing for each in readings):
        table.notes.append(
            f"{counted(missing, 'missing value')}: a number takes {gaps}, and a category counts "
            "as none of them."
        )
    columns = []
    for each in readings:
        if each.role in ("category", "embedded"):
            columns.append(_fit_category(table, each.name, rows))
            continue
        is_date = each.role == "date"
        values = (table.dates(each.name).seconds if is_date else table.numbers(each.name).values)[
            rows[:: 1 + len(rows) // _MEDIAN_ROWS]
        ]
        known = values[~np.isnan(values)]
        # A number that was taken for a gap may mean "at least this", so it always gets the flag.
        has_many_gaps = len(known) < (1 - _TELLING_GAPS) * len(values)
        column = Column(
            each.name,
            fill=float(np.median(known)) if len(known) else 0.0,
            gap_words=_gap_words(table, each.name, is_date),
            flags_gaps=flags_gaps and (has_many_gaps or each.name in table.marked),
        )
        if not is_date:
            columns.append(_fit_number(table, column, known, shifts and not each.is_target))
        elif parts := [dates.TREND] * trend + _cycles(known):
            columns.append(replace(column, date_parts=parts))
    return columns


def fit_outputs(table: Table, readings: list[ColumnReading]) -> dict[str, Encoder]:
    targets = [each for each in readings if each.is_target]
    outputs: dict[str, Encoder] = {
        each.name: ClassEncoder(each.name, target_classes(table, each.name))
        for each in targets
        if each.role == "category"
    }
    if names := [each.name for each in targets if each.role == "number"]:
        columns = [Column(name, gap_words=_gap_words(table, name, False)) for name in names]
        for name in names:
            _note_spellings(table, name)
            _note_rounding(table, name, some_numbers(table, name))
        outputs[", ".join(names)] = ColumnsEncoder(columns)
    return outputs


def require_inputs(table: Table, inputs: list[ColumnReading]) -> None:
    if not inputs:
        raise UserError(
            f"{table.path} has no column to learn from, besides the target. Its columns are "
            f"{listed(table.columns)}. If it labels images, give the folder that holds both."
        )


def _fit_number(table: Table, column: Column, known: Array, shifts: bool) -> Column:
    _note_spellings(table, column.name)
    if not len(known):
        return column
    low, high, origin = float(known.min()), float(known.max()), 0.0
    if not shifts:
        _note_rounding(table, column.name, known)
    elif _is_rounded_away(known, low, high):
        origin = round(low, -math.ceil(math.log10(high - low)))
    units = list(table.numbers(column.name).units)
    return replace(column, units=units, ends=[low, high], origin=origin)


def _is_rounded_away(known: Array, low: float, high: float) -> bool:
    """Whether 32 bits give fewer than a thousand steps across the range, and lose some."""
    is_coarse = 0 < high - low < 1000 * float(np.spacing(np.float32(max(high, -low))))
    return is_coarse and bool((known.astype(np.float32) != known).any())


def _note_rounding(table: Table, name: str, known: Array) -> None:
    if len(known) and _is_rounded_away(known, low := float(known.min()), float(known.max())):
        table.notes.append(
            Caution(
                f"{name!r} varies too little beside its size for a network's 7 digits. Subtract "
                f"about {low:.12g} from it."
            )
        )


def _note_spellings(table: Table, name: str) -> None:
    stored = table.stored[table.find(name)]
    if stored.is_clock:
        table.notes.append(f"{name!r} holds times of day or durations, which are read as seconds.")
    if len(stored.bounds):
        table.notes.append(
            f"{name!r} has a limit in {counted(len(stored.bounds), 'cell')}, such as "
            f"{stored.at(stored.bounds[0])!r}. Each is read as the limit itself."
        )
    if len(units := stored.numbers.units) > 1:
        table.notes.append(Caution(f"{name!r} mixes {listed(units)}, which are not converted."))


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
        cycles += ["week", *["day"] * (len(np.unique(moments % dates.DAY)) > 2)]
    return list(dict.fromkeys(cycles))


def _gap_words(table: Table, name: str, is_date: bool) -> list[str]:
    if is_date:
        unread = np.isnan(table.dates(name).seconds) & (table.labels(name).codes >= 0)
        words = distinct_labels(table.labels(name), unread, merge=False)
    else:
        unread, words = table.numbers(name).unreadable, unreadable_words(table, name)
    if words:
        cells = counted(int(unread.sum()), "cell")
        table.notes.append(f"{name!r} has text in {cells} ({listed(words, 3)}), read as missing.")
    return words


def _fit_category(table: Table, name: str, rows: Array) -> Column:
    _check_count(table, name, MAX_CATEGORIES, "Embed the column or ignore it")
    return Column(name, categories=distinct_labels(table.labels(name), rows) or [""])


def _fit_embedded(table: Table, name: str, rows: Array) -> Column:
    _check_count(table, name, MAX_EMBEDDED, "Ignore the column")
    # Values seen once are left unknown, so that training learns what to do with unknown ones.
    return Column(name, categories=distinct_labels(table.labels(name), rows, least=2))


def _check_count(table: Table, name: str, most: int, advice: str) -> None:
    if (count := len(table.labels(name).values)) > most:
        raise UserError(
            f"{table.path}: {name!r} has {count:,} categories, and the limit is {most:,}. {advice}."
        )


def _fit_text(table: Table, name: str, rows: Array, options: TextOptions) -> TextEncoder:
    labels = table.labels(name)
    if options.unit == "word" and holds_sequences(table, name):
        table.notes.append(f"{name!r} holds sequences, which are read by character.")
        options = options.replace(unit="character")
    texts = [
        tokenise(labels.values[code], options.unit) for code in labels.codes[rows] if code >= 0
    ]
    counts = Counter(token for text in texts for token in text).most_common(_MOST_TOKENS)
    # Words seen once are left unknown, so that training learns what to do with unknown words.
    vocabulary = [token for token, count in counts if count > 1 or options.unit == "character"]
    lengths = np.array([len(text) for text in texts] or [1])
    length = int(np.quantile(lengths, 0.99)) if options.length == "auto" else options.length
    if cut := int((lengths > length).sum()):
        table.notes.append(
            f"{name!r}: {counted(cut, 'training text')} cut to {length} {options.unit}s."
        )
    return TextEncoder(name, options.unit, vocabulary, max(1, length))
