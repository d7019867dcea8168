"""What each column of a table holds."""

import re

import numpy as np

from layerloom.data.classes import distinct_labels
from layerloom.data.dataset import ColumnReading
from layerloom.project.data_settings import ColumnRole, DataSettings
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.progress import report
from layerloom.runtime.kinds.table.spelling import are_sections, column_meant, name_key
from layerloom.runtime.kinds.table.subjects import INDIVIDUALS, PEOPLE
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.kinds.text.tokens import word_count
from layerloom.runtime.model.source import Array, Labels

USUAL_CATEGORIES = 50  # More are embedded.
_FEW = 10
_SAMPLE_ROWS = 20_000
_SENTENCE_WORDS, _SHORTEST_SEQUENCE = 6, 8
_MOST_GAP_WORDS = 5
_SEQUENCE = re.compile(r"(.* )?(smiles|selfies|peptide)|(.* )?(dna|rna|protein|aa) seq(uence)?")
_RESIDUES = re.compile(r"[ACGTUNacgtun-]+|[ACDEFGHIKLMNPQRSTVWYX*-]+")
_IDENTIFIER = re.compile(r"(?i:(row|uu|gu)?id|.*[ _.-]id|id[ _.-].*)|.*[a-z]I[dD]")
# These name measurements too, such as NO for nitric oxide, so they must not repeat.
_COUNTER = re.compile(r"(?i:index|idx|no\.?|nr|#|row|record|unnamed: 0|__index_level_0__)")
_NUMBER_OF = re.compile(r"([Nn]r|NR|[Nn]o)\.?")
_CODE = re.compile(r".*\d.*|[A-Z.]{1,4}|[a-z]{1,2}|\w+[ _-][A-Z]")
_NUMBERED = r"[ .-]?(id|no\.?|nr|num|number|code|name|initials|#)?"
_INDIVIDUAL = re.compile(f"({INDIVIDUALS}){_NUMBERED}")
_SHORT_IDENTIFIERS = ("pid", "sid", "eid")  # With a few values, pid is a political party.
_PERSON = re.compile(f"({PEOPLE}){_NUMBERED}")
_OCCASION = re.compile(f"(recording|session|trial|run|sequence|series|slide|file){_NUMBERED}")


def infer_roles(table: Table, settings: DataSettings) -> list[ColumnReading]:
    chosen = chosen_roles(table, settings)
    readings = []
    for number, name in enumerate(table.columns):
        report("Looking at the columns", number / len(table.columns))
        readings.append(read_column(table, name, chosen.get(name)))
    return readings


def chosen_roles(table: Table, settings: DataSettings) -> dict[str, ColumnRole]:
    """A role may outlive its column, when the file changes."""
    roles = settings.roles.items()
    return {name: role for typed, role in roles if (name := column_meant(typed, table.columns))}


def read_column(table: Table, name: str, chosen: ColumnRole | None) -> ColumnReading:
    if chosen:
        return _as_chosen(table, name, chosen)
    if name == table.parts_column:
        return ColumnReading(name, "ignore", reason="it gives the split")
    is_file = name == "file" and name in table.added
    if is_file or name in (table.recording_column, table.group_column):
        return _as_chosen(table, name, "identifier")
    if table.holds_dates(name):
        if doubt := table.dates(name).doubt:
            reason = f"{doubt} could have the day or the month first; the setting Dates says which"
            return ColumnReading(name, "ignore", reason=reason)
        return _as_chosen(table, name, "date")
    if holds_numbers(table, name):
        if _is_numbered_identifier(table, name):
            return _as_chosen(table, name, "identifier")
        return _as_chosen(table, name, "number")
    return _read_text(table, name)


