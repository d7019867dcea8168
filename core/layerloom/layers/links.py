"""Layers for the nodes of a graph that have only a name, and for the links between nodes."""

from typing import ClassVar, Literal

from layerloom.layers import graph_source as source
from layerloom.layers.base import Family, Layer, Plan, Port, Site, code
from layerloom.layers.faults import Change, Dissolve, Fault, Insert
from layerloom.layers.graphs import node_features
from layerloom.layers.tensor_type import TensorType
from layerloom.layers.weights import Learned
from layerloom.project.settings import setting


class Lookup(Learned):
    """Learns a list of features for each node or relation, where the data gives only its name."""

    key = "lookup"
    title = "Lookup"
    synonyms = ("node embedding", "entity")
    family = Family.GRAPH
    formula = "y = table[token]"
    takes_tokens = True

    features: int = setting(32, "How many values stand for each.")

    def plan(self, site: Site) -> Plan:
        given = site.input
        if not given.vocabulary or given.size != 1:
            raise Fault(
                f"needs one token for each node or sample but gets {site.inputs[0]}.",
                None if given.vocabulary else Dissolve(),
            )
        return Plan(
            TensorType((self.features,)),
            code("nn.Embedding", given.vocabulary, self.features),
            "{module}({0}[:, 0])",
            setup=("nn.init.normal_({module}.weight, std=0.1)",),
            parameters=given.vocabulary * self.features,
            summary=f"{given.vocabulary:,} → {self.features}",
        )


_SCORINGS = {
    "DistMult": '''
def distmult(head: Tensor, relation: Tensor, nodes: Tensor) -> Tensor:
    return (head * relation) @ nodes.T
''',
    "ComplEx": '''
def complex_product(head: Tensor, relation: Tensor, nodes: Tensor) -> Tensor:
    """The first half of the features is the real part."""
    (a, b), (c, d) = head.chunk(2, dim=1), relation.chunk(2, dim=1)
    return torch.cat([a * c - b * d, a * d + b * c], dim=1) @ nodes.T
''',
    "TransE": '''
def transe(head: Tensor, relation: Tensor, nodes: Tensor) -> Tensor:
    """Minus the distance from head + relation to each node."""
    moved = head + relation
    squares = moved.square().sum(1, keepdim=True) - 2 * moved @ nodes.T + nodes.square().sum(1)
    return -squares.clamp(min=1e-6).sqrt()
''',
}  # fmt: skip


class LinkScores(Layer):
    """Scores every node as the other end of a link from the node that is asked about. Without a
    relation, the score is the inner product of their features. The second port takes the features
    of the relation that is asked about."""

    key = "link_scores"
    title = "Link scores"
    stem = "scores"
    synonyms = ("transe", "distmult", "complex", "inner product", "decoder", "triple")
    family = Family.GRAPH
    formula = "y[t] = scale · score(x[head], relation, x[t])"
    inputs = (Port("in"), Port("relation", optional=True))
    reads: ClassVar = ("relation",)

    scoring: Literal["ComplEx", "DistMult", "TransE"] = setting(
        "ComplEx",
        "TransE moves the head by the relation and looks for a near tail. DistMult multiplies the "
        "three, and ComplEx does so with complex numbers, so that a relation can go one way.",
    )
    scale: float = setting(
        1.0, "Multiplies the scores. Features of length 1 need about 4.", low=0.01, high=100
    )

    def plan(self, site: Site) -> Plan:
        width, target = node_features(site), site.schema.find("", "target")
        if not (target and target.layout == "links"):
            raise Fault("scores links, but the data's task is not link.", Dissolve())
        call, definition = "gather({0}, {index}) @ {0}.T", source.GATHER
        if site.inputs[1:]:
            self._check_relation(site, width)
            scoring = _SCORINGS[self.scoring]
            function = scoring.partition("(")[0].split()[-1]
            call = code(function, "gather({0}, {index})", "{1}", "{0}")
            definition = source.joined(definition, scoring)
        return Plan(
            TensorType(target.shape),
            call=call if self.scale == 1 else f"{self.scale} * {call}",
            definition=definition,
            multiply_adds=width * target.shape[0],
            summary=self.scoring if site.inputs[1:] else "inner product",
            idle_settings=() if site.inputs[1:] else ("scoring",),
            pools_nodes=True,
        )

    def _check_relation(self, site: Site, width: int) -> None:
        nodes, relation = site.inputs
        if relation.type.per_node or relation.type.spatial:
            raise Fault(f"needs a list of values for each question's relation but gets {relation}.")
        if relation.type.width != width:
            raise Fault(
                f"cannot combine {nodes} with {relation}: the widths must be equal.",
                Insert("linear", {"units": width}, 1),
            )
        if self.scoring == "ComplEx" and width % 2:
            raise Fault(
                f"needs an even width for ComplEx but gets {nodes}.",
                Change("Use DistMult", {"scoring": "DistMult"}),
            )
