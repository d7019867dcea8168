"""Columns as they were fitted in training, and what a later file's must be to match them."""

from dataclasses import dataclass, field
from itertools import product
from typing import Any, Self

import numpy as np

from ...base.errors import Caution, UserError, listed
from ...base.files import as_text
from ...base.progress import report
from ...model.encoding import Answers, Encoder
from ...model.signature import Terminal
from ...model.source import Array, Source
from .spelling import has_value, places
from .table import Table


def written(values: Array, origin: float = 0) -> list[str]:
    rounded = [f"{value:.8g}" for value in values.tolist()]
    return [f"{float(each) + origin:.15g}" for each in rounded] if origin else rounded


@dataclass(frozen=True)
class Column:
    """A number or a date's parts, with `fill` where it is missing; or 0 or 1 for each label."""

    name: str
    fill: float = 0.0
    categories: list[str] | None = None
    flags_gaps: bool = False  # A further value is 1 where the number is missing.
    date_parts: list[str] | None = None
    units: list[str] = field(default_factory=list)  # as the training cells were written
    ends: list[float] | None = None  # the least and the greatest number in training
    origin: float = 0.0  # subtracted first, where 32 bits could not tell the numbers apart
    decimals: int | None = None  # that its numbers have at most, if they are to be generated

    def feature_names(self) -> list[str]:
        if self.categories is not None:
            return [f"{self.name}={category}" for category in self.categories]
        names = [f"{self.name} {'-' if self.origin > 0 else '+'} {abs(self.origin):.15g}"]
        if self.date_parts is not None:
            waves = ([p] if p == "years" else [f"{p} sin", f"{p} cos"] for p in self.date_parts)
            names = [f"{self.name}: {part}" for each in waves for part in each]
        elif not self.origin:
            names = [self.name]
        return [*names, f"{self.name} is missing"] if self.flags_gaps else names

    def codes(self, table: Table) -> Array:
        """Each row's place among the categories, or -1."""
        labels = table.labels(self.name)
        return labels.spread(self._places(table, labels.values), -1)

    def encode(self, table: Table) -> list[Array]:
        """One array for each feature."""
        if self.categories is not None:
            return list(self._ticks(table))
        values = self._numbers(table)
        gaps = np.isnan(values)
        features = [(np.where(gaps, self.fill, values) if gaps.any() else values)]
        if self.date_parts is not None:
            from .dates import expand

            features = expand(features[0], self.date_parts)
        features = [features[0] - self.origin] if self.origin else features
        return [*features, gaps] if self.flags_gaps else features

    def far_out(self, values: Array) -> Array:
        """Those of the values that are nothing like the training ones."""
        low, high = self.ends or (-np.inf, np.inf)
        margin = (high - low) / 2
        # Above zero, a thousandth of the usual value is still within the margin.
        floor = max(low - margin, low / 10) if low > high / 100 > 0 else low - margin
        return np.asarray(values[(values < floor) | (values > high + margin)])

    def _places(self, table: Table, labels: list[str]) -> list[int]:
        found = places(labels, self.categories or [], table.syntax(self.name).merges)
        if unseen := [each for each, place in zip(labels, found, strict=True) if place < 0]:
            table.notes.append(
                f"{self.name!r} has values that training never learned, which count as missing: "
                f"{listed(list(dict.fromkeys(unseen)), 3)}."
            )
        return found

    def _ticks(self, table: Table) -> Array:
        cells, separator = table.labels(self.name), table.syntax(self.name).separator
        pairs = [(n, e) for n, cell in enumerate(cells.values) for e in parted(cell, separator)]
        ticks = np.zeros((len(self.categories or []) + 1, len(cells.values) + 1), bool)
        ticks[self._places(table, [label for _, label in pairs]), [n for n, _ in pairs]] = True
        return ticks[:-1].take(cells.codes, axis=1)

    def _numbers(self, table: Table) -> Array:
        if self.date_parts is None:
            (values, unreadable, units), kind = table.numbers(self.name), "a number"
            self._require_unit(table, values, units)
        else:
            values, kind = table.dates(self.name), "a date"
            labels = table.labels(self.name)
            unreadable = np.isnan(values) & labels.spread([*map(has_value, labels.values)], False)
        if unreadable.any():
            row = np.flatnonzero(unreadable)[:1]
            raise UserError(
                f"{table.path}, row {table.file_rows[row[0]] + 1} of the data: "
                f"{table.cells(self.name).texts_in(row)[0]!r} in the column "
                f"{self.name!r} is not {kind}. Correct it or leave the cell empty."
            )
        return values

    def _require_unit(self, table: Table, values: Array, units: list[str]) -> None:
        if not self.ends or units == self.units:
            return
        (low, high), others = self.ends, [unit for unit in units if unit not in self.units]
        # A spreadsheet stores 45% as 0.45, so either side may hold percentages as fractions.
        if others and (self.units or ("%" in others and high <= 2) or self.far_out(values).size):
            fault = f"is in {listed(others)}"
        elif self.units == ["%"] and np.any(values % 1 > 0) and np.nanmax(abs(values)) <= high / 50:
            fault = "seems to hold fractions, as a spreadsheet stores 45% as 0.45"
        else:
            return
        unit = f"in {listed(self.units)}" if self.units else "without a unit"
        raise UserError(
            f"{table.path}: the column {self.name!r} {fault}, but the model was trained on numbers "
            f"from {low:.6g} to {high:.6g} {unit}. Convert the column."
        )


