"""The size of a node and the places of its ports, on the canvas and in the report."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from layerloom.layers.base import Port

Point = tuple[float, float]
Box = tuple[float, float, float, float]  # left, top, right, bottom

WIDTH, HEIGHT = 136, 64
HEADER = 22
_PORT_PITCH = 14  # at the least


class Outline(NamedTuple):
    inputs: Sequence[Port]
    outputs: Sequence[Port]
    entering: Collection[str]  # its inputs that have wires

    @property
    def height(self) -> int:
        return max(HEIGHT, HEADER + _PORT_PITCH * max(len(self.inputs), len(self.outputs)))

    @property
    def spare_input(self) -> str | None:
        """A second and last input that is optional and has no wire. It is drawn out of the way."""
        ports = self.inputs
        is_spare = len(ports) == 2 and ports[1].optional and ports[1].name not in self.entering
        return ports[1].name if is_spare else None

    def box(self, corner: Point) -> Box:
        x, y = corner
        return x, y, x + WIDTH, y + self.height

    def port_place(self, name: str, *, output: bool, corner: Point = (0, 0)) -> Point:
        """A port that the node does not have is at the middle of its side."""
        ports, shift = self.outputs if output else self.inputs, 0.0
        if not output and (spare := self.spare_input):
            shift = _PORT_PITCH if name == spare else 0
        elif len(ports) > 1 and name in (names := [port.name for port in ports]):
            pitch = 20 if len(ports) == 2 else _PORT_PITCH
            shift = pitch * (names.index(name) - (len(names) - 1) / 2)
        x, y = corner
        return x + WIDTH if output else x, y + (self.height + HEADER) / 2 + shift - 1
