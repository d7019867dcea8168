"""What went wrong in a run, in plain words, and the edit that should put it right."""

from typing import Literal

from pydantic import Field, JsonValue

from layerloom.project.document import Project
from layerloom.project.graph import BLOCK_PREFIX, Graph, Node
from layerloom.project.settings import Frozen
from layerloom.runtime.base.errors import UserError

Kind = Literal[
    "not a number", "exploding gradients", "vanishing gradients", "dead units", "saturation",
    "overfitting", "rate too high", "rate too low", "no better than guessing",
    "collapsed generator",
]  # fmt: skip


class Remedy(Frozen):
    """Nodes are named by path, so one inside a block changes in every use of that block."""

    label: str
    recipe: dict[str, JsonValue] = Field(default_factory=dict)
    types: dict[str, str] = Field(default_factory=dict)
    settings: dict[str, dict[str, JsonValue]] = Field(default_factory=dict)

    def apply(self, project: Project) -> Project:
        for path in dict.fromkeys([*self.types, *self.settings]):
            project = self._change(project, path)
        return project.replace(recipe=project.recipe.changed(**self.recipe))

    def _change(self, project: Project, path: str) -> Project:
        *outer, last = path.split("/")
        graph, block = project.graph, ""
        for part in outer:
            block = _find(graph, part.partition("#")[0]).type.removeprefix(BLOCK_PREFIX)
            graph = project.blocks[block].graph if block in project.blocks else Graph()
        node = _find(graph, last)
        kept = {} if path in self.types else node.settings
        changed = node.replace(
            type=self.types.get(path, node.type), settings=kept | self.settings.get(path, {})
        )
        graph = graph.replace(nodes=tuple(changed if n is node else n for n in graph.nodes))
        if not block:
            return project.replace(graph=graph)
        blocks = project.blocks | {block: project.blocks[block].replace(graph=graph)}
        return project.replace(blocks=blocks)


class Finding(Frozen):
    kind: Kind
    node: str  # a path
    message: str
    remedy: Remedy | None = None

    def __str__(self) -> str:
        return f"{self.message} Remedy: {self.remedy.label}." if self.remedy else self.message


def _find(graph: Graph, node_id: str) -> Node:
    if node_id not in graph.by_id():
        raise UserError(f"The remedy is for {node_id}, which is no longer in the network.")
    return graph.by_id()[node_id]
