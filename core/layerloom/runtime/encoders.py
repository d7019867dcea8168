"""The first stage of preprocessing: files to arrays, with fitted state that is plain JSON."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from .cells import label_key
from .errors import UserError, listed
from .source import Array, Labels, Source


def match_labels(labels: Labels, known: list[str]) -> Array:
    """Each row's index in `known`, or -1 if it is missing or was never seen."""
    index = {label_key(label): at for at, label in enumerate(known)}
    exact = {label: at for at, label in enumerate(known)}
    return labels.recoded([exact.get(v, index.get(label_key(v), -1)) for v in labels.values])


@dataclass(frozen=True)
class Column:
    """A number, with `fill` for gaps, or else one 0-or-1 value for each of `categories`."""

    name: str
    fill: float = 0.0
    categories: list[str] | None = None
    gap_words: list[str] = field(default_factory=list)  # text that stood for a gap in training

    def feature_names(self) -> list[str]:
        if self.categories is None:
            return [self.name]
        return [f"{self.name}={category}" for category in self.categories]

    def encode(self, source: Source) -> Array:
        if self.categories is not None:
            labels = source.labels(self.name)
            codes = match_labels(labels, self.categories)
            if len(unseen := np.unique(labels.codes[(codes < 0) & (labels.codes >= 0)])):
                source.notes.append(
                    f"{self.name!r} has values that training never saw, which count as missing: "
                    f"{listed([labels.values[code] for code in unseen], 3)}."
                )
            return np.equal.outer(codes, np.arange(len(self.categories)))
        numbers = source.numbers(self.name)
        if numbers.unreadable.any():
            labels = source.labels(self.name)
            for row in np.flatnonzero(numbers.unreadable & (labels.codes >= 0)):
                if (text := labels.values[labels.codes[row]]) not in self.gap_words:
                    raise UserError(
                        f"{source.path}, row {row + 1} of the data: {text!r} in the column "
                        f"{self.name!r} is not a number. Correct it or leave the cell empty."
                    )
        return np.where(np.isnan(numbers.values), self.fill, numbers.values)[:, None]


@dataclass(frozen=True)
class ColumnsEncoder:
    columns: list[Column]

    def feature_names(self) -> list[str]:
        return [name for column in self.columns for name in column.feature_names()]

    def one_hot(self) -> Array:
        """Which features stand for a category."""
        return np.array([c.categories is not None for c in self.columns for _ in c.feature_names()])

    def encode(self, source: Source) -> Array:
        blocks = [column.encode(source).astype(np.float32) for column in self.columns]
        return np.concatenate(blocks, axis=1)


@dataclass(frozen=True)
class ClassEncoder:
    column: str
    classes: list[str]

    def encode(self, source: Source) -> Array:
        return match_labels(source.labels(self.column), self.classes)


@dataclass(frozen=True)
class ImageEncoder:
    channels: int
    height: int
    width: int

    def encode(self, source: Source) -> Array:
        return source.images((self.channels, self.height, self.width))


Encoder = ColumnsEncoder | ClassEncoder | ImageEncoder


@dataclass(frozen=True)
class Encoding:
    """How a source becomes named fields."""

    fields: dict[str, Encoder]
    columns: list[str]  # of the training table, in order
    class_targets: list[str]
    number_targets: list[str]

    @property
    def targets(self) -> list[str]:
        return self.class_targets + self.number_targets

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, state: dict[str, Any]) -> "Encoding":
        fields = {name: _encoder(each) for name, each in state["fields"].items()}
        return cls(**{**state, "fields": fields})


def _encoder(state: dict[str, Any]) -> Encoder:
    if "columns" in state:
        return ColumnsEncoder([Column(**column) for column in state["columns"]])
    return ClassEncoder(**state) if "classes" in state else ImageEncoder(**state)
