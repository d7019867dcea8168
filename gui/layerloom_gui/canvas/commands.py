"""Edits of the selection that menus and keys share. A refusal is raised as a UserError."""

from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QApplication

from layerloom.analysis import grouping
from layerloom.layers import block_edits
from layerloom.project import edits, fragments, inside
from layerloom.project.fragments import Fragment
from layerloom.project.graph import ENTRY, EXIT, NOTE, Node, Wire
from layerloom.runtime.base.errors import UserError, counted
from layerloom.storage.copied_nodes import read_fragment
from layerloom_gui.canvas.gestures import snapped
from layerloom_gui.state.editor import Editor


def select_all(editor: Editor) -> None:
    editor.select(editor.nodes)


def removable(editor: Editor) -> list[Node]:
    """The selected nodes, but a block keeps at least one input and one output."""
    staying = {node.type for node in editor.nodes.values() if node.id not in editor.selection}
    needed = {ENTRY, EXIT} - staying
    return [node for node in editor.selected_nodes if node.type not in needed]


def copyable(editor: Editor) -> list[Node]:
    return [node for node in editor.selected_nodes if node.type not in (ENTRY, EXIT)]


def selected_layers(editor: Editor) -> list[Node]:
    return [node for node in copyable(editor) if node.type != NOTE]


def selected_block(editor: Editor) -> str | None:
    node = editor.selected_node
    return inside.block_name(editor.project, node) if node else None


def delete(editor: Editor, *, close_gap: bool = False) -> None:
    ids = [node.id for node in removable(editor)]
    wires = {each for each in editor.selection if isinstance(each, Wire)}
    if not (ids or wires):
        raise UserError("A block keeps at least one input and one output.")
    project = edits.remove(editor.shown, wires=wires)
    if close_gap:  # With the node before it selected, typing goes on from there.
        feeders = [w.source for w in project.graph.wires if w.target in ids and w.source not in ids]
        editor.edit("delete", edits.dissolve(project, *ids), feeders[:1])
    else:
        editor.edit("delete", edits.remove(project, set(ids)))


def disconnect(editor: Editor) -> None:
    """Remove the wires into the selected nodes from others."""
    ids, wires = editor.selection, editor.shown.graph.wires
    entering = {wire for wire in wires if wire.target in ids and wire.source not in ids}
    editor.edit("disconnect", edits.remove(editor.shown, wires=entering))


def toggle_bypass(editor: Editor) -> None:
    nodes = selected_layers(editor)
    bypassed = not all(node.bypassed for node in nodes)
    changed = edits.change_nodes(editor.shown, {node.id: {"bypassed": bypassed} for node in nodes})
    editor.edit("bypass" if bypassed else "stop bypassing", changed)


def nudge(editor: Editor, across: int, down: int) -> None:
    places = {node.id: (node.x + across, node.y + down) for node in editor.selected_nodes}
    editor.edit("move", edits.move_nodes(editor.shown, places))


def tidy(editor: Editor, aspect: float) -> None:
    """Several selected nodes are laid out where they are; otherwise, everything."""
    from layerloom.project import layout  # Its library is slow to load.

    chosen = editor.selected_nodes
    chosen = chosen if len(chosen) > 1 else list(editor.nodes.values())
    left, top = min(node.x for node in chosen), min(node.y for node in chosen)
    graph = layout.tidy(editor.shown.graph.part({node.id for node in chosen}), aspect)
    places = {node.id: (left + node.x, top + node.y) for node in graph.nodes}
    editor.edit("tidy up", edits.move_nodes(editor.shown, places))


def copy(editor: Editor) -> None:
    fragment = _fragment(editor)
    QApplication.clipboard().setText(fragment.model_dump_json(indent=2))
    editor.said.emit(f"Copied {counted(len(fragment.graph.nodes), 'node')}")


def cut(editor: Editor) -> None:
    copy(editor)
    editor.select(
        editor.selection - {n.id for n in editor.nodes.values() if n.type in (ENTRY, EXIT)}
    )
    delete(editor, close_gap=True)


def paste(editor: Editor, corner: QPointF) -> None:
    fragment = read_fragment(QApplication.clipboard().text())
    _place(editor, "paste", fragment, *snapped(corner))


def duplicate(editor: Editor) -> None:
    nodes = copyable(editor)
    _place(editor, "duplicate", _fragment(editor), min(n.x for n in nodes), min(n.y for n in nodes))


def group(editor: Editor) -> None:
    ids = {node.id for node in editor.selected_nodes}
    project, use = grouping.group(editor.shown, editor.shown_analysis, ids, editor.exposed)
    editor.edit("group", project, [use])
    editor.said.emit("Made a block. Double-click it to name it and to expose settings.")


def ungroup(editor: Editor) -> None:
    node, name = editor.selected_node, selected_block(editor)
    assert node and name
    shown, ids = grouping.ungroup(editor.shown, node)
    project = inside.closed(editor.project, editor.block, shown)
    if not block_edits.is_used(project, name):
        project = block_edits.remove_block(project, name)
    editor.apply("ungroup", project, ids)


def add_port(editor: Editor, type: str) -> None:
    """A Block input or Block output, below the others."""
    alike = [node for node in editor.nodes.values() if node.type == type]
    place = edits.free_place(editor.shown, *((alike[-1].x, alike[-1].y) if alike else (0, 0)))
    node = edits.new_node(editor.shown, type, editor.layers[type].stem, *place)
    editor.edit(f"add {editor.layers[type].title}", edits.add_node(editor.shown, node), [node.id])


def enter_block(editor: Editor) -> None:
    if (node := editor.selected_node) and selected_block(editor):
        editor.go_to([*editor.entered, node.id])


def leave_block(editor: Editor) -> None:
    editor.go_to(editor.entered[:-1], editor.entered[-1:])


def keep_in_library(editor: Editor, name: str | None = None) -> None:
    """This block, or else the selected one, or else the one on show."""
    if name := name or selected_block(editor) or editor.block:
        editor.library.keep(editor.project.blocks, name)
        editor.said.emit(f"{name} is in your library, at the end of the palette in every project.")


def _fragment(editor: Editor) -> Fragment:
    if not copyable(editor):
        raise UserError("A block's inputs and outputs cannot be copied. Add one from the palette.")
    return fragments.copied(editor.shown, {node.id for node in editor.selected_nodes}).replace(
        exposed=editor.exposed
    )


def _place(editor: Editor, name: str, fragment: Fragment, x: int, y: int) -> None:
    place = edits.free_place(editor.shown, x, y, fragment.graph.nodes)
    project, ids = fragments.pasted(editor.shown, fragment.for_place(editor.exposed), *place)
    editor.edit(name, project, ids.values())
