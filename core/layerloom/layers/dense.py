"""Fully connected layers."""

from layerloom.layers.base import Family, Layer, Plan, Site, Width, code
from layerloom.layers.faults import Fault, Insert
from layerloom.layers.tensor_type import TensorType
from layerloom.project.settings import setting


class Linear(Layer):
    """Each unit takes a weighted sum of all the inputs and adds a bias. It is also called a dense
    or fully connected layer."""

    key = "linear"
    title = "Linear"
    family = Family.DENSE
    formula = "y = W x + b"
    width_setting = "units"

    units: Width = setting(64, "How many values come out. Auto takes that from the target.")
    bias: bool = setting(True, "Add a learned offset to each unit.", advanced=True)

    def plan(self, site: Site) -> Plan:
        if site.input.spatial:
            raise Fault(
                f"needs a flat list of values but gets {site.inputs[0]}, which is "
                f"{site.input.size:,} values once flattened.",
                Insert("flatten"),
            )
        features, units = site.input.width, site.width(self.units)
        return Plan(
            TensorType((units,)),
            code("nn.Linear", features, units, bias=(self.bias, True)),
            parameters=units * (features + self.bias),
            multiply_adds=units * features,
            summary=f"{features} → {units}",
        )
