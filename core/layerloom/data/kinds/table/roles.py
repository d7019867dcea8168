"""What each column of a table holds."""

import re
from dataclasses import replace
from typing import cast

import numpy as np

from layerloom.data.advice.notes import Guess, answer
from layerloom.data.dataset import ColumnReading
from layerloom.data.files.path_columns import ORIGINS
from layerloom.data.kinds.table import dates, labels, numbers, value_labels
from layerloom.data.kinds.table.choices import chosen_roles, chosen_syntax, options_of
from layerloom.data.kinds.table.other_rows import ask_if_stacked, rough_role
from layerloom.data.kinds.table.subjects import INDIVIDUALS, PEOPLE
from layerloom.project.data_settings import ColumnRole, DataSettings
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.progress import report
from layerloom.runtime.kinds.table.paths import LABEL
from layerloom.runtime.kinds.table.spelling import name_key
from layerloom.runtime.kinds.table.table import FILE, Table
from layerloom.runtime.kinds.text.tokens import word_count
from layerloom.runtime.model.source import Labels

_SENTENCE_WORDS, _SHORTEST_SEQUENCE, _EXACT_DIGITS = 6, 8, 15
# What a file may leave open, and so stays as it was when the project first met the data.
_SETTLED = ("decimal", "duration", "day_first", "century")
_GROUPS = re.compile(rf"(?i)groups|group_?ids?|({INDIVIDUALS})(s|_?ids?)?")
_SEQUENCE = re.compile(r"(.* )?(smiles|selfies|peptide)|(.* )?(dna|rna|protein|aa) seq(uence)?")
_RESIDUES = re.compile(r"[ACGTUNacgtun-]+|[ACDEFGHIKLMNPQRSTVWYX*-]+")
_IDENTIFIER = re.compile(r"(?i:(row|uu|gu)?id|.*[ _.-]id|id[ _.-].*)|.*[a-z]I[dD]")
# These name measurements too, such as NO for nitric oxide, so they must not repeat.
_COUNTER = re.compile(r"(?i:index|idx|no\.?|nr|#|row|record|unnamed: 0|__index_level_0__)")
_NUMBER_OF = re.compile(r"([Nn]r|NR|[Nn]o)\.?")
_CODE = re.compile(r".*\d.*|[A-Z.]{1,4}|[a-z]{1,2}|\w+[ _-][A-Z]")
_PADDED_CODE = re.compile(r"0[1-9]\d{3,}")  # 0930 may be a time, and 00045 a padded amount.
_NUMBERED = r"[ .-]?(id|no\.?|nr|num|number|code|name|initials|#)?"
_INDIVIDUAL = re.compile(f"({INDIVIDUALS}){_NUMBERED}")
_SHORT_IDENTIFIERS = ("pid", "sid", "eid")  # With a few values, pid is a political party.
_PERSON = re.compile(f"({PEOPLE}){_NUMBERED}")
_OCCASION = re.compile(f"(recording|session|trial|run|sequence|series|slide|file){_NUMBERED}")


def read_columns(table: Table, settings: DataSettings) -> list[ColumnReading]:
    """Guess each column's role and syntax, which the table reads it by from then on."""
    chosen, columns = chosen_roles(table.columns, settings), table.columns
    syntaxes = {name: chosen_syntax(name, columns, settings) for name in columns}
    for name in columns:
        table.restate(name, role=rough_role(table, name), **syntaxes[name])
    numeric = [n for n in columns if table.syntax(n).role == "number" or chosen.get(n) == "number"]
    on_marks = numbers.settle_decimal_marks(
        table, [n for n in numeric if "decimal" not in syntaxes[n]]
    )
    ask_if_stacked(table, numeric, settings)
    readings, parts = [], table.parts()[0]
    for number, name in enumerate(columns):
        report("Looking at the columns", number / len(columns))
        notes = [] if "duration" in syntaxes[name] else numbers.settle_durations(table, name)
        notes += [on_marks[name]] if name in on_marks else []
        if name == parts and name not in chosen:
            readings.append(ColumnReading(name, "ignore", reason="it gives the split"))
            continue
        guessed = (
            ColumnReading(name, chosen[name]) if name in chosen else _guess(table, name, settings)
        )
        if guessed.role == "number":
            guessed = replace(guessed, notes=(*guessed.notes, *notes))
        readings.append(settled(table, guessed, settings))
    return readings


