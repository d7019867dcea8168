"""Every live view: what it is called, which networks it suits, and what it follows. No torch."""

from collections.abc import Callable
from dataclasses import dataclass

from layerloom.analysis.places import Place
from layerloom.inspection.structure import ALIGNING, ATTENDING, RECURRENT, Structure
from layerloom.scoring.kinds import kind_for

OVERVIEW = "overview"  # the probe behind the canvas's thumbnails, which is not a view
_MOST_OPEN = 5


@dataclass(frozen=True)
class ViewKind:
    name: str
    title: str
    group: str
    hint: str
    suits: Callable[[Structure], object] = lambda structure: True
    follows: tuple[str, ...] = ()  # what it uses of a Watch
    recorded: bool = False  # drawn from the run's history, so it needs no probe
    seconds: float = 0.8  # between its probe's readings, at least
    is_large: bool = False  # It needs more room than a plot, as a diagram does.


def sliding_windows(structure: Structure) -> list[Place]:
    """Not a dilated Average pool, which has no module to be looked into."""
    bare = [each for each in structure.of_kind("average_pool") if not each.step.plan.module]
    layers = (e for e in structure.of_kind("conv", "max_pool", "average_pool") if e not in bare)
    return [each for each in layers if len(each.step.plan.output.spatial) in (1, 2)]


def passing_messages(structure: Structure) -> list[Place]:
    layers = structure.of_kind("gcn", "sage", "gat", "gin", "gine", "aggregate")
    return layers if structure.analysis.graph_task in ("nodes", "graphs") else []


_NODE, _SAMPLE, _BOTH = ("node",), ("sample",), ("node", "sample")

