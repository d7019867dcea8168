"""A table whose samples are molecules, alone or with other columns."""

from dataclasses import replace

import numpy as np

from layerloom.data.advice.copies import can_stay_together
from layerloom.data.advice.notes import Guess, answer
from layerloom.data.dataset import ColumnReading, Dataset
from layerloom.data.found import Found
from layerloom.data.kinds.base import Augment, Draft, Kind, Thumbnail
from layerloom.data.kinds.molecule.drawing import drawn, smiles_of
from layerloom.data.kinds.molecule.finding import molecule_columns
from layerloom.data.kinds.table.choices import chosen_roles
from layerloom.data.kinds.table.fitting import fit_inputs, fit_outputs
from layerloom.data.kinds.table.kind import worth_reading
from layerloom.data.kinds.table.labels import target_classes
from layerloom.data.kinds.table.roles import read_columns
from layerloom.data.kinds.table.targets import with_targets
from layerloom.data.splitting import split_with_copies, with_rule
from layerloom.data.suggestions import Part, Suggestion, recipe_for
from layerloom.project.data_settings import DataSettings, SplitRule, Task
from layerloom.runtime.base.errors import UserError, counted, listed
from layerloom.runtime.fit.splits import Splits
from layerloom.runtime.kinds.molecule.encoders import (
    AtomsEncoder,
    BondsEncoder,
    DescriptorsEncoder,
    FingerprintEncoder,
    SomeAnswersEncoder,
    SomeNumbersEncoder,
)
from layerloom.runtime.kinds.molecule.features import descriptor_names, fingerprints_of
from layerloom.runtime.kinds.molecule.molecules import Molecules
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.encoding import Encoder, Targets
from layerloom.runtime.model.source import Array

_DRAWN, _TASKS = 24, ("auto", "classify", "regress")
_FINGERPRINT, _DESCRIPTORS = "Morgan counts", "RDKit descriptors"
_FOREST_FINGERPRINT_SIZE = 2048


