"""Moving a model to a device for training, around what that device's kernels get wrong.

The weights, their names and what the model computes stay the same.
"""

from importlib.util import find_spec

import torch
from torch import nn

from ..model.calling import use_channels_last


def place(model: nn.Module, device: torch.device) -> nn.Module:
    """An export has only the workarounds that its layers need."""
    model.to(device)
    if device.type != "mps":
        use_channels_last(model)
    elif find_spec(".apple_pooling", __package__):
        from .apple_pooling import pool_unevenly_on_cpu

        pool_unevenly_on_cpu(model)
    if device.type != "cpu" and find_spec(".gpu_recurrence", __package__):
        from .gpu_recurrence import unstack_recurrent_layers

        unstack_recurrent_layers(model)
    return model
