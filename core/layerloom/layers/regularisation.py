"""Randomness in training, against overfitting. Predictions are made without it."""

from layerloom.layers.base import Family, Layer, Plan, Site, code
from layerloom.project.settings import setting


class Dropout(Layer):
    """Zeroes values at random during training, so that the network cannot rely on any one of them.
    It does nothing when predicting."""

    key = "dropout"
    title = "Dropout"
    family = Family.REGULARISATION
    formula = "y = 0 with probability rate, else x / (1 − rate)"
    keeps_width = True
    wraps = True

    rate: float = setting(0.2, "The share of values to zero.", low=0, high=0.99)
    whole_channels: bool = setting(False, "Zero whole feature maps instead of single values.")

    def plan(self, site: Site) -> Plan:
        dimensions = len(site.input.spatial)
        variant = f"{dimensions}d" if self.whole_channels and dimensions else ""
        return Plan(site.input, code(f"nn.Dropout{variant}", self.rate), summary=f"{self.rate:.0%}")


class GaussianNoise(Layer):
    """Adds random noise during training and does nothing when predicting. After the Input of an
    autoencoder, it teaches the network to remove noise."""

    key = "gaussian_noise"
    title = "Gaussian noise"
    stem = "noise"
    family = Family.REGULARISATION
    formula = "y = x + deviation · N(0, 1)"
    keeps_width = True

    deviation: float = setting(0.2, "The size of the noise.", low=0, high=100)

    def plan(self, site: Site) -> Plan:
        call = f"{{0}} + {self.deviation} * torch.randn_like({{0}}) if self.training else {{0}}"
        return Plan(site.input, call=call, summary=f"σ = {self.deviation:g}")
