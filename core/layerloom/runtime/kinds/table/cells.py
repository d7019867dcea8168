"""One column as its file holds it, and as numbers or labels under a stated syntax."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...model.reading import Syntax
from ...model.source import Array, Labels
from . import spelling

_LARGEST = float(np.finfo(np.float32).max)
_PLAIN_LINES = re.compile(r"(?:[+-]?[0-9]++(?:\.[0-9]++)?(?:[eE][+-]?[0-9]++)?\n)*+")


class Numbers(NamedTuple):
    values: Array  # NaN where a cell is missing or unreadable
    unreadable: Array
    units: list[str]


@dataclass(frozen=True, eq=False)
class Cells:
    text: Labels
    values: Array | None = None  # where a reader has already made numbers of cells, and else NaN
    mark: str = ""  # the decimal mark that those cells proved
    codes: "Cells | None" = None  # where the text is value labels
    declared: Syntax | None = None  # those labels, and the codes that mean missing

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Cells":
        raw = Labels.of(texts)
        is_tidy = re.fullmatch("[!-~]*", "".join(raw.values))
        return cls(raw if is_tidy else raw.renamed(map(spelling.tidy, raw.values)))

    def take(self, rows: Array) -> "Cells":
        values = None if self.values is None else self.values[rows]
        codes = self.codes and self.codes.take(rows)
        return replace(self, text=self.text.take(rows), values=values, codes=codes)

    def filled(self) -> Array:
        is_text = self.text.codes >= 0
        return is_text if self.values is None else is_text | ~np.isnan(self.values)

    def holding(self, texts: Iterable[str]) -> Array:
        return self.text.spread(list(map(set(texts).__contains__, self.text.values)), False)

    def texts_in(self, rows: Array) -> list[str]:
        codes, numbers = self.text.codes[rows].tolist(), self.take(rows).values
        if numbers is None:
            return [self.text.values[code] if code >= 0 else "" for code in codes]
        return [
            self.text.values[c] if c >= 0 else n
            for c, n in zip(codes, _spelled(numbers), strict=True)
        ]

    @cached_property
    def written(self) -> Labels:
        """The cells that occur, as text, in the order in which they first do."""
        names, codes = self.text.values, self.text.codes.copy()
        if self.values is not None and (plain := ~np.isnan(self.values)).any():
            distinct, inverse = np.unique(self.values[plain], return_inverse=True)
            codes[plain], names = inverse + len(names), names + _spelled(distinct)
        firsts = np.full(len(names) + 1, len(codes))
        firsts[codes[::-1]] = np.arange(len(codes))[::-1]
        order = np.argsort(firsts[:-1])
        used = order[: np.count_nonzero(firsts[:-1] < len(codes))]
        return Labels([names[n] for n in used.tolist()], np.append(np.argsort(order), -1)[codes])

    @cached_property
    def proofs(self) -> list[str]:
        """The decimal marks that cells prove: 1,5 proves a comma and 1,500 proves nothing."""
        marked = islice((each for each in self.text.values if "." in each or "," in each), 3000)
        marks = (each for each in map(spelling.fitting_marks, marked) if len(each) == 1)
        return [self.mark] if self.mark else list(islice(marks, 15))

    def numbers(self, syntax: Syntax) -> Numbers:
        if self.codes:
            return self.codes.numbers(syntax)
        texts, units = self.text.values, set()
        if syntax.strip:
            ends = "|".join(map(re.escape, sorted(syntax.strip, key=len, reverse=True)))
            texts = [re.sub(rf"^({ends}) ?| ?({ends})$", "", each) for each in texts]
        if syntax.duration in ("hours", "minutes"):
            read = np.array([spelling.seconds_in(e, syntax.duration == "minutes") for e in texts])
        elif syntax.decimal != "," and _PLAIN_LINES.fullmatch("\n".join([*texts, ""])):
            read = np.array(texts, float)
        else:
            pairs = [spelling.number_in(each, syntax.decimal or ".") for each in texts]
            read, units = np.array([value for value, _ in pairs]), {unit for _, unit in pairs}
        words = {spelling.label_key(each).casefold() for each in syntax.missing}
        is_word = np.isnan(read)
        for index in np.flatnonzero(is_word).tolist():
            text = self.text.values[index]
            is_word[index] = spelling.has_value(text)
            is_word[index] &= not words or spelling.label_key(text).casefold() not in words
        if self.values is None:
            values = self.text.spread(read, np.nan)
        else:
            values = np.fmax(self.values, self.text.spread(read, np.nan)) if texts else self.values
        codes = [spelling.number_in(each, ".")[0] for each in syntax.missing]
        is_code = np.isin(values, np.array(codes, values.dtype))
        is_vast = ((values > _LARGEST) | (values < -_LARGEST)) & ~is_code
        values = np.where(is_code | is_vast, np.nan, values) if codes or is_vast.any() else values
        unreadable = is_vast | self.text.spread(is_word, False) if is_word.any() else is_vast
        return Numbers(values, unreadable, sorted(units - {""}))

    def labels(self, syntax: Syntax) -> Labels:
        """Spellings that merge take the commonest among them."""
        cells, absent = self.written, set(map(spelling.label_key, syntax.missing))
        if syntax.renames:
            found = spelling.places(cells.values, list(syntax.renames), syntax.merges)
            new = list(syntax.renames.values())
            cells = cells.renamed(
                new[n] if n >= 0 else e for n, e in zip(found, cells.values, strict=True)
            )
        is_as_written = not (
            syntax.merges or absent or any(map(spelling.is_missing_label, cells.values))
        )
        if is_as_written:
            return cells
        keys = list(map(spelling.label_key, cells.values) if syntax.merges else cells.values)
        names: dict[str, str] = {}
        for index in np.argsort(-np.bincount(cells.codes + 1)[1:], kind="stable").tolist():
            label, key = cells.values[index], keys[index]
            is_absent = spelling.is_missing_label(label) and label not in syntax.keeps
            is_absent = is_absent or (bool(absent) and spelling.label_key(label) in absent)
            names.setdefault(key, "" if is_absent else label)
        return cells.renamed(map(names.__getitem__, keys))


def _spelled(numbers: Array) -> list[str]:
    digits = 7 if numbers.dtype == np.float32 else 15
    return [f"{each + 0:.{digits}g}" if each == each else "" for each in numbers.tolist()]
