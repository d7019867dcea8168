"""Plain arithmetic on the values of a wire, as models written in code use it."""

import math
from typing import Literal

from layerloom.layers.base import Family, Layer, Plan, Port, Site, code
from layerloom.layers.faults import Change, Fault
from layerloom.layers.tensor_type import TensorType
from layerloom.layers.weights import Learned
from layerloom.project.settings import setting

_LIMIT = 1e6


class _EachValue(Layer):
    family = Family.ACTIVATION
    arrangement = "any"
    skips_padding = True
    keeps_width = True


class Function(_EachValue):
    """Applies one of the rarer activations, or a plain function such as the exponential, to each
    value."""

    key = "function"
    title = "Function"
    formula = "y = f(x)"
    wraps = True

    function: Literal[
        "mish", "selu", "hardswish", "hardsigmoid", "softsign", "logsigmoid", "tanh gelu",
        "exp", "erf", "abs", "square", "sin", "cos",
    ] = setting("mish", "Named as in PyTorch. Tanh GELU approximates GELU.")  # fmt: skip

    def plan(self, site: Site) -> Plan:
        owner = "torch" if self.function in ("exp", "erf", "abs", "square", "sin", "cos") else "F"
        call = f"{owner}.{self.function}({{0}})"
        if self.function == "tanh gelu":
            call = 'F.gelu({0}, approximate="tanh")'
        return Plan(site.input, call=call, summary=self.function)


class Clip(_EachValue):
    """Limits each value to a range. From 0 to 6 it is ReLU6, and from −1 to 1 a hard Tanh."""

    key = "clip"
    title = "Clip"
    formula = "y = min(max(x, lowest), highest)"
    wraps = True

    lowest: float = setting(0.0, "The smallest value that comes out.", low=-_LIMIT, high=_LIMIT)
    highest: float = setting(6.0, "The largest value that comes out.", low=-_LIMIT, high=_LIMIT)

    def plan(self, site: Site) -> Plan:
        if self.lowest > self.highest:
            swapped = {"lowest": self.highest, "highest": self.lowest}
            raise Fault("has its lowest value above its highest.", Change("Swap them", swapped))
        call = code("torch.clamp", "{0}", self.lowest, self.highest)
        return Plan(site.input, call=call, summary=f"{self.lowest:g} to {self.highest:g}")


class Scale(_EachValue):
    """Multiplies every value by one fixed number and adds another. A factor of −1 and an
    offset of 1 turn a gate z into 1 − z."""

    key = "scale"
    title = "Scale"
    family = Family.NORMALISATION
    formula = "y = factor · x + offset"

    factor: float = setting(0.5, "What each value is multiplied by.", low=-_LIMIT, high=_LIMIT)
    offset: float = setting(0.0, "What is then added.", low=-_LIMIT, high=_LIMIT)

    def plan(self, site: Site) -> Plan:
        call = {1.0: "{0}", -1.0: "-{0}"}.get(self.factor, f"{self.factor} * {{0}}")
        summary = f"× {self.factor:.4g}"
        if self.offset:
            sign = "+" if self.offset > 0 else "-"
            call = (
                f"{self.offset} - {{0}}"
                if self.factor == -1
                else f"{call} {sign} {abs(self.offset)}"
            )
            summary += f" {sign} {abs(self.offset):.4g}"
        return Plan(site.input, call=call, summary=summary)


class Constant(Layer):
    """Gives one fixed number everywhere, and takes only its shape from the wire that comes in.
    With Learned offset after it, the values are learned."""

    key = "constant"
    synonyms = ("zeros", "ones", "fill")
    title = "Constant"
    family = Family.SHAPE
    formula = "y = value"
    arrangement = "any"
    skips_padding = True

    value: float = setting(1.0, "The number that comes out.", low=-_LIMIT, high=_LIMIT)
    features: int | Literal["same"] = setting(
        "same", "The length of a flat list, or the same shape as what comes in."
    )

    def plan(self, site: Site) -> Plan:
        summary = f"Constant {self.value:g}"
        if self.features == "same":
            return Plan(site.input, call=f"torch.full_like({{0}}, {self.value})", summary=summary)
        call = f"{{0}}.new_full(({{0}}.shape[0], {self.features}), {self.value})"
        return Plan(TensorType((self.features,)), call=call, summary=summary)


_OFFSET = """
class Offset(nn.Module):
    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(shape))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.weight
"""
_GAIN = _OFFSET.replace("Offset", "Gain").replace("zeros", "ones").replace("+", "*")


