"""Layers that pass values along a graph's edges, from torch_geometric."""

from typing import Literal

from layerloom.layers.base import Family, Layer, Plan, Site, Width, code
from layerloom.layers.faults import Dissolve, Fault
from layerloom.layers.tensor_type import TensorType
from layerloom.layers.weights import Learned
from layerloom.project.settings import setting


def _node_features(site: Site) -> int:
    if not site.input.per_node:
        raise Fault(f"needs the nodes of a graph but gets {site.inputs[0]}.", Dissolve())
    return site.flat_input().width


class _Passing(Learned):
    family = Family.GRAPH
    width_setting = "units"

    units: Width = setting(16, "How many values each node gets. Auto takes that from the target.")

    def _plan(self, module: str, features: int, width: int, weights: int, others: int) -> Plan:
        return Plan(
            TensorType((width,)),
            module,
            "{module}({0}, {edges})",
            parameters=weights + others,
            multiply_adds=weights,
            summary=f"{self.title} {features} → {width}",
        )


class GCN(_Passing):
    """Each node takes a weighted mean of itself and its neighbours, through shared weights. Every
    such layer reaches one edge further."""

    key = "gcn"
    title = "GCN"
    formula = "y[i] = b + Σ W x[j] / √(degree[i] · degree[j])"

    def plan(self, site: Site) -> Plan:
        features, units = _node_features(site), site.width(self.units)
        module = code("gnn.GCNConv", features, units)
        return self._plan(module, features, units, features * units, units)


class GraphSAGE(_Passing):
    """Each node combines its own values with the mean of its neighbours', with separate weights for
    the two. It therefore keeps track of what was its own."""

    key = "sage"
    title = "GraphSAGE"
    formula = "y[i] = W x[i] + U mean x[j] + b"

    def plan(self, site: Site) -> Plan:
        features, units = _node_features(site), site.width(self.units)
        module = code("gnn.SAGEConv", features, units)
        return self._plan(module, features, units, 2 * features * units, units)


class GAT(_Passing):
    """Each node learns how much to attend to each of its neighbours. The results of several heads
    are put side by side, or averaged if the units are auto."""

    key = "gat"
    title = "GAT"
    formula = "y[i] = b + Σ softmax(a · [W x[i], W x[j]]) W x[j]"

    heads: int = setting(1, "How many ways of attending it learns.", high=64)
    dropout: float = setting(0.0, "The share of edges to ignore in training.", low=0, high=0.99)

    def plan(self, site: Site) -> Plan:
        features, units = _node_features(site), site.width(self.units)
        joins = self.units != "auto"
        width = units * (self.heads if joins else 1)
        options = {"heads": (self.heads, 1), "concat": (joins, True), "dropout": (self.dropout, 0)}
        module = code("gnn.GATConv", features, units, **options)
        inner = units * self.heads
        return self._plan(module, features, width, features * inner, 2 * inner + width)


class GIN(_Passing):
    """Each node sums itself and its neighbours and passes that through two Linear layers. Sums tell
    apart more structures than means do."""

    key = "gin"
    title = "GIN"
    formula = "y[i] = mlp(x[i] + Σ x[j])"

    def plan(self, site: Site) -> Plan:
        features, units = _node_features(site), site.width(self.units)
        module = f"gnn.GINConv(gnn.MLP({[features, units, units]}, norm=None))"
        return self._plan(module, features, units, (features + units) * units, 2 * units)


_COUNT = '''
def graph_count(index: Tensor) -> int:
    """Stated so that torch.export can leave it open."""
    return torch.sym_max(index[-1].item() + 1, 1)
'''


class GraphPool(Layer):
    """Reduces the nodes of each graph to one list of values. It leads from graph layers to an
    answer about the whole graph."""

    key = "graph_pool"
    title = "Graph pool"
    stem = "pool"
    family = Family.GRAPH
    formula = "y = Σ x[node]"
    keeps_width = True

    summary: Literal["sum", "mean", "max"] = setting("sum", "What to keep of the nodes.")

    def plan(self, site: Site) -> Plan:
        features = _node_features(site)
        if any(each.role == "target" and each.layout == "nodes" for each in site.schema.fields):
            raise Fault("gives one answer for the graph, but the targets are nodes.", Dissolve())
        pool = f"gnn.global_{self.summary.replace('sum', 'add')}_pool"
        call = code(pool, "{0}", "{index}", "size=graph_count({index})")
        return Plan(
            TensorType((features,)),
            call=call,
            definition=_COUNT,
            summary=self.summary,
            pools_nodes=True,
        )
