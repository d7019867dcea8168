"""One graph under analysis, and what has been found in it so far."""

from collections.abc import Sequence

from layerloom.analysis.fixes import to_fix
from layerloom.analysis.result import Fix, Problem, Step
from layerloom.analysis.wiring import is_end
from layerloom.layers.faults import Fault
from layerloom.project.document import Project
from layerloom.project.graph import ENTRY, EXIT, NOTE, Graph, Node, Wire


class GraphCheck:
    """`graph` is that of `project` without the bypassed nodes."""

    def __init__(self, project: Project, *, in_block: bool) -> None:
        graph, self.drawn = _without_bypassed(project.graph)
        self.project, self.graph, self.in_block = project, graph, in_block
        self.nodes = {node.id: node for node in graph.nodes if node.type != NOTE}
        self.outputs = [n.id for n in graph.nodes if (n.type == EXIT if in_block else is_end(n))]
        self.entries = [node.id for node in graph.nodes if in_block and node.type == ENTRY]
        self.used = frozenset(graph.upstream(self.outputs) or self.nodes).union(self.entries)
        self.steps: dict[str, Step] = {}
        self.problems: list[Problem] = []

    def fix(self, fault: Fault, node: Node, wires: Sequence[Wire]) -> Fix | None:
        return to_fix(fault.remedy, node, wires, self.steps, self.drawn)

    def report(
        self, node: Node, message: str, fix: Fix | None = None, *, warning: bool = False
    ) -> None:
        # A node that reaches no Output is left out of the model, so it cannot stop training.
        blocks = node.id in self.used and not warning
        self.problems.append(
            Problem(f"{node.name} {message}", node.id, "error" if blocks else "warning", fix)
        )


def _without_bypassed(graph: Graph) -> tuple[Graph, dict[Wire, Wire]]:
    """The graph that counts, and the drawn wire that each of its wires stands for."""
    if not (bypassed := {n.id for n in graph.nodes if n.bypassed and n.type not in (ENTRY, EXIT)}):
        return graph, {}
    bridges = graph.bridged(bypassed)
    nodes = tuple(node for node in graph.nodes if node.id not in bypassed)
    drawn = {bridge: wire for wire, bridge in bridges.items()}
    return graph.replace(nodes=nodes, wires=tuple(bridges.values())), drawn
