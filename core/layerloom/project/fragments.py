"""Some nodes with the blocks that they need, to carry into another place or project."""

import itertools
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Literal

from pydantic import Field

from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.project.graph import BLOCK_PREFIX, ENTRY, EXIT, OUTSIDE, TOO_LARGE, Block, Graph
from layerloom.project.limits import MAX_NODES, MAX_WIRES
from layerloom.project.settings import Frozen
from layerloom.runtime.base.errors import UserError


class Fragment(Frozen):
    layerloom_nodes: Literal[1, 2]  # marks the JSON as ours, and gives its format
    graph: Graph = Graph()
    blocks: dict[str, Block] = Field(default_factory=dict)
    exposed: dict[str, int | float] = Field(default_factory=dict)  # by the block they come from

    def for_place(self, exposed: Collection[str]) -> "Fragment":
        """A setting follows what is exposed there too, and otherwise takes the default."""
        lost = {name: value for name, value in self.exposed.items() if name not in exposed}
        nodes = tuple(node.with_links_resolved(lost) for node in self.graph.nodes)
        return self.replace(graph=self.graph.replace(nodes=nodes))


def copied(project: Project, ids: Collection[str]) -> Fragment:
    """These nodes, except a block's ends, and the wires between them."""
    graph = project.graph.part(
        {node.id for node in project.graph.nodes if node.type not in (ENTRY, EXIT)} & set(ids)
    )
    blocks = needed_blocks(project.blocks, graph.block_names())
    return Fragment(layerloom_nodes=2, graph=graph, blocks=blocks)


def pasted(project: Project, fragment: Fragment, x: int, y: int) -> tuple[Project, dict[str, str]]:
    """With the fragment's top left corner here. Also gives each node's new id by its old one."""
    blocks, names = merged_blocks(project.blocks, fragment.blocks)
    graph = fragment.graph.with_blocks_renamed(names)
    counts = (len(project.graph.nodes + graph.nodes), len(project.graph.wires + graph.wires))
    if counts[0] > MAX_NODES or counts[1] > MAX_WIRES:
        raise UserError(f"The {TOO_LARGE}.")
    left = min((node.x for node in graph.nodes), default=0)
    top = min((node.y for node in graph.nodes), default=0)
    ids = _free([node.id for node in graph.nodes], {node.id for node in project.graph.nodes})
    titles = _free([node.name for node in graph.nodes], {node.name for node in project.graph.nodes})
    new_ids = dict(zip(graph.by_id(), ids, strict=True))
    nodes = []
    for node, title in zip(graph.nodes, titles, strict=True):
        settings = dict(node.settings)
        for name in ("shares", "trains"):  # These hold the id of another node.
            if (other := str(settings.get(name))) in new_ids:
                settings[name] = new_ids[other]
        place = {"x": node.x - left + x, "y": node.y - top + y}
        nodes.append(node.replace(id=new_ids[node.id], name=title, settings=settings, **place))
    wires = (w.replace(source=new_ids[w.source], target=new_ids[w.target]) for w in graph.wires)
    whole = Graph(nodes=(*project.graph.nodes, *nodes), wires=(*project.graph.wires, *wires))
    return project.replace(graph=whole, blocks=blocks), new_ids


def needed_blocks(blocks: Mapping[str, Block], names: Iterable[str]) -> dict[str, Block]:
    """These blocks and those within them, each after the blocks that it uses."""
    done: dict[str, Block] = {}
    begun: set[str] = set()
    pending = [name for name in names if name in blocks]
    while pending:
        if (name := pending[-1]) in begun:
            done.setdefault(pending.pop(), blocks[name])
        else:
            begun.add(name)
            inner = blocks[name].graph.block_names()
            pending += (each for each in inner if each in blocks and each not in begun)
    return done


def merged_blocks(
    present: Mapping[str, Block], arriving: Mapping[str, Block]
) -> tuple[dict[str, Block], dict[str, str]]:
    """All of them, and the name that each arrival has there: its own, unless that differs."""
    blocks, names = dict(present), dict[str, str]()
    for name, block in needed_blocks(arriving, arriving).items():
        block = block.replace(graph=block.graph.with_blocks_renamed(names))
        options = itertools.chain([name], (f"{name} {n}" for n in itertools.count(2)))
        names[name] = next(each for each in options if blocks.get(each, block) == block)
        blocks[names[name]] = block
    return blocks, names


def with_block(project: Project, source: Mapping[str, Block], type: str) -> tuple[Project, str]:
    """Bring in the block that a node of this type needs, and give the type that it has here."""
    name = type.removeprefix(BLOCK_PREFIX)
    if name == type or name in project.blocks:
        return project, type
    arriving = needed_blocks(source, [name])
    arriving[name] = _without_borrowing(arriving[name])
    blocks, names = merged_blocks(project.blocks, arriving)
    return project.replace(blocks=blocks), BLOCK_PREFIX + names[name]


def _without_borrowing(block: Block) -> Block:
    """The nodes outside it whose weights it used are not in the project that it comes to."""
    nodes = tuple(
        node.replace(settings={k: v for k, v in node.settings.items() if k != "shares"})
        if str(node.settings.get("shares")).startswith(OUTSIDE)
        else node
        for node in block.graph.nodes
    )
    return block.replace(graph=block.graph.replace(nodes=nodes))


def _free(wishes: list[str], taken: set[str]) -> list[str]:
    """Each wish itself or, if that is taken, the same with another number."""
    results, avoided = [], taken | set(wishes)
    for wish in wishes:
        result = edits.unused(re.sub(r"\d+$", "", wish), avoided) if wish in taken else wish
        avoided.add(result)
        results.append(result)
    return results
