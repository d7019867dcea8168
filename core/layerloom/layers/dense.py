"""Fully connected layers, and fixed features to put before them."""

import math

from layerloom.layers.base import Family, Layer, Plan, Site, Width, code
from layerloom.layers.faults import Change, Fault
from layerloom.layers.tensor_type import TensorType
from layerloom.layers.weights import Affine, Learned
from layerloom.project.settings import setting

_MOST_TERMS = 100_000

_MEMBER_LINEAR = '''
class MemberLinear(nn.Linear):
    """A Linear layer for each member of an ensemble, on batch x members x features."""

    def __init__(self, members: int, features: int, units: int, bias: bool = True) -> None:
        super().__init__(features, members * units, bias)
        self.members = members

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight.view(self.members, -1, self.in_features)
        y = torch.bmm(x.transpose(0, 1), weight.transpose(1, 2)).transpose(0, 1)
        return y if self.bias is None else y + self.bias.view(self.members, -1)
'''


class Linear(Affine):
    """Each unit takes a weighted sum of all the inputs and adds a bias. It is also called a dense
    or fully connected layer, and treats each step of a sequence alike."""

    key = "linear"
    synonyms = ("dense", "fc", "fully connected", "affine", "perceptron")
    title = "Linear"
    family = Family.DENSE
    formula = "y = W x + b"
    width_setting = "units"
    arrangement = "shown"
    skips_padding = True

    units: Width = setting(64, "How many values come out. Auto takes that from the target.")

    def plan(self, site: Site) -> Plan:
        given = site.input if site.input.layout == "steps" else site.flat_input()
        features, units = given.width, site.width(self.units)
        module = ("MemberLinear", given.copies) if given.members else ("nn.Linear",)
        return Plan(
            given.with_width(units),
            code(*module, features, units, bias=(self.bias, True)),
            definition=_MEMBER_LINEAR if given.members else "",
            parameters=given.copies * units * (features + self.bias),
            multiply_adds=units * given.size,
            summary=f"{features} → {units}",
        )

    def initialiser(self, site: Site, plan: Plan) -> str:
        if self.weights_start != "xavier" or not site.input.members:
            return super().initialiser(site, plan)
        # torch would count the units of all the members together.
        limit = math.sqrt(6 / (site.input.width + plan.output.width))
        return f"nn.init.uniform_({{module}}.weight, {-limit:.4g}, {limit:.4g})"


_POLYNOMIAL = '''
class Polynomial(nn.Module):
    """Every product of 1 to `degree` of the features."""

    def __init__(self, features: int, degree: int) -> None:
        super().__init__()
        # Index 0 stands for a factor of 1, which gives the terms of lower degree.
        terms = [[]]
        for _ in range(degree):
            terms = [[*t, i] for t in terms for i in range(max(t, default=0), features + 1)]
        self.register_buffer("terms", torch.tensor(terms[1:]).T, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        factors = F.pad(x, (1, 0), value=1.0)
        product = factors.index_select(1, self.terms[0])
        for place in range(1, len(self.terms)):
            product = product * factors.index_select(1, self.terms[place])
        return product
'''


class Polynomial(Layer):
    """Gives every product of the inputs up to a degree, and has no weights. A single Linear layer
    after it can then fit curves."""

    key = "polynomial"
    title = "Polynomial features"
    stem = "poly"
    family = Family.DENSE
    formula = "a, b → a, b, a², a·b, b², …"

    degree: int = setting(2, "The most factors in one product.", high=20)

    def plan(self, site: Site) -> Plan:
        features = site.flat_input().width
        terms = math.comb(features + self.degree, self.degree) - 1
        if terms > _MOST_TERMS:
            raise Fault(
                f"would make {terms:,} products of {site.inputs[0]}; the limit is {_MOST_TERMS:,}.",
                Change("Lower the degree", {"degree": self.degree - 1})
                if self.degree > 1
                else None,
            )
        return Plan(
            TensorType((terms,)),
            code("Polynomial", features, self.degree),
            definition=_POLYNOMIAL,
            multiply_adds=terms * self.degree,
            summary=f"degree {self.degree}",
        )


_RADIAL = '''
class RadialBasis(nn.Module):
    """How near the input is to each of some centres."""

    def __init__(self, features: int, centres: int, width: float) -> None:
        super().__init__()
        self.centres = nn.Parameter(torch.randn(centres, features))
        self.spread = 2 * features * width**2

    def forward(self, x: Tensor) -> Tensor:
        lengths = x.square().sum(1, keepdim=True) + self.centres.square().sum(1)
        return torch.exp((2 * F.linear(x, self.centres) - lengths) / self.spread)
'''


class RadialBasis(Learned):
    """Each unit answers most when the input is near its centre. The centres start at random and are
    learned; frozen, they give fixed features."""

    key = "rbf"
    synonyms = ("radial basis",)
    title = "RBF features"
    family = Family.DENSE
    formula = "y[i] = exp(−mean (x − c[i])² / (2 · width²))"

    centres: int = setting(32, "How many units there are.")
    width: float = setting(0.5, "How far from its centre a unit still answers.", low=0.01, high=100)

    def plan(self, site: Site) -> Plan:
        features = site.flat_input().width
        return Plan(
            TensorType((self.centres,)),
            code("RadialBasis", features, self.centres, self.width),
            definition=_RADIAL,
            parameters=self.centres * features,
            multiply_adds=self.centres * features,
            summary=f"{self.centres} centres",
        )
