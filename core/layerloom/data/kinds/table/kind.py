"""Tables whose rows are samples."""

from dataclasses import replace
from typing import get_args

from layerloom.data.advice.leakage import without_leaks
from layerloom.data.dataset import ColumnReading, Dataset
from layerloom.data.found import Found
from layerloom.data.kinds.base import Draft, Kind
from layerloom.data.kinds.table.chart import points_chart
from layerloom.data.kinds.table.choices import chosen_roles
from layerloom.data.kinds.table.fitting import fit_inputs, fit_outputs, require_inputs
from layerloom.data.kinds.table.generating import generated_columns, with_decimals
from layerloom.data.kinds.table.roles import is_constant, settled
from layerloom.data.kinds.text.networks import network_for_texts
from layerloom.data.splitting import split_with_copies, with_rule
from layerloom.data.suggestions import ANSWER, Part, Suggestion, autoencoder, recipe_for, summary_of
from layerloom.figures.kinds import Chart
from layerloom.project.data_settings import ColumnRole, DataSettings, Split, Task
from layerloom.runtime.base.errors import Caution
from layerloom.runtime.kinds.table.table import FILE, Table

_TINY = 16  # rows, as in a truth table of four inputs
_ENOUGH_FOR_ACCURACY = 200  # validation samples
_MOST_PERIODIC = 200  # features
_ROWS_PER_PERIODIC = 25  # With fewer for each feature, the waves only fit noise.
_MOST_VOTED_ON = 50  # classes. Each member has a last layer of its own.
_PATIENCE = 20  # epochs
_ENSEMBLE_ROWS = range(700, 50_000)  # With fewer it gains little, and with more it is slow.


class Tables(Kind):
    name, rank, samples_are_rows = "table", 100, True
    answers_rows = True

    def recognises(self, found: Found) -> bool:
        return True

    def read(self, found: Found) -> Draft:
        table, settings = found.table, found.settings
        readings = worth_reading(table, found.columns_with_targets, settings)
        if settings.task == "generate":
            readings = generated_columns(table, readings)
        require_inputs(table, [each for each in readings if each.is_input])
        targets = with_rule(table, readings, settings)
        is_default = settings.split == Split() and settings.split_by.method == "auto"
        if table.count <= _TINY and is_default and not table.parts()[0]:
            targets = replace(targets, method="none", by=[])
            text = (
                f"With only {table.count} rows, all of them train. The scores are training scores"
            )
            table.notes.append(Caution(f"{text}, and say nothing about new rows."))
        if FILE in table.added:
            table.keys["file"] = table.cells(FILE).written.texts()
        splits, targets = split_with_copies(table, targets, readings, settings)
        inputs = fit_inputs(table, readings, splits.train, settings.text)
        if settings.task in ("generate", "reconstruct"):
            inputs = {name: with_decimals(table, each) for name, each in inputs.items()}
        outputs = fit_outputs(table, readings)
        return Draft(table, splits, targets, inputs, outputs, {table: readings}, rows="samples")

    def suggest(self, dataset: Dataset) -> Suggestion:
        first, target = dataset.schema.fields[0], dataset.schema.find("", "target")
        if target is None:
            return autoencoder(dataset)
        if first.padded:
            return network_for_texts(dataset)
        rows, front = len(dataset.splits.train), summary_of(first)
        is_periodic = not front and first.shape[0] <= min(
            _MOST_PERIODIC, rows // _ROWS_PER_PERIODIC
        )
        # So few would be learned by heart, unless all of them train and that is the aim.
        is_small = bool(target.classes) and rows < _ENSEMBLE_ROWS.start
        is_small = is_small and len(dataset.splits.validation) > 0
        parts: list[Part]
        can_vote = not dataset.encoding.targets.labels and len(target.classes) <= _MOST_VOTED_ON
        if is_periodic and rows in _ENSEMBLE_ROWS and can_vote:
            waves = "periodic", {"mixtures": 1, "waves": 4}
            parts = ["ensemble", waves, *["linear", "relu"] * 3, ANSWER[0], "vote", "output"]
            steps, rate = 1500, 0.02
        else:
            front += [("periodic", {"mixtures": 2, "frequency": 0.3})] if is_periodic else []
            dropout: Part = "dropout", {"rate": 0.3 if target.classes else 0.15}
            hidden: list[Part] = [("linear", {"units": 64 if is_small else 256}), "relu", dropout]
            parts = [*front, *hidden, *hidden, *ANSWER]
            steps, rate = 5000, 0.005
        recipe = recipe_for(
            dataset, steps, (10, 150), (32, 1024), learning_rate=rate, weight_decay=0.02
        )
        if is_small:
            recipe = recipe.changed(weight_decay=0.5, schedule="plateau", patience=_PATIENCE)
        # Accuracy goes on rising after the loss has turned, but takes many samples to measure.
        if target.classes and len(dataset.splits.validation) >= _ENOUGH_FOR_ACCURACY:
            recipe = recipe.changed(best_by="accuracy")
        return Suggestion(parts=parts, recipe=recipe)

    def tasks(self, dataset: Dataset) -> tuple[Task, ...]:
        has_pairs = sum(each.role != "number" for each in dataset.columns) > 1
        return (*super().tasks(dataset), "translate") if has_pairs else super().tasks(dataset)

    def chart(self, dataset: Dataset) -> Chart | None:
        return points_chart(dataset)

    def roles(self, column: ColumnReading) -> list[str]:
        return super().roles(column) if column.is_target else list(get_args(ColumnRole))


KIND = Tables()


def worth_reading(
    table: Table, readings: list[ColumnReading], settings: DataSettings
) -> list[ColumnReading]:
    """Without constants and leaks; and with short texts, if there is nothing else to read."""
    chosen = set(chosen_roles(table.columns, settings))
    constant = {r.name for r in readings if r.is_feature and is_constant(table, r.name)} - chosen
    if any(each.is_input or each.is_prose for each in readings if each.name not in constant):
        readings = [
            replace(each, role="ignore", reason="it never varies")
            if each.name in constant
            else each
            for each in readings
        ]
    if settings.task != "generate":  # A column that follows from the class is then no fault.
        readings = without_leaks(table, readings, chosen)
    prose = [each.name for each in readings if each.is_prose]
    if prose and not any(each.is_input for each in readings):
        text = settled(table, ColumnReading(prose[0], "text"), settings)
        return [text if each.name == text.name else each for each in readings]
    return readings
