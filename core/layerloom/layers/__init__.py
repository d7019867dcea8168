"""One spec for each layer, a file for each family. Importing a file registers its layers."""

from layerloom.layers import (  # noqa: F401
    activations,
    alignment,
    arithmetic,
    convolutions,
    custom,
    dense,
    ensembles,
    forecasting,
    generative,
    graphs,
    links,
    losses,
    merging,
    messages,
    normalisation,
    pairing,
    penalties,
    pooling,
    recurrent,
    regularisation,
    sequences,
    shaping,
    sound,
    tabular,
    terminals,
    tokens,
)
from layerloom.layers.base import LAYERS
from layerloom.layers.plugged_in import add_layers
from layerloom.plugins import load_plugins

load_plugins("layers", add_layers)

__all__ = ["LAYERS"]
