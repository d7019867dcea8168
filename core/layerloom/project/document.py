"""The project: everything that the user has chosen."""

from collections.abc import Callable

from pydantic import Field

from layerloom.project.data_settings import DataSettings, FileOrigin
from layerloom.project.graph import CUSTOM, Block, Graph, Node
from layerloom.project.recipe import Recipe
from layerloom.project.schema import Schema
from layerloom.project.settings import Frozen
from layerloom.project.teaching import Exercise, LessonStep
from layerloom.project.variants import Searched, Sizing, Variant

SUFFIX = ".layerloom"
HUB = "hf://"  # begins the name of weights on the Hugging Face Hub


class Project(Frozen):
    title: str = "Network"
    description: str = ""
    data: DataSettings | None = None
    data_schema: Schema = Schema()  # typed in while there is no data
    recipe: Recipe = Recipe()
    start_from: str = ""  # the run, safetensors file or hub name that gives the first weights
    graph: Graph = Graph()
    blocks: dict[str, Block] = Field(default_factory=dict)
    variants: tuple[Variant, ...] = ()
    sizing: Sizing | None = None
    search: tuple[Searched, ...] = ()
    lesson: tuple[LessonStep, ...] = ()
    exercise: Exercise | None = None
    plugins: dict[str, str] = Field(default_factory=dict)  # the package that a layer comes from


def with_each_node(project: Project, change: Callable[[Node], Node]) -> Project:
    """Those inside blocks too."""

    def changed(graph: Graph) -> Graph:
        return graph.replace(nodes=tuple(map(change, graph.nodes)))

    blocks = {name: b.replace(graph=changed(b.graph)) for name, b in project.blocks.items()}
    return project.replace(graph=changed(project.graph), blocks=blocks)


def with_paths(project: Project, convert: Callable[[str], str]) -> Project:
    """Paths are absolute in memory, and relative to the project in its file."""

    def with_file(node: Node) -> Node:
        if node.type == CUSTOM and isinstance(file := node.settings.get("file"), str) and file:
            return node.replace(settings={**node.settings, "file": convert(file)})
        return node

    project = with_each_node(project, with_file)
    if project.start_from and not project.start_from.startswith(HUB):
        project = project.replace(start_from=convert(project.start_from))
    data = project.data
    if data and (folder := data.text.tokeniser) and not folder.startswith(HUB):
        data = data.replace(text=data.text.replace(tokeniser=convert(folder)))
    if data and isinstance(data.origin, FileOrigin):
        data = data.replace(origin=FileOrigin(path=convert(data.origin.path)))
    return project.replace(data=data)
