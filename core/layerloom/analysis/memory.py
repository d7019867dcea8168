"""Refusing a network that cannot fit, before any of it is allocated."""

from dataclasses import replace

from layerloom.analysis.costs import training_memory
from layerloom.analysis.result import Analysis
from layerloom.project.document import Project
from layerloom.runtime.base.errors import UserError


def require_room(project: Project, analysis: Analysis, room: float, place: str) -> None:
    """`room` is the bytes that `place` has."""
    whole = training_memory(project, analysis)
    if whole.total <= room:
        return
    shares = (
        (step, training_memory(project, replace(analysis, steps={step.node.id: step})))
        for step in analysis.network
    )
    step, share = max(shares, key=lambda each: each[1].total)
    if 2 * share.activations > share.total:
        cause = f"gives {step.plan.output} for each of {whole.batch:,} samples in a batch"
        advice = "Try a smaller batch size, or shrink it."
    else:
        cause, advice = f"has {step.plan.parameters:,} parameters", "Shrink its input or its width."
    raise UserError(
        f"Training would need about {whole.total / 1e9:,.1f} GB of memory, and {place} has "
        f"{room / 1e9:,.1f} GB. The largest part is {step.node.name}, which {cause}. {advice}"
    )
