"""The kinds of target. A new one is a module here and a place in `KINDS`."""

from typing import Any

from layerloom.project.schema import DataField
from layerloom.scoring import without_targets
from layerloom.scoring.kinds.boxes import Boxes
from layerloom.scoring.kinds.classes import Classes
from layerloom.scoring.kinds.forecast import Forecast
from layerloom.scoring.kinds.images import Images
from layerloom.scoring.kinds.incomplete import SomeAnswers, SomeNumbers
from layerloom.scoring.kinds.labels import Labels
from layerloom.scoring.kinds.links import Links
from layerloom.scoring.kinds.masks import Masks
from layerloom.scoring.kinds.next_character import NextCharacter
from layerloom.scoring.kinds.numbers import Numbers
from layerloom.scoring.kinds.reconstruction import Reconstruction
from layerloom.scoring.kinds.tags import Tags
from layerloom.scoring.kinds.transcripts import Transcripts
from layerloom.scoring.kinds.translation import Translation
from layerloom.scoring.target import Metric, Target

# The first that suits a field is its kind.
KINDS: tuple[type[Target[Any]], ...] = (
    Reconstruction, Transcripts, NextCharacter, Masks, Images, Boxes, Classes, Labels, Forecast,
    Translation, Tags, Links, SomeAnswers, SomeNumbers, Numbers,
)  # fmt: skip
_METRICS = {name: metric for kind in KINDS for name, metric in kind.metrics.items()}
_METRICS |= without_targets.METRICS


def kind_for(field: DataField) -> type[Target[Any]]:
    return next(kind for kind in KINDS if kind.suits(field))


def metric_named(name: str) -> Metric:
    """With several Outputs, the name begins with that of its Output."""
    name = name.rpartition(".")[2]
    return _METRICS.get(name, Metric(name))
