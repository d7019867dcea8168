"""Where branches part and meet. Any output can feed several layers without one of these."""

from typing import ClassVar

from layerloom.layers.base import Family, Layer, Plan, Port, Site
from layerloom.layers.faults import Change, Fault, Insert, SpatialMismatch
from layerloom.layers.tensor_type import Arrangement
from layerloom.project.settings import setting


def _check_positions(site: Site, verb: str) -> None:
    first = site.inputs[0]
    for index, other in enumerate(site.inputs):
        if other.type.spatial == first.type.spatial:
            continue
        message = f"cannot {verb} {first} with {other}."
        if other.on_wire and (adapter := other.on_wire.adapter_to(first.type)):
            raise Fault(message, Insert(adapter, wire=index))
        if len(other.type.shape) == len(first.type.shape):
            # Enlarging the smaller one loses nothing.
            pair = sorted((0, index), key=lambda each: site.inputs[each].type.spatial)
            size = site.inputs[pair[1]].type.spatial
            raise SpatialMismatch(message, Insert("resize", {"size": size}, wire=pair[0]))
        raise Fault(message, Insert("flatten", wire=index if other.type.spatial else 0))


def _placeholders(site: Site) -> list[str]:
    return [f"{{{index}}}" for index in range(len(site.inputs))]


class _Elementwise(Layer):
    family = Family.MERGE
    arrangement = "any"
    skips_padding = True
    inputs: ClassVar[tuple[Port, ...]] = (Port("in", merges=True),)
    keeps_width = True
    operator: ClassVar[str]

    def plan(self, site: Site) -> Plan:
        _check_positions(site, self.key)
        first = max(site.inputs, key=lambda each: each.turn)  # The skip is the one to adapt.
        for index, other in enumerate(site.inputs):
            if other.type.shape != first.type.shape:
                width = first.type.width
                raise Fault(
                    f"cannot {self.key} {first} with {other}: {width} and {other.type.width} "
                    f"{first.type.axes[0]} must be equal.",
                    Insert("conv", {"channels": width, "kernel": 1}, index)
                    if first.type.spatial
                    else Insert("linear", {"units": width}, index),
                )
        return Plan(site.input, call=f" {self.operator} ".join(_placeholders(site)))


class Add(_Elementwise):
    """Adds two or more inputs of the same shape. Adding a block's input to its output makes a
    residual connection, through which gradients pass easily."""

    key = "add"
    synonyms = ("sum", "plus", "residual", "skip")
    title = "Add"
    formula = "y = a + b + …"
    operator = "+"


class Multiply(_Elementwise):
    """Multiplies two or more inputs of the same shape, value by value. With a Sigmoid on one of
    them it is a gate."""

    key = "multiply"
    synonyms = ("product", "gate")
    title = "Multiply"
    formula = "y = a · b · …"
    operator = "*"


class Subtract(_Elementwise):
    """Takes the right input from the left one, value by value. The two have the same shape."""

    key = "subtract"
    synonyms = ("minus", "difference")
    title = "Subtract"
    formula = "y = left − right"
    inputs = (Port("left"), Port("right"))
    operator = "-"


class Divide(_Elementwise):
    """Divides the left input by the right one, value by value. Keep the right one away from zero,
    for instance with Softplus or Clip."""

    key = "divide"
    synonyms = ("ratio", "quotient")
    title = "Divide"
    formula = "y = left / right"
    inputs = (Port("left"), Port("right"))
    operator = "/"


class Concatenate(Layer):
    """Stacks the features or channels of two or more inputs, in the order they were wired. All
    their other sizes must be equal."""

    key = "concatenate"
    synonyms = ("cat", "join", "merge")
    title = "Concatenate"
    arrangement: ClassVar[Arrangement] = "any"
    skips_padding = True
    stem = "concat"
    family = Family.MERGE
    formula = "y = [a, b, …]"
    inputs = (Port("in", merges=True),)

    def plan(self, site: Site) -> Plan:
        _check_positions(site, "join")
        widths = [each.type.width for each in site.inputs]
        return Plan(
            site.input.with_width(sum(widths)),
            call=f"torch.cat([{', '.join(_placeholders(site))}], dim={site.input.width_axis})",
            summary=" + ".join(map(str, widths)),
        )


class Split(Layer):
    """Cuts the features or channels into a first part and the rest. Each part leaves by its own
    port."""

    key = "split"
    synonyms = ("chunk",)
    title = "Split"
    skips_padding = True
    family = Family.MERGE
    formula = "[first, rest] = x"
    outputs = (Port("first"), Port("rest"))

    first: int = setting(1, "How many features or channels the first part takes.")

    def plan(self, site: Site) -> Plan:
        given = site.input
        rest, half = given.width - self.first, given.width // 2
        if rest < 1:
            raise Fault(
                f"takes {self.first} of the {given.width} {given.axes[0]} of {site.inputs[0]}, "
                "which leaves none for the rest.",
                Change(f"Split at {half}", {"first": half}) if half else None,
            )
        return Plan(
            given.with_width(self.first),
            call=f"torch.split({{0}}, [{self.first}, {rest}], dim=1)",
            further_outputs=(given.with_width(rest),),
            summary=f"{self.first} and {rest}",
        )
