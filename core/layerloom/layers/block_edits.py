"""Edits of a block as a whole: its name, and the settings that it exposes."""

import re
from functools import partial

from layerloom.layers.blocks import is_taken
from layerloom.project import edits
from layerloom.project.document import (
    Project,
    RawSettings,
    in_every_graph,
    with_each_variant,
    with_settings_of,
)
from layerloom.project.graph import BLOCK_PREFIX, Block
from layerloom.project.inside import opened, within
from layerloom.project.variants import Searched
from layerloom.runtime.base.errors import UserError


def is_used(project: Project, name: str) -> bool:
    graphs = [project.graph, *(block.graph for block in project.blocks.values())]
    retypes = any(BLOCK_PREFIX + name in each.types.values() for each in project.variants)
    return retypes or any(name in graph.block_names() for graph in graphs)


def remove_block(project: Project, name: str) -> Project:
    if is_used(project, name):
        raise UserError(f"{name} is in use. Delete or ungroup its nodes first.")
    return project.replace(
        blocks={key: each for key, each in project.blocks.items() if key != name}
    )


def rename_block(project: Project, old: str, new: str) -> Project:
    if new != old and new in project.blocks:
        raise UserError(f"There is already a block called {new}.")
    project = in_every_graph(project, lambda graph: graph.with_blocks_renamed({old: new}))
    types = {BLOCK_PREFIX + old: BLOCK_PREFIX + new}
    project = with_each_variant(
        project,
        lambda each: each.replace(types={i: types.get(t, t) for i, t in each.types.items()}),
    )
    return project.replace(
        blocks={new if key == old else key: block for key, block in project.blocks.items()},
        search=tuple(s.replace(block=new) if s.block == old else s for s in project.search),
    )


def with_block(project: Project, name: str, block: Block) -> Project:
    return project.replace(blocks={**project.blocks, name: block})


def expose(project: Project, name: str, setting: str, default: float) -> tuple[Project, str]:
    """Give the block a new setting, named after `setting`. Also gives the link to it."""
    block = project.blocks[name]
    if setting in block.settings or is_taken(setting):
        setting = edits.unused(setting, {*block.settings, f"{setting}1"})
    exposed = block.replace(settings={**block.settings, setting: default})
    return with_block(project, name, exposed), f"${setting}"


def rename_exposed(project: Project, name: str, old: str, new: str) -> Project:
    block = project.blocks[name]
    if not re.fullmatch("[a-z][a-z0-9_]*", new):
        raise UserError("A setting's name is lower-case letters, digits and _, such as channels.")
    if new != old and (new in block.settings or is_taken(new)):
        raise UserError(f"{name} already has a setting called {new}.")
    settings = {new if key == old else key: value for key, value in block.settings.items()}
    project = _relinked(
        with_block(project, name, block.replace(settings=settings)), name, old, f"${new}"
    )
    return _with_uses(project, name, old, new)


def stop_exposing(project: Project, name: str, setting: str) -> Project:
    """The layers that followed it keep its default."""
    block = project.blocks[name]
    settings = {key: value for key, value in block.settings.items() if key != setting}
    project = with_block(project, name, block.replace(settings=settings))
    return _with_uses(
        _relinked(project, name, setting, block.settings[setting]), name, setting, None
    )


def _relinked(project: Project, name: str, setting: str, value: object) -> Project:
    for node in opened(project, name).graph.nodes:
        if changes := {key: value for key, each in node.settings.items() if each == f"${setting}"}:
            edit = partial(edits.set_settings, node_id=node.id, changes=changes)
            project = within(name, edit, project)
    return project


def _with_uses(project: Project, name: str, old: str, new: str | None) -> Project:
    """Each use's value for the setting `old` goes to `new`, or is dropped."""
    use = BLOCK_PREFIX + name

    def moved(values: RawSettings) -> RawSettings:
        return {key: v for k, v in values.items() if (key := new if k == old else k)}

    def followed(searched: Searched) -> Searched:
        block = project.blocks.get(searched.block)
        node = (block.graph if block else project.graph).by_id().get(searched.node)
        is_renamed = new and node and node.type == use and searched.setting == old
        return searched.replace(setting=new) if is_renamed else searched

    search = tuple(map(followed, project.search))
    return with_settings_of(project, use, moved).replace(search=search)
