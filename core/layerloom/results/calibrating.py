"""Measure how sure a trained network may be, and build that into it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from layerloom.analysis.analyse import analyse
from layerloom.inspection.structure import Structure
from layerloom.project import edits
from layerloom.project.graph import Node
from layerloom.runtime.fit.splits import epoch_order
from layerloom.scoring.calibration import FEWEST_SAMPLES, Calibration
from layerloom.scoring.target import Target
from layerloom.training.network import Network, compiled
from layerloom.training.scorer import Scorer
from layerloom.training.session import Session

_MOST_PAST = 4000  # samples


def calibrate(session: Session) -> dict[str, Calibration]:
    """By the Output's name. The session's network then answers with it."""
    splits, signature = session.dataset.splits, session.network.signature
    targets = [session.targets[n] for n in signature.reported if session.targets[n].is_calibrated]
    if not targets:
        return {}
    has_enough = len(splits.validation) >= FEWEST_SAMPLES
    rows = splits.validation if has_enough else np.append(splits.train, splits.validation)
    outcomes, found = Scorer(session).evaluate(rows).outcomes, {}
    for target, node in ((t, _output_nodes(session.network)[t.output.name]) for t in targets):
        measured = target.calibration(outcomes[target.output.name])
        if target.drifts and has_enough and measured.margins:
            measured = measured.replace(margins=_widened(session, target, measured.margins))
        # Training samples give narrow intervals, which coverage shows, but a harmful temperature.
        if not has_enough or node.settings.get("temperature", "auto") != "auto":
            measured = measured.replace(temperature=1.0)
        if measured != Calibration():
            found[target.output.name] = measured
    use_calibration(session.network, found)
    vars(session).pop("targets", None)
    return found


def _widened(
    session: Session, target: Target[Any], margins: tuple[float, ...]
) -> tuple[float, ...]:
    """One stretch of time may be calmer than most, so the margins must hold for the past too."""
    past = np.concatenate(session.dataset.splits[:2])
    outcomes = Scorer(session).evaluate(epoch_order(past, 0, 0)[:_MOST_PAST]).outcomes
    return tuple(
        map(max, margins, target.calibration(outcomes[target.output.name]).margins or margins)
    )


def use_calibration(network: Network, found: Mapping[str, Calibration]) -> None:
    """A temperature goes into the source, so that every export has it."""
    project, signature = network.project, network.signature
    for name, each in found.items():
        if each.temperature != 1:
            node = _output_nodes(network)[name]
            project = edits.set_settings(project, node.id, {"temperature": each.temperature})
    if project is not network.project:
        network.source, network.namespace = compiled(analyse(project), project.title)
        # Layers' classes too, or they would call the old source's functions, unheard by probes.
        for layer in network.module.modules():
            if type(layer).__module__ == network.namespace["__name__"]:
                layer.__class__ = network.namespace[type(layer).__name__]
    outputs = [
        replace(o, margins=found[o.name].margins) if o.name in found else o
        for o in signature.outputs
    ]
    network.source = replace(network.source, signature=replace(signature, outputs=outputs))


def _output_nodes(network: Network) -> dict[str, Node]:
    places = Structure(network.project, network.analysis).outputs
    return {t.name: p.step.node for t, p in zip(network.signature.outputs, places, strict=True)}
