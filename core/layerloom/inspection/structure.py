"""What sort of network and data this is, which decides the views that suit it. No torch."""

from collections import Counter
from functools import cached_property
from itertools import dropwhile

from layerloom.analysis.analyse import analyse
from layerloom.analysis.objectives import answer_of, generator_of, is_loss
from layerloom.analysis.places import Place, every_place
from layerloom.analysis.result import Analysis
from layerloom.layers.base import Binding, Family
from layerloom.layers.generative import DenoisedSamples
from layerloom.project.document import Project
from layerloom.project.schema import DataField

RECURRENT = ("rnn", "lstm", "gru")
ALIGNING = ("cross_attention", "hard_attention")
ATTENDING = ("attention", "transformer")
# The values between which each of these activations stays.
BOUNDS = {"sigmoid": (0.0, 1.0), "tanh": (-1.0, 1.0)}
_MIXING = ("softmax", "log_softmax", "maxout")  # activations whose units affect each other
_MOST_NEURONS, _MOST_NEURON_LAYERS = 16, 10


class Structure:
    def __init__(self, project: Project, analysis: Analysis | None = None) -> None:
        self.project, self.analysis = project, analysis or analyse(project)
        self.places = {place.path: place for place in every_place(self.analysis)}
        ends = [(p, b) for p in self.places.values() if (b := p.step.plan.binding)]
        self.inputs = [place for place, binding in ends if not binding.distribution]
        self.outputs = [place for place, binding in ends if binding.distribution]
        losses = [place for place in self.places.values() if is_loss(place.step)]
        self.ends = [*self.outputs, *(each for each in losses if "/" not in each.path)]
        network = {step.node.id: step for step in self.analysis.network}
        self.generator = None if self.analysis.errors else generator_of(network)
        self.answer = None if self.generator else answer_of(network)

    def of_kind(self, *types: str) -> list[Place]:
        return [place for place in self.places.values() if place.step.node.type in types]

    @cached_property
    def learning(self) -> list[Place]:
        return [place for place in self.places.values() if place.is_layer and place.step.learns]

    @cached_property
    def gates(self) -> list[Place]:
        """The activations whose units can die or saturate, unlike one that is part of the loss."""
        absorbed = [o.step.wires[0].source for o in self.outputs if binding_of(o).absorbs_feeder]
        # Those before the first layer that learns are as they were meant to be.
        later = dropwhile(lambda place: place not in self.learning, self.places.values())
        bending = (place for place in later if place.step.node.type in ("relu", *BOUNDS))
        return [place for place in bending if place.path not in absorbed]

    def output_after(self, place: Place) -> Place | None:
        return next((o for o in self.outputs if o.step.wires[0].source == place.path), None)

    @property
    def given(self) -> DataField | None:
        """The field that the first Input reads."""
        return binding_of(self.inputs[0]).field if self.inputs else None

    @property
    def target(self) -> DataField | None:
        return binding_of(self.outputs[0]).field if self.outputs else None

    @cached_property
    def term_count(self) -> int:
        layers = (place for place in self.places.values() if not place.step.repeats)
        return len(self.outputs) + sum(bool(place.step.plan.penalty) for place in layers)

    @property
    def dimensions(self) -> int:
        """How many numbers a sample is, if it is only a list of numbers."""
        given = self.given
        is_list = given and len(given.shape) == 1 and given.layout == "grid"
        return given.shape[0] if given and is_list and len(self.inputs) == 1 else 0

    @property
    def predicts_a_value(self) -> bool:
        """One class or one number."""
        target = self.target
        return bool(target and target.role == "target" and target.shape in ((), (1,)))

    @property
    def reads_images(self) -> bool:
        return bool(self.given and self.given.holds == "image")

    @property
    def denoises(self) -> bool:
        return bool(self.generator and isinstance(self.generator.end.layer, DenoisedSamples))

    def predicts(self, holds: str) -> bool:
        """Whether the first Output's target holds this, and is not the input."""
        return bool(self.target and self.target.role == "target" and self.target.holds == holds)

    @cached_property
    def feature_maps(self) -> list[Place]:
        """Those that give images of more than one position."""
        shapes = ((place, place.step.plan.output.shape) for place in self.places.values())
        return [p for p, shape in shapes if p.is_layer and len(shape) == 3 and max(shape[1:]) > 1]

    @cached_property
    def code(self) -> Place | None:
        """An autoencoder's narrowest layer, or the last hidden layer of any other network."""
        top = [p for p in self.places.values() if "/" not in p.path and p.step.layer.outputs]
        if sampling := self.of_kind("sampling"):
            return sampling[0]
        if not self.outputs:
            return self.places.get(self.answer.source) if self.answer else None
        learning = [index for index, place in enumerate(top) if place.step.plan.parameters]
        if not self.analysis.reconstructs or len(learning) < 2:
            return top[learning[-1] - 1] if learning else None
        hidden = top[learning[0] : learning[-1]]
        return min(reversed(hidden), key=lambda place: place.step.plan.output.size)

    @cached_property
    def neurons(self) -> list[tuple[Place, Place | None]]:
        """Each Linear layer and its activation, if the network is a small chain of only those."""
        places = list(self.places.values())
        readers = Counter(wire.source for place in places for wire in place.step.wires)
        if not (0 < self.dimensions <= _MOST_NEURONS and len(self.outputs) == 1):
            return []
        layers: list[tuple[Place, Place | None]] = []
        absorbed = binding_of(self.outputs[0]).absorbs_feeder
        for place in places[1 : -1 - absorbed]:
            step = place.step
            bends = step.layer.family is Family.ACTIVATION if place.is_layer else False
            if step.node.type == "linear" and step.plan.output.size <= _MOST_NEURONS:
                layers.append((place, None))
            elif bends and step.node.type not in _MIXING and layers and not layers[-1][1]:
                layers[-1] = layers[-1][0], place
            else:
                return []
        is_chain = set(readers.values()) == {1}
        return layers if is_chain and len(layers) <= _MOST_NEURON_LAYERS else []


def binding_of(end: Place) -> Binding:
    assert end.step.plan.binding
    return end.step.plan.binding
