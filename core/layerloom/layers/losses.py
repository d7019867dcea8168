"""Ends of the drawing that add a loss of their own, and say which weights it trains."""

from typing import ClassVar, Literal

from layerloom.layers.base import Family, Layer, Plan, Port, Site
from layerloom.layers.faults import Fault
from layerloom.project.settings import setting

DISTANCES = {
    "squared error": "F.mse_loss({0}, {1})",
    "absolute error": "F.l1_loss({0}, {1})",
    "huber": "F.huber_loss({0}, {1})",
    "cosine": "(1 - F.cosine_similarity({0}.flatten(1), {1}.flatten(1))).mean()",
    "cross-entropy": "F.cross_entropy({0}, {1})",
    "binary cross-entropy": "F.binary_cross_entropy_with_logits({0}, {1})",
}


def require_one_shape(site: Site) -> None:
    first, *others = site.inputs
    for other in others:
        if other.type.shape != first.type.shape:
            raise Fault(f"compares {first} with {other}, which must have the same shape.")


def weighted(weight: float, term: str) -> str:
    return term if weight == 1 else f"{weight} * {term}"


class Loss(Layer):
    """Losses that train the same weights are added up, and make one phase of each step."""

    family = Family.OBJECTIVE
    stem = "loss"
    outputs = ()
    definition: ClassVar[str | None] = None

    trains: str = setting(
        "",
        "The layer or block whose weights this loss trains, in a phase of its own. Outputs and the "
        "losses that name none train the rest of the weights together.",
        kind="learner",
    )
    rate: float = setting(
        1.0, "Its phase's learning rate, as a multiple of the recipe's.", label="Relative rate",
        low=0.001, high=1000,
    )  # fmt: skip
    weight: float = setting(
        1.0, "Its share beside the other losses of its phase.", low=0, high=1000, advanced=True
    )

    def term(self, site: Site) -> tuple[str, str]:
        """The source of the loss, and what the node says of it."""
        raise NotImplementedError

    def plan(self, site: Site) -> Plan:
        term, summary = self.term(site)
        return Plan(
            site.input,
            penalty=weighted(self.weight, term),
            definition=self.definition,
            summary=summary,
            idle_settings=() if self.trains else ("rate",),
        )


class DistanceLoss(Loss):
    """Measures how far one wire is from another. Gradients go back along both, unless a Stop
    gradient stands on one. The cross-entropies take scores, and probabilities as their target."""

    key = "distance_loss"
    stem = "loss"
    synonyms = ("mse", "l1", "l2", "cosine", "distillation")
    title = "Distance loss"
    formula = "loss = mean distance(x, target)"
    inputs = (Port("in"), Port("target"))

    distance: Literal[
        "squared error", "absolute error", "huber", "cosine", "cross-entropy",
        "binary cross-entropy",
    ] = setting("squared error", "How the two are compared.")  # fmt: skip

    def term(self, site: Site) -> tuple[str, str]:
        require_one_shape(site)
        return DISTANCES[self.distance], self.distance


class AdversarialLoss(Loss):
    """Pushes the scores at "real" up and those at "fake" down. A discriminator's loss takes its
    scores for the data and for the generator's samples. The generator's loss takes the scores for
    its samples at "real" alone."""

    key = "adversarial_loss"
    stem = "loss"
    synonyms = ("gan", "discriminator", "generator")
    title = "Adversarial loss"
    formula = "loss = −log σ(real) − log(1 − σ(fake))"
    inputs = (Port("real"), Port("fake", optional=True))

    form: Literal["logistic", "hinge", "least squares"] = setting(
        "logistic",
        "Logistic is the cross-entropy. Hinge pushes the scores beyond 1 and −1, and a generator's "
        "up without limit. Least squares aims them at 1 and 0.",
    )

    def term(self, site: Site) -> tuple[str, str]:
        real, fake = {
            "logistic": ("F.softplus(-{0}).mean()", "F.softplus({1}).mean()"),
            "hinge": ("F.relu(1 - {0}).mean()", "F.relu(1 + {1}).mean()"),
            "least squares": ("({0} - 1).square().mean()", "{1}.square().mean()"),
        }[self.form]
        if len(site.inputs) == 1:
            return "-{0}.mean()" if self.form == "hinge" else real, "pass for real"
        both = f"{real} + {fake}"
        return both if self.weight == 1 else f"({both})", "real or fake"


_NT_XENT = '''
def contrastive_loss(first: Tensor, second: Tensor, temperature: float) -> Tensor:
    """NT-Xent: each view must pick out its sample's other view from the whole batch."""
    views = F.normalize(torch.cat([first, second]), dim=1)
    places = torch.arange(len(views), device=views.device)
    scores = (views @ views.T / temperature).masked_fill(places[:, None] == places, -torch.inf)
    return F.cross_entropy(scores, places.roll(len(first)))
'''


class ContrastiveLoss(Loss):
    """Draws the two codes of each sample together, and pushes them away from those of the other
    samples in the batch. With two Random views it learns features without any labels."""

    key = "contrastive_loss"
    stem = "loss"
    synonyms = ("nt-xent", "simclr", "infonce")
    title = "Contrastive loss"
    formula = "loss = −log softmax(cos(first, second) / temperature)"
    inputs = (Port("first"), Port("second"))
    definition = _NT_XENT

    temperature: float = setting(
        0.2, "A lower one attends more to the nearest wrong samples.", low=0.01, high=10
    )

    def term(self, site: Site) -> tuple[str, str]:
        site.flat_input()
        require_one_shape(site)
        term = f"contrastive_loss({{0}}, {{1}}, {self.temperature})"
        return term, f"NT-Xent, τ = {self.temperature:g}"


class TripletLoss(Loss):
    """Asks that each code be nearer to one of the same kind than to one of another kind, by a
    margin. Partners finds those in the batch."""

    key = "triplet_loss"
    stem = "loss"
    synonyms = ("siamese", "metric learning")
    title = "Triplet loss"
    formula = "loss = max(0, ‖anchor − same‖ − ‖anchor − other‖ + margin)"
    inputs = (Port("anchor"), Port("same"), Port("other"))

    margin: float = setting(1.0, "How much nearer the like one must be.", low=0.001, high=1000)

    def term(self, site: Site) -> tuple[str, str]:
        site.flat_input()
        require_one_shape(site)
        term = f"F.triplet_margin_loss({{0}}, {{1}}, {{2}}, margin={self.margin})"
        return term, f"Triplet, margin {self.margin:g}"


class Minimise(Loss):
    """Makes the mean of whatever is wired into it a loss, so that any loss can be drawn from
    arithmetic."""

    key = "minimise"
    stem = "loss"
    synonyms = ("custom loss", "objective", "minimize")
    title = "Minimise"
    formula = "loss = mean x"
    arrangement = "any"

    def term(self, site: Site) -> tuple[str, str]:
        return "{0}.mean()", "Minimise the mean"