def parted(cell: str, separator: str) -> list[str]:
    if not separator:
        return [cell]
    if cell[:1] + cell[-1:] == "[]":  # a list, as in JSON or Python
        return list(filter(None, (each.strip(" '\"") for each in cell[1:-1].split(separator))))
    return list(filter(None, map(str.strip, cell.split(separator))))


@dataclass(frozen=True)
class ColumnsEncoder(Encoder, key="table.columns"):
    columns: list[Column]

    @classmethod
    def from_json(cls, state: dict[str, Any]) -> Self:
        return cls(**state | {"columns": [Column(**each) for each in state["columns"]]})

    def column_names(self) -> list[str]:
        return [each.name for each in self.columns]

    def feature_names(self) -> list[str]:
        return [name for column in self.columns for name in column.feature_names()]

    def one_hot(self) -> Array:
        names = ((each, name) for each in self.columns for name in each.feature_names())
        return np.array([c.categories is not None or n == f"{c.name} is missing" for c, n in names])

    def encode(self, source: Source) -> Array:
        table = source.table
        features = [each for column in self.columns for each in column.encode(table)]
        rows = np.empty((table.count, len(features)), np.float32)
        # A block at a time stays in the processor's cache while it is transposed.
        for start in range(0, table.count, size := max(4096, 2**18 // len(features))):
            report("Encoding the columns", start / table.count)
            block = np.array([each[start : start + size] for each in features], np.float32)
            rows[start : start + size] = block.T
        return rows

    def answers(self, output: Terminal, values: Array) -> Answers:
        if len(output.shape) != 1:
            return {}
        names, answers = self.feature_names(), {}
        shifted = {each.feature_names()[0]: each for each in self.columns if each.origin}
        kinds = ["prediction", "deviation"] if output.has_deviation else ["prediction"]
        if len(margins := np.array(output.margins)):
            means, kinds = values[:, : len(names)], [*kinds, "lower", "upper"]
            values = np.hstack([values, means - margins, means + margins])
        for (kind, name), numbers in zip(product(kinds, names), values.T, strict=True):
            origin = 0.0
            if start := next(filter(name.startswith, shifted), ""):
                name = name.replace(start, shifted[start].name)
                origin = 0.0 if kind == "deviation" else shifted[start].origin
            answers[kind, name if names[1:] else ""] = written(numbers, origin)
        return answers

    def remarks(self, table: Table) -> list[str]:
        """On a file to predict: empty columns, another decimal mark, signs of another unit."""
        numeric = [each for each in self.columns if each.ends]
        notes = [
            f"{name!r} has the decimal mark {table.shown(name).decimal!r}, unlike in training."
            for name in (each.name for each in numeric)
            if table.syntax(name).decimal not in ("", table.shown(name).decimal)
        ]
        if empty := [e.name for e in self.columns if not table.cells(e.name).filled().any()]:
            notes.insert(0, Caution(f"No row has a value for {listed(empty)}."))
        found = [
            f"{each.name!r} has {far[0]:.6g} (trained on {ends[0]:.6g} to {ends[1]:.6g})"
            for each in numeric
            if (ends := each.ends) and len(far := each.far_out(table.numbers(each.name).values))
        ]
        far_note = "Values far from the training data give unreliable answers: "
        far_note += ", ".join(found[:3]) + (f" and {len(found) - 3:,} more." if found[3:] else ".")
        return [*notes[:3], Caution(far_note)] if found else notes[:3]


@dataclass(frozen=True)
class EmbeddedEncoder(ColumnsEncoder, key="table.embedded"):
    """One token for each column. A column's first token stands for a missing or unknown value."""

    holds, layout = "category", "steps"

    def feature_names(self) -> list[str]:
        return self.column_names()

    def token_names(self) -> list[str]:
        return [f"{c.name}={each}" for c in self.columns for each in ("?", *(c.categories or []))]

    def encode(self, source: Source) -> Array:
        codes = np.stack([column.codes(source.table) for column in self.columns], axis=1)
        sizes = [1 + len(column.categories or []) for column in self.columns]
        return np.asarray(codes + 1 + np.cumsum([0, *sizes[:-1]]))


@dataclass(frozen=True)
class ClassEncoder(Encoder, key="table.class"):
    holds = "category"

    column: str
    classes: list[str]

    def encode(self, source: Source) -> Array:
        labels, merges = source.table.labels(self.column), source.table.syntax(self.column).merges
        return labels.spread(places(labels.values, self.classes, merges), -1)

    def answers(self, output: Terminal, values: Array) -> Answers:
        names = list(map(as_text, self.classes))
        odds = {("p", n): written(each) for n, each in zip(self.classes, values.T, strict=True)}
        return {("prediction", ""): [names[n] for n in output.decide(values).tolist()]} | odds


@dataclass(frozen=True)
class LabelsEncoder(Encoder, key="table.labels"):
    """Any number of labels for each sample, as 0 or 1 for each."""

    holds = "labels"

    column: str
    labels: list[str]
    separator: str

    def encode(self, source: Source) -> Array:
        return ColumnsEncoder([Column(self.column, categories=self.labels)]).encode(source)

    def answers(self, output: Terminal, values: Array) -> Answers:
        chosen = ([self.labels[n] for n in np.flatnonzero(row)] for row in output.decide(values))
        odds = {("p", n): written(each) for n, each in zip(self.labels, values.T, strict=True)}
        return {("prediction", ""): [as_text(self.separator.join(e)) for e in chosen]} | odds
