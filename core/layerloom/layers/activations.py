"""The bends between linear layers, without which a network could only draw straight lines."""

import math
from typing import ClassVar

from layerloom.layers.base import Family, Layer, Plan, Site, code
from layerloom.layers.faults import Fault
from layerloom.layers.tensor_type import Arrangement, TensorType
from layerloom.layers.weights import Learned
from layerloom.project.settings import setting


class _Activation(Layer):
    family = Family.ACTIVATION
    arrangement: ClassVar[Arrangement] = "any"
    skips_padding = True
    keeps_width = True
    wraps = True
    call: ClassVar[str]

    def plan(self, site: Site) -> Plan:
        return Plan(site.input, call=self.call)


class ReLU(_Activation):
    """Sets negative values to zero and lets the rest through. It is the usual choice between
    layers."""

    key = "relu"
    synonyms = ("rectifier", "activation")
    title = "ReLU"
    formula = "y = max(0, x)"
    call = "F.relu({0})"

    def curve(self, x: float) -> float:
        return max(0, x)


class LeakyReLU(_Activation):
    """Like ReLU, but negative values are scaled down instead of zeroed. A unit therefore always
    gets some gradient."""

    key = "leaky_relu"
    title = "Leaky ReLU"
    formula = "y = max(slope · x, x)"

    slope: float = setting(0.01, "The factor for negative values.", low=0, high=1)

    def plan(self, site: Site) -> Plan:
        call = code("F.leaky_relu", "{0}", negative_slope=(self.slope, 0.01))
        return Plan(site.input, call=call, summary=f"slope {self.slope:g}")

    def curve(self, x: float) -> float:
        return max(self.slope * x, x)


class ELU(_Activation):
    """Lets positive values through and bends negative ones smoothly towards −1. Its outputs
    average nearer to zero than ReLU's."""

    key = "elu"
    title = "ELU"
    formula = "y = x if x > 0, else eˣ − 1"
    call = "F.elu({0})"

    def curve(self, x: float) -> float:
        return x if x > 0 else math.expm1(x)


class GELU(_Activation):
    """A smooth ReLU that weighs each value by the normal distribution function. Transformers
    usually use it."""

    key = "gelu"
    title = "GELU"
    formula = "y = x · Φ(x)"
    call = "F.gelu({0})"

    def curve(self, x: float) -> float:
        return x * (1 + math.erf(x / math.sqrt(2))) / 2


class SiLU(_Activation):
    """A smooth ReLU that weighs each value by its sigmoid. It is also called swish."""

    key = "silu"
    synonyms = ("swish",)
    title = "SiLU"
    formula = "y = x / (1 + e⁻ˣ)"
    call = "F.silu({0})"

    def curve(self, x: float) -> float:
        return x / (1 + math.exp(-x))


class Softplus(_Activation):
    """A smooth ReLU that is always above zero. It suits quantities that must be positive."""

    key = "softplus"
    title = "Softplus"
    formula = "y = log(1 + eˣ)"
    call = "F.softplus({0})"

    def curve(self, x: float) -> float:
        return math.log1p(math.exp(x))


class Sigmoid(_Activation):
    """Squeezes each value between 0 and 1. Just before a Bernoulli Output it becomes part of the
    loss, so it is applied once."""

    key = "sigmoid"
    synonyms = ("logistic",)
    title = "Sigmoid"
    formula = "y = 1 / (1 + e⁻ˣ)"
    call = "torch.sigmoid({0})"

    def curve(self, x: float) -> float:
        return 1 / (1 + math.exp(-x))


class Tanh(_Activation):
    """Squeezes each value between −1 and 1. It is a sigmoid centred on zero."""

    key = "tanh"
    title = "Tanh"
    formula = "y = (eˣ − e⁻ˣ) / (eˣ + e⁻ˣ)"
    call = "torch.tanh({0})"

    def curve(self, x: float) -> float:
        return math.tanh(x)


class Softmax(_Activation):
    """Turns features or channels into shares that sum to 1: along the last axis of a sequence,
    and the first of anything else. Just before a categorical Output it becomes part of the loss, so
    it is applied once."""

    key = "softmax"
    title = "Softmax"
    formula = "y[i] = exp(x[i]) / Σ exp(x[j])"

    def plan(self, site: Site) -> Plan:
        return Plan(site.input, call=f"F.softmax({{0}}, dim={site.input.width_axis})")


class LogSoftmax(_Activation):
    """The logarithm of Softmax, computed in a stable way. Before a categorical Output it changes
    neither the loss nor the predictions."""

    key = "log_softmax"
    title = "Log softmax"
    arrangement = "channels"
    formula = "y[i] = x[i] − log Σ exp(x[j])"
    call = "F.log_softmax({0}, dim=1)"


class PReLU(Learned):
    """A Leaky ReLU whose slope for negative values is learned. Each feature or channel has its
    own."""

    key = "prelu"
    title = "PReLU"
    skips_padding = True
    family = Family.ACTIVATION
    formula = "y = x if x > 0, else slope[c] · x"
    keeps_width = True
    wraps = True

    def plan(self, site: Site) -> Plan:
        return Plan(site.input, code("nn.PReLU", site.input.width), parameters=site.input.width)

    def curve(self, x: float) -> float:
        return max(x / 4, x)  # as it starts


class Maxout(Layer):
    """Keeps the largest of each group of neighbouring features or channels. After a Linear layer it
    is an activation whose shape is learned."""

    key = "maxout"
    title = "Maxout"
    skips_padding = True
    family = Family.ACTIVATION
    formula = "y[i] = max x[pieces · i + k]"

    pieces: int = setting(2, "How many values compete in each group.", high=64)

    def plan(self, site: Site) -> Plan:
        given = site.input
        groups, rest = divmod(given.width, self.pieces)
        if rest:
            raise Fault(
                f"cannot divide the {given.width} {given.axes[0]} of {site.inputs[0]} into groups "
                f"of {self.pieces}: {rest} would be left over."
            )
        call = f"{{0}}.unflatten(1, ({groups}, {self.pieces})).amax(2)"
        return Plan(given.with_width(groups), call=call, summary=f"best of {self.pieces}")

    def wants(self, wanted: TensorType | None) -> TensorType | None:
        return wanted.with_width(wanted.width * self.pieces) if wanted else None
