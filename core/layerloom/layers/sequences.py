"""Embedding, attention, and other layers that see a whole sequence at once."""

import math
from dataclasses import replace
from typing import Literal

from layerloom.layers.base import Family, Layer, Plan, Port, Site, code
from layerloom.layers.faults import Change, Dissolve, Fault, Remedy
from layerloom.layers.tensor_type import TensorType
from layerloom.layers.weights import Learned
from layerloom.project.settings import setting
from layerloom.runtime.base.errors import counted


class Embedding(Learned):
    """Looks up a learned list of features for each word or character. Text goes through it before
    any other layer."""

    key = "embedding"
    title = "Embedding"
    family = Family.SEQUENCE
    formula = "y[t] = table[token[t]]"
    skips_padding = True
    takes_tokens = True

    features: int = setting(32, "How many values stand for each token.")
    spread: float = setting(
        1.0, "The deviation of its first values.", low=1e-6, high=100, advanced=True
    )

    def plan(self, site: Site) -> Plan:
        given = site.input
        if not given.vocabulary:
            raise Fault(f"needs the tokens of a text but gets {site.inputs[0]}.", Dissolve())
        return Plan(
            replace(given, shape=(given.shape[0], self.features), vocabulary=0),
            code("nn.Embedding", given.vocabulary, self.features),
            setup=(f"nn.init.normal_({{module}}.weight, std={self.spread})",)
            if self.spread != 1
            else (),
            parameters=given.vocabulary * self.features,
            summary=f"{given.vocabulary:,} → {self.features}",
        )


_POSITIONS = '''
def add_positions(x: Tensor) -> Tensor:
    """Add sines and cosines of the step number, at a range of wavelengths."""
    steps, features = (torch.arange(size, device=x.device) for size in x.shape[1:])
    angles = steps[:, None] / 10000 ** (features // 2 * 2 / x.shape[2])
    return x + torch.where(features % 2 == 0, angles.sin(), angles.cos())
'''


class PositionalEncoding(Layer):
    """Adds waves of many lengths to each step, so that its place can be read from it. Attention
    alone cannot tell the order of a sequence."""

    key = "positions"
    title = "Positional encoding"
    family = Family.SEQUENCE
    formula = "y[t, i] = x[t, i] + sin or cos(t / 10000^(i / features))"
    arrangement = "steps"
    skips_padding = True
    keeps_width = True
    wraps = True

    def plan(self, site: Site) -> Plan:
        return Plan(site.sequence_input(), call="add_positions({0})", definition=_POSITIONS)


class LearnedPositions(Learned):
    """Adds a learned list of features to each step, another for each place. BERT and GPT tell the
    order of a text by it."""

    key = "learned_positions"
    synonyms = ("position embedding",)
    title = "Learned positions"
    stem = "places"
    family = Family.SEQUENCE
    formula = "y[t] = x[t] + table[t]"
    arrangement = "steps"
    skips_padding = True
    keeps_width = True

    most: int = setting(512, "How many places it has features for.", label="Most steps", high=10**5)

    def plan(self, site: Site) -> Plan:
        given = site.sequence_input()
        steps, width = given.shape
        if steps > self.most:
            raise Fault(
                f"has features for {self.most} places, but {site.inputs[0]} has {steps} steps.",
                Change(f"Allow {steps} steps", {"most": steps}),
            )
        return Plan(
            given,
            code("nn.Embedding", self.most, width),
            "{0} + {module}(torch.arange({0}.shape[1], device={0}.device))",
            setup=("nn.init.normal_({module}.weight, std=0.02)",),
            parameters=self.most * width,
        )


_LATER = '''
def later_steps(x: Tensor) -> Tensor:
    """For each step, which steps it may not look at."""
    steps = torch.arange(x.shape[1], device=x.device)
    return steps > steps[:, None]
'''


def _check_heads(site: Site, heads: int) -> None:
    width = site.input.width
    if width % heads:
        fitting = math.gcd(width, heads)
        raise Fault(
            f"cannot divide the {width} features of {site.inputs[0]} among {heads} heads.",
            Change(f"Set heads to {fitting}", {"heads": fitting}),
        )


def _summary(heads: int, *, causal: bool = False) -> str:
    return counted(heads, "head") + (", causal" if causal else "")


class _Attending(Learned):
    family = Family.SEQUENCE
    arrangement = "steps"
    skips_padding = True

    heads: int = setting(4, "How many things it can attend to at once.", high=256)
    causal: bool = setting(False, "Let each step see only itself and earlier steps.")

    def against_looking_ahead(self) -> Remedy | None:
        return None if self.causal else Change("Make it causal", {"causal": True})

    def _checked_input(self, site: Site) -> TensorType:
        given = site.sequence_input()
        _check_heads(site, self.heads)
        return given

    def _masks(self, given: TensorType, later: str, padding: str) -> list[str]:
        masks = [f"{later}=later_steps({{0}})"] if self.causal else []
        return [*masks, f"{padding}=~{{mask}}"] if given.padding else masks


