"""What the text in a table's cell means: missing, a number in some spelling, or a label."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

MISSING_LABELS = ("", "na", "n/a", "#n/a", "nan", "null", "?")
# "None" and "-" are real categories in many tables, but never numbers.
MISSING_NUMBERS = (
    *MISSING_LABELS,
    *("none", "-", "--", "–", "—", ".", "<na>", "n.a.", "missing"),
    *("#div/0!", "#value!", "#num!", "#ref!"),
)
# Units and digit grouping leave the value as it is; other forms of a character become plain.
_TO_PLAIN = str.maketrans(
    "−" + "".join(chr(ord(each) + 0xFEE0) for each in "0123456789.,-"),
    "-0123456789.,-",
    "$€£¥%'\u2019 \u00a0\u202f\x1a",
)
_PATTERNS = {
    mark: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{group}]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
_OTHER_FORMS = [
    (re.compile(r"(?<=\d)(±[\d.,]+|\*{1,3}|[†‡])$"), ""),  # an uncertainty, or a footnote's mark
    (re.compile(r"(?<=\d)([×x*]10\^|D(?=[+-]\d\d$))"), "e"),  # as in papers, and from Fortran
    (re.compile(r"^\(([\d.,]{2,})\)$"), r"-\1"),  # as in accounts; (1) is a footnote
    (re.compile(r"^([\d.,]+)-$"), r"-\1"),  # as in ledgers
]
_HAS_OTHER_FORM = re.compile(r"[±*†‡^D(]|-$")

_WITH_UNIT = re.compile(
    r"([-+−]?[\d.,]+) ?([µμnmck]?m|[µμmk]?g|[µμm]?[lL]|[µμnm]?s|min|h|[kM]?(Hz|Pa|Wh?)|m?V|mA"
    r"|°[CF]?|lbs?|mph|km/h|m/s|mmHg|bpm|ppm|kcal|EUR|USD|GBP|CHF)"
)
_SIGNS = "$€£¥%"
_SAME_UNITS = {"EUR": "€", "USD": "$", "GBP": "£", "lbs": "lb", "L": "l", "mL": "ml", "μL": "μl"}
BOUND_SIGNS = "<>≤≥"
_CLOCK = re.compile(
    r"(?i)(?:(\d+) days?,? ?)?(?:(\d{1,3}):([0-5]\d)(?::([0-5]\d))?(\.\d+)? ?(?:([ap])\.?m\.?)?)?"
)
_SECTION = re.compile(r"[1-9]\d*\.[1-9]\d?")


def _bare(cell: str) -> str:
    bare = cell.translate(_TO_PLAIN)
    for form, plain in _OTHER_FORMS if _HAS_OTHER_FORM.search(bare) else ():
        bare = form.sub(plain, bare)
    return bare


@lru_cache(maxsize=4096)
def fitting_marks(cell: str) -> str:
    """The decimal marks under which the cell is a number: "", ".", "," or both."""
    bare = _bare(cell)
    return "".join(mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(bare))


def number_in(cell: str, mark: str) -> float:
    """NaN unless it is a number with this decimal mark, or else with the other."""
    bare = _bare(cell).lstrip(f"{BOUND_SIGNS}=")  # A limit stands for its value.
    for decimal, group in (",.", ".,") if mark == "," else (".,", ",."):
        if _PATTERNS[decimal].fullmatch(bare):
            return float(bare.replace(group, "").replace(decimal, "."))
    return math.nan


def without_unit(cells: list[str]) -> list[str]:
    """39.1 mm is a number, so long as no other cell has another unit."""
    if not any(map(_WITH_UNIT.fullmatch, cells[:20])):
        return cells
    matches = list(map(_WITH_UNIT.fullmatch, cells))
    if len({each[2] for each in matches if each}) > 1:
        return cells
    return [each[1] if each else cell for each, cell in zip(matches, cells, strict=True)]


def units_in(cells: list[str]) -> tuple[str, ...]:
    """The units, currencies and percent signs on the numbers, each in one spelling."""
    numbers = [cell for cell in cells[:2000] if any(map(str.isdigit, cell))]
    written = {match[2] for match in map(_WITH_UNIT.fullmatch, numbers) if match}
    written |= {sign for cell in numbers for sign in _SIGNS if sign in cell and fitting_marks(cell)}
    plain = (unicodedata.normalize("NFKC", unit) for unit in written)
    return tuple(sorted({_SAME_UNITS.get(unit, unit) for unit in plain}))


def are_clock_times(cells: list[str]) -> bool:
    """Whether they are times of day or durations, such as 1:05 PM or 1 day, 2:03:00."""
    return sum(bool(_CLOCK.fullmatch(cell)) for cell in cells[:30]) > len(cells[:30]) / 2


def seconds_in(cells: list[str]) -> list[float]:
    """12:30 is hours and minutes, unless it has decimals or stands among times such as 1:02:30."""
    found = list(map(_CLOCK.fullmatch, cells))
    has_seconds = any(each and each[4] for each in found)

    def seconds(days: str, first: str, second: str, third: str, part: str, half: str) -> float:
        clock = [int(each or 0) for each in (first, second, third)]
        if half:
            clock[0] = clock[0] % 12 + 12 * (half.lower() == "p")
        elif not third and (part or has_seconds):
            clock = [0, *clock[:2]]
        return ((int(days or 0) * 24 + clock[0]) * 60 + clock[1]) * 60 + clock[2] + float(part or 0)

    return [seconds(*each.groups("")) if each else math.nan for each in found]


def is_numeric(cells: list[str]) -> bool:
    return sum(bool(fitting_marks(cell)) for cell in cells[:30]) > 0.8 * len(cells[:30])


def has_value(cell: str) -> bool:
    return cell.lower() not in MISSING_NUMBERS


def is_gap(label: str) -> bool:
    """Na is sodium, and Nan is a name."""
    return label.lower() in MISSING_LABELS and label not in ("Na", "Nan")


def may_be_sections(cells: list[str]) -> bool:
    """Whether 1.10 could be the tenth of 1.1, 1.2, ..., and so must keep its zero."""
    return all(map(_SECTION.fullmatch, cells)) and any(cell[-1] == "0" for cell in cells)


def are_sections(labels: list[str]) -> bool:
    """Whether these distinct labels hold both 1.1 and 1.10, and nothing like 1.05."""
    return may_be_sections(labels) and len(set(map(float, labels))) < len(labels)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that the cells prove, if any do: 1,5 proves a comma and 1,500 proves nothing."""
    proofs = [marks for marks in map(fitting_marks, cells) if len(marks) == 1]
    return max(".,", key=proofs.count) if proofs else None


