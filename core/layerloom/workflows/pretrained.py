"""Pretrained networks as ordinary projects.

A new one is an entry in `PRETRAINED` and a function here that draws its family. Weights go by the
ids of nodes; where a file names them otherwise, `training/published_weights.py` converts them.
"""

from collections.abc import Callable

from layerloom.data.pretrained import PRETRAINED, short_name
from layerloom.project.document import Project
from layerloom.runtime.base.errors import UserError
from layerloom.workflows.resnets import resnet
from layerloom.workflows.text_encoders import text_classifier
from layerloom.workflows.vision_transformers import dinov2

_FAMILIES: dict[str, Callable[[str], Project]] = {
    "bert": text_classifier,
    "resnet": resnet,
    "dinov2": dinov2,
}


def pretrained_network(name: str) -> Project:
    """Frozen but for a new head."""
    if not (short := short_name(name)):
        raise UserError(f"There is no pretrained {name!r}. Choose from {', '.join(PRETRAINED)}.")
    return _FAMILIES[PRETRAINED[short].family](short)
