"""One column as it was fitted in training, and what a later file's column must be to match it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from ...base.errors import Caution, UserError, listed
from ...model.source import Array, Labels, Numbers, Source
from .dates import expand, part_names
from .spelling import has_value, label_key


def match_labels(labels: Labels, known: list[str]) -> Array:
    """Each row's index in `known`, or -1 if it is missing or was never seen."""
    index = {label_key(label): at for at, label in enumerate(known)}
    exact = {label: at for at, label in enumerate(known)}
    return labels.recoded([exact.get(v, index.get(label_key(v), -1)) for v in labels.values])


@dataclass(frozen=True)
class Column:
    """A number or the parts of a date, with `fill` for gaps; or a 0 or 1 for each category."""

    name: str
    fill: float = 0.0
    categories: list[str] | None = None
    gap_words: list[str] = field(default_factory=list)  # text that stood for a gap in training
    flags_gaps: bool = False  # A further value is 1 where the number is missing.
    date_parts: list[str] | None = None
    units: list[str] = field(default_factory=list)  # as the training cells were written
    ends: list[float] | None = None  # the least and the greatest number in training
    origin: float = 0.0  # subtracted first, where 32 bits could not tell the numbers apart

    @property
    def is_number(self) -> bool:
        return self.categories is None and self.date_parts is None

    def feature_names(self) -> list[str]:
        if self.categories is not None:
            return [f"{self.name}={category}" for category in self.categories]
        parts = [f"{self.name}: {part}" for part in part_names(self.date_parts or [])]
        plain = self.name
        if self.origin:
            plain += f" {'-' if self.origin > 0 else '+'} {abs(self.origin):.15g}"
        return (parts or [plain]) + [f"{self.name} is missing"] * self.flags_gaps

    def one_hot(self) -> list[bool]:
        count = len(self.feature_names()) - self.flags_gaps
        return [self.categories is not None] * count + [True] * self.flags_gaps

    def codes(self, source: Source) -> Array:
        """Each row's place among the categories, or -1."""
        labels = source.labels(self.name)
        codes = match_labels(labels, self.categories or [])
        if len(unseen := np.unique(labels.codes[(codes < 0) & (labels.codes >= 0)])):
            source.notes.append(
                f"{self.name!r} has values that training never learned, which count as missing: "
                f"{listed([labels.values[code] for code in unseen], 3)}."
            )
        return codes

    def encode(self, source: Source) -> list[Array]:
        """One array for each feature."""
        if self.categories is not None:
            codes = self.codes(source).astype(np.int16)
            return [codes == index for index in range(len(self.categories))]
        values = self._numbers(source) if self.date_parts is None else self._seconds(source)
        gaps = np.isnan(values)
        values = np.where(gaps, self.fill, values) if gaps.any() else values
        values = values - self.origin if self.origin else values
        features = [values] if self.date_parts is None else expand(values, self.date_parts)
        return features + [gaps] * self.flags_gaps

    def far_out(self, values: Array) -> Array:
        """Those of the values that are nothing like the training ones."""
        if not self.ends:
            return values[:0]
        low, high = self.ends
        margin = (high - low) / 2
        # Above zero, a thousandth of the usual value is still within the margin.
        floor = max(low - margin, low / 10) if low > high / 100 > 0 else low - margin
        far: Array = values[(values < floor) | (values > high + margin)]
        return far

    def _numbers(self, source: Source) -> Array:
        numbers = source.numbers(self.name)
        self._refuse_text(source, numbers.unreadable, "a number")
        self._refuse_other_unit(source, numbers)
        return numbers.values

    def _seconds(self, source: Source) -> Array:
        dates = source.dates(self.name)
        if dates.doubt:
            raise UserError(
                f"{source.path}: in the column {self.name!r}, {dates.doubt} could have the day or "
                "the month first. Write the dates as year-month-day."
            )
        self._refuse_text(source, np.isnan(dates.seconds), "a date")
        return dates.seconds

    def _refuse_text(self, source: Source, unreadable: Array, kind: str) -> None:
        gap_keys = {label_key(word).casefold() for word in self.gap_words}
        for row in np.flatnonzero(unreadable).tolist():
            text = source.labels(self.name).at(row)
            if has_value(text) and label_key(text).casefold() not in gap_keys:
                raise UserError(
                    f"{source.path}, row {row + 1} of the data: {text!r} in the column "
                    f"{self.name!r} is not {kind}. Correct it or leave the cell empty."
                )

    def _refuse_other_unit(self, source: Source, numbers: Numbers) -> None:
        if not self.ends:
            return
        place, (low, high) = f"{source.path}: the column {self.name!r}", self.ends
        trained = f"numbers from {low:.6g} to {high:.6g} " + (
            f"in {listed(self.units)}" if self.units else "without a unit"
        )
        others = [unit for unit in numbers.units if unit not in self.units]
        # A spreadsheet stores 45% as 0.45, so percentages may have been trained on as fractions.
        is_unlike = others and (("%" in others and high <= 2) or self.far_out(numbers.values).size)
        if others and (self.units or is_unlike):
            raise UserError(
                f"{place} is in {listed(others)}, but the model was trained on {trained}. Convert "
                "the column."
            )
        if self.units == ["%"] and not numbers.units:
            largest = np.nan_to_num(np.abs(numbers.values)).max()
            if 0 < largest <= max(abs(low), abs(high)) / 50 and (numbers.values % 1 > 0).any():
                raise UserError(
                    f"{place} seems to hold fractions, as a spreadsheet stores 45% as 0.45, but "
                    f"the model was trained on {trained}. Write them as text with the sign: 45%."
                )


def far_from_training(columns: Iterable[Column], source: Source) -> list[str]:
    """A note on numbers that suggest another unit, or a code for a gap."""
    found = [
        f"{column.name!r} has {far[0]:.6g} (trained on {ends[0]:.6g} to {ends[1]:.6g})"
        for column in columns
        if (ends := column.ends) and len(far := column.far_out(source.numbers(column.name).values))
    ]
    more = f", and so on in {len(found) - 3:,} more" * (len(found) > 3)
    note = (
        f"Values far from the training data give unreliable answers: {', '.join(found[:3])}{more}."
    )
    return [Caution(note)] if found else []
