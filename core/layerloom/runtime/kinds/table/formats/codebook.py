"""Value labels and declared missing values, whether a file holds the codes or the labels."""

from collections import Counter
from dataclasses import replace

import numpy as np

from ....base.errors import Caution
from ....model.reading import Syntax
from ....model.source import Array
from ..cells import Cells
from ..spelling import number_in, places


def labelled(cells: Cells, declared: Syntax, *, are_codes: bool = True) -> Cells:
    """Under their labels, and with their codes. `are_codes` settles a cell that could be either."""
    cells, plain = _without_plain_numbers(cells, declared)
    book, texts = declared.value_labels, cells.written.values
    codes, labels = list(book), list(book.values())
    valid = [code for code in codes if not is_declared_missing(code, declared)]
    uses = Counter(book[code] for code in valid)
    # A label of several valid codes does not say which number it is.
    meant = {label: code for code, label in book.items() if not uses[label]}
    meant |= {book[code]: code if uses[book[code]] == 1 else book[code] for code in valid}
    pairs = []
    for text, as_code, as_label in zip(texts, *_matches(texts, declared), strict=True):
        code, label = text, text
        if as_code >= 0 and (are_codes or as_label < 0):
            code, label = codes[as_code], labels[as_code]
        elif as_label >= 0:
            code, label = meant[labels[as_label]], labels[as_label]
        pairs.append(("", "") if is_declared_missing(code, declared) else (code, label))
    of_codes = Cells(cells.written.renamed(code for code, _ in pairs), plain, cells.mark)
    of_labels = cells.written.renamed(label for _, label in pairs)
    return Cells(of_labels, plain, cells.mark, codes=of_codes, declared=declared)


def as_in_training(name: str, cells: Cells, stored: Syntax) -> tuple[Cells, list[str]]:
    """For a file without labels of its own. Where 2 is labelled 1, other cells must tell."""
    texts = _without_plain_numbers(cells, stored)[0].written.values
    labels = list(stored.value_labels.values())
    found = list(zip(texts, *_matches(texts, stored), strict=True))
    has_codes = any(as_code >= 0 > as_label for _, as_code, as_label in found)
    has_labels = any(as_label >= 0 > as_code for _, as_code, as_label in found)
    notes: list[str] = [
        Caution(
            f"In {name!r}, {text} is read as a label, but it is also the code for "
            f"{labels[as_code]!r}. If the column holds codes, replace them with their labels."
        )
        for text, as_code, as_label in found
        if has_codes == has_labels and min(as_code, as_label) >= 0
        if labels[as_code] != labels[as_label]
    ]
    return labelled(cells, stored, are_codes=has_codes and not has_labels), notes[:1]


def is_declared_missing(code: str, declared: Syntax) -> bool:
    return any(
        code == low if isinstance(low, str) else low <= number_in(code, ".")[0] <= float(high)
        for low, high in declared.missing_ranges
    )


def _without_plain_numbers(cells: Cells, declared: Syntax) -> tuple[Cells, Array | None]:
    """And those, which are no code or label. To spell every measurement would be slow."""
    if (values := cells.values) is None:
        return cells, None
    spelled = [*declared.value_labels, *declared.value_labels.values()]
    is_special = np.isin(values, np.array([number_in(e, ".")[0] for e in spelled], values.dtype))
    for low, high in declared.missing_ranges:
        ends = [number_in(e, ".")[0] if isinstance(e, str) else e for e in (low, high)]
        is_special |= (values >= np.float64(ends[0])) & (values <= np.float64(ends[1]))
    special, plain = np.where(is_special, values, np.nan), np.where(is_special, np.nan, values)
    return replace(cells, values=special), None if np.isnan(plain).all() else plain


def _matches(texts: list[str], declared: Syntax) -> tuple[list[int], list[int]]:
    """Each text's place among the codes, and among the labels."""
    book = declared.value_labels
    return places(texts, list(book)), places(texts, list(book.values()))
