"""Layers for the columns of a table."""

from layerloom.layers.base import Family, Plan, Site, code
from layerloom.layers.tensor_type import Arrangement, TensorType
from layerloom.layers.weights import Learned
from layerloom.project.schema import Schema
from layerloom.project.settings import setting

_PERIODIC = '''
class Periodic(nn.Module):
    """Each number, with its outliers drawn in, and some learned mixtures of waves over it."""

    def __init__(self, features: int, mixtures: int, waves: int, frequency: float) -> None:
        super().__init__()
        self.frequency = nn.Parameter(torch.randn(features, waves, 1) * 2 * torch.pi * frequency)
        self.phase = nn.Parameter(torch.rand(features, waves, 1) * 2 * torch.pi)
        self.weight = nn.Parameter((torch.rand(features, mixtures, waves) * 2 - 1) / waves**0.5)

    def forward(self, x: Tensor) -> Tensor:
        x = x * torch.rsqrt(1 + (x / 3).square())
        waves = torch.cos(x.flatten(1).t().contiguous()[:, None] * self.frequency + self.phase)
        mixed = torch.bmm(self.weight, waves).permute(2, 0, 1)
        return torch.cat([x, mixed.reshape(x.shape[:-1] + (-1,))], dim=-1)
'''


class Periodic(Learned):
    """Describes each number by learned waves as well as by its value, and draws outliers in. Linear
    layers after it can then learn the sharp steps and bends that trees find in a table."""

    key = "periodic"
    title = "Periodic features"
    synonyms = ("number embedding", "fourier features", "tabular")
    family = Family.DENSE
    formula = "y = x, and for each x: Σ w · cos(2π f x + φ)"

    mixtures: int = setting(4, "How many more values each number gives.", high=64)
    waves: int = setting(16, "How many waves those are mixed from.", high=256, advanced=True)
    frequency: float = setting(
        1.0, "How fine the waves start out, in cycles per deviation.", low=0.001, high=100
    )

    def takes(self, given: TensorType, schema: Schema) -> Arrangement:
        return "steps" if given.members else "channels"

    def plan(self, site: Site) -> Plan:
        given = site.input if site.input.members else site.flat_input()
        width = given.width * (1 + self.mixtures)
        return Plan(
            given.with_width(width),
            code("Periodic", given.size, self.mixtures, self.waves, self.frequency),
            definition=_PERIODIC,
            parameters=given.size * self.waves * (2 + self.mixtures),
            multiply_adds=given.size * self.waves * (1 + self.mixtures),
            summary=f"{given.width} → {width}",
        )
