"""What the pickers on the canvas offer: layers to add or swap in, and nodes to find or wire."""

from collections.abc import Callable, Sequence
from functools import partial

from layerloom.analysis import suggestions, wiring
from layerloom.layers.base import Layer
from layerloom.layers.search import Match, in_typing_order, search
from layerloom.project import fragments, inside
from layerloom.project.graph import NOTE, Node
from layerloom.project.schema import format_shape
from layerloom.runtime.base.errors import UserError
from layerloom_gui import theme
from layerloom_gui.canvas.scene import Socket
from layerloom_gui.canvas.wire_gesture import wire_between
from layerloom_gui.picker import Choice, Source, among
from layerloom_gui.state.editor import Editor

_MOST_NODES = 5000


def layer_source(layers: Sequence[type[Layer]], use: Callable[[Match], object]) -> Source:
    return lambda text: [_layer_choice(match, use) for match in search(text, layers)]


def layers_for(editor: Editor, socket: Socket) -> list[type[Layer]]:
    """Those that can take what an output gives, or that can feed an input."""
    layers, step = editor.addable(), editor.shown_analysis.steps.get(socket.node)
    if socket.is_output and step and socket.port in step.outputs:
        return suggestions.fitting_after(editor.with_library(), step, socket.port, layers)
    return [each for each in layers if (each.inputs if socket.is_output else each.outputs)]


def swap_source(editor: Editor, nodes: Sequence[Node]) -> Source:
    def swap(match: Match) -> None:
        project, _ = fragments.with_block(editor.shown, editor.outside_blocks, match.layer.key)
        for node in nodes:
            project = suggestions.swap(project, node, match.layer, match.settings)
        editor.edit(f"swap for {match.layer.title}", project)

    layers = [
        layer
        for layer in editor.addable()
        if all(suggestions.can_replace(editor.shown, node, layer) for node in nodes)
    ]
    family = getattr(editor.layers.get(nodes[0].type), "family", None)
    return layer_source(sorted(layers, key=lambda layer: layer.family is not family), swap)


def node_source(editor: Editor, reveal: Callable[[str], None]) -> Source:
    """Every node, including those inside blocks."""
    choices: list[Choice] = []
    pending: list[tuple[str, str, list[str]]] = [("", "", [])]
    while pending and len(choices) < _MOST_NODES:
        path, trail, blocks = pending.pop(0)
        project = inside.opened(editor.project, blocks[-1] if blocks else None)
        for node in project.graph.nodes:
            choice = _node_choice(editor, node, partial(reveal, path + node.id))
            choices.append(choice._replace(title=trail + choice.title))
            if (name := inside.block_name(project, node)) and name not in blocks:
                pending.append((f"{path}{node.id}/", f"{trail}{node.name} › ", [*blocks, name]))
    return among(choices)


def target_source(editor: Editor, source: Node) -> Source:
    """Each port that the node could be wired to."""
    shown, choices = editor.shown, []

    def connect(start: Socket, end: Socket) -> None:
        editor.edit("connect", wiring.connect(shown, wire_between(start, end)), [end.node])

    outputs, upstream = wiring.ports(shown, source)[1], shown.graph.upstream([source.id])
    for node in (each for each in editor.nodes.values() if each.id not in upstream):
        inputs = wiring.ports(shown, node)[0]
        for output, port in ((output, port) for output in outputs for port in inputs):
            ends = Socket(source.id, output.name, True), Socket(node.id, port.name, False)
            title = f"{output.name} → {node.name}" if len(outputs) > 1 else node.name
            title += f" · {port.name}" if len(inputs) > 1 else ""
            choices.append(
                _node_choice(editor, node, partial(connect, *ends))._replace(title=title)
            )
    if not choices:
        raise UserError(f"There is nothing that {source.name} could feed.")
    return among(choices)


def _node_choice(editor: Editor, node: Node, run: Callable[[], object]) -> Choice:
    if node.type == NOTE:
        return Choice(
            " ".join(str(node.settings.get("text", "")).split()), run, "Note", theme.NOTE_HUE
        )
    layer = editor.layers.get(node.type)
    hue = theme.FAMILY_HUES[layer.family] if layer else theme.colours.wire
    return Choice(node.name, run, layer.title if layer else node.type.replace("_", " "), hue)


def _layer_choice(match: Match, use: Callable[[Match], object]) -> Choice:
    layer, hue = match.layer, theme.FAMILY_HUES[match.layer.family]
    if match.complaint:
        return Choice(layer.title, None, "", hue, f"{layer.title}: {match.complaint}.")
    typed = (
        f"{layer.described()[name].label.lower()} {format_shape(v) if isinstance(v, tuple) else v}"
        for name, v in match.settings.items()
    )
    names = ", ".join(each.label.lower() for each in in_typing_order(layer))
    help = layer.explanation().split(". ")[0].rstrip(".") + "."
    help += f"\nThen type: {names}" if names else ""
    return Choice(layer.title, partial(use, match), ", ".join(typed), hue, help)
