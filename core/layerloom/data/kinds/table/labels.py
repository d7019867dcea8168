"""Which spellings are one label, whether a cell holds several, and their order."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

import numpy as np

from layerloom.data.advice.notes import Guess, Question, answer
from layerloom.project.schema import MAX_CLASSES
from layerloom.runtime.base.errors import UserError, counted, listed
from layerloom.runtime.kinds.table.encoders import parted
from layerloom.runtime.kinds.table.spelling import (
    fitting_marks,
    has_value,
    is_missing_label,
    label_key,
)
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.source import Array, Labels

USUAL_CATEGORIES = 50  # More are embedded.
_FEW, _MOST_IN_CELLS = 10, 500
_YES, _NO = ("y", "yes", "t", "true", "1"), ("n", "no", "f", "false", "0")
_SECTION = re.compile(r"[1-9]\d*\.[1-9]\d?")
_ONE_OR_TWO_TICKS = re.compile(r"[1-9](,[1-9])?")


def are_few(labels: Labels) -> bool:
    filled = int((labels.codes >= 0).sum())
    return len(labels.values) <= max(_FEW, min(filled / 2, USUAL_CATEGORIES))


def are_sections(labels: list[str]) -> bool:
    """Whether these distinct labels hold both 1.1 and 1.10, and nothing like 1.05."""
    return all(map(_SECTION.fullmatch, labels)) and len(set(map(float, labels))) < len(labels)


def ask_if_ticks(table: Table, name: str) -> Question | None:
    """1,3 is a number, or the first and third answer, unless another column has decimal commas."""
    if not _may_be_ticks(table, name) or any(
        "," in table.cells(each).proofs and not _may_be_ticks(table, each) for each in table.columns
    ):
        return None
    example = next(each for each in table.cells(name).text.values if "," in each)
    roles = {"Several labels": "labels", "A number": "number", "A category": "category"}
    answers = (answer(title, f"roles.{name}={role}") for title, role in roles.items())
    text = f"In {name!r}, is {example} a number or two labels? For now it is a category."
    return Question(text, *answers)


def _may_be_ticks(table: Table, name: str) -> bool:
    """They are listed in order, and some stand alone."""
    cells = list(filter(has_value, table.cells(name).text.values[:100]))
    lists = [each.split(",") for each in cells if _ONE_OR_TWO_TICKS.fullmatch(each)]
    is_ordered = len(lists) == len(cells) and all(each == sorted(set(each)) for each in lists)
    return is_ordered and 1 < sum(len(each) > 1 for each in lists) < len(lists)


def likely_separator(table: Table, name: str, *, between_words: bool) -> str:
    """One that shows the cells to be varying sets of a few labels."""
    cells = table.cells(name).text.values
    cells = list(filter(has_value, cells[:: 1 + len(cells) // 2000]))
    if all(map(fitting_marks, cells)):
        return ""
    for separator in (each for each in ";|, " if any(each in cell for cell in cells)):
        sets = [parted(cell, separator) for cell in cells]
        labels = set(map(label_key, {label for each in sets for label in each}))
        # Spaces also stand between the words of one label, and of a sentence.
        is_words = separator == " " and not all(map(str.isdecimal, labels))
        # Mass beside Mass|Nodule shows it even in a few combinations. Commas also stand in names.
        is_few = separator in ";|" and len(cells) <= USUAL_CATEGORIES
        is_shown = is_few and any(each[1:] and set(each) & set(cells) for each in sets)
        most = min(_MOST_IN_CELLS, len(cells) * (0.5 if is_words else 0.75))
        if (
            (is_shown or len(labels) <= most)
            and len(set(map(len, sets))) > 1
            and np.mean([len(set(each)) < len(each) for each in sets]) < 0.5
            and np.mean([bool(fitting_marks(each)) for each in cells if separator in each]) < 0.9
            and (between_words or not is_words)
        ):
            return separator
    return ""


def settle_separator(table: Table, name: str, is_chosen: bool) -> list[str]:
    cells = table.labels(name).values
    present = (each for each in ";|, /" if any(each in cell for cell in cells))
    separator = table.syntax(name).separator or likely_separator(table, name, between_words=True)
    table.restate(name, separator=(separator := separator or next(present, ",")))
    if is_chosen:
        return []
    example = next(cell for cell in cells if separator in cell)
    text = f"{name!r} holds several labels in a cell, as in {example!r}."
    return [Guess(text, answer("Each cell is one label", f"roles.{name}=category"))]


def settle_missing_words(table: Table, name: str, is_chosen: bool) -> list[str]:
    """NA is a label among codes such as EU, and where the user has named the missing values."""
    cells = table.cells(name)
    words = [each for each in cells.text.values if is_missing_label(each)]
    # Among numbered classes, what is missing among numbers is too. "None" may be a class of them.
    signs = [e for e in cells.text.values if not has_value(e) and e not in (*words, "None", "none")]
    if signs and not is_chosen and all(map(fitting_marks, filter(has_value, cells.text.values))):
        table.restate(name, missing=[*table.syntax(name).missing, *signs])
        words += signs
    if not words:
        return []
    others = [each for each in cells.written.values if each not in words]
    is_code = words == ["NA"] and others and all(re.fullmatch("[A-Z]{2,4}", e) for e in others)
    is_code = (
        is_code and any(len(each) == 2 for each in others) and not {"NO", "YES"} <= set(others)
    )
    if is_chosen or is_code:
        table.restate(name, keeps=[*table.syntax(name).keeps, *words])
    if is_chosen or not (count := int(cells.holding(words).sum())):
        return []
    where = f"In {name!r}, {listed(words)} ({counted(count, 'cell')})"
    if is_code:
        undo = answer("It means missing", f"columns.{name}.missing=NA")
        return [Guess(f"{where} is a label like {others[0]!r}.", undo)]
    return [
        Guess(f"{where} means missing.", answer("It is a label", f"columns.{name}.missing=none"))
    ]


def has_spellings(table: Table, name: str) -> bool:
    written = table.cells(name).written.values
    return len(set(map(label_key, written))) < len(written)


def settle_spellings(table: Table, name: str, chosen: Collection[str]) -> list[str]:
    written, separator = table.cells(name).written, table.syntax(name).separator
    counts: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for cell, count in zip(
        written.values, np.bincount(written.codes + 1)[1:].tolist(), strict=True
    ):
        for label in parted(cell, separator) if not is_missing_label(cell) else ():
            counts[label_key(label)][label] += count
    groups = [
        dict(sorted(e.items(), key=lambda pair: -pair[1])) for e in counts.values() if len(e) > 1
    ]
    if not groups or not table.syntax(name).merges:
        return []
    merge, keep = (
        answer(title, f"columns.{name}.spellings={value}")
        for title, value in (("They are one label", "merged"), ("They differ", "distinct"))
    )
    doubtful = [each for each in groups if len(counts) == 1 or _may_differ(each)]
    if doubtful and "merges" not in chosen:
        table.restate(name, merges=False)
        text = f"In {name!r}, are {listed(list(doubtful[0]), 4)} one label? For now they differ."
        return [Question(text, keep, merge)]
    cells = counted(sum(sum(list(each.values())[1:]) for each in groups), "cell")
    merged = "; ".join(" = ".join(map(repr, each)) for each in groups[:5])
    more = f"; and {len(groups) - 5:,} more" if groups[5:] else ""
    return [Guess(f"In {name!r}, these spellings are one label ({cells}): {merged}{more}.", keep)]


def ask_if_synonyms(table: Table, name: str, chosen: Collection[str]) -> list[str]:
    """Y, yes and 1 are no spellings of one word, so only the user can merge them."""
    labels = table.labels(name).values
    if len(labels) > len(_YES + _NO) or ("merges" in chosen and not table.syntax(name).merges):
        return []
    yes, no = ([e for e in labels if label_key(e).casefold() in words] for words in (_YES, _NO))
    if not (yes and no and (yes[1:] or no[1:])) or len(yes + no) < len(labels):
        return []
    text = f"In {name!r}, do {listed(max(yes, no, key=len))} mean the same? For now they differ."
    renames = "|".join(f"{each}={max(words, key=len)}" for words in (yes, no) for each in words)
    same = answer("They mean the same", f"columns.{name}.rename={renames}")
    return [Question(text, answer("They differ", f"columns.{name}.spellings=distinct"), same)]


def settle_booleans(table: Table, name: str) -> None:
    """Many formats store True and False as 1 and 0, so a file to predict may have those."""
    labels = {each.casefold(): each for each in table.labels(name).values[:3]}
    if labels.keys() == {"true", "false"} and not table.syntax(name).renames:
        table.restate(name, renames={"1": labels["true"], "0": labels["false"]})


def distinct_labels(table: Table, name: str, rows: Array | slice, least: int = 1) -> list[str]:
    """Those that at least so many of the rows have, in the order people expect."""
    cells, syntax = table.labels(name), table.syntax(name)
    counts = np.bincount(cells.codes[rows] + 1, minlength=len(cells.values) + 1)[1:]
    found: dict[str, str] = {}
    for index in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= least)]:
        for label in parted(cells.values[index], syntax.separator):
            key = label_key(label) if syntax.merges else label
            found.setdefault(key, key if _is_number(key) and not label.isdigit() else label)
    return in_natural_order(found.values())


def target_classes(table: Table, name: str) -> list[str]:
    classes = distinct_labels(table, name, slice(None))
    if len(classes) < 2:
        found = f"only {listed(classes)}" if classes else "no values"
        raise UserError(f"{table.path}: {name!r} has {found}, so there is nothing to predict.")
    if len(classes) > MAX_CLASSES or len(classes) > max(20, 0.9 * table.count):
        raise UserError(
            f"{table.path}: {name!r} has {len(classes):,} different values in "
            f"{table.count:,} samples ({listed(classes, 3)}), too many to be classes."
        )
    if len(classes) > 20 and all(map(_is_number, classes)) and table.count < 10 * len(classes):
        text = f"{name!r} is read as {len(classes):,} classes, though it holds numbers."
        table.notes.append(Guess(text, answer("Predict it as a number", "task=regress")))
    return classes


def in_natural_order(labels: Iterable[str]) -> list[str]:
    def place(label: str) -> tuple[float, list[tuple[str, int]], str]:
        pieces = re.findall(r"(\D*)(\d{0,18})", label.casefold())
        number = float(label) if _is_number(label) else np.inf
        return number, [(text, int(digits or -1)) for text, digits in pieces], label

    return sorted(labels, key=place)


def _may_differ(counts: dict[str, int]) -> bool:
    """People type Male and MALE for one thing, but hardly AaBb and aabb, or 071 and 0071."""
    if _is_number(label_key(next(iter(counts)))):
        is_padded = sum(map(str.isdigit, counts)) > 1
        may_be_thousands = any(re.fullmatch(r"[1-9]\d{0,2},\d{3}", each) for each in counts)
        return is_padded or may_be_thousands or all(map(_SECTION.fullmatch, counts))
    usual = (str.lower, str.upper, str.title, str.capitalize)
    odd = [each for each in counts if not any(style(each) == each for style in usual)]
    first, second, *_ = counts.values()
    return len(odd) > 1 or (bool(odd) and second > first / 4)


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"-?\d+(\.\d+)?", text))
