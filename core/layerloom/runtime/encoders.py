"""The first stage of preprocessing: files to arrays, with fitted state that is plain JSON."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .cells import label_key
from .errors import UserError, listed
from .images import COLOUR_FLAG, ImagesWithMasks
from .sampling import Targets
from .source import Array, Labels, Source
from .texts import FIRST_TOKEN, PADDING, UNKNOWN, PlainText, tokenise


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


@dataclass(frozen=True)
class MaskEncoder:
    height: int
    width: int
    values: list[int]

    @property
    def classes(self) -> list[str]:
        return [f"#{v - COLOUR_FLAG:06x}" if v >= COLOUR_FLAG else str(v) for v in self.values]

    def encode(self, source: Source) -> Array:
        if not isinstance(source, ImagesWithMasks):
            raise UserError(f"{source.path} lacks the folders images and masks.")
        masks = source.masks((self.height, self.width))
        if not np.isin(masks, self.values).all():
            raise UserError(f"{source.path}: the masks have values that training never saw.")
        return np.searchsorted(self.values, masks)

    def paint(self, probabilities: Array) -> Array:
        """The likeliest class of each pixel, in the colour that the masks gave it."""
        values = np.array(self.values)[probabilities.argmax(axis=0)]
        colours = np.stack([values >> shift & 255 for shift in (16, 8, 0)])
        return (
            np.where(values >= COLOUR_FLAG, colours, values) if values.max() > 255 else values[None]
        )


@dataclass(frozen=True)
class TextEncoder:
    column: str
    unit: str
    vocabulary: list[str]
    length: int

    def encode(self, source: Source) -> Array:
        labels = source.labels(self.column)
        index = {token: number for number, token in enumerate(self.vocabulary, FIRST_TOKEN)}
        tokens = np.full((len(labels.values) + 1, self.length), PADDING, np.int64)
        tokens[:, 0] = UNKNOWN  # so that even an empty text has a step
        for row, text in zip(tokens, labels.values, strict=False):
            numbers = [
                index.get(each, UNKNOWN) for each in tokenise(text, self.unit)[: self.length]
            ]
            row[: len(numbers)] = numbers
        return tokens.take(labels.codes, axis=0)


@dataclass(frozen=True)
class CharactersEncoder:
    classes: list[str]
    length: int
    shift: int

    def encode(self, source: Source) -> Array:
        assert isinstance(source, PlainText)
        return source.characters(self.classes, self.length, self.shift)


@dataclass(frozen=True)
class WindowEncoder(ColumnsEncoder):
    """Every stretch of `window` rows, as steps × features."""

    window: int

    def encode(self, source: Source) -> Array:
        source.require_oldest_first()
        if source.count < self.window:
            raise UserError(
                f"{source.path} has {source.count} rows; a forecast needs {self.window}."
            )
        return (
            sliding_window_view(super().encode(source), self.window, axis=0)
            .transpose(0, 2, 1)
            .copy()
        )


@dataclass(frozen=True)
class FutureEncoder(ColumnsEncoder):
    """The `horizon` rows after each window, in one list; zeros stand in beyond the last row."""

    window: int
    horizon: int

    def feature_names(self) -> list[str]:
        names = super().feature_names()
        return [f"{name}+{step + 1}" for step in range(self.horizon) for name in names]

    def one_hot(self) -> Array:
        return np.tile(super().one_hot(), self.horizon)

    def encode(self, source: Source) -> Array:
        rows = np.pad(super().encode(source)[self.window :], ((0, self.horizon), (0, 0)))
        windows = sliding_window_view(rows, self.horizon, axis=0).transpose(0, 2, 1)
        return windows.reshape(len(windows), -1).copy()


@dataclass(frozen=True)
class NodesEncoder(ColumnsEncoder):
    def encode(self, source: Source) -> Array:
        nodes: Source | None = getattr(source, "nodes", None)
        if nodes is None:
            raise UserError(f"The model reads a graph, but {source.path} has no edges.csv.")
        return super().encode(nodes)


Encoder = (
    ColumnsEncoder | ClassEncoder | ImageEncoder | MaskEncoder | TextEncoder | CharactersEncoder
)

_KINDS: dict[str, type[Encoder]] = {
    "columns": ColumnsEncoder,
    "class": ClassEncoder,
    "image": ImageEncoder,
    "mask": MaskEncoder,
    "text": TextEncoder,
    "characters": CharactersEncoder,
    "window": WindowEncoder,
    "future": FutureEncoder,
    "nodes": NodesEncoder,
}


@dataclass(frozen=True)
class Encoding:
    """How a source becomes named fields."""

    fields: dict[str, Encoder]
    columns: list[str]  # of the training table, in order
    targets: Targets

    def columns_for(self, fields: list[str]) -> list[str]:
        tabular = (each for name in fields if isinstance(each := self.fields[name], ColumnsEncoder))
        return [column.name for encoder in tabular for column in encoder.columns]

    def to_json(self) -> dict[str, Any]:
        kinds = {encoder: kind for kind, encoder in _KINDS.items()}
        fields = {name: {"kind": kinds[type(e)], **asdict(e)} for name, e in self.fields.items()}
        return {"fields": fields, "columns": self.columns, "targets": asdict(self.targets)}

    @classmethod
    def from_json(cls, state: dict[str, Any]) -> "Encoding":
        fields = {name: _encoder(**each) for name, each in state["fields"].items()}
        return cls(fields, state["columns"], Targets(**state["targets"]))


def _encoder(kind: str, **state: Any) -> Encoder:
    if "columns" in state:
        state["columns"] = [Column(**column) for column in state["columns"]]
    return _KINDS[kind](**state)
