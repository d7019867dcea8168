"""Layers that read a sequence one step at a time. They mask padding and never pack it."""

from typing import ClassVar, Literal

from layerloom.layers.base import Family, Layer, Plan, Port, Site, code
from layerloom.layers.faults import Change, Dissolve, Fault, Insert, Remedy
from layerloom.layers.tensor_type import TensorType
from layerloom.layers.weights import Learned
from layerloom.project.settings import setting

_LAST_STEP = '''
def last_step(x: Tensor, mask: Tensor) -> Tensor:
    """Each sequence's last step before its padding."""
    last = mask.sum(1).view(-1, 1, 1) - 1
    return x.gather(1, last.expand(-1, 1, x.shape[2]))[:, 0]
'''
_BOTH_ENDS = '''
def both_ends(x: Tensor, mask: Tensor | None = None) -> Tensor:
    """What each direction gives once it has read everything."""
    ahead, back = x.chunk(2, dim=2)
    last = ahead[:, -1] if mask is None else last_step(ahead, mask)
    return torch.cat([last, back[:, 0]], dim=1)
'''
_FIRST_STATE = """
def first_state(state: Tensor, count: int, cell: bool) -> Tensor | tuple[Tensor, Tensor]:
    hidden = state.expand(count, -1, -1).contiguous()
    return (hidden, torch.zeros_like(hidden)) if cell else hidden
"""
_KEEP_MEMORY = '''
def keep_memory(layer: nn.Module, bias: float) -> None:
    """Bias the gate that keeps the state, which is the second of LSTM's and of GRU's."""
    for module in layer.modules():
        for name, values in module.named_parameters(recurse=False):
            if name.startswith("bias_hh"):
                nn.init.constant_(values.data.split(module.hidden_size)[1], bias)
'''
_BIDIRECTIONAL = '''
class Bidirectional(nn.Module):
    """Stacked layers whose backward direction starts at each sequence's own end."""

    def __init__(self, kind: type, features: int, units: int, layers: int, **options) -> None:
        super().__init__()
        self.dropout = nn.Dropout(options.pop("dropout", 0))
        self.layers = nn.ModuleList(
            nn.ModuleList(kind(size, units, batch_first=True, **options) for _ in range(2))
            for size in [features] + [2 * units] * (layers - 1)
        )

    def forward(self, x: Tensor, mask: Tensor, state: Tensor | None = None) -> Tensor:
        steps = torch.arange(x.shape[1], device=x.device)
        order = torch.where(mask, mask.sum(1, keepdim=True) - 1 - steps, steps)[..., None]
        for depth, (ahead, back) in enumerate(self.layers):
            x = self.dropout(x) if depth else x
            behind = back(x.gather(1, order.expand_as(x)), state)[0]
            x = torch.cat([ahead(x, state)[0], behind.gather(1, order.expand_as(behind))], dim=2)
        return x
'''


def _picked(sequence: str, step: str, given: TensorType) -> tuple[str, list[str]]:
    """The source that takes a step of `sequence`, and the helpers that it calls."""
    if step == "both ends":
        mask = ", {mask}" if given.padding else ""
        return f"both_ends({sequence}{mask})", [_LAST_STEP, _BOTH_ENDS]
    if step == "last" and given.padding:
        return f"last_step({sequence}, {{mask}})", [_LAST_STEP]
    return f"{sequence}[:, {-1 if step == 'last' else 0}]", []


