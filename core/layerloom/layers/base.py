"""What every layer spec provides, and what it is told about its place in the graph."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import ClassVar, Literal

from layerloom.layers.faults import Dissolve, Fault, Insert, NoTarget, Remedy
from layerloom.layers.tensor_type import Arrangement, TensorType
from layerloom.project.schema import DataField, Schema
from layerloom.project.settings import Settings
from layerloom.runtime.model.signature import Scaling
from layerloom.scoring.distributions import Distribution

Width = int | Literal["auto"]
Spans = tuple[tuple[int, float], ...]  # along each axis: the positions read, and the stride

LAYERS: dict[str, type["Layer"]] = {}


class Family(Enum):
    TERMINAL = "Input and output"
    DENSE = "Dense"
    CONVOLUTION = "Convolution"
    POOLING = "Pooling"
    ACTIVATION = "Activation"
    SEQUENCE = "Sequence"
    GRAPH = "Graph"
    NORMALISATION = "Normalisation"
    REGULARISATION = "Regularisation"
    SHAPE = "Shape"
    MERGE = "Branch and merge"
    OBJECTIVE = "Losses and samples"
    BLOCK = "Blocks of this project"


OUTERMOST = Family.TERMINAL, Family.OBJECTIVE  # These cannot stand inside a block.


@dataclass(frozen=True)
class Port:
    name: str
    merges: bool = False  # takes two or more wires
    optional: bool = False

    @property
    def wires_needed(self) -> int:
        return 2 if self.merges else int(not self.optional)


# This, Site and Plan are made for every node at each edit; frozen ones are slow to make.
@dataclass
class Incoming:
    type: TensorType
    name: str
    layer: "Layer"
    turn: int = 0  # when it is computed; of a skip connection and its branch, the branch is later
    on_wire: TensorType | None = None  # if `type` is how it was laid out for the layer

    def __str__(self) -> str:
        if self.on_wire and self.on_wire.shown != self.type.shown:
            return f"{self.on_wire} (from {self.name}, read as {self.type})"
        return f"{self.type} (from {self.name})"


@dataclass
class Site:
    inputs: tuple[Incoming, ...]
    wanted: TensorType | None  # what an Output or a Reshape downstream needs from this node
    schema: Schema
    smallest_batch: int

    @property
    def input(self) -> TensorType:
        return self.inputs[0].type

    def flat_input(self) -> TensorType:
        if self.input.spatial:
            raise Fault(
                f"needs a flat list of values but gets {self.inputs[0]}, which is "
                f"{self.input.size:,} values once flattened.",
                Insert("flatten"),
            )
        return self.input

    def spatial_input(self) -> TensorType:
        if not self.input.spatial:
            raise Fault(
                f"works on images or signals (channels × positions) but gets a flat list of "
                f"{self.inputs[0]}. Use it before flattening, or put a Reshape in front of it."
            )
        return self.input

    def sequence_input(self) -> TensorType:
        if self.input.layout != "steps":
            raise Fault(
                f"needs a sequence or an image but gets {self.inputs[0]}.",
                None if self.input.spatial else Insert("repeat"),
            )
        return self.input

    def target(self) -> TensorType:
        if self.wanted is None:
            raise NoTarget(
                "is set to take its size from the target, but does not lead straight to an "
                "Output. Wire it to one, or type a size."
            )
        return self.wanted

    def width(self, width: Width) -> int:
        return self.target().width if width == "auto" else width


@dataclass(frozen=True)
class Binding:
    """The field that an Input reads or an Output predicts."""

    field: DataField
    scaling: Scaling
    distribution: Distribution | None = None
    weight: float = 1.0
    absorbs_feeder: bool = False  # the loss applies the Softmax or Sigmoid drawn before it
    balanced: bool = False
    smoothing: float = 0.0


@dataclass
class Plan:
    """A layer worked out for its site: its shapes, its cost and its PyTorch source."""

    output: TensorType
    module: str | None = None  # the expression that constructs it, if it has state
    # {0}, {1}, ... are inputs; also {edges}, {index}, {mask}, and {masks[1]} for a later input's
    call: str = "{module}({0})"
    setup: tuple[str, ...] = ()  # statements that follow its construction
    penalty: str = ""  # a term for the loss, written like `call`
    definition: str | None = None  # a class or functions that torch lacks
    parameters: int = 0
    frozen: bool = False
    multiply_adds: int = 0
    passes: int = 1  # how often the inside of a block is run
    summary: str = ""
    idle_settings: tuple[str, ...] = ()  # those with no effect here
    further_outputs: tuple[TensorType, ...] = ()
    pools_nodes: bool = False
    per_edge: bool | None = None  # whether it gives rows for edges; None if as its first input
    sets_padding: bool = False  # its output says which mask goes with it, if any
    spans: Spans = ()
    rounding: str | None = None  # how it dropped positions at the edge, if it did
    warning: Fault | None = None
    binding: Binding | None = None


class Layer(Settings):
    """A subclass with a `key` is registered. Its docstring is the explanation that users read."""

    key: ClassVar[str]
    title: ClassVar[str]
    family: ClassVar[Family]
    formula: ClassVar[str]
    stem: ClassVar[str]  # new nodes are named stem1, stem2, ...; the key by default
    synonyms: ClassVar[tuple[str, ...]] = ()  # other names that a search should find it by
    inputs: ClassVar[tuple[Port, ...]] = (Port("in"),)
    outputs: ClassVar[tuple[Port, ...]] = (Port("out"),)
    width_setting: ClassVar[str | None] = None  # the setting that may be "auto"
    arrangement: ClassVar[Arrangement] = "channels"  # how it needs a sequence laid out
    skips_padding: ClassVar[bool] = False  # padding cannot affect what it gives for real steps
    takes_tokens: ClassVar[bool] = False
    separate_inputs: ClassVar[bool] = False  # they need not have the same axes or length
    is_random: ClassVar[bool] = False  # in training, if its family does not say so
    keeps_width: ClassVar[bool] = False
    wraps: ClassVar[bool] = False  # its call may share a line with the call that feeds it

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: object) -> None:
        if "key" in vars(cls):
            if taken := LAYERS.get(cls.key):
                raise ValueError(f"the key {cls.key!r} is already that of the layer {taken.title}")
            cls.stem = vars(cls).get("stem", cls.key)
            LAYERS[cls.key] = cls

    @classmethod
    def explanation(cls) -> str:
        return " ".join((inspect.getdoc(cls) or "").split())

    @classmethod
    def with_ports_for(cls, settings: Mapping[str, object]) -> type["Layer"]:
        """The spec of a node with these raw settings, for a layer whose ports follow from them."""
        return cls

    def plan(self, site: Site) -> Plan:
        """Raise Fault if the layer cannot work at this site."""
        raise NotImplementedError

    def curve(self, x: float) -> float | None:
        """What it makes of one value, if it treats each value alone."""
        return None

    def takes(self, given: TensorType, schema: Schema) -> Arrangement:
        return self.arrangement

    def against_looking_ahead(self) -> Remedy | None:
        """What would stop a step's result depending on later steps; None if it does not."""
        return None if self.skips_padding or not self.outputs else Dissolve()

    def planned(self, site: Site) -> Plan:
        """`plan`, and what the settings that a base class declares add to it."""
        return self.plan(site)

    def needs(self, schema: Schema, feeder: "Layer | None") -> TensorType | None:
        """What an end of the drawing must be given, if the data decides that."""
        return None

    def wants(self, wanted: TensorType | None) -> TensorType | None:
        """What should come in, given what is needed to come out, if anything is."""
        return wanted if self.keeps_width else None


def code(function: str, *arguments: object, **options: tuple[object, object]) -> str:
    """The source of a call. An option is (value, default), and is left out at its default."""
    named = (f"{name}={value}" for name, (value, default) in options.items() if value != default)
    return f"{function}({', '.join([*map(str, arguments), *named])})"