class MoleculeTables(Kind):
    name, rank, samples_are_rows = "molecule", 38, True
    answers_rows = True
    split_methods, has_fingerprints = ("scaffold",), True

    def recognises(self, found: Found) -> bool:
        settings = found.settings
        if "molecule" in settings.roles.values():
            return bool(found.once(_columns))
        if settings.task not in _TASKS or "text" in settings.roles.values():
            return False
        return any(name not in settings.targets for name in found.once(_columns)[:1])

    def read(self, found: Found) -> Draft:
        table, settings = found.table, found.settings
        if not found.once(_columns):
            raise UserError(f"{found.path} no longer has a column of molecules.")
        if settings.task not in _TASKS:
            raise UserError(
                f"Molecules can be classified or regressed, but the task is {settings.task}."
            )
        column, *others = found.once(_columns)
        is_by_scaffold = settings.split_by.method == "scaffold"
        source = Molecules(table, column, is_by_scaffold)
        if len(source.lost) == table.count:
            raise UserError(f"{table.path}: no cell of {column!r} is a molecule in SMILES.")
        readings = _readings(table, column, others, settings)
        rule = SplitRule(method="stratified") if is_by_scaffold else settings.split_by
        targets = with_rule(table, readings, settings.replace(split_by=rule))
        partly = _partly_measured(table, readings)
        targets = replace(
            targets, method="scaffold" if is_by_scaffold else targets.method, optional=partly
        )
        if repeats := _repeats_among_inputs(source, readings, targets, settings):
            targets = replace(targets, copies=[column])
        splits, targets = split_with_copies(source, targets, readings, settings)
        source.notes += [_repeats_note(source, splits)] if repeats else []
        source.notes += _split_notes(source, splits, settings)
        source.notes += _other_inputs(table, readings, settings)
        inputs: dict[str, Encoder] = {"atoms": AtomsEncoder(column), "bonds": BondsEncoder()}
        inputs[_FINGERPRINT] = FingerprintEncoder()
        if any(each.is_target and each.role != "number" for each in readings):
            inputs[_DESCRIPTORS] = DescriptorsEncoder(descriptor_names())  # They double the wait.
        inputs |= fit_inputs(table, readings, splits.train, settings.text)
        outputs = fit_outputs(table, [each for each in readings if each.name not in partly])
        outputs |= _fit_partly(table, [each for each in readings if each.name in partly])
        return Draft(source, splits, targets, inputs, outputs, {table: readings})

    def suggest(self, dataset: Dataset) -> Suggestion:
        target = dataset.schema.find("", "target")
        if target and target.holds in ("numbers", "some numbers"):
            # Measured properties have outliers, which the absolute error heeds less.
            recipe = recipe_for(dataset, 1500, (10, 100), (16, 128), learning_rate=0.003)
            return Suggestion("molecules", recipe=recipe, distribution="laplace")
        # Classes are soon learned by heart. The noise that prevents it would blur a number.
        after: list[tuple[str, Part]] = [("gine", "batch_norm"), ("relu", "dropout")]
        recipe = recipe_for(dataset, 400, (8, 60), (16, 128), learning_rate=0.003)
        # These carry over to new scaffolds better than what few molecules can teach.
        branches: dict[str, list[Part]] = {
            _FINGERPRINT: [("dropout", {"rate": 0.7})],
            _DESCRIPTORS: [("dropout", {"rate": 0.5})],
        }
        return Suggestion("molecules", recipe=recipe, after=after, branches=branches)

    def thumbnails(self, dataset: Dataset, augment: Augment) -> tuple[list[Thumbnail], str]:
        rows = dataset.splits.train[:: 1 + len(dataset.splits.train) // _DRAWN]
        pairs = zip(rows.tolist(), smiles_of(dataset, rows), strict=True)
        found = [
            Thumbnail(drawn(each), dataset.class_name(row) or "", each, height=104)
            for row, each in pairs
        ]
        return found, "Some of the training molecules."

    def fingerprints(self, dataset: Dataset, rows: Array) -> Array:
        return fingerprints_of(smiles_of(dataset, rows), _FOREST_FINGERPRINT_SIZE)

    def tasks(self, dataset: Dataset) -> tuple[Task, ...]:
        return "classify", "regress"

    def roles(self, column: ColumnReading) -> list[str]:
        return super().roles(column) + (
            [] if column.is_target else ["embedded", "text", "molecule"]
        )


KIND = MoleculeTables()


def _columns(found: Found) -> list[str]:
    return molecule_columns(found.table, found.settings)


def _readings(
    table: Table, column: str, others: list[str], settings: DataSettings
) -> list[ColumnReading]:
    """Further SMILES, such as a solvent's, are used only if they are a few categories."""
    guessed = read_columns(table, settings.replace(roles=settings.roles | {column: "molecule"}))
    readings = []
    for each in guessed:
        if each.name == column:
            each = replace(each, is_prose=True)  # so that a network for text can spell it out
        elif each.name in others and each.role != "category":
            reason = f"the molecules are read from {column!r}"
            each = ColumnReading(each.name, "ignore", reason=reason)
        readings.append(each)
    readings = with_targets(table, readings, settings)
    if any(each.is_target and each.name == column for each in readings):
        raise UserError(f"{table.path}: {column!r} holds the molecules, so it cannot be a target.")
    return worth_reading(table, readings, settings)


def _other_inputs(table: Table, readings: list[ColumnReading], settings: DataSettings) -> list[str]:
    """A file of new molecules seldom has the descriptors that came with the known ones."""
    chosen = chosen_roles(table.columns, settings)
    if not (names := [e.name for e in readings if e.is_feature and e.name not in chosen]):
        return []
    text = f"The network also reads {listed(names, 4)}, so a file to predict must have them too."
    return [Guess(text, answer("Use the molecule alone", *(f"roles.{n}=ignore" for n in names)))]


def _partly_measured(table: Table, readings: list[ColumnReading]) -> list[str]:
    """Targets of which a sample needs only one: several numbers or yes-or-no, with gaps."""
    targets = [
        each
        for each in readings
        if each.is_target
        and (
            each.role == "number"
            or (each.role == "category" and len(target_classes(table, each.name)) == 2)
        )
    ]
    missing = sum(each.missing for each in targets)
    if not (targets[1:] and missing):
        return []
    names = [each.name for each in targets]
    table.notes.append(
        f"{counted(missing, 'value')} of the targets {listed(names, 3)} are missing. A molecule "
        "counts in the loss and the scores for those that it has."
    )
    return names


def _fit_partly(table: Table, readings: list[ColumnReading]) -> dict[str, Encoder]:
    outputs: dict[str, Encoder] = {}
    if names := [each.name for each in readings if each.role == "category"]:
        outputs["answers"] = SomeAnswersEncoder(names, [target_classes(table, n) for n in names])
    if names := [each.name for each in readings if each.role == "number"]:
        outputs["values"] = SomeNumbersEncoder(names)
    return outputs


def _repeats_among_inputs(
    source: Molecules, readings: list[ColumnReading], targets: Targets, settings: DataSettings
) -> bool:
    """Rows that differ only in a dose or a temperature are no copies, yet give each other away."""
    if settings.copies == "apart" or targets.method in ("time", "none", "scaffold"):
        return False
    sizes = np.bincount(source.smiles.codes[source.smiles.codes >= 0])
    has_others = any(each.is_feature for each in readings)
    return has_others and sizes.max() > 1 and can_stay_together(sizes)


def _repeats_note(source: Molecules, splits: Splits) -> str:
    codes, held_out = source.smiles.codes, np.concatenate(splits[1:])
    if count := np.isin(codes[held_out], codes[splits.train]).sum():
        text = f"{count:,} of the {len(held_out):,} held-out samples have a molecule that trains."
        return Guess(text, answer("Split anew, by molecule", "split_by=stratified"))
    text = "Rows with the same molecule stay in one part, so the scores are for new molecules."
    return Guess(text, answer("Score known molecules in new conditions", "copies=apart"))


def _split_notes(source: Molecules, splits: Splits, settings: DataSettings) -> list[str]:
    if source.families is None:
        if settings.split_by.method != "auto" or source.table.parts()[0]:
            return []
        text = "Molecules of one scaffold may both train and test; new ones will score lower."
        return [Guess(text, answer("Split by scaffold", "split_by=scaffold"))]
    count = len(np.unique(source.families[np.concatenate(splits)]))
    if settings.split.test and not len(splits.test):
        raise UserError(
            f"{source.path} has {counted(count, 'scaffold')}, which is too few or too uneven to "
            "split by. Split at random."
        )
    return [f"Split by scaffold: each of the {count:,} stays together, and the largest train."]
