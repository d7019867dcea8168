"""Layers that keep values at a steady scale."""

import math
from typing import Literal

from layerloom.layers.base import Family, Layer, Plan, Site, code
from layerloom.layers.faults import Change, Dissolve, Fault
from layerloom.layers.weights import Learned
from layerloom.project.settings import setting

_FROZEN = '''
class FrozenBatchNorm{0}d(nn.BatchNorm{0}d):
    """Keeps its gathered averages in training too."""

    def forward(self, x: Tensor) -> Tensor:
        averages = self.running_mean, self.running_var
        return F.batch_norm(x, *averages, self.weight, self.bias, eps=self.eps)
'''
_EPSILON = 1e-5


class _Norm(Learned):
    family = Family.NORMALISATION
    formula = "y = γ · (x − mean) / deviation + β"
    keeps_width = True
    wraps = True

    epsilon: float = setting(
        _EPSILON, "Added to the variance, against dividing by zero.", low=1e-12, high=1,
        advanced=True,
    )  # fmt: skip

    def _module(self, name: str, *sizes: object, **options: tuple[object, object]) -> str:
        return code(name, *sizes, eps=(self.epsilon, _EPSILON), **options)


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
        if (
            not (self.frozen or given.per_node)
            and site.smallest_batch * math.prod(given.spatial) < 2
        ):
            raise Fault(
                "needs two or more samples to measure a deviation, but a batch holds 1. Raise the "
                "batch size, or use Layer norm.",
                Dissolve(),
            )
        dimensions = max(1, len(given.spatial))
        name = f"{'Frozen' if self.frozen else 'nn.'}BatchNorm{dimensions}d"
        return Plan(
            given,
            self._module(name, given.width, momentum=(self.momentum, 0.1)),
            definition=_FROZEN.format(dimensions) if self.frozen else None,
            parameters=2 * given.width,
            idle_settings=("momentum",) if self.frozen else (),
        )


class LayerNorm(_Norm):
    """Standardises all the values of each sample, or each step, on its own. It works the same at
    any batch size."""

    key = "layer_norm"
    title = "Layer norm"
    stem = "norm"
    arrangement = "shown"
    skips_padding = True

    def plan(self, site: Site) -> Plan:
        given = site.input
        shape = given.shape if given.layout == "grid" else (given.width,)
        module = self._module("nn.LayerNorm", shape if shape[1:] else shape[0])
        return Plan(given, module, parameters=2 * math.prod(shape))


class RMSNorm(_Norm):
    """Divides the features of each sample, or each step, by their root mean square. It is Layer
    norm without the centring, as newer language models use."""

    key = "rms_norm"
    title = "RMS norm"
    stem = "norm"
    formula = "y = γ · x / √(mean x²)"
    arrangement = "shown"
    skips_padding = True

    def plan(self, site: Site) -> Plan:
        given = site.input if site.input.layout == "steps" else site.flat_input()
        module = f"nn.RMSNorm({given.width}, eps={self.epsilon})"
        return Plan(given, module, parameters=given.width)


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
        module = self._module("nn.GroupNorm", self.groups, given.width)
        return Plan(given, module, parameters=2 * given.width, summary=f"{self.groups} groups")


class LocalResponseNorm(Layer):
    """Damps each channel by the strength of its neighbouring channels at the same position. AlexNet
    used it before batch norm existed."""

    key = "local_response_norm"
    title = "Local response norm"
    stem = "norm"
    family = Family.NORMALISATION
    formula = "y[c] = x[c] / (1 + α · mean x[near c]²)^0.75"
    keeps_width = True
    wraps = True

    size: int = setting(5, "How many neighbouring channels count.", high=255)
    alpha: float = setting(0.0001, "The strength of the damping.", low=0, high=100, advanced=True)

    def plan(self, site: Site) -> Plan:
        module = code("nn.LocalResponseNorm", self.size, alpha=(self.alpha, 0.0001))
        # For a volume torch takes a view, which a permuted or channels-last tensor cannot give.
        call = "{module}({0}.contiguous())" if len(site.input.spatial) == 3 else Plan.call
        return Plan(site.spatial_input(), module, call, summary=f"{self.size} channels")


class UnitLength(Layer):
    """Scales the features of each sample or node to a length of 1. Word counts become shares, so
    that long and short documents compare."""

    key = "unit_length"
    title = "Unit length"
    stem = "unit"
    family = Family.NORMALISATION
    formula = "y = x / Σ |x|, or x / √(Σ x²)"
    skips_padding = True
    keeps_width = True
    wraps = True

    length: Literal["sum", "euclidean"] = setting("sum", "How length is measured.")

    def plan(self, site: Site) -> Plan:
        power = 1 if self.length == "sum" else 2
        return Plan(site.input, call=code("F.normalize", "{0}", p=(power, 2)))
