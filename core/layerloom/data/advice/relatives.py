"""Samples that share an answer because they share a subject, whatever the columns are called.

On both sides of a split, they would reward recognising the subject.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from layerloom.data.advice.notes import Guess, Question, answer
from layerloom.data.dataset import FILE_ROLES, ColumnReading
from layerloom.data.kinds.table.choices import chosen_roles
from layerloom.data.kinds.table.roles import is_named_as_identifier, settled
from layerloom.data.kinds.table.subjects import NUMBERED_INDIVIDUAL
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.fit.relatives import part_of, related, squared_steps
from layerloom.runtime.fit.splits import groups_of
from layerloom.runtime.kinds.table.table import FILE, Table
from layerloom.runtime.model.encoding import Targets
from layerloom.runtime.model.source import TRAIN, Array, Labels, Source

_ROWS_TRIED, _NUMBERS_TRIED = 4000, 20
_FEWEST_GROUPS, _FEWEST_IN_CLASS, _LARGEST_SHARE = 8, 3, 1 / 3
_REPEATING = 0.25  # the least share of samples that are not the first of their group
_FEWEST_BY_CHANCE = 10  # pairs that would differ in the target
# How much relatives may differ in the target, as a share of how much any two samples do. An input
# that tells the target well is what users hope for, so it has to tell it almost without error.
_FOR_INPUTS, _FOR_OTHERS, _FOR_NEXT_DAY = 0.03, 0.4, 0.05
_ERRATIC = 0.5  # the same share, for neighbouring values of a number that is only a name
_ALIKE = 0.6  # the same share, for the other inputs of one subject
_FEWEST_INPUTS = 3  # With fewer, rows in order are more likely points along a curve.
_NEAR = 0.15  # the share of a class's pairs that are as close as a subject's rows

_INDIVIDUAL = f"(?i)({NUMBERED_INDIVIDUAL})"
_FOLDER, _NUMBER = r"^(.*/|)(?!.*/)", r"(\d++)(?![a-fA-F]+\d)"  # and not the start of a hash
# Within a folder, a name's first number, alone or with what leads to it; or its first word.
_NAME_PARTS = rf"{_FOLDER}\D*{_NUMBER}", rf"{_FOLDER}(\D*){_NUMBER}", r"^([^\W_]++)(?!.*/)"


@dataclass(frozen=True)
class _Grouping:
    column: str
    count: int
    pairs: Array  # of rows that it keeps together
    evidence: str = ""
    rule: dict[str, Any] = field(default_factory=dict)


class _Search:
    """Among some of the rows that have the target and are not held out already."""

    def __init__(self, table: Table, target: ColumnReading, numbers: list[str]) -> None:
        """`numbers` are the inputs that are."""
        self.table, self.target, self.is_number = table, target, target.role == "number"
        name = target.name
        self.answers = table.numbers(name).values if self.is_number else _values(table, name)
        self.pool = np.flatnonzero(~np.isnan(self.answers) & (table.parts()[1] == TRAIN))
        count = min(len(self.pool), _ROWS_TRIED)
        self.rows = np.random.default_rng(0).choice(self.pool, count, replace=False)
        self._known, self._numbers = np.sort(self.answers[self.rows]), numbers

    @cached_property
    def spreads(self) -> dict[str, float]:
        columns = {name: self.table.numbers(name).values[self.rows] for name in self._numbers}
        return {n: spread for n, e in columns.items() if (spread := float(np.nan_to_num(e).std()))}

    @cached_property
    def by_class(self) -> Array:
        """The rows in an order in which neighbours share their answer, and nothing more."""
        return self.rows[np.argsort(self.answers[self.rows], kind="stable")]

    def difference(self, pairs: Array, *, by_rank: bool = False) -> float:
        """Of the pairs' targets, as a share of that between any two. 1 if they are too few.

        Numbers count as equal or not, unless they are compared `by_rank`.
        """
        own, chance = (
            np.diff(np.searchsorted(self._known, self.answers[each]), axis=0)[0] ** 2
            for each in (pairs, _in_turn(self.rows))
        )
        if not len(chance) or (chance > 0).mean() * len(own) < _FEWEST_BY_CHANCE:
            return 1
        if not (by_rank and self.is_number):
            own, chance = own > 0, chance > 0
        return float(own.mean() / chance.mean())

    def grouping(self, column: ColumnReading, keys: Array) -> _Grouping | None:
        """`keys` are those of the rows tried, and NaN for a row that is in no group."""
        order = np.argsort(keys, kind="stable")
        rows, is_same = self.rows[order], keys[order][1:] == keys[order][:-1]
        pairs = _in_turn(rows)[:, is_same]
        if is_same.sum() <= _REPEATING * len(rows) ** 2 / max(1, len(self.pool)):
            return None
        starts = np.flatnonzero(np.append(True, ~is_same))
        in_classes = np.unique(self.answers[rows[starts]], return_counts=True)[1]
        can_split = (
            len(np.unique(keys[order][1:][is_same])) >= _FEWEST_GROUPS
            and np.diff(starts, append=len(rows)).max() <= _LARGEST_SHARE * len(rows)
            and (self.is_number or np.median(in_classes) >= _FEWEST_IN_CLASS)
        )
        is_name = column.role in ("identifier", *FILE_ROLES) or column.name in self.table.added
        limit = _FOR_INPUTS if column.is_feature else _FOR_OTHERS
        tells = can_split and self.difference(pairs, by_rank=is_name) <= limit
        return _Grouping(column.name, len(starts), pairs) if tells else None

    def are_related(self, found: _Grouping) -> bool:
        """Whether a group's rows lie together in the file, or are alike in other inputs."""
        keys = _values(self.table, found.column)
        if np.count_nonzero(np.diff(keys)) < len(np.unique(keys)):
            return True
        others = {name: each for name, each in self.spreads.items() if name != found.column}
        within = squared_steps(self.table, others, found.pairs.T.ravel())[::2].mean()
        return bool(within < _ALIKE * squared_steps(self.table, others, self.rows).mean())

    def is_erratic_in(self, keys: Array) -> bool:
        """Whether neighbouring values have unrelated targets, as no amount's would."""
        firsts = self.rows[np.unique(keys, return_index=True)[1]]
        return self.difference(_in_turn(firsts), by_rank=True) > _ERRATIC


