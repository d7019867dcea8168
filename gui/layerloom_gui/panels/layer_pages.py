"""The pages for one selected layer, and for several."""

from collections import Counter
from collections.abc import Iterator

from layerloom.analysis.costs import flops, receptive_fields
from layerloom.analysis.result import Step
from layerloom.layers.base import Family, Layer
from layerloom.layers.blocks import LoopUse
from layerloom.layers.weights import Learned
from layerloom.project import edits
from layerloom.project.graph import BLOCK_PREFIX, OUTSIDE, Node
from layerloom.project.inside import opened
from layerloom.project.schema import DataField, Role, Schema
from layerloom.runtime.base.errors import counted
from layerloom_gui.canvas import commands
from layerloom_gui.panels.curve import CurvePlot
from layerloom_gui.panels.layer_form import LayerForm, Options
from layerloom_gui.panels.page import Page, heading
from layerloom_gui.panels.search_marks import SearchMarks
from layerloom_gui.panels.sketch import TypedShape
from layerloom_gui.quantities import brief
from layerloom_gui.state.editor import Editor
from layerloom_gui.widgets import STRETCH, button, column, label, row

_ROLES: dict[str, Role] = {"input field": "input", "target field": "target"}


class LayerPage(Page):
    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        assert editor.selected_node
        node, layer = editor.selected_node, editor.layers.get(editor.selected_node.type)
        self._node_id = node.id
        self.facts, self.curve = label(wrap=True), CurvePlot()
        name = self.name_row("Also its name in the code.")
        layout = column(heading(layer.title if layer else node.type), self.facts, name, spacing=6)
        if layer:
            self.forms = [LayerForm(editor, layer, _options(editor, node), [node.id])]
            SearchMarks(editor, self.forms[0], editor.block or "", node.id)
            for field in _typed_fields(editor, node):
                layout.addWidget(TypedShape(editor, field, "Shape"))
            layout.addWidget(self.forms[0])
            if layer.family is Family.BLOCK:
                inside = button("Look inside", lambda: commands.enter_block(editor))
                apart = button("Ungroup", lambda: editor.attempt(lambda: commands.ungroup(editor)))
                layout.addLayout(row(inside) if issubclass(layer, LoopUse) else row(inside, apart))
            layout.addWidget(label(layer.explanation(), "muted", wrap=True))
            if layer.formula:
                layout.addWidget(label(layer.formula, "formula", wrap=True))
        layout.addLayout(column(self.curve, STRETCH), 1)
        self.setLayout(layout)

    @staticmethod
    def subject(editor: Editor) -> object:
        node = editor.selected_node
        assert node
        typed = [field.name for field in _typed_fields(editor, node)]
        return (
            editor.block,
            node.id,
            node.type,
            editor.layers.get(node.type),
            _options(editor, node),
            typed,
        )

    def refresh(self) -> None:
        node = self.editor.nodes[self._node_id]
        step = self.editor.shown_analysis.steps.get(node.id)
        self.name.setText(node.name)
        for form in self.forms:
            form.refresh()
        unknown = (
            "Bypassed. Ctrl+B brings it back." if node.bypassed else "Its shape is not known yet."
        )
        self.facts.setText(self._facts(step) if step else unknown)
        self.curve.show_layer(step.layer if step else _at_defaults(self.editor, node))

    def rename(self, name: str) -> None:
        self.editor.edit("rename", edits.rename(self.editor.shown, self._node_id, name))

    def _facts(self, step: Step) -> str:
        editor, plan = self.editor, step.plan
        steps = editor.shown_analysis.steps
        given = ", ".join(str(steps[w.source].outputs[w.source_port]) for w in step.wires)
        lines = [" → ".join(filter(None, [given, ", ".join(map(str, step.outputs.values()))]))]
        if plan.parameters or plan.multiply_adds:
            lines.append(f"{counted(plan.parameters, 'parameter')} · {brief(flops(step))} FLOPs")
        if step.wires and plan.output.spatial:
            fields = receptive_fields(editor.analysis, editor.entered, step.node.id)
            lines.append(f"Receptive field: {fields.get(step.node.id, 'the whole input')}")
        return "\n".join(lines)


