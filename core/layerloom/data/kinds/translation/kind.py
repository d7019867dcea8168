"""Pairs of texts in a table: the network reads one and writes the other."""

import math
from dataclasses import replace

import numpy as np

from layerloom.data.advice.notes import Guess, Question, answer
from layerloom.data.dataset import ColumnReading, Dataset
from layerloom.data.found import Found
from layerloom.data.kinds.base import Draft, Kind
from layerloom.data.kinds.table.choices import chosen_roles
from layerloom.data.kinds.table.reader import GuessingReader
from layerloom.data.kinds.table.roles import settled
from layerloom.data.kinds.table.targets import find_column
from layerloom.data.kinds.translation.fitting import fit_original, fit_translation
from layerloom.data.splitting import split_with_copies, with_rule
from layerloom.data.suggestions import Suggestion, recipe_for
from layerloom.project.data_settings import DataSettings, Task
from layerloom.project.schema import Schema
from layerloom.runtime.base.errors import UserError, listed
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.encoding import Encoder

_MANY, _VALIDATING = 5000, 400  # pairs
_MOST_VOTES = 50_000  # for one pair under hard attention, whose time and memory grow with them
_TOKENS_LEARNED = 6_000_000  # with their padding, which takes two cores three or four minutes


class Translations(Kind):
    name, rank, task, samples_are_rows = "translation", 45, "translate", True
    answers_rows = True

    def recognises(self, found: Found) -> bool:
        settings = found.settings
        return settings.task == "translate" or (settings.task == "auto" and _are_pairs(found))

    def noun_for(self, schema: Schema) -> str | None:
        return "texts with translations" if schema.fields[-1].holds == "translation" else None

    def read(self, found: Found) -> Draft:
        # Read afresh, since a word such as sum is here a sample, and never a row of totals.
        found.reader = GuessingReader(found.settings)
        found.reader.reading = replace(found.reader.reading, skips_summaries=False)
        found.table = found.reader.read(found.path)
        table, settings = found.table, found.settings
        original, target = _sides(table, settings)
        if settings.targets == settings.guessed_targets and not table.columns[2:]:
            turned = answer(f"Write {original!r} instead", f"target={original}")
            table.notes.append(Guess(f"{original!r} is translated into {target!r}.", turned))
        readings = [_reading(table, name, original, target, settings) for name in table.columns]
        # As for a column of labels, a row without one is left out, and none stratify the split.
        targets = replace(with_rule(table, readings, settings), labels=[target])
        splits, targets = split_with_copies(table, targets, readings, settings)
        given = fit_original(table, original, splits.train, settings)
        so_far, wanted = fit_translation(table, target, splits.train, settings)
        inputs: dict[str, Encoder] = {original: given, f"{target} so far": so_far}
        return Draft(table, splits, targets, inputs, {target: wanted}, {table: readings})

    def suggest(self, dataset: Dataset) -> Suggestion:
        steps = np.mean([each.shape[0] for each in dataset.schema.fields])
        most = max(2, min(40, math.floor(_TOKENS_LEARNED / steps / len(dataset.splits.train))))
        given, _, wanted = dataset.schema.fields
        is_short = given.shape[0] * wanted.shape[0] * len(wanted.classes) <= _MOST_VOTES
        count = sum(map(len, dataset.splits))
        largest, rate = (128, 0.011) if is_short and count >= 2 * _MANY else (64, 0.007)
        options = {"learning_rate": rate, "weight_decay": 0.15, "clip_gradients": 1.0}
        recipe = recipe_for(
            dataset, 5000, (min(10, most), most), (16, largest), by_length=True, **options
        )
        # Every pair counts here, and each token of one measures the loss.
        needs_few = count >= _MANY and "validation" not in dataset.given_parts
        if needs_few:  # By so few, an epoch before the rate has fallen would win by luck.
            recipe = recipe.changed(keep="last epoch")
        share = max(0.01, round(_VALIDATING / count, 2)) if needs_few else 0
        template = "transliterate" if is_short else "translate-lstm"
        return Suggestion(template, recipe=recipe, validation=share)

    def tasks(self, dataset: Dataset) -> tuple[Task, ...]:
        return "translate", "classify"

    def roles(self, column: ColumnReading) -> list[str]:
        return ["text"] if column.is_target else ["text", "identifier", "ignore"]

    def option_groups(self, dataset: Dataset) -> dict[str, list[str]]:
        return {"translation": [], "text": ["unit", "length"]}


KIND = Translations()


def _are_pairs(found: Found) -> bool:
    """Two columns of text, of which neither holds classes or has been given a role."""
    columns = [each for each in found.columns if each.name != found.table.parts()[0]]
    if len(columns) != 2 or found.settings.roles or found.table.added:
        return False
    return all(_is_written(found.table, each) for each in columns)


def _is_written(table: Table, column: ColumnReading) -> bool:
    """Single words look like ids, but those have digits."""
    if column.role != "identifier":
        return column.role == "text" or (column.role == "ignore" and column.is_prose)
    values = table.cells(column.name).written.values
    return 2 * sum(any(map(str.isdigit, each)) for each in values) < len(values)


def _sides(table: Table, settings: DataSettings) -> tuple[str, str]:
    """The column to read and the one to write."""
    chosen = chosen_roles(table.columns, settings)
    free = [n for n in table.columns if n != table.parts()[0] and chosen.get(n, "text") == "text"]
    targets = [find_column(table, each) for each in settings.targets] or free[-1:]
    others = [each for each in free if each not in targets]
    if not others or len(targets) != 1:
        raise UserError(
            f"To translate, {table.path} needs a column to read and one to write. Its columns are "
            f"{listed(table.columns)}."
        )
    if others[1:] and settings.targets == settings.guessed_targets:
        text = f"Which column should be written? For now it is {targets[0]!r}."
        table.notes.append(Question(text, *(answer(n, f"target={n}") for n in free)))
    others = [each for each in others if each in chosen][-1:] or others
    original = max(others, key=lambda name: _likeness_of_lengths(table, name, targets[0]))
    if others[1:]:
        text = f"Which column should be translated? For now it is {original!r}."
        table.notes.append(Question(text, *(answer(n, f"roles.{n}=text") for n in others)))
    if empty := [n for n in (original, *targets) if not table.cells(n).filled().any()]:
        raise UserError(f"{table.path}: {empty[0]!r} is empty, so there is nothing to translate.")
    return original, targets[0]


def _likeness_of_lengths(table: Table, *columns: str) -> float:
    """A long text has a long translation, but no longer id or licence."""
    texts = (table.cells(name).written for name in columns)
    first, second = (each.spread(list(map(len, each.values)), 0) for each in texts)
    return float(np.corrcoef(first, second)[0, 1]) if first.std() and second.std() else 0


def _reading(
    table: Table, name: str, original: str, target: str, settings: DataSettings
) -> ColumnReading:
    if name in (original, target):
        return settled(table, ColumnReading(name, "text", is_target=name == target), settings)
    if chosen_roles(table.columns, settings).get(name) == "identifier":
        return settled(table, ColumnReading(name, "identifier"), settings)
    why = "it gives the split" if name == table.parts()[0] else "a translation reads one column"
    return ColumnReading(name, "ignore", reason=why)
