"""Samples that share an answer because they share a subject, whatever the columns are called.

On both sides of a split, they would reward recognising the subject.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from layerloom.data.advice.agreement import (
    FEWEST_GROUPS,
    FOR_INPUTS,
    FOR_NEXT_DAY,
    FOR_OTHERS,
    ROWS_TRIED,
    Grouping,
    Search,
    holds_amounts,
    in_turn,
    keys_of,
)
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
from layerloom.runtime.model.source import Array, Labels, Source

_NUMBERS_TRIED = 20
_COPIES = 0.9  # of the pairs. Others share a value by chance.
_FEWEST_INPUTS = 3  # With fewer, rows in order are more likely points along a curve.
_NEAR = 0.15  # the share of a class's pairs that are as close as a subject's rows

_INDIVIDUAL = f"(?i)({NUMBERED_INDIVIDUAL})"
_FOLDER, _NUMBER = r"^(.*/|)(?!.*/)", r"(\d++)(?![a-fA-F]+\d)"  # and not the start of a hash
# Within a folder, a name's first number, alone or with what leads to it; or its first word.
_NAME_PARTS = rf"{_FOLDER}\D*{_NUMBER}", rf"{_FOLDER}(\D*){_NUMBER}", r"^([^\W_]++)(?!.*/)"


def with_subjects(
    table: Table, readings: list[ColumnReading], settings: DataSettings
) -> list[ColumnReading]:
    """An input whose many values each have one answer may name subjects, and so be no input."""
    if not (search := _search(table, readings, settings)):
        return readings
    for each in filter(lambda each: each.is_feature, _suspects(table, readings, settings)):
        name, keys = each.name, keys_of(table, each.name, search.rows)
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
    if found and source is table:  # Plain copies have a search and notes of their own.
        inputs = [each.name for each in readings if each.is_input]
        found = [e for e in found if e.column not in inputs or not _are_copies(table, inputs, e)]
    groups = groups_of(source, targets) if targets.method == "group" else source.pools
    if groups is not None:
        held = [e for e in found if np.mean(np.equal(*groups[e.pairs])) > 1 - FOR_INPUTS]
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
        found = [stretches] if (stretches := _by_stretches(search, readings)) else []
    if not found:
        return targets
    best = min(found, key=lambda each: each.count)
    if best.evidence:
        text = f"{best.evidence} agree in {search.target.name!r}, as one subject's do."
        table.notes.append(Guess(text, answer("They are unrelated", "split_by=stratified")))
    return replace(targets, method="group", by=[best.column], relatives=best.rule)


def _search(table: Table, readings: list[ColumnReading], settings: DataSettings) -> Search | None:
    targets = [each for each in readings if each.is_target and each.role != "text"]
    # Generated samples are drawn one by one, and built-in ones have their usual split.
    is_open = settings.origin.kind == "file" and settings.task not in ("generate", "forecast")
    numbers = [each.name for each in readings if each.is_feature and each.role == "number"]
    return Search(table, targets[0], numbers[:_NUMBERS_TRIED]) if targets and is_open else None


def _are_copies(table: Table, inputs: list[str], found: Grouping) -> bool:
    first, second = table.take(found.pairs.ravel()).digests(inputs).reshape(2, -1)
    return bool(np.mean(first == second) > _COPIES)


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


def _by_columns(search: Search, columns: list[ColumnReading]) -> Iterator[Grouping]:
    table = search.table
    for each in columns:
        name, keys = each.name, keys_of(table, each.name, search.rows)
        is_amount, found = holds_amounts(table, name), search.grouping(each, keys)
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


def _by_parts(search: Search, column: ColumnReading) -> Iterator[Grouping]:
    cells = search.table.labels(column.name)
    texts = cells.take(search.rows).texts()
    is_named = texts and part_of(texts[0], _INDIVIDUAL)
    for pattern in (_INDIVIDUAL, *_NAME_PARTS) if is_named else _NAME_PARTS:
        codes = Labels.of(part_of(text, pattern) for text in texts).codes
        if found := search.grouping(column, np.where(codes < 0, np.nan, codes)):
            pairs = cells.codes[found.pairs].T
            for one, other in pairs[pairs[:, 0] != pairs[:, 1]][:1]:
                alike = f"{cells.values[one]!r} and {cells.values[other]!r}"
                evidence = f"Samples with names as alike as {alike}"
                yield replace(found, evidence=evidence, rule={"pattern": pattern})


def _by_stretches(search: Search, readings: list[ColumnReading]) -> Grouping | None:
    """Runs of one answer; or in a file sorted by class, the parts of those that are alike."""
    answers, rows = search.answers, search.rows
    inputs = [each for each in readings if each.is_input]
    is_curve = len(inputs) < _FEWEST_INPUTS and all(each.is_feature for each in inputs)
    if is_curve or len(rows) < FEWEST_GROUPS:
        return None
    changes, by_chance = (np.mean(np.diff(answers[e]) != 0) for e in (search.pool, rows))
    if changes > FOR_OTHERS * by_chance:
        return None
    found = _stretches(search, {})
    if not found and (scales := _scales_of_stretches(search)):
        return _stretches(search, scales)
    return found


def _stretches(search: Search, scales: dict[str, float]) -> Grouping | None:
    rule = {"scales": scales}
    keys = related(search.table, search.target.name, rule)[search.rows]
    found = search.grouping(search.target, keys)
    return found and replace(found, evidence="Rows that come one after another", rule=rule)


def _scales_of_stretches(search: Search) -> dict[str, float]:
    """In these units, few steps within a class are below 1. Empty unless most neighbours' are."""
    table, spreads = search.table, search.spreads
    by_class = search.rows[np.argsort(search.answers[search.rows], kind="stable")]
    near = float(np.quantile(squared_steps(table, spreads, by_class), _NEAR))
    is_close = squared_steps(table, spreads, search.pool[:ROWS_TRIED]) < near
    are_alike = len(spreads) >= _FEWEST_INPUTS and is_close.mean() > 1 - FOR_OTHERS
    return {name: each * near**0.5 for name, each in spreads.items()} if are_alike else {}


def _date_that_tells(search: Search, readings: list[ColumnReading]) -> str:
    for name in [each.name for each in readings if each.role == "date" and search.is_number][:1]:
        moments = search.table.dates(name)[search.pool]
        # Several series may follow one another in the file, each in the order of its dates.
        is_in_order = abs(np.nan_to_num(np.sign(np.diff(moments))).sum()) > 0.9 * len(moments)
        rows = search.pool if is_in_order else search.pool[np.argsort(moments, kind="stable")]
        pairs = in_turn(rows)[:, :: 1 + len(rows) // ROWS_TRIED]
        if search.difference(pairs, by_rank=True) < FOR_NEXT_DAY:
            return name
    return ""
