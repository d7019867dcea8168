"""How a user can hand one sample to a model. No torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Blank:
    """A column to fill in."""

    name: str
    example: str
    choices: Sequence[str]


@dataclass(frozen=True)
class Sampling:
    """What can be asked of a model that makes new data."""

    classes: Sequence[str]
    temperature: float
    is_text: bool
    suffix: str  # of the file that takes its samples; none for a folder


@dataclass(frozen=True)
class Prompt:
    kind: Literal["drawing", "text", "row", "file", "nothing"]
    blanks: Sequence[Blank] = ()
    is_dark: bool = False  # whether the training images have a dark background
    sampling: Sampling | None = None
    needs_data: bool = False  # whether its answers are samples of the training data
