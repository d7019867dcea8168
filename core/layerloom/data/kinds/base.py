"""What a kind of data answers for. Each folder here has a `kind.py` that defines one as `KIND`."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint
from pathlib import Path
from typing import TYPE_CHECKING, Any

from layerloom.data.dataset import FEATURE_ROLES, ColumnReading, Dataset
from layerloom.data.suggestions import Suggestion
from layerloom.figures.kinds import Chart, Figure, Picture, Sound
from layerloom.plugins import load_plugins
from layerloom.project.data_settings import DataSettings, Rows, Task
from layerloom.project.schema import DataField, Schema
from layerloom.runtime.fit.splits import Splits
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.encoding import Encoder, Encoding, Targets
from layerloom.runtime.model.reading import Reading
from layerloom.runtime.model.signature import Terminal
from layerloom.runtime.model.source import Array, Labels, Source

if TYPE_CHECKING:
    from layerloom.data.found import Found

Augment = Callable[[Array], Array]


@dataclass(frozen=True)
class Draft:
    """Data that is read and split, with its encoders fitted to the training part."""

    source: Source
    splits: Splits
    targets: Targets
    inputs: dict[str, Encoder]
    outputs: dict[str, Encoder]
    tables: dict[Table, list[ColumnReading]] = field(default_factory=dict)  # the one to show first
    files: dict[str, Any] = field(default_factory=dict)  # which files are what, for the reading
    rows: Rows = "auto"
    side: int = 0
    image_paths: tuple[str, ...] = ()


@dataclass(frozen=True)
class Thumbnail:
    pixels: Array  # height × width × 3 bytes
    caption: str
    name: str
    sounds: dict[str, Sound] = field(default_factory=dict)  # by the button that plays each
    height: int = 64  # on the screen


class Kind:
    name: str  # of its folder, here and in the runtime
    rank: int  # Those of lower rank are asked first whether they recognise some data.
    task: Task | None = None  # if it has only one
    has_encoding = False  # whether its files are text, though they hold no table
    is_in_order = False  # whether the past always trains and the future tests
    has_fingerprints = False  # whether its classical model is a random forest on those
    answers_rows = False  # whether a file to predict gets one answer for each of its rows
    samples_are_rows = False  # whether a row that is typed in makes a whole sample
    # The settings of `Augmentation` that `augment` in the runtime's augmentation.py takes.
    augmentations: tuple[str, ...] = ()
    split_methods: tuple[str, ...] = ()  # those that only this kind has

    def recognises(self, found: "Found") -> bool:
        raise NotImplementedError

    def noun_for(self, schema: Schema) -> str | None:
        """What to call data with these fields, if they are its own. A template suits one noun."""
        return None

    def read(self, found: "Found") -> Draft:
        raise NotImplementedError

    def file_rules(self, found: "Found", old: Reading) -> dict[str, Any]:
        """For a run whose reading leaves unstated which files are what."""
        return found.table.reading.files

    def suggest(self, dataset: Dataset) -> Suggestion:
        raise NotImplementedError

    def has_own_cache(self, dataset: Dataset) -> bool:
        """If so, that looks for changed files, and the data is not kept in memory."""
        return False

    def prepare(self, source: Source, is_kept: bool) -> None:
        """Before a source is encoded. `is_kept` says whether its files outlast the load."""

    def reopen(self, path: Path, encoding: Encoding, is_kept: bool) -> Source:
        """A run's training data, by its stored reading."""
        source = encoding.open(path)
        self.prepare(source, is_kept)
        return source

    def resplit(self, source: Source, encoding: Encoding, settings: DataSettings) -> Splits | None:
        """A run's split, if its project changes the data's own labels. It puts those in."""
        return None

    def shown_table(self, source: Source) -> Table | None:
        return source.table

    def first_rows(self, source: Source) -> list[list[str]]:
        """What to show if there is no table."""
        return []

    def tags(self, source: Source, columns: list[ColumnReading]) -> Labels | None:
        named = [each.name for each in columns if each.role == "category" and not each.is_target]
        return source.table.labels(named[-1]) if named else None

    def chart(self, dataset: Dataset) -> Chart | None:
        return None

    def thumbnails(self, dataset: Dataset, augment: Augment) -> tuple[list[Thumbnail], str]:
        """Some samples as the network gets them, and a line that says what is shown."""
        return [], ""

    def small_pictures(self, dataset: Dataset, rows: list[int]) -> list[Picture]:
        """For a table of samples whose input is no image."""
        return []

    def tried_figures(
        self, source: Source, rows: Array, output: Terminal, values: Array
    ) -> list[Figure]:
        """What Try shows beside the answer. `values` are the first Output's, for each row."""
        return []

    def fingerprints(self, dataset: Dataset, rows: Array) -> Array:
        raise NotImplementedError

    def for_linear_model(self, field: DataField, values: Array) -> Array:
        """Some samples of an input, in the form that a classical model would be given."""
        return values

    def typed_columns(self, dataset: Dataset) -> dict[str, tuple[str, list[str]]]:
        """What a typed row needs besides the inputs': each one's column here, and any choices."""
        return {}

    def tasks(self, dataset: Dataset) -> tuple[Task, ...]:
        return "classify", "regress", "forecast", "reconstruct", "generate"

    def roles(self, column: ColumnReading) -> list[str]:
        if column.is_target:
            return ["number", "category", "labels"]
        return [*(each for each in FEATURE_ROLES if each != "embedded"), "identifier", "ignore"]

    def option_groups(self, dataset: Dataset) -> dict[str, list[str]]:
        """The groups of `DataSettings` that apply, each with those of its settings that do not."""
        texts = [each for each in dataset.encoding.inputs if each.is_padded]
        if any(hasattr(each, "tokeniser") for each in texts):  # A pretrained encoder's is fixed.
            return {"text": ["unit"]}
        return {"text": []} if texts else {}

    def fits_same_network(self, old: Dataset, new: Dataset) -> bool:
        return old.schema.fields == new.schema.fields


@cache
def all_kinds() -> dict[str, Kind]:
    folders = (
        each.name for each in pkgutil.iter_modules([str(Path(__file__).parent)]) if each.ispkg
    )
    kinds = [import_module(f"{__package__}.{name}.kind").KIND for name in folders]

    def add(entry: EntryPoint) -> None:
        if entry.name in (each.name for each in kinds):
            raise ValueError("there is already a kind of data of that name")
        kind = import_module(f"{entry.module}.kind").KIND
        if not (isinstance(kind, Kind) and kind.name == entry.name and isinstance(kind.rank, int)):
            raise ValueError(f"KIND must be a Kind with a rank, and the name {entry.name!r}")
        kinds.append(kind)

    load_plugins("kinds", add)
    return {each.name: each for each in sorted(kinds, key=lambda each: each.rank)}


def noun_for(schema: Schema) -> str:
    nouns = (each.noun_for(schema) for each in all_kinds().values())
    return next(filter(None, nouns), "numbers or images")
