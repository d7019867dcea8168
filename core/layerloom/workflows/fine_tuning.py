"""From a trained head on frozen layers to a project that lets those layers learn too, slowly."""

import math
from pathlib import Path

from layerloom.analysis.analyse import analyse
from layerloom.analysis.result import Analysis, Step
from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.runtime.base.errors import UserError

_RATE, _PRETRAINED_SHARE = 0.001, 0.02
_WORK = 8 * 10**12  # multiply-adds, which take two processor cores a few minutes
_PASSES = 3  # of a layer that learns: one forwards and two backwards
_FEWEST_EPOCHS, _USUAL_EPOCHS, _MOST_EPOCHS = 2, 4, 10
_BATCH = 16


def can_fine_tune(project: Project) -> bool:
    return bool(project.start_from) and any(n.settings.get("frozen") for n in project.graph.nodes)


def fine_tuning(project: Project, run: Path) -> Project:
    """It starts from the `run` of this project. As many of the last frozen layers learn as leave
    time for a few epochs, and always one."""
    analysis = analyse(project)
    if not (can_fine_tune(project) and (frozen := _frozen(analysis))):
        raise UserError("Only a network with frozen, pretrained layers can be fine-tuned.")
    samples, work = project.data_schema.samples.train, 0
    for step in reversed(frozen):
        further = _PASSES * samples * step.plan.multiply_adds
        if work and _USUAL_EPOCHS * (work + further) > _WORK:
            break
        changes = {"frozen": None, "rate_share": _PRETRAINED_SHARE}
        for use in (
            each for each in analysis.network if step.node.id in (each.node.id, each.shares)
        ):
            project = edits.set_settings(project, use.node.id, changes)
        work += further
    epochs = min(max(math.floor(_WORK / max(work, 1)), _FEWEST_EPOCHS), _MOST_EPOCHS)
    recipe = project.recipe.changed(epochs=epochs, batch_size=_BATCH, learning_rate=_RATE)
    return project.replace(recipe=recipe, start_from=str(run))


def _frozen(analysis: Analysis) -> list[Step]:
    """A use that shares another's weights follows that one."""
    return [s for s in analysis.network if s.node.settings.get("frozen") and not s.shares]