def holds_numbers(table: Table, name: str) -> bool:
    """Whether it is a column of numbers, with at most a few slips."""
    stored = table.stored[table.find(name)]
    if stored.text and are_sections(stored.text.values):
        return False
    # A few of these are kinds: dilutions such as 1:20, or ages such as <30 and >60.
    if stored.is_clock and _are_few(stored.labels):
        return False
    if len(stored.bounds) and len(stored.labels.values) <= _FEW:
        return False
    numbers = table.numbers(name)
    known, slips = table.count - np.isnan(numbers.values).sum(), numbers.unreadable.sum()
    if slips <= 0.1 * known:
        return bool(known)
    # Many gaps marked with a few words, such as ND and BDL, beside what are clearly measurements.
    is_measured = len(np.unique(some_numbers(table, name))) > 20
    return is_measured and len(unreadable_words(table, name)) <= _MOST_GAP_WORDS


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
        name == table.group_column or key in _SHORT_IDENTIFIERS or bool(_INDIVIDUAL.fullmatch(key))
    )


def is_constant(table: Table, name: str) -> bool:
    """A column with gaps is not, since it varies in whether it has a value."""
    stored = table.stored[name]
    values = stored.labels.codes if stored.text else stored.values
    return bool(values[0] == values[-1] and (values == values[0]).all())


def some_numbers(table: Table, name: str) -> Array:
    """All the known values of a short column, and an even sample of a long one's."""
    values = table.numbers(name).values
    values = values[~np.isnan(values)] if np.isnan(values).any() else values
    return values.take(np.linspace(0, len(values) - 1, min(len(values), _SAMPLE_ROWS)).astype(int))


def unreadable_words(table: Table, name: str) -> list[str]:
    unreadable = table.numbers(name).unreadable
    if not unreadable.any():
        return []
    text = table.stored[table.find(name)].text
    is_text = text is not None and (text.codes[unreadable] >= 0).all()
    return distinct_labels(
        text if text and is_text else table.labels(name), unreadable, merge=False
    )


def _as_chosen(table: Table, name: str, role: ColumnRole) -> ColumnReading:
    if role in ("number", "date"):
        values = table.numbers(name).values if role == "number" else table.dates(name).seconds
        if (missing := int(np.isnan(values).sum())) == table.count:
            raise UserError(f"{table.path}: {name!r} cannot be a {role}, as it holds none.")
        return ColumnReading(name, role, missing=missing)
    if role == "ignore":
        return ColumnReading(name, role)
    labels = table.labels(name)
    missing = int((labels.codes < 0).sum())
    repeats = role == "identifier" and len(labels.values) < table.count - missing
    return ColumnReading(name, role, missing=missing, repeats=repeats)


def _some_labels(labels: Labels) -> list[str]:
    return labels.values[:: max(1, len(labels.values) // 500)]


def _are_few(labels: Labels) -> bool:
    filled = int((labels.codes >= 0).sum())
    return len(labels.values) <= max(_FEW, min(filled / 2, USUAL_CATEGORIES))


def _read_text(table: Table, name: str) -> ColumnReading:
    labels = table.labels(name)
    filled, distinct = int((labels.codes >= 0).sum()), len(labels.values)
    if not filled:
        return ColumnReading(name, "ignore", reason="it is empty")
    sample = _some_labels(labels)
    words = float(np.mean([word_count(each) for each in sample]))
    is_few = _are_few(labels)
    if (words >= _SENTENCE_WORDS or holds_sequences(table, name)) and not is_few:
        return ColumnReading(name, "text", missing=table.count - filled, is_prose=True)
    is_code = all(map(_CODE.fullmatch, sample))
    if is_named_as_identifier(name, distinct, is_code=is_code):
        return _as_chosen(table, name, "identifier")
    if is_few or distinct <= filled / 4:
        return _as_chosen(table, name, "category" if is_few else "embedded")
    if distinct == filled and words < 1.1:
        return _as_chosen(table, name, "identifier")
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
    if is_first and values[0] in (0, 1) and (np.diff(values) == 1).all():
        return True
    distinct = len(np.unique(values))
    if _NUMBER_OF.fullmatch(name) and np.count_nonzero(np.diff(values)) + 1 == distinct >= 10:
        return True  # Each value has one run of rows, as a person has in a panel.
    is_unnamed_key = name == "column 1" and distinct >= 0.9 * len(values) and values.min() >= 1000
    is_row_name = name == "column 1" and not table.has("column 2")
    is_key = is_unnamed_key or ((is_counter or is_row_name) and distinct == len(values))
    return is_key or is_named_as_identifier(name, distinct, is_code=True)
