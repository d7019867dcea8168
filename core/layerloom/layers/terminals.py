"""Where data enters the network and where predictions leave it."""

from typing import Literal

from layerloom.layers.base import Binding, Family, Incoming, Layer, Plan, Site
from layerloom.layers.distributions import (
    BERNOULLI,
    CATEGORICAL,
    FOR_CLASSES,
    FOR_VALUES,
    GAUSSIAN,
    TWO_CLASSES,
    Distribution,
)
from layerloom.layers.faults import Change, Dissolve, Fault, Insert, MatchTarget, SpatialMismatch
from layerloom.layers.tensor_type import TensorType
from layerloom.project.schema import DataField, Role, Schema
from layerloom.project.settings import setting
from layerloom.runtime.errors import listed
from layerloom.runtime.signature import Scaling


class Input(Layer):
    """Feeds one field of the data into the network. Its scaling is measured on the training
    samples and kept inside the model, so the model takes raw values."""

    key = "input"
    title = "Input"
    family = Family.TERMINAL
    formula = "y = (x − mean) / deviation"
    inputs = ()

    field: str = setting("", "The field of the data to read.", kind="input field")
    scaling: Scaling = setting(
        "standard", "Standard gives mean 0 and deviation 1; range gives values from 0 to 1."
    )

    def plan(self, site: Site) -> Plan:
        field = _find(site.schema, self.field, "input", "field")
        if field.role != "input":
            raise Fault(
                f"reads {field.name!r}, which is the answer that the network should predict.",
                Change("Read the data's input", {"field": None}),
            )
        binding = Binding(field, self.scaling)
        return Plan(TensorType(field.shape), summary=f"Input · {field.name}", binding=binding)


class Output(Layer):
    """Compares the network's answer with a target; the distribution sets the loss and how
    predictions read. With the input as its target, the network is an autoencoder."""

    key = "output"
    title = "Output"
    family = Family.TERMINAL
    formula = "loss = −log p(target | x)"
    outputs = ()

    target: str = setting("", "The field of the data to predict.", kind="target field")
    distribution: Literal["auto", "categorical", "bernoulli", "gaussian", "laplace"] = setting(
        "auto",
        "Categorical is one of several classes and Bernoulli is yes or no. Gaussian minimises "
        "squared error and Laplace absolute error.",
    )
    weight: float = setting(
        1.0, "This loss's share when there are several Outputs.", low=0, high=1000, advanced=True
    )

    def needs(self, schema: Schema, feeder: Layer | None) -> TensorType:
        field = _find(schema, self.target, "target", "target")
        return _needed(field, self._distribution(field, feeder))

    def plan(self, site: Site) -> Plan:
        field = _find(site.schema, self.target, "target", "target")
        feeder = site.inputs[0]
        distribution = self._distribution(field, feeder.layer)
        if self.distribution == "auto" and len(field.classes) == 2 and site.input.shape == (1,):
            distribution = TWO_CLASSES
        _check_shape(feeder, _needed(field, distribution), field)
        absorbs = feeder.layer.key == distribution.applies
        bounded = feeder.layer.family is Family.ACTIVATION
        scaling: Scaling = "standard"
        if field.classes:
            scaling = "none"
        elif bounded or distribution is BERNOULLI or len(field.shape) > 2:
            scaling = "range"  # An activation cannot reach every standardised value.
        warning = None
        if bounded and distribution.applies and not absorbs:
            warning = Fault(
                f"needs unbounded scores, and {feeder.name} limits them.", Dissolve(feeder=True)
            )
        return Plan(
            site.input,
            summary=f"{field.name} · {distribution.loss_name}",
            binding=Binding(field, scaling, distribution, self.weight, absorbs),
            warning=warning,
        )

    def _distribution(self, field: DataField, feeder: Layer | None) -> Distribution:
        if self.distribution == "auto":
            if len(field.classes) == 2 and feeder and feeder.key == "sigmoid":
                return TWO_CLASSES
            return CATEGORICAL if field.classes else GAUSSIAN
        found = (FOR_CLASSES if field.classes else FOR_VALUES).get(self.distribution)
        if found is None or (found is TWO_CLASSES and len(field.classes) != 2):
            holds = field.describe() if field.classes else "numbers"
            raise Fault(
                f"cannot use a {self.distribution} distribution for {field.name!r}, which holds "
                f"{holds}.",
                Change("Choose the distribution automatically", {"distribution": None}),
            )
        return found


def _find(schema: Schema, name: str, role: Role, setting_name: str) -> DataField:
    if field := schema.find(name, role):
        return field
    usual = schema.find("", role) or schema.find("", "input")
    remedy = Change(f"Use {usual.name}", {setting_name: usual.name}) if usual else None
    lacks = f"no field {name!r}" if name else f"no {role}"
    names = listed([field.name for field in schema.fields])
    raise Fault(f"finds {lacks} in the data, which has {names or 'no fields'}.", remedy)


def _needed(field: DataField, distribution: Distribution) -> TensorType:
    return TensorType((1,) if distribution is TWO_CLASSES else field.shape or (len(field.classes),))


def _check_shape(given: Incoming, needed: TensorType, field: DataField) -> None:
    if given.type == needed:
        return
    purpose = f"the {field.describe()} of" if field.classes else "the values of"
    message = f"needs {needed} for {purpose} {field.name!r} but gets {given}."
    if not needed.spatial and given.type.spatial:
        raise Fault(message, Insert("flatten"))
    if needed.spatial and not given.type.spatial:
        raise Fault(message, Insert("reshape"))
    if len(given.type.shape) != len(needed.shape):
        raise Fault(message, Insert("reshape") if given.type.size == needed.size else None)
    if given.type.width != needed.width:
        raise Fault(message, MatchTarget(needed.width))
    raise SpatialMismatch(message, Insert("resize"))
