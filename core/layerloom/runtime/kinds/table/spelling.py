"""What the text of one cell means. It is a number only if all of it fits one syntax."""

import math
import re
import unicodedata
from functools import lru_cache

MISSING_LABELS = ("", "na", "n/a", "#n/a", "nan", "null", "?")
# "None" and "-" are real categories in many tables, but never numbers.
MISSING_NUMBERS = (*MISSING_LABELS, "none", "-", "--", "–", "—", ".", "<na>", "n.a.", "missing")
MISSING_NUMBERS += ("#div/0!", "#value!", "#num!", "#ref!")  # type: ignore[assignment]

_CURRENCY = "[$€£¥]|EUR|USD|GBP|CHF"
_UNIT = rf"{_CURRENCY}|%|[μnmck]?m|[μmk]?g|[μm]?[lL]|[μnm]?s|min|h|[kM]?(?:Hz|Pa|Wh?)|m?V|mA"
_UNIT += "|°[CF]?|lbs?|mph|km/h|m/s|mmHg|bpm|ppm|kcal"
_SAME_UNITS = {"EUR": "€", "USD": "$", "GBP": "£", "lbs": "lb", "L": "l", "mL": "ml", "μL": "μl"}
_SAME_SIGNS = str.maketrans("−–µ\u2019\uff0e\uff0c\uff0d", "--μ'.,-")
_NUMBER = {
    mark: re.compile(
        rf"""([<>≤≥]=?\ ?)?  (?P<bracket>\((?!.\)))?  (?P<sign>[+-]?)\ ?
        ((?P<currency>{_CURRENCY})\ ?(?P<inner>-?))?
        (?P<whole> (?!0)\d{{1,3}} (?P<by>[{group}'\ ])\d{{3}} ((?P=by)\d{{3}})*
            | (?!0)\d\d?([{group}]\d\d)+[{group}]\d{{3}} | \d+ | (?=[{mark}]\d))
        ([{mark}](?P<part>\d*))?  (([eE]|D(?=[+-]\d\d$)|\ ?[×x*]\ ?10\^)(?P<power>[+-]?\d+))?
        (\ ?±\ ?[\d.,]+)?  (\ ?(?P<unit>{_UNIT}))?  (\ ?(\*{{1,3}}|[†‡+]))?
        (?P<minus>(?(bracket)\)|-?))""",
        re.VERBOSE,
    )
    for mark, group in (".,", ",.")
}
_PLAINLY_DECIMAL = re.compile(r"-?(0\.\d+|\d++\.(\d\d?|\d{4,}))")  # the usual case, quickly
CLOCK = re.compile(
    r"(?i)(?:(\d+) days?,? ?)?(?:(\d{1,3}):([0-5]\d)(?::([0-5]\d))?(\.\d+)? ?(?:([ap])\.?m\.?)?)?"
)


@lru_cache(maxsize=4096)
def fitting_marks(cell: str) -> str:
    """The decimal marks under which the cell is a number: "", ".", "," or both."""
    if _PLAINLY_DECIMAL.fullmatch(cell):
        return "."
    return "".join(mark for mark in ".," if _NUMBER[mark].fullmatch(cell.translate(_SAME_SIGNS)))


def number_in(cell: str, mark: str) -> tuple[float, str]:
    """Its value, or NaN, and its unit. `mark` settles a cell such as 1,250, which fits both."""
    cell = cell.translate(_SAME_SIGNS)
    found = _NUMBER[mark].fullmatch(cell) or _NUMBER[".,".replace(mark, "")].fullmatch(cell)
    if not found:
        return math.nan, ""
    whole = re.sub(r"\D", "", found["whole"])
    value = float(f"0{whole}.{found['part'] or 0}e{found['power'] or 0}")
    unit = found["unit"] or found["currency"] or ""
    is_negative = found["sign"] == "-" or found["inner"] or found["minus"]
    return -value if is_negative else value, _SAME_UNITS.get(unit, unit)


def seconds_in(cell: str, starts_with_minutes: bool) -> float:
    """A time of day or a duration, such as 1:05 PM or 1 day, 2:03:00."""
    if not (found := CLOCK.fullmatch(cell)):
        return math.nan
    days, first, second, third, part, half = found.groups("")
    clock = [int(each or 0) for each in (first, second, third)]
    if half:
        clock[0] = clock[0] % 12 + 12 * (half.lower() == "p")
    elif not third and (part or starts_with_minutes):
        clock = [0, *clock[:2]]
    return ((float(days or 0) * 24 + clock[0]) * 60 + clock[1]) * 60 + clock[2] + float(part or 0)


def has_value(cell: str) -> bool:
    return cell.lower() not in MISSING_NUMBERS


def is_missing_label(label: str) -> bool:
    """Na is sodium, and Nan is a name."""
    return label.lower() in MISSING_LABELS and label not in ("Na", "Nan")


def tidy(cell: str) -> str:
    if cell.isascii() and cell.isprintable() and " " not in cell:
        return cell
    if "\0" in cell:  # Around a value it is padding, and within one it shows damage.
        cell = cell.strip("\0 ").replace("\0", "\ufffd")
    return " ".join(unicodedata.normalize("NFC", cell).split())


def label_key(label: str) -> str:
    """Equal for two spellings of one label, such as Male and MALE, or 1 and 1.0."""
    label = unicodedata.normalize("NFKC", label).rstrip(".") or label
    if not label[:1].isalpha() and re.fullmatch(r"[+-]?\d+[.,]\d*([eE][+-]?\d+)?", label):
        return f"{float(label.replace(',', '.')):.15g}"
    if label.isascii() and label.isdigit():
        return label.lstrip("0") or "0"  # Spreadsheets drop the zeros of 007.
    # In very short labels case is the meaning: the letters a and A, the genotypes Aa and aa.
    return label.casefold() if len(label) > 2 or label.lower() == "no" else label


def places(labels: list[str], known: list[str], merges: bool = True) -> list[int]:
    """Each label's index in `known`, or -1."""
    exact = {label: index for index, label in enumerate(known)}
    loose = {label_key(label): index for index, label in enumerate(known)} if merges else {}
    return [exact[each] if each in exact else loose.get(label_key(each), -1) for each in labels]


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """Equal for two spellings of one column's name."""
    return tidy(name.replace("_", " ")).casefold()