class SeveralPage(Page):
    """A form for each type of layer that is selected, which sets all the nodes of that type."""

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self._title, self._titles = heading(""), {}
        layout = column(self._title, spacing=6)
        for type in _types(editor):
            if (layer := editor.layers.get(type)) and layer.described():
                self._titles[type] = label(style="heading")
                fields = _field_options(editor.project.data_schema)
                self.forms.append(
                    LayerForm(editor, layer, {**fields, "learner": _learners(editor)})
                )
                layout.addLayout(column(self._titles[type], self.forms[-1], spacing=4))
        group = button("Group into a block", lambda: editor.attempt(lambda: commands.group(editor)))
        layout.addLayout(column(group, STRETCH), 1)
        self.setLayout(layout)

    @staticmethod
    def subject(editor: Editor) -> object:
        return [editor.layers.get(each) for each in _types(editor)], editor.project.data_schema

    def refresh(self) -> None:
        counts = Counter(node.type for node in self.editor.selected_nodes)
        self._title.setText(counted(counts.total(), "node"))
        for (type, title), form in zip(self._titles.items(), self.forms, strict=True):
            title.setText(f"{counts[type]} × {self.editor.layers[type].title}")
            form.ids = [node.id for node in self.editor.selected_nodes if node.type == type]
            form.refresh()


def _types(editor: Editor) -> list[str]:
    return list(dict.fromkeys(node.type for node in editor.selected_nodes))


def _at_defaults(editor: Editor, node: Node) -> Layer | None:
    layer = editor.layers.get(node.type)
    return layer.model_construct() if layer else None


def _options(editor: Editor, node: Node) -> Options:
    states = editor.project.blocks[editor.block].reading("a state") if editor.block else ()
    return {
        **_field_options(editor.project.data_schema),
        "twin": [("its own", ""), *_twins(editor, node)],
        "state": [("no state", ""), *((editor.nodes[each].name, each) for each in states)],
        "learner": _learners(editor),
    }


def _twins(editor: Editor, node: Node) -> Iterator[tuple[str, object]]:
    """The other uses of its block, here and around here, whose weights it could share."""
    places = reversed([None, *editor.blocks]) if node.type.startswith(BLOCK_PREFIX) else ()
    for depth, name in enumerate(places):
        for other in opened(editor.project, name).graph.nodes:
            if other.type == node.type and (depth or other.id != node.id):
                where = ", outside" if depth else ""
                yield f"those of {other.name}{where}", OUTSIDE * depth + other.id


def _learners(editor: Editor) -> list[tuple[str, object]]:
    """What a loss can train. A node whose shape is not yet known is listed too."""
    learners = (
        (node.name, node.id)
        for node in editor.nodes.values()
        if issubclass(editor.layers.get(node.type, Layer), Learned)
        and not node.settings.get("shares")
    )
    return [("the rest of the weights", ""), *learners]


def _typed_fields(editor: Editor, node: Node) -> list[DataField]:
    """The fields that it reads or predicts, while there is no data to give their shapes."""
    described = editor.layers.get(node.type, Layer).described().values()
    named = (
        editor.project.data_schema.find(str(node.settings.get(each.name, "")), _ROLES[each.kind])
        for each in described
        if each.kind in _ROLES and not editor.project.data
    )
    return [field for field in named if field]


def _field_options(schema: Schema) -> Options:
    """The first field of a role is stored as "", so that the node follows a change of data."""
    options: dict[str, list[tuple[str, object]]] = {}
    for kind, role in _ROLES.items():
        names = [field.name for field in schema.fields if field.role == role]
        options[kind] = [(name, "" if name == names[0] else name) for name in names]
    inputs = (field.name for field in schema.fields if field.role == "input")
    options["target field"] += [(f"{name} (reconstruct)", name) for name in inputs]
    return options
