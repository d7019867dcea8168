"""The source of the graph layers, all written on `gather` and `aggregate`.

Weights have the names, shapes and order of torch_geometric's, which the tests compare them with.
"""

# With an expanded index, these two are several times faster than index_select and index_add.
_GATHER = '''
def gather(x: Tensor, nodes: Tensor) -> Tensor:
    """The row of x for each of `nodes`."""
    return x.gather(0, nodes[:, None].expand(-1, x.shape[1]))
'''

_AGGREGATE = '''
def aggregate(x: Tensor, owners: Tensor, count: int) -> Tensor:
    """For each of `count` owners, the sum of its rows of x."""
    return x.new_zeros(count, x.shape[1]).scatter_add_(0, owners[:, None].expand_as(x), x)
'''

_MEAN = """
def aggregate_mean(x: Tensor, owners: Tensor, count: int) -> Tensor:
    sizes = aggregate(torch.ones_like(owners)[:, None], owners, count)
    return aggregate(x, owners, count) / sizes.clamp(min=1)
"""

_MAX = """
def aggregate_max(x: Tensor, owners: Tensor, count: int) -> Tensor:
    zeros, places = x.new_zeros(count, x.shape[1]), owners[:, None].expand_as(x)
    largest = (zeros - torch.inf).scatter_reduce(0, places, x, "amax")
    return torch.where(largest == -torch.inf, zeros, largest)
"""

_SOFTMAX = '''
def softmax_within(scores: Tensor, owners: Tensor, count: int) -> Tensor:
    """Shares that sum to 1 for each owner."""
    shares = (scores - gather(aggregate_max(scores.detach(), owners, count), owners)).exp()
    return shares / gather(aggregate(shares, owners, count), owners)
'''

_LOOPS = '''
def lacks_loop(edges: Tensor, count: int) -> Tensor:
    """Whether each node has no edge to itself."""
    return aggregate((edges[0] == edges[1]).long()[:, None], edges[1], count) == 0
'''

_DEGREES = '''
def degrees(edges: Tensor, count: int) -> Tensor:
    """How many edges reach each node, with one from itself."""
    others = aggregate((edges[0] != edges[1]).long()[:, None], edges[1], count)
    return others + 1
'''

_COUNT = '''
def graph_count(index: Tensor) -> int:
    """Stated so that torch.export can leave it open."""
    return torch.sym_max(index[-1].item() + 1, 1)
'''

_GCN = """
class GCNConv(nn.Module):
    def __init__(self, features: int, units: int) -> None:
        super().__init__()
        self.lin = nn.Linear(features, units, bias=False)
        self.bias = nn.Parameter(torch.zeros(units))
        nn.init.xavier_uniform_(self.lin.weight)

    def forward(self, x: Tensor, edges: Tensor, weights: Tensor | None = None) -> Tensor:
        source, target, count = edges[0], edges[1], x.shape[0]
        weights = torch.ones_like(source)[:, None].float() if weights is None else weights
        own = lacks_loop(edges, count).float()
        scale = (own + aggregate(weights, target, count)).clamp(min=1e-12).rsqrt()
        shares = gather(scale, source) * weights * gather(scale, target)
        x = self.lin(x)
        others = aggregate(shares * gather(x, source), target, count)
        return others + own * scale.square() * x + self.bias
"""

_SAGE = """
class SAGEConv(nn.Module):
    def __init__(self, features: int, units: int) -> None:
        super().__init__()
        self.lin_l = nn.Linear(features, units)  # for the neighbours
        self.lin_r = nn.Linear(features, units, bias=False)  # for the node itself

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        messages = gather(F.linear(x, self.lin_l.weight), edges[0])
        return aggregate_mean(messages, edges[1], x.shape[0]) + self.lin_l.bias + self.lin_r(x)
"""

_GAT = """
class GATConv(nn.Module):
    def __init__(
        self, features: int, units: int, heads: int = 1, concat: bool = True, dropout: float = 0
    ) -> None:
        super().__init__()
        self.heads, self.concat, self.dropout = heads, concat, dropout
        self.lin = nn.Linear(features, heads * units, bias=False)
        nn.init.xavier_uniform_(self.lin.weight)
        self.att_src = nn.Parameter(nn.init.xavier_uniform_(torch.empty(heads, units))[None])
        self.att_dst = nn.Parameter(nn.init.xavier_uniform_(torch.empty(heads, units))[None])
        self.bias = nn.Parameter(torch.zeros(heads * units if concat else units))

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        count = x.shape[0]
        # Each node attends to itself once, so the loops that the graph has are masked.
        nodes = torch.arange(count, device=x.device)
        source, target = torch.cat([edges[0], nodes]), torch.cat([edges[1], nodes])
        is_masked = torch.cat([edges[0] == edges[1], nodes < 0])[:, None]
        x = self.lin(x)
        by_head = x.unflatten(1, (self.heads, -1))
        sent, received = (by_head * self.att_src).sum(2), (by_head * self.att_dst).sum(2)
        scores = F.leaky_relu(gather(sent, source) + gather(received, target), 0.2)
        shares = softmax_within(scores.masked_fill(is_masked, -torch.inf), target, count)
        shares = F.dropout(shares, self.dropout, self.training)
        messages = shares[:, :, None] * gather(x, source).unflatten(1, (self.heads, -1))
        x = aggregate(messages.flatten(1), target, count)
        return (x if self.concat else x.unflatten(1, (self.heads, -1)).mean(1)) + self.bias
"""