class Attention(_Attending):
    """Each step gathers from the steps that matter to it, however far away. Several heads do so
    side by side."""

    key = "attention"
    title = "Multi-head attention"
    formula = "y = softmax(Q Kᵀ / √d) V"

    dropout: float = setting(
        0.0, "The share of attention to zero in training.", low=0, high=0.99, advanced=True
    )
    bias: bool = setting(True, "Add a learned offset in each of its projections.", advanced=True)

    def plan(self, site: Site) -> Plan:
        given = self._checked_input(site)
        steps, width = given.shape
        masks = self._masks(given, "attn_mask", "key_padding_mask")
        return Plan(
            given,
            code(
                "nn.MultiheadAttention",
                width,
                self.heads,
                dropout=(self.dropout, 0),
                bias=(self.bias, True),
                batch_first=(True, False),
            ),
            code("{module}", "{0}", "{0}", "{0}", *masks, "need_weights=False") + "[0]",
            definition=_LATER if self.causal else None,
            parameters=4 * width * (width + self.bias),
            multiply_adds=steps * width * (4 * width + 2 * steps),
            summary=_summary(self.heads, causal=self.causal),
        )


_DOT_PRODUCT = '''
class DotProductAttention(nn.Module):
    """Attention without weights, on batch x steps x features."""

    def __init__(
        self, heads: int, causal: bool = False, dropout: float = 0.0, scale: float | None = None
    ) -> None:
        super().__init__()
        self.heads, self.causal, self.dropout, self.scale = heads, causal, dropout, scale

    def forward(self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None) -> Tensor:
        seen = None if mask is None else mask[:, None, None]
        if self.causal:
            seen = ~later_steps(q) if seen is None else seen & ~later_steps(q)
        q, k, v = (each.unflatten(2, (self.heads, -1)).transpose(1, 2) for each in (q, k, v))
        dropout = self.dropout if self.training else 0.0
        y = F.scaled_dot_product_attention(q, k, v, seen, dropout, scale=self.scale)
        return y.transpose(1, 2).flatten(2)
'''


class DotProductAttention(Layer):
    """The heart of Multi-head attention, without its weights. Each step's query is compared with
    every key, and gathers the values by how well they match."""

    key = "dot_product_attention"
    synonyms = ("scaled dot product", "sdpa", "query key value")
    title = "Dot-product attention"
    stem = "attend"
    family = Family.SEQUENCE
    formula = "y = softmax(scale · Q Kᵀ) V"
    inputs = (Port("query"), Port("key"), Port("value"))
    arrangement = "steps"
    skips_padding = True

    heads: int = setting(1, "How many equal parts of the features attend on their own.", high=256)
    causal: bool = setting(False, "Let each step see only itself and earlier steps.")
    dropout: float = setting(
        0.0, "The share of attention to zero in training.", low=0, high=0.99, advanced=True
    )
    scale: float | Literal["auto"] = setting(
        "auto", "Auto is 1 / √d, for a head of d features.", low=1e-6, high=1000, advanced=True
    )

    def against_looking_ahead(self) -> Remedy | None:
        return None if self.causal else Change("Make it causal", {"causal": True})

    def plan(self, site: Site) -> Plan:
        for each in site.inputs:
            if each.type.layout != "steps":
                raise Fault(f"needs three sequences but gets {each}.")
            _check_heads(replace(site, inputs=(each,)), self.heads)
        queries, keys, values = site.inputs
        (steps, width), (length, features) = queries.type.shape, values.type.shape
        if keys.type.shape != (length, width):
            raise Fault(
                f"needs keys with the steps of {values} and the features of {queries}, not {keys}."
            )
        if self.causal and steps != length:
            raise Fault(
                f"is causal, so {queries} and {keys} must have the same steps.",
                Change("Let it see every step", {"causal": None}),
            )
        return Plan(
            site.input.with_width(features),
            code(
                "DotProductAttention",
                self.heads,
                causal=(self.causal, False),
                dropout=(self.dropout, 0),
                scale=(self.scale, "auto"),
            ),
            code("{module}", "{0}", "{1}", "{2}", *(["{mask}"] if keys.type.padding else [])),
            definition=f"{_LATER}\n{_DOT_PRODUCT}",
            multiply_adds=steps * length * (width + features),
            summary=_summary(self.heads, causal=self.causal),
        )


def checked_context(site: Site) -> TensorType:
    """The second input, of which every step is seen."""
    context = site.inputs[1].type
    if context.layout != "steps":
        raise Fault(f"needs a sequence or an image as its context but gets {site.inputs[1]}.")
    schema, is_own = site.schema, context.padding == site.input.padding
    if is_own if schema.continues_text else schema.holds_answers(context.padding):
        raise Fault(
            "lets each step see later ones, which are the answers it must give. Use causal "
            "Multi-head attention."
        )
    return context