def settled(table: Table, reading: ColumnReading, settings: DataSettings) -> ColumnReading:
    """With the syntax that its role needs."""
    name, role, notes = reading.name, reading.role, list(reading.notes)
    if role == "ignore":
        return reading
    table.restate(name, role=role)
    notes += value_labels.settle_labels(table, name, role)
    chosen = chosen_syntax(name, table.columns, settings)
    is_written = name not in table.added or name in table.reading.files.get("sheet_columns", ())
    is_chosen = name in chosen_roles(table.columns, settings)
    if role != "labels":
        table.restate(name, separator="")
    if role == "number":
        notes += numbers.settle_number(table, name, options_of(name, table.columns, settings))
    elif role == "date":
        table.restate(name, merges=False)
        is_timed = settings.task == "forecast" or settings.split_by.method == "time"
        notes += dates.settle_date(table, name, chosen, is_timed or len(table.columns) == 2)
    elif role == "text":
        table.restate(name, merges=False)
    elif role in ("category", "embedded", "labels") and is_written:
        if name in table.added:
            table.restate(name, merges=chosen.get("merges", True), keeps=[])
        has_missing = bool(options_of(name, table.columns, settings).missing)
        notes += labels.settle_missing_words(table, name, has_missing)
        notes += labels.settle_separator(table, name, is_chosen) if role == "labels" else []
        notes += labels.settle_spellings(table, name, chosen)
        notes += labels.ask_if_synonyms(table, name, chosen)
        labels.settle_booleans(table, name)
    elif role == "category" and labels.has_spellings(table, name):  # train/cat and test/Cat
        table.restate(name, merges=chosen.get("merges", True))
        notes += labels.settle_spellings(table, name, chosen)
    if (
        (stored := settings.stored_reading)
        and (then := stored.columns.get(name))
        and then.role == role
    ):
        table.restate(
            name, **{n: v for n in _SETTLED if (v := getattr(then, n)) not in ("", None, "no")}
        )
    if role in ("number", "date"):
        values = table.numbers(name).values if role == "number" else table.dates(name)
        if (missing := int(np.isnan(values).sum())) == table.count:
            raise UserError(f"{table.path}: {name!r} cannot be a {role}, as it holds none.")
        return replace(reading, missing=missing, notes=tuple(notes))
    cells = table.labels(name)
    missing = int((cells.codes < 0).sum())
    repeats = role == "identifier" and len(cells.values) < table.count - missing
    return replace(reading, missing=missing, repeats=repeats, notes=tuple(notes))


def _guess(table: Table, name: str, settings: DataSettings) -> ColumnReading:
    if name in table.added and (name in (FILE, *ORIGINS) or name == table.recording_column):
        return ColumnReading(name, "identifier")
    # A part of a path is an input only if the user says so.
    is_of_path = name in table.reading.files.get("paths", ())
    is_usual_target = name == LABEL and (not settings.targets or LABEL in settings.targets)
    if name in table.added and (name == "number" or (is_of_path and not is_usual_target)):
        return ColumnReading(name, "ignore")
    if value_labels.is_labelled(table, name):
        cells = table.labels(name)
        if is_named_as_identifier(name, len(cells.values), is_code=False):
            return ColumnReading(name, "identifier")
        return ColumnReading(name, "category" if labels.are_few(cells) else "embedded")
    if _names_groups(table, name):
        return ColumnReading(name, "identifier")
    if dates.holds_dates(table, name):
        return ColumnReading(name, "date")
    stored = settings.stored_reading.columns.get(name) if settings.stored_reading else None
    if (
        stored
        and stored.role in ("category", "embedded", "text", "identifier")
        and not stored.is_target
    ):
        guessed = _guess(table, name, settings.replace(reading=None))
        return (
            guessed
            if guessed.role in (stored.role, "number")
            else ColumnReading(name, cast(ColumnRole, stored.role))
        )
    if question := labels.ask_if_ticks(table, name):
        return ColumnReading(name, "category", notes=(question,))
    if labels.likely_separator(table, name, between_words=False):
        return ColumnReading(name, "labels")
    code = "" if stored and stored.role == "number" else _code(table, name)
    if code and not _is_numbered_identifier(table, name):
        text = f"{name!r} holds codes such as {code}, which are read as names and not as amounts."
        reading = _read_text(table, name)
        table.notes.append(Guess(text, answer("They are amounts", f"roles.{name}=number")))
        return reading
    if numbers.holds_numbers(table, name):
        if _is_numbered_identifier(table, name):
            return ColumnReading(name, "identifier")
        return ColumnReading(name, "number", notes=numbers.ask_if_codes(table, name))
    return _read_text(table, name)


