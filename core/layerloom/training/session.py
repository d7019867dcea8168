"""A network and its data, together on a device."""

import torch
from torch import Tensor

from layerloom.data.dataset import Dataset
from layerloom.runs.folder import RunPlan
from layerloom.runtime.models import use_channels_last
from layerloom.runtime.source import Array
from layerloom.training.batches import batches_for
from layerloom.training.devices import adopt
from layerloom.training.network import Network


class Session:
    def __init__(self, network: Network, dataset: Dataset, plan: RunPlan) -> None:
        self.network, self.dataset, self.plan = network, dataset, plan
        self.device: torch.device = adopt(plan)
        self.module = network.module.to(self.device)
        if self.device.type != "mps":
            use_channels_last(self.module)
        self.batches = batches_for(dataset, network.signature, self.device)
        self.input_count = len(network.signature.arguments)

    def batch(self, rows: Array) -> list[Tensor]:
        return next(self.batches.each(rows, [len(rows)]))