_FIXED_OFFSET = """
class FixedOffset(nn.Module):
    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.register_buffer("values", torch.zeros(shape))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.values
"""
_FIXED_GAIN = _FIXED_OFFSET.replace("Offset", "Gain").replace("zeros", "ones").replace("+", "*")


class _Table(Layer):
    family = Family.NORMALISATION
    keeps_width = True
    wraps = True
    arrangement = "any"
    skips_padding = True

    each: Literal["channel", "value"] = setting(
        "channel", "One weight for each feature or channel, or one for each position as well."
    )

    def _plan(self, site: Site, definition: str) -> Plan:
        given = site.input
        if self.each == "value" and given.padding:
            raise Fault(
                f"needs a fixed length, but the texts in {site.inputs[0]} differ in length.",
                Change("Keep one weight for each feature", {"each": None}),
            )
        shape = given.shape
        if self.each == "channel":
            shape = given.with_spatial((1,) * len(given.spatial)).shape
        module = code(self.key.title().replace("_", ""), *shape)
        parameters = math.prod(shape) if isinstance(self, Learned) else 0
        return Plan(given, module, definition=definition, parameters=parameters)


class Offset(_Table, Learned):
    """Adds a learned number to each channel or each value. On the steps of a sequence it is a
    learned positional encoding."""

    key = "offset"
    title = "Learned offset"
    formula = "y = x + w"

    def plan(self, site: Site) -> Plan:
        return self._plan(site, _OFFSET)


class Gain(_Table, Learned):
    """Multiplies each channel or each value by a learned number, which starts at 1."""

    key = "gain"
    title = "Learned gain"
    formula = "y = w · x"

    def plan(self, site: Site) -> Plan:
        return self._plan(site, _GAIN)


class FixedOffset(_Table):
    """Adds a constant of an imported model to each channel or each value. The numbers come with the
    project's first weights and never change; without those they are 0."""

    key = "fixed_offset"
    synonyms = ("buffer",)
    title = "Fixed offset"
    formula = "y = x + c"

    def plan(self, site: Site) -> Plan:
        return self._plan(site, _FIXED_OFFSET)


class FixedGain(_Table):
    """Multiplies each channel or each value by a constant of an imported model, such as a mask. The
    numbers come with the project's first weights and never change; without those they are 1."""

    key = "fixed_gain"
    synonyms = ("buffer",)
    title = "Fixed gain"
    formula = "y = c · x"

    def plan(self, site: Site) -> Plan:
        return self._plan(site, _FIXED_GAIN)


class Spread(Layer):
    """Repeats one value for each channel over every position, or one map over every channel, to
    the shape of a second input. Multiply then makes it a gate, as in squeeze-and-excitation.
    A flat list of another length takes only the positions."""

    key = "spread"
    title = "Spread"
    family = Family.MERGE
    formula = "C → C × H × W, or 1 × H × W → C × H × W"
    inputs = (Port("in"), Port("like"))

    def plan(self, site: Site) -> Plan:
        given, like = (each.type for each in site.inputs)
        missing = len(like.shape) - len(given.shape)
        if missing > 0 and not given.spatial and given.width not in (1, like.width):
            call = f"{{0}}[...{', None' * missing}].expand(-1, -1, *{{1}}.shape[2:])"
            return Plan(like.with_width(given.width), call=call)
        sizes = zip(given.shape + (1,) * missing, like.shape, strict=False)
        if missing < 0 or any(size not in (1, wanted) for size, wanted in sizes):
            raise Fault(
                f"cannot spread {site.inputs[0]} over {site.inputs[1]}: each size must be the "
                "same or 1."
            )
        widened = f"[...{', None' * missing}]" if missing else ""
        return Plan(like, call=f"{{0}}{widened}.expand_as({{1}})")


class MatrixProduct(Layer):
    """Multiplies the last two axes of one input by those of another, as matrices. A sequence on the
    left gives a sequence, so attention is Q by a permuted K, a Softmax, and that by V."""

    key = "matmul"
    title = "Matrix product"
    family = Family.MERGE
    formula = "A × B, B × C → A × C"
    inputs = (Port("left"), Port("right"))
    arrangement = "shown"

    def plan(self, site: Site) -> Plan:
        left, right = (each.type.shape for each in site.inputs)
        if min(len(left), len(right)) < 2 or (*left[:-2], left[-1]) != right[:-1]:
            raise Fault(
                f"cannot multiply {site.inputs[0]} by {site.inputs[1]}: it needs A×B and B×C, "
                "after any sizes that they share."
            )
        result = TensorType((*left[:-1], right[-1]), site.input.layout)
        return Plan(result, call="{0} @ {1}", multiply_adds=result.size * left[-1])
