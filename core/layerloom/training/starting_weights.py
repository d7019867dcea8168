"""Give a new network the weights of a run, a file or a pretrained network, wherever they fit.

Tensors go by the ids of nodes, as in `layer1.0.conv1.weight`, so renaming a node keeps them.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor, nn

from layerloom.analysis.analyse import analyse
from layerloom.codegen.generate import ModelSource, generate
from layerloom.data.pretrained import locate_weights
from layerloom.runs.folder import run_with_weights
from layerloom.runtime.base.errors import UserError, counted, listed
from layerloom.runtime.model.calling import read_weights
from layerloom.runtime.model.signature import Terminal
from layerloom.training.published_weights import as_drawn, with_grids_resized

_COUNTER = "num_batches_tracked"  # which not every file has, and nothing reads


@dataclass(frozen=True)
class Start:
    weights: dict[str, Tensor]  # named as in the module
    kept: list[str]
    fresh: list[str]

    def __str__(self) -> str:
        fresh = f", and {listed(self.fresh, 6)} from random ones" if self.fresh else ""
        return f"{counted(len(self.kept), 'layer')} started from the given weights{fresh}."


def starting_weights(start_from: str, source: ModelSource, module: nn.Module) -> Start:
    offered = _offered(start_from)
    start = fitting_weights(offered, source, module)
    # An imported network's own file may fit nowhere with other data, and it must still train.
    keys = (
        f"{key}.{name}" for key, _, names in _layers(source, module.state_dict()) for name in names
    )
    if not start.kept and (Path(start_from).is_dir() or offered.keys().isdisjoint(keys)):
        raise UserError(f"No layer of this network fits the first weights in {start_from}.")
    return start


def fitting_weights(offered: Mapping[str, Tensor], source: ModelSource, module: nn.Module) -> Start:
    state = module.state_dict()
    layers = list(_layers(source, state))
    shapes = {f"{key}.{n}": state[own].shape for key, _, ns in layers for n, own in ns.items()}
    offered = with_grids_resized(offered, shapes)
    taken: dict[str, str] = {}  # for each layer's key, the one whose tensors it takes

    def fits(key: str, names: Mapping[str, str]) -> bool:
        return key not in taken.values() and all(
            (found := offered.get(f"{key}.{name}")) is not None and found.shape == state[own].shape
            for name, own in names.items()
        )

    taken |= {key: key for key, _, names in layers if fits(key, names)}
    for key, _, names in (each for each in layers if each[0] not in taken):
        ending = f".{next(iter(names))}"
        others = (each.removesuffix(ending) for each in offered if each.endswith(ending))
        moved = [other for other in others if _is_regrouped(key, other) and fits(other, names)]
        if len(moved) == 1:
            taken[key] = moved[0]
    weights = {
        own: offered[f"{taken[key]}.{name}"]
        for key, _, names in layers
        if key in taken
        for name, own in names.items()
    }
    for node_id, end in terminals_by_node(source).items():
        for key, own in zip(scaling_keys(node_id, end.scaling), end.buffers, strict=False):
            if key in offered and offered[key].numel() == state[own].numel():
                weights[own] = offered[key].reshape(state[own].shape)
    kept, fresh = ([n for key, n, _ in layers if (key in taken) == side] for side in (True, False))
    return Start(weights, kept, fresh)


def scaling_keys(node_id: str, scaling: str) -> list[str]:
    """Where a file keeps the shift and scale of an Input or Output, in place of measured ones."""
    return [f"{node_id}.{scaling}_shift", f"{node_id}.{scaling}_scale"]


def _offered(start_from: str) -> dict[str, Tensor]:
    path = locate_weights(start_from)
    if not (run := run_with_weights(path)):
        return as_drawn(read_weights(path))
    project, state = run.project(), read_weights(run.weights_path)
    layers = _layers(generate(analyse(project), project.title), state)
    return {f"{key}.{name}": state[own] for key, _, names in layers for name, own in names.items()}


def _layers(
    source: ModelSource, state: Mapping[str, Tensor]
) -> Iterator[tuple[str, str, dict[str, str]]]:
    """The key and name of each layer with weights, and its tensors' names here and in `state`."""
    taps, seen = source.taps(), set()
    for place in taps.places:
        owner = taps.submodules.get(place.path)
        if owner and not place.step.repeats and owner not in seen:
            seen.add(owner)
            own = (n for n in state if n.startswith(f"{owner}.") and not n.endswith(_COUNTER))
            if names := {_as_in_torch(name.removeprefix(f"{owner}.")): name for name in own}:
                yield place.path.replace("/", "."), place.name, names


def terminals_by_node(source: ModelSource) -> dict[str, Terminal]:
    ends = [place for place in source.taps().places if place.step.plan.binding]
    ids = (place.path for place in sorted(ends, key=lambda place: bool(place.step.wires)))
    return dict(zip(ids, source.signature.inputs + source.signature.outputs, strict=True))


def _as_in_torch(name: str) -> str:
    """On padded texts, a bidirectional layer is a module for each depth and direction."""
    if found := re.fullmatch(r"layers\.(\d+)\.([01])\.(\w+_[ih]h)_l0", name):
        depth, direction, tensor = found.groups()
        return f"{tensor}_l{depth}" + ("_reverse" if direction == "1" else "")
    return name


def _is_regrouped(one: str, other: str) -> bool:
    """Whether they differ only by blocks that were put around one of them."""
    short, long = sorted((one.split("."), other.split(".")), key=len)
    remaining = iter(long[:-1])
    return short[-1] == long[-1] and all(part in remaining for part in short[:-1])
