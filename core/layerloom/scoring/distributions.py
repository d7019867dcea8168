"""What an Output assumes about its target, which sets the loss and how predictions read."""

from dataclasses import dataclass, replace

import numpy as np

from layerloom.runtime.model.source import Array


@dataclass(frozen=True)
class Distribution:
    name: str
    loss_name: str
    loss: str  # source, with {output}, {target} and, for classes, further {options}
    decode: str  # source for class probabilities, or for the target on the model's scale
    applies: str | None = None  # the layer that the loss and the decoding have built in
    outputs_per_value: int = 1  # if more, decoding gives means and then deviations
    definition: str | None = None
    is_map: bool = False  # whether it takes the target's width as channels, at any resolution
    aligns: bool = False  # whether it places a text's tokens among any number of steps itself


CATEGORICAL = Distribution(
    "categorical",
    "cross-entropy",
    "F.cross_entropy({output}, {target}{options})",
    "F.softmax({output}, dim=1)",
    applies="softmax",
)
TWO_CLASSES = Distribution(
    "bernoulli",
    "cross-entropy",
    "F.binary_cross_entropy_with_logits({output}[:, 0], {target}.float(){options})",
    "torch.sigmoid(torch.cat([-{output}, {output}], dim=1))",
    applies="sigmoid",
)
HINGE = replace(
    CATEGORICAL,
    name="hinge",
    loss_name="hinge",
    loss="F.multi_margin_loss({output}, {target}{options})",
)
PERCEPTRON = replace(
    CATEGORICAL,
    name="perceptron",
    loss_name="perceptron",
    loss="F.multi_margin_loss({output}, {target}, margin=0{options})",
)
_DICE = '''
def dice_loss(output: Tensor, target: Tensor, known: Tensor | None = None) -> Tensor:
    """One minus the batch's soft Dice score, in which a rare class counts as much as any."""
    classes = torch.arange(output.shape[1], device=output.device)
    shares = F.softmax(output.float(), dim=1).flatten(2)
    truth = (target.flatten(1)[:, None] == classes[:, None]).float()
    if known is not None:
        shares, truth = (each * known.flatten(1)[:, None] for each in (shares, truth))
    overlap, total = (shares * truth).sum((0, 2)), (shares + truth).sum((0, 2))
    return 1 - ((2 * overlap + 1) / (total + 1)).mean()
'''
DICE = replace(
    CATEGORICAL,
    name="dice",
    loss_name="cross-entropy + Dice",
    loss="(F.cross_entropy({output}, {target}{options}) + dice_loss({output}, {target}{known}))",
    definition=_DICE,
)
BERNOULLI = Distribution(
    "bernoulli",
    "cross-entropy",
    "F.binary_cross_entropy_with_logits({output}, {target}.clamp(0, 1))",
    "torch.sigmoid({output})",
    applies="sigmoid",
)
GAUSSIAN = Distribution("gaussian", "squared error", "F.mse_loss({output}, {target})", "{output}")
LAPLACE = Distribution("laplace", "absolute error", "F.l1_loss({output}, {target})", "{output}")
HUBER = Distribution("huber", "Huber", "F.huber_loss({output}, {target})", "{output}")

_VARIANCE = '''
def gaussian_loss(output: Tensor, target: Tensor) -> Tensor:
    """The negative log-likelihood, given means and then log deviations."""
    mean, log_deviation = output.chunk(2, dim=1)
    distance = (target - mean) * torch.exp(-log_deviation)
    return (distance.square() / 2 + log_deviation).mean() + 0.9189385  # log sqrt(2 pi)


def gaussian_moments(output: Tensor) -> tuple[Tensor, Tensor]:
    mean, log_deviation = output.chunk(2, dim=1)
    return mean, log_deviation.exp()
'''
LEARNED_VARIANCE = Distribution(
    "learned variance",
    "likelihood",
    "gaussian_loss({output}, {target})",
    "gaussian_moments({output})",
    outputs_per_value=2,
    definition=_VARIANCE,
)

_MIXTURE = '''
def mixture_parts(output: Tensor, components: int) -> tuple[Tensor, Tensor, Tensor]:
    """Log shares, means and log deviations, each batch x components x values."""
    scores, mean, log_deviation = output.unflatten(1, (3, components, -1)).unbind(1)
    return F.log_softmax(scores, dim=1), mean, log_deviation


def mixture_loss(output: Tensor, target: Tensor, components: int) -> Tensor:
    log_share, mean, log_deviation = mixture_parts(output, components)
    distance = (target[:, None] - mean) * torch.exp(-log_deviation)
    log_density = log_share - distance.square() / 2 - log_deviation
    return 0.9189385 - torch.logsumexp(log_density, dim=1).mean()  # log sqrt(2 pi)


def mixture_moments(output: Tensor, components: int) -> tuple[Tensor, Tensor]:
    log_share, means, log_deviation = mixture_parts(output, components)
    mean = (log_share.exp() * means).sum(1)
    spread = (2 * log_deviation).exp() + (means - mean[:, None]).square()
    return mean, (log_share.exp() * spread).sum(1).sqrt()
'''


def mixture(components: int) -> Distribution:
    return Distribution(
        "mixture",
        "likelihood",
        f"mixture_loss({{output}}, {{target}}, {components})",
        f"mixture_moments({{output}}, {components})",
        outputs_per_value=3 * components,
        definition=_MIXTURE,
    )


def logits(probabilities: Array) -> Array:
    """What a sigmoid turns into these."""
    kept = probabilities.clip(1e-6, 1 - 1e-6)
    return np.asarray(np.log(kept / (1 - kept)))
