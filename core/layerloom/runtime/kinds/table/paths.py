"""Which files are what, as stored rules; and the columns that those take from the files' paths."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ...model.reading import Reading
from ...model.source import Labels
from .cells import Cells
from .table import PART_NAMES

LABEL = "label"
YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")


class PathRule(NamedTuple):
    """A column holds the first group of a pattern, or what `values` puts in its place."""

    within: str  # "folder", as /train/cat/; "name", without its suffix; or "path", in lower case
    pattern: str
    values: dict[str, str] | None = None

    def value(self, text: str) -> str:
        found = match[1] if (match := re.search(self.pattern, text)) else ""
        return found if self.values is None else self.values.get(found, "")


@dataclass(frozen=True)
class FileRules:
    paths: dict[str, dict[str, Any]] = field(default_factory=dict)  # a PathRule for each column
    depth: int = 0  # how many folders they count above a file
    sheets: list[str] = field(default_factory=list)  # the tables that label the other files
    skipped: list[str] = field(default_factory=list)  # tables that are no sample and no sheet
    sheet_columns: list[str] = field(default_factory=list)
    # The columns that name files, each with the places in a path at which its id may stand.
    joins: dict[str, list[list[int]]] = field(default_factory=dict)
    one_hot: list[str] = field(default_factory=list)  # columns that stand for one label together
    image_folder: str = ""  # relative to a table that is given by itself
    within: list[str] = field(default_factory=list)  # the only folders there to look in, if any
    masks: dict[str, str] = field(default_factory=dict)  # the patterns that pair them with images
    mask_column: str = ""
    are_targets: bool = False  # whether those masks are images to be predicted
    slices: bool = False  # whether each page of a TIFF stack is an image, and not a channel
    documents: bool = False  # whether each file is one text, and not a table

    @classmethod
    def of(cls, reading: Reading) -> "FileRules":
        return cls(**{name: each for name, each in reading.files.items() if name in vars(cls())})

    def to_json(self) -> dict[str, Any]:
        return {name: each for name, each in vars(self).items() if each or name == "paths"}

    def columns(self, root: Path, names: Sequence[str], *, to_predict: bool) -> dict[str, Cells]:
        """New files are seen from where they lie, so that their company changes nothing."""
        if to_predict:
            above = Path(os.path.abspath(root)).parts
            paths = Paths(["/".join([*above, *n.split("/")][-1 - self.depth :]) for n in names])
        else:
            paths = Paths(without_common_folders(names))
        return {name: Cells(paths.column(PathRule(**each))) for name, each in self.paths.items()}


class Paths:
    def __init__(self, names: Sequence[str]) -> None:
        self.names, self._texts = names, dict[str, Labels]()

    def texts(self, within: str) -> Labels:
        if within not in self._texts:
            self._texts[within] = Labels.of(map(_TEXTS[within], self.names))
        return self._texts[within]

    def column(self, rule: PathRule) -> Labels:
        texts = self.texts(rule.within)
        return texts.renamed(map(rule.value, texts.values))


def without_common_folders(names: Sequence[str]) -> list[str]:
    """Such as the one that an archive unpacks into. A row without a file has no name."""
    start = os.path.commonprefix(list(filter(None, names))).rfind("/") + 1  # noqa: RUF071
    return [name[start:] for name in names]


def stem_of(name: str) -> str:
    return name[name.rfind("/") + 1 :].rpartition(".")[0]


def part_in(name: str) -> int:
    """The part of the split that a name such as val2017 or valid/labels.csv states, or -1."""
    plain = YEAR.sub(" ", name.lower()).replace("test1", "test")  # Kaggle's cats and dogs
    words = re.split(r"[\W_]+", plain)
    parts = {PART_NAMES[word] for word in words if word in PART_NAMES}
    return parts.pop() if len(parts) == 1 else -1


_TEXTS = {"folder": lambda n: f"/{n[: n.rfind('/') + 1]}", "name": stem_of, "path": str.lower}
