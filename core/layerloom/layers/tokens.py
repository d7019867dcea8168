"""Layers that make the steps of a sequence: from patches of an image, or from learned values."""

import math
from dataclasses import replace
from typing import Literal

from layerloom.layers.base import Family, Layer, Plan, Site, code
from layerloom.layers.faults import Change, Dissolve, Fault, Remedy
from layerloom.layers.tensor_type import TensorType
from layerloom.layers.weights import Learned
from layerloom.project.settings import setting

_PATCHES = '''
def patches(image: Tensor, size: int) -> Tensor:
    """Cut an image into squares, row by row, and flatten each one."""
    squares = image.unflatten(3, (-1, size)).unflatten(2, (-1, size))
    return squares.permute(0, 2, 4, 1, 3, 5).flatten(3).flatten(1, 2)
'''


class Patches(Layer):
    """Cuts an image into squares, or a signal into pieces, and makes each one a step of a
    sequence. With a Linear layer after it, it is how a vision transformer reads a picture."""

    key = "patches"
    synonyms = ("patchify", "vit")
    title = "Patches"
    family = Family.SEQUENCE
    formula = "C × H × W → (H / size · W / size) × (C · size²)"
    wraps = True

    size: int = setting(4, "The length of a patch's side.", high=1024)

    def plan(self, site: Site) -> Plan:
        given = site.spatial_input()
        sides = given.spatial
        if len(sides) > 2:
            raise Fault(f"cuts up images and signals, not a volume such as {site.inputs[0]}.")
        if odd := next((side for side in sides if side % self.size), 0):
            fitting = max(n for n in range(1, self.size) if math.gcd(*sides) % n == 0)
            raise Fault(
                f"cannot cut {site.inputs[0]} into patches of {self.size}: {odd} ÷ {self.size} "
                f"leaves {odd % self.size}.",
                Change(f"Set the size to {fitting}", {"size": fitting}),
            )
        steps = math.prod(side // self.size for side in sides)
        result = TensorType((steps, given.size // steps), "steps")
        summary = f"{steps} patches of {self.size}"
        if len(sides) == 1:
            call = f"{{0}}.unflatten(2, (-1, {self.size})).transpose(1, 2).flatten(2)"
            return Plan(result, call=call, summary=summary)
        return Plan(
            result, call=code("patches", "{0}", self.size), definition=_PATCHES, summary=summary
        )


_TOKENS = '''
class LearnedTokens(nn.Module):
    """The same learned steps for every sample of a batch."""

    def __init__(self, count: int, features: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(0.02 * torch.randn(count, features))

    def forward(self, x: Tensor) -> Tensor:
        return self.weight.expand(x.shape[0], -1, -1)
'''
_WITH_LEADING = '''
def with_leading(mask: Tensor, count: int) -> Tensor:
    """The mask of a sequence that has had steps put in front of it."""
    return torch.cat([mask.new_ones(mask.shape[0], count), mask], dim=1)
'''


class LearnedTokens(Learned):
    """Puts learned steps in front of a sequence. One of them is a class token, which gathers a
    summary through attention. Alone, they are queries for Cross-attention."""

    key = "tokens"
    synonyms = ("class token", "cls", "learned queries")
    title = "Learned tokens"
    family = Family.SEQUENCE
    formula = "y = [w₁, …, wₙ, x₁, x₂, …]"
    arrangement = "steps"
    skips_padding = True
    keeps_width = True

    count: int = setting(1, "How many learned steps there are.", high=4096)
    gives: Literal["tokens and sequence", "tokens alone"] = setting(
        "tokens and sequence", "Whether the sequence that comes in follows them."
    )

    def plan(self, site: Site) -> Plan:
        given = site.sequence_input()
        steps, width = given.shape
        result, call = TensorType((self.count, width), "steps"), "{module}({0})"
        if self.gives == "tokens and sequence":
            leading = given.leading + self.count if given.padding else 0
            result = replace(given, shape=(self.count + steps, width), leading=leading)
            call = f"torch.cat([{call}, {{0}}], dim=1)"
        return Plan(
            replace(result, members=False),
            code("LearnedTokens", self.count, width),
            call,
            definition=f"{_TOKENS}\n{_WITH_LEADING}" if result.leading else _TOKENS,
            parameters=self.count * width,
            summary=f"{self.count} × {width}",
            sets_padding=True,
        )

    def against_looking_ahead(self) -> Remedy | None:
        return Dissolve()  # Every step would move away from its target.
