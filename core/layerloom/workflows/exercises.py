"""Setting an exercise, and holding a project to its rules."""

from collections.abc import Iterator
from typing import NamedTuple

from pydantic import JsonValue

from layerloom.analysis.places import every_place
from layerloom.analysis.result import Analysis
from layerloom.layers import LAYERS
from layerloom.project.document import Project
from layerloom.project.graph import CUSTOM
from layerloom.project.recipe import Recipe
from layerloom.project.teaching import Exercise
from layerloom.results.wording import format_score, metric_label
from layerloom.runs.folder import Report
from layerloom.runs.history import score_named
from layerloom.runtime.base.errors import UserError, listed
from layerloom.scoring.kinds import kind_for, metric_named


class Rule(NamedTuple):
    text: str
    holds: bool


def with_exercise(project: Project, exercise: Exercise) -> Project:
    """The locked settings keep the values that they have now."""
    targets = [each for each in project.data_schema.fields if each.role == "target"]
    fields = targets or project.data_schema.fields
    known = ["loss", *(name for each in fields for name in kind_for(each).metrics)]
    if (metric := _key(exercise.metric)).rpartition(".")[2] not in known:
        raise UserError(f"This data has no score {exercise.metric!r}, only {listed(known)}.")
    _allowed_layers(exercise)
    values = {name: _value_of(project, name) for name in _parted(exercise.locked)}
    if absent := [name for name, value in values.items() if value is None]:
        raise UserError(
            f"There is no setting {listed(absent)} to lock. Name one of the Training tab, or a "
            "node's as linear1.units."
        )
    return project.replace(exercise=exercise.replace(metric=metric, locked_values=values))


def rules(exercise: Exercise, project: Project, analysis: Analysis) -> Iterator[Rule]:
    """All but the score."""
    if exercise.parameters != "any":
        count = analysis.parameters
        text = f"{count:,} parameters, of at most {exercise.parameters:,}"
        yield Rule(text, count <= exercise.parameters)
    if exercise.epochs != "any":
        count = project.recipe.epochs
        yield Rule(f"{count:,} epochs, of at most {exercise.epochs:,}", count <= exercise.epochs)
    if allowed := _allowed_layers(exercise):
        used = {each.step.node.type for each in every_place(analysis) if each.is_layer}
        others = ", ".join(LAYERS[key].title for key in sorted(used - allowed))
        text = f"Only {', '.join(LAYERS[key].title for key in sorted(allowed))}"
        yield Rule(f"{text}, not {others}" if others else text, not others)
    for name, value in exercise.locked_values.items():
        now = _value_of(project, name)
        text = f"{name} stays {value}"
        yield Rule(text if now == value else f"{text}, and is {now}", now == value)


def trains_alike(first: Project, second: Project) -> bool:
    """Whether a score of one holds for the other. Where nodes stand does not matter."""

    def essence(project: Project) -> object:
        nodes = {(e.id, e.type, e.bypassed): e.settings for e in project.graph.nodes}
        return nodes, project.graph.wires, project.blocks, project.recipe

    return essence(first) == essence(second)


def score_in(exercise: Exercise, report: Report) -> float | None:
    """On the test samples; without any, on the last part that there is."""
    parts = (report.metrics.get(part) for part in ("test", "validation", "train"))
    scores = next(filter(None, parts), {})
    return scores.get(exercise.metric, score_named(scores, exercise.metric))


def score_rule(exercise: Exercise, score: float | None) -> Rule:
    name, rises = exercise.metric, metric_named(exercise.metric).is_higher_better
    goal = f"{'at least' if rises else 'at most'} {format_score(name, exercise.goal)}"
    if score is None:
        return Rule(f"{metric_label(name)} of {goal}", False)
    is_met = score >= exercise.goal if rises else score <= exercise.goal
    return Rule(f"{metric_label(name)} {format_score(name, score)}, of {goal}", is_met)


def _allowed_layers(exercise: Exercise) -> set[str]:
    keys = {_key(name): key for key, each in LAYERS.items() for name in (each.title, key)}
    if unknown := [name for name in _parted(exercise.layers) if _key(name) not in keys]:
        raise UserError(f"There is no layer {listed(unknown)}. Use the palette's names.")
    return {keys[_key(name)] for name in _parted(exercise.layers)} - {CUSTOM}


def _value_of(project: Project, name: str) -> JsonValue:
    """None if there is no such setting."""
    owner, _, setting = name.rpartition(".")
    node = next((each for each in project.graph.nodes if each.name == owner), None)
    if owner and not (node and node.type in LAYERS and not node.bypassed):
        return None
    described = (LAYERS[node.type] if node else Recipe).described()
    each = next((e for e in described.values() if _key(setting) in (e.name, _key(e.label))), None)
    values = node.settings if node else project.recipe.model_dump(mode="json")
    return values.get(each.name, each.default) if each else None


def _parted(text: str) -> list[str]:
    return list(filter(None, map(str.strip, text.split(","))))


def _key(name: str) -> str:
    return "_".join(name.lower().split())
