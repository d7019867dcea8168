"""Where data enters the network and where predictions leave it."""

from dataclasses import replace
from typing import Literal

from layerloom.layers.base import Binding, Family, Incoming, Layer, Plan, Port, Site
from layerloom.layers.faults import Change, Dissolve, Fault, Insert, MatchTarget, SpatialMismatch
from layerloom.layers.losses import DISTANCES, require_one_shape, weighted
from layerloom.layers.tensor_type import Arrangement, TensorType
from layerloom.project.schema import DataField, Role, Schema
from layerloom.project.settings import setting
from layerloom.runtime.base.errors import listed
from layerloom.runtime.model.signature import Scaling
from layerloom.scoring.distributions import BERNOULLI, CATEGORICAL, TWO_CLASSES, Distribution
from layerloom.scoring.kinds import kind_for

_WIRE_DISTANCES = {
    "auto": "squared error",
    "gaussian": "squared error",
    "laplace": "absolute error",
    "huber": "huber",
    "categorical": "cross-entropy",
    "bernoulli": "binary cross-entropy",
}


class Input(Layer):
    """Feeds one field of the data into the network. Its scaling is measured on the training
    samples and kept inside the model, so the model takes raw values."""

    key = "input"
    title = "Input"
    family = Family.TERMINAL
    formula = "y = (x − mean) / deviation"
    inputs = ()

    field: str = setting("", "The field of the data to read.", kind="input field")
    scaling: Literal["standard", "range", "imagenet", "none"] = setting(
        "standard",
        "Standard gives mean 0 and deviation 1; range gives values from 0 to 1. ImageNet is the "
        "fixed scaling of colours that pretrained networks expect.",
    )

    def plan(self, site: Site) -> Plan:
        field = find_field(site.schema, self.field, "input", "field")
        if field.role != "input":
            raise Fault(
                f"reads {field.name!r}, which is the answer that the network should predict.",
                Change("Read the data's input", {"field": None}),
            )
        given = TensorType.of(field)
        if self.scaling == "imagenet":
            if field.holds != "image" or len(given.spatial) != 2 or given.width not in (1, 3):
                raise Fault(
                    f"scales colours as ImageNet does, but {field.name!r} is not an image.",
                    Change("Use standard scaling", {"scaling": None}),
                )
            binding = Binding(field, "none")  # Nothing is measured. Grey becomes three colours.
            return Plan(given.with_width(3), summary=f"Input · {field.name}", binding=binding)
        return Plan(
            given,
            summary=f"Input · {field.name}",
            idle_settings=("scaling",) if field.vocabulary else (),
            binding=Binding(field, "none" if field.vocabulary else self.scaling),
        )


def scales_as_imagenet(layer: Layer) -> bool:
    return isinstance(layer, Input) and layer.scaling == "imagenet"