def tidy(cell: str) -> str:
    if "\0" in cell:  # Around a value it is padding, and within one it shows damage.
        cell = cell.strip("\0 ").replace("\0", "\ufffd")
    return " ".join(unicodedata.normalize("NFC", cell).split())


def label_key(label: str) -> str:
    """Equal for two spellings of one label, such as Male and MALE, or 1 and 1.0."""
    label = unicodedata.normalize("NFKC", label).rstrip(".") or label
    if re.fullmatch(r"[+-]?\d+[.,]\d*([eE][+-]?\d+)?", label):
        return f"{float(label.replace(',', '.')):.15g}"
    if label.isascii() and label.isdigit():
        return label.lstrip("0") or "0"  # Spreadsheets drop the zeros of 007.
    folded = label.casefold()
    # In very short labels case is the meaning: the letters a and A, the genotypes Aa and aa.
    return folded if len(label) > 2 or folded == "no" else label


def name_key(name: str) -> str:
    """Equal for two spellings of one column name."""
    return tidy(name.replace("_", " ")).casefold()


def column_meant(typed: str, columns: Sequence[str]) -> str | None:
    """A user may give a column in any spelling, or by its number, counted from 1."""
    if typed in columns:
        return typed
    if typed.isdecimal() and 0 < int(typed) <= len(columns):
        return columns[int(typed) - 1]
    return next((name for name in columns if name_key(name) == name_key(typed)), None)
