"""Blocks that every palette offers. Adding one copies it into the project, to be edited there."""

from typing import Any

from layerloom.project.edits import COLUMN_PITCH, ROW_PITCH
from layerloom.project.graph import ENTRY, EXIT, Block, Graph, Node, Wire


def _node(name: str, type: str, column: int, row: int, **settings: Any) -> Node:
    x, y = column * COLUMN_PITCH, row * ROW_PITCH
    return Node(id=name, type=type, name=name, x=x, y=y, settings=settings)


_ROUTES = ("x", "both"), ("h", "both"), ("both", "linear"), ("linear", "tanh"), ("tanh", "out")
_LOOP = Block(
    description="Runs what is inside once for each step, and carries a state from step to step. It "
    "starts as a plain recurrent cell: double-click it to draw your own.",
    settings={"units": 64},
    graph=Graph(
        nodes=(
            _node("x", ENTRY, 0, 0, reads="each step"),
            _node("h", ENTRY, 0, 1, reads="a state", features="$units"),
            _node("both", "concatenate", 1, 0),
            _node("linear", "linear", 2, 0, units="auto"),
            _node("tanh", "tanh", 3, 0),
            _node("out", EXIT, 4, 0, becomes="h"),
        ),
        wires=tuple(Wire(source=source, target=target) for source, target in _ROUTES),
    ),
)

STARTER_BLOCKS = {"Loop": _LOOP}
