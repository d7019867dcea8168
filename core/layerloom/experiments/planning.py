"""What a sweep varies, and the project that each of its trials trains."""

import hashlib
import math
from collections.abc import Mapping
from pathlib import Path

from layerloom.analysis.analyse import analyse
from layerloom.analysis.objectives import generator_of
from layerloom.experiments.folder import Method, Plan
from layerloom.experiments.space import Span, Values, marked, with_values
from layerloom.project.data_settings import Split
from layerloom.project.document import Project, with_paths
from layerloom.runtime.base.errors import UserError
from layerloom.scoring.kinds import kind_for, metric_named

USUAL_TRIALS = 20
_MOST_GRID_POINTS = 100_000


def plan_sweep(project: Project, method: Method, trials: int | None, prune: bool) -> Plan:
    """A grid runs whole, unless `trials` is fewer."""
    if project.data is None:
        raise UserError("The project has no data to train on. Choose a file or folder for it.")
    plan = Plan(method=method, trials=trials or USUAL_TRIALS)
    if plan.is_search and not marked(project):
        raise UserError(
            "Nothing is marked to search. Add a setting in the Experiments tab, or with "
            "--set learning_rate=0.0001..0.1."
        )
    space = space_of(project, plan)
    if method == "grid":
        size = math.prod(len(each) for each in space.values() if isinstance(each, list))
        if size > _MOST_GRID_POINTS:
            raise UserError(f"The grid has {size:,} points, too many to try. Use TPE or random.")
        plan = plan.replace(trials=min(size, trials or size))
    return plan.replace(prune=prune and plan.is_search)


def settled(plan: Plan, project: Project, data: str) -> Plan:
    """With its metric and its study, once the project is sound. `data` is the fingerprint."""
    # Workers with the same project and data find the same study, wherever each keeps its files.
    essence = with_paths(project, lambda path: Path(path).name).model_dump_json(
        include={"graph", "blocks", "recipe", "search", "start_from"}
    )
    repeats = 0 if plan.is_search else plan.trials
    digest = hashlib.sha256(f"{essence}{data}{plan.method}{repeats}".encode()).hexdigest()
    return plan.replace(metric=_metric(project), data=data, study=f"layerloom-{digest[:12]}")


def _metric(project: Project) -> str:
    """Losses cannot be compared if the search changes what they measure."""
    steps = analyse(project).network
    outputs = {s.node.id: s.plan.binding for s in steps if s.plan.binding and s.wires}
    in_loss = {*outputs, *(step.node.id for step in steps if step.plan.penalty)}
    loss_varies = any(knob.node in in_loss and not knob.block for knob, _ in marked(project))
    metrics = [name for each in outputs.values() for name in kind_for(each.field).metrics]
    if not outputs and generator_of({step.node.id: step for step in steps}):
        return "distance"  # Opposing losses say nothing of the samples.
    if (wanted := project.recipe.best_by.replace(" ", "_")) in metrics:
        return wanted
    shares = [name for name in metrics if metric_named(name).is_share]
    return (shares or metrics or ["loss"])[0] if loss_varies else "loss"


def space_of(project: Project, plan: Plan) -> dict[str, Values]:
    if plan.method == "seeds":
        return {"seed": [(project.recipe.seed + n) % 2**31 for n in range(plan.trials)]}
    if plan.method == "folds":
        try:
            Split.checked({"folds": plan.trials})
        except UserError as error:
            raise UserError(f"The {error}.") from error
        return {"fold": list(range(1, plan.trials + 1))}
    space = {knob.name: knob.read(text) for knob, text in marked(project)}
    if plan.method != "grid":
        return space
    return {name: v.grid() if isinstance(v, Span) else v for name, v in space.items()}


def trial_project(project: Project, plan: Plan, values: Mapping[str, object]) -> Project:
    if plan.method == "folds" and (data := project.data):
        split = data.split.changed(folds=plan.trials, fold=values["fold"])
        return project.replace(data=data.replace(split=split), search=())
    return with_values(project, values, project).replace(search=())