class CrossAttention(Learned):
    """Each step gathers from the steps of another sequence, the context, which may differ in length
    and features. A flat list asks as a single step. This is how a decoder reads an encoder."""

    key = "cross_attention"
    synonyms = ("encoder decoder attention",)
    title = "Cross-attention"
    stem = "attend"
    family = Family.SEQUENCE
    formula = "y = softmax(Q(x) K(context)ᵀ / √d) V(context)"
    inputs = (Port("in"), Port("context"))
    arrangement = "steps"
    skips_padding = True
    separate_inputs = True

    heads: int = setting(4, "How many things it can attend to at once.", high=256)
    dropout: float = setting(
        0.0, "The share of attention to zero in training.", low=0, high=0.99, advanced=True
    )

    def plan(self, site: Site) -> Plan:
        given = site.sequence_input() if site.input.spatial else site.input
        context = checked_context(site)
        _check_heads(site, self.heads)
        steps, width = given.size // given.width, given.width
        length, features = context.shape
        query, answer = ("{0}", "[0]") if given.spatial else ("{0}[:, None]", "[0][:, 0]")
        masks = ["key_padding_mask=~{masks[1]}"] if context.padding else []
        return Plan(
            given,
            code(
                "nn.MultiheadAttention",
                width,
                self.heads,
                dropout=(self.dropout, 0),
                kdim=(features, width),
                vdim=(features, width),
                batch_first=(True, False),
            ),
            code("{module}", query, "{1}", "{1}", *masks, "need_weights=False") + answer,
            parameters=2 * width * (width + features + 2),
            multiply_adds=2 * width * (steps * width + length * features + steps * length),
            summary=_summary(self.heads),
        )


class TransformerLayer(_Attending):
    """Attention and then a small network at each step, each with layer norm before it and a
    residual connection around it. A transformer is a stack of these."""

    key = "transformer"
    title = "Transformer layer"
    formula = "x += attention(norm(x)); x += mlp(norm(x))"

    hidden: int = setting(128, "The width of the network at each step.")
    dropout: float = setting(0.1, "The share of values to zero in training.", low=0, high=0.99)
    activation: Literal["relu", "gelu"] = setting("relu", "In that network.", advanced=True)
    norm_first: bool = setting(
        True, "Normalise before each part. The original transformer does so after.", advanced=True
    )
    epsilon: float = setting(
        1e-5, "Added to the variance in its norms.", low=1e-12, high=1, advanced=True
    )

    def plan(self, site: Site) -> Plan:
        given = self._checked_input(site)
        steps, width = given.shape
        weights = 4 * width**2 + 2 * width * self.hidden
        return Plan(
            given,
            code(
                "nn.TransformerEncoderLayer",
                width,
                self.heads,
                self.hidden,
                dropout=(self.dropout, 0.1),
                activation=(f'"{self.activation}"', '"relu"'),
                layer_norm_eps=(self.epsilon, 1e-5),
                batch_first=(True, False),
                norm_first=(self.norm_first, False),
            ),
            code("{module}", "{0}", *self._masks(given, "src_mask", "src_key_padding_mask")),
            definition=_LATER if self.causal else None,
            parameters=weights + 9 * width + self.hidden,
            multiply_adds=steps * (weights + 2 * width * steps),
            summary=_summary(self.heads, causal=self.causal),
        )


class AsSequence(Layer):
    """Reads the positions of a signal, or the rows of an image, as steps. Linear and Layer norm
    then treat each step alike."""

    key = "as_sequence"
    title = "As sequence"
    stem = "steps"
    family = Family.SEQUENCE
    formula = "channels × length → steps × features"
    arrangement = "steps"
    skips_padding = True

    def plan(self, site: Site) -> Plan:
        return Plan(site.sequence_input(), call="{0}")

    def wants(self, wanted: TensorType | None) -> TensorType | None:
        return wanted


class AsChannels(Layer):
    """Turns a sequence round, so that its features are channels and come first. Anything else
    passes unchanged."""

    key = "as_channels"
    title = "As channels"
    stem = "channels"
    family = Family.SEQUENCE
    formula = "steps × features → channels × length"
    keeps_width = True

    def plan(self, site: Site) -> Plan:
        return Plan(TensorType(site.input.shape), call="{0}")


class RepeatOverTime(Layer):
    """Makes a sequence that has the same values at every step. A recurrent decoder unrolls a code
    from it."""

    key = "repeat"
    title = "Repeat over time"
    family = Family.SEQUENCE
    formula = "y[t] = x"

    steps: int = setting(10, "The length of the sequence.", high=100_000)

    def plan(self, site: Site) -> Plan:
        return Plan(
            TensorType((self.steps, site.flat_input().width), "steps"),
            call=f"{{0}}[:, None].repeat(1, {self.steps}, 1)",
            summary=f"{self.steps} steps",
        )
