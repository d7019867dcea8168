"""What analysis has worked out before, so that an edit costs only what it changes."""

from collections.abc import Callable, Hashable, Sequence

from layerloom.analysis.wiring import Wiring, trace_wiring
from layerloom.layers.base import Incoming, Layer, Plan
from layerloom.layers.tensor_type import TensorType
from layerloom.project.document import Project
from layerloom.project.graph import Graph, Node

# A plan, the inputs as the layer takes them, and the source that lays each one out.
Planned = tuple[Plan, tuple[TensorType, ...], tuple[str, ...]]

_MOST_KEPT = 50_000


class Memo:
    def __init__(self) -> None:
        self._conditions: object = None
        self._traced: tuple[object, Wiring] | None = None
        self._layers: dict[Hashable, Layer] = {}
        self._plans: dict[Hashable, Planned] = {}

    def begin(self, project: Project) -> None:
        """Forget everything if what every plan may depend on has changed."""
        conditions = project.data_schema, project.recipe.batch_size
        if conditions != self._conditions or len(self._plans) + len(self._layers) > _MOST_KEPT:
            self._conditions, self._layers, self._plans = conditions, {}, {}

    def wiring(self, graph: Graph) -> Wiring:
        """An edit of a setting, a name or a place leaves it as it was."""
        structure = graph.wires, [(node.id, node.type) for node in graph.nodes]
        if self._traced is None or self._traced[0] != structure:
            self._traced = structure, trace_wiring(graph)
        return self._traced[1]

    def layer(self, spec: type[Layer], node: Node) -> Layer:
        """Equal settings give one object, so that its identity can stand for them."""
        key = spec, repr(node.settings)
        if (layer := self._layers.get(key)) is None:
            layer = self._layers[key] = spec.with_ports_for(node.settings).checked(node.settings)
        return layer

    def plan(
        self,
        layer: Layer,
        inputs: Sequence[Incoming],
        wanted: TensorType | None,
        work_out: Callable[[], Planned],
    ) -> Planned:
        key = id(layer), wanted, *[(each.type, id(each.layer)) for each in inputs]
        if (planned := self._plans.get(key)) is None:
            planned = work_out()
            if not planned[0].warning:  # That names the nodes, which the key leaves out.
                self._plans[key] = planned
        return planned
