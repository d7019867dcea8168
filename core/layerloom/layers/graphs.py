"""Layers that pass values along a graph's edges, and that sum a graph up."""

from typing import ClassVar, Literal

from layerloom.layers import graph_source as source
from layerloom.layers.base import Family, Layer, Plan, Port, Site, Width, code
from layerloom.layers.faults import Dissolve, Fault, Insert
from layerloom.layers.tensor_type import TensorType
from layerloom.layers.weights import Learned
from layerloom.project.settings import setting

Summary = Literal["sum", "mean", "max"]


def node_features(site: Site, port: int = 0) -> int:
    given = site.inputs[port]
    if given.type.per_edge or not given.type.per_node:
        remedy = None if given.type.per_edge or port else Dissolve()
        raise Fault(f"needs the nodes of a graph but gets {given}.", remedy)
    return _flat_width(site, port)


def edge_features(site: Site, port: int) -> int:
    given = site.inputs[port]
    if not given.type.per_edge:
        remedy = Insert("gather", wire=port) if given.type.per_node else None
        raise Fault(f"needs values for each edge of a graph but gets {given}.", remedy)
    return _flat_width(site, port)


def _flat_width(site: Site, port: int) -> int:
    if (given := site.inputs[port]).type.spatial:
        raise Fault(f"needs a flat list of values but gets {given}.", Insert("flatten", wire=port))
    return given.type.width


class _Passing(Learned):
    family = Family.GRAPH
    width_setting = "units"
    reads: ClassVar[tuple[str, ...]] = ()  # what a field for its second port holds

    units: Width = setting(16, "How many values each node gets. Auto takes that from the target.")

    def _plan(
        self, site: Site, module: str, definition: str, width: int, weights: int, others: int
    ) -> Plan:
        return Plan(
            TensorType((width,)),
            module,
            "{module}({0}, {edges}, {1})" if site.inputs[1:] else "{module}({0}, {edges})",
            definition=definition,
            parameters=weights + others,
            multiply_adds=weights,
            summary=f"{self.title} {site.input.width} → {width}",
        )


class GCN(_Passing):
    """Each node takes a weighted mean of itself and its neighbours, through shared weights. Every
    such layer reaches one edge further. The second port takes a positive weight for each edge."""

    key = "gcn"
    title = "GCN"
    formula = "y[i] = b + Σ W x[j] / √(degree[i] · degree[j])"
    inputs = (Port("in"), Port("weights", optional=True))
    reads = ("edge weights",)

    def plan(self, site: Site) -> Plan:
        features, units = node_features(site), site.width(self.units)
        if site.inputs[1:] and edge_features(site, 1) != 1:
            raise Fault(
                f"needs one weight for each edge but gets {site.inputs[1]}. GINE takes several."
            )
        module = code("GCNConv", features, units)
        return self._plan(site, module, source.GCN, units, features * units, units)


class GraphSAGE(_Passing):
    """Each node combines its own values with the mean of its neighbours', with separate weights for
    the two. It therefore keeps track of what was its own."""

    key = "sage"
    title = "GraphSAGE"
    formula = "y[i] = W x[i] + U mean x[j] + b"

    def plan(self, site: Site) -> Plan:
        features, units = node_features(site), site.width(self.units)
        module = code("SAGEConv", features, units)
        return self._plan(site, module, source.SAGE, units, 2 * features * units, units)


class GAT(_Passing):
    """Each node learns how much to attend to each of its neighbours. The results of several heads
    are put side by side, or averaged if the units are auto."""

    key = "gat"
    title = "GAT"
    formula = "y[i] = b + Σ softmax(a · [W x[i], W x[j]]) W x[j]"

    heads: int = setting(1, "How many ways of attending it learns.", high=64)
    dropout: float = setting(0.0, "The share of edges to ignore in training.", low=0, high=0.99)

    def plan(self, site: Site) -> Plan:
        features, units = node_features(site), site.width(self.units)
        joins = self.units != "auto"
        width = units * (self.heads if joins else 1)
        options = {"heads": (self.heads, 1), "concat": (joins, True), "dropout": (self.dropout, 0)}
        module = code("GATConv", features, units, **options)
        inner = units * self.heads
        return self._plan(site, module, source.GAT, width, features * inner, 2 * inner + width)