class Output(Layer):
    """Compares the network's answer with a target; the distribution sets the loss and how
    predictions read. With the input as its target, the network is an autoencoder. A wire into
    "target" takes the place of the field."""

    key = "output"
    title = "Output"
    family = Family.TERMINAL
    formula = "loss = −log p(target | x)"
    inputs = (Port("in"), Port("target", optional=True))
    outputs = ()

    target: str = setting("", "The field of the data to predict.", kind="target field")
    distribution: Literal[
        "auto", "categorical", "bernoulli", "hinge", "perceptron", "dice",
        "gaussian", "laplace", "huber", "learned variance", "mixture", "ctc",
    ] = setting(
        "auto",
        "For classes: categorical is one of several, Bernoulli is yes or no, and hinge and "
        "perceptron are margin losses. For masks, Dice adds a term that suits thin and rare "
        "classes. For several labels: Bernoulli, for each. For numbers: "
        "Gaussian minimises squared error, Laplace absolute error, and Huber lies between. Learned "
        "variance and a mixture of Gaussians also predict a deviation. CTC is for transcripts.",
    )  # fmt: skip
    components: int = setting(3, "How many Gaussians the mixture has.", high=64, advanced=True)
    balance: bool = setting(
        False, "Weigh rare classes up, so that each class counts equally.", label="Balance classes"
    )
    smoothing: float = setting(
        0.0, "The share of each label spread over all classes, against overconfidence.",
        label="Label smoothing", low=0, high=0.9, advanced=True,
    )  # fmt: skip
    temperature: float | Literal["auto"] = setting(
        "auto",
        "Divides the scores of classes before they become probabilities; above 1 they are less "
        "sure. Auto measures it on the validation samples after training.",
        low=0.01, high=100, advanced=True,
    )  # fmt: skip
    weight: float = setting(
        1.0, "This loss's share when there are several Outputs.", low=0, high=1000, advanced=True
    )

    def takes(self, given: TensorType, schema: Schema) -> Arrangement:
        field = schema.find(self.target, "target")
        is_steps = field and field.layout == "steps" and len(given.shape) == 2
        return "steps" if is_steps else "channels"

    def needs(self, schema: Schema, feeder: Layer | None) -> TensorType:
        field = find_field(schema, self.target, "target", "target")
        return _needed(field, self._distribution(field, feeder))

    def plan(self, site: Site) -> Plan:
        if site.inputs[1:]:
            return self._against_wire(site)
        field = find_field(site.schema, self.target, "target", "target")
        feeder = site.inputs[0]
        distribution = self._distribution(field, feeder.layer, site.input.width)
        needed = _needed(field, distribution, site.input.spatial)
        check_shape(feeder, _aligned(needed, feeder) if distribution.aligns else needed, field)
        absorbs = feeder.layer.key == distribution.applies
        bounded = feeder.layer.family is Family.ACTIVATION and feeder.layer.key != "log_softmax"
        spreads = distribution.outputs_per_value > 1
        scaling: Scaling = "standard"
        if kind_for(field).raw_kind != "numbers":
            scaling = "none"
        elif not spreads and (bounded or distribution is BERNOULLI or field.holds == "image"):
            scaling = "range"  # An activation cannot reach every standardised value.
        warning = None
        if bounded and (distribution.applies or spreads) and not absorbs:
            warning = Fault(
                f"needs unbounded scores, and {feeder.name} limits them.", Dissolve(feeder=True)
            )
        applicable = {
            "components": distribution.name == "mixture",
            "balance": bool(field.classes),
            "smoothing": distribution is CATEGORICAL,
            "temperature": field.holds == "category",
        }
        if applicable["temperature"] and self.temperature not in ("auto", 1):
            tempered = distribution.decode.replace("{output}", f"{{output}} / {self.temperature}")
            distribution = replace(distribution, decode=tempered)
        balanced = self.balance and applicable["balance"]
        smoothing = self.smoothing if applicable["smoothing"] else 0.0
        return Plan(
            site.input,
            definition=distribution.definition,
            summary=f"{field.name} · {distribution.loss_name}",
            idle_settings=tuple(name for name, applies in applicable.items() if not applies),
            binding=Binding(
                field, scaling, distribution, self.weight, absorbs, balanced, smoothing
            ),
            warning=warning,
        )

    def _against_wire(self, site: Site) -> Plan:
        require_one_shape(site)
        if not (distance := _WIRE_DISTANCES.get(self.distribution)):
            raise Fault(
                f"cannot use a {self.distribution} distribution when its target is a wire.",
                Change("Choose the distribution automatically", {"distribution": None}),
            )
        # A target is what it is, so no gradient goes back along its wire.
        term = DISTANCES[distance].format("{0}", "{1}.detach()")
        if distance == "cross-entropy" and site.input.layout == "steps":
            term = DISTANCES[distance].format("{0}.mT", "{1}.detach().mT")
        return Plan(
            site.input,
            penalty=weighted(self.weight, term),
            summary=f"wire · {distance}",
            idle_settings=("target", "components", "balance", "smoothing", "temperature"),
        )

    def _distribution(self, field: DataField, feeder: Layer | None, width: int = 0) -> Distribution:
        if field.role == "input" and (field.vocabulary or TensorType.of(field).per_node):
            raise Fault(
                f"cannot reconstruct {field.name!r}, since it is a text or a graph.",
                Change("Predict the data's target", {"target": None}),
            )
        losses = kind_for(field).losses(field, self.components)
        if self.distribution == "auto":
            is_one_logit = width == 1 or (feeder and feeder.key == "sigmoid")
            return TWO_CLASSES if TWO_CLASSES in losses and is_one_logit else losses[0]
        found = next((each for each in losses if each.name == self.distribution), None)
        if found is None:
            holds = field.describe()
            raise Fault(
                f"cannot use a {self.distribution} distribution for {field.name!r}, which holds "
                f"{holds}.",
                Change("Choose the distribution automatically", {"distribution": None}),
            )
        return found


