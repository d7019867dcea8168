"""One spec for each layer, a file for each family. Importing a file registers its layers."""

from layerloom.layers import (  # noqa: F401
    activations,
    convolutions,
    dense,
    merging,
    normalisation,
    penalties,
    pooling,
    regularisation,
    shaping,
    terminals,
)
from layerloom.layers.base import LAYERS

__all__ = ["LAYERS"]
