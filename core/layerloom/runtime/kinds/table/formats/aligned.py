"""Tables that are split by runs of spaces, or set in columns of fixed width."""

import re
from collections import Counter
from itertools import pairwise

from ....base.errors import Caution, counted
from ..headers import commonest
from ..layout import HEAD_CHARACTERS, HEAD_ROWS, Layout
from ..spelling import has_value

_PLAIN_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?")
_WORD = re.compile(r'"[^"]*"|\S+')

Span = tuple[int, int]


def is_spaced(text: str, layout: Layout) -> bool:
    """Whether runs of spaces split the rows better than the layout's delimiter does."""
    lines = _first_lines(text)
    spans = _column_spans(lines)
    rows = [words for line in lines[-20:] if (words := _cells(line, spans))]
    widths = list(map(len, rows))
    if not rows or commonest(widths) < 2 or widths.count(commonest(widths)) < 0.7 * len(rows):
        return False
    return _numeric_share(rows) > max(_numeric_share(layout.sample[-20:]), 0.5 * (layout.width > 1))


def spaces_as_tabs(text: str) -> str:
    spans = _column_spans(_first_lines(text))
    return "\n".join("\t".join(_cells(line, spans)) for line in text.split("\n"))


def short_rows(tabbed: str, layout: Layout) -> list[str]:
    """A note on the rows whose missing value could be any of them."""
    lines = tabbed[layout.body_offset :].split("\n")
    short = [
        number
        for number, line in enumerate(lines, tabbed.count("\n", 0, layout.body_offset) + 1)
        if line.count("\t") < layout.width - 1 and _PLAIN_NUMBER.fullmatch(line.split("\t")[-1])
    ]
    if not short:
        return []
    note = (
        f"Values are lacking in {counted(len(short), 'row')}, from line {short[0]} on, and spaces "
        "do not show which. The last are taken as missing; write NA for any other."
    )
    return [Caution(note)]


def _first_lines(text: str) -> list[str]:
    return text[:HEAD_CHARACTERS].split("\n", HEAD_ROWS)[:HEAD_ROWS]


def _words(line: str) -> list[str]:
    return _WORD.findall(line) if '"' in line else line.split()


def _column_spans(lines: list[str]) -> list[Span]:
    """Where each column stands, if the full rows of numbers line up and hold no tabs."""
    rows = [(line, words) for line in lines if "\t" not in line and (words := _words(line))]
    rows = [(line, words) for line, words in rows if any(map(_PLAIN_NUMBER.fullmatch, words))]
    tally = Counter(len(words) for _, words in rows)
    width = max((count for count, times in tally.items() if times > len(rows) / 10), default=0)
    full = ([m.span() for m in _WORD.finditer(line)] for line, w in rows if len(w) == width)
    spans = [(min(each)[0], max(end for _, end in each)) for each in zip(*full, strict=True)]
    return spans if all(a[1] < b[0] for a, b in pairwise(spans)) else []


def _cells(line: str, spans: list[Span]) -> list[str]:
    """A short row's values go to the columns that they stand in."""
    words = _words(line)
    if not 0 < len(words) < len(spans):
        return words
    cells = [""] * len(spans)
    for word in _WORD.finditer(line):
        places = [n for n, (a, b) in enumerate(spans) if word.start() < b and word.end() > a]
        if len(places) != 1 or cells[places[0]]:
            return words
        cells[places[0]] = word[0]
    # A title or a note may line up by chance.
    return cells if any(map(_PLAIN_NUMBER.fullmatch, words)) else words


def _numeric_share(rows: list[list[str]]) -> float:
    filled = [cell for row in rows for cell in row[:100] if has_value(cell)]
    return sum(bool(_PLAIN_NUMBER.fullmatch(cell)) for cell in filled) / max(1, len(filled))
