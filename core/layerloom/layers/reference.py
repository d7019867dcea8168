"""The layer reference, from the specs: python -m layerloom.layers.reference > docs/layers.md"""

import json

from layerloom.layers import LAYERS
from layerloom.layers.base import Family, Layer

_INTRODUCTION = """# Layers

Shapes leave out the batch: `features`, `channels×length`, `channels×height×width` or
`channels×depth×height×width`; a sequence is `steps×features`, and a graph `nodes×features`. Input
sizes and the 1D, 2D or 3D variant follow from the wire. `≤` marks texts of different lengths; a
layer that could not ignore their padding reports a problem.

Flatten, Reshape, Permute, Matrix product and Custom take the axes in the order that the wire shows,
and wires that merge meet axis for axis. Other layers work on the features or channels, or along the
steps or positions. A sequence stays `steps×features` through them, even through a convolution, so
Softmax works on its last axis and on the first axis of anything else. A layer for sequences reads
`channels×length` as [As sequence](#as-sequence-as_sequence) does, and an Output matches features
with its target's channels.

This page is generated from the layer specs.
"""


def layer_reference() -> str:
    parts = [_INTRODUCTION]
    for family in (each for each in Family if each is not Family.BLOCK):
        parts.append(f"## {family.value}\n")
        parts += (_entry(layer) for layer in LAYERS.values() if layer.family is family)
    return "\n".join(parts)


def _entry(layer: type[Layer]) -> str:
    lines = [
        f"### {layer.title} (`{layer.key}`)",
        "",
        layer.explanation(),
        "",
        f"`{layer.formula}`",
    ]
    if layer.described():
        lines += ["", "| Setting | Default | Takes | Meaning |", "|---|---|---|---|"]
    for name, each in layer.described().items():
        lines.append(
            f"| `{name}` | `{json.dumps(each.default)}` | {each.accepts()} | {each.help} |"
        )
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(layer_reference(), end="")
