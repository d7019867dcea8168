"""Layers that add a term of their own to the loss."""

import math

from layerloom.layers.base import Family, Layer, Plan, Port, Site
from layerloom.layers.faults import Fault, Insert
from layerloom.project.settings import setting

_WEIGHT = "How much the penalty counts beside the loss."


class L1Penalty(Layer):
    """Passes values on unchanged and adds their mean size to the loss. The network learns to keep
    most of them at zero."""

    key = "l1_penalty"
    title = "L1 penalty"
    stem = "penalty"
    family = Family.REGULARISATION
    formula = "loss += weight · mean |x|"
    keeps_width = True

    weight: float = setting(0.01, _WEIGHT, low=0, high=1000)

    def plan(self, site: Site) -> Plan:
        penalty = f"{self.weight} * {{0}}.abs().mean()"
        return Plan(site.input, call="{0}", penalty=penalty, summary=f"L1 × {self.weight:g}")


_SPARSITY = '''
def sparsity_divergence(x: Tensor, target: float) -> Tensor:
    """How far each unit's mean activity in the batch is from the target."""
    mean = x.mean(0).clamp(1e-6, 1 - 1e-6)
    on, off = torch.log(target / mean), torch.log((1 - target) / (1 - mean))
    return (target * on + (1 - target) * off).mean()
'''


class SparsityPenalty(Layer):
    """Passes values on unchanged, and penalises each unit whose mean activity differs from a
    target. It expects values from 0 to 1, as after a Sigmoid."""

    key = "kl_penalty"
    title = "Sparsity penalty"
    stem = "penalty"
    family = Family.REGULARISATION
    formula = "loss += weight · mean KL(target ‖ activity)"
    keeps_width = True

    activity: float = setting(0.05, "The mean value wanted of each unit.", low=0.001, high=0.999)
    weight: float = setting(0.1, _WEIGHT, low=0, high=1000)

    def plan(self, site: Site) -> Plan:
        feeder = site.inputs[0]
        unbounded = Fault(f"expects values from 0 to 1 from {feeder.name}.", Insert("sigmoid"))
        return Plan(
            site.input,
            call="{0}",
            penalty=f"{self.weight} * sparsity_divergence({{0}}, {self.activity})",
            definition=_SPARSITY,
            summary=f"activity {self.activity:g}",
            warning=None if feeder.layer.key in ("sigmoid", "softmax") else unbounded,
        )


_SAMPLING = '''
class Sampling(nn.Module):
    """Draws from a Gaussian in training, and gives its mean when predicting."""

    def forward(self, mean: Tensor, log_variance: Tensor) -> Tensor:
        if not self.training:
            return mean
        return mean + torch.randn_like(mean) * torch.exp(log_variance / 2)

    @staticmethod
    def divergence(mean: Tensor, log_variance: Tensor) -> Tensor:
        """From the standard normal, for each sample on average."""
        terms = mean.square() + log_variance.exp() - log_variance - 1
        return terms.flatten(1).sum(1).mean() / 2
'''


class VariationalSampling(Layer):
    """Draws a code from a Gaussian with the given mean and log variance, and penalises its distance
    from the standard normal. This makes an autoencoder variational; predictions use the mean."""

    key = "sampling"
    synonyms = ("vae", "reparameterise", "latent")
    title = "Variational sampling"
    stem = "sample"
    family = Family.REGULARISATION
    formula = "z = mean + exp(log var / 2) · N(0, 1); loss += β · KL / input size"
    inputs = (Port("mean"), Port("log var"))

    beta: float = setting(1.0, "The weight of the KL term; 1 is the usual VAE.", low=0, high=1000)

    def plan(self, site: Site) -> Plan:
        mean, variance = site.inputs
        if mean.type.shape != variance.type.shape:
            raise Fault(f"needs a mean and a log variance of one shape, not {mean} and {variance}.")
        # Outputs average their loss over the values, so the KL term is put on that scale.
        data = site.schema.find("", "input")
        size = math.prod(data.shape) if data else 1
        return Plan(
            mean.type,
            "Sampling()",
            call="{module}({0}, {1})",
            penalty=f"{self.beta} / {size} * {{module}}.divergence({{0}}, {{1}})",
            definition=_SAMPLING,
            summary=f"Sampling, β = {self.beta:g}",
        )