def find_field(schema: Schema, name: str, role: Role, setting_name: str) -> DataField:
    if field := schema.find(name, role):
        return field
    usual = schema.find("", role) or schema.find("", "input")
    remedy = Change(f"Use {usual.name}", {setting_name: usual.name}) if usual else None
    lacks = f"no field {name!r}" if name else f"no {role}"
    names = listed([field.name for field in schema.fields])
    raise Fault(f"finds {lacks} in the data, which has {names or 'no fields'}.", remedy)


def _needed(
    field: DataField, distribution: Distribution, given: tuple[int, ...] = ()
) -> TensorType:
    if distribution.is_map:
        needed = TensorType((field.shape[-1], *(given if len(given) == 2 else (8, 8))))
    elif distribution.aligns:
        needed = TensorType((field.vocabulary, *field.shape))
    elif field.classes:
        width = 1 if distribution is TWO_CLASSES else len(field.classes)
        needed = TensorType((width, *field.shape))
    else:
        values = TensorType.of(field)
        needed = values.with_width(values.width * distribution.outputs_per_value)
    return replace(needed, raw_kind=kind_for(field).raw_kind)


def _aligned(needed: TensorType, given: Incoming) -> TensorType:
    """Any number of steps will do, so long as each character can have its own."""
    (longest,), steps = needed.spatial, given.type.spatial
    if len(steps) != 1 or steps[0] < longest:
        advice = "Pool or stride less." if len(steps) == 1 else "Give it a sequence."
        raise Fault(
            f"needs a step for each of up to {longest} characters but gets {given}. {advice}"
        )
    return needed.with_spatial(steps)


def check_shape(given: Incoming, needed: TensorType, field: DataField) -> None:
    if given.type.per_edge:
        raise Fault(f"cannot answer with {given}. Aggregate brings them to the nodes.")
    if given.type.per_node and field.layout != "nodes":
        message = f"needs one answer for each graph but gets {given}."
        raise Fault(message, Insert("graph_pool"))
    if given.type.shape == needed.shape:
        return
    purpose = "the values of" if needed.raw_kind == "numbers" else f"the {field.describe()} of"
    message = f"needs {needed} for {purpose} {field.name!r} but gets {given}."
    if not needed.spatial and given.type.members:
        raise Fault(message, Insert("vote"))
    if not needed.spatial and given.type.spatial:
        raise Fault(message, Insert("flatten" if given.type.layout == "grid" else "global_pool"))
    if needed.spatial and not given.type.spatial:
        raise Fault(message, Insert("reshape"))
    if len(given.type.shape) != len(needed.shape):
        raise Fault(message, Insert("reshape") if given.type.size == needed.size else None)
    if given.type.width != needed.width:
        raise Fault(message, MatchTarget(needed.width))
    raise SpatialMismatch(message, Insert("resize"))