class GIN(_Passing):
    """Each node sums itself and its neighbours and passes that through two Linear layers. Sums tell
    apart more structures than means do."""

    key = "gin"
    title = "GIN"
    formula = "y[i] = mlp(x[i] + Σ x[j])"

    def plan(self, site: Site) -> Plan:
        features, units = node_features(site), site.width(self.units)
        module = code("GINConv", features, units)
        return self._plan(site, module, source.GIN, units, (features + units) * units, 2 * units)


class GINE(_Passing):
    """GIN for edges that have features, as a molecule's bonds do. Each message is a neighbour's
    values plus those of the edge that it comes along."""

    key = "gine"
    title = "GINE"
    synonyms = ("edge features", "bonds", "molecule")
    formula = "y[i] = mlp(x[i] + Σ relu(x[j] + U e[j, i]))"
    inputs = (Port("in"), Port("edges"))
    reads = ("edge features", "edge types", "edge weights")

    def plan(self, site: Site) -> Plan:
        features, of_edges = node_features(site), edge_features(site, 1)
        units = site.width(self.units)
        module = code("GINEConv", features, of_edges, units)
        weights = (features + units) * units + of_edges * features
        return self._plan(site, module, source.GINE, units, weights, 2 * units + features)


class RelationalConv(_Passing):
    """Each node takes the mean of its neighbours for each type of edge, with weights for each type.
    The second port says which type an edge has, as 0 or 1 for each."""

    key = "rgcn"
    title = "Relational conv"
    synonyms = ("r-gcn", "typed edges", "knowledge graph")
    formula = "y[i] = W x[i] + Σ W[r] mean x[j] + b, over the types r"
    inputs = (Port("in"), Port("types"))
    reads = ("edge types",)

    bases: int = setting(4, "How many sets of weights the types mix theirs from.", high=1000)

    def plan(self, site: Site) -> Plan:
        features, types, units = node_features(site), edge_features(site, 1), site.width(self.units)
        module = code("RGCNConv", features, units, types, self.bases)
        weights = (self.bases + 1) * features * units
        return self._plan(site, module, source.RGCN, units, weights, types * self.bases + units)


def _pooled_features(site: Site) -> int:
    features = node_features(site)
    if site.schema.graph_task != "graphs":
        raise Fault("gives one answer for the graph, but the targets lie within it.", Dissolve())
    return features


class GraphPool(Layer):
    """Reduces the nodes of each graph to one list of values. It leads from graph layers to an
    answer about the whole graph."""

    key = "graph_pool"
    title = "Graph pool"
    stem = "pool"
    family = Family.GRAPH
    formula = "y = Σ x[node]"
    keeps_width = True

    summary: Summary = setting("sum", "What to keep of the nodes.")

    def plan(self, site: Site) -> Plan:
        function, definition = source.AGGREGATES[self.summary]
        return Plan(
            TensorType((_pooled_features(site),)),
            call=code(function, "{0}", "{index}", "graph_count({index})"),
            definition=source.joined(definition, source.COUNT),
            summary=self.summary,
            pools_nodes=True,
        )


class AttentionPool(Learned):
    """Reduces the nodes of each graph to their weighted mean, and learns which nodes to weigh
    most."""

    key = "attention_pool"
    title = "Attention pool"
    stem = "pool"
    synonyms = ("readout",)
    family = Family.GRAPH
    formula = "y = Σ softmax(a · x[node]) x[node]"
    keeps_width = True

    def plan(self, site: Site) -> Plan:
        features = _pooled_features(site)
        return Plan(
            TensorType((features,)),
            code("AttentionPool", features),
            "{module}({0}, {index})",
            definition=source.ATTENTION_POOL,
            parameters=features,
            multiply_adds=features,
            pools_nodes=True,
        )
