"""Tables that are split by runs of spaces, or set in columns of fixed width."""

import re
from collections import Counter
from itertools import pairwise

from ..delimited import HEAD_CHARACTERS, HEAD_ROWS

PLAIN_NUMBER = re.compile(r"[+-]?(\d*+[.,])?\d++([eE][+-]?\d+)?")
_WORD = re.compile(r'"[^"]*"|\S+')
_WIDE_GAP = re.compile(r"\s{2,}|\t")

Span = tuple[int, int]


def spaces_as_tabs(text: str) -> str:
    if _has_spaced_values([line.strip() for line in _first_lines(text) if line.strip()]):
        return "\n".join(_WIDE_GAP.sub("\t", line.strip()) for line in text.split("\n"))
    spans = _column_spans(_first_lines(text))
    return "\n".join("\t".join(_cells(line, spans)) for line in text.split("\n"))


def _has_spaced_values(lines: list[str]) -> bool:
    """Whether only the wide gaps split each line alike, and leave no two numbers together."""
    rows = list(map(_WIDE_GAP.split, lines))
    if len(set(map(len, rows))) != 1 or len({len(_words(line)) for line in lines}) == 1:
        return False
    spaced = (cell.split() for row in rows for cell in row if " " in cell)
    return len(rows[0]) > 1 and not any(all(map(PLAIN_NUMBER.fullmatch, e)) for e in spaced)


def _first_lines(text: str) -> list[str]:
    return text[:HEAD_CHARACTERS].split("\n", HEAD_ROWS)[:HEAD_ROWS]


def _words(line: str) -> list[str]:
    return _WORD.findall(line) if '"' in line else line.split()


def _column_spans(lines: list[str]) -> list[Span]:
    """Where each column stands, if the full rows of numbers line up and hold no tabs."""
    rows = [(line, words) for line in lines if "\t" not in line and (words := _words(line))]
    rows = [(line, words) for line, words in rows if any(map(PLAIN_NUMBER.fullmatch, words))]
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
    return cells if any(map(PLAIN_NUMBER.fullmatch, words)) else words
