"""The first stage of preprocessing: each encoder makes one field of a source into an array."""

from dataclasses import asdict, dataclass
from tempfile import TemporaryFile

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..base.errors import UserError
from ..base.progress import report
from ..kinds.graph.graphs import Graphs
from ..kinds.image.decoding import COLOUR_FLAG
from ..kinds.image.masks import ImagesWithMasks
from ..kinds.recordings.windows import Recordings
from ..kinds.series.windows import Series
from ..kinds.table.encoders import Column, match_labels
from ..kinds.text.tokens import FIRST_TOKEN, PADDING, UNKNOWN, PlainText, tokenise
from .source import Array, ImageForm, Source

_BLOCK_VALUES = 2**18
_MOST_IN_MEMORY = 2**25  # values


@dataclass(frozen=True)
class ColumnsEncoder:
    columns: list[Column]

    def feature_names(self) -> list[str]:
        return [name for column in self.columns for name in column.feature_names()]

    def one_hot(self) -> Array:
        """Which features are only ever 0 or 1."""
        return np.array([each for column in self.columns for each in column.one_hot()])

    def encode(self, source: Source) -> Array:
        features = [each for column in self.columns for each in column.encode(source)]
        rows = np.empty((source.count, len(features)), np.float32)
        # A block at a time stays in the processor's cache while it is transposed.
        size = max(4096, _BLOCK_VALUES // len(features))
        for start in range(0, source.count, size):
            report("Encoding the columns", start / source.count)
            block = np.array([each[start : start + size] for each in features], np.float32)
            rows[start : start + size] = block.T
        return rows


@dataclass(frozen=True)
class EmbeddedEncoder(ColumnsEncoder):
    """One token for each column. A column's first token stands for a gap or an unknown value."""

    @property
    def sizes(self) -> list[int]:
        return [1 + len(column.categories or []) for column in self.columns]

    def feature_names(self) -> list[str]:
        return [column.name for column in self.columns]

    def encode(self, source: Source) -> Array:
        codes = np.stack([column.codes(source) for column in self.columns], axis=1)
        tokens: Array = codes + 1 + np.cumsum([0, *self.sizes[:-1]])
        return tokens


@dataclass(frozen=True)
class RowSeriesEncoder(ColumnsEncoder):
    """The columns as the steps of one series."""

    def feature_names(self) -> list[str]:
        return ["value"]

    def one_hot(self) -> Array:
        return np.zeros(1, bool)

    def encode(self, source: Source) -> Array:
        return super().encode(source)[..., None]


@dataclass(frozen=True)
class RecordingEncoder(ColumnsEncoder):
    """Windows of the recordings that the columns `by` tell apart, as steps × channels."""

    window: int
    by: list[str]
    labels_change: bool  # within a recording, so that each window has its own prediction
    clock: str = ""  # the column of the time within a recording

    def encode(self, source: Source) -> Array:
        if not isinstance(source, Recordings):
            raise UserError(f"The model reads recordings, and {source.path} holds none.")
        return super().encode(source.table).take(source.rows, axis=0)


@dataclass(frozen=True)
class ClassEncoder:
    column: str
    classes: list[str]

    def encode(self, source: Source) -> Array:
        return match_labels(source.labels(self.column), self.classes)


@dataclass(frozen=True)
class ImageEncoder(ImageForm):
    def encode(self, source: Source) -> Array:
        return source.images(ImageForm(**asdict(self)))


@dataclass(frozen=True)
class MaskEncoder:
    height: int
    width: int
    values: list[int]
    fit: str = "stretch"
    is_foreground: bool = False  # whether all values but 0 are one class

    @property
    def classes(self) -> list[str]:
        return [f"#{v - COLOUR_FLAG:06x}" if v >= COLOUR_FLAG else str(v) for v in self.values]

    def encode(self, source: Source) -> Array:
        if not isinstance(source, ImagesWithMasks):
            raise UserError(f"{source.path} lacks the folders images and masks.")
        masks = source.masks(ImageForm(1, self.height, self.width, self.fit))
        classes = _room_for(masks.shape)
        for row, mask in enumerate(masks):
            if self.is_foreground:
                classes[row] = mask != 0
            elif row not in source.lost:
                if not np.isin(mask, self.values).all():
                    raise UserError(
                        f"{source.path}: the masks have values that training never saw."
                    )
                classes[row] = np.searchsorted(self.values, mask)
        return classes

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
    """The windows of a `Series`, as steps × features. A gap takes the last known number."""

    window: int
    by: list[str]  # the columns that tell several series apart
    step: float
    hole: float

    def encode(self, source: Source) -> Array:
        series = _as_series(source)
        steps = super().encode(series.table)[series.rows]
        starts, names = np.diff(series.stretches, prepend=-1) > 0, self.feature_names()
        for column in (each for each in self.columns if each.is_number):
            is_known = starts | ~np.isnan(series.table.numbers(column.name).values[series.rows])
            feature = steps[:, names.index(column.feature_names()[0])]
            feature[:] = feature[np.maximum.accumulate(np.arange(len(steps)) * is_known)]
        return sliding_window_view(steps, self.window, axis=0).transpose(0, 2, 1)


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
        series = _as_series(source)
        ahead = super().encode(series.table)[series.rows[self.window :]]
        rows = np.pad(ahead, ((0, self.horizon), (0, 0)))
        windows = sliding_window_view(rows, self.horizon, axis=0).transpose(0, 2, 1)
        return windows.reshape(len(windows), -1).copy()


@dataclass(frozen=True)
class NodesEncoder(ColumnsEncoder):
    def encode(self, source: Source) -> Array:
        nodes: Source | None = getattr(source, "nodes", None)
        if nodes is None:
            raise UserError(f"The model reads a graph, but {source.path} has no edges.csv.")
        return super().encode(nodes)

    def companions(self, source: Source) -> dict[str, Array]:
        assert isinstance(source, Graphs)
        members = {} if source.members is None else {"members": source.members}
        return {"edges": source.edges, **members}


Encoder = (
    ColumnsEncoder | ClassEncoder | ImageEncoder | MaskEncoder | TextEncoder | CharactersEncoder
)


def _as_series(source: Source) -> Series:
    if not isinstance(source, Series):
        raise UserError(f"The model forecasts from a table, and {source.path} is none.")
    return source


def _room_for(shape: tuple[int, ...]) -> Array:
    if np.prod(shape) <= _MOST_IN_MEMORY:
        return np.zeros(shape, np.int64)
    with TemporaryFile() as scratch:
        return np.asarray(np.memmap(scratch, np.int64, "w+", shape=shape))
