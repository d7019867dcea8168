"""What an Output assumes about its target, which sets the loss and how predictions read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Distribution:
    name: str
    loss_name: str
    loss: str  # source, with {output} and {target}
    decode: str  # source for class probabilities, or for the target on the model's scale
    applies: str | None = None  # the layer that the loss and the decoding have built in


CATEGORICAL = Distribution(
    "categorical",
    "cross-entropy",
    "F.cross_entropy({output}, {target})",
    "F.softmax({output}, dim=1)",
    applies="softmax",
)
TWO_CLASSES = Distribution(
    "bernoulli",
    "cross-entropy",
    "F.binary_cross_entropy_with_logits({output}[:, 0], {target}.float())",
    "torch.sigmoid(torch.cat([-{output}, {output}], dim=1))",
    applies="sigmoid",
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

FOR_CLASSES = {each.name: each for each in (CATEGORICAL, TWO_CLASSES)}
FOR_VALUES = {each.name: each for each in (GAUSSIAN, LAPLACE, BERNOULLI)}
