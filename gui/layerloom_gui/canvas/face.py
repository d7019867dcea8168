"""What a node says, apart from how it is drawn."""

from typing import NamedTuple

from layerloom.analysis.result import Problem
from layerloom.layers.base import Family, Layer, Plan, Port
from layerloom.project.graph import NOTE, Node
from layerloom.runtime.base.errors import counted
from layerloom_gui import theme


class Face(NamedTuple):
    """A node is repainted only when this changes. Its text is worked out only when it is."""

    node: Node
    layer: type[Layer] | None
    plan: Plan | None
    problem: Problem | None
    entering: tuple[str, ...]  # its ports that have wires
    leaving: tuple[str, ...]

    @property
    def inputs(self) -> tuple[Port, ...]:
        """A layer of unknown type has the ports that its wires use."""
        return self.layer.inputs if self.layer else tuple(Port(n, True) for n in self.entering)

    @property
    def outputs(self) -> tuple[Port, ...]:
        return self.layer.outputs if self.layer else tuple(map(Port, self.leaving))

    @property
    def hue(self) -> str:
        if self.node.bypassed:
            return theme.colours.border
        return theme.FAMILY_HUES[self.layer.family if self.layer else Family.TERMINAL]

    @property
    def severity(self) -> str:
        return self.problem.severity if self.problem else ""

    @property
    def alert(self) -> str | None:
        return {"error": theme.colours.error, "warning": theme.colours.warning}.get(self.severity)

    @property
    def title(self) -> str:
        return self.layer.title if self.layer else self.node.type

    @property
    def description(self) -> str:
        if self.node.type == NOTE:
            return str(self.node.settings.get("text", ""))
        return (self.plan and self.plan.summary) or self.title

    @property
    def shapes(self) -> list[str]:
        """One for each output."""
        return list(map(str, (self.plan.output, *self.plan.further_outputs))) if self.plan else []

    @property
    def shape(self) -> str:
        return ", ".join(self.shapes)

    @property
    def state(self) -> str:
        """Why it has no shape, if the reason is its own."""
        if self.node.bypassed:
            return "bypassed"
        if self.problem is None:
            return ""
        return "has a problem" if self.entering or not self.inputs else "not connected"

    @property
    def tip(self) -> str:
        if self.node.type == NOTE:
            return ""
        lines = [str(self.problem) if self.problem else f"{self.node.name}: {self.title}"]
        if self.plan:
            lines += [f"Gives {self.shape}", counted(self.plan.parameters, "parameter")]
        for side, ports in (("Inputs", self.inputs), ("Outputs", self.outputs)):
            if len(ports) > 1:  # The node has room only for short names.
                lines.append(f"{side}: {', '.join(port.name for port in ports)}")
        if self.layer and self.layer.family is Family.BLOCK:
            lines.append("Double-click to look inside.")
        return "\n".join(lines)
