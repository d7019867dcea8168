"""Randomness in training, against overfitting. Predictions are made without it."""

from layerloom.layers.base import Family, Layer, Plan, Site, code
from layerloom.layers.tensor_type import Arrangement, TensorType
from layerloom.project.schema import Schema
from layerloom.project.settings import setting

_SPARSE = '''
class SparseDropout(nn.Dropout):
    """Dropout that draws only for the values that are not zero already."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        places = x.nonzero(as_tuple=True)
        return torch.zeros_like(x).index_put(places, F.dropout(x[places], self.p))
'''


class Dropout(Layer):
    """Zeroes values at random during training, so that the network cannot rely on any one of them.
    It does nothing when predicting."""

    key = "dropout"
    synonyms = ("drop",)
    title = "Dropout"
    skips_padding = True
    family = Family.REGULARISATION
    formula = "y = 0 with probability rate, else x / (1 − rate)"
    keeps_width = True
    wraps = True

    rate: float = setting(0.2, "The share of values to zero.", low=0, high=0.99)
    whole_channels: bool = setting(False, "Zero whole feature maps instead of single values.")
    skips_zeros: bool = setting(
        False,
        "Draw only for values that are not zero. It is much faster on a graph's sparse input "
        "features, and slower elsewhere.",
        advanced=True,
    )

    def takes(self, given: TensorType, schema: Schema) -> Arrangement:
        return "channels" if self.whole_channels else "any"

    def plan(self, site: Site) -> Plan:
        dimensions = len(site.input.spatial)
        variant = f"{dimensions}d" if self.whole_channels and dimensions else ""
        can_skip = site.input.per_node and not dimensions
        is_sparse = self.skips_zeros and can_skip
        return Plan(
            site.input,
            code("SparseDropout" if is_sparse else f"nn.Dropout{variant}", self.rate),
            definition=_SPARSE if is_sparse else "",
            summary=f"Dropout {self.rate:.0%}",
            idle_settings=(() if dimensions else ("whole_channels",))
            + (() if can_skip else ("skips_zeros",)),
        )


class GaussianNoise(Layer):
    """Adds random noise during training and does nothing when predicting. After the Input of an
    autoencoder, it teaches the network to remove noise."""

    key = "gaussian_noise"
    synonyms = ("noise",)
    title = "Gaussian noise"
    arrangement = "any"
    skips_padding = True
    stem = "noise"
    family = Family.REGULARISATION
    formula = "y = x + deviation · N(0, 1)"
    keeps_width = True

    deviation: float = setting(0.2, "The size of the noise.", low=0, high=100)

    def plan(self, site: Site) -> Plan:
        call = f"{{0}} + {self.deviation} * torch.randn_like({{0}}) if self.training else {{0}}"
        return Plan(site.input, call=call, summary=f"σ = {self.deviation:g}")


class MaskingNoise(Layer):
    """Sets values to zero at random during training, without rescaling the rest as Dropout does.
    An autoencoder then learns to fill in what is missing."""

    key = "masking_noise"
    title = "Masking noise"
    arrangement = "any"
    skips_padding = True
    stem = "noise"
    family = Family.REGULARISATION
    formula = "y = 0 with probability rate, else x"
    keeps_width = True

    rate: float = setting(0.3, "The share of values to zero.", low=0, high=0.99)

    def plan(self, site: Site) -> Plan:
        call = f"{{0}} * (torch.rand_like({{0}}) >= {self.rate}) if self.training else {{0}}"
        return Plan(site.input, call=call, summary=f"Masking {self.rate:.0%}")


_SALT_AND_PEPPER = '''
class SaltAndPepper(nn.Module):
    """In training, sets values at random to the smallest or largest of their sample."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        axes, draw = tuple(range(1, x.dim())), torch.rand_like(x)
        low, high = x.detach().amin(axes, True), x.detach().amax(axes, True)
        return torch.where(draw >= self.rate, x, torch.where(draw < self.rate / 2, low, high))
'''


class SaltAndPepper(Layer):
    """Sets values at random to the darkest or the brightest of their sample during training. It
    does nothing when predicting."""

    key = "salt_and_pepper"
    title = "Salt and pepper"
    stem = "noise"
    family = Family.REGULARISATION
    formula = "y = min x or max x with probability rate, else x"
    keeps_width = True

    rate: float = setting(0.1, "The share of values to replace.", low=0, high=0.99)

    def plan(self, site: Site) -> Plan:
        module, summary = code("SaltAndPepper", self.rate), f"Salt, pepper {self.rate:.0%}"
        return Plan(site.input, module, definition=_SALT_AND_PEPPER, summary=summary)
