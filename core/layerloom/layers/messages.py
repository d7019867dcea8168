"""The parts of message passing: along the edges, and back to the nodes."""

from typing import Literal

from layerloom.layers import graph_source as source
from layerloom.layers.base import Family, Layer, Plan, Port, Site, code
from layerloom.layers.faults import Fault, Insert
from layerloom.layers.graphs import Summary, edge_features, node_features
from layerloom.layers.tensor_type import TensorType
from layerloom.project.settings import setting


class Gather(Layer):
    """Gives each edge the values of the node at one of its ends. Any layer can then work on these
    messages, and Aggregate brings them to the nodes."""

    key = "gather"
    title = "Gather"
    synonyms = ("message", "neighbours", "edges")
    family = Family.GRAPH
    formula = "y[edge] = x[source of edge]"
    keeps_width = True

    end: Literal["source", "target"] = setting(
        "source", "The node that sends along the edge, or the one that receives."
    )

    def plan(self, site: Site) -> Plan:
        return Plan(
            TensorType((node_features(site),)),
            call=code("gather", "{0}", f"{{edges}}[{int(self.end == 'target')}]"),
            definition=source.GATHER,
            summary=f"from the {self.end}",
            per_edge=True,
        )


class Aggregate(Layer):
    """Brings the messages on the edges together at the node that each edge leads to. The second
    port takes the nodes that receive them."""

    key = "aggregate"
    title = "Aggregate"
    synonyms = ("scatter", "message", "neighbours")
    family = Family.GRAPH
    formula = "y[i] = Σ x[edge], over the edges into i"
    keeps_width = True
    inputs = (Port("in"), Port("nodes"))

    summary: Summary = setting("sum", "What to keep of the messages.")
    loops: bool = setting(
        False,
        "For a sum: a node that has no edge to itself adds its own values.",
        label="Include the node",
    )

    def plan(self, site: Site) -> Plan:
        width, of_nodes = edge_features(site, 0), node_features(site, 1)
        function, definition = source.AGGREGATES[self.summary]
        call = code(function, "{0}", "{edges}[1]", "{1}.shape[0]")
        if loops := self.loops and self.summary == "sum":
            if of_nodes != width:
                raise Fault(
                    f"cannot add {site.inputs[1]} to {site.inputs[0]}: the widths must be equal.",
                    Insert("linear", {"units": width}, 1),
                )
            call += " + lacks_loop({edges}, {1}.shape[0]) * {1}"
        return Plan(
            TensorType((width,)),
            call=call,
            definition=source.LOOPS if loops else definition,
            summary="sum, with the node" if loops else self.summary,
            idle_settings=() if self.summary == "sum" else ("loops",),
            per_edge=False,
        )


class DegreeScale(Layer):
    """Divides each node's values by a power of its number of edges, counting one to itself. Before
    and after a sum of messages, the root keeps well-connected nodes from drowning the others."""

    key = "degree_scale"
    title = "Degree scale"
    stem = "scale"
    synonyms = ("normalise",)
    family = Family.GRAPH
    formula = "y[i] = x[i] / degree[i] ^ power"
    keeps_width = True

    power: float = setting(0.5, "0.5 is the root, as in a GCN.", low=0, high=1)

    def plan(self, site: Site) -> Plan:
        return Plan(
            TensorType((node_features(site),)),
            call=f"{{0}} / degrees({{edges}}, {{0}}.shape[0]).float() ** {self.power}",
            definition=source.DEGREES,
            summary=f"÷ degree ^ {self.power:g}",
        )
