"""The project: everything that the user has chosen."""

from collections.abc import Callable

from pydantic import Field, JsonValue

from layerloom.project.data_settings import DataSettings, FileOrigin
from layerloom.project.graph import CUSTOM, Block, Graph, Node
from layerloom.project.recipe import Recipe
from layerloom.project.schema import Schema
from layerloom.project.settings import Frozen
from layerloom.project.teaching import Exercise, LessonStep
from layerloom.project.variants import Searched, Sizing, Variant

SUFFIX = ".layerloom"
HUB = "hf://"  # begins the name of weights on the Hugging Face Hub
RawSettings = dict[str, JsonValue]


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


def in_every_graph(project: Project, change: Callable[[Graph], Graph]) -> Project:
    blocks = {key: each.replace(graph=change(each.graph)) for key, each in project.blocks.items()}
    return project.replace(graph=change(project.graph), blocks=blocks)


def with_each_node(project: Project, change: Callable[[Node], Node]) -> Project:
    """Those inside blocks too."""
    return in_every_graph(project, lambda each: each.replace(nodes=tuple(map(change, each.nodes))))


def with_each_variant(project: Project, change: Callable[[Variant], Variant]) -> Project:
    """Those for small and large images too."""
    sizing = project.sizing
    return project.replace(
        variants=tuple(map(change, project.variants)),
        sizing=sizing and Sizing(small=change(sizing.small), large=change(sizing.large)),
    )


def with_settings_of(
    project: Project, type: str, change: Callable[[RawSettings], RawSettings]
) -> Project:
    """Change the settings of every node of this type, and those that variants give such nodes."""

    def in_node(node: Node) -> Node:
        return node.replace(settings=change(node.settings)) if node.type == type else node

    def in_variant(variant: Variant) -> Variant:
        types = {node.id: node.type for node in project.graph.nodes} | variant.types
        changed = {i: change(each) for i, each in variant.settings.items() if types.get(i) == type}
        return variant.replace(settings=variant.settings | changed)

    return with_each_variant(with_each_node(project, in_node), in_variant)


def with_paths(project: Project, convert: Callable[[str], str]) -> Project:
    """Paths are absolute in memory, and relative to the project in its file."""

    def with_file(settings: RawSettings) -> RawSettings:
        file = settings.get("file")
        return settings | {"file": convert(file)} if file and isinstance(file, str) else settings

    project = with_settings_of(project, CUSTOM, with_file)
    if project.start_from and not project.start_from.startswith(HUB):
        project = project.replace(start_from=convert(project.start_from))
    data = project.data
    if data and (folder := data.text.tokeniser) and not folder.startswith(HUB):
        data = data.replace(text=data.text.replace(tokeniser=convert(folder)))
    if data and isinstance(data.origin, FileOrigin):
        data = data.replace(origin=FileOrigin(path=convert(data.origin.path)))
    return project.replace(data=data)
