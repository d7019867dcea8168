"""Where random values and targets enter the drawing, and where new samples leave it."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

from layerloom.layers.base import Family, Layer, Plan, Port, Site, code
from layerloom.layers.faults import Change, Fault
from layerloom.layers.tensor_type import Arrangement, TensorType
from layerloom.layers.terminals import check_shape, find_field
from layerloom.project.schema import MAX_RANK, DataField, Schema, format_shape
from layerloom.project.settings import setting

_MOST_NOISE = 64


@dataclass(kw_only=True)
class FieldPlan(Plan):
    """Of a node that reads or makes a field of the data, and is no Input or Output."""

    field: DataField


def _require_rows(schema: Schema) -> None:
    if schema.graph_task:
        raise Fault("cannot be used with graph data, whose batches are not rows of samples.")


_NOISE = '''
class Noise(nn.Module):
    """New random values for each sample of a batch; when predicting, their mean."""

    sets_the_task = True  # so it stays random in validation

    def __init__(self, *shape: int, uniform: bool = False) -> None:
        super().__init__()
        self.shape, self.uniform = shape, uniform

    def forward(self, batch: Tensor) -> Tensor:
        size = batch.shape[0], *self.shape
        if not self.training:
            return torch.full(size, 0.5 if self.uniform else 0.0, device=batch.device)
        return (torch.rand if self.uniform else torch.randn)(size, device=batch.device)
'''


class RandomValues(Layer):
    """Draws new random values for each sample, such as the noise that a generator starts from.
    Predictions use their mean."""

    key = "random"
    synonyms = ("noise", "latent", "z")
    title = "Random values"
    stem = "noise"
    family = Family.OBJECTIVE
    formula = "y ~ N(0, 1) or U(0, 1)"
    inputs = ()
    is_random = True

    shape: tuple[int, ...] | Literal["auto"] = setting(
        "auto",
        "How many values, or a shape such as 8×7×7. Auto is as many as a sample of the data has, "
        "up to 64. With more than the data has, a GAN is likelier to leave parts of it out.",
    )
    distribution: Literal["normal", "uniform"] = setting(
        "normal", "Normal has mean 0 and deviation 1. Uniform lies between 0 and 1."
    )

    def plan(self, site: Site) -> Plan:
        _require_rows(site.schema)
        values = math.prod(site.schema.fields[0].shape)
        shape = (min(values, _MOST_NOISE),) if self.shape == "auto" else self.shape
        if len(shape) > MAX_RANK:
            raise Fault(f"can have at most {MAX_RANK} sizes, not {format_shape(shape)}.")
        module = code("Noise", *shape, uniform=(self.distribution == "uniform", False))
        summary = f"Random · {self.distribution}"
        return Plan(TensorType(shape), module, definition=_NOISE, summary=summary)


_ONE_HOT = """
def one_hot(classes: Tensor, count: int) -> Tensor:
    return (classes[:, None] == torch.arange(count, device=classes.device)).float()
"""


class TargetValues(Layer):
    """Puts a target of the data on a wire: a class as 0 or 1 for each class, or standardised
    numbers. It can feed losses and a generator, but never the answer of an Output."""

    key = "target"
    synonyms = ("label", "class", "condition")
    title = "Target"
    family = Family.OBJECTIVE
    formula = "y = one-hot(class), or (x − mean) / deviation"
    inputs = ()

    field: str = setting("", "The target of the data to read.", kind="target field")

    def plan(self, site: Site) -> Plan:
        _require_rows(site.schema)
        field = find_field(site.schema, self.field, "target", "field")
        if field.role != "target":
            raise Fault(
                f"reads {field.name!r}, which is an input. Use an Input for it.",
                Change("Read the data's target", {"field": None}),
            )
        if field.classes and field.shape:
            raise Fault(f"reads a class or numbers, but {field.name!r} holds {field.describe()}.")
        return FieldPlan(
            TensorType((len(field.classes),) if field.classes else field.shape),
            definition=_ONE_HOT if field.classes else None,
            summary=f"Target · {field.name}",
            field=field,
        )


class Samples(Layer):
    """Marks where new data comes out, on the scale of its Input. What leads to it from Random
    values, and perhaps a Target's class, is the generator that sampling runs."""

    key = "samples"
    synonyms: ClassVar[tuple[str, ...]] = ("generate", "generator output")
    title = "Samples"
    family = Family.OBJECTIVE
    formula = "sample = x · deviation + mean"
    outputs = ()

    field: str = setting("", "The field of the data that it makes.", kind="input field")

    def takes(self, given: TensorType, schema: Schema) -> Arrangement:
        return "steps" if self._field(schema).layout == "steps" else "channels"

    def needs(self, schema: Schema, feeder: Layer | None) -> TensorType:
        return TensorType.of(self._field(schema))

    def plan(self, site: Site) -> Plan:
        field = self._field(site.schema)
        check_shape(site.inputs[0], TensorType.of(field), field)
        return FieldPlan(site.input, summary=f"Samples · {field.name}", field=field)

    def _field(self, schema: Schema) -> DataField:
        field = find_field(schema, self.field, "input", "field")
        if not can_be_generated(field):
            raise Fault(f"makes images or the rows of a table, and {field.name!r} is neither.")
        return field


