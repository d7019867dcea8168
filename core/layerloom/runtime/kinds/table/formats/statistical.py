"""SPSS, Stata and SAS files through pyreadstat, with their value labels and missing values."""

import os
import re
import sys
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pyreadstat

from ....base.errors import UserError, counted, listed
from ....base.files_read import record
from ....model.reading import Syntax
from ....model.source import Array
from ..cells import Cells
from ..reader import TableReader
from ..spelling import label_key, tidy
from ..table import MAX_COLUMNS, Table
from .codebook import is_declared_missing, labelled
from .isolated import load_isolated
from .typed import cells_of

_PROGRAMS = {".sav": "SPSS", ".zsav": "SPSS", ".por": "SPSS", ".dta": "Stata"}
_PROGRAMS |= {".sas7bdat": "SAS", ".xpt": "SAS"}
_ORIGINS = {"SPSS": "1582-10-14", "Stata": "1960-01-01", "SAS": "1960-01-01"}
_DAY, _MOST_SECONDS, _XPT_RECORD = 86_400, 3e11, 80
_DTA_START, _DTA_END = b"<stata_dta>", b"</stata_dta>"
# A display format, what it makes of a number, and the seconds or months in one unit. pyreadstat's
# own conversion knows fewer formats, and drops the days of a duration.
_TIMES: dict[str, list[tuple[str, str, float]]] = {
    "SPSS": [
        (r"[DM]?TIME[\d.]*", "duration", 1),
        (r"([AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR|WKYR)[\d.]*", "moment", 1),
    ],
    "Stata": [
        (r"%-?t[cC][Hh]{1,2}[:MmSs._aApP]*", "clock", 0.001),
        (r"%-?t[cC].*", "moment", 0.001),
        (r"%-?t?d.*", "moment", _DAY),
        (r"%-?tw.*", "weeks", 7 * _DAY),
        (r"%-?tm.*", "months", 1),
        (r"%-?tq.*", "months", 3),
        (r"%-?th.*", "months", 6),
    ],
    "SAS": [
        (r"(TIME|TIMEAMPM|HHMM|MMSS|(IS|[EB])8601TM)[\d.]*", "duration", 1),
        (r"TOD[\d.]*", "clock", 1),
        (r"(DATETIME|DATEAMPM|MDYAMPM|DTDATE|NLDATM|(IS|[EB])8601D[TNZ])[\d.]*", "moment", 1),
        (
            r"((NL)?DATE|(DDMMYY|MMDDYY|YYMMDD|YYMM|MMYY|YYQ)[BCDNPS]?|MONYY|YYMON|JULIAN"
            r"|(WEEK|WORD)DAT[EX]|(IS|[EB])8601DA)[\d.]*",
            "moment",
            _DAY,
        ),
    ],
}


def read(path: Path, reader: TableReader) -> Table:
    if not (program := _PROGRAMS.get(path.suffix.lower())):
        raise UserError(f"{path} is compressed. Unpack it first.")
    catalog, encoding = _catalog(path), reader.reading.encoding.replace("_", "-") or None
    books = load_isolated(_load_catalog, catalog, "a SAS catalog", encoding) if catalog else {}
    found = load_isolated(_load, path, f"a file of {program}", encoding, books)
    if len(found) > MAX_COLUMNS:
        raise UserError(f"{path} has {len(found):,} columns; the limit is {MAX_COLUMNS:,}.")
    columns, absent = {}, []
    for name, (cells, declared) in found.items():
        stored = reader.syntax_of(name)
        declared = Syntax(
            value_labels=declared.value_labels or stored.value_labels,
            missing_ranges=declared.missing_ranges or stored.missing_ranges,
        )
        columns[name] = cells if declared == Syntax() else labelled(cells, declared)
        if (lost := cells.filled() & ~columns[name].filled()).any():
            codes = listed(cells.take(np.flatnonzero(lost)).written.values, 4)
            absent.append(f"{codes} in {name!r} ({counted(int(lost.sum()), 'cell')})")
    table = Table(path, columns, reader.reading)
    if catalog:
        table.notes.append(f"The value labels are taken from {catalog.name}.")
    if absent:
        more = f"; and others in {counted(len(absent) - 20, 'column')}" if absent[20:] else ""
        table.notes.append(f"Missing, as the file declares: {'; '.join(absent[:20])}{more}.")
    return table


def _catalog(path: Path) -> Path | None:
    """SAS keeps value labels in a file of their own."""
    if path.suffix.lower() != ".sas7bdat":
        return None
    beside = {e.stem.lower(): e for e in path.parent.iterdir() if e.suffix.lower() == ".sas7bcat"}
    only = next(iter(beside.values())) if len(beside) == 1 else None
    if catalog := beside.get(path.stem.lower()) or beside.get("formats") or only:
        record(catalog)
    return catalog


def _load_catalog(path: Path, encoding: str | None) -> dict[str, Any]:
    _, about = pyreadstat.read_sas7bcat(str(path), encoding=encoding, output_format="dict")
    return {_format_name(name): book for name, book in about.value_labels.items()}


