"""Layers that let a network forecast a series whose level it has never seen."""

from typing import Literal

from layerloom.layers.base import Family, Layer, Plan, Port, Site, Width, code
from layerloom.layers.faults import Change, Fault
from layerloom.layers.tensor_type import TensorType
from layerloom.project.settings import setting

_NORMALISE = '''
def normalise_window(x: Tensor, series: int) -> tuple[Tensor, Tensor]:
    """The first features as changes from their last step; and that step with their spread."""
    values, last = x[:, :, :series], x[:, -1:, :series]
    spread = ((values - values.mean(1, keepdim=True)).square().mean(1, keepdim=True) + 1e-5).sqrt()
    window = torch.cat([(values - last) / spread, x[:, :, series:]], dim=2)
    return window, torch.cat([last, spread], dim=2).flatten(1)
'''

_RESTORE = '''
def restore_level(x: Tensor, level: Tensor) -> Tensor:
    """Changes in units of the window's spread, as values of the series."""
    last, spread = level[:, None].chunk(2, dim=2)
    return (x.unflatten(1, (-1, last.shape[2])) * spread + last).flatten(1)
'''

_LINEAR_FORECAST = '''
class LinearForecast(nn.Module):
    """A weighted sum of the whole window. It is fitted before training, and then stays."""

    def __init__(self, values: int, units: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(units, values))
        self.register_buffer("bias", torch.zeros(units))

    def forward(self, window: Tensor) -> Tensor:
        return F.linear(window.flatten(1), self.weight, self.bias)
'''


class NormaliseWindow(Layer):
    """Measures each window of a series from its last value, in units of its own spread, so that a
    trend never leads beyond what training saw. Wire its level to a Restore level."""

    key = "normalise_window"
    synonyms = ("revin", "instance norm", "detrend", "forecast")
    title = "Normalise window"
    stem = "normalise"
    family = Family.NORMALISATION
    formula = "y = (x − last) / deviation"
    arrangement = "steps"
    outputs = (Port("out"), Port("level"))

    series: int | Literal["auto"] = setting(
        "auto", "How many of the first features to normalise. Auto is those that are forecast."
    )

    def plan(self, site: Site) -> Plan:
        given = site.sequence_input()
        forecast = max(1, *(each.series for each in site.schema.fields))
        count = forecast if self.series == "auto" else self.series
        if count > given.width:
            raise Fault(
                f"normalises {count} features but gets {site.inputs[0]}.",
                Change(f"Normalise {given.width}", {"series": given.width}),
            )
        return Plan(
            given,
            call=code("normalise_window", "{0}", count),
            definition=_NORMALISE,
            further_outputs=(TensorType((2 * count,)),),
            summary="from the last value",
        )


class RestoreLevel(Layer):
    """Undoes a Normalise window on the forecast. Zeros become the window's last value, so the
    layers before it only have to learn the change."""

    key = "restore_level"
    synonyms = ("revin", "denormalise", "forecast")
    title = "Restore level"
    stem = "restore"
    family = Family.NORMALISATION
    formula = "y = x · deviation + last"
    inputs = (Port("in"), Port("level"))
    keeps_width = True

    def plan(self, site: Site) -> Plan:
        given, level = site.flat_input(), site.inputs[1].type
        if level.spatial or level.width % 2 or level.per_node != given.per_node:
            raise Fault(f"needs the level of a Normalise window but gets {site.inputs[1]}.")
        if given.width % (level.width // 2):
            raise Fault(
                f"cannot share {site.inputs[0]} equally among the {level.width // 2} series of "
                f"{site.inputs[1].name}."
            )
        return Plan(given, call="restore_level({0}, {1})", definition=_RESTORE)


class LinearForecast(Layer):
    """A weighted sum of a window's changes from its last step, and of its other features. It is
    fitted by least squares before training, so a branch that is added to it starts from a good
    forecast and only has to improve on it."""

    key = "linear_forecast"
    synonyms = ("autoregression", "nlinear", "least squares")
    title = "Linear forecast"
    stem = "forecast"
    family = Family.SEQUENCE
    formula = "y = W · flatten(x) + b"
    arrangement = "steps"
    width_setting = "units"

    units: Width = setting("auto", "How many values come out. Auto takes that from the target.")

    def plan(self, site: Site) -> Plan:
        size, units = site.sequence_input().size, site.width(self.units)
        return Plan(
            TensorType((units,)),
            code("LinearForecast", size, units),
            definition=_LINEAR_FORECAST,
            multiply_adds=units * size,
            summary="least squares",
        )
