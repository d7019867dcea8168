"""The settings of a project that can be searched, and the values that a user gives for them."""

import difflib
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from layerloom.layers.blocks import layers_of
from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.project.inside import within
from layerloom.project.recipe import Recipe
from layerloom.project.settings import Setting, Settings
from layerloom.project.variants import Searched
from layerloom.runtime.base.errors import UserError, listed

_KINDS = ("integer", "number", "flag", "choice", "shape")
_RANGE = re.compile(r"(\S+?)\s*\.\.\s*([^\s:]+)[\s:]*(log|linear)?")
_LOG_FROM = 20  # A range whose ends are this many times apart is logarithmic, unless it says not.
_GRID_POINTS = 5


@dataclass(frozen=True)
class Span:
    low: float
    high: float
    log: bool
    whole: bool

    def grid(self) -> list[float]:
        points = (np.geomspace if self.log else np.linspace)(self.low, self.high, _GRID_POINTS)
        return list(dict.fromkeys(round(p) if self.whole else float(f"{p:.4g}") for p in points))


Values = Span | list[Any]


@dataclass(frozen=True)
class Knob:
    """One setting of the recipe, or of a node at the top or in a block."""

    name: str  # as the user writes it: learning_rate, linear1.units or Block/conv1.channels
    owner: type[Settings]
    setting: Setting
    node: str = ""
    block: str = ""

    def marks(self, searched: Searched) -> bool:
        place = searched.block, searched.node, searched.setting
        return place == (self.block, self.node, self.setting.name)

    def read(self, text: str) -> Values:
        """A range such as 0.001..0.1, or a list such as 16, 32, 64."""
        if found := _RANGE.fullmatch(text.strip().lower()):
            low, high, scale = self._one(found[1]), self._one(found[2]), found[3]
            if not all(type(end) in (int, float) for end in (low, high)) or low >= high:
                raise UserError(f"{self.name}: a range runs from a number up to a larger one.")
            if scale == "log" and low <= 0:
                raise UserError(f"{self.name}: a logarithmic range must start above 0.")
            log = scale == "log" if scale else 0 < _LOG_FROM * low <= high
            return Span(low, high, log, self.setting.kind == "integer")
        values = [self._one(part) for part in text.split(",") if part.strip()]
        if not values:
            raise UserError(f"{self.name} needs a list such as 16, 32 or a range such as 1..10.")
        return [each for index, each in enumerate(values) if each not in values[:index]]

    def set(self, project: Project, value: object) -> Project:
        changes = {self.setting.name: value}
        if not self.node:
            return project.replace(recipe=project.recipe.changed(**changes))
        edit = partial(edits.set_settings, node_id=self.node, changes=changes)
        return within(self.block, edit, project) if self.block else edit(project)

    def _one(self, text: str) -> Any:
        name = self.setting.name
        try:
            checked = self.owner.checked({name: self.setting.read(text)})
        except UserError as error:
            raise UserError(f"{self.name}: the {error}.") from error
        return checked.model_dump(mode="json")[name]


def knobs(project: Project) -> dict[str, Knob]:
    return {each.name: each for each in _knobs(project) if each.setting.kind in _KINDS}


def marked(project: Project) -> list[tuple[Knob, str]]:
    """With the values as typed. Those of nodes that have since gone are passed over."""
    every = knobs(project).values() if project.search else ()
    return [(knob, each.values) for each in project.search for knob in every if knob.marks(each)]


def mark(project: Project, name: str, values: str) -> Project:
    """Without values, the setting is no longer searched."""
    every = knobs(project)
    if (knob := every.get(name)) is None:
        near = difflib.get_close_matches(name, every, 6, 0.4) or list(every)
        raise UserError(f"There is no setting {name!r} to search. There is {listed(near)}.")
    if not values.strip():
        return project.replace(search=tuple(s for s in project.search if not knob.marks(s)))
    knob.read(values)
    new = Searched(block=knob.block, node=knob.node, setting=knob.setting.name, values=values)
    search = [new if knob.marks(each) else each for each in project.search]
    return project.replace(search=tuple(dict.fromkeys([*search, new])))


def usual_values(project: Project, name: str) -> str:
    """A first list or range for a setting, around the value that it has."""
    knob = knobs(project)[name]
    graph, setting = project.blocks[knob.block].graph if knob.block else project.graph, knob.setting
    values = graph.by_id()[knob.node].settings if knob.node else dict(project.recipe)
    now = values.get(setting.name, setting.default)
    if setting.kind in ("choice", "flag"):
        return ", ".join(setting.words or ("false", "true"))
    if setting.kind == "shape":
        return "x".join(map(str, now)) if isinstance(now, list | tuple) else str(now)
    if setting.kind == "integer":
        middle = now if isinstance(now, int) and now else 16
        near = (
            min(max(each, setting.low), setting.high) for each in (middle // 2, middle, 2 * middle)
        )
        return ", ".join(dict.fromkeys(str(int(each)) for each in near))
    if setting.high <= 1 or not isinstance(now, int | float) or now <= 0:
        return f"{max(setting.low, 0):g}..{min(setting.high, 0.9 if setting.high <= 1 else 0.1):g}"
    return f"{max(now / 10, setting.low):g}..{min(now * 10, setting.high):g}"


def with_values(project: Project, values: Mapping[str, object], named_in: Project) -> Project:
    """`named_in` is the project as it was searched, whose nodes may have been renamed since."""
    then = knobs(named_in)
    now = {(each.block, each.node, each.setting.name): each for each in knobs(project).values()}
    for name, value in values.items():
        old = then.get(name)
        if not (knob := old and now.get((old.block, old.node, old.setting.name))):
            raise UserError(f"The project no longer has the setting {name}.")
        project = knob.set(project, value)
    return project


def _knobs(project: Project) -> Iterator[Knob]:
    yield from (Knob(name, Recipe, each) for name, each in Recipe.described().items())
    layers = layers_of(project)
    graphs = {"": project.graph} | {name: block.graph for name, block in project.blocks.items()}
    for block, graph in graphs.items():
        uses = Counter(node.name for node in graph.nodes)
        for node in (each for each in graph.nodes if each.type in layers and not each.bypassed):
            name = node.name if uses[node.name] == 1 else node.id
            place = f"{block}/{name}" if block else name
            for name, each in layers[node.type].described().items():
                yield Knob(f"{place}.{name}", layers[node.type], each, node.id, block)
