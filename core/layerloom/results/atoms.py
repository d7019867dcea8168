"""Molecules drawn with each atom coloured by its part in the answer."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from layerloom.data.kinds.molecule.drawing import at_atoms, drawn
from layerloom.figures.kinds import Picture, Tiles
from layerloom.inspection.probed_network import ProbedNetwork, array, followed
from layerloom.runtime.kinds.molecule.molecules import Molecules
from layerloom.runtime.model.source import Array, Source
from layerloom.scoring.charts import MOST_PICTURES


def reads_molecules(probed: ProbedNetwork) -> bool:
    return any(each.holds == "molecule" for each in probed.signature.inputs)


def colour_key(probed: ProbedNetwork, output: int = 0) -> str:
    terminal = probed.signature.outputs[output]
    if terminal.classes:
        return "orange atoms speak for the answer, and blue ones against it"
    names = terminal.label_names or probed.dataset.encoding.fields[terminal.field].feature_names()
    return f"orange atoms raise {names[0]}, and blue ones lower it"


def coloured(
    probed: ProbedNetwork, inputs: Sequence[Tensor], smiles: Sequence[str], output: int = 0
) -> list[Picture]:
    """`smiles` are the canonical ones of the first molecules among the `inputs`."""
    (of_atoms, of_fragments), pictures = _parts(probed, inputs, output), []
    for number, each in enumerate(smiles):
        parts = of_atoms[array(inputs[-1]) == number]
        parts += sum(at_atoms(each, fingerprints[number]) for fingerprints in of_fragments)
        pictures.append(Picture(drawn(each, parts), "image", (0, 255), each, is_drawing=True))
    return pictures


def tried_molecules(
    probed: ProbedNetwork, inputs: Sequence[Tensor], source: Source, rows: Array
) -> Tiles:
    assert isinstance(source, Molecules)
    pictures = coloured(probed, inputs, source.smiles.take(rows[:MOST_PICTURES]).texts())
    return Tiles("Atoms", colour_key(probed), pictures)


@torch.enable_grad()
def _parts(
    probed: ProbedNetwork, inputs: Sequence[Tensor], output: int
) -> tuple[Array, list[Array]]:
    """As in Grad-CAM: what each atom brings to the pooling, times the answer's gradient there.

    And the same for each place of any fingerprint that the network reads.
    """
    steps = [each.step for each in probed.structure.places.values() if "/" not in each.path]
    pooling = (each for each in steps if each.plan.pools_nodes and each.inputs[0].per_node)
    pooled = list(dict.fromkeys(each.wires[0].source for each in pooling))
    bound = ((each.node.id, each.plan.binding) for each in steps)
    fingerprints = [name for name, each in bound if each and each.field.holds == "fingerprint"]
    probed.module.eval()
    values = probed.trace(inputs, dict.fromkeys(pooled + fingerprints, followed))
    raw = probed.raw(values)[output]
    if not probed.signature.outputs[output].classes:
        answer = raw[:, 0]
    else:
        answer = raw[:, 0].abs() if raw.shape[1] == 1 else raw.amax(1) - raw.mean(1)
    brought = [values[each] for each in pooled + fingerprints]
    gradients = torch.autograd.grad(answer.sum(), brought, materialize_grads=True)
    parts = [array((v * g).flatten(1)) for v, g in zip(brought, gradients, strict=True)]
    of_atoms = sum((each.sum(1) for each in parts[: len(pooled)]), np.zeros(len(inputs[-1])))
    return of_atoms, parts[len(pooled) :]