_MLP = """
class TwoLayers(nn.Module):
    def __init__(self, features: int, units: int) -> None:
        super().__init__()
        self.lins = nn.ModuleList([nn.Linear(features, units), nn.Linear(units, units)])

    def forward(self, x: Tensor) -> Tensor:
        return self.lins[1](self.lins[0](x).relu_())
"""

_GIN = """
class GINConv(nn.Module):
    def __init__(self, features: int, units: int) -> None:
        super().__init__()
        self.nn = TwoLayers(features, units)
        self.register_buffer("eps", torch.zeros(1))  # how much more a node counts than a neighbour

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        return self.nn((1 + self.eps) * x + aggregate(gather(x, edges[0]), edges[1], x.shape[0]))
"""

_GINE = """
class GINEConv(nn.Module):
    def __init__(self, features: int, edge_features: int, units: int) -> None:
        super().__init__()
        self.nn = TwoLayers(features, units)
        self.lin = nn.Linear(edge_features, features)

    def forward(self, x: Tensor, edges: Tensor, of_edges: Tensor) -> Tensor:
        # self.lin(of_edges) + gather(x, edges[0]), in the order that is quickest to train.
        sent, weight = gather(x + self.lin.bias, edges[0]), self.lin.weight.T.contiguous()
        messages = sent.addmm_(of_edges.type_as(sent), weight).relu_()
        return self.nn(x + aggregate(messages, edges[1], x.shape[0]))
"""

_RGCN = '''
class RGCNConv(nn.Module):
    """Each relation's weights are its own mixture of a few bases."""

    def __init__(self, features: int, units: int, relations: int, bases: int) -> None:
        super().__init__()
        bound = (6 / (features + units)) ** 0.5
        self.weight = nn.Parameter(torch.empty(bases, features, units).uniform_(-bound, bound))
        self.comp = nn.Parameter(nn.init.xavier_uniform_(torch.empty(relations, bases)))
        self.root = nn.Parameter(nn.init.xavier_uniform_(torch.empty(features, units)))
        self.bias = nn.Parameter(torch.zeros(units))

    def forward(self, x: Tensor, edges: Tensor, relations: Tensor) -> Tensor:
        source, target, count = edges[0], edges[1], x.shape[0]
        totals = aggregate(relations.abs(), target, count).clamp(min=1e-12)
        mixtures = (relations / gather(totals, target)) @ self.comp
        messages = mixtures[:, :, None] * gather(x, source)[:, None]  # edges x bases x features
        others = aggregate(messages.flatten(1), target, count) @ self.weight.flatten(0, 1)
        return others + x @ self.root + self.bias
'''

_ATTENTION_POOL = """
class AttentionPool(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.gate_nn = nn.Linear(features, 1, bias=False)

    def forward(self, x: Tensor, index: Tensor) -> Tensor:
        count = graph_count(index)
        return aggregate(softmax_within(self.gate_nn(x), index, count) * x, index, count)
"""


def joined(*parts: str) -> str:
    return "\n".join(parts)  # Each starts and ends a line, which leaves two blank ones between.


GATHER, COUNT = _GATHER, _COUNT
# By what it keeps: the function's name, and its source.
AGGREGATES = {
    "sum": ("aggregate", _AGGREGATE),
    "mean": ("aggregate_mean", joined(_AGGREGATE, _MEAN)),
    "max": ("aggregate_max", _MAX),
}
LOOPS, DEGREES = joined(_AGGREGATE, _LOOPS), joined(_AGGREGATE, _DEGREES)
GCN = joined(_GATHER, LOOPS, _GCN)
SAGE = joined(_GATHER, _AGGREGATE, _MEAN, _SAGE)
GAT = joined(_GATHER, _AGGREGATE, _MAX, _SOFTMAX, _GAT)
GIN = joined(_GATHER, _AGGREGATE, _MLP, _GIN)
GINE = joined(_GATHER, _AGGREGATE, _MLP, _GINE)
RGCN = joined(_GATHER, _AGGREGATE, _RGCN)
ATTENTION_POOL = joined(_GATHER, _AGGREGATE, _MAX, _SOFTMAX, _COUNT, _ATTENTION_POOL)
