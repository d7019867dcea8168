"""Attention that takes each answer from one step of another sequence."""

from layerloom.layers.base import Family, Plan, Port, Site, Width, code
from layerloom.layers.sequences import checked_context
from layerloom.layers.weights import Learned
from layerloom.project.settings import setting

_REACH = 16  # steps
_HARD_ATTENTION = f'''
class HardAttention(nn.Module):
    """Each step of the context votes on the classes, with the weight of its alignment."""

    def __init__(self, features: int, context: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.keys = nn.Linear(context, features)
        self.offsets = nn.Parameter(torch.zeros({2 * _REACH + 1}))
        self.of_step = nn.Linear(features, hidden)
        self.of_context = nn.Linear(context, hidden)
        self.classes = nn.Linear(hidden, classes)

    def align(self, x: Tensor, context: Tensor, mask: Tensor | None = None) -> Tensor:
        """Log-probabilities, from the two steps' features and from how far apart they are."""
        scores = x @ self.keys(context).transpose(1, 2) * (2 / self.keys.out_features**0.5)
        steps, others = (torch.arange(each.shape[1], device=x.device) for each in (x, context))
        apart = (others - steps[:, None]).clamp(-{_REACH}, {_REACH})
        scores = scores + 4 * self.offsets[apart + {_REACH}]
        if mask is not None:
            scores = scores.masked_fill(~mask[:, None], -1e4)
        return scores.log_softmax(2)

    def forward(self, x: Tensor, context: Tensor, mask: Tensor | None = None) -> Tensor:
        pairs = torch.tanh(self.of_step(x)[:, :, None] + self.of_context(context)[:, None])
        votes = self.classes(pairs).log_softmax(3)
        return (self.align(x, context, mask)[..., None] + votes).logsumexp(2)
'''


class HardAttention(Learned):
    """Scores the classes once for each step of the context, and weighs those answers by how likely
    each step is the one to read. Where a token comes from one place, as a sound does from a letter,
    it learns from fewer pairs than Cross-attention. It ends a decoder, in place of Linear."""

    key = "hard_attention"
    synonyms = ("alignment", "transducer", "transliteration")
    title = "Hard attention"
    stem = "align"
    family = Family.SEQUENCE
    formula = "y[t] = log Σₛ align[t, s] · softmax(mlp(x[t], context[s]))"
    inputs = (Port("in"), Port("context"))
    width_setting = "units"
    arrangement = "steps"
    skips_padding = True
    separate_inputs = True

    units: Width = setting(64, "How many classes there are. Auto takes that from the target.")
    hidden: int = setting(128, "The width of the network for each pair of steps.")

    def plan(self, site: Site) -> Plan:
        given, context = site.sequence_input(), checked_context(site)
        (steps, width), (length, features) = given.shape, context.shape
        units, hidden = site.width(self.units), self.hidden
        of_context, of_pair = (features + 1) * (width + hidden), (hidden + 1) * units
        masks = ["{masks[1]}"] if context.padding else []
        return Plan(
            given.with_width(units),
            code("HardAttention", width, features, hidden, units),
            code("{module}", "{0}", "{1}", *masks),
            definition=_HARD_ATTENTION,
            parameters=of_context + (width + 1) * hidden + of_pair + 2 * _REACH + 1,
            multiply_adds=length * features * (width + hidden)
            + steps * (width * hidden + length * (width + hidden * units)),
            summary=f"{width} → {units}",
        )
