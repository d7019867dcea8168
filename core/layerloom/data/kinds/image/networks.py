"""The networks that give an answer at each place of an image, as ordinary drawings."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from layerloom.project.document import Project
from layerloom.project.graph import BLOCK_PREFIX, ENTRY, EXIT, Block, Graph, Node, Wire
from layerloom.project.layout import tidy
from layerloom.project.recipe import Recipe
from layerloom.project.schema import Schema

_UNIT = "Conv unit"


class _Sketch:
    """Each node is fed by the one before it, and by any that it `joins`."""

    def __init__(self) -> None:
        self.last, self._nodes, self._wires = "", list[Node](), list[Wire]()
        self._counts = Counter[str]()

    def add(self, type: str, name: str, joins: str = "", **settings: Any) -> str:
        """A name that ends in # is numbered."""
        self._counts[name] += 1
        name = name.replace("#", str(self._counts[name]))
        self._nodes.append(Node(id=name, type=type, name=name, settings=settings))
        self._wires += [Wire(source=each, target=name) for each in (self.last, joins) if each]
        self.last = name
        return name

    def unit(self, name: str, channels: int, repeat: int = 2) -> str:
        return self.add(BLOCK_PREFIX + _UNIT, name, channels=channels, repeat=repeat)

    def down_and_up(self, widths: Sequence[int], repeat_up: int = 2) -> None:
        """Halves the image between the widths, and doubles it back with skip connections."""
        skips = []
        for channels in widths[:-1]:
            skips.append(self.unit("down#", channels))
            self.add("max_pool", "pool#")
        self.unit("bottom", widths[-1])
        for channels, skip in zip(widths[-2::-1], skips[::-1], strict=True):
            self.add("conv_transpose", "deconv#", channels=channels, kernel=2, padding=0)
            self.add("concatenate", "concat#", skip)
            self.unit("up#", channels, repeat_up)

    @property
    def graph(self) -> Graph:
        return tidy(Graph(nodes=tuple(self._nodes), wires=tuple(self._wires)))

    def project(self, schema: Schema, recipe: Recipe) -> Project:
        """It starts with the schema of what it reads, so that other fields count as new."""
        fields = schema.fields[0], schema.find("", "target")
        return Project(
            data_schema=schema.replace(fields=fields),
            recipe=recipe,
            graph=self.graph,
            blocks={_UNIT: _unit()},
        )


def segmenter(schema: Schema, recipe: Recipe, widths: Sequence[int], shrink: int) -> Project:
    """A U-Net. Where all objects are thick, it works on an image that is `shrink` times smaller."""
    sketch = _Sketch()
    sketch.add("input", "image")
    if shrink > 1:
        sketch.add("average_pool", "shrink", size=shrink)
    sketch.down_and_up(widths)
    sketch.add("conv", "classes", channels="auto", kernel=1)
    if shrink > 1:
        sketch.add("upsample", "enlarge", factor=shrink, smooth=True)
    sketch.add("output", "output", distribution="dice")
    return sketch.project(schema, recipe)


def restorer(schema: Schema, recipe: Recipe, widths: Sequence[int], *, adds_input: bool) -> Project:
    """A U-Net, which for a target like its input learns only what to change."""
    sketch = _Sketch()
    image = sketch.add("input", "image")
    sketch.down_and_up(widths)
    channels = schema.fields[0].shape[0] if adds_input else "auto"
    sketch.add("conv", "change" if adds_input else "pixels", channels=channels, kernel=1)
    if adds_input:
        sketch.add("add", "add", image)
    sketch.add("output", "output")
    return sketch.project(schema, recipe)


def detector(schema: Schema, recipe: Recipe) -> Project:
    """A backbone that quarters the image, and then maps of the boxes' sides and centres."""
    sketch = _Sketch()
    sketch.add("input", "image")
    for channels in (16, 32):
        sketch.add("conv", "stem#", channels=channels, stride=2, bias=False)
        sketch.add("batch_norm", "norm#")
        sketch.add("relu", "relu#")
    sketch.down_and_up((32, 64, 96, 128), repeat_up=1)
    features = sketch.last
    sketch.add("conv", "sides", channels=4, weights_start="small normal")
    sides, sketch.last = sketch.last, features
    centres = sketch.add("conv", "centres", channels=schema.fields[-1].shape[1] - 4)
    sketch.last = sides
    sketch.add("concatenate", "maps", centres)
    sketch.add("output", "output")
    return sketch.project(schema, recipe)


def _unit() -> Block:
    sketch = _Sketch()
    sketch.add(ENTRY, "input")
    sketch.add("conv", "conv", channels="$channels", bias=False)
    sketch.add("batch_norm", "norm")
    sketch.add("relu", "relu")
    sketch.add(EXIT, "output")
    description = "Finds patterns among neighbouring pixels."
    return Block(description=description, settings={"channels": 16}, graph=sketch.graph)
