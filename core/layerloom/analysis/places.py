"""Every node of the network by its path, those inside blocks included."""

from collections.abc import Iterator
from dataclasses import dataclass

from layerloom.analysis.result import Analysis, Step


@dataclass(frozen=True, eq=False)
class Place:
    """A path is node ids joined by "/". A block's later repeats are "block#2", "block#3", ..."""

    path: str
    name: str
    step: Step

    @property
    def is_layer(self) -> bool:
        """Whether it computes something itself, unlike a block or an end."""
        return bool(self.step.wires and self.step.layer.outputs and not self.step.repeats)

    def beside(self, node_id: str) -> str:
        """The path of another node of the same graph."""
        return self.path.removesuffix(self.step.node.id) + node_id


def inner_places(block: Place, repeat: int) -> Iterator[Place]:
    mark = f"#{repeat + 1}" if repeat else ""
    for step in block.step.repeats[repeat].network:
        path, name = f"{block.path}{mark}/{step.node.id}", f"{block.name}{mark}/{step.node.name}"
        yield Place(path, name, step)


def every_place(analysis: Analysis) -> Iterator[Place]:
    """In the order of computing, so a block comes after what it holds."""

    def visit(place: Place) -> Iterator[Place]:
        for repeat in range(len(place.step.repeats)):
            for inner in inner_places(place, repeat):
                yield from visit(inner)
        yield place

    for step in analysis.network:
        yield from visit(Place(step.node.id, step.node.name, step))