def _code(table: Table, name: str) -> str:
    """An example, if the cells are digits of one length that would lose some as numbers."""
    cells = table.cells(name)
    texts = cells.text.values[:: 1 + len(cells.text.values) // 2000]
    long = [each for each in texts if len(each) > _EXACT_DIGITS and each.isdecimal()]
    merged = long[0] if len(set(map(float, long))) < len(long) else ""
    if not (example := next(filter(_PADDED_CODE.fullmatch, texts), merged)):
        return ""
    written = _some_labels(table.labels(name))
    return example if all(e.isdigit() and len(e) == len(example) for e in written) else ""


def _names_groups(table: Table, name: str) -> bool:
    """Whether the paths, or an array beside the samples, say which belong together."""
    is_array = table.cells(name).values is not None and not table.reading.delimiter
    is_origin = name in table.added and name in (*ORIGINS, *table.reading.files.get("joins", ()))
    return is_origin or (is_array and bool(_GROUPS.fullmatch(name)))


def holds_sequences(table: Table, name: str) -> bool:
    """Whether it holds DNA, proteins or SMILES, which are texts without words."""
    sample = _some_labels(table.labels(name))
    if not sample or np.median(list(map(len, sample))) < _SHORTEST_SEQUENCE:
        return False
    is_named_so = _SEQUENCE.fullmatch(name_key(name)) and not any(" " in each for each in sample)
    return bool(is_named_so or np.mean([bool(_RESIDUES.fullmatch(e)) for e in sample]) > 0.95)


def names_individual(table: Table, name: str) -> bool:
    key = name_key(name)
    return (
        _names_groups(table, name) or key in _SHORT_IDENTIFIERS or bool(_INDIVIDUAL.fullmatch(key))
    )


def is_constant(table: Table, name: str) -> bool:
    """A column with missing values is not, since it varies in whether it has a value."""
    is_number = table.syntax(name).role == "number" and not table.numbers(name).unreadable.any()
    values = table.numbers(name).values if is_number else table.labels(name).codes
    return bool(values[0] == values[-1] and (values == values[0]).all())


def _some_labels(cells: Labels) -> list[str]:
    return cells.values[:: max(1, len(cells.values) // 500)]


def _read_text(table: Table, name: str) -> ColumnReading:
    cells = table.labels(name)
    filled, distinct = int((cells.codes >= 0).sum()), len(cells.values)
    if not filled:
        return ColumnReading(name, "ignore", reason="it is empty")
    sample = _some_labels(cells)
    words = float(np.mean([word_count(each) for each in sample]))
    is_few = labels.are_few(cells)
    if (words >= _SENTENCE_WORDS or holds_sequences(table, name)) and not is_few:
        return ColumnReading(name, "text", is_prose=True)
    is_code = all(map(_CODE.fullmatch, sample))
    if is_named_as_identifier(name, distinct, is_code=is_code):
        return ColumnReading(name, "identifier")
    if is_few or distinct <= filled / 4:
        return ColumnReading(name, "category" if is_few else "embedded")
    if distinct == filled and words < 1.1:
        return ColumnReading(name, "identifier")
    reason = f"its {distinct:,} different values look like names or codes"
    return ColumnReading(name, "ignore", reason=reason, is_prose=words > 1.5)


def is_named_as_identifier(name: str, distinct: int, *, is_code: bool) -> bool:
    """A few values under such a name are more likely kinds: a subject at school, a type id."""
    key = name_key(name)
    if key in _SHORT_IDENTIFIERS:
        return distinct >= 8
    if _INDIVIDUAL.fullmatch(key):
        return distinct >= (3 if is_code or _PERSON.fullmatch(key) else 10)
    if _OCCASION.fullmatch(key):
        return distinct >= (4 if is_code else 10)
    return bool(_IDENTIFIER.fullmatch(name)) and distinct >= 10


def _is_numbered_identifier(table: Table, name: str) -> bool:
    is_first = name == table.columns[0] and len(table.columns) > 2
    is_counter = bool(_COUNTER.fullmatch(name))
    if not is_first and not is_counter and not is_named_as_identifier(name, 10, is_code=True):
        return False
    values = table.numbers(name).values
    values = values[~np.isnan(values)]
    if len(values) < 10 or (values != values.round()).any():
        return False
    if (
        is_first
        and values[0] in (0, 1)
        and (np.diff(values) > 0).all()
        and (np.diff(values) == 1).mean() > 0.9
    ):
        return True
    distinct = len(np.unique(values))
    if _NUMBER_OF.fullmatch(name) and np.count_nonzero(np.diff(values)) + 1 == distinct >= 10:
        return True  # Each value has one run of rows, as a person has in a panel.
    is_unnamed_key = name == "column 1" and distinct >= 0.9 * len(values) and values.min() >= 1000
    is_row_name = name == "column 1" and not table.has("column 2")
    is_key = is_unnamed_key or ((is_counter or is_row_name) and distinct == len(values))
    return is_key or is_named_as_identifier(name, distinct, is_code=True)