# fmt: off
VIEWS = {each.name: each for each in (
    ViewKind("loss", "Loss", "Curves", "The loss falls here as the network trains.",
             recorded=True),
    ViewKind("score", "Score", "Curves", "Accuracy or error appears here after each epoch.",
             recorded=True),
    ViewKind("terms", "Loss terms", "Curves", "What each Output and penalty adds to the loss.",
             lambda t: t.term_count > 1, recorded=True),
    ViewKind("rate", "Learning rate", "Curves", "The size of each step.", recorded=True),

    ViewKind("gradients", "Gradients", "Health", "How strongly each layer is learning.",
             seconds=0.1),
    ViewKind("gradient-history", "Gradients over time", "Health",
             "Each layer's gradient through the run.", recorded=True),
    ViewKind("updates", "Update to weight ratio", "Health",
             "How far one step moves each layer's weights.", recorded=True),
    ViewKind("units", "Dead and saturated units", "Health",
             "The share of each activation's units that no longer learn.", lambda t: t.gates),
    ViewKind("time-gradients", "Gradient by time step", "Health",
             "How much of the gradient reaches each step of the sequence.",
             lambda t: t.of_kind(*RECURRENT)),
    ViewKind("weight-histogram", "Weight histogram", "Health",
             "The weights of the selected layer.", follows=_NODE),
    ViewKind("gradient-histogram", "Gradient histogram", "Health",
             "The gradients of the selected layer's weights.", follows=_NODE),
    ViewKind("activation-histogram", "Activation histogram", "Health",
             "The values that the selected node gives.", follows=_NODE),
    ViewKind("surface", "Loss surface", "Health",
             "The loss around the weights, and the path that led to them.",
             follows=("others",), is_large=True),

    ViewKind("boundary", "Decision boundary", "Predictions",
             "What the network answers at each point of the plane.",
             lambda t: t.dimensions == 2 and t.predicts_a_value, seconds=0.1),
    ViewKind("fit", "Fitted curve", "Predictions", "The curve that the network draws.",
             lambda t: t.dimensions == 1 and t.predicts_a_value, seconds=0.1),
    ViewKind("forecast", "Forecast", "Predictions", "Forecasts beside what happened.",
             lambda t: t.predicts("series"), seconds=0.5),
    ViewKind("generated", "Generated text", "Predictions", "Text that the network writes.",
             lambda t: t.predicts("text"), _SAMPLE),
    ViewKind("next-character", "Next character", "Predictions",
             "How likely the network finds each character.",
             lambda t: t.project.data_schema.continues_text and t.predicts("text"), _SAMPLE),
    ViewKind("samples", "Samples", "Predictions", "New data, from the same noise each time.",
             lambda t: t.generator, seconds=0.3),
    ViewKind("denoising", "Denoising", "Predictions", "The steps from pure noise to a sample.",
             lambda t: t.denoises),
    ViewKind("alignment", "Alignment", "Predictions",
             "What the network writes, and where in the text it looks meanwhile.",
             lambda t: t.predicts("translation") and t.of_kind(*ALIGNING), _BOTH),
    ViewKind("tags", "Predicted tags", "Predictions", "Sentences, coloured by their tags.",
             lambda t: t.predicts("tags"), _SAMPLE),
    ViewKind("graph", "Graph", "Predictions", "The graph, coloured by prediction.",
             lambda t: t.analysis.graph_task, _SAMPLE),
    ViewKind("masks", "Overlays", "Predictions", "True and predicted masks, boxes or images.",
             lambda t: t.reads_images and t.target and kind_for(t.target).is_drawn, _SAMPLE),
    ViewKind("reconstructions", "Reconstructions", "Predictions",
             "Inputs, their reconstructions and the error.",
             lambda t: t.analysis.reconstructs, _SAMPLE),

    ViewKind("latent", "Latent space", "Inside", "Where samples lie in a hidden layer.",
             lambda t: t.code, ("node", "point")),
    ViewKind("decoder", "Decoder", "Inside", "Drag through the latent space to decode any point.",
             lambda t: t.analysis.reconstructs, ("node", "point")),
    ViewKind("responses", "Unit responses", "Inside", "What each unit gives over the plane.",
             lambda t: t.dimensions == 2 and t.outputs, _NODE, seconds=0.5),
    ViewKind("states", "States and gates", "Inside", "A recurrent layer's insides, step by step.",
             lambda t: t.of_kind(*RECURRENT), _BOTH),
    ViewKind("attention", "Attention", "Inside", "Where each step looks.",
             lambda t: t.of_kind(*ATTENDING), _BOTH),
    ViewKind("feature-maps", "Feature maps", "Inside", "Select a node to see what it gives.",
             follows=(*_BOTH, "shift")),
    ViewKind("filters", "Filters", "Inside", "The weights of the selected layer, as pictures.",
             follows=_NODE),
    ViewKind("grad-cam", "Grad-CAM", "Inside", "Which parts of an image decide its class.",
             lambda t: t.reads_images and t.feature_maps
             and (t.predicts_a_value or t.predicts("labels")), _BOTH),
    ViewKind("top-patches", "Top patches", "Inside",
             "The patches of the data that excite each filter most.",
             lambda t: t.reads_images and t.feature_maps, ("node", "page"), seconds=5,
             is_large=True),

    ViewKind("neurons", "Neuron by neuron", "How it works",
             "Backpropagation, one layer at a time, with the real numbers.",
             lambda t: t.neurons, _SAMPLE, seconds=0.5, is_large=True),
    ViewKind("convolution", "Convolution and pooling", "How it works",
             "How each patch of the input becomes a pixel of a map.",
             sliding_windows, (*_BOTH, "shift"), is_large=True),
    ViewKind("cell", "Recurrent cell", "How it works", "The gates at work, step by step.",
             lambda t: t.of_kind(*RECURRENT), _BOTH, is_large=True),
    ViewKind("messages", "Message passing", "How it works",
             "What a node hears from its neighbours.", passing_messages, _BOTH, is_large=True),
)}
# fmt: on
PROBED = {name: kind for name, kind in VIEWS.items() if not kind.recorded} | {
    OVERVIEW: ViewKind(OVERVIEW, "", "", "", follows=("sample", "paths"))
}

_TELLING = (
    "alignment", "tags",
    "reconstructions", "decoder", "samples", "denoising", "boundary",
    "responses", "fit", "forecast", "generated", "graph",
    "masks", "attention", "time-gradients", "states",
)  # fmt: skip


def suitable(structure: Structure) -> list[str]:
    return [name for name, kind in VIEWS.items() if kind.suits(structure)]


def usual(structure: Structure) -> list[str]:
    """The views that open by themselves."""
    offered = suitable(structure)
    # Between the hundreds of patches of an image, attention is too fine to read at a glance.
    passed_over = ["attention"] if structure.reads_images else []
    telling = [name for name in _TELLING if name in offered and name not in passed_over][:2]
    if "decoder" in telling or (structure.answer and not structure.outputs):
        telling.append("latent")
    chosen = ["loss", *telling, "gradients", "score", "feature-maps"][:_MOST_OPEN]
    return [name for name in offered if name in chosen]
