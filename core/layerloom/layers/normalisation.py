"""Layers that keep values at a steady scale."""

import math

from layerloom.layers.base import Family, Layer, Plan, Site, code
from layerloom.layers.faults import Change, Dissolve, Fault
from layerloom.project.settings import setting


class _Norm(Layer):
    family = Family.NORMALISATION
    formula = "y = γ · (x − mean) / deviation + β"
    keeps_width = True
    wraps = True


class BatchNorm(_Norm):
    """Standardises each feature or channel over the batch, which lets deep networks train faster.
    Predictions use the averages that it gathered in training."""

    key = "batch_norm"
    title = "Batch norm"
    stem = "norm"

    momentum: float = setting(
        0.1, "How fast the gathered averages follow new batches.", low=0, high=1, advanced=True
    )

    def plan(self, site: Site) -> Plan:
        given = site.input
        if site.smallest_batch * math.prod(given.spatial) < 2:
            raise Fault(
                "needs two or more samples to measure a deviation, but a batch holds 1. Raise the "
                "batch size, or use Layer norm.",
                Dissolve(),
            )
        name = f"nn.BatchNorm{max(1, len(given.spatial))}d"
        module = code(name, given.width, momentum=(self.momentum, 0.1))
        return Plan(given, module, parameters=2 * given.width)


class LayerNorm(_Norm):
    """Standardises all the values of each sample on its own. It works the same at any batch
    size."""

    key = "layer_norm"
    title = "Layer norm"
    stem = "norm"

    def plan(self, site: Site) -> Plan:
        given = site.input
        module = code("nn.LayerNorm", given.shape if given.spatial else given.width)
        return Plan(given, module, parameters=2 * given.size)


class GroupNorm(_Norm):
    """Standardises groups of channels within each sample. It stands in for batch norm when
    batches are small."""

    key = "group_norm"
    title = "Group norm"
    stem = "norm"

    groups: int = setting(4, "How many groups the channels are divided into.")

    def plan(self, site: Site) -> Plan:
        given = site.input
        if given.width % self.groups:
            groups = math.gcd(given.width, self.groups)
            raise Fault(
                f"cannot divide the {given.width} channels of {site.inputs[0]} into "
                f"{self.groups} equal groups.",
                Change(f"Set groups to {groups}", {"groups": groups}),
            )
        if given.size == self.groups:
            raise Fault(
                f"needs two or more values in a group, but {site.inputs[0]} in {self.groups} "
                "groups leaves 1.",
                Dissolve(),
            )
        module = code("nn.GroupNorm", self.groups, given.width)
        return Plan(given, module, parameters=2 * given.width, summary=f"{self.groups} groups")