def _format_name(display: str) -> str:
    return display.rstrip(".0123456789").upper()


def _load(
    path: Path, encoding: str | None, books: dict[str, Any]
) -> dict[str, tuple[Cells, Syntax]]:
    suffix = path.suffix.lower()
    options: dict[str, Any] = {"output_format": "dict", "disable_datetime_conversion": True}
    options |= {} if suffix == ".por" else {"encoding": encoding}
    options |= {} if suffix in (".por", ".xpt") else {"user_missing": True}
    if _is_cut_short(path):
        raise ValueError("its end is missing")
    kind = {".zsav": "sav", ".xpt": "xport"}.get(suffix, suffix[1:])
    try:
        data, about = getattr(pyreadstat, f"read_{kind}")(str(path), **options)
    except UnicodeDecodeError as error:
        raise UserError(
            f"{path} is damaged, or its text is not UTF-8. Name its encoding, such as cp1252."
        ) from error
    found = {}
    for name, values in data.items():
        is_text = (stored_as := about.readstat_variable_types[name]) == "string"
        display = about.original_variable_types[name] or ""
        book = about.variable_value_labels.get(name) or books.get(_format_name(display), {})
        declared = _declared(book, about.missing_ranges.get(name, []), is_text=is_text)
        if is_text:
            found[name] = Cells.of(each or "" for each in values), declared
            continue
        # Stata and SAS have letters for kinds of missing value, which they write as .a or .A.
        tags = Cells.of(f".{each}" if isinstance(each, str) else "" for each in values).text
        plain = [None if isinstance(each, str) else each for each in values]
        numbers = np.array(plain, np.float32 if stored_as == "float" else float)
        declared.missing_ranges.extend(
            [e, e] for e in tags.values if e not in declared.value_labels
        )
        times = _times(numbers, display, _PROGRAMS[suffix], declared)
        found[name] = (times, Syntax()) if times else (Cells(tags, numbers, "."), declared)
    return {tidy(name or ""): each for name, each in found.items()}


def _is_cut_short(path: Path) -> bool:
    """Where pyreadstat would say nothing, and lose the last rows or the value labels."""
    with path.open("rb") as file:
        if file.read(len(_DTA_START)) == _DTA_START:
            file.seek(-min(_XPT_RECORD, path.stat().st_size), os.SEEK_END)
            return _DTA_END not in file.read()
    return path.suffix.lower() == ".xpt" and path.stat().st_size % _XPT_RECORD > 0


def _declared(book: dict[Any, str], ranges: list[dict[str, Any]], *, is_text: bool) -> Syntax:
    def spelled(code: float | str) -> str:
        if isinstance(code, str):
            return tidy(code) if is_text else f".{code}"
        return f"{code + 0:.15g}"

    most = sys.float_info.max  # JSON has no infinity.
    missing: list[list[float | str]] = [
        [tidy(e[end]) if is_text else min(max(e[end], -most), most) for end in ("lo", "hi")]
        for e in ranges
    ]
    missing += [[spelled(code)] * 2 for code in book if isinstance(code, str) and not is_text]
    labels = {spelled(code): tidy(label or "") for code, label in book.items()}
    telling = {code: label for code, label in labels.items() if label_key(label) not in ("", code)}
    return Syntax(value_labels=telling, missing_ranges=missing)


def _times(numbers: Array, display: str, program: str, declared: Syntax) -> Cells | None:
    """As a CSV file would spell them, if the display format is one for dates or times."""
    rules = (each for each in _TIMES[program] if re.fullmatch(each[0], display))
    if not (rule := next(rules, None)):
        return None
    (_, kind, unit), origin = rule, np.datetime64(_ORIGINS[program])
    distinct, rows = np.unique(numbers.astype(float), return_inverse=True)
    is_known = abs(distinct * unit) < _MOST_SECONDS
    is_known &= np.array([not is_declared_missing(str(e), declared) for e in distinct], bool)
    counts = np.where(is_known, distinct, 0)
    if kind in ("duration", "clock"):
        seconds = counts * unit % _DAY if kind == "clock" else counts * unit
        texts = [str(timedelta(seconds=each)) for each in seconds.tolist()]
        cells = Cells.of(np.where(is_known & (seconds >= 0), texts, "").tolist())
        return replace(cells, values=np.where(seconds < 0, seconds, np.nan)).take(rows)
    if kind == "months":
        origin, counts = origin.astype("M8[M]") + (counts * unit).astype("m8[M]"), counts * 0
    elif kind == "weeks":  # Each of Stata's years has 52.
        origin, counts = origin.astype("M8[Y]") + (counts // 52).astype("m8[Y]"), counts % 52
    moments = origin.astype("M8[ms]") + (counts * unit * 1000).round().astype("m8[ms]")
    texts = [re.sub(r"(T00:00:00)?\.000$", "", e).replace("T", " ") for e in moments.astype(str)]
    return cells_of(np.where(is_known, texts, "")).take(rows)