def can_be_generated(field: DataField) -> bool:
    is_row = field.holds == "numbers" and len(field.shape) == 1 and field.layout == "grid"
    return field.role == "input" and (is_row or field.holds == "image")


class DenoisedSamples(Samples):
    """Makes new data from pure noise, in small steps. Each step runs the layers between Noising and
    this node, and moves the sample against the velocity that they give."""

    key = "denoised_samples"
    synonyms = ("diffusion", "flow matching", "sampler")
    title = "Denoised samples"
    stem = "samples"
    formula = "x = x − velocity(x, time) / steps, as time falls from 1 to 0"

    steps: int = setting(50, "More steps follow the flow more closely, and take longer.", high=1000)
    given: Literal["velocity", "clean data"] = setting(
        "velocity", "What the layers before it are trained to give."
    )


_NOISING = '''
class Noising(nn.Module):
    """Gives a point on the line from each sample to pure noise, its time, and the velocity."""

    sets_the_task = True  # so it stays random in validation

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        if not self.training:
            return x, x.new_zeros(x.shape[0], 1), torch.zeros_like(x)
        time = torch.rand(len(x), 1, device=x.device)
        velocity = torch.randn_like(x) - x
        return x + time.view(-1, *[1] * (x.dim() - 1)) * velocity, time, velocity
'''


class Noising(Layer):
    """Moves each sample a random part of the way to pure noise. A diffusion model learns the
    velocity of that move from the noisy sample and the time. Predictions add no noise."""

    key = "noising"
    synonyms = ("diffusion", "flow matching", "forward process")
    title = "Noising"
    family = Family.REGULARISATION
    formula = "velocity = noise − x; noisy = x + time · velocity"
    outputs = (Port("noisy"), Port("time"), Port("velocity"))
    arrangement = "any"
    is_random = True

    def plan(self, site: Site) -> Plan:
        further = TensorType((1,)), site.input
        return Plan(site.input, "Noising()", definition=_NOISING, further_outputs=further)


_TIME_EMBEDDING = '''
def time_embedding(time: Tensor, waves: int) -> Tensor:
    """Sines and cosines of each value, at frequencies from 1 to 100."""
    frequencies = 100 ** (torch.arange(waves, device=time.device) / max(1, waves - 1))
    angles = (time[:, :, None] * frequencies).flatten(1)
    return torch.cat([angles.sin(), angles.cos()], dim=1)
'''


class TimeEmbedding(Layer):
    """Turns a time from 0 to 1 into waves of many frequencies, from which a network can tell nearby
    times apart."""

    key = "time_embedding"
    synonyms = ("timestep", "sinusoidal")
    title = "Time embedding"
    stem = "time"
    family = Family.DENSE
    formula = "y = [sin(f · t), cos(f · t)] for f from 1 to 100"
    wraps = True

    waves: int = setting(8, "How many frequencies. Each gives a sine and a cosine.", high=512)

    def plan(self, site: Site) -> Plan:
        return Plan(
            TensorType((2 * self.waves * site.flat_input().width,)),
            call=code("time_embedding", "{0}", self.waves),
            definition=_TIME_EMBEDDING,
            summary=f"{self.waves} waves",
        )