class _Recurrent(Learned):
    family = Family.SEQUENCE
    inputs = (Port("in"), Port("state", optional=True))
    arrangement = "steps"
    skips_padding = True
    gates: ClassVar[int]

    units: int = setting(64, "The size of the hidden state.")
    gives: Literal["last step", "every step"] = setting(
        "last step", "One summary of the sequence, or a sequence again."
    )
    layers: int = setting(1, "How many are stacked.", high=16)
    bidirectional: bool = setting(False, "Also read backwards, which doubles what comes out.")
    dropout: float = setting(
        0.0, "The share of values to zero between stacked layers.", low=0, high=0.99, advanced=True
    )

    def plan(self, site: Site) -> Plan:
        given, directions = site.sequence_input(), 1 + self.bidirectional
        kind, definitions = f"nn.{self.title}", []
        own_directions = self.bidirectional and given.padding
        state = ""
        if site.inputs[1:]:
            self._check_state(site)
            count = 1 if own_directions else self.layers * directions
            state = f", first_state({{1}}, {count}, cell={self.key == 'lstm'})"
            definitions.append(_FIRST_STATE)
        if own_directions:
            module = code(
                "Bidirectional", kind, given.width, self.units, self.layers, **self._options()
            )
            call = f"{{module}}({{0}}, {{mask}}{state})"
            definitions.append(_BIDIRECTIONAL)
        else:
            module = code(
                kind,
                given.width,
                self.units,
                num_layers=(self.layers, 1),
                batch_first=(True, False),
                bidirectional=(self.bidirectional, False),
                **self._options(),
            )
            call = f"{{module}}({{0}}{state})[0]"
        output = given.with_width(self.units * directions)
        if self.gives == "last step":
            output = TensorType((output.width,))
            call, helpers = _picked(call, "both ends" if self.bidirectional else "last", given)
            definitions += helpers
        widths = [given.width] + [self.units * directions] * (self.layers - 1)
        weights = sum(directions * self.gates * self.units * (each + self.units) for each in widths)
        return Plan(
            output,
            module,
            call,
            setup=self._setup(),
            definition="\n".join([*definitions, _KEEP_MEMORY] if self._setup() else definitions),
            parameters=weights + 2 * self.gates * self.units * directions * self.layers,
            multiply_adds=weights * given.spatial[0],
            summary=f"{'Bi' if self.bidirectional else ''}{self.title} {self.units}"
            + (f" × {self.layers}" if self.layers > 1 else ""),
            idle_settings=() if self.layers > 1 else ("dropout",),
        )

    def against_looking_ahead(self) -> Remedy | None:
        forwards = Change("Read forwards only", {"bidirectional": None, "gives": "every step"})
        return forwards if self.bidirectional or self.gives == "last step" else None

    def _options(self) -> dict[str, tuple[object, object]]:
        return {"dropout": (self.dropout if self.layers > 1 else 0, 0)}

    def _setup(self) -> tuple[str, ...]:
        return ()

    def _check_state(self, site: Site) -> None:
        state = site.inputs[1]
        if state.type.shape != (self.units,):
            fits = None if state.type.spatial else Insert("linear", {"units": self.units}, wire=1)
            raise Fault(f"needs a first state of {self.units} values but gets {state}.", fits)


class RNN(_Recurrent):
    """Updates a hidden state at each step of a sequence, or each row of an image. Gradients fade
    over many steps, so its memory is short."""

    key = "rnn"
    title = "RNN"
    formula = "h[t] = tanh(W x[t] + U h[t − 1] + b)"
    gates = 1

    activation: Literal["tanh", "relu"] = setting("tanh", "Bends each new state.", advanced=True)

    def _options(self) -> dict[str, tuple[object, object]]:
        return super()._options() | {"nonlinearity": (f'"{self.activation}"', '"tanh"')}


class _Gated(_Recurrent):
    memory_bias: float = setting(
        0.0,
        "The first bias of the gate that keeps the state. A few units help with long memory.",
        low=0,
        high=20,
        advanced=True,
    )

    def _setup(self) -> tuple[str, ...]:
        return (f"keep_memory({{module}}, {self.memory_bias})",) if self.memory_bias else ()


class LSTM(_Gated):
    """A recurrent layer with a cell that gates write to, keep and read from. It can carry a fact
    across many steps."""

    key = "lstm"
    title = "LSTM"
    formula = "c[t] = f · c[t − 1] + i · g; h[t] = o · tanh(c[t])"
    gates = 4


class GRU(_Gated):
    """A recurrent layer whose gate blends the old state with a new one. It remembers about as well
    as an LSTM, with fewer weights."""

    key = "gru"
    title = "GRU"
    formula = "h[t] = z · h[t − 1] + (1 − z) · n"
    gates = 3


class PickStep(Layer):
    """Keeps one step of a sequence. Both ends takes the first half of the features from the last
    step and the rest from the first, which sums up a bidirectional layer."""

    key = "pick_step"
    title = "Pick step"
    stem = "step"
    family = Family.SEQUENCE
    formula = "y = x[t]"
    arrangement = "steps"
    skips_padding = True

    step: Literal["last", "first", "both ends"] = setting("last", "Which step to keep.")

    def plan(self, site: Site) -> Plan:
        given = site.sequence_input()
        if self.step == "both ends" and given.width % 2:
            raise Fault(
                f"cannot halve the {given.width} features of {site.inputs[0]}.",
                Change("Keep the last step", {"step": None}),
            )
        call, helpers = _picked("{0}", self.step, given)
        output = TensorType((given.width,))
        return Plan(output, call=call, definition="\n".join(helpers), summary=self.step)

    def against_looking_ahead(self) -> Remedy | None:
        return Dissolve()