def _in_turn(rows: Array) -> Array:
    return np.stack([rows[:-1], rows[1:]])


def with_subjects(
    table: Table, readings: list[ColumnReading], settings: DataSettings
) -> list[ColumnReading]:
    """An input whose many values each have one answer may name subjects, and so be no input."""
    if not (search := _search(table, readings, settings)):
        return readings
    for each in filter(lambda each: each.is_feature, _suspects(table, readings, settings)):
        name, keys = each.name, _values(table, each.name, search.rows)
        has_others = any(other.is_input and other.name != name for other in readings)
        if not (has_others and (found := search.grouping(each, keys))):
            continue
        is_name = each.role != "number" or _counts_up(table.numbers(name).values)
        text = f"Samples with the same {name!r} have the same {search.target.name!r}"
        keep = answer("It is an input", f"roles.{name}={each.role}")
        if not search.are_related(found):
            if is_name or search.is_erratic_in(keys):
                subjects = answer("It names subjects", f"roles.{name}=identifier")
                text += ". Does it name subjects, so that the scores should hold for new ones?"
                table.notes.append(Question(text, subjects, keep))
        elif is_name:
            text += ", as one subject's do, so it is read as an identifier."
            table.notes.append(Guess(text, keep))
            identifier = settled(table, ColumnReading(name, "identifier"), settings)
            readings = [identifier if other is each else other for other in readings]
    return readings


def with_relatives(
    source: Source, readings: list[ColumnReading], targets: Targets, settings: DataSettings
) -> Targets:
    """Split by the widest grouping that tells the target, unless the split holds it already."""
    table = source.table
    is_free = settings.split_by.method == "auto" and targets.method in ("stratified", "group")
    if not (is_free and (search := _search(table, readings, settings))):
        return targets
    found = list(_by_columns(search, _suspects(table, readings, settings)))
    groups = groups_of(source, targets) if targets.method == "group" else source.pools
    if groups is not None:
        held = [e for e in found if np.mean(np.equal(*groups[e.pairs])) > 1 - _FOR_INPUTS]
        # One that is narrower, and crosses those groups, would in turn part them.
        widest_held = min((each.count for each in held), default=len(search.rows))
        found = [each for each in found if each.count < widest_held]
    elif not found:
        if date := _date_that_tells(search, readings):
            text = (
                f"{search.target.name!r} nearly repeats from one {date!r} to the next, so a random "
                "split would only fill gaps between known values."
            )
            forecast = answer("Forecast it", "task=forecast")
            table.notes.append(Guess(text, forecast, answer("Fill gaps", "split_by=random")))
            return replace(targets, method="time", by=[date])
        found = list(_by_stretches(search, readings))
    if not found:
        return targets
    best = min(found, key=lambda each: each.count)
    if best.evidence:
        text = f"{best.evidence} agree in {search.target.name!r}, as one subject's do."
        table.notes.append(Guess(text, answer("They are unrelated", "split_by=stratified")))
    return replace(targets, method="group", by=[best.column], relatives=best.rule)


def _search(table: Table, readings: list[ColumnReading], settings: DataSettings) -> _Search | None:
    targets = [each for each in readings if each.is_target and each.role != "text"]
    # Generated samples are drawn one by one, and built-in ones have their usual split.
    is_open = settings.origin.kind == "file" and settings.task not in ("generate", "forecast")
    numbers = [each.name for each in readings if each.is_feature and each.role == "number"]
    return _Search(table, targets[0], numbers[:_NUMBERS_TRIED]) if targets and is_open else None


def _holds_numbers(table: Table, name: str) -> bool:
    return table.syntax(name).role == "number" and name not in table.added


def _values(table: Table, name: str, rows: Array | slice = slice(None)) -> Array:
    if _holds_numbers(table, name):
        return table.numbers(name).values[rows]
    codes = table.labels(name).codes[rows]
    return np.where(codes < 0, np.nan, codes)


