"""What the text in a table's cell means: missing, a number in some spelling, or a label."""

import math
import re
import unicodedata
from collections.abc import Iterable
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

_WITH_UNIT = re.compile(
    r"([-+−]?[\d.,]+) ?([µμnmck]?m|[µμmk]?g|[µμm]?[lL]|[µμnm]?s|min|h|[kM]?(Hz|Pa|Wh?)|m?V|mA"
    r"|°[CF]?|lbs?|mph|km/h|m/s|mmHg|bpm|ppm|kcal|EUR|USD|GBP|CHF)"
)


@lru_cache(maxsize=4096)
def fitting_marks(cell: str) -> str:
    """The decimal marks under which the cell is a number: "", ".", "," or both."""
    bare = cell.translate(_TO_PLAIN)
    return "".join(mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(bare))


def number_in(cell: str, mark: str) -> float:
    """NaN unless it is a number with this decimal mark, or else with a point."""
    bare = cell.translate(_TO_PLAIN)
    if mark == "," and _PATTERNS[","].fullmatch(bare):
        return float(bare.replace(".", "").replace(",", "."))
    return float(bare.replace(",", "")) if _PATTERNS["."].fullmatch(bare) else math.nan


def without_unit(cells: list[str]) -> list[str]:
    """39.1 mm is a number, so long as no other cell has another unit."""
    if not any(map(_WITH_UNIT.fullmatch, cells[:20])):
        return cells
    matches = list(map(_WITH_UNIT.fullmatch, cells))
    if len({each[2] for each in matches if each}) > 1:
        return cells
    return [each[1] if each else cell for each, cell in zip(matches, cells, strict=True)]


def is_numeric(cells: list[str]) -> bool:
    return sum(bool(fitting_marks(cell)) for cell in cells[:30]) > 0.8 * len(cells[:30])


def has_value(cell: str) -> bool:
    return cell.lower() not in MISSING_NUMBERS


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that the cells prove, if any do: 1,5 proves a comma and 1,500 proves nothing."""
    proofs = [marks for marks in map(fitting_marks, cells) if len(marks) == 1]
    return max(".,", key=proofs.count) if proofs else None


def tidy(cell: str) -> str:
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
