"""From measurements to what is wrong, in plain words. No torch.

Healthy networks also have idle units and small gradients. So unless it is extreme, such a sign
counts only when the network is failing to learn.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from pydantic import JsonValue

from layerloom.analysis.places import Place
from layerloom.figures.kinds import format_number
from layerloom.inspection.structure import BOUNDS, Structure
from layerloom.layers.weights import Affine
from layerloom.runs.findings import Finding, Remedy

_STALLED = 0.75  # of the loss of guessing
_PATIENCE_SHARE, _PATIENCE_STEPS = 0.4, 2000  # after either, a high loss is no longer a slow start
_EXPLODED = 100.0
_VANISHED, _FORGOTTEN = 1e-3, 1e-5
_DEAD, _SATURATED = 0.7, 0.7
_LARGE_UPDATE, _GOOD_UPDATE, _SMALL_UPDATE = 0.15, 0.01, 1e-3
_OVERFITTED = 1.3  # times the best validation loss
_LITTLE_VARIETY, _NO_VARIETY, _LOPSIDED, _FAR = 0.6, 0.1, 0.25, 0.3


@dataclass
class Signs:
    """What has been measured so far. Losses are NaN until they are known."""

    guessing_loss: float
    steps: int = 0
    progress: float = 0.0
    learning_rate: float = 0.0  # the recipe's, or the user's in its place
    first_loss: float = float("nan")
    loss: float = float("nan")
    best: tuple[float, float, float] | None = None  # an epoch, its validation and training loss
    latest: tuple[float, float, float] | None = None
    scores: dict[str, float] = field(default_factory=dict)  # of the latest validation
    gradients: dict[Place, float] = field(default_factory=dict)
    is_stalled: bool = False  # at the last checkup; only then are the next two measured
    idle: dict[Place, float] = field(default_factory=dict)
    memory: dict[Place, float] = field(default_factory=dict)  # first step's gradient over largest
    updates: list[float] = field(default_factory=list)  # the middle layer's, at each checkup

    @property
    def has_had_time(self) -> bool:
        return self.progress >= _PATIENCE_SHARE or self.steps >= _PATIENCE_STEPS

    @property
    def is_near_guessing(self) -> bool:
        return self.loss > self.guessing_loss - (1 - _STALLED) * abs(self.guessing_loss)


def diagnose(signs: Signs, structure: Structure) -> list[Finding]:
    found = list(_exploding(signs, structure))
    if not structure.outputs:  # A drawn loss may well rise, and there is no guess to beat.
        return [*found, *_collapsed(signs, structure), *_overfitting(signs, structure)]
    found += _too_fast(signs, structure)
    # After a fitted start there may be nothing left to learn, and then a flat loss is no fault.
    if signs.is_stalled and not structure.of_kind("linear_forecast"):
        found += list(_idle(signs, structure)) or list(_vanishing(signs, structure))
        found = found or list(_too_slow(signs, structure))
    return [*found, *_overfitting(signs, structure)]


def slower(rate: float, optimiser: str) -> Remedy:
    """The adaptive optimisers move each weight by about the rate, whatever its gradient."""
    return _rate_remedy(rate / 10 if optimiser == "sgd" else min(rate / 10, _GOOD_UPDATE))


def _rate_remedy(rate: float) -> Remedy:
    rate = min(max(float(f"{rate:.2g}"), 1e-9), 100)
    return Remedy(label=f"Set the learning rate to {rate:g}", recipe={"learning_rate": rate})


def _exploding(signs: Signs, structure: Structure) -> Iterator[Finding]:
    place = max(signs.gradients, key=signs.gradients.__getitem__, default=None)
    if place and signs.gradients[place] > _EXPLODED and not structure.project.recipe.clip_gradients:
        yield Finding(
            kind="exploding gradients",
            node=place.path,
            message=f"The gradients explode: those of {place.name} are about "
            f"{_roughly(signs.gradients[place])}, where healthy ones are below 1.",
            remedy=Remedy(label="Clip the gradients", recipe={"clip_gradients": 1.0}),
        )


def _collapsed(signs: Signs, structure: Structure) -> Iterator[Finding]:
    """A generator that is merely poor is not realistic either, and spreads over the data."""
    variety, realism = (signs.scores.get(name, 1.0) for name in ("variety", "realism"))
    is_lopsided = variety < _LITTLE_VARIETY and realism > variety + _LOPSIDED
    is_bunched = variety < _NO_VARIETY and signs.scores.get("distance", 0) > _FAR
    if not (structure.generator and signs.has_had_time and (is_lopsided or is_bunched)):
        return
    recipe = structure.project.recipe
    remedy = _rate_remedy(signs.learning_rate / 3)
    if recipe.optimiser in ("adam", "adamw") and recipe.adam_momentum > 0.5 and structure.ends[1:]:
        remedy = Remedy(label="Set Adam's momentum to 0.5", recipe={"adam_momentum": 0.5})
    yield Finding(
        kind="collapsed generator",
        node=structure.generator.end.node.id,
        message=f"The generator has collapsed: its samples come near only {variety:.0%} of the "
        "real ones, and leave the other kinds out. Diffusion is far less prone to this.",
        remedy=remedy,
    )


def _too_fast(signs: Signs, structure: Structure) -> Iterator[Finding]:
    start = max(signs.first_loss, signs.guessing_loss)
    if signs.loss > start + abs(start) and len(signs.updates) > 2:
        sign = f"the loss has risen from {format_number(signs.first_loss)} to "
        sign += format_number(signs.loss)
    elif signs.is_stalled and (update := max(signs.updates, default=0)) > _LARGE_UPDATE:
        sign = f"a single step changed the weights by {update:.0%}, and the loss does not fall"
    else:
        return
    yield Finding(
        kind="rate too high",
        node=structure.ends[0].path,
        message=f"The learning rate of {signs.learning_rate:g} looks too high: {sign}.",
        remedy=slower(signs.learning_rate, structure.project.recipe.optimiser),
    )


def _too_slow(signs: Signs, structure: Structure) -> Iterator[Finding]:
    # The first steps may be those of a warm-up.
    if len(signs.updates) > 2 and 0 < (update := max(signs.updates)) < _SMALL_UPDATE:
        yield Finding(
            kind="rate too low",
            node=structure.ends[0].path,
            message=f"The learning rate of {signs.learning_rate:g} looks too low: a step changes "
            f"the weights by only 1 part in {_roughly(1 / update)}, and the loss has "
            "hardly fallen.",
            remedy=_rate_remedy(signs.learning_rate * _GOOD_UPDATE / update),
        )


def _idle(signs: Signs, structure: Structure) -> Iterator[Finding]:
    """The first of each kind, since it starves those after it; and any that is wholly dead."""
    bounded = structure.of_kind(*BOUNDS)
    dead = [p for p, share in signs.idle.items() if p not in bounded and share >= _DEAD]
    flat = [p for p, share in signs.idle.items() if p in bounded and share >= _SATURATED]
    for place in [*dead[:1], *(each for each in dead[1:] if signs.idle[each] == 1)]:
        relus = [each.path for each in structure.gates if each not in bounded]
        yield Finding(
            kind="dead units",
            node=place.path,
            message=f"{signs.idle[place]:.0%} of the units of {place.name} are dead: they give "
            "zero for every sample, so no gradient can revive them.",
            remedy=Remedy(
                label="Use Leaky ReLU",
                types=dict.fromkeys(relus, "leaky_relu"),
                settings={path: {"slope": 0.2} for path in relus},
            ),
        )
    for place in flat[:1]:
        remedy = _livelier(structure)
        if (output := structure.output_after(place)) and place.step.node.type == "sigmoid":
            settings: dict[str, JsonValue] = {"distribution": "bernoulli"}
            remedy = Remedy(label="Use cross-entropy as the loss", settings={output.path: settings})
        yield Finding(
            kind="saturation",
            node=place.path,
            message=f"{place.name} is saturated: {signs.idle[place]:.0%} of its values lie on the "
            "flat ends of its curve, where almost no gradient passes.",
            remedy=remedy,
        )


def _vanishing(signs: Signs, structure: Structure) -> Iterator[Finding]:
    for place, share in signs.memory.items():
        if share < _FORGOTTEN:
            settings: dict[str, JsonValue] = place.step.node.settings | {"memory_bias": 4.0}
            kind = "lstm" if place.step.node.type == "rnn" else place.step.node.type
            remedy = Remedy(
                label=f"Use {'an LSTM' if kind == 'lstm' else 'a GRU'} that starts by remembering",
                types={place.path: kind},
                settings={place.path: settings},
            )
            yield Finding(
                kind="vanishing gradients",
                node=place.path,
                message=f"The gradient vanishes over time in {place.name}: {_part(share)} of it "
                "reaches the first step, so early steps cannot be learned from.",
                remedy=None if settings == place.step.node.settings else remedy,
            )
            return
    (first, size), largest = next(iter(signs.gradients.items())), max(signs.gradients.values())
    if size < _VANISHED * largest:
        yield Finding(
            kind="vanishing gradients",
            node=first.path,
            message=f"The gradient vanishes on its way back: {_part(size / largest)} of it reaches "
            f"{first.name}, which therefore hardly learns.",
            remedy=_livelier(structure),
        )


def _part(share: float) -> str:
    return f"only 1 part in {_roughly(1 / share)}" if share else "none"


def _roughly(value: float) -> str:
    return format_number(float(f"{value:.2g}"))


def _livelier(structure: Structure) -> Remedy | None:
    """First weights that keep the signal's size, and activations that do not flatten it."""
    squashing = [
        place.path for place in structure.of_kind(*BOUNDS) if not structure.output_after(place)
    ]
    start: dict[str, JsonValue] = {"weights_start": "he", "bias_start": "default"}
    settings = {
        place.path: start
        for place in structure.learning
        if isinstance(layer := place.step.layer, Affine)
        and (layer.weights_start, layer.bias_start) != tuple(start.values())
    }
    label = "Use " + ("ReLU and " if squashing else "") + "He's first weights"
    remedy = Remedy(label=label, types=dict.fromkeys(squashing, "relu"), settings=settings)
    return remedy if squashing or settings else None


def _overfitting(signs: Signs, structure: Structure) -> Iterator[Finding]:
    if not (signs.best and signs.latest):
        return
    (epoch, lowest, trained_then), (_, now, trained) = signs.best, signs.latest
    has_risen = now > lowest + max((_OVERFITTED - 1) * abs(lowest), 0.25 * abs(signs.guessing_loss))
    if has_risen and trained < trained_then:
        recipe = structure.project.recipe
        # AdamW's decay is not scaled by the gradient's size, so it needs to be far stronger.
        decay = min(max(10 * recipe.weight_decay, 1 if recipe.optimiser == "adamw" else 0.03), 10)
        yield Finding(
            kind="overfitting",
            node=max(structure.learning, key=lambda place: place.step.plan.parameters).path,
            message=f"The network is overfitting: since epoch {epoch:.4g} the validation loss has "
            f"risen from {format_number(lowest)} to {format_number(now)} while the training loss "
            "fell. The run keeps that epoch's weights.",
            remedy=Remedy(label=f"Set weight decay to {decay:g}", recipe={"weight_decay": decay}),
        )
