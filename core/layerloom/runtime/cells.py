"""What the text in a table's cell means: missing, a number in some spelling, or a label."""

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
# Units and digit grouping that leave the value as it is.
DECORATION = "[$€£¥%'\u2019 \u00a0\u202f]"
# The true minus sign and full-width forms, and what each stands for.
UNUSUAL_CHARACTERS = "−" + "".join(chr(ord(each) + 0xFEE0) for each in "0123456789.,-")
USUAL_CHARACTERS = "-0123456789.,-"
_TO_ASCII = str.maketrans(UNUSUAL_CHARACTERS, USUAL_CHARACTERS)


def number_pattern(decimal: str) -> str:
    """A regular expression, for Python and DuckDB alike, for numbers with this decimal mark."""
    group = "," if decimal == "." else "."
    whole = rf"([1-9]\d{{0,2}}([{group}]\d{{3}})+|\d+)"
    return rf"[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?"


_PATTERNS = {mark: re.compile(number_pattern(mark)) for mark in ".,"}


@lru_cache(maxsize=4096)
def fitting_marks(cell: str) -> str:
    """The decimal marks under which the cell is a number: "", ".", "," or both."""
    bare = re.sub(DECORATION, "", cell).translate(_TO_ASCII)
    return "".join(mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(bare))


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
    folded = label.casefold()
    # In very short labels case is the meaning: the letters a and A, the genotypes Aa and aa.
    return folded if len(label) > 2 or folded == "no" else label


def name_key(name: str) -> str:
    """Equal for two spellings of one column name."""
    return tidy(name.replace("_", " ")).casefold()