def _suspects(
    table: Table, readings: list[ColumnReading], settings: DataSettings
) -> list[ColumnReading]:
    """An input that the user chose is there to be looked up."""
    chosen = chosen_roles(table.columns, settings)
    free = [e for e in readings if not (e.is_target or (e.is_feature and e.name in chosen))]
    names = ("category", "embedded", "identifier", "ignore", *FILE_ROLES)
    # A measurement that recurs is a sign of copies, which the user may have declined.
    most = 0 if settings.copies == "apart" else _NUMBERS_TRIED
    numbers = [each for each in free if each.role == "number"][:most]
    return [each for each in free if each.role in names and each.name] + numbers


def _counts_up(values: Array) -> bool:
    """As subjects' numbers do through a file. Others may be their weights, and stay inputs."""
    return bool((values[1:] >= values[:-1]).all() and not (values % 1).any())


def _by_columns(search: _Search, columns: list[ColumnReading]) -> Iterator[_Grouping]:
    table = search.table
    for each in columns:
        name, keys = each.name, _values(table, each.name, search.rows)
        is_amount, found = _holds_numbers(table, name), search.grouping(each, keys)
        is_related = found and (not each.is_feature or search.are_related(found))
        if found and is_related and (not is_amount or search.is_erratic_in(keys)):
            is_plain = is_named_as_identifier(name, found.count, is_code=True)
            yield replace(found, evidence="" if is_plain else f"Samples with the same {name!r}")
        if not (is_amount or each.is_feature or (name in table.added and name != FILE)):
            parts = islice(_by_parts(search, each), 1)
            yield from (part for part in parts if not found or 2 * part.count <= found.count)
        if each.role == "identifier" and each.missing >= table.count / 2:
            rule = {"fills_down": True}
            if found := search.grouping(each, related(table, name, rule)[search.rows]):
                evidence = f"A row with a {name!r} and those below it without one"
                yield replace(found, evidence=evidence, rule=rule)


def _by_parts(search: _Search, column: ColumnReading) -> Iterator[_Grouping]:
    cells = search.table.labels(column.name)
    texts = [cells.values[code] if code >= 0 else "" for code in cells.codes[search.rows].tolist()]
    is_named = texts and part_of(texts[0], _INDIVIDUAL)
    for pattern in (_INDIVIDUAL, *_NAME_PARTS) if is_named else _NAME_PARTS:
        codes = Labels.of(part_of(text, pattern) for text in texts).codes
        if found := search.grouping(column, np.where(codes < 0, np.nan, codes)):
            pairs = cells.codes[found.pairs].T
            for one, other in pairs[pairs[:, 0] != pairs[:, 1]][:1]:
                alike = f"{cells.values[one]!r} and {cells.values[other]!r}"
                evidence = f"Samples with names as alike as {alike}"
                yield replace(found, evidence=evidence, rule={"pattern": pattern})


def _by_stretches(search: _Search, readings: list[ColumnReading]) -> Iterator[_Grouping]:
    """Runs of one answer; or in a file sorted by class, the parts of those that are alike."""
    table, answers, rows = search.table, search.answers, search.rows
    inputs = [each for each in readings if each.is_input]
    is_curve = len(inputs) < _FEWEST_INPUTS and all(each.is_feature for each in inputs)
    if is_curve or len(rows) < _FEWEST_GROUPS:
        return
    changes, by_chance = (np.mean(np.diff(answers[e]) != 0) for e in (search.pool, rows))
    if changes > _FOR_OTHERS * by_chance:
        return
    for scales in ({}, _scales_of_stretches(search)):
        keys = related(table, search.target.name, rule := {"scales": scales})[rows]
        if found := search.grouping(search.target, keys):
            yield replace(found, evidence="Rows that come one after another", rule=rule)
            return


def _scales_of_stretches(search: _Search) -> dict[str, float]:
    """In these units, few steps within a class are below 1. Empty unless most neighbours' are."""
    table, spreads = search.table, search.spreads
    near = float(np.quantile(squared_steps(table, spreads, search.by_class), _NEAR))
    is_close = squared_steps(table, spreads, search.pool[:_ROWS_TRIED]) < near
    are_alike = len(spreads) >= _FEWEST_INPUTS and is_close.mean() > 1 - _FOR_OTHERS
    return {name: each * near**0.5 for name, each in spreads.items()} if are_alike else {}


def _date_that_tells(search: _Search, readings: list[ColumnReading]) -> str:
    for name in [each.name for each in readings if each.role == "date" and search.is_number][:1]:
        moments = search.table.dates(name)[search.pool]
        # Several series may follow one another in the file, each in the order of its dates.
        is_in_order = abs(np.nan_to_num(np.sign(np.diff(moments))).sum()) > 0.9 * len(moments)
        rows = search.pool if is_in_order else search.pool[np.argsort(moments, kind="stable")]
        pairs = _in_turn(rows)[:, :: 1 + len(rows) // _ROWS_TRIED]
        if search.difference(pairs, by_rank=True) < _FOR_NEXT_DAY:
            return name
    return ""
